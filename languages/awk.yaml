title: AWK
aliases: [gawk]
extensions: [.awk]
source_file: main.awk
install: {apt: [gawk], conda: [gawk]}

tools:
  gawk: {names: [gawk]}
version: {ask: ["{gawk}", --version], pattern: '\d+\.\d+\.\d+'}

syntax_check:
  command: ["{gawk}", --pretty-print=/dev/null, -f, "{entry}"]

run:
  command: ["{gawk}", -f, "{entry}", --]
  mounts:
    /usr/share/awk: The library.
  out_of_memory: ['cannot (re)?allocate \d+ bytes']

self_test:
  source: |
    { print }
