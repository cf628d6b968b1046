"""CRUXEval, in both directions."""

import json

import pytest

from tests.evals.examples import grade, refusal
from tests.evals.test_formats import A, E, W

pytestmark = pytest.mark.extended

CRUX = {
    "id": "sample_0",
    "code": "def f(text):\n    return text + '=='",
    "input": "'a==b'",
    "output": "'a==b=='",
}


@pytest.mark.parametrize(
    ("direction", "verdicts"),
    [
        ("input", {"f('a==' + 'b')": A, "f('b')": W, "'a==b=='": W, "f(1)": E, "f(": E}),
        ("output", {"'a==b' + '=='": A, "'a'": W, "f('a==b')": W, "": E}),
    ],
)
def test_cruxeval(tmp_path, direction, verdicts):
    (path := tmp_path / "generations.json").write_text(json.dumps({"sample_0": [*verdicts]}))

    graded = grade(tmp_path, path, [CRUX], "--format", f"cruxeval-{direction}")

    assert graded.verdicts == [*verdicts.values()], graded.rows


@pytest.mark.parametrize("direction", ["input", "output"])
def test_cruxeval_takes_its_side_of_the_assertion_in_a_reply(tmp_path, direction):
    right, wrong = "assert f('a==b') == 'a==b=='", "assert f('b') == 'b=='"
    replies = {
        f"[THOUGHT]{wrong}[/THOUGHT]\n[ANSWER]\n{right}\n[/ANSWER] Done.": A,
        f"So:\n```python\n{CRUX['code']}\n{right}\n```": A,
        f"[ANSWER]{right}[/ANSWER] No, rather [ANSWER]{wrong}": W,
    }
    # The row's own `output` is the answer, and not a reply.
    rows = [CRUX | {"generations": [*replies]}]

    graded = grade(tmp_path, rows, None, "--format", f"cruxeval-{direction}", "--extract")

    assert graded.verdicts == [*replies.values()], graded.rows


def test_the_direction_of_cruxeval_is_not_guessed(tmp_path):
    said = refusal(tmp_path, [{"id": "sample_0", "completion": "1"}], [CRUX])

    assert "--format cruxeval-input or cruxeval-output" in said
