"""nsjudge stress"""

import json

import pytest

from tests.problems.packages import MODERN, RIGHT, VALIDATOR, kattis, write
from tests.support import cli

# Seed 1 gives a long input, and seed 12 the shortest of those that are wrong.
GENERATOR = (
    "import sys\nseed = int(sys.argv[1])\nprint({1: 7000, 12: 70, 13: 700}.get(seed, seed % 5))"
)
WRONG = "n = int(input())\nprint(0 if n > 9 else 2 * n)"


def stress(folder, source, *options, against=RIGHT, generator=GENERATOR):
    write(folder, {"a.py": source, "slow.py": against, "gen.py": generator})
    programs = ("a.py", "--against", "slow.py", "--generator", "gen.py")
    return cli("stress", *programs, "--runs", 20, *options, cwd=folder)


def test_the_smallest_failure_is_shown_and_saved(tmp_path):
    done = stress(tmp_path, WRONG, "--save", "found.in")

    assert done.returncode == 1, done.stderr
    shown = "Input, from `gen.py 12`:\n70\n\nOutput of slow.py:\n140\n\nOutput of a.py:\n0\n"
    assert done.stdout.startswith(shown)
    assert (tmp_path / "found.in").read_text() == "70\n"


def test_a_large_input_and_a_crash(tmp_path):
    generator = "import sys\nprint(sys.argv[2] * int(sys.argv[1]))"
    options = ("--args", "3000 {seed}", "--first-seed", 4, "--runs", 2, "--json")

    done = stress(tmp_path, "1 / 0", *options, generator=generator)

    found = json.loads(done.stdout)["smallest"]
    assert (found["stdin"], found["expected"]) == ("4" * 3000 + "\n", "8" * 3000 + "\n")
    assert found["test"]["verdict"] == "runtime_error"


def test_no_difference_and_a_generator_that_ignores_its_seed(tmp_path):
    done = stress(
        tmp_path, RIGHT.replace("2 *", "2.0001 *"), "--tolerance", 0.01, generator="print(1)"
    )
    assert (done.returncode, "no difference in 20 runs" in done.stdout) == (0, True)
    assert "gen.py gave the same input for every seed" in done.stderr


def test_a_failing_reference_is_not_a_difference(tmp_path):
    done = stress(tmp_path, RIGHT, against="assert int(input()) != 3")
    assert (done.returncode, "slow.py: made no answer for test gen.py 3" in done.stderr) == (
        2,
        True,
    )


@pytest.mark.extended
def test_a_package_gives_its_checker_and_validators(tmp_path):
    files = {
        "output_validator/v.py": VALIDATOR + "exit(42 if abs(output) == answer else 43)",
        "input_validators/v.py": "exit(42 if int(input()) < 1000 else 'too large')",
    }
    write(tmp_path / "package", kattis(MODERN) | files)
    negated = RIGHT.replace("2 *", "-2 *")

    assert stress(tmp_path, negated, "--package", "package", "--first-seed", 2).returncode == 0
    done = stress(tmp_path, negated, "--package", "package")
    assert "input_validators/v.py rejects the input of `gen.py 1`: too large" in done.stderr
