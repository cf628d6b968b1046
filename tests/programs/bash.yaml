accepted:
  source: |
    read -r word
    echo "note" >/dev/stderr
    echo "$word ✓ $(awk '{ print $1 + $2 }' < <(cat))"
saved on Windows: {verdict: accepted, source: "\uFEFFif true; then\r\n  echo héllo ✓ 42\r\nfi\r\n"}
wrong_answer: {source: "echo 1"}
compile_error: {source: "exit 0\nif then"}
runtime_error: {source: "exit 3", exit_code: 3}
a child segfaults: {verdict: runtime_error, source: "bash -c 'kill -SEGV $$'; exit", exit_code: 139}
segfaults: {verdict: runtime_error, source: "kill -SEGV $$", signal: SIGSEGV}
time_limit_exceeded: {source: "while :; do :; done"}
memory_limit_exceeded: {source: "tail /dev/zero; echo héllo ✓ 42"}
output_limit_exceeded: {source: "yes"}
forbidden_syscall: {source: "(unshare --user true) 2>/dev/null; echo héllo ✓ 42", message: unshare}
code test passes: {verdict: accepted, source: "add() { echo $(($1 + $2)); }", tests: [{code: '[ "$(add 1 2)" = 3 ]'}]}
code test fails: {verdict: runtime_error, source: "add() { echo 0; }", tests: [{code: '[ "$(add 1 2)" = 3 ]'}]}
code test exits early: {verdict: runtime_error, source: "exit 0", tests: [{code: "false"}]}
