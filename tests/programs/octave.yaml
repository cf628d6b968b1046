accepted:
  source: |
    word = fgetl(stdin);
    n = fscanf(stdin, "%d", 2);
    kept = {};
    while any(n(1) == [1 2])
      if n(1) == 2, kept{end + 1} = rand(1, 65536); end
    end
    assert(n(1) != 0);
    printf("%s ✓ %d\n", word, sum(n));
wrong_answer:
runtime_error:
time_limit_exceeded: {limits: {cpu_seconds: 1.5}}
memory_limit_exceeded:
compile_error: {source: "x = (1"}
