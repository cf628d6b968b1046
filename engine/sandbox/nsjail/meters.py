"""A meter limits and measures one run: with a fresh cgroup, or by sampling where there is none."""

import contextlib
import errno
import itertools
import os
from abc import ABC, abstractmethod
from collections import deque

from nsjudge.linux import read_counters, read_text, write_text
from nsjudge.sandbox.nsjail import delegation
from nsjudge.sandbox.nsjail.procfs import View
from nsjudge.sandbox.process import Usage

# A peak this small includes too little page cache to be worth reading memory.stat for.
_SMALL_BYTES = 2 << 20


class Meter(ABC):
    # A process enters the meter by writing "0" to each of these.
    join_fds: tuple[int, ...] = ()

    @abstractmethod
    def usage(self) -> Usage:
        """What has been used so far."""

    def peak_is_exact(self) -> bool:
        return False

    def hold_to(self, cores: float) -> None:  # noqa: B027
        """Has the kernel keep the processes within a share of the cores, if it can."""

    def set_frozen(self, is_frozen: bool) -> bool:
        """Stops the processes without their noticing, or lets them go on. False if it cannot."""
        return False

    def refused_forks(self) -> int:
        """Returns how often a process or a thread could not start because of the limit."""
        return 0

    def close(self) -> None:
        for fd in self.join_fds:
            os.close(fd)
        self.join_fds = ()


class Meters(ABC):
    """The source of meters for one sandbox."""

    version: str | None = None
    cgroups: tuple[str, ...] = ()
    caps_swap = True
    sample_seconds = 0.05

    def __init__(self) -> None:
        self._busy: deque[str] = deque()

    def open(self) -> None:
        for path in self.cgroups:
            os.mkdir(path)

    def remove(self, cgroup: str) -> bool:
        """When a jail is killed from outside, its processes take a moment longer to go."""
        try:
            os.rmdir(cgroup)
        except OSError as error:
            if error.errno == errno.EBUSY:
                self._busy.append(cgroup)
            return False
        return True

    def close(self) -> None:  # noqa: B027
        """Closes descriptors and nothing else."""

    def remove_busy(self) -> None:
        for _ in range(len(self._busy)):
            self.remove(self._busy.popleft())

    @abstractmethod
    def new(self, memory_bytes: int, processes: int, view: View) -> Meter: ...


def best_meters(name: str) -> Meters:
    if parents := delegation.v1_parents():
        return V1Meters({controller: f"{path}/{name}" for controller, path in parents.items()})
    if parent := delegation.v2_parent():
        return V2Meters(f"{parent}/{name}")
    return SampledMeters()


def _without_page_cache(peak_bytes: int, cgroup: str) -> int:
    """Whoever first reads a toolchain's files is charged for them, which is not the program's use."""
    if peak_bytes <= _SMALL_BYTES:
        return peak_bytes
    counters = read_counters(f"{cgroup}/memory.stat")
    return max(peak_bytes - counters["active_file"] - counters["inactive_file"], 0)


class V2Meters(Meters):
    version = "v2"

    def __init__(self, parent: str) -> None:
        super().__init__()
        self.cgroups = (parent,)
        self._numbers = itertools.count()

    def open(self) -> None:
        super().open()
        parent = self.cgroups[0]
        write_text(f"{parent}/cgroup.subtree_control", "+memory +pids")
        self.caps_swap = os.path.exists(f"{parent}/memory.swap.max")
        if self.caps_swap:
            write_text(f"{parent}/memory.swap.max", 0)
        self.has_peak = os.path.exists(f"{parent}/memory.peak")  # since Linux 5.19

    def new(self, memory_bytes: int, processes: int, view: View) -> Meter:
        path = f"{self.cgroups[0]}/{next(self._numbers)}"
        return _V2Meter(self, path, memory_bytes, processes)


class _V2Meter(Meter):
    def __init__(self, meters: V2Meters, path: str, memory_bytes: int, processes: int) -> None:
        os.mkdir(path)
        write_text(f"{path}/memory.max", memory_bytes)
        write_text(f"{path}/pids.max", processes)
        self.join_fds = (os.open(f"{path}/cgroup.procs", os.O_WRONLY),)
        self._path = path
        self._meters = meters
        self._has_peak = meters.has_peak
        self._sampled_bytes = 0

    def usage(self) -> Usage:
        figure = int(read_text(f"{self._path}/memory.{'peak' if self._has_peak else 'current'}"))
        peak_bytes = _without_page_cache(figure, self._path)
        if not self._has_peak:
            peak_bytes = self._sampled_bytes = max(peak_bytes, self._sampled_bytes)
        events = read_counters(f"{self._path}/memory.events")
        kills, at_own_limit = events["oom_kill"], events["oom"] > 0
        cpu_seconds = read_counters(f"{self._path}/cpu.stat")["usage_usec"] / 1e6
        return Usage(
            cpu_seconds,
            peak_bytes,
            kills > 0 and at_own_limit,
            kills > 0 and not at_own_limit,
            kills,
        )

    def peak_is_exact(self) -> bool:
        return self._has_peak

    def set_frozen(self, is_frozen: bool) -> bool:
        write_text(f"{self._path}/cgroup.freeze", int(is_frozen))
        return True

    def refused_forks(self) -> int:
        return read_counters(f"{self._path}/pids.events")["max"]

    def close(self) -> None:
        super().close()
        self._meters.remove(self._path)


class V1Meters(Meters):
    """Only the memory cgroup has a history, so the other two are made once and used again."""

    version = "v1"

    def __init__(self, parents: dict[str, str]) -> None:
        super().__init__()
        self.cgroups = tuple(dict.fromkeys(parents.values()))
        self.parents = parents
        self.numbers = itertools.count()
        self.spare_slots: list[_V1Slot] = []

    def open(self) -> None:
        super().open()
        write_text(f"{self.parents['memory']}/memory.swappiness", 0)
        # A container may have turned the killer off, and a program would then hang at its limit.
        write_text(f"{self.parents['memory']}/memory.oom_control", 0)
        self.counts_swap = os.path.exists(f"{self.parents['memory']}/memory.memsw.limit_in_bytes")

    def new(self, memory_bytes: int, processes: int, view: View) -> Meter:
        return _V1Meter(self, memory_bytes, processes)

    def close(self) -> None:
        while self.spare_slots:
            self.spare_slots.pop().close()


class _V1Slot:
    """The cpuacct and pids cgroups of one run after another, with their files kept open."""

    def __init__(self, meters: V1Meters) -> None:
        number = next(meters.numbers)
        self.cgroups = cpu, pids = [f"{meters.parents[c]}/{number}" for c in ("cpuacct", "pids")]
        for path in self.cgroups:
            os.mkdir(path)
        with contextlib.ExitStack() as files:

            def opened(path: str, mode: int) -> int:
                files.callback(os.close, fd := os.open(path, mode))
                return fd

            self.join_fds = [opened(f"{path}/tasks", os.O_WRONLY) for path in self.cgroups]
            self._usage_fd = opened(f"{cpu}/cpuacct.usage", os.O_RDWR)
            self._limit_fd = opened(f"{pids}/pids.max", os.O_WRONLY)
            self._events_fd = opened(f"{pids}/pids.events", os.O_RDONLY)
            self.close = files.pop_all().close

    def reset(self, processes: int) -> None:
        os.write(self._limit_fd, b"%d" % processes)
        os.write(self._usage_fd, b"0")

    def cpu_seconds(self) -> float:
        return int(os.pread(self._usage_fd, 64, 0)) / 1e9

    def refusals(self) -> int:
        return int(os.pread(self._events_fd, 64, 0).split()[1])


class _V1Meter(Meter):
    def __init__(self, meters: V1Meters, memory_bytes: int, processes: int) -> None:
        try:
            self._slot = meters.spare_slots.pop()
        except IndexError:
            self._slot = _V1Slot(meters)
        self._meters = meters
        self._memory = f"{meters.parents['memory']}/{next(meters.numbers)}"
        self._limit_bytes = memory_bytes
        self._quota: str | None = None
        try:
            os.mkdir(self._memory)
            write_text(f"{self._memory}/memory.limit_in_bytes", memory_bytes)
            if meters.counts_swap:
                write_text(f"{self._memory}/memory.memsw.limit_in_bytes", memory_bytes)
            self._slot.reset(processes)
            self._earlier_refusals = self._slot.refusals()
            self.join_fds = (os.open(f"{self._memory}/tasks", os.O_WRONLY), *self._slot.join_fds)
        except OSError:
            self._give_back()
            raise

    def usage(self) -> Usage:
        figure = int(read_text(f"{self._memory}/memory.max_usage_in_bytes"))
        kills = read_counters(f"{self._memory}/memory.oom_control")["oom_kill"]
        # v1 does not say whose limit caused a kill; huge pages keep the peak a little short of it.
        at_own_limit = figure >= self._limit_bytes - (4 << 20)
        return Usage(
            self._slot.cpu_seconds(),
            _without_page_cache(figure, self._memory),
            kills > 0 and at_own_limit,
            kills > 0 and not at_own_limit,
            kills,
        )

    def peak_is_exact(self) -> bool:
        return True

    def hold_to(self, cores: float) -> None:
        """A frozen process on v1 outlives its host's death, so here a quota takes the freezer's place."""
        parents = self._meters.parents
        with contextlib.suppress(
            OSError
        ):  # v1 counts the buffers of TCP only once they have a limit.
            write_text(f"{self._memory}/memory.kmem.tcp.limit_in_bytes", self._limit_bytes // 4)
        if "cpu" not in parents:
            return
        self._quota = self._slot.cgroups[0]
        if parents["cpu"] != parents["cpuacct"]:
            self._quota = f"{parents['cpu']}/{next(self._meters.numbers)}"
            os.mkdir(self._quota)
            self.join_fds += (os.open(f"{self._quota}/tasks", os.O_WRONLY),)
        with contextlib.suppress(OSError):  # A cgroup above may have a lower quota.
            write_text(f"{self._quota}/cpu.cfs_quota_us", int(cores * 100_000))

    def refused_forks(self) -> int:
        return self._slot.refusals() - self._earlier_refusals

    def close(self) -> None:
        if self.join_fds:
            for fd in set(self.join_fds) - set(self._slot.join_fds):
                os.close(fd)
            self.join_fds = ()
            if self._quota in self._slot.cgroups:
                with contextlib.suppress(OSError):
                    write_text(f"{self._quota}/cpu.cfs_quota_us", -1)
            elif self._quota:
                self._meters.remove(self._quota)
            self._give_back()

    def _give_back(self) -> None:
        if self._meters.remove(self._memory):
            self._meters.spare_slots.append(self._slot)
            return
        # Processes may still be in it, and so in the other two.
        self._slot.close()
        for cgroup in self._slot.cgroups:
            self._meters.remove(cgroup)


class SampledMeters(Meters):
    """Without cgroups: RLIMIT_NPROC caps processes, and the rest is sampled from /proc."""

    sample_seconds = 0.01

    def new(self, memory_bytes: int, processes: int, view: View) -> Meter:
        return _SampledMeter(memory_bytes, view)


class _SampledMeter(Meter):
    def __init__(self, memory_bytes: int, view: View) -> None:
        self._limit_bytes = memory_bytes
        self._view = view
        self._earlier_cpu_seconds = view.cpu_seconds()
        self._peak_bytes, self._cpu_seconds = 0, 0.0

    def usage(self) -> Usage:
        self._peak_bytes = max(self._peak_bytes, self._view.memory_bytes())
        # The total drops when a child ends that nobody waits for, so the highest reading is kept.
        seen_seconds = self._view.cpu_seconds() - self._earlier_cpu_seconds
        self._cpu_seconds = max(self._cpu_seconds, seen_seconds)
        return Usage(self._cpu_seconds, self._peak_bytes, self._peak_bytes > self._limit_bytes)
