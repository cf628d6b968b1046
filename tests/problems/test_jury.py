"""Jury solutions: the time limit that follows from them, and `nsjudge problem verify`."""

import json

import pytest

from nsjudge import InvalidInput, Result, TestResult, Verdict
from nsjudge.problems import finished_problem
from tests.problems.packages import (
    LIMIT,
    MODERN,
    RIGHT,
    VALIDATOR,
    kattis,
    opened,
    verified,
    write,
    wrong_on,
)
from tests.support import cli


def timed(problem, submissions):
    """Stands in for a judge, so that times are known: a source lists its seconds on each test."""
    for submission in submissions:
        tests, limit = [], problem.limits.cpu_seconds
        for test, seconds in zip(
            problem.tests, map(float, submission.source.read_text().split()), strict=True
        ):
            if submission.only is None or test.name in submission.only:
                verdict = Verdict.TIME_LIMIT_EXCEEDED if seconds > limit else Verdict.ACCEPTED
                tests.append(
                    TestResult(name=test.name, verdict=verdict, cpu_seconds=min(seconds, limit))
                )
        yield Result(language="python", tests=tests, cpu_seconds=max(t.cpu_seconds for t in tests))


def derived(folder, settings, solutions):
    files = {f"submissions/{name}": text for name, text in solutions.items()}
    with opened(write(folder, kattis(settings) | files)) as package:
        assert package.needs_time_limit
        return finished_problem(package, timed).limits.cpu_seconds


SLOW_WRONG = {"accepted/a.py": "0.1 0.5 0.2", "wrong_answer/b.py": "0 1.3 0"}


@pytest.mark.parametrize(
    ("settings", "solutions", "seconds"),
    [
        ("", {"accepted/a.py": "0 0 0"}, 1),
        ("", {"accepted/a.py": "0.1 0.2 0.6", "accepted/b.py": "0.4 0.1 0.1"}, 3),
        ("", SLOW_WRONG, 3),
        ("limits: {time_multiplier: 10}", SLOW_WRONG, 5),
        (MODERN, {"accepted/a.py": "0.1 0.5 0.2", "time_limit_exceeded/b.py": "0 1.6 0"}, 1),
        (MODERN, SLOW_WRONG, 3),
        (MODERN + "limits: {time_resolution: 0.1}", SLOW_WRONG, 2.6),
        (MODERN + "limits: {time_multipliers: {ac_to_time_limit: 4}}", SLOW_WRONG, 6),
        (MODERN, SLOW_WRONG | {"submissions.yaml": "wrong_answer: {use_for_time_limit: false}"}, 1),
        (MODERN, {"x/a.py": "2 9 9", "submissions.yaml": "x: {sample: {permitted: [AC]}}"}, 4),
    ],
)
def test_the_time_limit_is_derived_as_the_format_says(tmp_path, settings, solutions, seconds):
    assert derived(tmp_path, settings, solutions) == seconds


@pytest.mark.parametrize(
    ("solutions", "cause"),
    [
        ({}, "no accepted solution"),
        ({"accepted/a.a68": ""}, "no accepted solution"),
        ({"accepted/a.py": "0 0 31"}, "accepted/a.py, test secret/3"),
        (
            {"accepted/a.py": "0 0 1", "time_limit_exceeded/b.py": "0 2.9 0"},
            "b.py should be too slow",
        ),
    ],
)
def test_where_no_time_limit_fits_the_cause_is_named(tmp_path, solutions, cause):
    with pytest.raises(InvalidInput, match=cause):
        derived(tmp_path, MODERN, solutions)


def statuses(folder, files, settings=MODERN + LIMIT):
    report = verified(write(folder, kattis(settings) | files))
    return {each.solution: each.message or each.status for each in report.solutions}


def test_an_accepted_solution_that_fails_sets_no_time_limit(tmp_path):
    with pytest.raises(InvalidInput, match="left out of the time limit: it fails a test"):
        verified(write(tmp_path, kattis("") | {"submissions/accepted/a.py": "exit(1)"}))


def test_folders_speak_of_every_test_only_since_2025(tmp_path):
    files = {"submissions/wrong_answer/a.py": "print(1 // (3 - int(input())))"}
    assert statuses(tmp_path / "old", files, LIMIT) == {"wrong_answer/a.py": "ok"}
    assert statuses(tmp_path / "new", files) == {
        "wrong_answer/a.py": "test secret/3 is runtime_error: exited with code 1"
    }


def test_the_rules_of_submissions_yaml(tmp_path):
    rules = """
        other/*.py: {sample: {permitted: [AC]}, authors: {name: Someone}}
        other/{a,b}.py: {secret/*3: {required: [WA]}}
        other/c.py: {message: too small}
        other/d.py: {score: [60, 70], secret: {score: 50}}
        other/e: {language: python3, entrypoint: start.py, score: 100}
    """
    files = {
        "output_validator/v.py": VALIDATOR
        + "write('judgemessage', 'no'); exit(42 if output == answer else 43)",
        "submissions/submissions.yaml": rules,
        "submissions/other/a.py": wrong_on(3),
        **{f"submissions/other/{name}.py": wrong_on(2) for name in "bcd"},
        "submissions/other/e/start.py": RIGHT,
        "submissions/other/e/main.py": "",
        "submissions/other/f.py": wrong_on(1),
    }
    assert statuses(tmp_path, files, MODERN + LIMIT + "type: scoring") == {
        "other/a.py": "ok",
        "other/b.py": "no test of secret/*3 is WA",
        "other/c.py": "the checker said 'too small' of no test",
        "other/d.py": "it scores 50, not 60 to 70",
        "other/e": "ok",
        "other/f.py": "test sample/1 is wrong_answer: no",
    }


def test_domjudges_expected_results(tmp_path):
    files = {
        "submissions/mixed/a.py": "# @EXPECTED_RESULTS@: RUN-ERROR, WRONG-ANSWER\n",
        "submissions/mixed/b.py": "# @EXPECTED_RESULTS@: TIMELIMIT\n" + RIGHT,
        "submissions/compiler_error/c.py": "(",
    }
    assert statuses(tmp_path, files, LIMIT) == {
        "compiler_error/c.py": "ok",
        "mixed/a.py": "ok",
        "mixed/b.py": "it is accepted",
    }


def test_a_solutions_language_and_entry_are_told_from_its_files(tmp_path):
    files = {
        "accepted/a.py": "#!/usr/bin/env python2\nprint 2",
        "accepted/b/facts.pl": "fact(1).",
        "accepted/b/rules.pl": "main :- fact(X), write(X).",
        "accepted/c.pl": "#!/usr/bin/perl\nprint 2;",
    }
    write(write(tmp_path, kattis()) / "submissions", files)
    with opened(tmp_path) as package:
        told = [(each.submission.language, each.submission.entry) for each in package.solutions]
    assert told == [("python2", None), ("prolog", "rules.pl"), ("perl", None)]


def test_a_broken_validator_fails_every_solution(tmp_path):
    files = {"output_validator/v.py": "exit('broken')", "submissions/rejected/a.py": ""}
    assert "not 42 or 43; broken" in statuses(tmp_path, files)["rejected/a.py"]


JURY = {"submissions/accepted/a.py": RIGHT, "submissions/wrong_answer/b.py": wrong_on(3)}


def test_verify_prints_expected_against_actual(tmp_path):
    done = cli("problem", "verify", write(tmp_path, kattis(MODERN) | JURY))
    rows = [line.split() for line in done.stdout.splitlines()]
    assert done.returncode == 0, done.stderr
    assert "Double (Kattis 2025-09): 3 tests, time limit 1 s, derived" in done.stdout
    assert rows[4][:4] == ["wrong_answer/b.py", "ok", "wrong_answer", "wrong_answer"]
    assert (rows[3][4].split("/")[0] in ("sample", "secret"), rows[3][-1][-1]) == (True, "x")


def test_verify_fails_for_a_misfiled_solution(tmp_path):
    write(tmp_path, kattis() | JURY | {"submissions/accepted/a.py": wrong_on(2)})
    done = cli("problem", "verify", tmp_path, "--json")
    report = json.loads(done.stdout)
    assert (done.returncode, report["ok"]) == (1, False)
    assert report["solutions"][0]["message"].startswith("test secret/2 is wrong_answer")


def test_verify_needs_solutions(tmp_path):
    done = cli("problem", "verify", write(tmp_path, kattis()))
    assert (done.returncode, "no jury solutions" in done.stderr) == (2, True)
