extends: _jvm
title: Groovy
aliases: [gvy]
extensions: [.groovy]
source_file: script.groovy
install: {maven: ["org.apache.groovy:groovy:5.0.4"], download_mb: 10}

variables:
  groovyc: [-cp, "{installed}/*", org.codehaus.groovy.tools.FileSystemCompiler, --encoding, UTF-8, -d, .]
version: {ask: [ls, "{installed}"], pattern: 'groovy-([\d.]+)\.jar'}

support: null
prepare:
  code harness: null
  class archive:
    files:
      sample.groovy: |
        System.in.readLines().collect { it as int }.each { println "$it" }
    commands: [["{compiler}", "{make_archive}", "{groovyc}", sample.groovy]]
    outputs: [compiler.jsa]

compile:
  commands: [["{compiler}", "{use_archive}", "{groovyc}", "{sources}"]]

run:
  command: ["{launch}", "{use_archive}", -cp, "{installed}/*:{program}", "{main_class}"]
  memory_allowance_mb: 160  # the JVM, and the thousands of classes that Groovy loads

code_tests: null

self_test:
  source: |
    println System.in.newReader().readLine()
