accepted:
  source: |
    # coding: utf-8
    word = raw_input()
    a, b = map(int, raw_input().split())
    kept = []
    while a in (1, 2):
        if a == 2:
            kept.append([a] * 65536)
    print word, "✓", a + b + 0 / a
wrong_answer:
runtime_error:
time_limit_exceeded:
memory_limit_exceeded:
compile_error: {source: "print 1 +"}
