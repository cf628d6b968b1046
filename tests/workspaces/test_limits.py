"""Time, memory, output, CPU and processes: for each call, and for the whole workspace."""

import time

import pytest

from tests.support import SLOWNESS, enforcement, wait_until
from tests.workspaces.support import MEMORY_MB, Traces, marked

SHORT = 0.3 * SLOWNESS
TAKE = "import time\nheld = [b'x' * 2**20 for _ in range({})]\ntime.sleep({})"
TOO_MUCH = TAKE.format(2 * MEMORY_MB, 5)


@pytest.mark.parametrize(
    "call",
    [
        {"code": "while True: pass"},
        {"code": "import subprocess; subprocess.run(['sleep', '60'])"},
        {"command": ["sleep", "60"]},
        {"language": "bash", "source": "sleep 60"},
    ],
    ids=["code", "child", "command", "program"],
)
def test_a_call_that_runs_out_of_time_keeps_files_and_variables(workspace, call):
    workspace.run("kept = open('kept', 'w').write('abc')")

    *_, result = workspace.stream(**call, timeout_seconds=SHORT)

    assert (result.verdict, result.variables_kept) == ("time_limit_exceeded", True)
    ending = f"ran for more than {SHORT:g} s of wall-clock time"
    if "language" in call:  # A program gets the message that a submission would.
        ending += (
            f", with only {result.cpu_seconds:.3f} s of CPU time: it slept, or waited for input"
        )
    assert result.message == f"{ending}; the variables and the files are kept"
    assert workspace.run("kept, open('kept').read()").value == "(3, 'abc')"


@pytest.mark.extended
def test_code_that_will_not_be_interrupted_is_killed(workspace):
    workspace.run("import signal; signal.signal(2, signal.SIG_IGN); open('kept', 'w').close()")

    result = workspace.run("while True: pass", timeout_seconds=0.05)

    assert (result.verdict, result.variables_kept) == ("time_limit_exceeded", False)
    assert result.message.endswith("the variables are lost, and the files are kept")
    assert workspace.run("signal").error.name == "NameError"
    assert [file.path for file in workspace.files.list()] == ["kept"]


@pytest.mark.parametrize("kind", ["command", "code"])
def test_a_time_out_ends_all_that_the_call_started_and_nothing_else(workspace, kind):
    def call(script, **fields):
        if kind == "command":
            return workspace.command(script, **fields)
        return workspace.run(f"import subprocess; subprocess.run({script!r}, shell=True)", **fields)

    def sleepers():
        return workspace.command(
            "cat /proc/[0-9]*/cmdline | tr -d '\\0' | grep -o 'sleep6.'"
        ).stdout

    process = workspace.start(["sleep", "61"])
    call("setsid sleep 62 &")

    assert (
        call("(setsid sleep 63 &); sleep 64", timeout_seconds=SHORT).verdict
        == "time_limit_exceeded"
    )

    wait_until(lambda: set(sleepers().split()) - {"sleep6."} == {"sleep61", "sleep62"})
    assert process.read().status == "running"


def test_code_that_runs_out_of_memory_keeps_the_files(workspace):
    workspace.files.write("kept", "abc")

    for _ in range(2):
        result = workspace.run(TOO_MUCH)

        assert (result.verdict, result.variables_kept) == ("memory_limit_exceeded", False)
        assert result.message.startswith(
            f"used more than {MEMORY_MB} MB of memory; the variables are lost"
        )
        after = workspace.run("open('kept').read()")
        assert (after.verdict, after.value) == ("completed", "'abc'")


def test_a_refused_allocation_is_a_memory_verdict_and_keeps_the_variables(workspace):
    result = workspace.run("kept = 1\nbytearray(1 << 60)")

    assert (result.verdict, result.variables_kept) == ("memory_limit_exceeded", True)


def test_a_command_that_runs_out_of_memory_spares_the_interpreter_where_it_can(workspace):
    workspace.run("kept = 1")

    for _ in range(2):
        result = workspace.command(["python", "-c", TOO_MUCH])

        assert result.verdict == "memory_limit_exceeded"
        assert result.variables_kept or not enforcement().cgroup
        assert workspace.command("true").verdict == "completed"
    assert (workspace.run("kept").value == "1") == bool(enforcement().cgroup)


@pytest.mark.parametrize("kind", ["command", "program"])
def test_memory_is_counted_for_the_whole_workspace(workspace, kind):
    def take(seconds):
        source = TAKE.format(MEMORY_MB * 6 // 10, seconds)
        if kind == "command":
            return workspace.command(["python", "-c", source]).verdict
        return workspace.program("python", source).verdict

    assert take(0) == "completed"
    assert workspace.run(TAKE.format(MEMORY_MB * 6 // 10, 0)).verdict == "completed"
    assert take(SHORT) == "memory_limit_exceeded"


@pytest.mark.parametrize(
    "call",
    [
        {"code": "while True: print('y' * 999)"},
        {"command": ["yes"]},
        {"command": ["sh", "-c", "setsid yes & sleep 60"]},
    ],
)
def test_endless_output_is_stopped(workspace, call):
    *pieces, result = workspace.stream(**call, output_mb=1)

    assert (result.verdict, result.variables_kept) == ("output_limit_exceeded", True)
    assert sum(len(piece.text) for piece in pieces) < 3 << 20
    assert workspace.run("print('next')").stdout == "next\n"


def test_processes_are_counted_across_calls(workspace):
    workspace.run(
        "import subprocess\nstart = lambda n: [subprocess.Popen(['sleep', '60']) for _ in range(n)]"
    )

    assert workspace.run("start(10)").verdict == "completed"
    assert workspace.run("start(10)").error.name == "BlockingIOError"


def test_a_workspace_with_only_its_interpreter_is_paused_between_calls(workspace):
    interpreter = Traces(workspace).interpreter
    workspace.run(
        "import threading, time\nticks = 0\n"
        "def tick():\n    global ticks\n    while True: ticks += 1\n"
        "threading.Thread(target=tick).start()"
    )
    time.sleep(0.1)
    before = sum(interpreter.cpu_times()[:2])

    time.sleep(0.3)

    assert sum(interpreter.cpu_times()[:2]) - before < 0.05
    assert workspace.run("old = ticks\nwhile ticks == old: time.sleep(0.01)").verdict == "completed"


@pytest.mark.extended
def test_a_process_that_wakes_itself_between_calls_is_killed(workspace):
    name = Traces(workspace).name
    workspace.run(
        """if True:
        import signal, struct, threading, time
        signal.signal(signal.SIGCONT, lambda *_: None)  # A timer for an ignored signal stops.
        libc, timer = ctypes.CDLL(None), ctypes.c_void_p()
        event = struct.pack("Pii48x", 0, signal.SIGCONT, 0)
        assert libc.timer_create(time.CLOCK_MONOTONIC, event, ctypes.byref(timer)) == 0
        assert libc.timer_settime(timer, 0, struct.pack("4l", 0, 10**8, 0, 10**8), None) == 0
        end = time.monotonic() + 100
        threading.Thread(target=lambda: any(time.monotonic() > end for _ in iter(int, 1))).start()
        """
    )

    wait_until(lambda: not marked(name), 60)

    result = workspace.run("1")
    assert (result.value, result.variables_kept) == ("1", False)
    assert "ran while the workspace was paused" in result.message
