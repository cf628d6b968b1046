"""A box as a workspace uses it: by several threads, and paused or slowed to its share of cores."""

import contextlib
import itertools
import select
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Literal

from nsjudge.errors import Cancelled, SandboxError
from nsjudge.sandbox import Backend, Box, Command, Outcome, Process, RunLimits, Stream, Usage
from nsjudge.sandbox.process import KILL_PATIENCE_SECONDS

# `crowded` and `host disk`: the host itself ran out. `restless`: a process ran while it was paused.
Trouble = Literal["memory", "crowded", "restless", "disk", "host disk"]
# Each command has this many marks, so that an interpreter can give each call its own.
_MARKS_OF_A_COMMAND = 1 << 20
# CPU time that may be saved up, and the most that may be owed, in seconds of each core.
_BURST_SECONDS = 0.25
_MOST_DEBT_SECONDS = 10
# A process stops only when its system call returns, which may take a moment.
_RESTLESS_SECONDS = 0.5


class Session:
    """Threads take turns at the box. Once the session is closed they get Cancelled."""

    def __init__(self, box: Box, backend: Backend, limits: RunLimits, cores: float) -> None:
        self.limits = limits
        self.fd = box.fileno()
        self.has_cgroup = backend.enforcement.cgroup is not None
        self.check_seconds = backend.sample_seconds
        # Set once the box itself has failed.
        self.failure: str | None = None
        self.cpu_seconds = 0.0
        # Called when a command has ended, in whichever thread has heard of it.
        self.on_end: Callable[[], None] = lambda: None
        self._box, self._cores = box, cores
        # For each running command, whether it only waits for work, as an interpreter does.
        self._running: dict[Process, bool] = {}
        self._marks = itertools.count(_MARKS_OF_A_COMMAND, _MARKS_OF_A_COMMAND)
        self._lock = threading.RLock()
        self._is_closed = False
        self._usage = Usage()
        self._checked_at = time.monotonic()
        self._credit_seconds = _BURST_SECONDS * cores
        self._is_paused = False
        self._cpu_when_paused: float | None = None

    @contextlib.contextmanager
    def held(self) -> Iterator[Box]:
        """Gives this thread the box for the length of a `with` block."""
        with self._lock:
            if self._is_closed:
                raise Cancelled("the jail is closed")
            try:
                yield self._box
                self._notice_ends()
            except SandboxError as error:
                self.failure = self.failure or error.message
                raise

    def _notice_ends(self) -> None:
        """Any exchange with the box may have brought the news of an end."""
        for process in [each for each in self._running if each.advance()]:
            del self._running[process]
            process.close()
            self.on_end()

    @property
    def peak_bytes(self) -> int:
        """The peak of memory at the latest `check`."""
        return self._usage.peak_bytes

    def share_limits(self) -> None:
        """Starts a new count of usage. An old one would not forget that memory ran out."""
        with self.held() as box:
            box.share_limits(self.limits)
            self._usage = Usage()

    def new_marks(self) -> range:
        """Returns marks that no command has had."""
        first = next(self._marks)
        return range(first, first + _MARKS_OF_A_COMMAND)

    def start(self, command: Command, streams: Sequence[Stream], *, waits: bool = False) -> Process:
        """Starts a command under the shared limits. One that only `waits` for work keeps nothing awake."""
        with self.held() as box:
            self.resume()
            process = box.start(command, streams)
            self._running[process] = waits
            return process

    def start_alone(self, command: Command, streams: Sequence[Stream]) -> Process:
        """Starts a command that has the box and the limits to itself."""
        with self.held() as box:
            return box.start(command, streams, self.limits)

    def kill_marked(self, marks: range) -> None:
        """Kills what commands with these marks have started."""
        with self.held() as box:
            box.kill_marked(marks)

    def signal(self, number: int, process: Process | None = None) -> None:
        """Signals one process, or else all."""
        with self.held() as box:
            (process or box).signal(number)

    def listen(self, seconds: float = 0) -> None:
        """Takes news from the box, unless another thread has been quicker."""
        with self.held() as box:
            if is_readable(self.fd, seconds):
                box.listen()

    def outcome_of(self, process: Process) -> Outcome | None:
        """Returns the process's outcome, if `listen` has brought the news of its end."""
        with self.held():
            return process.advance()

    def kill(self, process: Process) -> Outcome:
        """Kills a process, and waits for its outcome."""
        self.signal(signal.SIGKILL, process)
        deadline = time.monotonic() + KILL_PATIENCE_SECONDS
        while (outcome := self.outcome_of(process)) is None:
            if time.monotonic() > deadline:
                self.failure = "a killed program did not end"
                raise SandboxError(self.failure)
            self.listen(0.05)
        return outcome

    def _set_paused(self, is_paused: bool) -> None:
        with self.held() as box:
            if self._is_paused != is_paused:
                box.set_paused(is_paused)
                self._is_paused, self._cpu_when_paused = is_paused, None

    def pause(self) -> None:
        """Stops every process until `resume`."""
        self._set_paused(True)

    def resume(self) -> None:
        """Lets the processes run again."""
        self._set_paused(False)

    def settle(self) -> bool:
        """Between calls: pauses the box if it is idle or in debt. Returns True if it has work."""
        with self.held() as box:
            waiting = self._running.values()
            has_work = not all(waiting) or box.process_count() > len(waiting)
            self._set_paused(not has_work or self.debt_seconds() > 0)
            return has_work

    def debt_seconds(self) -> float:
        """Returns how long the processes must yet rest to be within their share of the cores."""
        rested_seconds = time.monotonic() - self._checked_at
        return max(-self._credit_seconds / self._cores - rested_seconds, 0)

    def check(self) -> Trouble | None:
        """Reads the usage, and returns what has gone wrong since the last reading."""
        with self.held() as box:
            return self._account_for(box.usage(), time.monotonic())

    def _account_for(self, usage: Usage, now: float) -> Trouble | None:
        before = self._usage
        spent_seconds = max(usage.cpu_seconds - before.cpu_seconds, 0)
        credit = self._credit_seconds + self._cores * (now - self._checked_at) - spent_seconds
        self._credit_seconds = min(
            max(credit, -_MOST_DEBT_SECONDS * self._cores), _BURST_SECONDS * self._cores
        )
        self._usage, self._checked_at = usage, now
        self.cpu_seconds += spent_seconds
        if usage.disk_full:
            return "disk" if usage.disk_full == "box" else "host disk"
        if usage.memory_kills > before.memory_kills or (
            usage.out_of_memory and not self.has_cgroup
        ):
            return "crowded" if usage.crowded_out else "memory"
        if self._is_paused and self._cpu_when_paused is None:
            self._cpu_when_paused = self.cpu_seconds
        # A process can set a timer that sends it SIGCONT.
        if self._is_paused and self.cpu_seconds - (self._cpu_when_paused or 0) > _RESTLESS_SECONDS:
            self._cpu_when_paused = None
            return "restless"
        return None

    def close(self) -> None:
        """Kills the box. When this returns, nothing in it is alive."""
        self._box.kill()  # which frees a thread that is waiting for the box's answer
        with self._lock:
            self._is_closed = True
            self._box.kill(wait=True)


def is_readable(fd: int, seconds: float = 0) -> bool:
    """Returns True if the descriptor has something to read, now or within `seconds`."""
    poll = select.poll()
    poll.register(fd, select.POLLIN)
    return bool(poll.poll(seconds * 1000))
