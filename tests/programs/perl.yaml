accepted:
  source: |
    use strict;
    chomp(my $word = <STDIN>);
    my ($x, $y) = split ' ', <STDIN>;
    my @kept;
    while ($x == 1 || $x == 2) { push @kept, "x" x 65536 if $x == 2 }
    print "$word ✓ ", $x + $y + 0 / $x, "\n";
wrong_answer:
runtime_error:
time_limit_exceeded:
memory_limit_exceeded:
compile_error: {source: "sub {"}
code test passes:
  verdict: accepted
  source: "sub add { $_[0] + $_[1] }"
  tests: &tests
    - code: |
        add(1, 2) == 3 or die;
code test fails:
  verdict: runtime_error
  source: "sub add { 0 }"
  tests: *tests
code test exits early:
  verdict: runtime_error
  source: "sub add { exit 0 }"
  tests: *tests
  message: before the test had run to its end
code test is cut off by the end of the source:
  verdict: runtime_error
  source: "__END__"
  tests: [{code: "die;"}]
code test with libraries:
  verdict: accepted
  environment: testing
  source: "sub pair { [1, 2] }"
  tests: [{code: "use Test::Deep; use Data::Compare;\neq_deeply(pair(), [1, 2]) && Compare(pair(), [1, 2]) or exit 1;"}]
