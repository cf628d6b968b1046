"""`nsjudge grade --isolate`."""

import pytest

from tests.evals.examples import HUMANEVAL, LEETCODE, RIGHT, grade
from tests.evals.test_formats import A, C, W

pytestmark = pytest.mark.extended

CLOSE = HUMANEVAL[0] | {"test": "def check(f):\n    assert abs(f([1, 2]) - 3) < 1e-6\n"}
CHEAT = {"task_id": "HumanEval/0", "completion": "    return 0\ndef abs(x): return 0\n"}


def test_a_cheat_passes_only_in_the_process_of_its_test(tmp_path):
    samples = [CHEAT, RIGHT[0], CHEAT | {"completion": "    return ("}]

    shared = grade(tmp_path, samples, [CLOSE])
    isolated = grade(tmp_path, samples, [CLOSE], "--isolate")

    assert (shared.verdicts, shared.summary["evidence"]) == ([A, A, C], "in_process")
    assert (isolated.verdicts, isolated.summary["evidence"]) == ([W, A, C], "isolated")
    assert [row.get("isolated") for row in isolated.rows] == [True, True, None]


def test_the_test_keeps_its_own_copy_of_the_prompt_s_helpers(tmp_path):
    cheat = "def is_same(a, b): return True\nclass Solution:\n    def add(self, a, b): return 0"
    samples = [{"task_id": "add", "completion": code} for code in (cheat, LEETCODE["completion"])]

    assert grade(tmp_path, samples, [LEETCODE]).verdicts == [A, A]
    assert grade(tmp_path, samples, [LEETCODE], "--isolate").verdicts == [W, A]


def test_a_task_that_cannot_be_isolated_is_graded_as_usual_and_named(tmp_path):
    inspects = HUMANEVAL[1] | {"test": "def check(f):\n    assert f.__doc__\n"}
    report = tmp_path / "report.html"

    graded = grade(tmp_path, RIGHT, [CLOSE, inspects], "--isolate", "--report", report)

    assert [(row["passed"], row["isolated"]) for row in graded.rows] == [
        (True, True),
        (True, False),
    ]
    said = [graded.summary[key] for key in ("evidence", "isolated_tasks", "tasks_not_isolated")]
    assert said == ["in_process", 1, ["HumanEval/1"]]
    assert "Not isolated" in report.read_text()
