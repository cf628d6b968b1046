extends: _jvm
title: Clojure
aliases: [clj]
extensions: [.clj]
source_file: main.clj
finds_main_class: false
install: {maven: ["org.clojure:clojure:1.12.3"], download_mb: 5}

variables:
  clojure: ["{launch}", "{use_archive}", -cp, "{installed}/*:{program}", clojure.main]
version: {ask: [ls, "{installed}"], pattern: 'clojure-([\d.]+)\.jar'}

support: null
prepare:
  code harness: null
  class archive:
    files:
      check.clj: |
        (let [any-namespace (reify clojure.lang.LispReader$Resolver
                              (currentNS [_] 'user) (resolveClass [_ s] s)
                              (resolveAlias [_ s] s) (resolveVar [_ s] s))]
          (with-open [source (clojure.lang.LineNumberingPushbackReader.
                               (java.io.FileReader. ^String (first *command-line-args*)))]
            (binding [*reader-resolver* any-namespace *suppress-read* true]
              (try (while (not= ::end (read {:eof ::end :read-cond :allow} source)))
                   (catch Exception error
                     (println "Syntax error in line" (str (.getLineNumber source) ":")
                              (ex-message (or (ex-cause error) error)))
                     (System/exit 1))))))
    commands:
      - ["{compiler}", "{make_archive}", -cp, "{installed}/*", clojure.main,
         -e, "(require 'clojure.string 'clojure.set 'clojure.test)"]
    outputs: [compiler.jsa, check.clj]

compile: null
syntax_check:
  command: ["{clojure}", "{support}/check.clj", "{entry}"]

run:
  command: ["{clojure}", --report, stderr, "{entry}"]
  memory_allowance_mb: 160  # the JVM, and Clojure's compiler
  failed_assertion: ['java\.lang\.AssertionError']

code_tests:
  command: null
  # clojure.test only prints its failures, so they are counted here.
  template: |
    (def token-{unique} (slurp "/dev/fd/4")) {source}
    (require 'clojure.test)
    (def failed-{unique} (atom false))
    (alter-var-root #'clojure.test/do-report
      (fn [report] (fn [m] (when (#{:fail :error} (:type m)) (reset! failed-{unique} true)) (report m))))
    (set! *assert* true)
    {code}
    (assert (not @failed-{unique}) "a test failed")
    (spit "/dev/fd/3" user/token-{unique})
    (shutdown-agents)

self_test:
  source: |
    (println (read-line))
