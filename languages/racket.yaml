title: Racket
aliases: [rkt]
extensions: [.rkt]
source_file: main.rkt
install: {apt: [racket]}  # conda-forge's lacks most of the library.

tools:
  racket: {names: [racket]}
version: {ask: ["{racket}", --version], pattern: 'v(\d[\d.]*\d)'}

compile:
  commands:
    - ["{racket}", -I, racket/base, -l, racket/base, -l, compiler/cm,
       -e, "(for ([file (current-command-line-arguments)]) (managed-compile-zo file))", --, "{entry}"]
  outputs: ["*.rkt", "*.zo"]
  limits: {cpu_seconds: 60}
  # The program's files get new times when they are put in the jail.
  env: &env {PLT_COMPILED_FILE_CHECK: exists}
  mounts: &mounts
    /etc/racket: Debian keeps Racket's settings here.
    /usr/share/racket: And its library here.

run:
  command: ["{racket}", -u, "{entry}"]
  env: *env
  mounts: *mounts
  memory_allowance_mb: 160  # the runtime and the library of `#lang racket`
  extra_processes: 4  # its own threads
  out_of_memory: ['out of memory']
  failed_assertion: ['^a check failed']

code_tests:
  rewrite_source: {'(?m)^(#lang\s+\S+)': '\1 (require "nsjudge-token.rkt")'}
  # RackUnit only prints its failures.
  rewrite_code:
    '\(require rackunit\)': >-
      (require rackunit)
      (let ([show (current-check-handler)])
      (current-check-handler (lambda (failure) (show failure) (eprintf "a check failed~n") (exit 1))))
  files:
    nsjudge-token.rkt: |
      #lang racket/base
      (provide finish-{unique})
      (define token (read-line (open-input-file "/dev/fd/4")))
      (define (finish-{unique})
        (with-output-to-file "/dev/fd/3" #:exists 'append (lambda () (display token))))
  template: |
    {source}
    {code}
    (finish-{unique})

self_test:
  source: |
    #lang racket
    (displayln (read-line))
