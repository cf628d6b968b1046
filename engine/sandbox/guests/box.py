"""A box whose runner is in a guest. The host's cgroup is its clock."""

import fcntl
import os
import shutil
import signal
import time
from collections.abc import Collection, Sequence
from io import FileIO
from pathlib import Path
from typing import NamedTuple

from nsjudge.errors import SandboxError
from nsjudge.sandbox.guests.connection import GuestConnection, Outgrown
from nsjudge.sandbox.guests.enclosure import Enclosure
from nsjudge.sandbox.guests.files import GuestFiles
from nsjudge.sandbox.guests.monitor import Monitor
from nsjudge.sandbox.nsjail import protocol
from nsjudge.sandbox.nsjail.box import JailProcess, NsjailBox
from nsjudge.sandbox.nsjail.config import Rendered
from nsjudge.sandbox.nsjail.descriptors import Descriptors
from nsjudge.sandbox.nsjail.disks import Disk
from nsjudge.sandbox.nsjail.jails import Jail
from nsjudge.sandbox.nsjail.launch import Identity
from nsjudge.sandbox.nsjail.meters import Meters
from nsjudge.sandbox.nsjail.procfs import View
from nsjudge.sandbox.nsjail.protocol import Operation, Reply
from nsjudge.sandbox.nsjail.seccomp import Filters
from nsjudge.sandbox.process import Exit, Outcome, Usage
from nsjudge.sandbox.spec import BoxSpec, RunLimits
from nsjudge.sandbox.streams import Stream, UnopenedInput


class Site(NamedTuple):
    """What the host sets aside for one monitor. `filters` are for the runner inside."""

    config: Rendered
    filters: Filters
    identity: Identity
    enclosure: Enclosure
    program_folder: Path
    disk: Disk | None


class Guest(Jail):
    """A monitor with its runner, and what the host holds for it. A subclass makes the connections."""

    connection: GuestConnection
    transfers: GuestConnection
    # The rung's name, for messages.
    name: str

    def __init__(self, monitor: Monitor, site: Site) -> None:
        self.monitor, self.enclosure, self._identity = monitor, site.enclosure, site.identity
        self.program_folder, self.disk = site.program_folder, site.disk
        self._folder = site.program_folder.parent

    def failure_to_start(self) -> SandboxError:
        return self.monitor.failure_to_start()

    def hang_up(self) -> None:
        self.monitor.hang_up()
        self.transfers.hang_up()
        shutil.rmtree(self._folder, ignore_errors=True)

    def close(self) -> None:
        self.monitor.close()
        self.enclosure.remove()
        if self.disk:
            self.disk.remove()
        self._close_own()

    def abandon(self) -> None:
        self.monitor.abandon()
        self.enclosure.abandon()
        self._close_own()

    def _close_own(self) -> None:
        self.connection.close()
        self.transfers.close()
        self._identity.release()


class GuestMeters(Meters, View):
    """One guest's source of meters, and its view of its processes."""

    version = "guest"
    # While a run lasts its clock moves in these steps. A monitor is never quite idle, least of all
    # while we look into it, and a sleeping program's clock must be seen to stand still.
    clock_step_seconds = 0.01

    def __init__(self, guest: Guest) -> None:
        super().__init__()
        self._guest = guest

    def start(self) -> None:
        """Called when the runner is ready."""

    def _survey(self) -> tuple[int, ...]:
        try:
            return self._guest.connection.ask(Operation.SURVEY).figures(protocol.SURVEY)
        except Outgrown:
            return 0, 0, 0

    def process_count(self) -> int:
        return self._survey()[0]

    def is_asleep(self) -> bool:
        _, asleep, awake = self._survey()
        return asleep > 0 and not awake

    def cpu_seconds(self) -> float:
        return self._guest.enclosure.cpu_seconds()

    def queue_wait_ns(self) -> dict[str, int]:
        return self._guest.enclosure.queue_wait_ns()

    def note_end(self, report: Reply) -> None:
        """Called when a run that had limits of its own has ended, before the last reading."""


class GuestBox(NsjailBox):
    def __init__(
        self, spec: BoxSpec, guest: Guest, meters: GuestMeters, leaves_no_trace: bool
    ) -> None:
        super().__init__(spec, guest, meters, leaves_no_trace)
        self._guest, self._guest_meters = guest, meters
        self.files = GuestFiles(
            spec, guest.connection, guest.transfers, guest.program_folder, guest.disk
        )

    def wait_ready(self) -> None:
        if self._view is not None:
            return
        try:
            hello, _ = self._connection.next_reply()
        except SandboxError:
            raise self._guest.failure_to_start() from None
        self._view = self._guest_meters
        self._guest_meters.start()
        self._fork_server_bytes = hello.peak_resident_kb * 1024

    def _new_process(
        self,
        number: int,
        streams: Sequence[Stream],
        descriptors: Descriptors,
        limits: RunLimits | None,
    ) -> JailProcess:
        if any(map(_is_only_a_path, streams)):
            raise SandboxError(
                f"the isolation {self._guest.name} cannot give a program a pipe that it opens by "
                "name, as an interactor with the protocol cms needs: judge this problem on nsjail"
            )
        return _GuestProcess(self, number, streams, descriptors, limits)

    def is_alive(self) -> bool:
        return self._guest.monitor.is_alive() and not (self._is_killed and self._view is None)

    def kill(self, *, wait: bool = False) -> None:
        self._is_killed = True
        self._guest.hang_up()
        if wait:
            self._guest.monitor.wait()


def _is_only_a_path(stream: Stream) -> bool:
    is_file = isinstance(stream, FileIO | UnopenedInput)
    return is_file and bool(fcntl.fcntl(stream.fileno(), fcntl.F_GETFL) & os.O_PATH)  # type: ignore[union-attr]


class _GuestProcess(JailProcess):
    _box: GuestBox
    # The monitor's threads have waited before this run, so the first reading counts for nothing.
    _earlier_waits_ns: dict[str, int] | None = None

    def advance(self, ready: Collection[int] = ()) -> Outcome | None:
        try:
            return super().advance(ready)
        except Outgrown:
            self._box._running.discard(self._number)
            self._read_last_output()
            elapsed_seconds = time.monotonic() - self._started_at
            self._finish(Exit(None, signal.SIGKILL, self._box.usage(), elapsed_seconds))
            return self.outcome

    def _read_usage(self) -> Usage:
        usage, step_seconds = super()._read_usage(), self._box._guest_meters.clock_step_seconds
        return usage._replace(cpu_seconds=usage.cpu_seconds // step_seconds * step_seconds)

    def _final_usage(self, report: Reply) -> Usage:
        if self._limits is None:
            # Only the guest can tell one run from another, and its clock may run ahead.
            cpu_seconds = min(report.cpu_ns / 1e9, self._box.usage().cpu_seconds)
            return Usage(cpu_seconds, report.peak_resident_kb * 1024)
        self._box._guest_meters.note_end(report)
        return self._box.usage()

    def starved_seconds(self, cpu_seconds: float) -> float:
        waits_ns = self._view.queue_wait_ns()
        earlier = self._earlier_waits_ns = self._earlier_waits_ns or waits_ns
        grown_ns = {thread: ns - earlier.get(thread, 0) for thread, ns in waits_ns.items()}
        return self._waits.seconds(grown_ns, cpu_seconds)
