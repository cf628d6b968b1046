"""Samples as lm-evaluation-harness and bigcode-evaluation-harness save them."""

import json

import pytest

from tests.evals.examples import HUMANEVAL, RIGHT, WRONG, grade, refusal, write

MBPP = {"task_id": 11, "text": "Add.", "code": "def add(a): 1", "test_list": ["assert add(1) == 2"]}


def whole(number, samples):
    return HUMANEVAL[number]["prompt"] + samples[number]["completion"]


def logged(doc, filtered, raw=("",), name="create_test"):
    return {"doc_id": 0, "doc": doc, "resps": [raw], "filtered_resps": filtered, "filter": name}


def generations(folder, lists):
    (folder / "generations.json").write_text(json.dumps(lists))
    return folder / "generations.json"


def test_a_log_holds_its_problems_and_may_have_programs_or_completions(tmp_path):
    (folder := tmp_path / "model").mkdir()
    (folder / "results_2025-03-01T10-20-30.123456.json").write_text('{"results": {}}')
    lines = [
        logged(HUMANEVAL[0], [[whole(0, RIGHT), whole(0, WRONG)]]),
        logged(HUMANEVAL[1], [RIGHT[1]["completion"]]),
    ]
    write(folder / "samples_humaneval_2025-03-01T10-20-30.123456.jsonl", lines)

    graded = grade(tmp_path, folder, None)

    assert [(row["task_id"][-1], row["passed"]) for row in graded.rows] == [
        ("0", True),
        ("0", False),
        ("1", True),
    ]


@pytest.mark.extended
def test_extracting_reads_the_replies_of_a_log_before_its_filter(tmp_path):
    line = logged(MBPP, ["Here"], ["Here\n```python\ndef add(a): return a + 1\n```"])

    assert grade(tmp_path, [line], None).verdicts == ["runtime_error"]
    assert grade(tmp_path, [line], [MBPP], "--extract").verdicts == ["accepted"]


@pytest.mark.extended
@pytest.mark.parametrize(
    ("lines", "said"),
    [
        (
            [logged(MBPP, [""], name=name) for name in "ab"],
            "line 2: the log mixes the filters a and b",
        ),
        ([logged(MBPP, [[-1.5, False]])], "line 1: Expected `str`"),
    ],
)
def test_a_log_that_would_be_misread_is_refused(tmp_path, lines, said):
    assert said in refusal(tmp_path, lines, None)


@pytest.mark.extended
def test_generations_are_matched_to_problems_by_position(tmp_path):
    both = [[whole(0, RIGHT), whole(0, WRONG)], [whole(1, WRONG), whole(1, RIGHT)]]

    def passes(lists, *options):
        rows = grade(tmp_path, generations(tmp_path, lists), HUMANEVAL, *options).rows
        return [(row["task_id"][-1], row["index"]) for row in rows if row["passed"]]

    assert passes(both) == [("0", 0), ("1", 1)]
    assert passes(both[:1]) == [("0", 0)]
    assert passes(both, "--tasks", "*/1") == passes(both[1:], "--tasks", "*/1") == [("1", 1)]


@pytest.mark.parametrize(
    ("numbers", "problems", "said"),
    [
        ([1, 0], HUMANEVAL, "do not line up"),
        ([1], HUMANEVAL, "do not line up"),
        ([0, 1, 1], HUMANEVAL, "its 3 lists of programs do not line up with the 2 problems"),
        ([0], None, "give the benchmark's file with --problems"),
    ],
)
def test_generations_of_other_problems_are_refused(tmp_path, numbers, problems, said):
    path = generations(tmp_path, [[whole(number, RIGHT)] for number in numbers])

    assert said in refusal(tmp_path, path, problems)


def test_a_generation_that_is_not_text_is_named(tmp_path):
    path = generations(tmp_path, [[whole(0, RIGHT)], [whole(1, RIGHT), None]])

    assert "HumanEval/1: `code_list[1]` must be a string" in refusal(tmp_path, path)
