title: Assembly (NASM, x86-64)
aliases: [asm, nasm, asm64, nasm64]
extensions: [.asm, .nasm]
source_file: main.asm
install: {apt: [nasm], conda: [nasm]}

tools:
  nasm: {names: [nasm]}
  cc: {names: [gcc]}
version: {ask: ["{nasm}", -v], pattern: '\d+\.\d+(?:\.\d+)?'}

compile:
  commands:
    - ["{nasm}", -f, elf64, -o, main.o, "{entry}"]
    # A program starts at its own _start, or else at main with the C library.
    - [/bin/sh, -c, 'nm main.o | grep -q " T _start$" && own=-nostartfiles; exec "$0" $own -static -z noexecstack -o main main.o -lm',
       "{cc}"]
  outputs: [main]

run:
  command: ["{program}/main"]

self_test:
  source: |
    global _start
    _start: sub rsp, 128
            xor eax, eax
            xor edi, edi
            mov rsi, rsp
            mov edx, 128
            syscall
            mov edx, eax
            mov eax, 1
            mov edi, 1
            syscall
            mov eax, 60
            xor edi, edi
            syscall
