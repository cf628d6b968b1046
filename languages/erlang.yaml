extends: _beam
title: Erlang
aliases: [erl, escript]
extensions: [.erl]
entry_recognised_by: '^main\('
source_file: main.erl
install: {conda: [erlang]}

variables:
  start: ["{erl}", -noshell, -boot, no_dot_erlang, -pa, "{support}", -run, nsjudge]
version:
  ask: ["{erl}", -noshell, -eval, 'io:put_chars(erlang:system_info(otp_release)), halt().']

prepare:
  driver:
    files:
      # A module of any name, or an escript without one; it starts in main/1 or main/0.
      nsjudge.erl: |
        -module(nsjudge).
        -export([build/1, start/0]).

        build([Entry | Others]) ->
            {ok, Text} = file:read_file(Entry),
            ok = file:write_file(Entry, re:replace(Text, "^#!", "%")),
            Modules = [compiled(File) || File <- [Entry | Others]],
            ok = file:write_file("main.modules", term_to_binary(Modules)),
            halt().

        compiled(File) ->
            {ok, [First | Forms]} = epp:parse_file(File, []),
            Name = [{attribute, 1, module, main} || [] == [M || {attribute, _, module, M} <- Forms]],
            case compile:forms([First | Name ++ Forms], [report_errors, export_all]) of
                {ok, Module, Code} -> {Module, File, Code};
                _ -> halt(1)
            end.

        start() ->
            [Folder | Arguments] = init:get_plain_arguments(),
            {ok, Built} = file:read_file(Folder ++ "/main.modules"),
            [{Main, _, _} | _] = Modules = binary_to_term(Built),
            [code:load_binary(Module, File, Code) || {Module, File, Code} <- Modules],
            io:setopts([{encoding, unicode}]),
            try apply(Main, main, [Arguments || erlang:function_exported(Main, main, 1)]) of
                _ -> halt()
            catch Class:Reason:Stack ->
                io:format(standard_error, "~p: ~p~n~p~n", [Class, Reason, Stack]),
                halt(1)
            end.
    commands: [["{erl}", -noshell, -eval, "{ok, _} = compile:file(nsjudge, [report]), halt()."]]
    outputs: [nsjudge.beam]

compile:
  commands: [["{start}", build, "{sources}"]]
  outputs: [main.modules]
  env: {ERL_FLAGS: "+S 1:1 +SDcpu 1:1 +SDio 1 +sbwt none +fnu", ERL_CRASH_DUMP_SECONDS: "0"}
  syscalls:
    socket: {action: EACCES, reason: The virtual machine probes for IPv6 and SCTP when it starts.}

run:
  command: ["{start}", start, -extra, "{program}"]

self_test:
  source: |
    main(_) -> io:put_chars(io:get_line("")).
