"""MultiPL-E, MBXP and HumanEval-X in each of their languages that we have."""

from pathlib import Path

import pytest
import yaml

from nsjudge.evals.languages import canonical
from tests.evals.examples import grade

pytestmark = pytest.mark.extended

pytest_plugins = ["tests.support.languages"]

TASKS = yaml.safe_load(Path(__file__).with_name("translations.yaml").read_text())
QUICK = {("multipl-e", "py"), ("multipl-e", "js"), ("multipl-e", "sh")}


def cases():
    for name, tasks in TASKS.items():
        for key, task in tasks.items():
            marks = [] if (name, key) in QUICK else pytest.mark.extended
            yield pytest.param(
                name, key, task.get("needs", canonical(key)), marks=marks, id=f"{name}-{key}"
            )


@pytest.mark.parametrize(("name", "key", "language"), list(cases()))
def test_a_right_sample_passes_and_a_wrong_one_fails(tmp_path, name, key, language, installed):
    task = TASKS[name][key]
    right, wrong = (task["body"].replace("OP", sign) for sign in "+-")
    reply = f"Here it is:\n```\n{task['prompt']}{right}{task.get('closing', '')}\n```\n"
    record = (
        task
        | {
            "multipl-e": {"name": "HumanEval_0_plus", "language": key, "stop_tokens": []},
            "mbxp": {"task_id": "MB/1", "language": key, "entry_point": "total"},
            "humaneval-x": {"task_id": f"{key}/0", "declaration": ""},
        }[name]
    )

    plain = grade(tmp_path, [record | {"completions": [right, wrong]}], None)
    extracted = grade(tmp_path, [record | {"completions": [reply]}], None, "--extract")

    assert plain.summary["format"] == name
    assert plain.verdicts[0] == "accepted", plain.rows
    assert plain.verdicts[1] in ["wrong_answer", *["runtime_error"] * (name != "mbxp")], plain.rows
    assert extracted.verdicts == ["accepted"], extracted.rows
