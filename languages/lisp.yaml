title: Common Lisp
aliases: [common-lisp, commonlisp, cl, sbcl]
extensions: [.lisp, .cl, .lsp]
source_file: main.lisp
install: {apt: [sbcl], conda: [sbcl]}

tools:
  sbcl: {names: [sbcl]}
variables:
  # The collector copies, so the heap is ten times the limit. The jail limits what is used.
  launch: ["{sbcl}", --noinform, --disable-ldb, --lose-on-corruption, --dynamic-space-size, "{memory_mb}0MB",
           --control-stack-size, "{stack_mb}MB", --end-runtime-options, --no-sysinit, --no-userinit,
           --non-interactive,
           # A script's first line is a comment.
           --eval, '(set-dispatch-macro-character #\# #\! (lambda (s c n) c n (read-line s) (values)))']
version: {ask: ["{sbcl}", --version], pattern: '\d+\.\d+\.\d+'}

prepare:
  syntax check:
    files:
      check.lisp: |
        (with-open-file (source (car (last *posix-argv*)))
          (handler-case (let ((*read-suppress* t)) (loop until (eq (read source nil :end) :end)))
            (error (problem) (format t "Syntax error: ~a~%" problem) (exit :code 1))))
    outputs: [check.lisp]

syntax_check:
  command: ["{launch}", --load, "{support}/check.lisp", --end-toplevel-options, "{entry}"]

run:
  command: ["{launch}", --load, "{entry}", --end-toplevel-options]
  memory_allowance_mb: 96  # the image, with its compiler
  extra_processes: 2  # the finaliser's thread
  out_of_memory: ['Heap exhausted']

self_test:
  source: |
    (write-line (read-line))
