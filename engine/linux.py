"""Small helpers for the kernel's own files and calls."""

import contextlib
import ctypes
import os
import re
import select
import signal
from pathlib import Path
from typing import NamedTuple

_PR_SET_PDEATHSIG = 1


class MountEntry(NamedTuple):
    root: str
    point: str
    filesystem: str
    options: frozenset[str]


def read_text(path: str, folder_fd: int | None = None) -> str:
    """For files that come in one read; a test reads several, so `open` is too slow."""
    fd = os.open(path, os.O_RDONLY, dir_fd=folder_fd)
    try:
        return os.read(fd, 16_384).decode(errors="replace")
    finally:
        os.close(fd)


def sysctl(name: str) -> str:
    """Returns a kernel setting, or "" if this kernel has none of that name."""
    try:
        return read_text(f"/proc/sys/{name.replace('.', '/')}").strip()
    except OSError:
        return ""


def write_text(path: str, value: object) -> None:
    fd = os.open(path, os.O_WRONLY)
    try:
        os.write(fd, str(value).encode())
    finally:
        os.close(fd)


def read_counters(path: str) -> dict[str, int]:
    words = read_text(path).split()
    return dict(zip(words[::2], map(int, words[1::2]), strict=False))


def mount_table() -> list[MountEntry]:
    entries = []
    with open("/proc/self/mountinfo", errors="surrogateescape") as lines:
        for line in lines:
            before, _, after = line.rstrip("\n").partition(" - ")
            root, point = (_unescape(field) for field in before.split(" ")[3:5])
            filesystem, _, options = after.split(" ", 2)
            entries.append(MountEntry(root, point, filesystem, frozenset(options.split(","))))
    return entries


class MountWatch:
    """Tells when a file system has been mounted or unmounted."""

    def __init__(self) -> None:
        self._fd = os.open("/proc/self/mountinfo", os.O_RDONLY)

    def has_changed(self) -> bool:
        """Whether the mount table has changed since the last call."""
        poll = select.poll()
        poll.register(self._fd, select.POLLPRI)
        return bool(poll.poll(0))

    def close(self) -> None:
        os.close(self._fd)


def _unescape(field: str) -> str:
    if "\\" not in field:
        return field
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), field)


def own_cgroup(controller: str = "") -> str | None:
    """The folder of this process's cgroup: for a v1 controller, or by default for v2."""
    for line in read_text("/proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if controller not in controllers.split(","):
            continue
        for mount in reversed(mount_table()):
            v1 = mount.filesystem == "cgroup" and controller in mount.options
            v2 = mount.filesystem == "cgroup2" and not controller
            if (v1 or v2) and f"{path}/".startswith(mount.root.rstrip("/") + "/"):
                return os.path.normpath(f"{mount.point}/{path.removeprefix(mount.root)}")
    return None


def quota_cores(root: Path = Path("/")) -> float | None:
    """The tightest CPU quota of our cgroup and those above it. `root` is where /sys is."""
    quotas = []
    for own in filter(None, (own_cgroup("cpu"), own_cgroup())):
        for cgroup in (Path(own), *Path(own).parents):
            folder = root / cgroup.relative_to("/")
            for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
                with contextlib.suppress(OSError):
                    quota, period = " ".join(read_text(f"{folder}/{f}") for f in files).split()
                    if quota.isdigit():
                        quotas.append(int(quota) / int(period))
    return min(quotas, default=None)


def die_with_parent(parent_pid: int) -> None:
    """Has the kernel kill this process with its parent, so that it keeps no port or data folder."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent_pid:
        os._exit(1)


def sync_file_system(path: Path) -> None:
    """One call for a tree of many files, where a sync of each would take minutes."""
    fd = os.open(path, os.O_RDONLY)
    try:
        if ctypes.CDLL(None, use_errno=True).syncfs(fd):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    finally:
        os.close(fd)


def writable_bytes(folder: Path) -> int:
    """Returns the room on a folder's disk. One that takes no more files has none."""
    space = os.statvfs(folder)
    has_no_inodes = space.f_files > 0 and not space.f_favail  # Btrfs does not count them.
    return 0 if has_no_inodes else space.f_bavail * space.f_frsize
