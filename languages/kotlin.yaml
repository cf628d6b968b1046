extends: _jvm
title: Kotlin
aliases: [kt]
extensions: [.kt]
source_file: Main.kt
install: {maven: ["org.jetbrains.kotlin:kotlin-compiler-embeddable:2.2.21"], download_mb: 65}

variables:
  library: {ask: [find, "{installed}/", -name, "kotlin-stdlib-[0-9]*.jar"]}
  kotlinc: [-cp, "{installed}/*", org.jetbrains.kotlin.cli.jvm.K2JVMCompiler, -no-stdlib, -no-reflect,
            -Xdisable-default-scripting-plugin, -cp, "{library}", -d, .]
version: {ask: [ls, "{installed}"], pattern: 'kotlin-compiler-embeddable-([\d.]+)\.jar'}

prepare:
  class archive:
    files:
      Sample.kt: |
        data class Point(val x: Int, val y: Long)
        fun main() {
            val points = readln().split(" ").map { Point(it.toInt(), 1) }.sortedBy { it.x }
            for ((x, y) in points) when { x > 0 -> println("$x $y"); else -> throw Exception("") }
        }
    commands: [["{compiler}", "{make_archive}", "{kotlinc}", Sample.kt]]
    outputs: [compiler.jsa]

compile:
  commands: [["{compiler}", "{use_archive}", "{kotlinc}", "{flags}", "{sources}"]]
  limits: {cpu_seconds: 90, memory_mb: 2048}  # The compiler takes seconds to start.
  flags: ['-nowarn', '-Werror']

run:
  command: ["{launch}", -cp, "{program}:{library}", "{main_class}"]

code_tests:
  entry_pattern: '\bfun\s+main\s*\('
  wrap: "fun main() {\n{code}\n}"
  rewrite_source: {'\bfun\s+main\s*\(': 'fun solutionMain('}
  command: ["{launch}", -ea, -cp, "{libraries_path}:{library}:{program}", NsjudgeCode, "{main_class}"]

self_test:
  source: |
    fun main() = println(readln())
