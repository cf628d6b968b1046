"""A look at a jail's processes, through the descriptor of its /proc that the runner handed over."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator

from nsjudge.linux import read_text

_TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")
_RUNNER = "1"


class View(ABC):
    """What a box knows of its processes, apart from their limits."""

    @abstractmethod
    def process_count(self) -> int: ...

    @abstractmethod
    def cpu_seconds(self) -> float: ...

    @abstractmethod
    def memory_bytes(self) -> int: ...

    @abstractmethod
    def queue_wait_ns(self) -> dict[str, int]: ...

    @abstractmethod
    def is_asleep(self) -> bool: ...

    @abstractmethod
    def close(self) -> None: ...


class ProcessView(View):
    def __init__(self, proc_fd: int, *, scratch_is_memory: bool = True) -> None:
        self._fd, self._scratch_is_memory = proc_fd, scratch_is_memory

    def close(self) -> None:
        os.close(self._fd)

    def _read(self, path: str) -> str:
        try:
            return read_text(path, self._fd)
        except OSError:  # It has just ended.
            return ""

    def _list(self, path: str) -> list[str]:
        try:
            fd = os.open(path, os.O_RDONLY | os.O_DIRECTORY, dir_fd=self._fd)
        except OSError:
            return []
        try:
            return [name for name in os.listdir(fd) if name.isdigit() and name != _RUNNER]
        except OSError:
            return []
        finally:
            os.close(fd)

    def process_count(self) -> int:
        return len(self._list("."))

    def _threads(self) -> Iterator[str]:
        for pid in self._list("."):
            yield from (f"{pid}/task/{tid}" for tid in self._list(f"{pid}/task"))

    def _stat(self, task: str) -> list[str]:
        """The fields after the name, which a program chooses and may fill with brackets."""
        return self._read(f"{task}/stat").rpartition(")")[2].split()

    def writable_mounts(self) -> set[str]:
        """The jail's mount points that are not read-only."""
        with open(os.open(f"{_RUNNER}/mountinfo", os.O_RDONLY, dir_fd=self._fd), "rb") as lines:
            # Of several mounts at one point, the last covers the others.
            options = dict(line.split(b" ")[4:6] for line in lines)
        return {os.fsdecode(point) for point, held in options.items() if held.startswith(b"rw")}

    def cpu_seconds(self) -> float:
        """Of every process that has run in the jail, but for the runner itself."""
        ticks = sum(map(int, self._stat(_RUNNER)[13:15]))
        ticks += sum(sum(map(int, self._stat(pid)[11:15])) for pid in self._list("."))
        return ticks / _TICKS_PER_SECOND

    def memory_bytes(self) -> int:
        """Memory that no file backs, page tables, and the scratch folders."""
        pids = self._list(".")
        total_kb = 0
        for pid in pids:
            status = self._status(pid)
            # Forks share pages; the slower figure counts each page once.
            rollup = self._read(f"{pid}/smaps_rollup") if len(pids) > 1 else ""
            share_kb = _sum_kb(rollup, "Pss_Anon:", "Pss_Shmem:")
            total_kb += share_kb or _sum_kb(status, "RssAnon:", "RssShmem:")
            total_kb += _sum_kb(status, "VmPTE:", "VmSwap:")
        return total_kb * 1024 + self.scratch_bytes()

    def _status(self, pid: str) -> str:
        # A process whose first thread has ended shows its memory only through the others.
        for tid in self._list(f"{pid}/task"):
            if "\nRssAnon:" in (status := self._read(f"{pid}/task/{tid}/status")):
                return status
        return ""

    def scratch_bytes(self) -> int:
        """Returns the memory that the files in /work and /tmp take."""
        total = 0
        for folder in ("work", "tmp") if self._scratch_is_memory else ():
            try:
                # Both are mount points in a read-only root, so the jail cannot redirect them.
                fd = os.open(f"../{folder}", os.O_PATH, dir_fd=self._fd)
            except OSError:
                continue
            space = os.fstatvfs(fd)
            os.close(fd)
            total += (space.f_blocks - space.f_bfree) * space.f_frsize
        return total

    def queue_wait_ns(self) -> dict[str, int]:
        """For each thread, how long it has been ready to run while others had the cores."""
        figures = {task: self._read(f"{task}/schedstat").split() for task in self._threads()}
        return {task: int(fields[1]) for task, fields in figures.items() if fields}

    def is_asleep(self) -> bool:
        """Whether there is a program, and it can do nothing until something happens."""
        states = {"".join(self._stat(task)[:1]) for task in self._threads()}
        return "S" in states and states <= {"S", "Z"}


def _sum_kb(text: str, *labels: str) -> int:
    return sum(int(line.split()[1]) for line in text.split("\n") if line.startswith(labels))
