"""The host's cgroup around one monitor, and so around all that its guest does."""

import contextlib
import os
from pathlib import Path
from typing import NamedTuple

from nsjudge.linux import read_counters, read_text, write_text
from nsjudge.sandbox.nsjail.meters import Meters, V1Meters

# v1 does not say whose limit caused a kill; huge pages keep the peak a little short of it.
_NEAR_LIMIT_BYTES = 4 << 20


class Memory(NamedTuple):
    """`total_bytes` includes the others, and the kernel's own memory."""

    shared_bytes: int
    private_bytes: int
    cached_bytes: int
    total_bytes: int


class Enclosure:
    """`may_slow` makes `hold_to` possible."""

    def __init__(self, meters: Meters, name: str, *, may_slow: bool = False) -> None:
        self._meters = meters
        self._is_v1 = isinstance(meters, V1Meters)
        parents = dict.fromkeys(("memory", "cpuacct", "pids"), meters.cgroups[0])
        if isinstance(meters, V1Meters):
            parents = {c: path for c, path in meters.parents.items() if c != "cpu" or may_slow}
        self._paths = {controller: f"{path}/{name}" for controller, path in parents.items()}
        self.cgroups = list(dict.fromkeys(self._paths.values()))
        self._limit_bytes = 0
        self._peak_fd: int | None = None
        for cgroup in self.cgroups:
            os.mkdir(cgroup)
        with contextlib.suppress(FileNotFoundError):  # v2 has one since Linux 5.19.
            self._peak_fd = os.open(self._memory_file("max_usage_in_bytes", "peak"), os.O_RDONLY)

    def _memory_file(self, on_v1: str, on_v2: str) -> str:
        return f"{self._paths['memory']}/memory.{on_v1 if self._is_v1 else on_v2}"

    def entrances(self) -> list[str]:
        """Returns the files to which a process with one thread writes "0" to enter."""
        return [f"{path}/{'tasks' if self._is_v1 else 'cgroup.procs'}" for path in self.cgroups]

    def limit(self, memory_bytes: int, threads: int) -> None:
        write_text(f"{self._paths['pids']}/pids.max", threads)
        write_text(self._memory_file("limit_in_bytes", "max"), memory_bytes)
        self._limit_bytes = memory_bytes

    def hold_to(self, cores: float) -> None:
        if "cpu" in self._paths:
            with contextlib.suppress(OSError):  # A cgroup above may have a lower quota.
                write_text(f"{self._paths['cpu']}/cpu.cfs_quota_us", int(cores * 100_000))

    def cpu_seconds(self) -> float:
        if self._is_v1:
            return int(read_text(f"{self._paths['cpuacct']}/cpuacct.usage")) / 1e9
        return read_counters(f"{self._paths['cpuacct']}/cpu.stat")["usage_usec"] / 1e6

    def memory(self) -> Memory:
        counters = read_counters(self._memory_file("stat", "stat"))
        return Memory(
            counters["shmem"],
            counters["rss" if self._is_v1 else "anon"],
            counters["active_file"] + counters["inactive_file"],
            int(read_text(self._memory_file("usage_in_bytes", "current"))),
        )

    def peak_bytes(self) -> int:
        """Returns the highest total, or 0 if the kernel keeps none. v2 cannot `forget_peak`."""
        return 0 if self._peak_fd is None else int(os.pread(self._peak_fd, 32, 0))

    def forget_peak(self) -> None:
        if self._is_v1:
            write_text(self._memory_file("max_usage_in_bytes", ""), 0)

    def kills(self) -> tuple[int, bool]:
        """Returns how many were killed for want of memory, and whether that was at its own limit."""
        events = read_counters(self._memory_file("oom_control", "events"))
        if not self._is_v1:
            return events["oom_kill"], events["oom"] > 0
        return events["oom_kill"], self.peak_bytes() >= self._limit_bytes - _NEAR_LIMIT_BYTES

    def queue_wait_ns(self) -> dict[str, int]:
        """For each thread, how long it has been ready to run while others had the cores."""
        listed = Path(self._paths["pids"], "tasks" if self._is_v1 else "cgroup.threads")
        waits = {}
        for thread in listed.read_text().split():
            with contextlib.suppress(OSError, IndexError):  # It has just ended.
                waits[thread] = int(read_text(f"/proc/{thread}/schedstat").split()[1])
        return waits

    def remove(self) -> None:
        self.abandon()
        for cgroup in self.cgroups:
            self._meters.remove(cgroup)

    def abandon(self) -> None:
        if self._peak_fd is not None:
            os.close(self._peak_fd)
            self._peak_fd = None
