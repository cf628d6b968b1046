accepted:
  source: |
    word = read_line
    a, b = read_line.split.map(&.to_i)
    kept = [] of String
    while a == 1 || a == 2
      kept << "x" * 65536 if a == 2
    end
    puts "#{word} ✓ #{a + b + 0 // a}"
wrong_answer:
runtime_error:
time_limit_exceeded:
memory_limit_exceeded:
compile_error: {source: "def ("}
