"""TACO."""

import json

import pytest

from nsjudge.evals import catalog
from tests.evals.examples import grade
from tests.evals.test_formats import A, W


def taco(inputs, outputs, **more):
    tests = {"inputs": inputs, "outputs": outputs, **more}
    return {"question": "", "name": None, "solutions": "[]", "input_output": json.dumps(tests)}


@pytest.mark.extended
def test_taco_numbers_its_rows_and_compares_more_strictly_than_apps(tmp_path):
    problems = [taco([], []), taco(["2\n"], [" 1\n2\n"]), taco([[1, 2]], [[3]], fn_name="add")]
    samples = [
        {"task_id": 1, "output": ["print(1); print(input())", "print(2); print(1)"]},
        {"task_id": 2, "output": ["def add(a, b): return a + b", "def add(a, b): return 2"]},
    ]

    graded = grade(tmp_path, samples, problems)

    assert (graded.summary["format"], graded.verdicts) == ("taco", [A, W, A, W])
    assert graded.summary["warnings"] == ["left out 1 task without tests: 0"]


def test_rows_of_taco_that_were_given_an_id_are_still_apps():
    assert catalog.recognise(taco([], []) | {"id": 7}).format == "apps"
