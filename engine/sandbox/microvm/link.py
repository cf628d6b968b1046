"""The host's end of a microVM's serial port, as a thread.

To the rest of the code it is the runner's socket: descriptors go in with a request, and each then
becomes a channel to a descriptor of the guest's. All that it holds for the guest has a bound.
"""

import contextlib
import ctypes
import fcntl
import itertools
import os
import select
import socket
import stat
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from nsjudge.errors import SandboxError
from nsjudge.sandbox.microvm import frames
from nsjudge.sandbox.microvm.frames import CHUNK_BYTES, COUNT, Kind, frame
from nsjudge.sandbox.nsjail import protocol

_MOST_STREAMS = 35
_MOST_PIPES = 256  # MAX_CHANNELS in relay.h
# At a run's end the guest sends what its pipes hold without waiting, which is at most 1 MB each.
_MOST_UNWRITTEN_BYTES = 2 << 20
_MOST_UNDELIVERED = 2 * protocol.MAX_RUNS
_libc = ctypes.CDLL(None, use_errno=True)


@dataclass
class _Pipe:
    """A pipe on the host that a run reads or writes."""

    fd: int
    run: int
    is_input: bool
    is_captured: bool
    # For input: how much the guest has been shown. It stays in the pipe until the run has read it.
    shown_bytes: int = 0
    unwritten: bytearray = field(default_factory=bytearray)
    has_ended: bool = False


class Link:
    """`line` is the port, and `ours` is the socket for a `Connection`."""

    def __init__(self, line: socket.socket, first_frame: bytes) -> None:
        self.ours, self._theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._line = line
        # Why it has ended, if the guest was at fault.
        self.fault = ""
        # The inodes of the pipes from which the output of runs that are being started is captured.
        self.captured: set[int] = set()
        self._pipes: dict[int, _Pipe] = {}
        self._numbers = itertools.count(1)
        self._received, self._unsent = bytearray(), bytearray(first_frame)
        # The rest of one request's frames, and its descriptors. A large file goes piece by piece.
        self._request: Iterator[bytes] | None = None
        self._request_fds: list[int] = []
        # The channels of the files that came with a request for the usage, for the run that follows.
        self._sent_ahead: dict[tuple[int, int, bool], int] = {}
        self._undelivered: deque[bytes] = deque()
        self._peeked = list(os.pipe())
        self._thread = threading.Thread(target=self._serve, name="microvm-link", daemon=True)
        self._thread.start()

    def _serve(self) -> None:
        try:
            while True:
                self._step()
        except SandboxError as error:
            self.fault = error.message
        except (OSError, EOFError):
            pass
        finally:
            self._close_own()

    def _step(self) -> None:
        while self._request and len(self._unsent) < CHUNK_BYTES:
            self._unsent += next(self._request, None) or self._finish_request()
        poll = select.poll()
        poll.register(self._line, select.POLLIN | select.POLLOUT * bool(self._unsent))
        wanted = select.POLLIN * (not self._request and len(self._unsent) < CHUNK_BYTES)
        poll.register(
            self._theirs, wanted | select.POLLOUT * any(map(self._is_due, self._undelivered))
        )
        for pipe in self._pipes.values():
            if pipe.unwritten or (pipe.is_input and not (pipe.shown_bytes or self._request)):
                poll.register(pipe.fd, select.POLLIN if pipe.is_input else select.POLLOUT)
        ready = dict(poll.poll())
        for number, pipe in list(self._pipes.items()):
            if pipe.fd in ready:
                (self._show_input if pipe.is_input else self._write_output)(number, pipe)
        if ready.get(self._line.fileno(), 0) & ~select.POLLOUT:
            self._read_frames()
        self._deliver()
        if ready.get(self._theirs.fileno(), 0) & ~select.POLLOUT:
            self._read_request()
        if self._unsent:
            self._send()

    def _send(self) -> None:
        try:
            sent_bytes = self._line.send(self._unsent, socket.MSG_DONTWAIT | socket.MSG_NOSIGNAL)
        except BlockingIOError:
            sent_bytes = 0
        del self._unsent[:sent_bytes]
        if len(self._unsent) > _MOST_STREAMS * _MOST_UNWRITTEN_BYTES:
            raise SandboxError("the guest does not read what it asks for")

    def _read_request(self) -> None:
        most_bytes = protocol.REQUEST.size + protocol.TEXT_BYTES
        rights = socket.CMSG_SPACE(_MOST_STREAMS * COUNT.size)
        request, given, _, _ = self._theirs.recvmsg(most_bytes, rights, socket.MSG_CMSG_CLOEXEC)
        if not request or self._request:
            raise EOFError
        self._request_fds = [fd for (fd,) in COUNT.iter_unpack(given[0][2])] if given else []
        self._request = self._frames_of(request, self._request_fds)

    def _frames_of(self, request: bytes, fds: Sequence[int]) -> Iterator[bytes]:
        operation, run, *_ = protocol.REQUEST.unpack_from(request)
        channels, known = [], self._sent_ahead
        self._sent_ahead = known if fds and operation == protocol.Operation.USAGE else {}
        for fd in fds:
            status = os.fstat(fd)
            is_input = fcntl.fcntl(fd, fcntl.F_GETFL) & os.O_ACCMODE == os.O_RDONLY
            # Two streams that are one pipe stay one, and so keep their order.
            if (identity := (status.st_dev, status.st_ino, is_input)) not in known:
                number = known[identity] = next(self._numbers)
                if stat.S_ISREG(status.st_mode):
                    yield frame(Kind.FILE, number)
                    while chunk := os.read(fd, CHUNK_BYTES):
                        yield frame(Kind.DATA, number, chunk)
                elif len(self._pipes) == _MOST_PIPES:
                    raise SandboxError("the guest does not end its streams")
                else:
                    os.set_blocking(fd, False)
                    is_captured = status.st_ino in self.captured
                    self.captured.discard(status.st_ino)
                    self._pipes[number] = _Pipe(os.dup(fd), run, is_input, is_captured)
                    kind = Kind.INPUT if is_input else Kind.OUTPUT
                    yield frame(kind, number, COUNT.pack(status.st_mode & 0o777))
            channels.append(COUNT.pack(known[identity]))
        yield frame(Kind.MESSAGE, len(channels), b"".join(channels) + request)

    def _finish_request(self) -> bytes:
        self._request = None
        while self._request_fds:
            os.close(self._request_fds.pop())
        return b""

    def _show_input(self, number: int, pipe: _Pipe) -> None:
        """An interaction is judged by what is still unread, so the data is only copied for now."""
        size = _libc.tee(
            pipe.fd, self._peeked[1], ctypes.c_size_t(CHUNK_BYTES), os.SPLICE_F_NONBLOCK
        )
        if size > 0:
            pipe.shown_bytes = size
            self._unsent += frame(Kind.DATA, number, os.read(self._peeked[0], size))
        elif size == 0:
            self._end(number)

    def _write_output(self, number: int, pipe: _Pipe) -> None:
        try:
            del pipe.unwritten[: os.write(pipe.fd, pipe.unwritten)]
        except BlockingIOError:
            return
        except BrokenPipeError:
            self._end(number)
            return
        if pipe.has_ended and not pipe.unwritten:
            self._end(number)
        elif not pipe.unwritten:
            self._unsent += frame(Kind.TAKEN, number)

    def _end(self, number: int) -> None:
        pipe = self._pipes.pop(number)
        os.close(pipe.fd)
        if not pipe.has_ended:
            self._unsent += frame(Kind.END, number)

    def _read_frames(self) -> None:
        if not (more := self._line.recv(4 * CHUNK_BYTES)):
            raise EOFError
        self._received += more
        for kind, number, content in frames.take_whole(self._received):
            if kind == Kind.MESSAGE:
                self._undelivered.append(content)
            elif pipe := self._pipes.get(number):  # Or else its end has crossed this frame.
                self._take(kind, number, pipe, content)
            if len(self._undelivered) > _MOST_UNDELIVERED:
                raise SandboxError("the guest sent replies that nobody asked for")

    def _take(self, kind: Kind, number: int, pipe: _Pipe, content: bytes) -> None:
        if kind == Kind.END:
            pipe.has_ended = True
            if not pipe.unwritten:
                self._end(number)
        elif kind == Kind.TAKEN and pipe.is_input:
            taken_bytes, pipe.shown_bytes = min(*COUNT.unpack(content), pipe.shown_bytes), 0
            with contextlib.suppress(BlockingIOError):  # The judge has emptied it meanwhile.
                os.read(pipe.fd, taken_bytes)
        elif (
            kind == Kind.DATA and not pipe.is_input and len(pipe.unwritten) < _MOST_UNWRITTEN_BYTES
        ):
            pipe.unwritten += content
            self._write_output(number, pipe)
        else:
            raise SandboxError("the guest sent more than its stream takes")

    def _is_due(self, message: bytes) -> bool:
        """A run's end waits for all of its captured output."""
        kind, run, *_ = protocol.REPLY.unpack_from(message)
        behind = (pipe for pipe in self._pipes.values() if pipe.is_captured and pipe.unwritten)
        return kind != protocol.REPLY_ENDED or all(pipe.run != run for pipe in behind)

    def _deliver(self) -> None:
        for message in list(filter(self._is_due, self._undelivered)):
            try:
                self._theirs.send(message, socket.MSG_DONTWAIT | socket.MSG_NOSIGNAL)
            except BlockingIOError:
                return
            self._undelivered.remove(message)

    def _close_own(self) -> None:
        with contextlib.suppress(OSError):
            self._line.shutdown(socket.SHUT_RDWR)
        with contextlib.suppress(OSError):  # A forked child may have a copy.
            self._theirs.shutdown(socket.SHUT_RDWR)
        self.abandon()

    def wait(self) -> None:
        """Waits for the thread's end, which follows that of the port."""
        self._thread.join()

    def abandon(self) -> None:
        """Closes the thread's descriptors. In a forked child there is no thread."""
        self._finish_request()
        while self._pipes:
            os.close(self._pipes.popitem()[1].fd)
        while self._peeked:
            os.close(self._peeked.pop())
        self._theirs.close()
