"""Whatever a guest sends is bounded and checked. A socket of the test's own plays the guest."""

import contextlib
import errno
import itertools
import os
import socket
import stat
import threading
from unittest import mock

import pytest
from hypothesis import given, strategies

from nsjudge.errors import SandboxError
from nsjudge.sandbox import BoxSpec
from nsjudge.sandbox.guests.connection import GuestConnection
from nsjudge.sandbox.guests.files import GuestFiles
from nsjudge.sandbox.microvm import frames
from nsjudge.sandbox.microvm.frames import Kind, frame
from nsjudge.sandbox.microvm.link import Link
from nsjudge.sandbox.nsjail import protocol
from nsjudge.sandbox.nsjail.protocol import REPLY_DONE, REPLY_ENDED, Operation


def reply(kind=REPLY_DONE, run=0, number=0, text=b"", error=0):
    return protocol.REPLY.pack(kind, run, error, 0, 0, -1, 0, 0, 0, 0, 0, number) + text


def entry(name, kind=stat.S_IFREG):
    return protocol.FILE_ENTRY.pack(kind, 1, *[0] * 8, len(name), 0) + name


@contextlib.contextmanager
def guest_that_answers(*messages, fds=()):
    """Yields the files of a guest that sends these messages after every request."""
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)

    def serve():
        with theirs, contextlib.suppress(OSError):
            while theirs.recv(1 << 18):
                for message in messages:
                    socket.send_fds(theirs, [message], fds)

    (thread := threading.Thread(target=serve)).start()
    connection = GuestConnection(ours, lambda: "")
    with ours:
        yield GuestFiles(BoxSpec(mounts=(), scratch_mb=1), connection, connection, None, None)
    thread.join()


@pytest.mark.parametrize("name", [b"..", b".", b"", b"a/b", b"/etc", b"a\0b", b"a" * 256])
def test_a_listed_name_is_one_name(name):
    with (
        guest_that_answers(reply(text=entry(name))) as files,
        pytest.raises(SandboxError, match="cannot exist"),
    ):
        files.entries()


def test_a_listing_counts_the_path_that_each_entry_repeats():
    with (
        guest_that_answers(reply(text=entry(b"a") * 800)) as files,
        mock.patch("nsjudge.sandbox.nsjail.files._MOST_LISTING_BYTES", 1 << 20),
        pytest.raises(OSError, match="is over"),
    ):
        files.entries("a" * 4000)


def test_a_walk_counts_what_it_holds_and_has_not_yet_given():
    with (
        guest_that_answers(reply(text=entry(b"a" * 255, stat.S_IFDIR) * 190)) as files,
        mock.patch("nsjudge.sandbox.files._MOST_WALKED_BYTES", 1 << 20),
        pytest.raises(SandboxError, match="too many files"),
    ):
        list(itertools.islice(files.walk(), 32))


def test_a_listing_has_an_end():
    with guest_that_answers(reply(number=1)) as files, pytest.raises(OSError, match="is over"):
        files.entries()


@pytest.mark.parametrize(
    "messages",
    [
        [b"short"],
        [reply(kind=9)],
        [reply(REPLY_ENDED, run=64)],
        [reply(REPLY_ENDED)] * 70,
        [reply()],
        [reply(error=errno.EINTR)],
    ],
    ids=["short", "unknown", "no such run", "endless ends", "no figures", "retried for ever"],
)
def test_a_message_that_no_runner_sends_is_our_error(messages):
    with guest_that_answers(*messages) as files, pytest.raises(SandboxError):
        files.space()


def test_a_file_ends_at_the_size_that_it_first_had():
    with (
        guest_that_answers(reply(number=100_000, text=bytes(65_536))) as files,
        files.open("endless") as file,
    ):
        assert len(file.read()) == 100_000


def test_a_file_cannot_come_a_byte_at_a_time():
    with (
        guest_that_answers(reply(number=100_000, text=b"x")) as files,
        files.open("dripping") as file,
    ):
        assert file.read() == b"x" * 8


@pytest.mark.parametrize("operation", [Operation.USAGE, Operation.SURVEY, Operation.KILL_LARGEST])
def test_only_a_request_about_files_fails_as_a_file_does(operation):
    with guest_that_answers(reply(error=errno.ENOENT)) as files:
        with pytest.raises(FileNotFoundError):
            files.remove("file")
        with pytest.raises(SandboxError, match=operation.name):
            files._connection.ask(operation)


def each_answer_taking(seconds):
    clock = mock.Mock(monotonic=itertools.count(0, seconds).__next__)
    return mock.patch("nsjudge.sandbox.guests.connection.time", clock)


@pytest.mark.parametrize(("seconds", "answers"), [(1, 1000), (2, 120), (100, 1)])
def test_slow_answers_add_up(seconds, answers):
    answered = 0

    with (
        guest_that_answers(reply()) as files,
        each_answer_taking(seconds),
        contextlib.suppress(SandboxError),
    ):
        while answered < 1000:
            files.remove("file")
            answered += 1

    assert answered == answers


def test_each_run_may_be_slow_to_take_its_input():
    with guest_that_answers(reply(number=7)) as files, each_answer_taking(100):
        for _ in range(3):
            files._connection.send(protocol.request(Operation.RUN))
            assert files._connection.next_reply()[0].number == 7


def test_a_guest_that_has_failed_is_not_waited_for_again():
    with guest_that_answers(b"short", reply()) as files:
        with pytest.raises(SandboxError):
            files.remove("file")
        with pytest.raises(SandboxError, match="is gone"):
            files.remove("file")


def test_no_descriptor_is_taken():
    read_end, write_end = os.pipe()
    with guest_that_answers(reply(), fds=[write_end]) as files:
        files.remove("file")
    os.close(write_end)
    os.set_blocking(read_end, False)

    assert os.read(read_end, 1) == b"", "a copy of the write end is still open"
    os.close(read_end)


@given(strategies.lists(strategies.binary(min_size=1, max_size=40)), strategies.integers(1, 30))
def test_frames_come_out_whole_however_they_arrive(contents, step):
    sent = b"".join(frame(Kind.DATA, 7, content) for content in contents)
    received, taken = bytearray(), []

    for start in range(0, len(sent), step):
        received += sent[start : start + step]
        taken += frames.take_whole(received)

    assert (taken, received) == ([(Kind.DATA, 7, content) for content in contents], b"")


@given(strategies.integers(0, 12), strategies.integers(0, 2**32 - 1))
def test_no_large_frame_is_waited_for(kind, size):
    with contextlib.suppress(SandboxError):
        list(frames.take_whole(bytearray(frames.HEADER.pack(kind, 0, size))))
        assert size < 66_000


@pytest.fixture
def linked():
    """A link, its guest's end, and a pipe that the guest has been given to write, as channel 1."""
    line, guest = socket.socketpair()
    link, (read_end, write_end) = Link(line, b""), os.pipe()
    link.captured.add(os.fstat(read_end).st_ino)
    socket.send_fds(link.ours, [protocol.request(Operation.RUN)], [write_end])
    os.close(write_end)
    assert frames.HEADER.unpack_from(guest.recv(4096))[:2] == (Kind.OUTPUT, 1)
    with line, guest, link.ours, open(read_end, "rb") as output:
        yield link, guest, output
        guest.close()
        link.wait()


@pytest.mark.parametrize(
    ("flood", "fault"),
    [
        (frame(Kind.DATA, 1, bytes(65_536)), "more than its stream takes"),
        (frame(Kind.MESSAGE, 0, reply(text=bytes(65_536))), "nobody asked for"),
        (frame(Kind.START), "a frame of the kind"),
    ],
    ids=["output", "replies", "the host's frames"],
)
def test_a_guest_that_floods_is_cut_off(linked, flood, fault):
    link, guest, _ = linked

    with pytest.raises(ConnectionError):
        for _ in range(100_000):
            guest.sendall(flood)

    assert fault in link.fault


def test_a_guest_cannot_keep_the_pipes_of_every_run(linked):
    link, guest, _ = linked
    held = 1

    while held < 300:
        ends = os.pipe()
        socket.send_fds(link.ours, [protocol.request(Operation.RUN)], ends[1:])
        os.close(ends[0]), os.close(ends[1])
        if not guest.recv(4096):
            break
        held += 1

    assert (held, link.fault) == (256, "the guest does not end its streams")


def test_a_runs_end_waits_for_its_output_and_other_replies_do_not(linked):
    link, guest, output = linked
    chunks = [frame(Kind.DATA, 1, bytes(65_536))] * 4
    ending = [frame(Kind.END, 1), frame(Kind.MESSAGE, 0, reply(REPLY_ENDED))]

    guest.sendall(b"".join([*chunks, *ending, frame(Kind.MESSAGE, 0, reply())]))

    assert link.ours.recv(999) == reply()
    assert len(output.read()) == 4 * 65_536
    assert link.ours.recv(999) == reply(REPLY_ENDED)
