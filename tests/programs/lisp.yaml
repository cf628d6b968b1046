accepted:
  source: |
    #!/usr/bin/sbcl --script
    (let ((word (read-line)) (a (read)) (b (read)) kept)
      (loop while (<= 1 a 2) do (when (= a 2) (push (make-array 65536 :initial-element 1) kept)))
      (format t "~a ✓ ~a~%" word (+ a b (/ 0 a))))
wrong_answer:
runtime_error:
time_limit_exceeded:
memory_limit_exceeded:
compile_error: {source: "(print 1"}
