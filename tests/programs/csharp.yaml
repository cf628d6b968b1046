accepted:
  source: |
    class Sum {
        static void Main() {
            var word = Console.ReadLine();
            var n = Console.ReadLine().Split().Select(int.Parse).ToArray();
            var kept = new List<long[]>();
            while (n[0] is 1 or 2) if (n[0] == 2) kept.Add(new long[1 << 16]);
            Console.WriteLine($"{word} ✓ {n[0] + n[1] + n[1] / n[0] - n[1] / n[0]}");
        }
    }
wrong_answer:
runtime_error:
time_limit_exceeded: {limits: {cpu_seconds: 1}}
memory_limit_exceeded:
compile_error: {source: "Missing();"}
code test passes:
  verdict: accepted
  source: "using System.Diagnostics;\nclass Problem {\n  public static long Add(long a, long b) {\n    return a + b;"
  tests: &tests
    - code: |
        }
          public static void Main(string[] args) { Debug.Assert(Add(1, 2) == 3); }
        }
code test fails:
  verdict: wrong_answer
  source: "using System.Diagnostics;\nclass Problem {\n  public static long Add(long a, long b) {\n    return 0;"
  tests: *tests
code test exits early:
  verdict: runtime_error
  source: "using System.Diagnostics;\nclass Problem {\n  public static long Add(long a, long b) {\n    Environment.Exit(0); return 0;"
  tests: *tests
  message: before the test had run to its end
top-level statements cannot take the test's place:
  verdict: compile_error
  source: "Console.WriteLine();"
  tests: [{code: "throw new Exception();"}]
  message: CS7022
garbage is collected within the limit:
  verdict: accepted
  limits: {memory_mb: 32}
  source: 'long n = 0; for (int i = 0; i < 300; i++) n += Enumerable.Repeat(1L, 1 << 18).ToArray()[i]; Console.WriteLine($"héllo ✓ {n - 258}");'
compares as MBXP's tests do:
  verdict: accepted
  environment: compare
  source: "using KellermanSoftware.CompareNetObjects;"
  tests:
    - code: |
        bool Same(object a, object b) => new CompareLogic().Compare(a, b).AreEqual;
        List<object> Nested(int n) => new() {"a", null, new Dictionary<int, List<int>> {[1] = new() {n}}};
        System.Diagnostics.Debug.Assert(Same(Nested(1), Nested(1)) && !Same(Nested(1), Nested(2)) && !Same(1, 1L));
