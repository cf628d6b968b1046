"""Fuel as the clock of WebAssembly programs. tests/programs has their other verdicts."""

import msgspec
import pytest

import nsjudge
from nsjudge.records import wire
from tests.support import busy_cores, judge, run_once
from tests.support.server import Server

pytest_plugins = ["tests.support.languages"]
in_c = pytest.mark.parametrize("language", ["c-wasm"])

# Each looks at all that could differ between runs: clocks, random bytes, addresses and NaNs.
RESTLESS = {
    "c-wasm": r"""
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
int main(void) {
    unsigned seed, rounds = 0;
    getentropy(&seed, sizeof seed);
    srand(seed + time(0));
    while (clock() < CLOCKS_PER_SEC / 100) rounds += rand() % 7;
    volatile double zero = 0;
    union { double number; unsigned long long bits; } nan = {zero / zero};
    usleep(rand() % 1000);
    printf("%u %p %llx\n", rounds, malloc(1), nan.bits);
}""",
    "rust-wasm": """
use std::{collections::HashSet, time::Instant};
fn main() {
    let (start, mut seen) = (Instant::now(), HashSet::new());
    while start.elapsed().as_millis() < 10 { seen.insert(seen.len()); }
    println!("{} {:?}", seen.len(), seen.iter().take(5).collect::<Vec<_>>());
}""",
}
COUNTER = r"""
#include <stdio.h>
int main(void) {
    int count;
    scanf("%d", &count);
    for (volatile int i = 0; i < count; i++) {}
    puts("done");
}"""


def distinct(count, **test):
    """Tests that are alike but for a file, so that each has a run of its own."""
    return [{"files": {"unread": str(number)}, **test} for number in range(count)]


@pytest.mark.parametrize("language", RESTLESS)
def test_fuel_is_identical_over_twenty_runs_idle_and_busy(language, installed):
    idle = judge(language, RESTLESS[language], distinct(20)).tests
    with busy_cores():
        busy = judge(language, RESTLESS[language], distinct(20)).tests

    ((verdict, fuel, stdout),) = {(test.verdict, test.fuel, test.stdout) for test in idle + busy}
    assert verdict == "completed"
    assert 10_000_000 < fuel < 12_000_000  # It ran for 10 ms by its own clock.
    assert len({test.wall_seconds for test in idle + busy}) > 20
    assert language != "c-wasm" or stdout.endswith(" 7ff8000000000000\n")


@in_c
def test_just_under_and_just_over_the_limit_always_get_the_same_verdicts(language, installed):
    test = {"stdin": "3000000", "expected": "done"}
    used = judge(language, COUNTER, [test]).tests[0].fuel
    verdicts = {
        round(used / 0.99): "accepted",
        used: "accepted",
        used - 1: "time_limit_exceeded",
        round(used / 1.01): "time_limit_exceeded",
    }
    tests = [each for fuel in verdicts for each in distinct(20, limits={"fuel": fuel}, **test)]

    with busy_cores():
        result = judge(language, COUNTER, tests, limits={"cpu_seconds": 0.001})

    seen = {(each.limits.fuel, each.verdict, each.fuel) for each in result.tests}
    assert seen == {(fuel, verdict, min(used, fuel + 1)) for fuel, verdict in verdicts.items()}
    assert result.tests[-1].message == f"used more than {round(used / 1.01):,} fuel"


@in_c
def test_limits_come_from_groups_and_factors_and_the_clocks_are_a_backstop(language, installed):
    problem = {
        "limits": {"fuel": 1000, "cpu_seconds": 1},
        "groups": [{"name": "large", "limits": {"fuel": 500_000_000}}],
        "tests": [{"stdin": "9", "expected": "done", "hidden": True, "groups": ["large"]}, {}],
        "language_factors": {language: {"time": 2}},
    }
    result = nsjudge.judge({"language": language, "source": COUNTER}, problem)
    large, small = result.tests
    assert (large.verdict, small.verdict) == ("accepted", "time_limit_exceeded")
    assert large.fuel > 2000 == result.limits.fuel
    assert (large.limits.fuel, large.limits.cpu_seconds) == (10**9, 30)

    own = judge(language, COUNTER, [{"stdin": "9"}], limits={"fuel": 10**6, "cpu_seconds": 1})
    assert own.warnings == [
        "limits.cpu_seconds is not used: with fuel it is raised to 10, as a backstop"
    ]


@in_c
@pytest.mark.parametrize(
    "body",
    ["sleep(1000);", "for (;;) time(0);", "for (;;) write(2, large, 1000);"],
)
def test_waiting_and_system_calls_burn_fuel(language, installed, body):
    source = (
        f"#include <time.h>\n#include <unistd.h>\nchar large[1000]; int main(void) {{ {body} }}"
    )
    test = run_once(language, source, limits={"fuel": 10**7})
    assert (test.message, test.fuel) == ("used more than 10,000,000 fuel", 10**7 + 1)


@in_c
def test_filling_memory_burns_fuel_by_its_size(language, installed):
    source = r"""
    __attribute__((target("bulk-memory"), noinline)) void fill(char *at, unsigned long size) {
        __builtin_memset(at, 1, size);
    }
    char large[1 << 20];
    int main(int count, char **words) { fill(large, count << 20); return large[count] - 1; }"""
    assert run_once(language, source).fuel > 1 << 16


@in_c
def test_a_program_cannot_reach_its_report(language, installed):
    source = r"""
    #include <fcntl.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <unistd.h>
    int main(void) {
        const char *paths[] = {"/dev/fd/3", "/proc/self/fd/3", "../proc/self/mem", "/work/../dev/fd/3",
                               "/program/../proc/self/mem", "/program/main.cwasm", "/dev/fd/2/../3"};
        int reached = !symlink("/proc/self", "link") + !!getenv("NSJUDGE_FUEL");
        for (int i = 0; i < 7; i++) reached += open(paths[i], O_WRONLY) >= 0;
        for (int fd = 3; fd < 200; fd++) reached += write(fd, "1 ended\n", 8) > 0;
        fputs("1 ended\n", stderr);
        printf("%d", reached);
    }"""
    test = run_once(language, source, expected="0")
    assert test.verdict == "accepted"
    assert test.fuel > 200_000


@in_c
def test_files_work(language, installed):
    source = r"""
    #include <dirent.h>
    #include <stdio.h>
    #include <sys/stat.h>
    int main(void) {
        int number;
        freopen("in.txt", "r", stdin);
        freopen("out.txt", "w", stdout);
        scanf("%d", &number);
        mkdir("made", 0755);
        fclose(fopen("made/b", "w")), fclose(fopen("made/c", "w")), fclose(fopen("made/d", "w"));
        rename("made/c", "made/a"), remove("made/d");
        DIR *folder = opendir("made");
        for (struct dirent *entry; (entry = readdir(folder));) printf("%s ", entry->d_name);
        printf("%d", 2 * number);
    }"""
    files = {"input_file": "in.txt", "output_file": "out.txt"}
    test = run_once(language, source, "21", ". .. a b 42", **files)
    assert test.verdict == "accepted", test


@in_c
def test_a_conversation_costs_the_same_however_its_lines_arrive(language, installed):
    source = r"""
    #include <stdio.h>
    int main(void) {
        for (int a, b; scanf("%d %d", &a, &b) == 2 && a; fflush(stdout)) printf("%d\n", a + b);
    }"""
    interactor = """
import os, sys, time
pause = float(open(sys.argv[1]).read())
for piece in ["2", "0 22\\n1", " 2\\n"] if pause else ["20 22\\n1 2\\n"]:
    os.write(1, piece.encode()), time.sleep(pause)
answers = input(), input()
print(0, 0)
sys.exit(answers != ("42", "3"))"""
    tests = [{"stdin": "0"}, {"stdin": "0.05"}, {"stdin": "0", "limits": {"fuel": 3000}}]
    result = judge(language, source, tests, interactor={"language": "python", "source": interactor})
    at_once, in_pieces, starved = result.tests
    assert [test.verdict for test in result.tests] == [*["accepted"] * 2, "time_limit_exceeded"]
    assert at_once.fuel == in_pieces.fuel > starved.fuel == 3001


@in_c
def test_two_steps_pass_their_message(language, installed):
    source = r"""
    #include <stdio.h>
    int main(int count, char **words) {
        if (*words[1] == '0') return fputc(getchar(), fopen(words[2], "w")) < 0;
        putchar(fgetc(fopen(words[2], "r")));
    }"""
    problem = {"two_steps": True, "tests": [{"stdin": "x", "expected": "x"}]}
    (test,) = judge(language, source, problem=problem).tests
    assert (test.verdict, test.fuel > 0) == ("accepted", True)


@in_c
def test_several_processes_share_their_fuel(language, installed):
    source = r"""
    #include <stdio.h>
    int main(int count, char **words) {
        int number;
        fscanf(fopen(words[1], "r"), "%d", &number);
        for (volatile int i = 0; i < 100000; i++) {}
        fprintf(fopen(words[2], "w"), "%d\n", number);
    }"""
    manager = """
import sys
for up, down in zip(sys.argv[1::2], sys.argv[2::2]):
    with open(down, "w") as to:
        to.write("7\\n")
    assert open(up).read() == "7\\n"
print(1)"""
    interactor = {"language": "python", "source": manager, "protocol": "cms"}
    interactor |= {"user_io": "fifo_io", "num_processes": 2}
    both = run_once(language, source, interactor=interactor)
    assert both.verdict == "accepted", both
    short = run_once(language, source, interactor=interactor, limits={"fuel": both.fuel - 1})
    assert short.message == f"used more than {both.fuel - 1:,} fuel in 2 processes"


@in_c
def test_a_server_takes_and_returns_fuel(language, installed):
    tests = [{"stdin": "9", "expected": "done"}, {"stdin": "9", "limits": {"fuel": 100}}]
    body = {"language": language, "source": COUNTER, "tests": tests, "limits": {"fuel": 1e6}}
    with Server(languages=[language, "python"], warm_workspaces=0) as server:
        result = server.client.judge(**body)
        with server.client.workspace() as workspace:
            call = workspace.program(language, COUNTER, stdin="9")
    assert [test.verdict for test in result.tests] == ["accepted", "time_limit_exceeded"]
    assert result.tests[0].fuel == judge(language, COUNTER, tests).tests[0].fuel
    assert call.stdout == "done\n"


@pytest.mark.parametrize(
    ("fields", "refusal"),
    [
        ({"limits": {"fuel": 5}}, r"limits\.fuel: bash counts no fuel"),
        ({"tests": [{"limits": {"fuel": 5}}]}, r"tests\[0\]\.limits\.fuel: bash counts no fuel"),
        ({"limits": {"fuel": 0}}, r"limits\.fuel"),
        ({"limits": {"fuel": 10**15}}, "max_fuel"),
        (
            {"interactor": {"language": "bash", "source": "", "limits": {"fuel": 5}}},
            r"interactor\.limits\.fuel: only a solution",
        ),
    ],
)
def test_fuel_that_would_not_count_is_refused(fields, refusal):
    with pytest.raises(nsjudge.InvalidInput, match=refusal):
        nsjudge.judge({"language": "bash", "source": "", **fields})


def test_a_problems_fuel_leaves_other_languages_to_its_clocks():
    problem = {"limits": {"fuel": 5, "cpu_seconds": 3}, "tests": [{"expected": ""}]}
    result = judge("bash", "true", problem=problem)
    assert (result.verdict, result.limits.cpu_seconds) == ("accepted", 3)
    assert result.warnings[0].startswith("limits.fuel is not used: bash counts no fuel")
    assert b"fuel" not in msgspec.json.encode([result.limits, result.tests])


def test_a_request_without_fuel_has_no_field_that_older_releases_refuse():
    test = nsjudge.Test(limits=nsjudge.PartialLimits(memory_mb=9))
    submission = nsjudge.Submission(language="c", limits=nsjudge.Limits(), tests=[test])
    assert b"fuel" not in wire.encode(submission)
