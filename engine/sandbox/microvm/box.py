"""A box that is one virtual machine. The guest's cgroup holds a run's memory and processes."""

import os
import socket
import stat
import time
from collections.abc import Sequence

from nsjudge.errors import SandboxError
from nsjudge.sandbox.guests.box import Guest, GuestBox, GuestMeters, Site
from nsjudge.sandbox.guests.connection import GuestConnection
from nsjudge.sandbox.guests.monitor import Monitor
from nsjudge.sandbox.microvm import frames
from nsjudge.sandbox.microvm.link import Link
from nsjudge.sandbox.nsjail import protocol
from nsjudge.sandbox.nsjail.box import JailProcess
from nsjudge.sandbox.nsjail.descriptors import Descriptors
from nsjudge.sandbox.nsjail.meters import Meter
from nsjudge.sandbox.nsjail.procfs import View
from nsjudge.sandbox.nsjail.protocol import Operation
from nsjudge.sandbox.process import Usage
from nsjudge.sandbox.spec import BoxSpec, RunLimits
from nsjudge.sandbox.streams import Stream

# A peak this small includes too little page cache to take off.
_SMALL_BYTES = 2 << 20


class _Machine(Guest):
    name = "microvm"

    def __init__(self, monitor: Monitor, site: Site, jail_config: str) -> None:
        super().__init__(monitor, site)
        # Its /program is in the guest's memory.
        self.program_folder = None
        start = frames.START.pack(*divmod(time.time_ns(), 10**9), os.urandom(32))
        first = frames.frame(frames.Kind.START, 0, start + jail_config.encode())
        policy = site.filters.call_policy + site.filters.bpf
        request = protocol.request(Operation.FILTER, policy, option=protocol.IN_MICROVM)
        self.link = Link(monitor.line, first + frames.frame(frames.Kind.MESSAGE, 0, request))
        self.connection = GuestConnection(self.link.ours, lambda: self.link.fault or monitor.log())
        self.transfers = self.connection

    def close(self) -> None:
        self.monitor.hang_up()
        self.link.wait()
        super().close()

    def abandon(self) -> None:
        self.link.abandon()
        super().abandon()


class MachineMeters(GuestMeters):
    # Each reading interrupts the guest, and costs its program a little time.
    sample_seconds = 0.1
    clock_step_seconds = 0.05

    def new(self, memory_bytes: int, processes: int, view: View) -> Meter:
        return _MachineMeter(self._guest, memory_bytes, processes)

    def memory_bytes(self) -> int:
        _, current_bytes, cached_bytes, *_ = _figures(self._guest)
        return max(current_bytes - cached_bytes, 0)


def _figures(guest: Guest) -> tuple[int, ...]:
    return guest.connection.ask(Operation.USAGE).figures(frames.USAGE)


class _MachineMeter(Meter):
    def __init__(self, guest: Guest, memory_bytes: int, processes: int) -> None:
        self._guest = guest
        guest.connection.send(
            protocol.request(Operation.LIMIT, option=processes, number=memory_bytes)
        )
        self.restart_clock()
        self._refused_forks = 0

    def restart_clock(self) -> None:
        self._earlier_cpu_seconds = self._guest.enclosure.cpu_seconds()

    def usage(self) -> Usage:
        cpu_seconds = self._guest.enclosure.cpu_seconds() - self._earlier_cpu_seconds
        peak_bytes, _, cached_bytes, kills, times_at_limit, self._refused_forks = _figures(
            self._guest
        )
        if kills and not times_at_limit:
            raise SandboxError(
                "the microVM ran out of memory before the program reached its limit: raise the "
                "setting microvm_memory_mb"
            )
        if peak_bytes > _SMALL_BYTES:
            peak_bytes = max(peak_bytes - cached_bytes, 0)
        return Usage(cpu_seconds, peak_bytes, kills > 0, memory_kills=kills)

    def refused_forks(self) -> int:
        """As of the last reading."""
        return self._refused_forks


class MicrovmBox(GuestBox):
    def __init__(self, spec: BoxSpec, monitor: Monitor, site: Site, jail_config: str) -> None:
        self._machine = machine = _Machine(monitor, site, jail_config)
        super().__init__(spec, machine, MachineMeters(machine), site.filters.leaves_no_trace)

    def _new_process(
        self,
        number: int,
        streams: Sequence[Stream],
        descriptors: Descriptors,
        limits: RunLimits | None,
    ) -> JailProcess:
        if any(isinstance(stream, socket.socket) for stream in streams):
            raise SandboxError("the isolation microvm cannot give a program a socket")
        if limits and self._account and isinstance(meter := self._account.meter, _MachineMeter):
            self._send_ahead(descriptors.given)
            meter.restart_clock()
        self._machine.link.captured |= {os.fstat(fd).st_ino for fd in descriptors.pipes}
        return super()._new_process(number, streams, descriptors, limits)

    def _send_ahead(self, fds: Sequence[int]) -> None:
        """Waits until the guest has a run's files. Carrying them is none of the program's work."""
        files = [fd for fd in fds if stat.S_ISREG(os.fstat(fd).st_mode)]
        self._connection.send(protocol.request(Operation.USAGE), files)
        self._connection.next_reply()
