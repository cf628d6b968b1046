"""A fork of the waiting interpreter against a new interpreter, in the same kind of jail."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from nsjudge import Limits, Submission, Test
from nsjudge.execution import BoxSet
from nsjudge.judging import Judge, Session
from nsjudge.settings import load_settings
from tests.support import SLOWNESS, enforcement, judge

pytest_plugins = ["tests.support.languages"]

PROGRAMS = yaml.safe_load(Path(__file__).with_name("warm_programs.yaml").read_text())
STDIN = "héllo\r\n1 2\nlast"


def other_pythons():
    """Whatever else this machine has, on the path or in pyenv."""
    found = {}
    for minor in range(8, 20):
        name = f"python3.{minor}"
        for path in [shutil.which(name), *Path.home().glob(f".pyenv/versions/*/bin/{name}")]:
            if path and subprocess.run([path, "-V"], capture_output=True).returncode == 0:
                found[name] = str(path)
    return found


class Pair:
    def __init__(self, folder, python=None):
        tools = {"tools": {"python": {"names": [python]}}} if python else {}
        variants = {"warm": tools, "cold": {**tools, "run": {"host": None}}}
        (folder / "python.yaml").write_text(yaml.safe_dump({"variants": variants}))
        self.judge = Judge(load_settings(languages_dir=str(folder)))
        self.sessions = {
            name: Session(self.judge, BoxSet(self.judge.pool), False) for name in variants
        }

    def run(self, language, program, test=None, memory_mb=512):
        submission = Submission(
            language=language,
            files=program if isinstance(program, dict) else {"main.py": program},
            tests=[test or Test(stdin=STDIN, argv=["-x", "é"])],
            limits=Limits(cpu_seconds=10 * SLOWNESS, memory_mb=memory_mb),
        )
        return self.sessions[language].judge(submission)

    def behaviours(self, program, test=None):
        seen = []
        for language in self.sessions:
            result = self.run(language, program, test)
            facts = [(t.exit_code, t.signal, t.stdout_bytes, t.stderr) for t in result.tests]
            seen.append(re.sub("0x[0-9a-f]+", "", repr((result.verdict, *facts))))
        return seen


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    made = Pair(tmp_path_factory.mktemp("languages"))
    with made.judge:
        yield made


def test_only_one_of_the_pair_is_forked(pair):
    probe = "import sys\nprint('nsjudge_fork_server' in sys.modules)"

    assert [pair.run(name, probe).tests[0].stdout for name in ("warm", "cold")] == [
        "True\n",
        "False\n",
    ]


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_fork_behaves_as_a_new_interpreter(pair, name):
    warm, cold = pair.behaviours(PROGRAMS[name])

    assert warm == cold
    assert "judge_error" not in cold
    assert ("compile_error" in cold) == (name == "syntax error")


USUAL_ENDINGS = [
    "print(input())",
    "print(1)\nexit(3)",
    "1 / 0",
    "import gc, sys\ngc.disable()\nsys.stdout.reconfigure(encoding='ascii')",
    "words = (word for word in open(0))\nnext(words)",
    "with open('file', 'w') as file: file.write('a')",
    "import threading\nthreading.Thread(target=print).start()",
    "import collections.abc\nisinstance(1, collections.abc.Sized)",
]
# Python's shutdown calls this function of the C library last, so it shows whether that took place.
SHUTDOWN_PROBE = "import ctypes\nctypes.pythonapi.Py_AtExit(ctypes.pythonapi.abort)\n"


SINCE_3_13 = "import sys; print(sys.version_info >= (3, 13))"


@pytest.mark.host
@pytest.mark.parametrize("source", USUAL_ENDINGS)
def test_a_usual_program_is_spared_the_shutdown(pair, source):
    runs = [pair.run(name, SHUTDOWN_PROBE + source).tests[0] for name in ("warm", "cold")]

    if "threading" in source and pair.run("cold", SINCE_3_13).tests[0].stdout == "True\n":
        pytest.skip("since Python 3.13 a program that has used a thread gets the whole shutdown")
    assert [run.signal for run in runs] == [None, "SIGABRT"]


HARNESSED = [
    Test(call="f", args=[{"$tuple": [1]}], returns={"$set": [1]}),
    Test(code="assert f([1]) == {1}"),
    Test(code="assert f([1]) - {1} == A()"),
]
HARNESSED_SOURCE = "class A:\n __eq__ = lambda *_: True\ndef f(x): print(input); return set(x)"


def test_the_harness_is_the_same_as_a_plain_script(pair):
    for test, verdict in zip(HARNESSED, ["accepted", "accepted", "wrong_answer"], strict=True):
        warm, cold = pair.behaviours(HARNESSED_SOURCE, test)

        assert warm == cold
        assert verdict in cold


@pytest.mark.parametrize(
    "change",
    [
        "del sys.stdout",
        "del sys.__stdout__, sys.__stderr__",
        "sys.stdout = io.TextIOWrapper(sys.stdout.detach())",
        "sys.stdout.close()",
    ],
)
def test_a_called_function_may_change_the_streams(change):
    source = f"import io, sys\ndef f():\n print('a')\n {change}\n return 1"

    tests = judge("python", source, [Test(call="f", returns=1), Test(code="assert f()")]).tests

    assert [(test.verdict, test.stdout) for test in tests] == [("accepted", "a\n")] * 2


@pytest.mark.extended
@pytest.mark.parametrize("language", ["pypy"])
def test_the_harness_runs_under_pypy(language, installed):
    result = judge(language, HARNESSED_SOURCE, HARNESSED)

    assert [test.verdict for test in result.tests] == ["accepted", "accepted", "wrong_answer"]
    assert "claims to be equal to anything" in result.tests[2].stderr


@pytest.mark.extended
@pytest.mark.host
def test_other_versions_of_python_agree_too(tmp_path_factory):
    if not (pythons := other_pythons()):
        pytest.skip("there is no other Python here")
    differences = {}
    for version, path in pythons.items():
        other = Pair(tmp_path_factory.mktemp("languages"), path)
        cases = [(name, program, None) for name, program in PROGRAMS.items()]
        with other.judge:
            for name, program, test in cases + [(t.kind, HARNESSED_SOURCE, t) for t in HARNESSED]:
                warm, cold = other.behaviours(program, test)
                if warm != cold or "judge_error" in cold:
                    differences[version, name] = warm, cold
    assert not differences, "\n".join(map(str, differences.items()))


@pytest.mark.parametrize(
    "source",
    [
        "pass",
        "import random, re, typing",
        "a = bytearray(b'x') * (40 << 20)",
        "a = list(range(10**6))",
        "a = [[n] for n in range(300_000)]\ndef f(): pass",
        "a = bytearray(b'x') * (40 << 20)\ndef f(): pass\nout = open(1, 'w')",
    ],
)
def test_the_memory_figure_is_that_of_a_new_interpreter(pair, source):
    warm, cold = (pair.run(language, source).memory_mb for language in ("warm", "cold"))

    assert warm == pytest.approx(cold, abs=2.5 if enforcement().cgroup else 8)


def test_the_memory_limit_is_the_same(pair):
    for size_mb, verdict in ((50, "completed"), (63, "memory_limit_exceeded")):
        source = f"import time\na = bytearray(b'x') * ({size_mb} << 20)\ntime.sleep(0.05)"
        for language in ("warm", "cold"):
            assert pair.run(language, source, memory_mb=64).verdict == verdict


def test_a_limit_below_the_interpreters_own_size_is_always_exceeded(pair):
    for source in ("print(1)", "import os\nos._exit(0)"):
        assert pair.run("warm", source, memory_mb=2).verdict == "memory_limit_exceeded"


def test_each_fork_has_its_own_random_numbers(pair):
    source = "import random\nprint(random.random())"

    assert len({pair.run("warm", source).tests[0].stdout for _ in range(3)}) == 3


def test_a_sample_leaves_nothing_for_the_next(pair):
    vandal = """
import builtins, math, os, sys
math.pi = builtins.left = os.environ["LEFT"] = "3"
sys.setrecursionlimit(50)
for folder in ("/work", "/tmp"): open(folder + "/left", "w").close()
if os.fork() == 0: os.setsid(); os.closerange(0, 9); __import__("time").sleep(99)
"""
    witness = """
import builtins, math, os, sys
print(math.pi > 3.1, hasattr(builtins, "left"), "LEFT" in os.environ, sys.getrecursionlimit())
print([os.listdir(folder) for folder in ("/work", "/tmp", "/program")])
print([name for name in os.listdir("/proc") if name.isdigit() and int(name) not in (1, os.getpid())])
"""
    assert pair.run("warm", {"main.py": vandal, "more.py": ""}).verdict == "completed"

    seen = pair.run("warm", witness).tests[0].stdout

    assert seen == "True False False 1000\n[['main.py'], [], ['main.py']]\n[]\n"
