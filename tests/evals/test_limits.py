"""A benchmark's own limits are held to the ceilings, and a user's are refused."""

import subprocess
import sys

import pytest

from tests.evals.examples import HUMANEVAL, RIGHT, command, grade
from tests.support import cli

pytestmark = pytest.mark.extended


def test_grade_lowers_a_default_and_refuses_what_was_asked_for(tmp_path, monkeypatch):
    monkeypatch.setenv("NSJUDGE_MAX_MEMORY_MB", "300")
    summary, rows, said = grade(tmp_path, RIGHT[:1], HUMANEVAL)
    assert rows[0]["passed"]
    assert summary["limits"]["memory_mb"] == 300
    assert "max_memory_mb" in said

    done = cli(*command(tmp_path, RIGHT[:1]), "--memory-mb", "301")
    assert done.returncode == 2
    assert "301 is over the limit of 300 (max_memory_mb)" in done.stderr


def test_a_reward_lowers_a_default(monkeypatch):
    monkeypatch.setenv("NSJUDGE_MAX_MEMORY_MB", "300")
    program = (
        "from nsjudge.evals.scorer import Options, reward\n"
        "print(reward('```python\\nx = 1\\n```', 'assert x == 1', Options()).score)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "1.0\n"
    assert "max_memory_mb" in done.stderr
