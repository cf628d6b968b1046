extends: _wasm
title: Rust (WebAssembly)
extensions: [.rs]
entry_recognised_by: '\bfn\s+main\b'
source_file: main.rs
install: {apt: [rustc, libstd-rust-dev-wasm32, lld, gcc, libc6-dev]}

tools:
  # The first that has the library for WASI preview 1: wasm32-wasip1, or earlier wasm32-wasi.
  rustc:
    names: [rustc]
    ask: [--print, sysroot]
    within: lib/rustlib/wasm32-was*[i1]/../../../bin/rustc
    title: rustc with the target wasm32-wasip1
variables:
  target: {ask: [sh, -c, 'cd "$0/lib/rustlib" && ls -d wasm32-was*[i1] | tail -1', "{rustc_prefix}"]}
version: {ask: ["{rustc}", --version], pattern: '\d+\.\d+\.\d+'}

compile:
  commands:
    - ["{rustc}", --edition=2021, "--target={target}", -C, opt-level=2, -C, strip=debuginfo,
       -C, codegen-units=1, -C, target-feature=+mutable-globals,
       -C, "link-args=--stack-first {stack} --export=__stack_pointer",
       --cfg, ONLINE_JUDGE, --crate-name, main, "{flags}", -o, main.wasm, "{entry}"]
    - ["{to_machine_code}"]
  flags: ['-Copt-level=[0-3sz]', '-C(overflow-checks|debug-assertions)(=(on|off|yes|no))?', '-[AWD][a-z_-]+']

run:
  out_of_memory: ['^WebAssembly: out of (memory|stack)$', '^memory allocation of \d+ bytes failed']

self_test:
  source: |
    fn main() {
        let mut line = String::new();
        std::io::stdin().read_line(&mut line).unwrap();
        print!("{}", line);
    }
