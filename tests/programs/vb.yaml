accepted:
  source: |
    Module Sum
        Sub Main()
            Dim word = Console.ReadLine()
            Dim n = Split(Console.ReadLine()).Select(Function(s) CInt(s)).ToArray()
            Dim kept As New List(Of Long())
            While n(0) = 1 OrElse n(0) = 2
                If n(0) = 2 Then kept.Add(New Long(65535) {})
            End While
            If n(0) = 0 Then Throw New Exception()
            Console.WriteLine($"{word} ✓ {n.Sum()}")
        End Sub
    End Module
wrong_answer:
runtime_error:
time_limit_exceeded: {limits: {cpu_seconds: 1}}
memory_limit_exceeded:
compile_error: {source: "Module Unfinished"}
