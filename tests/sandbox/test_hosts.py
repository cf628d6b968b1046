"""The sandbox on other kinds of host."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from nsjudge.local import shared_judge
from nsjudge.sandbox import host
from nsjudge.toolchains import Choice
from tests.support import CORE_LANGUAGES, ROOT, require_language

pytestmark = [pytest.mark.extended, pytest.mark.shared, pytest.mark.host, pytest.mark.timeout(7300)]

SURVEY = "tests/sandbox/guest/survey.py"
SUITES = ["tests/containment", "tests/sandbox"]
EVERY_LANGUAGE = dict.fromkeys(CORE_LANGUAGES, "accepted") | {"hog": "memory_limit_exceeded"}


@pytest.fixture(autouse=True)
def prepared_as_root():
    if os.geteuid() != 0 or os.uname().machine != "x86_64":
        pytest.skip("needs root on x86_64")
    for language in CORE_LANGUAGES:  # here, where it is quick
        require_language(language)


def output_of(*command, **options):
    """With -s the output shows as it comes."""
    merged = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    lines = []
    with subprocess.Popen(command, **merged, **options) as process:
        for line in process.stdout:
            print(line, end="", flush=True)
            lines.append(line)
    assert process.returncode == 0
    return "".join(lines)


def pytest_command(*arguments, python=sys.executable, **enforcement):
    expected = f"EXPECTED_ENFORCEMENT={json.dumps(enforcement)}"
    options = ["-v", "-p", "no:cacheprovider", "--tb=short"]
    return ["env", expected, str(python), "-m", "pytest", *options, *arguments]


def surveys(output):
    return [json.loads(line) for line in output.splitlines() if line.startswith('{"')]


def test_as_a_user_with_no_cgroup():
    """Directly on this machine, from an installation of the user's own."""
    uid = 4321
    with tempfile.TemporaryDirectory(prefix="nsjudge-user-") as name:
        home = Path(name)
        tree = shutil.ignore_patterns(".*", "build", "bin", "*.egg-info", "__pycache__")
        shutil.copytree(ROOT, home / "source", ignore=tree)
        output_of("/usr/bin/python3", "-m", "venv", home / "venv")
        python, needed = (
            home / "venv/bin/python",
            ["pytest", "pytest-timeout", "hypothesis", "psutil"],
        )
        output_of(python, "-m", "pip", "install", "-q", "--no-compile", home / "source", *needed)
        path = [str(folder) for folder in tool_folders(home)] + ["/usr/bin", "/bin"]
        os.chown(home, uid, uid)
        options = {
            "user": uid,
            "group": uid,
            "extra_groups": [],
            "cwd": home / "source",
            "env": {"HOME": name, "TMPDIR": name, "PATH": ":".join(path), "LANG": "C.UTF-8"},
        }

        (survey,) = surveys(output_of(python, SURVEY, *CORE_LANGUAGES, **options))
        command = pytest_command(*SUITES, python=python, cgroup=None, own_uid=False)
        output_of("prlimit", "--nofile=1024:", *command, **options)  # as after a usual login

    assert survey.items() >= EVERY_LANGUAGE.items()
    assert survey["weaker"] == [host.NO_CGROUP]


def tool_folders(home):
    """Where the compilers are. One that lies in a private folder is copied into `home`."""
    for language in ("java", "javascript", "go", "rust"):
        definition = shared_judge().toolbox.get(Choice(language)).definition
        tool = Path(
            definition.compile.commands[0][0] if definition.compile else definition.run.command[0]
        )
        if all(parent.stat().st_mode & 0o001 for parent in tool.parents):
            yield tool.parent
        else:
            shutil.copytree(
                tool.parents[1], home / language, ignore=shutil.ignore_patterns("share")
            )
            yield home / language / tool.parent.name
