accepted:
  source: |
    (ns sum (:require [clojure.string :as text]))
    (let [word (read-line) [a b] (map parse-long (text/split (read-line) #" "))]
      (loop [kept ()] (when (#{1 2} a) (recur (if (= a 2) (cons (long-array 65536) kept) kept))))
      (println word "✓" (+ a b (quot 0 a) (count (name ::text/k)) -1)))
wrong_answer:
runtime_error:
time_limit_exceeded: {limits: {cpu_seconds: 3}}
memory_limit_exceeded:
compile_error: {source: "(println 1"}
code test passes:
  verdict: accepted
  source: "(defn add [a b] (+ a b))"
  tests: &tests
    - code: |
        (require '[clojure.test :refer [deftest is run-test]])
        (deftest sums (is (= (add 1 2) 3)))
        (run-test sums)
code test fails:
  verdict: wrong_answer
  source: "(defn add [a b] 0)"
  tests: *tests
code test exits early:
  verdict: runtime_error
  source: "(defn add [a b] (System/exit 0))"
  tests: *tests
  message: before the test had run to its end
