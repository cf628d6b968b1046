/* A libc++ that was built for threads needs the real header, though none can be started. */
#if defined(_LIBCPP_VERSION) && !defined(_LIBCPP_HAS_NO_THREADS)
#include_next <pthread.h>
#else
#error "WebAssembly programs have no threads"
#endif
