"""open-r1/codeforces."""

import pytest

from tests.evals.examples import grade
from tests.evals.test_formats import A, W, check

pytestmark = pytest.mark.extended

CODEFORCES = {
    "id": "1/A",
    "official_tests": [{"input": "4\r\n", "output": "1 3\r\n"}],
    "official_tests_complete": True,
    "generated_checker": None,
    "time_limit": 2.0,
    "memory_limit": 128.0,
    "input_mode": "stdio",
    "interaction_format": None,
}
SUM_CHECKER = (
    "import sys\ngiven, _, got = (open(path).read().split() for path in sys.argv[1:4])\n"
    "print(int(sum(map(int, got)) == int(given[0])))"
)


def test_codeforces_has_each_problem_s_checker_and_limits(tmp_path):
    checked = {"id": "1/B", "generated_checker": SUM_CHECKER, "official_tests_complete": False}
    problems = [
        CODEFORCES | {"language": "cpp"},
        CODEFORCES | {"language": "python"},
        CODEFORCES | checked,
        CODEFORCES | {"id": "1/C", "interaction_format": "Ask."},
    ]
    cases = [
        ("1/A", "print(1, len(input()) + 2)", A),
        ("1/A", "print(2, 2)", W),
        ("1/A", "print(1, 3, end=(' ' * 300_000_000)[:1])", "memory_limit_exceeded"),
        ("1/B", "print(2, 2)", A),
        ("1/B", "print(2, 3)", W),
        ("1/B", "print('two')", W),
    ]

    graded = check(tmp_path, problems, cases)

    assert graded.summary["warnings"] == [
        "left out 1 task without tests: 1/C",
        "1 task with only some of the contest's tests, so a wrong sample may pass: 1/B",
    ]
    in_bash = [{"id": "1/B", "code": "echo 0 4", "language": "bash"}]
    assert grade(tmp_path, in_bash, problems).verdicts == [A]
