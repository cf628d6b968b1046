"""A folder of files that is kept under a size, shared safely between processes."""

import contextlib
import hashlib
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from nsjudge import locks

_PARTIAL = ".partial-"
_ABANDONED_SECONDS = 3600


def key_of(value: Any) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(value)).hexdigest()


def stamp(path: str | Path) -> str:
    """Changes when the file does."""
    try:
        status = os.stat(path)
    except OSError:
        return f"{path}:absent"
    return f"{path}:{status.st_size}:{status.st_mtime_ns}"


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes its name only once it is whole."""
    if not path.parent.is_dir():
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
    partial = path.with_name(_PARTIAL + os.urandom(8).hex())
    try:
        with partial.open("wb") as file:
            yield file
        partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


class DiskCache:
    """Keys are hex digests. What was used longest ago goes first."""

    def __init__(self, folder: Path, max_bytes: int) -> None:
        self._folder = folder
        self._max_bytes = max_bytes
        folder.mkdir(0o700, parents=True, exist_ok=True)

    def find(self, key: str) -> Path | None:
        path = self._folder / key
        try:
            os.utime(path)
        except FileNotFoundError:
            return None
        return path

    def making(self, key: str) -> contextlib.AbstractContextManager[None]:
        """Others who want the same key wait here, and then find it made."""
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        return locks.holding(self._folder / ".lock", int(key[:15], 16) + 1)

    @contextlib.contextmanager
    def writing(self, key: str) -> Iterator[BinaryIO]:
        with replacing(self._folder / key) as file:
            yield file
            size_bytes = file.tell()
        with locks.holding(self._folder / ".lock"):
            # A running total, so that the folder is listed only when it may be full.
            tally = os.open(self._folder / ".size", os.O_RDWR | os.O_CREAT, 0o600)
            try:
                known = os.pread(tally, 8, 0)
                total_bytes = int.from_bytes(known, "big") + size_bytes
                if total_bytes > self._max_bytes or not known:
                    total_bytes = self._trim(keep=key)
                os.pwrite(tally, total_bytes.to_bytes(8, "big"), 0)
            finally:
                os.close(tally)

    def _trim(self, keep: str) -> int:
        files = []
        for entry in os.scandir(self._folder):
            with contextlib.suppress(FileNotFoundError):
                status = entry.stat()
                if not entry.name.startswith("."):
                    files.append((status.st_mtime_ns, status.st_size, entry.name))
                elif (
                    entry.name.startswith(_PARTIAL)
                    and time.time() - status.st_mtime > _ABANDONED_SECONDS
                ):
                    os.unlink(entry.path)
        total_bytes = sum(size for _, size, _ in files)
        for _, size, name in sorted(files):
            if total_bytes > 0.8 * self._max_bytes and name != keep:
                (self._folder / name).unlink(missing_ok=True)
                total_bytes -= size
        return total_bytes
