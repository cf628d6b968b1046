"""What every back end must do. These tests use nothing but the sandbox's interface."""

import contextlib
import errno
import os
import select
import signal
import socket
import threading

import pytest
from msgspec.structs import replace

from nsjudge.errors import Cancelled, SandboxError
from nsjudge.sandbox import (
    BoxPool,
    BoxSpec,
    Capture,
    Chunks,
    Command,
    Mount,
    Pipe,
    ReadOnce,
    RunLimits,
    UnopenedInput,
    Watcher,
    show,
)
from nsjudge.sandbox.backends import BACKENDS
from nsjudge.settings import load_settings
from tests.support import SLOWNESS, rungs, wait_until
from tests.support.judges import without_templates

SPEC = BoxSpec(mounts=show(["/bin", "/usr/bin"]), scratch_mb=4, scratch_files=64)
LIMITS = RunLimits(
    cpu_seconds=10 * SLOWNESS,
    wall_seconds=30 * SLOWNESS,
    memory_bytes=32 << 20,
    file_bytes=1 << 20,
    processes=8,
)


@pytest.fixture(scope="module", params=["nsjail", "nsjail without templates", *rungs.RUNGS])
def pool(request):
    name, _, variant = request.param.partition(" ")
    with without_templates() if variant else contextlib.nullcontext():
        backend = BACKENDS[name](load_settings(**rungs.SETTINGS.get(name, {})))
    with BoxPool(backend) as opened:
        yield opened


@pytest.fixture
def box(pool):
    with pool.box(SPEC) as taken:
        yield taken
    pool.recycle(restock=False)


def rung_of(request):
    return request.node.callspec.params["pool"].partition(" ")[0]


def shell(script, **variables):
    return Command(["/bin/bash", "-c", script], {"PATH": "/usr/bin:/bin", **variables})


def run(box, script, stdin=b"", **limits):
    """The outcome, and all that was printed."""
    said = Capture(1 << 16, 1 << 20)
    outcome = box.run(shell(script), [stdin, said, said], replace(LIMITS, **limits))
    return outcome, said.head(1 << 16).decode()


def outcome_of(box, process):
    """For a process that shares the box's limits, which nothing waits on."""
    while process.advance() is None:
        assert select.select([box], [], [], 30 * SLOWNESS)[0]
        box.listen()
    return process.outcome


def test_every_back_end_is_held_to_this():
    assert {*BACKENDS} == {"nsjail", *rungs.SETTINGS}


# Processes


def test_a_command_gets_its_arguments_variables_and_streams(box):
    out, errors, third = Capture(99), Capture(99), Capture(99)
    command = shell('echo "$(cat) $A $PWD ${HOME-none}"; echo 2 >&2; echo 3 >&3', A="a b")

    outcome = box.run(command, [b"in", out, errors, third], LIMITS)

    assert outcome.is_clean
    assert [each.head(99) for each in (out, errors, third)] == [
        b"in a b /work none\n",
        b"2\n",
        b"3\n",
    ]


def test_input_may_be_bytes_a_file_or_chunks(box, tmp_path):
    (tmp_path / "input").write_bytes(b"abc")

    for stdin in (b"abc", tmp_path / "input", Chunks(iter([b"a", b"bc"])), ReadOnce(b"abc")):
        assert run(box, "cat", stdin)[1] == "abc"


def test_input_cannot_be_changed_and_once_read_input_is_gone(box, tmp_path):
    (tmp_path / "input").write_bytes(b"abc")

    assert run(box, "echo x 2>/dev/null >/dev/stdin; cat", tmp_path / "input")[1] == "abc"
    assert run(box, "cat; timeout 0.1 cat /dev/stdin", ReadOnce(b"abc"))[1] == "abc"


@pytest.mark.parametrize(
    ("script", "exit_code", "killed_by"),
    [("exit 139", 139, None), ("kill -SEGV $$", None, 11), ("kill -KILL $$", None, 9)],
)
def test_an_exit_code_is_told_from_a_signal(box, script, exit_code, killed_by):
    outcome, _ = run(box, script)

    assert (outcome.exit_code, outcome.signal, outcome.exceeded) == (exit_code, killed_by, None)


def test_a_command_that_cannot_start_says_why(box):
    outcome = box.run(Command(["/no/such"]), [b"", Capture(0), Capture(0)], LIMITS)

    assert outcome.exec_errno == errno.ENOENT


@pytest.mark.parametrize(
    ("script", "limits", "exceeded"),
    [
        ("while :; do :; done", {"cpu_seconds": 0.2}, "cpu"),
        ("sleep 60", {"wall_seconds": 0.2 * SLOWNESS}, "wall"),
        ("x=x; while :; do x=$x$x; done", {}, "memory"),
        ("yes", {}, "output"),
        ("exec head -c 2000000 /dev/zero >large", {}, "output"),
    ],
)
def test_each_limit_ends_the_command_and_is_named(box, script, limits, exceeded):
    assert run(box, script, **limits)[0].exceeded == exceeded


def test_processes_are_limited(box):
    script = "for n in $(seq 9); do timeout 9 sleep 9 & done; wait"

    assert "Resource temporarily unavailable" in run(box, script, wall_seconds=SLOWNESS)[1]


def test_usage_starts_from_zero_for_each_command(request, box):
    script = "x=$(head -c 4000000 /dev/zero | tr '\\0' x); while :; do :; done"
    seconds = 0.3 * (10 if rung_of(request) == "microvm" else SLOWNESS)  # It is emulated.

    busy, _ = run(box, script, cpu_seconds=seconds)
    idle, _ = run(box, "exit 0")

    assert busy.cpu_seconds >= seconds > 3 * idle.cpu_seconds
    assert busy.memory_bytes > idle.memory_bytes + (3 << 20)


def test_the_network_is_closed(box):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        outcome, _ = run(box, f"echo >/dev/tcp/127.0.0.1/{listener.getsockname()[1]}")

        assert not select.select([listener], [], [], 0)[0]
    assert outcome.refused_call == "socket"


def test_a_spec_changes_a_system_call_by_its_name(pool):
    with pool.box(replace(SPEC, syscalls=(("symlink", "EDOM"), ("symlinkat", "EDOM")))) as box:
        assert os.strerror(errno.EDOM) in run(box, "ln -s there link")[1]


def test_what_a_command_leaves_running_is_killed(box):
    run(box, "setsid sleep 60 & exit 0")

    assert "sleep" not in run(box, "cat /proc/[0-9]*/comm")[1]


def test_stop_kills_a_process_and_cancel_ends_the_wait(box):
    with box.start(shell("sleep 60"), [b"", Capture(0), Capture(0)], LIMITS) as process:
        wait_until(process.is_asleep, what="its sleep")
        process.stop()
        assert (process.wait().signal, process.outcome.exceeded) == (signal.SIGKILL, None)
    (cancel := threading.Event()).set()

    with pytest.raises(Cancelled):
        box.run(shell("sleep 60"), [b"", Capture(0), Capture(0)], LIMITS, cancel)
    assert not box.is_alive()


def test_processes_in_two_boxes_talk_through_pipes(pool, box):
    there, back, heard = Pipe(), Pipe(), Capture(99)
    asking, doubling = shell("echo 21; read n; echo $n >&2"), shell("read n; echo $((2 * n))")

    with (
        pool.box(SPEC) as other,
        box.start(asking, [back.reader, there.writer, heard], LIMITS) as one,
        other.start(doubling, [there.reader, back.writer, Capture(0)], LIMITS) as two,
    ):
        watcher = Watcher([one, two])
        while not (one.outcome and two.outcome):
            watcher.step()

    there.close()
    back.close()
    assert heard.head(99) == b"42\n"


def test_a_program_that_enlarges_its_input_pipe_reads_each_byte_once(box):
    pipe, said, sent = Pipe(), Capture(1 << 16), b"".join(b"%d\n" % n for n in range(5000))
    pipe.writer.write(sent)
    pipe.writer.close()
    # F_SETPIPE_SZ. gVisor answers EBADF for a pipe of the host's.
    enlarge = "perl -e 'fcntl(STDIN, 1031, 65536) or $! == 9 or die'"

    outcome = box.run(shell(f"{enlarge} && cat"), [pipe.reader, said, said], LIMITS)

    pipe.close()
    assert outcome.is_clean and said.head(1 << 16) == sent


def test_processes_run_side_by_side_under_shared_limits(box):
    pipe = Pipe()
    streams = [b"", pipe.writer, pipe.writer]
    box.share_limits(LIMITS)

    with (
        box.start(shell("echo up; exec sleep 60"), streams) as lasting,
        box.start(shell("for ((n = 0; n < 50000; n++)); do :; done; exit 7"), streams) as brief,
    ):
        assert (pipe.reader.read(3), outcome_of(box, brief).exit_code) == (b"up\n", 7)
        assert lasting.advance() is None
        assert box.usage().cpu_seconds > 0.01 and box.resident_bytes() > 0
        box.signal(signal.SIGTERM)
        assert outcome_of(box, lasting).signal == signal.SIGTERM
    pipe.close()


# Files


def test_files_go_in_and_come_out(box):
    box.files.put("in/tool", b"#!/bin/bash\nmkdir out; echo made >out/file", executable=True)

    run(box, "in/tool")

    assert box.files.read("out/file", 3) == b"mad"
    assert [(f.path, f.is_folder) for f in box.files.walk()] == [
        ("in", True),
        ("in/tool", False),
        ("out", True),
        ("out/file", False),
    ]
    status = box.files.status("out/file")
    assert (status.size_bytes, status.is_executable, status.links) == (5, False, 1)
    box.files.remove("out")
    assert box.files.read("out/file", 3) is None


def test_no_link_is_followed_and_no_pipe_is_opened(box):
    run(box, "ln -s /bin/bash file; ln -s /bin folder; mkfifo pipe")

    assert [box.files.read(path, 9) for path in ("file", "folder/bash", "pipe", "../bin/bash")] == [
        None
    ] * 4
    assert box.files.entries() == []
    with pytest.raises(OSError):
        box.files.create("folder/new")


def test_a_file_that_could_not_be_put_keeps_the_next_command_from_running(box):
    box.files.put("file", b"")

    with pytest.raises((OSError, SandboxError), match="Not a directory"):
        box.files.put("file/below", b"")
        run(box, "exit 0")


def test_scratch_space_is_bounded(box):
    assert box.files.space().free_bytes == 4 << 20

    with pytest.raises(OSError, match="No space"):
        box.files.put("large", bytes(5 << 20))


def test_the_program_folder_is_read_only_and_holds_just_what_was_set(request, box):
    box.files.set_program({"old": b"", "lib/kept": b"1"})
    box.files.set_program({"lib/kept": b"2", "new": Chunks(iter([b"3", b"4"]))})

    said = run(box, "cd /program; echo * lib/*; cat lib/kept new; touch x lib/x")[1]

    assert said.startswith("lib new lib/kept\n234")
    assert said.count("touch: cannot touch") == 2
    # gVisor looks at the folder's owner before it looks at the mount.
    assert said.count("Read-only file system") == 2 or rung_of(request) == "gvisor"


def test_a_mount_shows_a_host_folder_read_only_and_nothing_beside_it(pool, tmp_path):
    for name in ("shown", "beside"):
        (tmp_path / name).mkdir()
        (tmp_path / name).chmod(0o777)
        (tmp_path / name / "file").write_text(name)
    mounts = (*SPEC.mounts, Mount("bind", "/data", str(tmp_path / "shown")))

    with pool.box(replace(SPEC, mounts=mounts)) as box:
        said = run(box, f"cat /data/file {tmp_path}/beside/file; touch /data/new")[1]

    assert said.startswith("shown") and "No such file" in said and "Read-only" in said


# A box's life


def test_a_reset_box_is_as_new(box):
    run(box, "touch /tmp/left left")

    assert box.reset()
    assert run(box, "ls -A /tmp; ls -A")[1] == ""


def test_two_boxes_share_no_files_and_no_processes(pool, box):
    box.share_limits(LIMITS)
    with (
        box.start(shell("touch /tmp/left left; exec sleep 60"), [b""] * 3),
        pool.box(SPEC) as other,
    ):
        wait_until(box.files.entries, what="the first box's file")
        said = run(other, "ls -A /tmp; ls -A; cat /proc/[0-9]*/comm")[1]
        box.kill(wait=True)

    assert "left" not in said and "sleep" not in said


def test_a_killed_box_is_our_error_and_never_an_outcome(box):
    with box.start(shell("sleep 60"), [b""] * 3, LIMITS) as process:
        box.kill(wait=True)

        with pytest.raises(SandboxError):
            process.wait()
    assert not box.is_alive()


def test_a_box_that_cannot_be_built_names_the_cause(pool):
    with pytest.raises(SandboxError, match="/no-such-folder"):
        pool.take(replace(SPEC, mounts=(Mount("bind", "/tools", "/no-such-folder"),)))


def test_a_command_may_have_35_streams(box):
    said = Capture(100)
    streams = [b"", said, said, *(b"%d" % number for number in range(3, 35))]
    assert box.run(shell("cat /dev/fd/3 /dev/fd/34"), streams, LIMITS).is_clean
    assert said.head(100) == b"334"


@pytest.mark.parametrize("has_writer", [True, False])
def test_an_unopened_input_waits_for_its_writer_or_is_refused(request, box, tmp_path, has_writer):
    fifo, said = tmp_path / "fifo", Capture(100)
    os.mkfifo(fifo)
    fifo.chmod(0o666)
    with open(os.open(fifo, os.O_PATH), "rb", buffering=0) as path:
        streams = [UnopenedInput(path), said, said]
        if (rung := rung_of(request)) != "nsjail":
            with pytest.raises(SandboxError, match=f"{rung} cannot give a program a pipe"):
                box.start(shell("cat"), streams, LIMITS)
            return
        with box.start(shell("cat"), streams, LIMITS) as process:
            wait_until(process.is_asleep)
            if has_writer:
                fifo.write_bytes(b"late")
            else:
                process.stop()
            assert process.wait().is_clean == has_writer
    assert said.head(100) == (b"late" if has_writer else b"")
