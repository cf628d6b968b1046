accepted:
  source: |
    var word: string; a, b: longint; kept: pointer;
    begin
      readln(word); readln(a, b);
      while a in [1, 2] do if a = 2 then begin getmem(kept, 65536); fillchar(kept^, 65536, 1) end;
      writeln(word, ' ✓ ', a + b + b div a - b div a)
    end.
wrong_answer:
runtime_error:
time_limit_exceeded:
memory_limit_exceeded:
compile_error: {source: "begin missing end."}
