"""Helpers that the tests share."""

import contextlib
import functools
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

import nsjudge
from nsjudge.local import shared_judge
from nsjudge.toolchains import ToolchainId, Unusable

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
NSJUDGE = str(Path(sys.executable).with_name("nsjudge"))
CORE_LANGUAGES = ["c", "cpp", "python", "java", "javascript", "go", "rust", "bash"]
# Under an emulated processor everything takes this much longer. EMULATED says that the guests' is.
SLOWNESS = 25 if "EMULATED" in os.environ or "QEMU TCG" in Path("/proc/cpuinfo").read_text() else 1


def judge(language, source=None, tests=(), *, problem=None, **fields):
    """Judges through the public path, showing hidden tests, with time to spare by default."""
    if problem is None:
        fields["limits"] = {"cpu_seconds": min(10 * SLOWNESS, 60), **fields.get("limits", {})}
    submission = {"language": language, "source": source, "tests": list(tests), **fields}
    return nsjudge.judge(submission, problem, include_hidden=True)


def run_once(language, source, stdin="", expected=None, **fields):
    """The result of the only test of a program that must compile."""
    result = judge(language, source, [{"stdin": stdin, "expected": expected}], **fields)
    assert result.tests, (result.message, result.compile)
    return result.tests[0]


def cli(*arguments, env=None, **options):
    return subprocess.run(
        [NSJUDGE, *map(str, arguments)],
        capture_output=True,
        text=True,
        env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
        check=False,
        **options,
    )


def enforcement():
    return shared_judge().pool.backend.enforcement


def require_language(name):
    """Skips the test where the language is not installed. `name` may be python+numpy."""
    try:
        shared_judge().toolchains.get(ToolchainId.parse(name))
    except Unusable as error:
        if error.code != "language_not_installed":
            raise
        pytest.skip(error.message)


@functools.cache
def install(name):
    """For extended tests: installs a language or an environment, as a user would."""
    done = cli("languages", "install", name)
    assert done.returncode == 0, done.stdout + done.stderr
    shared_judge().toolchains.get(ToolchainId.parse(name), retest=True)


def holds(whole, part):
    """Whether `whole` is `part`, but for further fields."""
    if isinstance(part, dict):
        return all(name in whole and holds(whole[name], value) for name, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


def wait_until(condition, seconds=30, what="the condition"):
    deadline = time.monotonic() + seconds * SLOWNESS
    while not (value := condition()):
        assert time.monotonic() < deadline, f"{what} did not come about in {seconds} s"
        time.sleep(0.02)
    return value


@contextlib.contextmanager
def busy_cores():
    spin = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: pass"
    loops = [subprocess.Popen([sys.executable, "-c", spin]) for _ in os.sched_getaffinity(0)]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()
