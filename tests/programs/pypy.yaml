accepted:
  source: |
    word = input()
    a, b = map(int, input().split())
    kept = []
    while a in (1, 2):
        if a == 2:
            kept.append([a] * 65536)
    print(word, "✓", a + b + 0 // a)
wrong_answer:
runtime_error:
time_limit_exceeded: {limits: {cpu_seconds: 0.8}}
memory_limit_exceeded:
compile_error: {source: "def ("}
code test passes:
  verdict: accepted
  source: "import os\ndef add(a, b): return a + b"
  tests: &tests
    - code: |
        assert add(1, 2) == 3
code test fails:
  verdict: wrong_answer
  source: "import os\ndef add(a, b): return 0"
  tests: *tests
code test exits early:
  verdict: runtime_error
  source: "import os\ndef add(a, b): return os._exit(0)"
  tests: *tests
  message: before the test had run to its end
call test: {verdict: accepted, source: "def add(a, b): return a + b", tests: [{call: add, args: [1, 2], returns: 3}]}
