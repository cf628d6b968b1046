"""A started command: how it is held to its limits, and how its outcome is made."""

import select
import signal
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from os import cpu_count
from threading import Event
from typing import Literal, NamedTuple

from msgspec import Struct

from nsjudge.errors import Cancelled, SandboxError
from nsjudge.sandbox.spec import RunLimits
from nsjudge.sandbox.starvation import own_wait_seconds
from nsjudge.sandbox.streams import Capture, Stream

Limit = Literal["cpu", "wall", "memory", "output"]
KILL_PATIENCE_SECONDS = 60
_CORES = cpu_count() or 1
_SHORTEST_CHECK_SECONDS = 0.002
_OUTPUT_FILE_CHECK_SECONDS = 0.01
# Time spent waiting for a core is not charged, but a process cannot be waited for without end.
_MOST_WALL_LIMITS = 10


class Usage(NamedTuple):
    cpu_seconds: float = 0
    peak_bytes: int = 0
    out_of_memory: bool = False
    # Killed for want of memory while within its own limit: the host's fault, not the program's.
    crowded_out: bool = False
    # How many processes the kernel has killed for want of memory, for either reason.
    memory_kills: int = 0
    # Files on disk have just grown past the box's own quota, or have nearly filled the host's disk.
    disk_full: Literal["box", "host"] | None = None


class Exit(NamedTuple):
    """What a back end knows of a command that has ended."""

    exit_code: int | None
    signal: int | None = None
    usage: Usage = Usage()
    wall_seconds: float = 0
    refused_call: str | None = None
    exec_errno: int = 0
    process_limit_reached: bool = False


class Outcome(Struct, frozen=True, kw_only=True):
    """The facts of how a command ended. Exactly one of `exit_code` and `signal` is set."""

    exit_code: int | None
    signal: int | None = None
    exceeded: Limit | None = None
    refused_call: str | None = None
    exec_errno: int = 0
    process_limit_reached: bool = False
    crowded_out: bool = False
    cpu_seconds: float = 0
    wall_seconds: float = 0
    memory_bytes: int = 0

    @property
    def is_clean(self) -> bool:
        return self.exit_code == 0 and self.exceeded is None and self.refused_call is None


class Process(ABC):
    """A command and all that it starts. `limits` is None for one that shares the box's limits.

    A back end supplies the abstract methods, and calls `_finish` once when the command has ended.
    """

    def __init__(
        self, streams: Sequence[Stream], limits: RunLimits | None, sample_seconds: float
    ) -> None:
        self.outcome: Outcome | None = None
        # What it had used at the last check, or at its end.
        self.cpu_seconds = 0.0
        self._limits = limits
        self._captures = [stream for stream in streams if isinstance(stream, Capture)]
        self._sample_seconds = sample_seconds
        if limits and limits.output_file:
            self._sample_seconds = min(sample_seconds, _OUTPUT_FILE_CHECK_SECONDS)
        self._peak_without_output_bytes = 0
        self._stopped_for: Limit | None = None
        self._stopped_at: float | None = None
        self._started_at = time.monotonic()
        # When a Watcher must next look at the limits.
        self.check_at = self._started_at + self._next_check_seconds(0, 0)

    @abstractmethod
    def signal(self, number: int) -> None:
        """Sends a signal to the command and to the processes that it has started."""

    @abstractmethod
    def descriptors(self) -> Collection[int]:
        """Returns the descriptors that become readable when `advance` has work to do."""

    @abstractmethod
    def advance(self, ready: Collection[int] = ()) -> Outcome | None:
        """Takes what the `ready` descriptors hold, without waiting. Returns the outcome, if any.

        Calls `stop("output")` once a capture is over its limit.
        """

    @abstractmethod
    def starved_seconds(self, cpu_seconds: float) -> float:
        """Returns how long it has been ready to run while others had the cores."""

    @abstractmethod
    def is_asleep(self) -> bool:
        """True if it can do nothing until it gets input, or a timer ends."""

    @abstractmethod
    def close(self) -> None:
        """Releases its streams. If it has limits of its own and is still running, kills its box."""

    @abstractmethod
    def _read_usage(self) -> Usage:
        """Returns what it has used so far, with the output file counted as memory."""

    @abstractmethod
    def _stored_bytes(self, path: str) -> int:
        """Returns the room that a file in the working folder takes, or 0 if there is none."""

    def usage(self) -> Usage:
        """Returns what it has used so far."""
        return self._without_output_file(self._read_usage())

    def stop(self, reason: Limit | None = None) -> None:
        """Kills it. The first `reason` counts."""
        if self.outcome is None and self._stopped_at is None:
            self._stopped_for, self._stopped_at = reason, time.monotonic()
            self.signal(signal.SIGKILL)

    def wait(self, cancel: Event | None = None) -> Outcome:
        """Holds it to its limits until it ends. Raises Cancelled soon after `cancel` is set."""
        watcher = Watcher([self], cancel)
        while self.outcome is None:
            watcher.step()
        return self.outcome

    def check(self, now: float, usage: Usage, starved_seconds: float) -> None:
        """Stops it if it has passed a limit of time or memory, and sets the next check's time."""
        if self._stopped_at is not None and now > self._stopped_at + KILL_PATIENCE_SECONDS:
            raise SandboxError("a killed program did not end")
        self.cpu_seconds = usage.cpu_seconds
        elapsed_seconds = now - self._started_at
        # While one of its threads runs, a program is not starved, however many others wait.
        wall_seconds = max(
            elapsed_seconds - starved_seconds, min(usage.cpu_seconds, elapsed_seconds)
        )
        self.check_at = now + self._next_check_seconds(usage.cpu_seconds, wall_seconds)
        if self._limits is None:
            return
        if usage.out_of_memory or usage.crowded_out:
            self.stop("memory")
        elif usage.disk_full == "host":
            raise SandboxError("the host's disk is nearly full")
        elif usage.disk_full:
            self.stop("output")
        elif usage.cpu_seconds > self._limits.cpu_seconds:
            self.stop("cpu")
        elif wall_seconds > self._limits.wall_seconds:
            self.stop("wall")
        elif elapsed_seconds > _MOST_WALL_LIMITS * (self._limits.wall_seconds + 1):
            raise SandboxError("the host is too busy to give the program its time")

    def _next_check_seconds(self, cpu_seconds: float, wall_seconds: float) -> float:
        if self._limits is None:
            return self._sample_seconds
        cpu_left = (self._limits.cpu_seconds - cpu_seconds) / _CORES
        wall_left = self._limits.wall_seconds - wall_seconds
        return max(min(cpu_left, wall_left, self._sample_seconds), _SHORTEST_CHECK_SECONDS)

    def _without_output_file(self, usage: Usage) -> Usage:
        """The kernel charges a scratch file's pages to its writer, so they are taken off here."""
        if self._limits is None or self._limits.output_file is None:
            return usage
        # The file only grows, so the earliest reading after a peak shows that peak best.
        peak_bytes = usage.peak_bytes - self._stored_bytes(self._limits.output_file)
        peak_bytes = max(peak_bytes, self._peak_without_output_bytes)
        self._peak_without_output_bytes = peak_bytes
        is_over = usage.out_of_memory or peak_bytes > self._limits.memory_bytes
        return usage._replace(peak_bytes=peak_bytes, out_of_memory=is_over)

    def _finish(self, ending: Exit) -> None:
        usage = self._without_output_file(ending.usage)
        self.cpu_seconds = usage.cpu_seconds
        exceeded = self._exceeded(usage, ending.signal)
        memory_bytes = usage.peak_bytes
        if exceeded == "memory" and self._limits:
            memory_bytes = max(memory_bytes, self._limits.memory_bytes)
        self.outcome = Outcome(
            exit_code=ending.exit_code,
            signal=ending.signal,
            exceeded=exceeded,
            refused_call=ending.refused_call,
            exec_errno=ending.exec_errno,
            process_limit_reached=ending.process_limit_reached,
            crowded_out=usage.crowded_out,
            cpu_seconds=usage.cpu_seconds,
            wall_seconds=ending.wall_seconds,
            memory_bytes=memory_bytes,
        )

    def _exceeded(self, usage: Usage, killed_by: int | None) -> Limit | None:
        if usage.out_of_memory:
            return "memory"
        if usage.disk_full == "box" or self._stopped_for == "output":
            return "output"
        if killed_by == signal.SIGXFSZ or any(capture.over_limit for capture in self._captures):
            return "output"
        if self._limits and usage.cpu_seconds > self._limits.cpu_seconds:
            return "cpu"
        # A program that ended by itself just before our kill was in time.
        return "wall" if self._stopped_for == "wall" and killed_by == signal.SIGKILL else None

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Watcher:
    """Carries the output of processes that run together, and holds each to its limits."""

    def __init__(self, processes: Sequence[Process], cancel: Event | None = None) -> None:
        self._active = [process for process in processes if process.outcome is None]
        self._cancel = cancel
        self._poll = select.poll()
        self._register()
        self._starved_seconds: dict[Process, float] = {}
        self._earlier_wait_seconds: float | None = None

    def _register(self) -> None:
        for process in self._active:
            for fd in process.descriptors():
                self._poll.register(fd, select.POLLIN)

    def step(self, most_seconds: float = 1, wake_for: Collection[int] = ()) -> None:
        """Waits for something to happen, and deals with it. A readable `wake_for` ends the wait."""
        due = min(process.check_at for process in self._active)
        timeout_seconds = min(max(due - time.monotonic(), 0), most_seconds)
        for fd in wake_for:
            self._poll.register(fd, select.POLLIN)
        ready = dict(self._poll.poll(timeout_seconds * 1000))
        for fd in wake_for:
            self._poll.unregister(fd)
        self._advance(ready)
        if (now := time.monotonic()) >= due:
            if self._cancel is not None and self._cancel.is_set():
                raise Cancelled("cancelled")
            self._check(now)
            self._advance(())  # A check can bring the news that a process has ended.

    def _advance(self, ready: Collection[int]) -> None:
        for process in self._active[:]:
            if (outcome := process.advance(ready)) is None:
                continue
            if outcome.crowded_out:
                raise SandboxError(
                    "the host ran out of memory before the program reached its limit"
                )
            self._active.remove(process)
            self._poll = select.poll()
            self._register()

    def _check(self, now: float) -> None:
        """The processes wait for each other and for this thread.

        So the time that any of them waited for a core is taken off every one's wall clock.
        """
        usages = {process: process.usage() for process in self._active}
        for process, usage in usages.items():
            self._starved_seconds[process] = process.starved_seconds(usage.cpu_seconds)
        waited_seconds = own_wait_seconds()
        if self._earlier_wait_seconds is None:
            self._earlier_wait_seconds = waited_seconds
        waited_seconds += sum(self._starved_seconds.values()) - self._earlier_wait_seconds
        for process, usage in usages.items():
            process.check(now, usage, waited_seconds)
