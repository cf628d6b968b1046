title: Ada
aliases: [gnat, adb]
extensions: [.adb, .ads, .ada]
source_file: main.adb
install: {apt: [gnat]}

tools:
  gnatmake: {names: [gnatmake]}
  gnatchop: {names: [gnatchop]}
  cc: {names: [gcc]}
version: {ask: ["{gnatmake}", --version], pattern: '\d+\.\d+\.\d+'}

support: [c/nsjudge_code.c]
prepare:
  code harness:
    commands: [["{cc}", -O2, -c, "{support}/nsjudge_code.c"]]
    outputs: [nsjudge_code.o]
  build script:
    files:
      # GNAT wants each unit in a file of its name. The last one in the entry file starts.
      build: |
        entry=$1; shift
        mkdir /tmp/units
        find . -name '*.ad[abs]' -exec gnatchop -q -w -r {} /tmp/units \; >/dev/null 2>&1
        gnatchop -w -r "$entry" /tmp/units >/tmp/chopped 2>&1 || { cat /tmp/chopped; exit 1; }
        main=$(sed -n 's|^ *\(/tmp/units/.*\.adb\)$|\1|p' /tmp/chopped | tail -1)
        exec gnatmake -q -O2 -D /tmp/units -o main "${main:-$entry}" "$@"
    outputs: [build]

compile:
  commands: [[/bin/sh, "{support}/build", "{entry}", "{flags}"]]
  outputs: [main]
  limits: {cpu_seconds: 60}
  flags: ['-O[0-3]', '-gnat(a|o|p|83|95|2005|2012|2022)']

run:
  command: ["{program}/main"]
  out_of_memory: ['STORAGE_ERROR : .*heap exhausted']
  failed_assertion: ['ASSERT(ION)?_(ERROR|FAILURE)']

code_tests:
  # The test is a unit of its own, such as `with Solution; procedure Main is ...`.
  flags: [-gnata, -largs, "-Wl,--wrap=main", "{support}/nsjudge_code.o"]

self_test:
  source: |
    with Ada.Text_IO; use Ada.Text_IO;
    procedure Echo is
    begin
       Put_Line (Get_Line);
    end Echo;
