extends: _jvm
title: Java
extensions: [.java]
source_file: Main.java
naming: java

variables:
  # One archive holds the classes of javac and those that programs usually load.
  use_archive: "-XX:SharedArchiveFile={support}/classes.jsa"
  program_archive: ["{use_archive}"]
version: {ask: ["{javac}", -version], pattern: 'javac (\d[\d.]*)'}

support: [java/NsjudgeCode.java, java/NsjudgeJUnit.java, java/NsjudgeSample.java]
prepare:
  driver:
    commands: [["{compiler}", "{javac_main}", -d, classes, "{support}/NsjudgeCall.java"]]
    outputs: [classes/*]
  class archive:
    commands:
      - ["{compiler}", "{javac_main}", -d, sample, "{support}/NsjudgeSample.java"]
      - ["{compiler}", -XX:DumpLoadedClassList=loaded, -cp, sample, NsjudgeSample,
         "{javac_options}", "{support}/NsjudgeSample.java"]
      # Only G1 archives objects too. A JDK that cannot make an archive runs without one.
      - [/bin/sh, -c, 'grep -v NsjudgeSample loaded >wanted; "$@" || true', sh,
         "{java}", -Xshare:dump, -XX:+UseG1GC, -Xmx256m, -XX:ActiveProcessorCount=1, -XX:-UsePerfData,
         -XX:ExtraSharedClassListFile=wanted, -XX:SharedArchiveFile=classes.jsa]
    outputs: [classes.jsa]

compile:
  commands:
    - ["{compiler}", "{use_archive}", "{javac_main}", -cp, "{libraries_path}", "{flags}", "{sources}"]
  flags: ['-g(:[a-z,]+)?', '-nowarn', '-Werror', '-Xlint(:[a-z,-]+)?', '-deprecation', '--release=\d+']

code_tests:
  entry_pattern: '\bvoid\s+main\s*\('
  wrap: "class NsjudgeTest {\npublic static void main(String[] arguments) throws Throwable {\n{code}\n}\n}"

driver:
  support: [drivers/jvm/NsjudgeCall.java]
  check: ["{compiler}", "{use_archive}", -cp, "{libraries_path}:.", NsjudgeCall, --check]
  command: ["{launch}", -cp, "{libraries_path}:{program}", NsjudgeCall]
  template: >-
    import java.io.*; import java.math.*; import java.util.*; import java.util.concurrent.*;
    import java.util.function.*; import java.util.regex.*; import java.util.stream.*; {source}
  given: [drivers/java/ListNode.java, drivers/java/TreeNode.java, drivers/java/Pair.java]
  rewrite_source: {'(?m)^[ \t]*(package[ \t]+[\w.]+|import[ \t]+javafx\.util\.(Pair|\*))[ \t]*;': ''}
  types: {float: double, bool: boolean, string: String}
  declaration: |
    class Solution {
        public {returns} {function}({parameters})
    }

self_test:
  source: |
    import java.util.Scanner;
    public class Echo {
        public static void main(String[] arguments) {
            System.out.println(new Scanner(System.in).nextLine());
        }
    }

environments:
  junit:
    packages: {maven: ["org.junit.platform:junit-platform-console-standalone:1.11.4"]}
    variables:
      libraries_path: "{support}/classes:{libraries}/junit-platform-console-standalone-1.11.4.jar"
    prepare:
      suite harness:
        commands:
          - ["{compiler}", "{javac_main}", -cp, "{libraries_path}", -d, classes, "{support}/NsjudgeJUnit.java"]
        outputs: [classes/*]
    suites:
      junit:
        command: ["{launch}", -ea, -XX:TieredStopAtLevel=1, -cp, "{libraries_path}:{program}",
                  NsjudgeJUnit, "{program}", "{suite_files}"]
  javatuples:
    packages: {maven: ["org.javatuples:javatuples:1.2"]}
    variables:
      libraries_path: "{support}/classes:{libraries}/javatuples-1.2.jar"
    self_test:
      source: |
        public class Echo {
            public static void main(String[] arguments) {
                String line = new java.util.Scanner(System.in).nextLine();
                System.out.println(org.javatuples.Unit.with(line).getValue0());
            }
        }
