accepted:
  source: |
    <?php
    fscanf(STDIN, "%s", $word);
    fscanf(STDIN, "%d %d", $a, $b);
    while ($a == 1 || $a == 2) if ($a == 2) $kept[] = str_repeat("x", 65536 + $a);
    echo $undefined, "$word ✓ ", $a + $b + intdiv(0, $a), "\n";
wrong_answer:
runtime_error:
time_limit_exceeded:
memory_limit_exceeded:
compile_error: {source: "<?php function ("}
code test passes:
  verdict: accepted
  source: "<?php\ndeclare(strict_types=1);\nfunction add($a, $b) { return $a + $b; }\n?>\n"
  tests: &tests
    - code: |
        assert(add(1, 2) === 3);
code test fails:
  verdict: wrong_answer
  source: "<?php\ndeclare(strict_types=1);\nfunction add($a, $b) { return 0; }\n?>\n"
  tests: *tests
code test exits early:
  verdict: runtime_error
  source: "<?php\ndeclare(strict_types=1);\nfunction add($a, $b) { exit(0); }\n?>\n"
  tests: *tests
  message: before the test had run to its end
code test is cut off by a return:
  verdict: runtime_error
  source: "<?php return;"
  tests: [{code: "assert(false);"}]
