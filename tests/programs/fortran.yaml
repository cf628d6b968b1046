accepted:
  source: |
    character(40) :: word
    integer, volatile :: a, b
    integer, pointer, volatile :: kept(:)
    read *, word, a, b
    if (a == 0) error stop
    do while (a == 1 .or. a == 2)
        if (a == 2) allocate(kept(65536), source=1)
    end do
    print '(a, " ✓ ", i0)', trim(word), a + b
    end
wrong_answer:
runtime_error:
time_limit_exceeded:
memory_limit_exceeded:
compile_error: {source: "call ("}
a module in another file:
  verdict: accepted
  source: "use answer\nprint *, 'héllo ✓', n\nend"
  files: {z.f90: "module answer\ninteger :: n = 42\nend module"}
