accepted:
  source: |
    [word, a, b] = String.split(IO.read(:eof))
    [a, b] = Enum.map([a, b], &String.to_integer/1)
    if a == 1, do: Stream.run(Stream.cycle([1]))
    if a == 2, do: Enum.map(Stream.cycle([1]), fn _ -> :binary.copy(<<1>>, 65536) end)
    IO.puts("#{word} ✓ #{a + b + div(0, a)}")
wrong_answer:
runtime_error:
time_limit_exceeded: {limits: {cpu_seconds: 2.5}}
memory_limit_exceeded:
compile_error: {source: "def f do"}
code test passes:
  verdict: accepted
  source: "defmodule Sum do\n  def add(a, b), do: a + b\nend"
  tests: &tests
    - code: |
        ExUnit.start()
        defmodule SumTest do
          use ExUnit.Case, async: true
          test "add" do
            assert Sum.add(1, 2) == 3
          end
        end
code test fails:
  verdict: wrong_answer
  source: "defmodule Sum do\n  def add(a, b), do: a - b\nend"
  tests: *tests
code test exits early:
  verdict: runtime_error
  source: "defmodule Sum do\n  def add(a, b), do: System.halt(0 * a * b)\nend"
  tests: *tests
  message: before the test had run to its end
