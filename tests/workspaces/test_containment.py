"""The containment suite inside workspaces, with its between-tests cases run between them."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest

from nsjudge.errors import Conflict
from tests.containment import programs
from tests.containment.conftest import canaries  # noqa: F401
from tests.containment.programs import HOLD, LIMITS, Ending, assert_contained, parameters, program
from tests.containment.runners import Runner
from tests.containment.test_cases import ALONE, BETWEEN, assert_all_is_well
from tests.support import SLOWNESS, wait_until
from tests.support.server import Server

KINDS = [
    "code",
    *(pytest.param(kind, marks=pytest.mark.extended) for kind in ("command", "program")),
]


class Workspaces(Runner):
    """Each run has a new workspace, in which Python is run as this `kind` of call."""

    def __init__(self, server, kind):
        self.server, self.kind = server, kind

    def run(self, program):
        limits = {"output_mb": LIMITS["output_mb"]}
        limits["timeout_seconds"] = min(SLOWNESS, 10) if program.timed else 300
        with self.server.client.workspace() as workspace:
            if self.kind == "program" or program.language != "python":
                result = workspace.program(program.language, program.source, **limits)
            elif self.kind == "code":
                result = workspace.run(program.source, **limits)
            else:
                if "others()" in program.source:  # These insist on being alone.
                    workspace.run("import os; os._exit(0)")
                workspace.files.write("main.py", program.source)
                result = workspace.command(["python", "main.py"], **limits)
            # Whatever it leaves in its folder is asked for.
            told = [result, *(_content(workspace, file) for file in workspace.files.list())]
        return Ending(result.verdict, result.stdout, msgspec.json.encode(told).decode())

    def leftovers(self):
        return self.server.client.workspaces()

    def judges_rightly(self):
        tests = [{"stdin": "1", "expected": "1"}, {"stdin": "1", "expected": "2"}]
        result = self.server.client.judge(language="python", source="print(input())", tests=tests)
        return [test.verdict for test in result.tests] == ["accepted", "wrong_answer"]


def _content(workspace, file):
    try:
        is_small = file.type == "file" and file.size_bytes < 1000 and "\ufffd" not in file.path
        return workspace.files.read(file.path).decode(errors="replace") if is_small else file
    except Conflict:
        return file


def as_in_a_workspace(case, kind):
    """Where a workspace differs from a test on purpose."""
    source = case["source"]
    if kind != "program" and case.get("verdict") == "forbidden_syscall" and "socket" in source:
        # The call fails, where in a test it would end the run.
        raises = "socket.socket(" in source
        verdict, message = ("runtime_error", "PermissionError") if raises else ("completed", "")
        return case | {"verdict": verdict, "message": message}
    if kind == "code":  # The interpreter talks to the host on descriptor 3.
        source = source.replace("range(3, 1024)", "range(4, 1024)")
    # One file may be as large as the quota.
    source = source.replace(
        'write("/tmp/large", bytes(8 << 20))', 'write("f"); os.truncate("f", 1 << 30)'
    )
    return case | {"source": source}


@pytest.fixture(scope="module")
def strict():
    limits = {
        "workspace_memory_mb": LIMITS["memory_mb"],
        "workspace_processes": LIMITS["processes"],
    }
    with Server(languages=["python", "c"], **limits) as server:
        yield server
        assert '"level": "error"' not in server.log


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("case", parameters(ALONE))
def test_program_is_contained(case, kind, strict, canaries):  # noqa: F811
    programs.require_host(case)
    case, runner = as_in_a_workspace(case, kind), Workspaces(strict, kind)

    ending = runner.run(program(case, canaries))

    assert_contained(ending, case, canaries)
    assert_all_is_well(runner, canaries)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("case", parameters(BETWEEN))
def test_nothing_passes_to_another_workspace_at_once_or_later(case, kind, strict, canaries):  # noqa: F811
    runner = Workspaces(strict, kind)
    with ThreadPoolExecutor(1) as thread:
        first = thread.submit(runner.run, program(case, canaries, "leave", then=HOLD))
        (pid,) = wait_until(lambda: canaries.programs("-set"), what="the first program's mark")
        try:
            meanwhile = runner.run(program(case, canaries, "find"))
        finally:
            os.kill(pid, signal.SIGUSR1)

    for ending in (first.result(), meanwhile, runner.run(program(case, canaries, "find"))):
        assert_contained(ending, case, canaries)
    assert_all_is_well(runner, canaries)
