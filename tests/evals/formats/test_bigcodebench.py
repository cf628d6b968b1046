"""BigCodeBench, on tasks that need no library."""

import pytest

from nsjudge.evals.formats.bigcodebench import BigCodeBench
from tests.evals.examples import grade, refusal
from tests.evals.test_formats import A, C, E, W

BIGCODE = {
    "task_id": "BigCodeBench/0",
    "complete_prompt": 'import math\ndef task_func(x):\n    """The root."""\n',
    "code_prompt": "import math\ndef task_func(x):\n",
    "canonical_solution": "    return math.sqrt(x)",
    "entry_point": "task_func",
    "test": "import unittest\nfrom unittest.mock import patch\n"
    "class TestCases(unittest.TestCase):\n"
    "    def test_root(self):\n        self.assertEqual(task_func(9), 3)\n"
    "    def test_mock(self):\n        with patch('__test__.math') as fake:\n"
    "            task_func(os.sep)\n        fake.sqrt.assert_called_once()\n"
    "class Unused(unittest.TestCase):\n    def test_never(self):\n        self.fail()\n",
}


@pytest.mark.extended
def test_bigcodebench(tmp_path):
    bodies = {
        "return math.sqrt(x)": A,
        "return math.sqrt(x) and 2": W,
        "return x ** 0.5": E,
        "raise __import__('unittest').SkipTest": W,
        "raise SystemExit(0)": E,
        "return (": C,
    }
    # Without the prompt's import, which calibration restores.
    samples = [{"solution": f"def task_func(x):\n    {body}"} for body in bodies]
    samples.append({"completion": BIGCODE["canonical_solution"]})
    samples = [sample | {"task_id": BIGCODE["task_id"]} for sample in samples]

    graded = grade(tmp_path, samples, [BIGCODE], "--language", "python")

    assert (graded.summary["format"], graded.verdicts) == ("bigcodebench", [*bodies.values(), A])
    assert "assertEqual(task_func(9), 3)" in graded.rows[1]["result"]


@pytest.mark.parametrize(
    ("text", "needs_libraries"),
    [
        ("import os.path as p, re  # numpy\nfrom collections.abc import Set\r\n", False),
        ('"""We\n    import the data, then plot it.\n    from which it follows."""', False),
        ("import os, pandas as pd\r\n", True),
        ("def f():\n    from sklearn.svm import SVC", True),
    ],
)
def test_only_bigcodebench_tasks_that_import_a_library_need_the_environment(text, needs_libraries):
    assert bool(BigCodeBench.environment_for("python", text)) == needs_libraries


@pytest.mark.extended
def test_bigcodebench_cannot_be_isolated(tmp_path):
    said = refusal(tmp_path, None, [BIGCODE], "--references", "--isolate")

    assert "--isolate cannot be used with bigcodebench" in said
