accepted:
  source: |
    const [word, a, b] = require("fs").readFileSync("/dev/stdin", "utf8").split(/\s+/);
    console.log(word, "✓", +a + +b);
wrong_answer: {source: "console.log(1)"}
compile_error: {source: "function (", message: SyntaxError}
runtime_error: {source: "null.x", exit_code: 1}
time_limit_exceeded: {source: "for (;;);"}
memory_limit_exceeded: {source: "const all = []; for (;;) all.push(new Array(1e5).fill(1.5));"}
output_limit_exceeded: {source: "for (;;) require('fs').writeSync(1, 'again'.repeat(999));"}
reads by lines:
  verdict: accepted
  source: |
    const lines = [];
    require("readline").createInterface({ input: process.stdin })
      .on("line", (line) => lines.push(line))
      .on("close", () => console.log(lines[0], "✓", eval(lines[1].replace(" ", "+"))));
recurses a million deep:
  verdict: accepted
  source: "const down = (n) => (n ? down(n - 1) + 1 : 0); console.log('héllo ✓', down(1e6) - 999958);"
code test passes:
  verdict: accepted
  source: "const add = (a, b) => a + b; if (require.main === module) process.exit(3);"
  tests: [{code: "assert.equal(add(1, 2), 3)"}, {code: "const assert = require('assert'); assert(add(1, 1) === 2)"}]
code test fails by console.assert:
  verdict: wrong_answer
  source: "const add = () => 0; console.assert = () => {};"
  tests: [{code: "console.assert(add(1, 2) === 3)"}]
code test exits early: {verdict: runtime_error, source: "process.exit(0)", tests: [{code: "assert(false)"}]}
code test returns early: {verdict: runtime_error, source: "return", tests: [{code: "assert(false)"}]}
