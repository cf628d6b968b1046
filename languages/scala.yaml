# Scala 2, which contest archives and benchmarks are written in.
extends: _jvm
title: Scala
aliases: [sc, scala2]
extensions: [.scala]
source_file: Main.scala
install: {maven: ["org.scala-lang:scala-compiler:2.13.16"], download_mb: 25}

variables:
  library: {ask: [find, "{installed}/", -name, "scala*-library*.jar", -printf, "%p:"]}
  scalac_main: [scala.tools.nsc.Main]
  scalac: [-cp, "{installed}/*", "{scalac_main}", -encoding, UTF-8, -classpath, "{library}.", -d, .]
version: {ask: [ls, "{installed}"], pattern: 'scala3?-compiler(?:_3)?-([\d.]+)\.jar'}

prepare:
  class archive:
    files:
      Sample.scala: |
        case class Point(x: Int, y: Long)
        object Sample extends App {
          val points = scala.io.StdIn.readLine().split(" ").map(word => Point(word.toInt, 1))
          for (Point(x, y) <- points.toList.sortBy(_.x)) assert(x > 0, s"$x $y")
        }
    commands: [["{compiler}", "{make_archive}", "{scalac}", Sample.scala]]
    outputs: [compiler.jsa]

compile:
  commands: [["{compiler}", "{use_archive}", "{scalac}", "{flags}", "{sources}"]]
  limits: {cpu_seconds: 90, memory_mb: 2048}  # The compiler takes seconds to start.
  flags: ['-nowarn', '-Werror', '-deprecation', '-feature', '-unchecked', '-language:[A-Za-z_,]+']

run:
  command: ["{launch}", -cp, "{library}{program}", "{main_class}"]

code_tests:
  entry_pattern: '\bdef\s+main\s*\(|\bextends\s+App\b'
  wrap: "object NsjudgeTest {\ndef main(arguments: Array[String]): Unit = {\n{code}\n}\n}"
  # With `extends App` a source is the test's own beginning, so only a plain main is set aside.
  rewrite_source: {'\bdef\s+main\s*\(': 'def solutionMain(', '@main\b': ''}
  command: ["{launch}", -ea, -cp, "{libraries_path}:{library}{program}", NsjudgeCode, "{main_class}"]

self_test:
  source: |
    object Main { def main(arguments: Array[String]): Unit = println(scala.io.StdIn.readLine()) }

variants:
  scala3:
    title: Scala 3
    install: {maven: ["org.scala-lang:scala3-compiler_3:3.3.7"], download_mb: 35}
    variables: {scalac_main: [dotty.tools.dotc.Main, -color:never]}
    self_test: {source: "@main def echo() = println(scala.io.StdIn.readLine())\n"}
