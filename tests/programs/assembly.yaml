accepted:
  source: |
    extern scanf, printf, malloc
    global main
    section .data
    asking:  db "%s %d %d", 0
    telling: db "%s ✓ %d", 10, 0
    section .bss
    text: resb 40
    a:    resd 1
    b:    resd 1
    section .text
    main:   push rax
            mov edi, asking
            mov esi, text
            mov edx, a
            mov ecx, b
            xor eax, eax
            call scanf
            mov edx, [a]
            test edx, edx
            jnz spin
            mov eax, [0]
    spin:   cmp edx, 1
            je spin
            cmp edx, 2
            je grow
            add edx, [b]
            mov edi, telling
            mov esi, text
            xor eax, eax
            call printf
            pop rax
            xor eax, eax
            ret
    grow:   mov edi, 4096
            call malloc
            mov [rax], al
            jmp grow
wrong_answer:
runtime_error: {signal: SIGSEGV}
time_limit_exceeded:
memory_limit_exceeded:
compile_error: {source: "missing eax, 1"}
