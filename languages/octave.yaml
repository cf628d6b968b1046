title: Octave
aliases: [matlab]
extensions: [.m]
recognised_by: '\A(?![\s\S]*^[ \t]*(#import|#include|@interface))[\s\S]'  # Objective-C has .m too.
source_file: main.m
install: {apt: [octave], conda: [octave]}

tools:
  octave: {names: [octave-cli]}
variables:
  launch: ["{octave}", --quiet, --norc, --no-history, --no-line-editing]
version: {ask: ["{octave}", --version], pattern: '\d+\.\d+\.\d+'}

prepare:
  syntax check:
    files: {check.m: "__parse_file__(argv(){1});\n"}
    outputs: [check.m]

syntax_check:
  command: ["{launch}", "{support}/check.m", "{entry}"]

run:
  command: ["{launch}", "{entry}"]
  env:
    OCTAVE_HOME: "{octave_prefix}"
    # Not a thread for each of the host's cores.
    OMP_NUM_THREADS: "1"
    OPENBLAS_NUM_THREADS: "1"
  mounts:
    /usr/share/octave: The library.
    /etc/alternatives: Debian's BLAS is a link through here.
  memory_allowance_mb: 48  # the interpreter
  extra_processes: 4  # its own threads
  out_of_memory: ['out of memory or dimension too large']

self_test:
  source: |
    disp(strtrim(fgetl(stdin)))
