"""The examples in docs/checkers.md do what it says."""

import json
import re

import nsjudge
from tests.support import ROOT


def test_the_examples_get_their_verdicts():
    examples = re.findall(r"```json\n(.*?)```", (ROOT / "docs/checkers.md").read_text(), re.DOTALL)
    divisor, subtasks = (nsjudge.judge(json.loads(example)) for example in examples)
    assert [test.verdict for test in divisor.tests] == ["accepted", "wrong_answer"]
    assert (subtasks.verdict, subtasks.score) == ("partially_accepted", 30)
    assert subtasks.tests[-1].verdict == "skipped"
