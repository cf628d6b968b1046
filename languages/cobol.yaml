title: COBOL
aliases: [cob, gnucobol]
extensions: [.cob, .cbl]
source_file: main.cob
install: {apt: [gnucobol], conda: [gnucobol]}

tools:
  cobc: {names: [cobc]}
  cc: {names: [gcc]}
version: {ask: ["{cobc}", --version], pattern: '\d+\.\d+(?:\.\d+)?'}

compile:
  commands: [["{cobc}", -x, -free, -A, -O2, "{flags}", -o, main, "{sources}"]]
  outputs: [main]
  flags: ['-fixed', '-free', '-std=[a-z0-9-]+', '-W[a-z-]*', '-debug']
  env: {COB_CC: "{cc}"}
  mounts: &mounts
    /etc/gnucobol: Debian keeps the dialects and the runtime's settings here.
    /usr/share/gnucobol: Others keep them here, with the copybooks.

run:
  command: ["{program}/main"]
  mounts: *mounts
  out_of_memory: ['cannot acquire \d+ bytes']

self_test:
  source: |
    identification division.
    program-id. echo.
    data division.
    working-storage section.
    01 text-line pic x(100).
    procedure division.
        accept text-line
        display function trim(text-line).
