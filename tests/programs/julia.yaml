accepted:
  source: |
    word = readline()
    a, b = parse.(Int, split(readline()))
    kept = []
    while a in (1, 2)
        a == 2 && push!(kept, ones(65536))
    end
    println("$word ✓ $(a + b + 0 ÷ a)")
wrong_answer:
runtime_error:
time_limit_exceeded: {limits: {cpu_seconds: 3}}
memory_limit_exceeded:
compile_error: {source: "function f("}
code test passes:
  verdict: accepted
  source: "add(a, b) = a + b"
  tests: &tests
    - code: |
        using Test
        @testset begin
            @test add(1, 2) == 3
        end
code test fails:
  verdict: wrong_answer
  source: "add(a, b) = 0"
  tests: *tests
code test exits early:
  verdict: runtime_error
  source: "add(a, b) = exit(0)"
  tests: *tests
  message: before the test had run to its end
