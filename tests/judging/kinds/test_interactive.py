"""Interactive problems: whichever side failed first decides."""

import os
import threading
from unittest import mock

import pytest

from nsjudge import Checker, Test
from nsjudge.sandbox import Watcher
from tests.support import judge

DOUBLING = """
import sys
for number in range(int(open(sys.argv[1]).read())):
    print(number, flush=True)
    if sys.stdin.readline().strip() != str(2 * number):
        exit(43)
print(-1, flush=True)
exit(42)
"""
RIGHT = "while (n := int(input())) >= 0: print(2 * n, flush=True)\n"


def play(solution, interactor=DOUBLING, stdin="3", protocol="kattis", own=None, **fields):
    referee = Checker(language="python", protocol=protocol, source=interactor, limits=own)
    test = Test(stdin=stdin, points=10, expected=fields.pop("expected", None))
    return judge("python", solution, [test], interactor=referee, **fields)


@pytest.mark.parametrize(
    ("solution", "verdict"),
    [
        (RIGHT, "accepted"),
        ("", "wrong_answer"),
        ("print(5)", "wrong_answer"),
        # The wrong answer comes first, whatever follows it.
        ("import os; print(5, flush=True); os.abort()", "wrong_answer"),
        ("print(5, flush=True); input(); input()", "wrong_answer"),
        ("print(5, flush=True)\nwhile True: pass", "wrong_answer"),
        ("while True: print(5)", "wrong_answer"),
        # Here the interactor rejects only the end of its input, which the crash caused.
        ("exit(1)", "runtime_error"),
        ("print(0, flush=True); exit(1)", "runtime_error"),
        ("import os, time; os.close(1); time.sleep(0.1); os.abort()", "runtime_error"),
        (RIGHT + "exit(1)", "runtime_error"),
        (RIGHT + "input()", "runtime_error"),
        ("def (", "compile_error"),
    ],
)
def test_the_side_that_failed_first_decides(solution, verdict):
    assert play(solution).verdict == verdict


@pytest.mark.parametrize(
    ("solution", "clock"),
    [("input(); input()", "wall-clock"), (RIGHT + "while True: pass", "s of CPU time")],
)
def test_a_solution_that_waits_or_spins_is_too_slow(solution, clock):
    result = play(solution, limits={"cpu_seconds": 0.2, "wall_seconds": 0.6})
    assert result.verdict == "time_limit_exceeded"
    assert clock in result.message


def test_a_slow_rejection_still_comes_before_a_later_crash():
    interactor = "import time; time.sleep(0.2); input(); sum(range(10**6)); exit(43)"
    assert play("print(5, flush=True); exit(1)", interactor).verdict == "wrong_answer"


@pytest.mark.parametrize("interactor", ["exit(1)", "import os; os.abort()", "while True: pass"])
def test_an_interactor_that_fails_is_a_judge_error(interactor):
    result = play(RIGHT, interactor, own={"cpu_seconds": 0.3})
    assert (result.verdict, result.score) == ("judge_error", None)
    assert "the interactor" in result.message


def test_a_flood_of_valid_questions_is_too_slow_and_not_the_interactors_fault():
    interactor = "import os, time\nwhile os.read(0, 2): time.sleep(0.001)"
    result = play("while True: print(1)", interactor, limits={"wall_seconds": 0.3})
    assert result.verdict == "time_limit_exceeded"


def test_an_interactor_may_crash_on_what_a_crash_left_unsaid():
    assert play("exit(1)", "int(input()); exit(42)").verdict == "runtime_error"


@pytest.mark.extended
def test_the_interactors_work_is_not_charged_to_the_solution():
    slow = "import time\nwhile time.process_time() < 0.7: pass\n" + DOUBLING
    assert play(RIGHT, slow, limits={"cpu_seconds": 0.3, "wall_seconds": 0.4}).verdict == "accepted"


def test_an_interactor_may_close_its_output_for_a_solution_that_reads_to_the_end():
    interactor = "import os; os.write(1, b'1 2 3'); os.close(1); exit(42 if input() == '6' else 43)"
    solution = "import sys; print(sum(map(int, sys.stdin.read().split())))"
    assert play(solution, interactor).verdict == "accepted"


def test_neither_side_is_blocked_or_killed_by_output_that_nobody_reads():
    assert play("print('x' * 5_000_000)", "exit(42)").verdict == "accepted"
    assert play("", "print('x' * 5_000_000); exit(42)").verdict == "accepted"


def test_the_solution_cannot_see_the_interactors_files():
    solution = "import glob; print(glob.glob('/program/.*') + glob.glob('*'), flush=True)"
    assert play(solution, "exit(42 if input() == str(['main.py']) else 43)").verdict == "accepted"


def test_the_worker_takes_no_part_in_the_exchanges():
    own, read_sizes, real_read = threading.get_ident(), [], os.read

    def read(fd, size):
        content = real_read(fd, size)
        if threading.get_ident() == own and os.readlink(f"/proc/self/fd/{fd}").startswith("pipe:"):
            read_sizes.append(len(content))
        return content

    play(RIGHT)
    with (
        mock.patch("os.read", read),
        mock.patch.object(Watcher, "step", autospec=True, side_effect=Watcher.step) as step,
    ):
        assert play(RIGHT, stdin="10000").verdict == "accepted"
    assert (sum(read_sizes), step.call_count < 2000) == (0, True)


TESTLIB = """
import sys
print(open(sys.argv[1]).read(), flush=True)
open(sys.argv[2], "w").write(input())
"""


@pytest.mark.parametrize(
    ("checker", "solution", "verdict", "score"),
    [
        (None, "print(0)", "accepted", 10),
        ({"type": "tokens"}, "print(2 * int(input()))", "accepted", 10),
        ({"type": "tokens"}, "print(0)", "wrong_answer", 0),
        (
            {
                "type": "program",
                "language": "python",
                "source": "import sys; sys.stderr.write(open(sys.argv[2]).read()); exit(7)",
            },
            "print(4)",
            "partially_accepted",
            4,
        ),
    ],
)
def test_what_a_testlib_interactor_writes_goes_to_the_checker(checker, solution, verdict, score):
    result = play(solution, TESTLIB, protocol="testlib", checker=checker, expected="6")
    assert (result.verdict, result.score) == (verdict, score)


def test_a_cms_manager_talks_over_two_paths():
    manager = """
import sys
heard, told = open(sys.argv[1]), open(sys.argv[2], "w")
print(input(), file=told, flush=True)
print(int(heard.readline()) / 10)
"""
    result = play("print(2 * int(input()))", manager, protocol="cms")
    assert (result.verdict, result.score) == ("partially_accepted", 6)
