extends: _wasm_clang
title: C++ (WebAssembly)
extensions: [.cpp, .cc, .cxx, .c++, .C]
source_file: main.cpp
install:
  apt: [clang, lld, wasi-libc, libclang-rt-dev-wasm32, libc++-dev-wasm32, gcc, libc6-dev]

tools:
  cxx: {names: [clang++]}
  libcxx: {names: [clang], ask: [--target=wasm32-wasi, -print-file-name=libc++.a], title: libc++ for wasm32}

prepare:
  headers and allocations:
    commands:
      - [/bin/mkdir, bits]
      - [/bin/cp, "{support}/stdc++.h", bits]
      - ["{cc}", "{options}", -DFOR_CPP, -c, "{support}/nsjudge_allocations.c"]
    outputs: [nsjudge_allocations.o, bits/*]

compile:
  commands:
    - ["{cxx}", -std=gnu++20, -fno-exceptions, "{options}", "{headers}", -o, main.wasm, "{sources}",
       "{flags}", "{linking}"]
    - ["{to_machine_code}"]

self_test:
  source: |
    #include <bits/stdc++.h>
    int main() {
        std::string line;
        std::getline(std::cin, line);
        std::cout << line << std::endl;
    }
