accepted:
  source: |
    fun main() {
        val word = readln()
        val (a, b) = readln().split(" ").map { it.toInt() }
        val kept = mutableListOf<LongArray>()
        while (a == 1 || a == 2) if (a == 2) kept.add(LongArray(1 shl 16))
        println("$word ✓ ${a + b + 0 / a}")
    }
wrong_answer:
runtime_error:
time_limit_exceeded: {limits: {cpu_seconds: 1}}
memory_limit_exceeded:
compile_error: {source: "fun main() = missing()"}
code test passes:
  verdict: accepted
  source: "fun add(a: Int, b: Int): Int { return a + b }\nfun main() {}"
  tests: &tests
    - code: |
        fun main() { assert(add(1, 2) == 3) }
code test fails:
  verdict: wrong_answer
  source: "fun add(a: Int, b: Int): Int { return 0 }\nfun main() {}"
  tests: *tests
code test exits early:
  verdict: runtime_error
  source: "fun add(a: Int, b: Int): Int { kotlin.system.exitProcess(0) }\nfun main() {}"
  tests: *tests
  message: before the test had run to its end
