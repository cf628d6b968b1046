accepted:
  source: |
    (use-modules (ice-9 rdelim))
    (define kept '())
    (let* ((word (read-line)) (a (read)) (b (read)))
      (while (<= 1 a 2) (when (= a 2) (set! kept (cons (make-vector 65536 1) kept))))
      (simple-format #t "~a ✓ ~a\n" word (+ a b (quotient 0 a))))
wrong_answer:
runtime_error:
time_limit_exceeded:
memory_limit_exceeded:
compile_error: {source: "(display 1"}
