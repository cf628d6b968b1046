"""What a setter gives beside a package: limits, the Python, a choice of solutions, and links."""

import json
import subprocess

import pytest

from nsjudge import InvalidInput, Limits, Problem, Test
from nsjudge.problems import finished_problem
from nsjudge.problems.overrides import apply_overrides
from nsjudge.records.results import Overrides
from nsjudge.records.unused import problem_warnings
from nsjudge.settings import load_settings
from tests.problems.packages import (
    MODERN,
    RIGHT,
    Link,
    kattis,
    opened,
    verified,
    write,
    wrong_on,
    zipped,
)
from tests.problems.test_jury import timed
from tests.support import NSJUDGE, SHARED, cli, require_language

JURY = {
    "submissions/accepted/fast.py": "0.1 0.1 0.1",
    "submissions/accepted/slow.py": "#!/usr/bin/env pypy3\r\n",
    "submissions/wrong_answer/b.cpp": "0 0 0",
}


def overridden(folder, files=JURY, **overrides):
    with opened(write(folder, kattis(MODERN) | files)) as package:
        apply_overrides(package, Overrides(**overrides))
    return package


def test_limits_replace_the_packages_and_none_is_derived(tmp_path):
    package = overridden(tmp_path, cpu_seconds=3.0)
    limits = finished_problem(package, None).limits
    assert (repr(limits.cpu_seconds), limits.memory_mb) == ("3", 2048)
    assert overridden(tmp_path, memory_mb=64).needs_time_limit


@pytest.mark.parametrize(
    ("python", "languages"),
    [
        (None, ["python", "pypy", "cpp"]),
        ("pypy3", ["pypy", "pypy", "cpp"]),
        ("python", ["python", "python", "cpp"]),
    ],
)
def test_the_python_is_the_one_given_or_that_of_the_first_line(tmp_path, python, languages):
    solutions = overridden(tmp_path, python=python).solutions
    assert [each.submission.language for each in solutions] == languages


def test_a_jury_solution_that_needs_pypy_is_accepted():
    if not (path := SHARED / "cases/packages/pypy-jury").is_dir():
        pytest.skip("the shared cases are not beside the project")
    require_language("pypy")
    (outcome,) = verified(path).solutions
    assert (outcome.language, outcome.verdict) == ("pypy", "accepted")


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("accepted/", ["fast.py", "slow.py"]),
        ("*.cpp, fast.py", ["fast.py", "b.cpp"]),
        ("accepted/s*", ["slow.py"]),
        ("../double/submissions/accepted/slow.py", ["slow.py"]),
    ],
)
def test_solutions_are_picked(tmp_path, pattern, names):
    chosen = overridden(tmp_path, solutions=pattern).chosen_solutions
    assert [each.name.split("/")[1] for each in chosen] == names


@pytest.mark.parametrize(("pattern", "seconds"), [(None, 4), ("fast.py", 1), ("late.py", 4)])
def test_the_time_limit_follows_from_the_picked_solutions_if_it_can(tmp_path, pattern, seconds):
    files = {
        "submissions/accepted/fast.py": "0.1 0.1 0.1",
        "submissions/accepted/slow.py": "2 0 0",
        "submissions/time_limit_exceeded/late.py": "9 9 9",
    }
    package = overridden(tmp_path, files, solutions=pattern)
    assert finished_problem(package, timed).limits.cpu_seconds == seconds


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        ({"solutions": "fast.py,fats.py"}, "'fats.py' matches no solution; the package has accep"),
        ({"python": "cpp"}, "python: cpp is not a variant of python"),
        ({"cpu_seconds": 61}, "over the limit of 60"),
    ],
)
def test_what_cannot_apply_is_refused(tmp_path, overrides, cause):
    with pytest.raises(InvalidInput, match=cause):
        overridden(tmp_path, **overrides)


def test_overrides_survive_the_next_upload_until_they_are_reset(server, tmp_path):
    client, path = server.client, zipped(tmp_path / "kept.zip", kattis())

    def limits():
        found = client.problem("kept").definition["limits"]
        return found["cpu_seconds"], found["memory_mb"]

    done = cli(
        "problem", "import", path, "--url", server.url, "--cpu-seconds", 3, "--python", "pypy"
    )
    assert (done.returncode, limits()) == (0, (3, 2048)), done.stderr

    info = client.put_problem("kept", path, memory_mb=100)
    assert info.overrides == Overrides(cpu_seconds=3, memory_mb=100, python="pypy")
    assert "kept from version 1: cpu_seconds 3, python pypy" in info.warnings[0]

    client.patch_problem("kept", limits={"cpu_seconds": 4})
    client.put_problem("kept", path)
    assert limits() == (4, 100)

    assert not client.put_problem("kept", path, reset=True).overrides
    assert limits() == (5, 2048)
    with pytest.raises(InvalidInput, match="cpu_seconds: goes only with a zipped package"):
        client.put_problem("kept", {"tests": [{}]}, cpu_seconds=1)


def test_verify_prints_a_result_before_the_next_solution_has_ended(tmp_path):
    files = {
        "submissions/accepted/a.py": RIGHT,
        "submissions/accepted/b.py": "import time\ntime.sleep(100)",
        "submissions/accepted/aa_left_out.py": wrong_on(1),
    }
    command = [NSJUDGE, "problem", "verify", write(tmp_path, kattis() | files)]
    command += ["--cpu-seconds", "50", "--solutions", "a.py", "--solutions", "b.py"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        lines = [process.stdout.readline() for _ in range(4)]
        is_running = process.poll() is None
        process.terminate()
    assert "time limit 50 s" in lines[0]
    assert (lines[3].split()[:2], is_running) == (["accepted/a.py", "ok"], True)


@pytest.mark.extended
def test_links_out_of_a_folder_are_followed_only_by_a_flag(server, tmp_path):
    files = {
        "output_validator/main.py": "from shared import check\ncheck()",
        "output_validator/shared.py": Link("../../shared.py"),
        "submissions/accepted/a.py": RIGHT,
    }
    write(tmp_path, {"shared.py": "def check(): exit(42)"})
    folder = write(tmp_path / "linked", kattis() | files)

    for command in (["verify"], ["import", "--url", server.url]):
        assert "is a link that leaves the package" in cli("problem", *command, folder).stderr
        assert cli("problem", *command, folder, "--follow-links").returncode == 0
    assert server.client.judge(language="python", source="", problem="linked").score == 1
    done = cli("run", folder / "submissions/accepted/a.py", folder, "--follow-links", "--json")
    assert json.loads(done.stdout)["verdict"] == "accepted"


def test_a_languages_limits_do_not_drop_the_problems_in_silence():
    problem = Problem(
        tests=[Test(expected="")],
        limits=Limits(cpu_seconds=1, memory_mb=1024),
        language_limits={
            "python": Limits(cpu_seconds=5),
            "java": Limits(cpu_seconds=3, memory_mb=2048),
        },
    )
    (warning,) = problem_warnings(problem, load_settings())
    assert warning.startswith("limits.memory_mb is not used: for python")
