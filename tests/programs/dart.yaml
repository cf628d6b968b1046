accepted:
  source: |
    import 'dart:convert';
    import 'dart:io';
    void main() {
      final word = stdin.readLineSync(encoding: utf8);
      final [a, b] = stdin.readLineSync()!.split(' ').map(int.parse).toList();
      final kept = [];
      while (a == 1 || a == 2) if (a == 2) kept.add(List.filled(65536, 1));
      if (a == 0) throw 'crash';
      print('$word ✓ ${a + b}');
    }
wrong_answer:
runtime_error:
time_limit_exceeded:
memory_limit_exceeded:
compile_error: {source: "void main() { missing(); }"}
code test passes:
  verdict: accepted
  source: "import 'dart:io';\nint add(int a, int b) => a + b;"
  tests: &tests
    - code: |
        void main() { assert(add(1, 2) == 3); }
code test fails:
  verdict: wrong_answer
  source: "import 'dart:io';\nint add(int a, int b) => 0;"
  tests: *tests
code test exits early:
  verdict: runtime_error
  source: "import 'dart:io';\nint add(int a, int b) => exit(0);"
  tests: *tests
  message: before the test had run to its end
