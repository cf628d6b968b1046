"""Output while a call runs, input for it, and interrupts."""

import json
import time

import httpx
import pytest

import nsjudge
from nsjudge.errors import Conflict
from tests.support import wait_until
from tests.workspaces.support import host_process, read_until, result_of

ASKS = {
    "code": {"code": "print('Hello,', input('Name? '))"},
    "command": {"command": ["sh", "-c", "printf 'Name? '; read name; echo Hello, $name"]},
    "python": {"language": "python", "source": "print('Hello,', input('Name? '))"},
    "c": {
        "language": "c",
        "source": "#include <stdio.h>\n"
        'int main() { char s[9]; printf("Name? "); scanf("%8s", s); printf("Hello, %s\\n", s); }',
    },
}


@pytest.mark.extended
def test_a_program_that_prints_once_a_second_is_seen_line_by_line(workspace, host):
    code = "import time\nfor n in range(3):\n    time.sleep(n > 0)\n    print(n, time.time())"
    events, seen_at, text = [], [], ""

    with host.http.stream(
        "POST",
        f"/v1/workspaces/{workspace.id}/exec",
        json={"code": code},
        headers={"Accept": "text/event-stream"},
    ) as reply:
        for line in reply.iter_lines():
            if line.startswith("event: "):
                events.append(line.removeprefix("event: "))
            elif line.startswith("data: "):
                said = json.loads(line.removeprefix("data: "))
                text += said.get("text", "")
                seen_at += [time.time()] * said.get("text", "").count("\n")

    printed_at = [float(line.split()[1]) for line in text.splitlines()]
    assert (set(events[:-1]), events[-1], said["stdout"]) == ({"stdout"}, "result", text)
    assert seen_at[0] < printed_at[1] and seen_at[1] < printed_at[2]


@pytest.mark.parametrize("call", ASKS.values(), ids=ASKS)
def test_a_prompt_is_seen_and_answered(workspace, call):
    events = workspace.stream(**call)

    assert read_until(events, "? ") == "Name? "
    workspace.send("Ann\n")

    assert result_of(events).stdout == "Name? Hello, Ann\n"


def test_input_comes_in_order_until_it_is_closed(workspace):
    events = workspace.stream(command=["cat"], stdin="a", interactive=True)
    read_until(events, "a")

    workspace.send(b"\xc3")
    workspace.send(b"\xa9")
    assert read_until(events, "é") == "é"
    workspace.send("!", close=True)

    assert result_of(events).stdout == "aé!"
    with pytest.raises(Conflict, match="no call is running"):
        workspace.send("late")


def test_input_that_cannot_be_taken_is_refused(workspace, host):
    waits = {"code": "import time; print('go'); time.sleep(60)"}
    events = workspace.stream(**waits, stdin="")
    read_until(events, "go\n")
    with pytest.raises(Conflict, match="interactive"):
        workspace.send("more")
    events.close()

    events = workspace.stream(**waits, stdin=bytes(9 << 20), interactive=True)
    read_until(events, "go\n")
    reply = host.http.post(f"/v1/workspaces/{workspace.id}/stdin", json={"stdin": "x" * (9 << 20)})
    assert (reply.status_code, reply.json()["error"]["code"]) == (429, "stdin_full")
    events.close()


@pytest.mark.parametrize("call", ASKS.values(), ids=ASKS)
def test_an_interrupt_stops_the_call_and_keeps_the_variables(workspace, call):
    workspace.run("kept = 1")
    events = workspace.stream(**call)
    read_until(events, "? ")

    with pytest.raises(Conflict, match="a call is running"):
        workspace.run("2")
    assert workspace.interrupt()

    result = result_of(events)
    assert (result.interrupted, result.message) == (True, "was interrupted")
    assert workspace.run("kept").value == "1"
    assert not workspace.interrupt()


def test_files_can_be_moved_while_a_call_runs(workspace):
    events = workspace.stream(code="open('out', 'w').write('ready'); input('?'); open('in').read()")
    read_until(events, "?")

    assert workspace.files.read("out") == b"ready"
    workspace.files.write("in", "late")
    workspace.send("\n")

    assert result_of(events).value == "'late'"


def test_a_caller_that_goes_away_interrupts_its_call(workspace, host):
    path, code = (
        f"/v1/workspaces/{workspace.id}/exec",
        "import time\nwhile 1: print(); time.sleep(.01)",
    )

    with host.http.stream(
        "POST", path, json={"code": code}, headers={"Accept": "text/event-stream"}
    ):
        pass

    wait_until(lambda: host.http.post(path, json={"code": "time"}).status_code == 200)


def test_a_dropped_request_that_is_not_streamed_frees_the_workspace(workspace, host):
    path = f"/v1/workspaces/{workspace.id}/exec"

    with pytest.raises(httpx.ReadTimeout):
        host.http.post(
            path, json={"command": ["sleep", "900"], "timeout_seconds": 900}, timeout=0.3
        )

    wait_until(lambda: host.http.post(path, json={"code": "1"}).status_code == 200)


def test_a_slow_reader_holds_the_program_back_and_loses_nothing(workspace, host):
    code = "for n in range(48):\n    print('x' * (2**20 - 1))\n    open('count', 'w').write(str(n))"
    memory = host_process(host).memory_info
    before = memory().rss
    events = workspace.stream(code=code)
    size = len(next(events).text)

    time.sleep(0.5)
    counts = [int(workspace.files.read(f.path) or 0) for f in workspace.files.list()]

    assert max(counts, default=0) < 40 and memory().rss - before < 16 << 20
    *pieces, result = events
    assert size + sum(len(piece.text) for piece in pieces) == 48 << 20
    assert (result.verdict, result.truncated) == ("completed", True)


def test_a_stream_that_one_call_left_non_blocking_loses_nothing_in_the_next(workspace):
    workspace.run("import os; os.set_blocking(1, False)")

    assert workspace.run("os.write(1, bytes(4 << 20))").value == str(4 << 20)


# The reader stops the writer while the pipe is full, as a pause does, or else signals it.
CUT_SHORT = """
import os, signal, sys
signal.signal(signal.SIGUSR1, lambda *_: None)
stream, (reader, writer) = sys.{stream}, os.pipe()
if not (child := os.fork()):
    os.close(writer)
    size = len(os.read(reader, 1))
    os.kill(os.getppid(), signal.{signal})
    while {stops} and ") T " not in open(f"/proc/{{os.getppid()}}/stat").read():
        pass
    os.kill(os.getppid(), signal.SIGCONT)
    print(size + len(open(reader, "rb").read()), flush=True)
    os._exit(0)
own = os.dup(stream.fileno())
os.dup2(writer, stream.fileno())
os.close(writer)
print("x" * 2**21, file=stream, flush=True)
os.dup2(own, stream.fileno())
os.waitpid(child, 0)
"""


@pytest.mark.parametrize("kind", ["code", "command", "process"])
@pytest.mark.parametrize(("stream", "signal"), [("stdout", "SIGSTOP"), ("stderr", "SIGUSR1")])
def test_a_print_that_is_cut_short_goes_on(workspace, kind, stream, signal):
    code = CUT_SHORT.format(stream=stream, signal=signal, stops=signal == "SIGSTOP")
    run = {
        "code": lambda: workspace.run(code),
        "command": lambda: workspace.command(["python", "-c", code]),
        "process": lambda: workspace.start(["python", "-c", code]).wait(),
    }

    assert run[kind]().stdout == f"{2**21 + 1}\n"


def test_a_program_that_is_told_to_buffer_loses_nothing_either(workspace):
    source = CUT_SHORT.format(stream="stdout", signal="SIGSTOP", stops=True)

    result = workspace.program("python", source, env={"PYTHONUNBUFFERED": ""})

    assert result.stdout == f"{2**21 + 1}\n"


def test_a_snapshot_loses_nothing_of_a_print_that_waits_for_its_reader(workspace):
    process = workspace.start(["python", "-c", "print('x' * 2**22)"], lossless=True)
    wait_until(lambda: process.read().stdout)

    workspace.snapshot()

    pieces = (event for event in process.stream() if isinstance(event, nsjudge.Output))
    assert sum(len(piece.text) for piece in pieces) == 2**22 + 1


def test_a_print_is_whole_on_a_stream_that_became_non_blocking(workspace):
    code = "import os; os.set_blocking(1, False); print('x' * 2**22)"

    assert len(workspace.run(code, keep_output_kb=8192).stdout) == 2**22 + 1


def test_on_output_gets_both_streams(workspace):
    seen = []

    result = workspace.command("echo out; echo err >&2; cat", on_output=seen.append)

    assert sorted((o.stream, o.text) for o in seen) == [("stderr", "err\n"), ("stdout", "out\n")]
    assert result.verdict == "completed"


@pytest.mark.parametrize("kind", ["code", "python"])
def test_a_call_whose_workspace_is_destroyed_is_told(workspace, kind):
    events = workspace.stream(**ASKS[kind])
    read_until(events, "? ")

    workspace.destroy()

    with pytest.raises(nsjudge.Gone, match="it was destroyed"):
        result_of(events)
