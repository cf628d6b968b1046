"""A jail with one meter for all that runs in it. Its processes can be paused and slowed down."""

import contextlib
import os
import select
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from typing import Literal

from nsjudge.errors import Cancelled, SandboxError
from nsjudge.sandbox import Command, Jail, RunLimits, protocol
from nsjudge.sandbox.meters import Usage
from nsjudge.sandbox.run import start

# `crowded`: the host itself ran out of memory. `restless`: a process ran while it was paused.
Trouble = Literal["memory", "crowded", "restless"]
_KILL_PATIENCE_SECONDS = 60
# CPU time that may be saved up, and the most that may be owed, in seconds of each core.
_BURST_SECONDS = 0.25
_MOST_DEBT_SECONDS = 10
# A process stops only when its system call returns, which may take a moment.
_RESTLESS_SECONDS = 0.5


class Cell:
    """Threads take turns at the jail's socket; once it is closed they get Cancelled."""

    def __init__(self, jail: Jail, limits: RunLimits, cores: float) -> None:
        self.limits = limits
        self.fd = jail.fileno()
        self.has_cgroup = jail.meters.version is not None
        # Set once the jail itself has failed.
        self.failure: str | None = None
        self._jail, self._cores = jail, cores
        self._lock = threading.RLock()
        self._is_closed = False
        self._meter = jail.meters.new(limits.memory_bytes, limits.processes, jail.view)
        self.check_seconds = self._meter.check_seconds
        self._usage = Usage(0, 0, False)
        self._checked_at = time.monotonic()
        self._credit_seconds = _BURST_SECONDS * cores
        self._is_paused = False
        self._cpu_when_paused: float | None = None
        self.cpu_seconds = 0.0

    @contextlib.contextmanager
    def held(self) -> Iterator[Jail]:
        with self._lock:
            if self._is_closed:
                raise Cancelled("the jail is closed")
            try:
                yield self._jail
            except SandboxError as error:
                self.failure = self.failure or error.message
                raise

    @property
    def peak_bytes(self) -> int:
        return self._usage.peak_bytes

    def process_limit_reached(self) -> bool:
        with self.held():
            return self._meter.process_limit_reached()

    def start(self, command: Command, streams: Sequence[int], number: int, *, alone: bool) -> None:
        with self.held() as jail:
            start(jail, command, self.limits, streams, self._meter, number=number, alone=alone)

    def signal(self, number: int, run: int = protocol.EVERY_RUN) -> None:
        with self.held() as jail:
            jail.signal(number, run)

    def listen(self, seconds: float = 0) -> None:
        """Takes a message from the runner, unless another thread has been quicker."""
        with self.held() as jail:
            if is_readable(self.fd, seconds):
                jail.receive()

    def report(self, number: int) -> protocol.Reply | None:
        """How a run has ended, once only."""
        if (report := self._jail.ended.pop(number, None)) is not None:
            self._jail.running.discard(number)
            if report.error:
                raise SandboxError(f"the runner could not start a run: {os.strerror(report.error)}")
        return report

    def kill(self, number: int, *, with_all_others: bool = False) -> protocol.Reply:
        self.signal(signal.SIGKILL, protocol.EVERY_RUN if with_all_others else number)
        deadline = time.monotonic() + _KILL_PATIENCE_SECONDS
        while (report := self.report(number)) is None:
            if time.monotonic() > deadline:
                self.failure = "a killed program did not end"
                raise SandboxError(self.failure)
            self.listen(0.05)
        return report

    def pause(self) -> None:
        if not self._is_paused:
            self.signal(signal.SIGSTOP)
            self._is_paused, self._cpu_when_paused = True, None

    def resume(self) -> None:
        if self._is_paused:
            self.signal(signal.SIGCONT)
            self._is_paused = False

    def debt_seconds(self) -> float:
        """How long its processes must yet rest to be within their share of the cores."""
        rested_seconds = time.monotonic() - self._checked_at
        return max(-self._credit_seconds / self._cores - rested_seconds, 0)

    def check(self) -> Trouble | None:
        """Reads the meter, and tells what has gone wrong since the last reading."""
        with self.held():
            before, usage, now = self._usage, self._meter.usage(), time.monotonic()
        spent_seconds = max(usage.cpu_seconds - before.cpu_seconds, 0)
        credit = self._credit_seconds + self._cores * (now - self._checked_at) - spent_seconds
        self._credit_seconds = min(
            max(credit, -_MOST_DEBT_SECONDS * self._cores), _BURST_SECONDS * self._cores
        )
        self._usage, self._checked_at = usage, now
        self.cpu_seconds += spent_seconds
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

    def renew_meter(self) -> None:
        """For when all its processes are dead. A meter does not forget that memory ran out."""
        with self.held() as jail:
            old = self._meter
            self._meter = jail.meters.new(
                self.limits.memory_bytes, self.limits.processes, jail.view
            )
            self._usage = Usage(0, 0, False)
            old.close()

    def close(self) -> None:
        """When this returns, nothing in the jail is alive."""
        self._jail.stop()  # which frees a thread that is waiting for the runner
        with self._lock:
            self._jail.wait_gone()
            self.let_go()

    def let_go(self) -> None:
        with self._lock:
            if not self._is_closed:
                self._is_closed = True
                self._meter.close()


def is_readable(fd: int, seconds: float = 0) -> bool:
    poll = select.poll()
    poll.register(fd, select.POLLIN)
    return bool(poll.poll(seconds * 1000))
