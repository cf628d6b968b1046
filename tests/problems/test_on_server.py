"""The commands that take a package, on a real server."""

import json
import subprocess
import sys
import zipfile

import pytest

from tests.problems.packages import MODERN, RIGHT, Link, cases, kattis, write, wrong_on, zipped
from tests.support import cli

PACKAGE = kattis(MODERN + "type: scoring") | {
    "data/secret/4.in": Link("3.in"),
    "data/secret/4.ans": Link("3.ans"),
    "submissions/accepted/a.py": RIGHT,
    "submissions/wrong_answer/b.py": wrong_on(3),
}


def test_from_a_folder_to_a_scored_submission(server, tmp_path):
    folder = write(tmp_path / "My Double", PACKAGE)

    done = cli("problem", "import", folder, env={"NSJUDGE_URL": server.url})
    result = server.client.judge(language="python", source=wrong_on(2), problem="My-Double")

    assert done.stdout == "Stored My-Double (Double), version 1, with 4 tests\n", done.stderr
    assert "the time limit of 1 s is derived from" in done.stderr
    assert (result.verdict, result.score) == ("partially_accepted", pytest.approx(200 / 3))
    assert [test.stdout for test in result.tests] == ["2\n", None, None, None]


def test_a_zip_is_named_without_polygons_suffix(server, tmp_path):
    path = zipped(tmp_path / "twice-12$linux.zip", cases("", 1))
    done = cli("problem", "import", path, "--url", server.url, "--json")
    assert json.loads(done.stdout)["name"] == "twice"


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"data/secret/2.ans": None}, "has no answer"),
        ({"data/secret/x": Link("../../..")}, "leaves"),
    ],
)
def test_a_faulty_package_is_not_stored(server, tmp_path, files, cause):
    folder = write(tmp_path / "faulty", kattis() | files)
    done = cli("problem", "import", folder, "--url", server.url)
    assert (done.returncode, cause in done.stderr) == (2, True)
    assert "faulty" not in [info.name for info in server.client.problems()]


@pytest.mark.extended
def test_verify_and_run_leave_no_problem_behind(server, tmp_path):
    write(tmp_path, PACKAGE)
    solution = tmp_path / "submissions/wrong_answer/b.py"

    report = json.loads(cli("problem", "verify", tmp_path, "--url", server.url, "--json").stdout)
    done = cli("run", solution, tmp_path, "--url", server.url, "--cpu-seconds", "5")

    assert [(each["status"], round(each["score"])) for each in report["solutions"]] == [
        ("ok", 100),
        ("ok", 33),
    ]
    assert (done.returncode, "First difference: test secret/3" in done.stdout) == (1, True)
    assert not [info for info in server.client.problems() if info.name.startswith("trial-")]


def test_run_sends_plain_tests_with_the_submission(server, tmp_path):
    write(tmp_path, cases("t/", 1, 2) | {"a.py": wrong_on(2)})
    done = cli("run", tmp_path / "a.py", tmp_path / "t", "--url", server.url)
    assert (done.returncode, "First difference: test 2" in done.stdout) == (1, True)


@pytest.mark.extended
def test_a_gigabyte_of_tests_is_read_in_little_memory(tmp_path):
    """With CRLF and in groups, so that each file is unpacked, converted and hashed."""
    path = zipped(tmp_path / "big.zip", {"problem.yaml": "type: scoring\nlimits: {time_limit: 1}"})
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for number in range(4):
            archive.writestr(f"data/secret/{number}.ans", "1\n")
            with archive.open(f"data/secret/{number}.in", "w") as file:
                for _ in range(256):
                    file.write(b"%062d\r\n" % number * (1 << 14))
    script = (
        "import sys, pathlib, nsjudge.problems, nsjudge.settings\n"
        "settings = nsjudge.settings.load_settings()\n"
        "with nsjudge.problems.open_package(pathlib.Path(sys.argv[1]), settings) as package:\n"
        "    print(sum(test.stdin.stat().st_size for test in package.problem.tests) >> 20)\n"
        "print(open('/proc/self/status').read().partition('VmHWM:')[2].split()[0])"
    )

    done = subprocess.run([sys.executable, "-c", script, path], capture_output=True, check=True)

    size_mb, peak_kb = map(int, done.stdout.split())
    print(f"{size_mb} MB read with a peak of {peak_kb >> 10} MB")
    assert (size_mb, peak_kb < 100 << 10) == (1008, True)
