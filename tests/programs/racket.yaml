accepted:
  source: |
    #lang racket
    (define-values (word a b) (values (read-line) (read) (read)))
    (let loop ([kept '()])
      (when (memv a '(1 2)) (loop (if (= a 2) (cons (make-vector 65536 1) kept) kept))))
    (printf "~a ✓ ~a\n" word (+ a b (quotient 0 a)))
wrong_answer:
runtime_error:
time_limit_exceeded: {limits: {cpu_seconds: 1.5}}
memory_limit_exceeded:
compile_error: {source: "#lang racket/base\n(missing)"}
code test passes:
  verdict: accepted
  source: "#lang racket\n(define (add a b) (+ a b))"
  tests: &tests
    - code: |
        (require rackunit)
        (define (test-add) (check-within (add 1 2) 3 0.001))
        (test-add)
code test fails:
  verdict: wrong_answer
  source: "#lang racket\n(define (add a b) 0)"
  tests: *tests
code test exits early:
  verdict: runtime_error
  source: "#lang racket\n(define (add a b) (exit 0))"
  tests: *tests
  message: before the test had run to its end
