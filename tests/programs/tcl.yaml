accepted:
  source: |
    gets stdin word
    lassign [gets stdin] a b
    while {$a in {1 2}} { if {$a == 2} { lappend kept [string repeat x 65536] } }
    puts "$word ✓ [expr {$a + $b + 0 / $a}]"
wrong_answer:
runtime_error:
time_limit_exceeded:
memory_limit_exceeded:
compile_error: {source: "puts {"}
