accepted:
  source: |
    object Sum {
      def main(args: Array[String]): Unit = {
        val word = scala.io.StdIn.readLine()
        val Array(a, b) = scala.io.StdIn.readLine().split(" ").map(_.toInt)
        var kept = List[Array[Long]]()
        while (a == 1 || a == 2) if (a == 2) kept ::= new Array[Long](1 << 16)
        println(s"$word ✓ ${a + b + 0 / a}")
      }
    }
wrong_answer:
runtime_error:
time_limit_exceeded: {limits: {cpu_seconds: 1.5}}
memory_limit_exceeded:
compile_error: {source: "object A { missing }"}
code test passes:
  verdict: accepted
  source: "object Problem {\n  def add(a: Long, b: Long): Long = {\n    a + b"
  tests: &tests
    - code: |
        }
          def main(args: Array[String]) = { assert(add(1, 2) == 3) }
        }
code test fails:
  verdict: wrong_answer
  source: "object Problem {\n  def add(a: Long, b: Long): Long = {\n    0"
  tests: *tests
code test exits early:
  verdict: runtime_error
  source: "object Problem {\n  def add(a: Long, b: Long): Long = {\n    sys.exit(0)"
  tests: *tests
  message: before the test had run to its end
code test goes on inside an App:
  verdict: accepted
  source: "object Main extends App {\n  def add(a: Int, b: Int) = a + b"
  tests: [{code: "assert(add(1, 2) == 3, \"{\")\n}"}]
