"""A program gets the same verdict and message in a workspace as it does as a submission."""

import re

import pytest

from tests.execution.test_matrix import STDIN, cases
from tests.support import CORE_LANGUAGES, SLOWNESS
from tests.support.server import Server

pytestmark = pytest.mark.extended

PROCESSES = 16
SLEEPS = {"verdict": "time_limit_exceeded", "source": "import time; time.sleep(60)"}
FORKS = "import os, time\nwhile True: os.fork() or time.sleep(60)"
MORE = {
    "python-sleeps": ("python", SLEEPS),
    "python-forks": ("python", {"verdict": "runtime_error", "source": FORKS}),
    "python-writes beside itself": (
        "python",
        {"verdict": "accepted", "source": "open(__file__ + '.out', 'w')"},
    ),
    "java-has no main": ("java", {"verdict": "compile_error", "source": "class Main {}"}),
}


def matrix():
    """Each verdict of each core language, and the cases that once differed."""
    for each in cases():
        language, case = each.values
        if language in CORE_LANGUAGES and each.id == f"{language}-{case['verdict']}":
            yield each
    yield from (pytest.param(*values, id=name) for name, values in MORE.items())


@pytest.fixture(scope="module")
def client():
    settings = {"workspace_memory_mb": 256, "workspace_processes": PROCESSES}
    with Server(languages=CORE_LANGUAGES, **settings) as server:
        yield server.client


def without_measurements(message):
    """CPU time is measured anew. A sleep is named only if the host was not too busy to tell."""
    return re.sub(r", with only .*", "", message or "").partition("; the variables")[0]


@pytest.mark.parametrize(("language", "case"), list(matrix()))
def test_the_same_program_under_the_same_limits(client, language, case):
    stdin = case.get("tests", [{"stdin": STDIN}])[-1]["stdin"]
    seconds = (1 if case["verdict"] == "time_limit_exceeded" else 30) * min(SLOWNESS, 10)

    with client.workspace() as workspace:
        called = workspace.program(
            language, case["source"], stdin=stdin, timeout_seconds=seconds, output_mb=1
        )
    # A program gets the memory that the rest of its workspace leaves.
    left = re.search(r"(\d+) MB of memory", called.message or "")
    limits = {"wall_seconds": seconds, "cpu_seconds": 60, "output_mb": 1, "processes": PROCESSES}
    limits["memory_mb"] = int(left[1]) if left else 256
    judged = client.judge(
        language=language, source=case["source"], tests=[{"stdin": stdin}], limits=limits
    )

    test = judged.tests[0] if judged.tests else judged
    is_unjudged = case["verdict"] in ("accepted", "wrong_answer")
    assert called.verdict == test.verdict == ("completed" if is_unjudged else case["verdict"])
    assert without_measurements(called.message) == without_measurements(test.message)
