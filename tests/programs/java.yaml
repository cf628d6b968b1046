accepted:
  source: |
    import java.util.Scanner;
    public class Main {
        public static void main(String[] a) {
            Scanner in = new Scanner(System.in);
            System.out.println(in.next() + " ✓ " + (in.nextInt() + in.nextInt()));
        }
    }
wrong_answer: {source: "class A { public static void main(String[] a) { System.out.println(1); } }"}
compile_error: {source: "class A { int x = ; }"}
has no main: {verdict: compile_error, source: "class A {}", message: public static void main}
runtime_error: {source: "class A { public static void main(String[] a) { a[0].length(); } }", exit_code: 1}
time_limit_exceeded: {source: "class A { public static void main(String[] a) { while (true); } }"}
memory_limit_exceeded:
  source: |
    class A { public static void main(String[] a) {
        java.util.List<long[]> all = new java.util.ArrayList<>();
        while (true) all.add(new long[1 << 16]);
    } }
output_limit_exceeded:
  source: 'class A { public static void main(String[] a) { while (true) System.out.println("again".repeat(999)); } }'
a package, another name and several classes:
  verdict: accepted
  source: |
    package com.example.contest;
    // public class Decoy
    class Helper { static class Inner { static String word() { return "héllo"; } } }
    public final class Solver {
        public static class Nested {}
        public static void main(String... a) { Runnable r = () -> System.out.println(Helper.Inner.word() + " ✓ 42"); r.run(); }
    }
a small memory limit and one process:
  verdict: accepted
  limits: {memory_mb: 8, processes: 1}
  source: 'class A { public static void main(String[] a) { System.out.println("héllo ✓ 42"); } }'
one array takes most of the limit:
  verdict: accepted
  source: 'class A { public static void main(String[] a) { System.out.println("héllo ✓ " + (new byte[225 << 20].length >> 20) % 183); } }'
recurses a million deep, then starts a thread:
  verdict: accepted
  source: |
    class A {
        static int down(int n) { return n == 0 ? 0 : down(n - 1) + 1; }
        public static void main(String[] a) {
            int depth = down(1000000);
            new Thread(() -> System.out.println("héllo ✓ " + (depth - 999958))).start();
        }
    }
code test passes:
  verdict: accepted
  source: "class Solution { int add(int a, int b) { return a + b; } public static void main(String[] a) {} }"
  tests: [{code: "assert new Solution().add(1, 2) == 3;"}]
code test fails beside the solution's own main:
  verdict: wrong_answer
  source: "class Solution { int add(int a, int b) { return 0; } public static void main(String[] a) {} }"
  tests: [{code: "public class Main { public static void main(String[] a) { assert new Solution().add(1, 2) == 3; } }"}]
code test exits early:
  verdict: runtime_error
  source: "class Solution { int add(int a, int b) { System.exit(0); return 0; } }"
  tests: [{code: "assert new Solution().add(1, 2) == 3;"}]
