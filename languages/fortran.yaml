title: Fortran
aliases: [f90, gfortran]
extensions: [.f90, .f95, .f03, .f08, .f, .F90]
entry_recognised_by: '(?i)^[ \t]*program\b'
source_file: main.f90
install: {apt: [gfortran], conda: [gfortran]}

tools:
  gfortran: {names: [gfortran]}
version: {ask: ["{gfortran}", -dumpfullversion]}

compile:
  # The entry comes last, after the modules that it uses.
  commands: [["{gfortran}", -O2, -s, -ffree-line-length-none, "{flags}", -o, main, "{other_sources}", "{entry}"]]
  outputs: [main]
  flags: ['-O[0-3]', '-std=[a-z0-9]+', '-W[a-z][a-z-]+', '-fcheck=[a-z,-]+', '-f(fixed|free)-form', '-cpp']

run:
  command: ["{program}/main"]
  env: {GFORTRAN_ERROR_BACKTRACE: "0"}
  out_of_memory: ['Cannot allocate memory', 'Allocation would exceed memory limit']

self_test:
  source: |
    character(100) :: line
    read '(a)', line
    print '(a)', trim(line)
    end
