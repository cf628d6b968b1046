accepted:
  source: |
    create first 80 allot  create second 80 allot
    : line ( buffer -- buffer size ) dup 80 stdin read-line throw drop ;
    : obey ( a -- )
      dup 0= abort" crash"
      dup 1 = if begin again then
      2 = if begin 65536 allocate throw 65536 1 fill again then ;
    first line second line evaluate over obey + -rot type .(  ✓ ) . cr
wrong_answer:
runtime_error:
time_limit_exceeded:
memory_limit_exceeded:
