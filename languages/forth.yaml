title: Forth
aliases: [gforth]
extensions: [.fth, .4th, .forth]
source_file: main.fth
install: {apt: [gforth]}

tools:
  gforth: {names: [gforth]}
version: {ask: ["{gforth}", --version], pattern: '\d+\.\d+\.\d+'}

run:
  command: ["{gforth}", "--dictionary-size={memory_mb}M", "--data-stack-size={stack_mb}M",
            "--return-stack-size={stack_mb}M", "{entry}", -e, bye]
  mounts:
    /usr/share/gforth: The library.
  out_of_memory: ['Dictionary overflow', 'Cannot allocate memory']

self_test:
  source: |
    pad pad 100 stdin read-line throw drop type cr
