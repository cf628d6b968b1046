"""The thread that attends to a workspace while something runs in it between calls."""

import contextlib
import select
import threading
import time
from collections.abc import Callable, Iterable
from io import FileIO

from nsjudge.errors import Cancelled, SandboxError
from nsjudge.workspaces.processes import Processes, WorkspaceProcess
from nsjudge.workspaces.session import Session
from nsjudge.workspaces.streams import PIPE_BYTES, Bell

# The pipes of commands that have ended, which their daemons still hold.
_MOST_LEFT_PIPES = 128
# A rest after each read bounds what a process that prints without end costs the host.
_REST_SECONDS = 0.002


class Background:
    """It carries the processes' streams, and empties the pipes that nobody else reads.

    It calls `watch` every `watch_seconds`, and ends when that says that nothing runs any more.
    """

    def __init__(
        self,
        session: Session,
        processes: Processes,
        watch: Callable[[], bool],
        watch_seconds: float,
    ) -> None:
        self._session, self._processes = session, processes
        self._watch, self._watch_seconds = watch, watch_seconds
        self._lock = threading.Lock()
        self._bell = Bell()
        self._thread: threading.Thread | None = None
        self._is_wanted = self._is_closed = False
        # Pipes whose output is dropped. Those that are left are ours to close.
        self._left: list[FileIO] = []
        self._unread: set[FileIO] = set()

    def wake(self) -> None:
        """Has the thread look again, and starts it if it is not there."""
        with self._lock:
            self._is_wanted = True
            if self._thread:
                self._bell.ring()
            elif not self._is_closed:
                self._thread = threading.Thread(target=self._run, name="background", daemon=True)
                self._thread.start()

    def nudge(self) -> None:
        """Has the thread look again, if it is there."""
        if self._thread:
            self._bell.ring()

    def adopt(self, readers: Iterable[FileIO]) -> None:
        """Drops what comes through these pipes until they end, so that their writers live on."""
        with self._lock:
            self._left += readers
            while len(self._left) > (0 if self._is_closed else _MOST_LEFT_PIPES):
                self._left.pop(0).close()

    def set_unread(self, readers: Iterable[FileIO], is_unread: bool) -> None:
        """Says whether an interpreter's pipes are between calls, when their output is dropped."""
        with self._lock:
            (self._unread.update if is_unread else self._unread.difference_update)(readers)

    def _run(self) -> None:
        watch_at = time.monotonic() + self._session.check_seconds
        with contextlib.suppress(Cancelled, SandboxError):
            while True:
                self._carry(watch_at)
                if time.monotonic() < watch_at:
                    continue
                self._is_wanted = False
                has_work = self._watch()
                pause_seconds = self._session.debt_seconds() or self._watch_seconds
                watch_at = time.monotonic() + min(pause_seconds, self._watch_seconds)
                with self._lock:
                    if not (has_work or self._is_wanted or self._processes.running()):
                        self._thread = None
                        return
        for process in self._processes.running():
            process.finish("the workspace has ended")

    def _carry(self, until: float) -> None:
        """Waits for something to happen, and deals with it."""
        poll, owners = select.poll(), dict[int, WorkspaceProcess]()
        for process in self._processes.running():
            if (left := process.advance()) is not None:
                self.adopt(left)
                continue
            until = min(until, process.deadline)
            owners |= dict.fromkeys(
                process.outputs.streams if process.log.has_room() else (), process
            )
            if (write_end := process.input.pump()) is not None:
                poll.register(write_end, select.POLLOUT)
        with self._lock:
            dropped = {reader.fileno(): reader for reader in (*self._left, *self._unread)}
        for fd in (self._session.fd, self._bell.fd, *owners, *dropped):
            poll.register(fd, select.POLLIN)
        ready = dict(poll.poll(max(until - time.monotonic(), 0) * 1000))
        for fd in ready:
            if fd in owners:
                owners[fd].read(fd)
            elif fd in dropped:
                self._drop_output(dropped[fd])
        if self._bell.fd in ready:
            self._bell.silence()
        self._session.listen()
        if ready.keys() & {*owners, *dropped} and self._session.fd not in ready:
            time.sleep(_REST_SECONDS)

    def _drop_output(self, reader: FileIO) -> None:
        with self._lock:
            if reader in self._unread:
                reader.read(PIPE_BYTES)
            elif reader in self._left and reader.read(PIPE_BYTES) == b"":
                self._left.remove(reader)
                reader.close()

    def close(self) -> None:
        """Ends the thread and the processes' streams. The session must be closed."""
        with self._lock:
            self._is_closed, thread = True, self._thread
        self._bell.ring()
        if thread:
            thread.join()
        for process in self._processes.running():
            process.finish("the workspace has ended")
        self.adopt(())
        self._bell.close()
