accepted:
  source: |
    identification division.
    program-id. adding.
    data division.
    working-storage section.
    01 first-word pic x(40).
    01 numbers-line pic x(40).
    01 a pic 99.
    01 b pic 99.
    01 chunk usage pointer.
    procedure division.
        accept first-word
        accept numbers-line
        unstring numbers-line delimited by space into a b
        if a = 0 call "missing" end-if
        perform until a > 2
            if a = 2 allocate 65536 characters initialized to all "x" returning chunk end-if
        end-perform
        add a to b
        display function trim(first-word) " ✓ " b.
wrong_answer:
runtime_error:
time_limit_exceeded:
memory_limit_exceeded:
compile_error: {source: "identification division.\nmissing."}
