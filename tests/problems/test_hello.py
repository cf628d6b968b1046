"""problemtools' smallest example, as plain submissions: each gets the verdict of its folder."""

import pytest

from tests.support import judge, require_language
from tests.support.sdists import example

pytestmark = pytest.mark.extended


@pytest.mark.parametrize(
    ("path", "language", "verdict"),
    [
        ("accepted/hello.cc", "cpp", "accepted"),
        ("accepted/hello.java", "java", "accepted"),
        ("accepted/hello.py", "python", "accepted"),
        ("accepted/hello.rs", "rust", "accepted"),
        ("accepted/hello_alarm.c", "c", "accepted"),
        ("wrong_answer/hello.cc", "cpp", "wrong_answer"),
        # The format has no folder for running out of memory.
        ("run_time_error/memory_limit.cc", "cpp", "memory_limit_exceeded"),
    ],
)
def test_submission_gets_the_verdict_of_its_folder(path, language, verdict):
    require_language(language)
    package = example("problemtools", "hello")
    data = package / "data/secret"
    tests = [{"stdin": data / "hello.in", "expected": data / "hello.ans"}]

    result = judge(language, package / "submissions" / path, tests, limits={"memory_mb": 512})

    assert result.verdict == verdict, result
