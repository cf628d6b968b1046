"""A program's memory on gVisor, which enforces no limit itself.

gVisor keeps its programs' pages and scratch files in one file, which the host counts as shared
memory. So a run's use is how far that has grown. It is sampled, and the host's own limit stands
somewhat above the run's, where it ends the whole box.
"""

import contextlib
import time

from nsjudge.sandbox.guests.box import Guest, GuestMeters
from nsjudge.sandbox.guests.enclosure import Memory
from nsjudge.sandbox.nsjail.meters import Meter
from nsjudge.sandbox.nsjail.procfs import View
from nsjudge.sandbox.nsjail.protocol import Operation, Reply
from nsjudge.sandbox.process import Usage
from nsjudge.sandbox.spec import BoxSpec

# How far gVisor's own heap may grow for free. Beyond that it holds the program's pipes and sockets.
_OWN_SHARE_BYTES = 32 << 20
_BACKSTOP_FACTOR, _BACKSTOP_BYTES = 1.5, 48 << 20
# gVisor gives memory back a moment after it is freed, so a reading counts once it has lasted.
_LASTING_SECONDS = 0.02
_RELEASE_PATIENCE_SECONDS = 0.25
_UNRELEASED_BYTES = 1 << 20
# Between runs there must be room for gVisor, a fork server's modules, and full scratch folders.
_IDLE_BYTES = 2 << 30
_OWN_THREADS, _THREADS_PER_PROCESS = 512, 16


class GvisorMeters(GuestMeters):
    sample_seconds = 0.025

    def __init__(self, spec: BoxSpec, guest: Guest) -> None:
        super().__init__(guest)
        self._idle_bytes = _IDLE_BYTES + (0 if spec.uses_disk else 3 * spec.scratch_mb << 20)
        self._meter: _GvisorMeter | None = None
        self.when_new = Memory(0, 0, 0, 0)
        self.was_exceeded = False
        self.relax()

    def relax(self) -> None:
        with contextlib.suppress(OSError):  # It holds more than that, and so keeps the last limit.
            self._guest.enclosure.limit(self._idle_bytes, _OWN_THREADS * 8)

    def start(self) -> None:
        self.when_new = self._guest.enclosure.memory()

    def new(self, memory_bytes: int, processes: int, view: View) -> Meter:
        self._meter = _GvisorMeter(self, self._guest, memory_bytes, processes)
        return self._meter

    def memory_bytes(self) -> int:
        return _held_bytes(self._guest.enclosure.memory(), self.when_new._replace(shared_bytes=0))

    def note_end(self, report: Reply) -> None:
        assert self._meter is not None
        self._meter.note_peak(report.peak_resident_kb * 1024)

    def share(self) -> None:
        """From now on the limit is for lasting processes, of which the largest dies at it."""
        assert self._meter is not None
        self._meter.is_shared = True

    def has_outgrown(self) -> bool:
        """True if the host has ended the box because a run with limits of its own passed them."""
        return self._meter is not None and self._meter.has_outgrown()

    def has_released(self) -> bool:
        """Waits a moment for the memory of ended runs to come back. False if it does not."""
        deadline = time.monotonic() + _RELEASE_PATIENCE_SECONDS
        while _held_bytes(self._guest.enclosure.memory(), self.when_new) > _UNRELEASED_BYTES:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.001)
        return True


def _held_bytes(now: Memory, before: Memory) -> int:
    beyond_own_share = now.private_bytes - before.private_bytes - _OWN_SHARE_BYTES
    return max(now.shared_bytes - before.shared_bytes, 0) + max(beyond_own_share, 0)


class _GvisorMeter(Meter):
    def __init__(
        self, meters: GvisorMeters, guest: Guest, limit_bytes: int, processes: int
    ) -> None:
        self._meters, self._guest, self._limit_bytes = meters, guest, limit_bytes
        self._enclosure = enclosure = guest.enclosure
        self._before = before = enclosure.memory()
        room_bytes = int(limit_bytes * _BACKSTOP_FACTOR) + _BACKSTOP_BYTES
        threads = _OWN_THREADS + _THREADS_PER_PROCESS * processes
        enclosure.limit(before.total_bytes - before.cached_bytes + room_bytes, threads)
        enclosure.forget_peak()
        self._earlier_cpu_seconds = enclosure.cpu_seconds()
        self._sampled_bytes, self._sampled_at = 0, time.monotonic()
        self._peak_bytes = self._kills = 0
        self._is_closed = self._has_outgrown = self.is_shared = False

    def hold_to(self, cores: float) -> None:
        self._enclosure.hold_to(cores)

    def has_outgrown(self) -> bool:
        if not (self._has_outgrown or self._is_closed or self.is_shared):
            kills, at_own_limit = self._enclosure.kills()
            self._has_outgrown = kills > 0 and at_own_limit
        return self._has_outgrown

    def note_peak(self, resident_bytes: int) -> None:
        """Finds a peak between two samples. Each of the two figures can only be too high.

        gVisor's counts untouched pages and mapped files, and the host's what gVisor itself took.
        """
        now = self._enclosure.memory()
        others_bytes = now.total_bytes - now.shared_bytes + self._before.shared_bytes
        hosts_bytes = max(self._enclosure.peak_bytes(), now.total_bytes) - others_bytes
        self._peak_bytes = max(self._peak_bytes, min(resident_bytes, hosts_bytes))

    def _sample(self) -> None:
        if (now := time.monotonic()) - self._sampled_at < _LASTING_SECONDS:
            return
        held_bytes = _held_bytes(self._enclosure.memory(), self._before)
        lasting_bytes = min(held_bytes, self._sampled_bytes)
        self._sampled_bytes, self._sampled_at = held_bytes, now
        if self.is_shared and lasting_bytes > self._limit_bytes:
            lasting_bytes, self._sampled_bytes = self._limit_bytes, 0
            with contextlib.suppress(ProcessLookupError):
                self._guest.connection.ask(Operation.KILL_LARGEST)
                self._kills += 1
                self._sampled_at += _RELEASE_PATIENCE_SECONDS
        self._peak_bytes = max(self._peak_bytes, lasting_bytes)

    def usage(self) -> Usage:
        self._sample()
        kills, at_own_limit = self._enclosure.kills()
        if kills:  # Whichever of its processes it has lost, gVisor cannot go on.
            self._guest.monitor.hang_up()
        is_over = self._peak_bytes > self._limit_bytes or self._kills > 0
        is_over |= kills > 0 and at_own_limit
        self._meters.was_exceeded |= is_over
        return Usage(
            self._enclosure.cpu_seconds() - self._earlier_cpu_seconds,
            self._peak_bytes,
            is_over,
            kills > 0 and not at_own_limit,
            kills + self._kills,
        )

    def close(self) -> None:
        self._is_closed = True
        self._meters.relax()
