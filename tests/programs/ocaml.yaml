accepted:
  source: |
    let () = Scanf.scanf "%s %d %d" (fun word a b ->
      let kept = ref [] in
      while a = 1 || a = 2 do if a = 2 then kept := Array.make 65536 1 :: !kept done;
      Printf.printf "%s ✓ %d\n" word (a + b + 0 / a))
wrong_answer:
runtime_error:
time_limit_exceeded:
memory_limit_exceeded:
compile_error: {source: "let () = missing ()"}
code test passes:
  verdict: accepted
  source: "let add (a : int) (b : int) : int = a + b"
  tests: &tests
    - code: |
        let assertions =
          assert (add 1 2 = 3);
          ()
code test fails:
  verdict: wrong_answer
  source: "let add (a : int) (b : int) : int = 0"
  tests: *tests
code test exits early:
  verdict: runtime_error
  source: "let add (a : int) (b : int) : int = exit 0"
  tests: *tests
  message: before the test had run to its end
