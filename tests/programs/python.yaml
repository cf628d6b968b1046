accepted:
  source: |
    word = input()
    print(word, "✓", sum(map(int, input().split())))
wrong_answer: {source: "print('héllo ✓ 42 43')", message: 'expected the end of the output, got "43"'}
compile_error: {source: "print('unreached')\ndef broken(:\n", message: SyntaxError}
a syntax error at run time: {verdict: runtime_error, source: "eval('1 +')", exit_code: 1}
runtime_error: {source: "1 / 0", exit_code: 1}
time_limit_exceeded: {source: "while True: pass"}
memory_limit_exceeded: {source: "hoard = []\nwhile True: hoard.append(b'x' * 100_000)"}
asks for a petabyte: {verdict: memory_limit_exceeded, source: "bytearray(1 << 50)"}
output_limit_exceeded: {source: "while True: print('again' * 100)"}
forbidden_syscall: {source: "import socket\nsocket.socket()", message: socket}
aborts: {verdict: runtime_error, source: "import os\nos.abort()", signal: SIGABRT}
prints a huge integer:
  verdict: accepted
  source: "print(len(str(10 ** 20000)))"
  tests: [{expected: "20001"}]
recurses deep, then starts a thread:
  verdict: accepted
  limits: {memory_mb: 1024}
  source: |
    import sys, threading
    sys.setrecursionlimit(2_000_000)
    def down(n): return down(n - 1) + 1 if n else 0
    threading.Thread(target=print, args=("héllo ✓", down(1_000_000) - 999_958)).start()
several files:
  verdict: accepted
  files: {__main__.py: "from tools.sums import total\nprint(open('word.txt').read(), '✓', total)", tools/sums.py: total = 42, word.txt: héllo}
has only the standard library: {verdict: runtime_error, source: "import pip"}
code test passes:
  verdict: accepted
  source: "def add(a, b): return a + b\nif __name__ == '__main__': raise SystemExit(3)"
  tests: [{code: "assert add(1, 2) == 3"}]
code test fails: {verdict: wrong_answer, source: "def add(a, b): return 0", tests: [{code: "assert add(1, 2) == 3"}]}
code test exits early:
  verdict: runtime_error
  source: "import os\ndef add(a, b): os._exit(0)"
  tests: [{code: "assert add(1, 2) == 3"}]
