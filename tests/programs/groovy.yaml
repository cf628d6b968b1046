accepted:
  source: |
    def input = System.in.newReader()
    def word = input.readLine()
    def (a, b) = input.readLine().split()*.toInteger()
    def kept = []
    while (a in [1, 2]) if (a == 2) kept << new long[1 << 16]
    println "$word ✓ ${a + b + 0.intdiv(a)}"
wrong_answer:
runtime_error:
time_limit_exceeded: {limits: {cpu_seconds: 3}}
memory_limit_exceeded:
compile_error: {source: "println("}
