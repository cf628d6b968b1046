"""The pipes between a workspace and its caller."""

import contextlib
import os
import threading
from io import FileIO

from nsjudge.errors import Conflict, Overloaded
from nsjudge.records.workspaces import Stream
from nsjudge.sandbox import Pipe

MAX_STDIN_MB = 16
# The most that a program can make a pipe hold.
PIPE_BYTES = 1 << 20


class Outputs:
    """The stdout and stderr of one command or interpreter."""

    def __init__(self) -> None:
        self._pipes = [Pipe(), Pipe()]
        self.readers = [pipe.reader for pipe in self._pipes]
        self.writers = [pipe.writer for pipe in self._pipes]
        stdout_fd, stderr_fd = (pipe.reader.fileno() for pipe in self._pipes)
        # The stream that each of our descriptors reads.
        self.streams: dict[int, Stream] = {stdout_fd: "stdout", stderr_fd: "stderr"}
        for fd in self.streams:
            os.set_blocking(fd, False)

    def give_up(self) -> list[FileIO]:
        """Closes our writing ends, and returns the readers of pipes that a process still holds."""
        held = []
        for pipe in self._pipes:
            pipe.writer.close()
            if pipe.reader.read(PIPE_BYTES) == b"":
                pipe.reader.close()
            else:
                held.append(pipe.reader)
        self._pipes, self.streams, self.writers = [], {}, []
        return held

    def close(self) -> None:
        """Closes both pipes."""
        for pipe in self._pipes:
            pipe.close()
        self.streams, self.writers = {}, []


def read_some(fd: int, size_bytes: int) -> bytes:
    """Reads what a non-blocking descriptor holds, which may be nothing."""
    try:
        return os.read(fd, size_bytes)
    except BlockingIOError:
        return b""


class Input:
    """The input of a call or a process. Any thread may `add`; one thread does the rest."""

    def __init__(self, content: bytes, *, stays_open: bool) -> None:
        self._pipe = Pipe(mode=0o444)
        self.reader, self._write_fd = self._pipe.reader, self._pipe.writer.fileno()
        os.set_blocking(self._write_fd, False)
        self._waiting = bytearray(content)
        self._stays_open = stays_open
        self._was_written = False
        self._lock = threading.Lock()

    @property
    def waiting_bytes(self) -> int:
        return len(self._waiting)

    def add(self, content: bytes, *, close: bool, others_bytes: int = 0) -> None:
        """Queues more input, and with `close` ends it. Refuses it if the input is closed or full.

        `others_bytes` wait for other processes, and count towards the same limit.
        """
        with self._lock:
            if not self._stays_open:
                problem = 'its input is closed; start it with "interactive": true'
                raise Conflict(problem, "stdin_closed")
            if others_bytes + len(self._waiting) + len(content) > MAX_STDIN_MB << 20:
                problem = f"there would be over {MAX_STDIN_MB} MB of input that has not been read"
                raise Overloaded(problem, "stdin_full")
            self._waiting += content
            self._stays_open = not close

    def pump(self) -> int | None:
        """Writes what the pipe takes. Returns the descriptor to wait on if some is left."""
        with self._lock:
            if self._waiting:
                self._was_written = True
                with contextlib.suppress(BlockingIOError):
                    del self._waiting[: os.write(self._write_fd, self._waiting)]
            if not (self._waiting or self._stays_open):
                self._pipe.writer.close()
            return self._write_fd if self._waiting else None

    def close(self) -> None:
        """Ends the input, empties its pipe and closes it."""
        with self._lock:
            self._stays_open = False
            self._waiting.clear()
            self._pipe.writer.close()
        # What is left in the pipe counts as our memory, and the workspace could hoard such pipes.
        with contextlib.suppress(OSError):
            if self._was_written:
                own = os.open(f"/proc/self/fd/{self.reader.fileno()}", os.O_RDONLY | os.O_NONBLOCK)
                read_some(own, PIPE_BYTES)
                os.close(own)
        self._pipe.close()


class Bell:
    """A descriptor that any thread can make readable, to end another's wait."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.fd = os.eventfd(0, os.EFD_CLOEXEC | os.EFD_NONBLOCK)

    def ring(self) -> None:
        with self._lock:
            if self.fd >= 0:
                os.eventfd_write(self.fd, 1)

    def silence(self) -> None:
        os.eventfd_read(self.fd)

    def close(self) -> None:
        with self._lock:
            os.close(self.fd)
            self.fd = -1
