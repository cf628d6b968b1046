accepted:
  source: |
    let word = stdin.ReadLine()
    let n = stdin.ReadLine().Split() |> Array.map int
    let kept = ResizeArray<int64[]>()
    while n[0] = 1 || n[0] = 2 do if n[0] = 2 then kept.Add(Array.create 65536 1L)
    if n[0] = 0 then failwith "crash"
    printfn "%s ✓ %d" word (Array.sum n)
wrong_answer:
runtime_error:
time_limit_exceeded: {limits: {cpu_seconds: 1}}
memory_limit_exceeded:
compile_error: {source: "missing ()"}
