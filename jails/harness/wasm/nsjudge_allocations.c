/* Linked into C and C++ programs. It tells the host of a failed allocation, which the host cannot
   see, so that a crash that follows is put down to memory. */
#include <stddef.h>

__attribute__((import_module("nsjudge"), import_name("allocation_failed"))) void failed(void);

void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *old, size_t size);
void *__real_aligned_alloc(size_t alignment, size_t size);

static void *checked(void *made, size_t size) {
    if (!made && size)
        failed();
    return made;
}

void *__wrap_malloc(size_t size) { return checked(__real_malloc(size), size); }

void *__wrap_calloc(size_t count, size_t size) {
    return checked(__real_calloc(count, size), count && size);
}

void *__wrap_realloc(void *old, size_t size) { return checked(__real_realloc(old, size), size); }

void *__wrap_aligned_alloc(size_t alignment, size_t size) {
    return checked(__real_aligned_alloc(alignment, size), size);
}

/* Debian 12's runtime library needs these to divide 128-bit numbers, and its libc lacks them. */
__attribute__((weak)) size_t __stack_chk_guard = 0x5a5a5a00;

__attribute__((weak)) void __stack_chk_fail(void) { __builtin_trap(); }

#ifdef FOR_CPP
/* std::set_new_handler. Without exceptions, some versions of `new` would return a null pointer. */
void *_ZSt15set_new_handlerPFvvE(void (*handler)(void));

static void give_up(void) {
    failed();
    __builtin_trap();
}

__attribute__((constructor(101))) static void set_handler(void) {
    _ZSt15set_new_handlerPFvvE(give_up);
}
#endif
