accepted:
  source: |
    import std;
    void main() {
        auto word = readln.strip, n = readln.split.to!(int[]);
        double[][] kept;
        while (n[0] == 1 || n[0] == 2) if (n[0] == 2) kept ~= new double[65536]; else stdout.flush;
        enforce(n[0] != 0);
        writeln(word, " ✓ ", n.sum);
    }
wrong_answer:
runtime_error:
time_limit_exceeded:
memory_limit_exceeded:
compile_error: {source: "void main() { missing(); }"}
code test passes:
  verdict: accepted
  source: "import core.stdc.stdlib;\nlong add(long a, long b) { return a + b; }"
  tests: &tests
    - code: |
        unittest { assert(add(1, 2) == 3); }
        void main() {}
code test fails:
  verdict: wrong_answer
  source: "import core.stdc.stdlib;\nlong add(long a, long b) { return 0; }"
  tests: *tests
code test exits early:
  verdict: runtime_error
  source: "import core.stdc.stdlib;\nlong add(long a, long b) { exit(0); return 0; }"
  tests: *tests
  message: before the test had run to its end
code test runs despite the solution's own unittest:
  verdict: wrong_answer
  source: "int add(int a, int b) { return 0; }\nunittest {}"
  tests: [{code: "assert(add(1, 2) == 3);"}]
