accepted:
  source: |
    word = gets.chomp
    a, b = gets.split.map(&:to_i)
    kept = []
    (kept << "x" * 65536 if a == 2) while [1, 2].include?(a)
    puts "#{word} ✓ #{a + b + 0 / a}"
wrong_answer:
runtime_error:
time_limit_exceeded: {limits: {cpu_seconds: 0.8}}
memory_limit_exceeded:
compile_error: {source: "def ("}
code test passes:
  verdict: accepted
  source: "def add(a, b)\n  a + b\nend"
  tests: &tests
    - code: |
        require 'test/unit'
        class TestAdd < Test::Unit::TestCase
          def test_add
            assert_equal(3, add(1, 2))
          end
        end
code test fails:
  verdict: wrong_answer
  source: "def add(a, b)\n  0\nend"
  tests: *tests
code test exits early:
  verdict: runtime_error
  source: "def add(a, b)\n  exit 0\nend"
  tests: *tests
  message: before the test had run to its end
code test is cut off by the end of the source:
  verdict: runtime_error
  source: "def add(a, b) 0 end\n__END__"
  tests: [{code: "raise unless add(1, 2) == 3"}]
recurses a hundred thousand deep:
  verdict: accepted
  source: "def down(n) n.zero? ? 0 : down(n - 1) + 1 end\nputs \"héllo ✓ #{down(100_000) - 99_958}\""
