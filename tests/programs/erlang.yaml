accepted:
  source: |
    -module(sum).
    -export([main/0]).
    main() ->
        {ok, [Word, A, B]} = io:fread("", "~ts ~d ~d"),
        obey(A, []),
        io:format("~ts ✓ ~b~n", [Word, A + B + 0 div A]).
    obey(1, Kept) -> obey(1, Kept);
    obey(2, Kept) -> obey(2, [binary:copy(<<1>>, 65536) | Kept]);
    obey(_, Kept) -> Kept.
wrong_answer:
runtime_error:
time_limit_exceeded: {limits: {cpu_seconds: 1.5}}
memory_limit_exceeded:
compile_error: {source: "main(_) -> missing()."}
an escript:
  verdict: accepted
  source: "#!/usr/bin/env escript\nmain([N]) -> io:format(\"héllo ✓ ~s~n\", [N])."
  tests: [{stdin: "", argv: ["42"], expected: "héllo ✓ 42"}]
