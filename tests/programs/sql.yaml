accepted:
  source: |
    create table input (line);
    .import /dev/stdin input
    create view numbers as select cast(line as integer) a, substr(line, instr(line, ' ')) + 0 b from input where rowid = 2;
    select json('{' || a) from numbers where a = 0;
    with recursive endless(n) as (select a from numbers where a in (1, 2) union all select n from endless)
    select group_concat(case n when 2 then hex(zeroblob(65536)) end) from endless having count(*);
    select line || ' ✓ ' || (a + b) from input, numbers where input.rowid = 1;
wrong_answer:
runtime_error:
time_limit_exceeded:
memory_limit_exceeded:
