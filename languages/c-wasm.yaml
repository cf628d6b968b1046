extends: _wasm_clang
title: C (WebAssembly)
extensions: [.c]
source_file: main.c
install: {apt: [clang, lld, wasi-libc, libclang-rt-dev-wasm32, gcc, libc6-dev]}

prepare:
  allocations:
    commands: [["{cc}", "{options}", -c, "{support}/nsjudge_allocations.c"]]
    outputs: [nsjudge_allocations.o]

compile:
  commands:
    - ["{cc}", -std=gnu17, "{options}", "{headers}", -o, main.wasm, "{sources}", "{flags}", "{linking}"]
    - ["{to_machine_code}"]

self_test:
  source: |
    #include <math.h>
    #include <stdio.h>
    int main(void) {
        char line[100];
        volatile double four = 4;
        return !(fgets(line, sizeof line, stdin) && sqrt(four) == 2 && fputs(line, stdout) >= 0);
    }
