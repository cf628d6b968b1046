accepted:
  source: |
    read -r word; read -r a b; echo "$word ✓ $((a + b))"
wrong_answer: {source: "echo no"}
compile_error: {files: {compile: "echo 'error: no luck'; exit 3", run: "true"}, message: no luck}
runtime_error: {source: "exit 7", exit_code: 7}
time_limit_exceeded: {source: "while :; do :; done"}
memory_limit_exceeded: {source: 'text=x; while :; do text=$text$text; done'}
has no run: {verdict: compile_error, files: {a.txt: a, b.txt: b}, message: no script named run}
make builds run itself, as a link:
  verdict: accepted
  files:
    build: "#!/bin/sh\n[[ -f Makefile ]] && make && ln -s out/sum run"
    Makefile: "all:\n\tmkdir out && g++ -o out/sum sum.cc"
    sum.cc: |
      #include <cstdio>
      int main() { char w[40]; int a, b; scanf("%s %d %d", w, &a, &b); printf("%s ✓ %d\n", w, a + b); }
python reads what compile left, and gets the arguments:
  verdict: accepted
  files:
    compile.sh: "\uFEFFecho héllo > word.txt\r\nrm gone.txt\r\n"
    gone.txt: ""
    run.sh: "#!/usr/bin/env python3\r\nimport os, sys\r\nprint(open('word.txt').read(), *sys.argv[1:], *{'gone.txt'} & set(os.listdir()))\r\n"
  tests: [{stdin: "", argv: ["✓", "42"], expected: "héllo ✓ 42"}, {stdin: "", argv: ["$HOME *"], expected: "héllo $HOME *"}]
a signal is that of the program:
  verdict: runtime_error
  signal: SIGABRT
  files:
    build: "gcc -o run main.c"
    main.c: "void abort(void); int main(void) { abort(); }"
