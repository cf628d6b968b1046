accepted:
  source: |
    :- initialization(main).
    main :-
        read_line_to_string(user_input, Word), read_line_to_string(user_input, Line),
        split_string(Line, " ", "", Parts), maplist(number_string, [A, B], Parts),
        obey(A), Sum is A + B + 0 // A, format("~s ✓ ~d~n", [Word, Sum]).
    obey(1) :- !, repeat, fail.
    obey(2) :- !, numlist(1, 100000000, Kept), length(Kept, _).
    obey(_).
wrong_answer:
runtime_error:
time_limit_exceeded: {limits: {cpu_seconds: 0.8}}
memory_limit_exceeded:
compile_error: {source: "main :- (."}
a goal that fails: {verdict: runtime_error, source: "main :- fail."}
starts itself, once: {verdict: accepted, source: "main :- writeln('héllo ✓ 42').\n:- main."}
the file with main starts:
  verdict: accepted
  files: {a.pl: "answer(42).", b.pl: "main :- answer(N), format('héllo ✓ ~d', [N])."}
