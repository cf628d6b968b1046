extends: _beam
title: Elixir
aliases: [exs, ex]
extensions: [.exs, .ex]
source_file: main.exs
install: {conda: [elixir]}

tools:
  elixir: {names: [elixir]}
version: {ask: ["{elixir}", --version], pattern: 'Elixir (\d+\.\d+\.\d+)'}

syntax_check:
  command: ["{elixir}", -e, "[file] = System.argv(); Code.string_to_quoted!(File.read!(file), file: file)", --, "{entry}"]

run:
  command: ["{elixir}", "{entry}"]
  memory_allowance_mb: 128  # the virtual machine and Elixir's compiler
  failed_assertion: ['a test failed', 'ExUnit\.AssertionError']

code_tests:
  # ExUnit would run only at exit, after the token had been handed back.
  template: |
    token{unique} = File.open!("/dev/fd/4", [:raw], &IO.binread(&1, :line)); {source}
    {code}
    if Process.whereis(ExUnit.Server) do
      ExUnit.configure(autorun: false)
      if ExUnit.run().failures > 0, do: raise("a test failed")
    end
    File.write!("/dev/fd/3", token{unique})

self_test:
  source: |
    IO.write(IO.gets(""))
