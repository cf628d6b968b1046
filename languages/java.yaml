title: Java
extensions: [.java]
source_file: Main.java
naming: java
finds_main_class: true
install: {apt: [default-jdk-headless]}

tools:
  javac: {names: [javac]}
variables:
  # The java beside javac, which can run what it compiles.
  java: "{javac_prefix}/bin/java"
  libraries_path: "{support}/classes"
  # One collector thread and one core's worth of helpers, whatever the host has.
  vm: [-XX:+UseSerialGC, -XX:ActiveProcessorCount=1, -XX:-UsePerfData, -XX:-UseContainerSupport,
       -Dfile.encoding=UTF-8, -Xlog:disable, "-Xlog:all=error:stderr"]
  compiler: ["{java}", "{vm}", -Xss64m, -Xms128m, -Xmx768m, -XX:TieredStopAtLevel=1, -Xshare:auto]
  javac_main: [-m, jdk.compiler/com.sun.tools.javac.Main, -encoding, UTF-8, -proc:none, -d, .]
  # A small young generation leaves most of the heap for one large array.
  launch: ["{java}", "{vm}", "-Xmx{memory_mb}m", "-Xss{stack_mb}m", -XX:NewRatio=15, -DONLINE_JUDGE=true]
version: {ask: ["{javac}", -version], pattern: 'javac (\d[\d.]*)'}

support: [java/NsjudgeCode.java, java/NsjudgeJUnit.java]
prepare:
  # The classes that javac loads, ready to map, which halves its start.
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
    commands:
      - ["{compiler}", -XX:+IgnoreUnrecognizedVMOptions, -XX:ArchiveClassesAtExit=javac.jsa,
         "{javac_main}", Sample.java]
    outputs: [javac.jsa]
  code harness:
    commands: [["{compiler}", "{javac_main}", -d, classes, "{support}/NsjudgeCode.java"]]
    outputs: [classes/*]

compile:
  commands:
    - ["{compiler}", "-XX:SharedArchiveFile={support}/javac.jsa", "{javac_main}",
       -cp, "{libraries_path}", "{flags}", "{sources}"]
  outputs: ["*.class"]
  flags: ['-g(:[a-z,]+)?', '-nowarn', '-Werror', '-Xlint(:[a-z,-]+)?', '-deprecation', '--release=\d+']
  mounts: &mounts
    /etc/java*: Debian and Fedora keep the JDK's settings here.
  syscalls: &syscalls
    socket: {action: EACCES, reason: The JDK probes for IPv4 and IPv6 when it opens a file.}

run:
  command: ["{launch}", -cp, "{program}:{libraries_path}", "{main_class}"]
  mounts: *mounts
  syscalls: *syscalls
  memory_allowance_mb: 96  # the JVM's own code, class data and compiler
  extra_processes: 24  # its own threads
  out_of_memory: ['java\.lang\.OutOfMemoryError(?!: unable to create)', 'Too small (maximum|initial) heap']
  failed_assertion: ['java\.lang\.AssertionError']

code_tests:
  entry_pattern: '\bvoid\s+main\s*\('
  wrap: "class NsjudgeTest {\npublic static void main(String[] arguments) throws Throwable {\n{code}\n}\n}"
  command: ["{launch}", -ea, -cp, "{libraries_path}:{program}", NsjudgeCode, "{main_class}"]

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
