accepted:
  source: |
    NR == 1 { word = $0; next }
    {
        while ($1 == 1 || $1 == 2) if ($1 == 2) kept[n++] = sprintf("%65536d", n)
        print word, "✓", $1 + $2 + 0 / $1
    }
wrong_answer:
runtime_error:
time_limit_exceeded:
memory_limit_exceeded:
compile_error: {source: "BEGIN {"}
gets arguments that look like options:
  verdict: accepted
  source: 'BEGIN { print "héllo ✓", -ARGV[1] }'
  tests: [{stdin: "", argv: ["-42"], expected: "héllo ✓ 42"}]
