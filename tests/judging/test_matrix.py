"""Real programs in every language, from tests/programs/LANGUAGE.yaml.

A case has a `source` and the `verdict` that it must get, by default its own name. Unless it says
otherwise it is given STDIN and must print ANSWER. It may also pin `exit_code`, `signal`, a part of
the `message`, or bring its own `tests`, `files` or `limits`.
"""

import pytest
import yaml

from tests.support import ROOT, SLOWNESS, judge, require_language

STDIN = "héllo\n20 22\n"
ANSWER = "héllo ✓ 42\n"
CASES = [
    pytest.param(path.stem, name, case, id=f"{path.stem}-{name}")
    for path in sorted((ROOT / "tests/programs").glob("*.yaml"))
    for name, case in yaml.safe_load(path.read_text()).items()
]


@pytest.mark.parametrize(("language", "name", "case"), CASES)
def test_program_gets_its_verdict(language, name, case):
    require_language(language)
    verdict = case.get("verdict", name)
    limits = {
        "time_limit_exceeded": {"cpu_seconds": 0.4},
        "memory_limit_exceeded": {"memory_mb": 64},
    }
    limits = limits.get(verdict, {}) | {"output_mb": 1} | case.get("limits", {})
    if "cpu_seconds" in limits:
        limits["cpu_seconds"] = min(limits["cpu_seconds"] * SLOWNESS, 60)
    tests = case.get("tests", [{"stdin": STDIN, "expected": ANSWER}])

    result = judge(language, case.get("source"), tests, limits=limits, files=case.get("files", {}))

    assert result.verdict == verdict, f"{result}"
    assert case.get("message", "") in f"{result.message} {result.compile}"
    if verdict == "compile_error":
        assert (result.tests, result.compile.ok, result.score) == ([], False, 0)
        assert result.compile.output
        return
    test = result.tests[-1]
    assert (test.exit_code is None) != (test.signal is None)
    for fact in case.keys() & {"exit_code", "signal"}:
        assert getattr(test, fact) == case[fact]
