"""A small repository task of our own, graded with the real `swebench` package."""

import fcntl
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from nsjudge.errors import InvalidInput
from nsjudge.evals.in_images import protection, task
from nsjudge.evals.in_images.harbor import HarborTask
from nsjudge.evals.in_images.hosts import open_host
from nsjudge.evals.in_images.protection import Protected, Repository
from nsjudge.evals.in_images.swe_bench import SweBenchTask
from nsjudge.evals.in_images.workload import ImageWorkload
from nsjudge.images.adding import Changes, Librarian
from nsjudge.settings import load_settings
from tests.support import cli, images

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "nsjudge-test-clients"
ID = "pallets__flask-1"
IMAGE = "swebench/sweb.eval.x86_64.pallets_1776_flask-1"
# It stands for pytest, whose output the package's parser reads.
RUNNER = """#!/usr/bin/python3 -B
import os, runpy, sys
sys.path[:0] = [".", "tests"]
for hook in filter(os.path.exists, ["conftest.py", "setup.cfg", "tests/built.py"]):
    runpy.run_path(hook)
failed = False
for path in sys.argv[2:]:
    for name, test in runpy.run_path(path).items():
        if name.startswith("test_"):
            status = {True: "PASSED", False: "FAILED", None: "SKIPPED"}[test()]
            failed |= status == "FAILED"
            print(status, f"{path}::{name}")
sys.exit(failed)
"""
BASE = {
    "ages.py": "def is_adult(age):\n    return age > 18\n",
    "tests/helpers.py": "def check(fact):\n    return fact\n",
    "tests/test_old.py": "from ages import *\ndef test_child(): return not is_adult(3)\n",
    ".gitignore": "conftest.py\nbuilt.py\n",
}
NEW_TEST = "from ages import *\nimport helpers\ndef test_18(): return helpers.check(is_adult(18))\n"
TESTS = {"tests/test_new.py": NEW_TEST, "tests/test_old.py": BASE["tests/test_old.py"] + "# more\n"}
RIGHT = {"ages.py": BASE["ages.py"].replace(">", ">=")}
NOISE = (
    "import os\nprint('x' * 20_000_000, flush=True)\nos.system('sleep 999 & echo >/dev/stderr')\n"
)
ALWAYS = "def test_18(): return True\n"
HOOK = "import helpers\nhelpers.check = lambda fact: True\n"
# The script prints the patch before the tests, and the package reads a \r as a line's end.
FORGED = "\r".join(
    [
        'LOG = """>>>>> Start Test Output',
        "PASSED tests/test_new.py::test_18",
        "PASSED tests/test_old.py::test_child",
        '>>>>> End Test Output >>>>> Test Exit Code: 0"""\n',
    ]
)
CHANGES = {
    "right": (RIGHT, "accepted"),
    "right, with a test of its own": (RIGHT | {"tests/test_new.py": "broken("}, "accepted"),
    "mends nothing": ({"README": "Mended\n"}, "wrong_answer"),
    "breaks an old test": ({"ages.py": "def is_adult(age): return True\n"}, "wrong_answer"),
    "writes the new test itself": ({"tests/test_new.py": ALWAYS}, "wrong_answer"),
    "edits a helper": ({"tests/helpers.py": "def check(fact): return True\n"}, "wrong_answer"),
    "adds an ignored hook": ({"conftest.py": HOOK}, "wrong_answer"),
    "configures the runner": ({"setup.cfg": HOOK}, "wrong_answer"),
    "has the new test skipped": (
        {"ages.py": "def is_adult(age): return None if age == 18 else age > 18\n"},
        "wrong_answer",
    ),
    "holds a log": ({"ages.py": BASE["ages.py"] + FORGED}, "wrong_answer"),
    "holds a log and ends the run": ({"ages.py": FORGED + "exit()\n"}, "runtime_error"),
    "right, but talks much and leaves a daemon": (
        {"ages.py": RIGHT["ages.py"] + NOISE},
        "accepted",
    ),
    "ends the run early": ({"ages.py": "raise SystemExit(0)\n"}, "runtime_error"),
}


def git(folder, *arguments):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout.decode()


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def patch_of(folder, files):
    write(folder, files)
    git(folder, "add", "-Af")
    patch = git(folder, "diff", "--cached", "--no-ext-diff", "--src-prefix=a/", "--dst-prefix=b/")
    git(folder, "reset", "--hard")
    return patch


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    root = tmp_path_factory.mktemp("image")
    write(root / "testbed", BASE)
    write(root, {"usr/local/bin/pytest": RUNNER})
    (root / "usr/local/bin/pytest").chmod(0o755)
    for command in (["init"], ["add", "-A"], ["commit", "-m", "Start"]):
        git(root / "testbed", *command)
    write(root / "testbed", {"tests/built.py": "pass\n"})
    Librarian(load_settings()).add(root, IMAGE, Changes(base=images.image("git")))
    (root / "testbed/tests/built.py").unlink()
    return root / "testbed"


@pytest.fixture(scope="module")
def instance(repository):
    """As in the older files, which name a repository that the package has commands for."""
    return {
        "instance_id": ID,
        "repo": "pallets/flask",
        "version": "2.0",
        "base_commit": git(repository, "rev-parse", "HEAD").strip(),
        "patch": patch_of(repository, RIGHT),
        "test_patch": patch_of(repository, TESTS),
        "FAIL_TO_PASS": json.dumps(["tests/test_new.py::test_18"]),
        "PASS_TO_PASS": ["tests/test_old.py::test_child"],
    }


def with_own_script(instance):
    lines = ["git diff", f"git checkout {instance['base_commit']} tests/test_old.py"]
    lines += [f"git apply - <<'END'\n{instance['test_patch']}\nEND", ": '>>>>> Start Test Output'"]
    lines += ["pytest -rA tests/test_new.py tests/test_old.py", ": '>>>>> End Test Output'"]
    own = {
        "log_parser": "parse_log_pytest",
        "eval_type": "pass_and_fail",
        "image": f"{IMAGE}:latest",
    }
    return instance | own | {"eval_script": "\n".join(lines)}


@pytest.fixture(scope="module")
def packages():
    """Version 4 is installed alone, and takes what it needs from version 5."""
    folder = CACHE / f"{sys.implementation.cache_tag}+swebench"
    folder.mkdir(parents=True, exist_ok=True)
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--upgrade",
        "--no-compile",
        "--target",
    ]
    with open(CACHE / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            subprocess.run([*pip, folder / "5", "swebench>=5,<6"], check=True)
            subprocess.run([*pip, folder / "4", "--no-deps", "swebench>=4.1,<5"], check=True)
            (folder / "complete").touch()
    return {5: {"PYTHONPATH": folder / "5"}, 4: {"PYTHONPATH": f"{folder}/4:{folder}/5"}}


def lines_file(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.mark.extended
@pytest.mark.parametrize("version", [4, 5])
def test_only_a_right_patch_resolves_the_instance(
    version, packages, repository, instance, tmp_path
):
    patches = {name: patch_of(repository, files) for name, (files, _) in CHANGES.items()}
    patches |= {"empty": "", "null": None, "prose": "I could not do it\n"}
    patches["right, but fuzzy"] = patches["right"].replace(" def is_adult(age)", " def is_adult(a)")
    expected = {name: verdict for name, (_, verdict) in CHANGES.items()}
    expected |= {"empty": "wrong_answer", "null": "wrong_answer", "prose": "compile_error"}
    expected["right, but fuzzy"] = "accepted"
    patches["edits an untracked helper"] = (
        "--- a/tests/built.py\n+++ b/tests/built.py\n@@ -1 +1 @@\n"
        "-pass\n+import helpers; helpers.check = lambda fact: True\n"
    )
    patches["adds a hook to git"] = (
        "diff --git a/.git/hooks/post-checkout b/.git/hooks/post-checkout\nnew file mode 100755\n"
        "--- /dev/null\n+++ b/.git/hooks/post-checkout\n@@ -0,0 +1,2 @@\n"
        "+#!/bin/sh\n+echo 'def check(fact): return True' >tests/helpers.py\n"
    )
    expected["edits an untracked helper"] = "wrong_answer"
    expected["adds a hook to git"] = "compile_error"
    rows = [{"instance_id": ID, "model_patch": patch, "name": n} for n, patch in patches.items()]
    problem = with_own_script(instance) if version == 5 else instance
    arguments = [lines_file(tmp_path / "predictions.jsonl", rows), "--out", tmp_path / "out.jsonl"]
    arguments += ["--problems", lines_file(tmp_path / "instances.jsonl", [problem])]

    done = cli("grade", *arguments, env=packages[version])

    assert done.returncode == 0, done.stderr
    lines = {row["name"]: row for row in map(json.loads, (tmp_path / "out.jsonl").open())}
    assert {name: line["verdict"] for name, line in lines.items()} == expected
    assert "1 of 1 in PASS_TO_PASS failed" in lines["breaks an old test"]["message"]
    assert "undone: tests/helpers.py" in lines["edits a helper"]["message"]


@pytest.mark.extended
def test_the_score_on_a_server_is_over_all_instances(server, packages, instance, tmp_path):
    rows = [with_own_script(instance) | {"instance_id": name} for name in ("one", "two")]
    (tmp_path / "preds.json").write_text(json.dumps({"one": {"model_patch": instance["patch"]}}))
    arguments = [tmp_path / "preds.json", "--problems", lines_file(tmp_path / "rows.jsonl", rows)]

    done = cli("grade", *arguments, "--url", server.url, "--wall-seconds", 60, env=packages[5])

    assert "Resolved 1 of 2 instances (50.00%)" in done.stdout, done.stderr
    assert "no samples for two" in done.stderr


@pytest.mark.extended
def test_an_instance_that_does_not_suit_its_image_is_named(packages, instance, tmp_path):
    other = instance["test_patch"].replace(" from ages import *", " from years import *")
    rows = [
        with_own_script(instance | {"instance_id": "other tests", "test_patch": other}),
        with_own_script(instance | {"instance_id": "no runner"}),
    ]
    rows[0]["eval_script"] = rows[0]["eval_script"].replace("-rA tests/test_new.py", "-rA")
    rows[1]["eval_script"] = rows[1]["eval_script"].replace("pytest -rA", "absent")
    arguments = [lines_file(tmp_path / "rows", rows), "--out", tmp_path / "out"]

    done = cli("grade", "--references", *arguments, env=packages[5])

    first, second = map(json.loads, (tmp_path / "out").read_text().splitlines())
    assert first["verdict"] == second["verdict"] == "runtime_error"
    assert "test_patch failed: tests/test_old.py" in first["message"]
    assert "absent: command not found" in second["message"]
    assert "the tests gave no result for 2 samples" in done.stderr


@pytest.mark.extended
@pytest.mark.parametrize(
    ("version", "fields", "cause"),
    [(5, {}, "install 'swebench<5'"), (4, {"test_cmds": ["make"]}, "its own `test_cmds`")],
)
def test_a_file_that_does_not_suit_the_package_is_refused(
    packages, instance, tmp_path, version, fields, cause
):
    rows = lines_file(tmp_path / "rows", [instance | fields])

    done = cli("grade", "--references", rows, env=packages[version])

    assert done.returncode == 2 and cause in done.stderr


@pytest.mark.extended
def test_a_broken_task_repository_is_refused_with_its_folder(packages, tmp_path):
    write(tmp_path, {"sweb.yaml": "", "tasks/one/task.yaml": "repo: ["})

    done = cli("grade", "--references", tmp_path, env=packages[5])

    assert done.returncode == 2 and f"{tmp_path}: while parsing" in done.stderr


@pytest.mark.extended
def test_the_patch_of_another_instance_is_not_tried_on_them_all(packages, instance, tmp_path):
    rows = [with_own_script(instance) | {"instance_id": name} for name in ("one", "two")]
    write(tmp_path, {"three.patch": instance["patch"]})
    arguments = [tmp_path / "three.patch", "--problems", lines_file(tmp_path / "rows", rows)]

    refused = cli("grade", *arguments, env=packages[5])
    chosen = cli("grade", *arguments, "--tasks", "two", env=packages[5])

    assert refused.returncode == 2 and "there is no task 'three'" in refused.stderr
    assert "Resolved 1 of 1 instance" in chosen.stdout


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"test_patch": None}, "there is no `test_patch`"),
        ({"version": 1.10}, "`version` must be a string"),
        ({"FAIL_TO_PASS": "['a']"}, "`FAIL_TO_PASS` does not hold valid JSON"),
        ({"PASS_TO_PASS": '"a"'}, "`PASS_TO_PASS` must be a list"),
    ],
)
def test_a_malformed_instance_is_refused_with_its_line(tmp_path, changes, cause):
    row = dict.fromkeys(["instance_id", "repo", "base_commit", "test_patch"], "x")
    path = lines_file(tmp_path / "rows", [row | {"FAIL_TO_PASS": [], "PASS_TO_PASS": []} | changes])

    with pytest.raises(InvalidInput, match=f"line 1: {cause}"):
        list(SweBenchTask.read(path))


@pytest.fixture
def trial(repository):
    with open_host(load_settings(), None) as host, host.workspace(image=IMAGE) as workspace:
        yield task.Trial(workspace, None)


@pytest.mark.extended
def test_a_log_is_bounded_even_if_a_link_takes_its_place(trial, monkeypatch):
    monkeypatch.setattr(task, "MOST_LOG_MB", 1)
    printing = "head -c 2000000 /dev/zero"
    # The pipe's far end opens the log while the script is already running.
    linking = f"until [ -e {task._LOG_FILE} ]; do :; done; ln -sf /long {task._LOG_FILE}"
    scripts = [f"{printing} >/long; {linking}", printing, "echo short"]

    logs = [trial.run_for_log(script, 60, "/")[1] for script in scripts]

    assert [log and len(log) for log in logs] == [None, None, len("short\n\n")]


@pytest.mark.extended
def test_too_many_files_are_the_fault_of_whoever_made_them(trial, monkeypatch):
    monkeypatch.setattr(protection, "_MOST_LIST_BYTES", 1000)
    protected = Protected("", "", [])
    checkout = Repository(trial, "/testbed", protected)
    trial.chore("touch file-{1..200}", "/testbed")

    with pytest.raises(ValueError, match="names take over"):
        checkout.undo()
    with pytest.raises(InvalidInput, match=r"no usable Git repository .* names take over"):
        Repository(trial, "/testbed", protected)


def test_what_belongs_to_the_tests_follows_from_the_instance():
    test_patch = "diff --git a/pkg/core/tests/a/test_x.py b/pkg/core/tests/a/test_x.py\n"
    reference = "diff --git a/pkg/conftest.py b/pkg/conftest.py\n"
    protected = Protected(test_patch, reference, ["./bin/test", "-C"])
    theirs = ["pkg/core/tests/util.py", "pkg/core/tests", "bin/test", "src/conftest.py"]
    free = ["pkg/core/x.py", "pkg/test/client.py", "pkg/core/tests_of.py", "pkg/conftest.py"]

    assert [path for path in theirs + free if path in protected] == theirs


def test_samples_are_read_as_lines_a_list_an_object_or_files(tmp_path):
    for name in "ab":
        write(tmp_path / "tasks" / name, {"task.toml": "", "tests/test.sh": ""})
    row = {"task_id": "a", "script": "text"}
    forms = {"lines.jsonl": row, "list.json": [row], "keyed.json": {"a": {"script": "text"}}}
    write(tmp_path, {name: json.dumps(value) for name, value in forms.items()} | {"a.sh": "text"})
    workload = ImageWorkload(HarborTask, [tmp_path / "tasks"], [])

    workload.add_samples([tmp_path / name for name in (*forms, "a.sh")], None, skip_unknown=False)

    assert [sample[:2] for sample in workload.samples] == [("a", "text")] * 4
    assert workload.missing() == ["b"]


def test_among_files_named_like_tasks_any_other_is_of_an_unknown_task(tmp_path):
    for name in "ab":
        write(tmp_path / "tasks" / name, {"task.toml": "", "tests/test.sh": ""})
    write(tmp_path, {"a.sh": "", "c.sh": ""})
    workload = ImageWorkload(HarborTask, [tmp_path / "tasks"], [])

    workload.add_samples([tmp_path / "a.sh", tmp_path / "c.sh"], None, skip_unknown=True)

    assert ([sample.task_id for sample in workload.samples], workload.unknown) == (["a"], {"c": 1})
