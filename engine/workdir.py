"""Each sandbox's folder and cgroups, and the removal of those whose process has died."""

import contextlib
import fcntl
import os
import shutil
import stat
import subprocess
import time
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from nsjudge import jails, locks
from nsjudge.errors import SandboxError

PREFIX = "nsjudge-"
_CGROUP_LIST = "cgroups"


class OwnedFolder:
    """A folder that is locked for as long as its process lives."""

    def __init__(self, root: Path) -> None:
        _make_root(root)
        self.path = root / f"{PREFIX}{os.getpid()}-{os.urandom(4).hex()}"
        with locks.holding(root / "sweep.lock"):
            self.path.mkdir()
            self._fd = os.open(self.path, os.O_RDONLY | os.O_DIRECTORY)
            fcntl.flock(self._fd, fcntl.LOCK_EX)
        self.path.chmod(0o711)

    def note_cgroups(self, cgroups: Iterable[str]) -> None:
        """Call before making them, so that a kill at any moment leaves none unlisted."""
        (self.path / _CGROUP_LIST).write_text("\n".join(cgroups))

    def remove(self) -> None:
        _remove(self.path, patience_seconds=2)
        self.abandon()

    def abandon(self) -> None:
        os.close(self._fd)


def _make_root(root: Path) -> None:
    try:
        with contextlib.suppress(FileExistsError):
            root.mkdir(parents=True)
            root.chmod(0o711)
        status = root.lstat()
    except OSError as error:
        raise SandboxError(f"work_dir {root}: {error.strerror}") from None
    # It is usually in /tmp, where another user may have got there first.
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid() or status.st_mode & 0o022:
        raise SandboxError(f"work_dir {root} must be a folder that only this user can write to")
    if os.statvfs(root).f_flag & os.ST_NOEXEC:
        raise SandboxError(f"work_dir {root} is mounted noexec: set it to another folder")


def sweep(root: Path) -> None:
    """Removes what dead sandboxes left. Their jails end by themselves when their socket closes."""
    if not root.is_dir():
        return
    with locks.holding(root / "sweep.lock"):
        for path in root.glob(f"{PREFIX}*"):
            with contextlib.suppress(OSError):
                fd = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
                try:
                    fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    _remove(path, patience_seconds=0)
                finally:
                    os.close(fd)


def _remove(path: Path, patience_seconds: float) -> None:
    try:
        cgroups = (path / _CGROUP_LIST).read_text().splitlines()
    except FileNotFoundError:
        cgroups = []
    deadline = time.monotonic() + patience_seconds
    while cgroups := [cgroup for cgroup in cgroups if not _remove_cgroup(cgroup)]:
        if time.monotonic() >= deadline:
            return  # The list stays, for the next sweep.
        time.sleep(0.005)
    remove_tree(path)


def as_owner(
    *command: str, stdout: int | IO[bytes] = subprocess.PIPE
) -> subprocess.CompletedProcess[bytes]:
    """Runs a command that the modes which a program has given its files do not hold back."""
    launcher = jails.BINARIES / "launcher"
    return subprocess.run(
        [launcher, "--as-owner", *command], stdout=stdout, stderr=subprocess.PIPE, check=False
    )


def remove_tree(path: Path) -> None:
    """Removes a folder, however deep and locked a program has left what it holds."""
    with contextlib.suppress(RecursionError):
        shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        as_owner("rm", "-rf", "--one-file-system", str(path))


def _remove_cgroup(cgroup: str) -> bool:
    for folder, _, _ in os.walk(cgroup, topdown=False):
        with contextlib.suppress(OSError):
            os.rmdir(folder)
    return not os.path.exists(cgroup)
