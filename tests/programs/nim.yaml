accepted:
  source: |
    import strutils, sequtils
    let word = stdin.readLine
    let n = stdin.readLine.split.map(parseInt)
    var kept: seq[string]
    while n[0] in 1 .. 2:
      if n[0] == 2: kept.add repeat('x', 65536)
    echo word, " ✓ ", n[0] + n[1] + 0 div n[0]
wrong_answer:
runtime_error:
time_limit_exceeded:
memory_limit_exceeded:
compile_error: {source: "missing()"}
