title: Tcl
aliases: [tclsh]
extensions: [.tcl]
source_file: main.tcl
install: {apt: [tcl], conda: [tk]}

tools:
  tclsh: {names: [tclsh]}
version: {ask: [sh, -c, 'echo "puts [info patchlevel]" | "$0"', "{tclsh}"]}

prepare:
  syntax check:
    files:
      # Tcl parses a command only when it runs it, so this is all that can be told beforehand.
      check.tcl: |
        if {![info complete [read [open [lindex $argv 0]]]]} {
            puts "error: a brace, a bracket or a quotation is not closed"
            exit 1
        }
    outputs: [check.tcl]

syntax_check:
  command: ["{tclsh}", "{support}/check.tcl", "{entry}"]

run:
  command: ["{tclsh}", "{entry}"]
  mounts:
    /usr/share/tcl*: The library.
  extra_processes: 2  # the notifier's thread
  out_of_memory: ['unable to (re)?alloc', 'not enough memory']

self_test:
  source: |
    puts [gets stdin]
