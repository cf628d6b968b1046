"""A box that is one jail: its runs, and the cgroups that limit and measure them."""

import contextlib
import os
import select
import signal
from collections.abc import Collection, Sequence
from typing import BinaryIO, NamedTuple

from nsjudge.errors import SandboxError
from nsjudge.sandbox import syscalls
from nsjudge.sandbox.interface import Box
from nsjudge.sandbox.nsjail import protocol
from nsjudge.sandbox.nsjail.descriptors import Descriptors
from nsjudge.sandbox.nsjail.files import JailFiles
from nsjudge.sandbox.nsjail.jails import Jail
from nsjudge.sandbox.nsjail.launch import EXIT_PATIENCE_SECONDS
from nsjudge.sandbox.nsjail.meters import Meter, Meters
from nsjudge.sandbox.nsjail.procfs import ProcessView, View
from nsjudge.sandbox.nsjail.protocol import Operation, Reply
from nsjudge.sandbox.process import Exit, Outcome, Process, Usage
from nsjudge.sandbox.spec import BoxSpec, Command, RunLimits
from nsjudge.sandbox.starvation import Waits
from nsjudge.sandbox.streams import Stream

# Far more than a pipe holds. A guest could go on writing after it has reported a run's end.
_MOST_LAST_READS = 1024

# With less, a program could not start.
_LEAST_ROOM_BYTES = 1 << 20


class _Account(NamedTuple):
    """Limits, and the meter that holds the processes under them."""

    limits: RunLimits
    meter: Meter
    # The fork server's size. A fork shares those pages, and its cgroup is not charged for them.
    uncharged_bytes: int = 0


class NsjailBox(Box):
    def __init__(self, spec: BoxSpec, jail: Jail, meters: Meters, leaves_no_trace: bool) -> None:
        self.spec = spec
        self.files = JailFiles(jail.connection, jail.program_folder, jail.disk)
        self._jail, self._connection, self._meters = jail, jail.connection, meters
        self._leaves_no_trace = leaves_no_trace and not (spec.uses_disk or spec.is_machine)
        self._fork_server_bytes = 0
        # Both come with the runner's first message.
        self._view: View | None = None
        self._runner_pidfd: int | None = None
        self._is_killed = False
        self._account: _Account | None = None
        self._running: set[int] = set()

    def wait_ready(self) -> None:
        if self._view is not None:
            return
        try:
            hello, (proc_fd, self._runner_pidfd) = self._connection.next_reply()
        except SandboxError:
            raise self._jail.failure_to_start() from None
        self._view = view = ProcessView(proc_fd, scratch_is_memory=not self.spec.uses_disk)
        self._fork_server_bytes = hello.peak_resident_kb * 1024
        self._jail.check_mounts(view)

    def share_limits(self, limits: RunLimits) -> None:
        self._open_account(limits)

    def _open_account(self, limits: RunLimits, uncharged_bytes: int = 0) -> None:
        assert self._view is not None
        self._close_account()
        room_bytes = max(limits.memory_bytes - uncharged_bytes, _LEAST_ROOM_BYTES)
        if limits.output_file:
            room_bytes += limits.file_bytes
        meter = self._meters.new(room_bytes, limits.processes, self._view)
        self._account = _Account(limits, meter, uncharged_bytes)
        if limits.cores:
            meter.hold_to(limits.cores)

    def _close_account(self) -> None:
        if self._account is not None:
            account, self._account = self._account, None
            account.meter.close()

    def start(
        self, command: Command, streams: Sequence[Stream], limits: RunLimits | None = None
    ) -> Process:
        descriptors = Descriptors(streams)
        try:
            if self._jail.disk:
                self._jail.disk.forgive_growth()
            if limits is not None:
                is_uncharged = command.fork and self._meters.version is not None
                self._open_account(limits, self._fork_server_bytes if is_uncharged else 0)
            assert self._account is not None, "call share_limits first, or give limits"
            number = next(n for n in range(protocol.MAX_RUNS) if n not in self._running)
            process = self._new_process(number, streams, descriptors, limits)
            join_fds = self._account.meter.join_fds
            request = protocol.run_request(
                number, command, self._account.limits, streams, limits is not None, join_fds
            )
            self._connection.untouched = False
            self._running.add(number)
            self._connection.send(request, [*descriptors.given, *join_fds])
        except BaseException:
            descriptors.close()
            raise
        return process

    def _new_process(
        self,
        number: int,
        streams: Sequence[Stream],
        descriptors: Descriptors,
        limits: RunLimits | None,
    ) -> "JailProcess":
        return JailProcess(self, number, streams, descriptors, limits)

    def usage(self) -> Usage:
        if self._account is None:
            return Usage()
        usage = self._account.meter.usage()
        if self._jail.disk:
            usage = usage._replace(disk_full=self._jail.disk.newly_full())
        limits, uncharged_bytes = self._account.limits, self._account.uncharged_bytes
        usage = usage._replace(peak_bytes=usage.peak_bytes + uncharged_bytes)
        # A cgroup that was given more room than the limit leaves does not enforce that limit.
        is_loose = limits.memory_bytes - uncharged_bytes < _LEAST_ROOM_BYTES
        if is_loose and not limits.output_file and usage.peak_bytes > limits.memory_bytes:
            return usage._replace(out_of_memory=True)
        return usage

    def resident_bytes(self) -> int:
        assert self._view is not None
        return self._view.memory_bytes()

    def signal(self, number: int) -> None:
        self._connection.signal(number)

    def set_paused(self, is_paused: bool) -> None:
        if not (self._account and self._account.meter.set_frozen(is_paused)):
            self.signal(signal.SIGSTOP if is_paused else signal.SIGCONT)

    def kill_marked(self, marks: range) -> None:
        self._connection.ask(Operation.KILL_MARKED, number=marks.start, run=len(marks))

    def process_count(self) -> int:
        assert self._view is not None
        return self._view.process_count()

    def pid_of(self, process: Process) -> int:
        assert isinstance(process, JailProcess)
        return self._connection.ask(Operation.PID, run=process._number).number

    def pack_changes(self, target: BinaryIO) -> None:
        assert self._jail.disk is not None and self.spec.root is not None
        self._jail.disk.pack_changes(target)

    def fileno(self) -> int:
        return self._connection.fileno()

    def listen(self) -> None:
        self._connection.receive()

    def reset(self) -> bool:
        if self._running or not self._leaves_no_trace:
            return False
        if not self._connection.untouched:
            with contextlib.suppress(OSError):
                self._connection.ask(Operation.RESET)
                self._connection.untouched = True
        return self._connection.untouched

    def is_alive(self) -> bool:
        if self._runner_pidfd is None:  # Nothing has run in it yet.
            return not (self._is_killed or _polls(self.fileno(), select.POLLHUP, 0))
        return not _polls(self._runner_pidfd, select.POLLIN, 0)

    def kill(self, *, wait: bool = False) -> None:
        self._is_killed = True
        self._jail.hang_up()
        if self._runner_pidfd is None:
            return
        # The kernel ends a PID 1 only after every other process in its namespace.
        with contextlib.suppress(ProcessLookupError):
            signal.pidfd_send_signal(self._runner_pidfd, signal.SIGKILL)
        if wait:
            _polls(self._runner_pidfd, select.POLLIN, EXIT_PATIENCE_SECONDS)

    def close(self) -> None:
        self.kill(wait=True)
        self._close_account()
        self._close_handles()
        self._jail.close()

    def abandon(self) -> None:
        self._close_handles()
        self._jail.abandon()

    def _close_handles(self) -> None:
        if self._view is not None and self._runner_pidfd is not None:
            self._view.close()
            os.close(self._runner_pidfd)
            self._runner_pidfd = None


def _polls(fd: int, events: int, seconds: float) -> bool:
    poll = select.poll()
    poll.register(fd, events)
    return bool(poll.poll(seconds * 1000))


class JailProcess(Process):
    """One of the runner's runs. It is a part of its box, and so uses the box's own fields."""

    def __init__(
        self,
        box: NsjailBox,
        number: int,
        streams: Sequence[Stream],
        descriptors: Descriptors,
        limits: RunLimits | None,
    ) -> None:
        super().__init__(streams, limits, box._meters.sample_seconds)
        assert box._view is not None and box._account is not None
        self._box, self._number, self._descriptors = box, number, descriptors
        self._connection, self._view, self._meter = box._connection, box._view, box._account.meter
        self._earlier_refused_forks = 0 if limits else self._meter.refused_forks()
        self._waits = Waits()

    def signal(self, number: int) -> None:
        if self.outcome is None:
            self._connection.signal(number, self._number)

    def descriptors(self) -> Collection[int]:
        return [self._connection.fileno(), *self._descriptors.pipes]

    def advance(self, ready: Collection[int] = ()) -> Outcome | None:
        if self.outcome is not None:
            return self.outcome
        for fd, capture in self._descriptors.pipes.items():
            if fd in ready and self._descriptors.read(fd) and capture.over_limit:
                self.stop("output")
        if self._connection.fileno() in ready:
            self._connection.receive()
        if (report := self._connection.ended.pop(self._number, None)) is not None:
            self._take_report(report)
        return self.outcome

    def _take_report(self, report: Reply) -> None:
        self._box._running.discard(self._number)
        self._connection.untouched = bool(report.untouched)
        if report.error:
            raise SandboxError(f"the runner could not start a run: {os.strerror(report.error)}")
        self._read_last_output()
        status = report.wait_status
        killed_by = os.WTERMSIG(status) if os.WIFSIGNALED(status) else None
        ending = Exit(
            exit_code=None if killed_by else os.WEXITSTATUS(status),
            signal=killed_by,
            usage=self._final_usage(report),
            wall_seconds=report.wall_ns / 1e9,
            refused_call=_refused_call(report.refused_call, killed_by),
            exec_errno=report.exec_error,
            process_limit_reached=status != 0
            and (
                bool(report.was_at_process_limit)
                or self._meter.refused_forks() > self._earlier_refused_forks
            ),
        )
        self._finish(ending)

    def _read_last_output(self) -> None:
        for fd, capture in self._descriptors.pipes.items():
            for _ in range(_MOST_LAST_READS):
                if capture.over_limit or not self._descriptors.read(fd):
                    break

    def _final_usage(self, report: Reply) -> Usage:
        """Joins the meter's reading and the runner's, which is all there is under shared limits."""
        usage = self._box.usage() if self._limits else Usage()
        usage = usage._replace(cpu_seconds=max(usage.cpu_seconds, report.cpu_ns / 1e9))
        if self._limits and self._meter.peak_is_exact():
            return usage
        resident_bytes = report.peak_resident_kb * 1024
        # Without a cgroup, a peak between two samples shows only here.
        is_over = self._limits and not self._meter.join_fds
        is_over = is_over and self._limits and resident_bytes > self._limits.memory_bytes
        return usage._replace(
            peak_bytes=max(usage.peak_bytes, resident_bytes),
            out_of_memory=usage.out_of_memory or bool(is_over),
        )

    def starved_seconds(self, cpu_seconds: float) -> float:
        return self._waits.seconds(self._view.queue_wait_ns(), cpu_seconds)

    def is_asleep(self) -> bool:
        return self._view.is_asleep()

    def _read_usage(self) -> Usage:
        return self._box.usage()

    def _stored_bytes(self, path: str) -> int:
        try:
            return self._box.files.status(path).stored_bytes
        except OSError:
            return 0

    def close(self) -> None:
        self._descriptors.close()
        if self._limits is None:
            return
        if self._number in self._box._running:
            self._box.kill(wait=True)
        self._box._close_account()


def _refused_call(number: int, killed_by: int | None) -> str | None:
    if number >= 0:
        return syscalls.call_name(number)
    # The kernel itself kills for a call of another ABI, and for any where there is no listener.
    return "that the kernel did not name" if killed_by == signal.SIGSYS else None
