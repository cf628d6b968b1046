extends: _jvm
title: Java
extensions: [.java]
source_file: Main.java
naming: java

version: {ask: ["{javac}", -version], pattern: 'javac (\d[\d.]*)'}

support: [java/NsjudgeCode.java, java/NsjudgeJUnit.java]
prepare:
  class archive:
    files:
      Sample.java: |
        import java.io.*;
        import java.util.*;
        public class Sample {
            enum Kind { ONE }
            public static void main(String[] arguments) throws IOException {
                List<Integer> numbers = new ArrayList<>();
                try (Scanner input = new Scanner(System.in)) {
                    while (input.hasNextInt()) numbers.add(input.nextInt());
                }
                numbers.sort((a, b) -> b - a);
                for (int number : numbers) System.out.println("" + number + Kind.ONE);
            }
        }
    commands: [["{compiler}", "{make_archive}", "{javac_main}", Sample.java]]
    outputs: [compiler.jsa]

compile:
  commands:
    - ["{compiler}", "{use_archive}", "{javac_main}", -cp, "{libraries_path}", "{flags}", "{sources}"]
  flags: ['-g(:[a-z,]+)?', '-nowarn', '-Werror', '-Xlint(:[a-z,-]+)?', '-deprecation', '--release=\d+']

code_tests:
  entry_pattern: '\bvoid\s+main\s*\('
  wrap: "class NsjudgeTest {\npublic static void main(String[] arguments) throws Throwable {\n{code}\n}\n}"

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
