"""Processes that run beside calls and between them."""

import json
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

import nsjudge
from nsjudge.errors import Conflict, NotFound
from nsjudge.workspaces import output_log
from tests.support import SLOWNESS, enforcement, wait_until
from tests.support.server import Server
from tests.workspaces.support import MEMORY_MB, read_until


def test_each_has_its_own_folder_variables_input_and_output(workspace):
    workspace.files.make_folder("sub")
    script = 'echo "$PWD $NAME"; echo waiting >&2; cat; exit 3'
    one = workspace.start(script, cwd="sub", env={"NAME": "one"})
    two = workspace.start(script, env={"NAME": "two"}, name="second")

    one.send("first\n", close=True)
    assert workspace.command("echo call").stdout == "call\n"
    ended = one.wait()

    assert (ended.status, ended.exit_code, ended.stderr) == ("exited", 3, "waiting\n")
    assert ended.stdout == "/work/sub one\nfirst\n"
    assert [(p.info.name, p.info.status) for p in workspace.processes()] == [
        (None, "exited"),
        ("second", "running"),
    ]
    two.signal("TERM")
    assert (two.wait().signal, two.info.stdout) == ("SIGTERM", "/work two\n")
    with pytest.raises(Conflict, match="has ended"):
        two.send("late")


@pytest.mark.parametrize("kind", ["process", "daemon"])
def test_work_goes_on_between_calls_and_its_output_is_in_no_reply(workspace, kind):
    script = "for n in $(seq 20); do head -c 100000 /dev/zero; sleep 0.01; done; touch done; yes"
    workspace.start(script) if kind == "process" else workspace.command(f"({script}) &")

    wait_until(workspace.files.list, what="the work's end")

    assert (workspace.command("echo own").stdout, workspace.run("print(1)").stdout) == (
        "own\n",
        "1\n",
    )


def test_a_stream_is_resumed_from_an_events_id(workspace, host):
    process = workspace.start("printf 'a\\303'; read; printf '\\251'; sleep 0.1; echo b >&2")
    path = f"/v1/workspaces/{workspace.id}/processes/{process.id}/events"

    with host.http.stream("GET", path) as reply:
        lines = reply.iter_lines()
        last_id = next(line for line in lines if line.startswith("id: ")).removeprefix("id: ")
        assert json.loads(next(lines).removeprefix("data: ")) == {"text": "a"}
    process.send("\n")

    *pieces, ended = process.stream(after=int(last_id))
    assert [(piece.stream, piece.text) for piece in pieces] == [("stdout", "é"), ("stderr", "b\n")]
    assert (ended.exit_code, ended.output_bytes) == (0, 5)
    assert "event: stdout" not in host.http.get(path, headers={"Last-Event-ID": "3"}).text


def test_output_is_bounded_but_a_reader_loses_none(workspace, host):
    script = "echo; read; head -c 8000000 /dev/zero | tr '\\0' x; echo end"
    followed, alone = workspace.start(script), workspace.start(script, interactive=False)
    events = followed.stream()
    next(events)

    followed.send("\n")
    kept = alone.wait()

    assert (
        sum(len(event.text) for event in events if isinstance(event, nsjudge.Output)) == 8_000_004
    )
    assert kept.truncated and kept.stdout.endswith("xend\n") and 1e6 < len(kept.stdout) < 1.2e6
    assert (
        "event: skipped"
        in host.http.get(f"/v1/workspaces/{workspace.id}/processes/{alone.id}/events").text
    )


@given(
    st.lists(st.tuples(st.sampled_from(["stdout", "stderr"]), st.integers(0, 400_000))),
    st.integers(0, 10**6),
)
def test_a_log_gives_every_byte_from_any_place_on(writes, position):
    log, written = output_log.OutputLog(), b""
    with log.reader(0):
        for number, (stream, size_bytes) in enumerate(writes[:8]):
            log.add(stream, content := bytes([number]) * size_bytes)
            written += content
        with log.reader(position) as reader:
            pieces = list(iter(lambda: log.take(reader), None))

    assert b"".join(piece.content for piece in pieces) == written[position:]
    assert log.has_room() and log.end - log.start >= min(len(written), 1_000_000)


def test_a_terminal_has_a_size_job_control_and_ctrl_c(workspace):
    shell = workspace.start(
        ["bash", "--norc"], terminal={"columns": 100, "rows": 30}, env={"PS1": "> "}
    )
    events = shell.stream()

    def typed(keys, ending="> "):
        shell.send(keys)
        return read_until(events, ending)

    read_until(events, "> ")
    assert "30 100" in typed("stty size\n", "100\r\n\x1b[?2004h> ")
    shell.resize(90, 20)
    assert "20 90\r\n/dev/pts/0" in typed("stty size; tty\n", "/0\r\n\x1b[?2004h> ")
    typed("python -c 'print(6 * 7); input()'\n", "42\r\n")
    assert "KeyboardInterrupt" in typed("\x03")
    shell.send("exit 5\n")
    assert shell.wait().exit_code == 5


def test_a_kill_or_a_time_out_ends_all_that_it_has_started(workspace):
    script = "(setsid sleep 61 &); echo up; sleep 61"
    killed, timed = workspace.start(script), workspace.start(script, timeout_seconds=0.3 * SLOWNESS)
    next(killed.stream())

    assert (killed.kill().signal, timed.wait().message) == (
        "SIGKILL",
        f"ran for more than {0.3 * SLOWNESS:g} s",
    )
    wait_until(lambda: "sleep" not in workspace.command("cat /proc/[0-9]*/comm").stdout)


@pytest.mark.host
def test_a_process_that_runs_out_of_memory_does_not_end_a_call(workspace):
    if not enforcement().cgroup:
        pytest.skip("needs a cgroup")
    take = f"import os, time\nwhile not os.path.exists('go'): time.sleep(0.01)\nb'x' * {2 * MEMORY_MB << 20}"
    process = workspace.start(["python", "-c", take])

    call = workspace.command(
        f"touch go; while kill -0 {process.info.pid}; do sleep 0.1; done; sleep 0.1"
    )

    assert (call.verdict, call.variables_kept) == ("completed", True)
    assert process.wait().message == f"the workspace ran out of its {MEMORY_MB} MB of memory"


@pytest.mark.extended
def test_processes_stay_within_the_workspaces_cores():
    spin = "import time\nend = time.time() + 4\nwhile time.time() < end: pass\nprint(time.process_time())"
    with (
        Server(languages=["python"], workspace_cores=0.2) as server,
        server.client.workspace() as w,
    ):
        began = time.monotonic()
        spinners = [w.start(["python", "-c", spin]) for _ in range(2)]

        used_seconds = sum(float(each.wait().stdout) for each in spinners)

        assert used_seconds < 0.2 * (time.monotonic() - began) + 0.6


def test_processes_share_one_limit_on_unread_input_and_an_end_frees_it(workspace, host):
    one, two = workspace.start("sleep 60"), workspace.start("sleep 60")
    path, body = (
        f"/v1/workspaces/{workspace.id}/processes/{two.id}/stdin",
        {"stdin": "x" * (9 << 20)},
    )
    one.send(body["stdin"])

    assert host.http.post(path, json=body).json()["error"]["code"] == "stdin_full"
    one.kill()
    assert host.http.post(path, json=body).status_code == 204


def test_what_is_wrong_is_named(workspace, host):
    assert "not found" in workspace.start(["no-such-command"]).wait().stderr
    with pytest.raises(nsjudge.InvalidInput, match="cwd: there is no folder"):
        workspace.start("true", cwd="/nowhere")
    process = workspace.start("sleep 60")
    with pytest.raises(Conflict, match="no terminal"):
        process.resize(1, 1)
    with pytest.raises(nsjudge.InvalidInput, match="no signal 'SIGNONE'"):
        process.signal("SIGNONE")
    assert host.http.get(f"/v1/workspaces/{workspace.id}/processes/99/events").status_code == 404

    events = process.stream()
    workspace.destroy()
    with pytest.raises((nsjudge.Gone, NotFound)):
        list(events)
