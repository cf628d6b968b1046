"""The sandbox on other kinds of host."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import pytest

from nsjudge.local import shared_judge
from nsjudge.sandbox.nsjail import host
from nsjudge.toolchains import ToolchainId
from tests.support import CORE_LANGUAGES, ROOT, SHARED, require_language

pytestmark = [pytest.mark.extended, pytest.mark.shared, pytest.mark.host, pytest.mark.timeout(7300)]

SURVEY = "tests/sandbox/nsjail/guest/survey.py"
SUITES = ["tests/containment", "tests/sandbox", "tests/doctor"]
SUITES += ["tests/execution/test_build_cache.py", "tests/execution/test_runtimes.py"]
EVERY_LANGUAGE = dict.fromkeys(CORE_LANGUAGES, "accepted") | {"hog": "memory_limit_exceeded"}
UID = 4321
# Arguments for pytest in the guest. tests/deployment judges on cgroup v2 without being asked.
GUEST_TESTS = shlex.split(os.environ.get("GUEST_TESTS", ""))
emulated = pytest.mark.skipif(
    not GUEST_TESTS, reason=f"slow under emulation: ask with GUEST_TESTS='{' '.join(SUITES)}'"
)


@pytest.fixture(scope="module", autouse=True)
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


class User(NamedTuple):
    """An ordinary user, with an installation of their own."""

    python: Path
    source: Path
    variables: dict[str, str]

    def command(self, *words):
        drop = ["setpriv", f"--reuid={UID}", f"--regid={UID}", "--clear-groups"]
        usual = ["prlimit", "--nofile=1024:", "env", "-i"]  # as after a usual login
        return [*drop, *usual, *map("=".join, self.variables.items()), *map(str, words)]

    def run(self, *words):
        return output_of(*self.command(*words), cwd=self.source)


@pytest.fixture(scope="module")
def user(prepared_as_root):
    with tempfile.TemporaryDirectory(prefix="nsjudge-user-") as name:
        home = Path(name)
        tree = shutil.ignore_patterns(".*", "build", "bin", "*.egg-info", "__pycache__")
        shutil.copytree(ROOT, home / "source", ignore=tree)
        output_of("/usr/bin/python3", "-m", "venv", home / "venv")
        python = home / "venv/bin/python"
        needed = ["pytest", "pytest-timeout", "hypothesis", "psutil"]
        output_of(python, "-m", "pip", "install", "-q", home / "source", *needed)
        path = ":".join([*map(str, tool_folders(home)), "/usr/bin", "/bin"])
        os.chown(home, UID, UID)
        variables = {"HOME": name, "TMPDIR": name, "PATH": path, "LANG": "C.UTF-8"}
        yield User(python, home / "source", variables)


def test_as_a_user_with_no_cgroup(user):
    """Directly on this machine."""
    (survey,) = surveys(user.run(user.python, SURVEY, *CORE_LANGUAGES))
    user.run(*pytest_command(*SUITES, python=user.python, cgroup=None, own_uid=False))

    assert survey.items() >= EVERY_LANGUAGE.items()
    assert survey["weaker"] == [host.NO_CGROUP]


def test_a_user_pulls_an_image_and_runs_in_it(user):
    chosen = ["--extended", "tests/images/test_registry.py", "-k", "whiteouts and oci"]

    assert "1 passed" in user.run(*pytest_command(*chosen, python=user.python))


def on_cgroup_v2(script, folder):
    variables = os.environ | {"VM_TIMEOUT": "7200"}
    return output_of(SHARED / "tools/with-cgroup2", script, cwd=folder, env=variables)


@emulated
def test_as_root_on_cgroup_v2():
    command = pytest_command(*GUEST_TESTS, cgroup="v2", own_uid=True, weaker=[])

    assert " passed" in on_cgroup_v2(shlex.join(command), ROOT)


@emulated
def test_as_a_user_with_a_delegated_cgroup_v2(user):
    user.run(user.python, SURVEY, *CORE_LANGUAGES)  # prepares them here, where it is quick
    command = pytest_command(
        *GUEST_TESTS, python=user.python, cgroup="v2", own_uid=False, weaker=[]
    )
    # What systemd does for Delegate=yes.
    delegate = f"chown {UID} /sys/fs/cgroup/service/{{,cgroup.procs,cgroup.subtree_control}}"

    script = f"{delegate} && exec {shlex.join(user.command(*command))}"

    assert " passed" in on_cgroup_v2(script, user.source)


def tool_folders(home):
    """Where the compilers are. One that lies in a private folder is copied into `home`."""
    for language in ("java", "javascript", "go", "rust"):
        definition = shared_judge().toolchains.get(ToolchainId(language)).definition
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
