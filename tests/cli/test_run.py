"""nsjudge run"""

import json
import subprocess
import sys

import pytest

from nsjudge.cores import default_worker_count
from tests.problems.packages import MODERN, RIGHT, Link, cases, kattis, write, wrong_on, zipped
from tests.support import cli


@pytest.fixture
def run(tmp_path):
    def run(files, *arguments, **options):
        write(tmp_path, {"right.py": RIGHT, **files})
        return cli("run", *arguments, cwd=tmp_path, **options)

    return run


def test_a_table_in_natural_order_and_the_first_difference(run):
    files = cases("t/", 1, 10) | cases("t/", 2, answer="out") | {"wrong.py": wrong_on(2, 10)}

    done = run(files, "wrong.py", "t")

    lines = done.stdout.splitlines()
    assert done.returncode == 1
    assert [line.split()[:2] for line in lines[1:4]] == [
        ["1", "accepted"],
        ["2", "wrong_answer"],
        ["10", "wrong_answer"],
    ]
    assert lines[5:8] == ["First difference: test 2, line 1", "  expected  4", "  got       0"]
    assert lines[-1].startswith("wrong_answer  1 / 3")


@pytest.mark.extended
@pytest.mark.host
@pytest.mark.skipif(default_worker_count() < 2, reason="sharing tests needs two cores")
@pytest.mark.parametrize("share_tests", [True, False])
def test_tests_run_beside_each_other_unless_that_is_turned_off(run, share_tests):
    clock = "import time; print(time.time()); time.sleep(0.3); print(time.time())"
    files = cases("t/", *range(1, 8)) | {"clock.py": clock}

    done = run(files, "clock.py", "t", "--json", env={"NSJUDGE_SHARE_TESTS": share_tests})

    result = json.loads(done.stdout)
    moments = [float(each) for test in result["tests"] for each in test["stdout"].split()]
    assert [test["name"] for test in result["tests"]] == list("1234567")
    assert (moments != sorted(moments), result["tests_done"]) == (share_tests, 7)


def test_json_and_the_options(run):
    files = cases("t/", 1, 2, 3) | {"near": "print(int(input()) ** 2 + 1.001)"}
    options = ["-l", "py", "--tolerance", "0.01", "-x", "--cpu-seconds", "7", "--json"]

    result = json.loads(run(files, "near", "t", *options).stdout)

    assert [test["verdict"] for test in result["tests"]] == ["accepted", "wrong_answer", "skipped"]
    assert (result["limits"]["cpu_seconds"], result["tests"][0]["stdout"]) == (7, "2.001\n")


def test_without_tests_the_output_is_printed_safely(run):
    done = run({"a.py": "print('hi\\x1b[2J')"}, "a.py")
    assert (done.returncode, done.stdout, done.stderr[:9]) == (0, "hi\\x1b[2J\n", "completed")


@pytest.mark.extended
def test_one_input_file_or_a_pipe(run):
    assert (
        run(cases("", 1, 2), "right.py", "2.in")
        .stdout.splitlines()[-1]
        .startswith("accepted  1 / 1")
    )
    assert run({"numbers": "4"}, "right.py", "numbers").stdout == "8\n"
    assert run({}, "right.py", "/dev/stdin", input="5").stdout == "10\n"


def test_ones_own_tests_may_be_links_and_lack_answers(run):
    files = cases("t/", 1) | {"t/2.in": Link("../elsewhere"), "elsewhere": "2"}
    done = run(files, "right.py", "t")
    assert (done.returncode, done.stderr) == (0, "warning: 2.in has no answer\n")
    assert done.stdout.splitlines()[2].split()[:2] == ["2", "completed"]


def test_a_folder_of_sources(run):
    files = cases("t/", 1) | {"s/main.py": "import other", "s/other.py": RIGHT}
    assert run(files, "s", "t").returncode == 0


def test_a_compile_error_and_a_crash_show_their_messages(run):
    done = run(cases("t/", 1) | {"a.c": "int main() { oops; }"}, "a.c", "t")
    assert (done.returncode, "oops" in done.stderr, "compile_error" in done.stdout) == (
        1,
        True,
        True,
    )
    done = run({"a.py": "1 / 0"}, "a.py", "t")
    assert (done.returncode, "ZeroDivisionError" in done.stderr) == (1, True)


def test_a_zipped_package_has_its_time_limit_derived_once(run, tmp_path):
    zipped(
        tmp_path / "p.zip", kattis(MODERN) | {"submissions/accepted/a.py": f"{RIGHT}# {tmp_path}"}
    )
    first, second = (run({}, "right.py", "p.zip", "--json") for _ in range(2))
    assert ["Deriving" in done.stderr for done in (first, second)] == [True, False]
    result = json.loads(second.stdout)
    assert (result["verdict"], result["limits"]["cpu_seconds"]) == ("accepted", 1)
    assert result["tests"][2]["stdout"] == "6\n"


def test_a_judge_error_is_status_3(run):
    files = {f"p/{name}": text for name, text in (kattis() | {"output_validator/v.py": ""}).items()}
    assert run(files, "right.py", "p").returncode == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.py"], "does not exist"),
        (["notes.xyz"], "cannot tell its language"),
        (["right.py", "-l", "cobol9"], "there is no language 'cobol9'"),
        (["right.py", "empty"], "there is no test here"),
        (["right.py", "broken.zip"], "not a zip file"),
        (["right.py", "--cpu-seconds", "-1"], "--cpu-seconds"),
        (["right.py", "--cpu-seconds", "nan"], "cpu"),
        (["right.py", "--tolerance", "nan"], "finite"),
        (["right.py", "--memory-mb", "999999"], "max_memory_mb"),
        (["right.py", "--checker", "exact", "--tolerance", "1"], "a tolerance needs"),
    ],
)
def test_bad_input_is_status_2_with_its_cause(run, arguments, cause):
    done = run({"notes.xyz": "", "empty/README": "", "broken.zip": "x"}, *arguments)
    assert (done.returncode, cause in done.stderr, "Traceback" in done.stderr) == (2, True, False)


def test_an_error_is_json_too(run):
    done = run({}, "right.py", "-l", "cobol9", "--json")
    assert json.loads(done.stdout)["error"]["code"] == "unknown_language"


def test_a_plain_folder_needs_no_heavy_imports(tmp_path):
    write(tmp_path, cases("t/", 1) | {"right.py": RIGHT})
    command = [sys.executable, "-X", "importtime", "-m", "nsjudge", "run", "right.py", "t"]
    for _ in range(2):  # The first run may have to read the language files.
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "nsjudge.problems.folder" in imported
    assert not imported & {
        "marshmallow",
        "rich",
        "httpx",
        "nsjudge.problems.archive",
        "nsjudge.problems.kattis",
    }
