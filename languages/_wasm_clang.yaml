# What C and C++ for WebAssembly share.
extends: _wasm

tools:
  cc: {names: [clang]}
  linker: {names: [wasm-ld]}
  libc: {names: [clang], ask: [--target=wasm32-wasi, -print-file-name=libc.a], title: wasi-libc}
  builtins:
    names: [clang]
    ask: [--target=wasm32-wasi, -print-libgcc-file-name]
    title: Clang's runtime library for wasm32
variables:
  options: [--target=wasm32-wasi, -O2, -mmutable-globals, -fno-crash-diagnostics, -DONLINE_JUDGE,
            -D_WASI_EMULATED_PROCESS_CLOCKS, -D_WASI_EMULATED_SIGNAL, -D_WASI_EMULATED_MMAN,
            -D_WASI_EMULATED_GETPID]
  # Its own headers come last, so none stands in for assert.h or the like.
  headers: ["-I{support}", -idirafter, "{entry_folder}", -idirafter, .]
  # Where a call does not fit its function, the linker only warns, and puts a trap in its place.
  linking: ["{support}/nsjudge_allocations.o", "-Wl,--fatal-warnings",
            "-Wl,--strip-debug,--stack-first,{stack},--export=__stack_pointer",
            "-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc",
            -lc-printscan-long-double, -lwasi-emulated-process-clocks, -lwasi-emulated-signal,
            -lwasi-emulated-mman, -lwasi-emulated-getpid]
version: {ask: ["{cc}", --version], pattern: 'version (\d+\.\d+\.\d+)'}

compile:
  # An object file holds every global array in full, even one of zeros.
  limits: {output_mb: 640}
  flags: ['-O[0-3sg]?', '-std=[a-z0-9+:]+', '-[DU][A-Za-z_]\w*(=[\w.+-]*)?', '-w',
          '-W[a-z0-9][a-z0-9+=-]+', '-pedantic(-errors)?', '-lm',
          '-f(no-)?(wrapv|strict-aliasing|builtin|signed-char|unroll-loops|inline)']
