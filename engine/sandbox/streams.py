"""The descriptors that a run reads from and writes to."""

import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

CHUNK_BYTES = 1 << 16
_IN_MEMORY_BYTES = 1 << 20
_TAIL_BYTES = 8192
_SEALS = fcntl.F_SEAL_SEAL | fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW | fcntl.F_SEAL_WRITE


def input_fd(content: bytes | Path) -> int:
    """A sealed copy: a real file could be reopened through /proc with more rights."""
    fd = os.memfd_create("input", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)
    try:
        fill(fd, content)
        os.lseek(fd, 0, os.SEEK_SET)
        fcntl.fcntl(fd, fcntl.F_ADD_SEALS, _SEALS)
    except BaseException:
        os.close(fd)
        raise
    return fd


def fill(fd: int, content: bytes | Path) -> None:
    if isinstance(content, bytes):
        rest = memoryview(content)
        while rest:
            rest = rest[os.write(fd, rest) :]
        return
    with content.open("rb", buffering=0) as file:
        while os.sendfile(fd, file.fileno(), None, 1 << 30):
            pass


def open_pipe() -> tuple[int, int]:
    ends = os.pipe()
    # Scripts write to /dev/stderr, which reopens the pipe as the jail's own user.
    os.fchmod(ends[0], 0o666)
    return ends


class Capture:
    """Collects what a run writes to a pipe.

    The first `keep_bytes` are kept, in a nameless file in `spill_folder` once they are many. A run
    that writes more than `limit_bytes` is stopped.
    """

    def __init__(
        self, keep_bytes: int, limit_bytes: int | None = None, spill_folder: Path | None = None
    ) -> None:
        self.size_bytes = 0
        self.tail = b""
        self._keep_bytes = keep_bytes
        self._limit_bytes = limit_bytes
        self._spill_folder = spill_folder
        self._memory = bytearray()
        self._spill_fd: int | None = None

    @property
    def over_limit(self) -> bool:
        return self._limit_bytes is not None and self.size_bytes > self._limit_bytes

    def add(self, chunk: bytes) -> None:
        kept = chunk[: max(self._keep_bytes - self.size_bytes, 0)]
        self.size_bytes += len(chunk)
        self.tail = (self.tail + chunk[-_TAIL_BYTES:])[-_TAIL_BYTES:]
        if self._spill_folder is None or len(self._memory) < _IN_MEMORY_BYTES:
            self._memory += kept
            return
        if self._spill_fd is None:
            import tempfile

            self._spill_fd, path = tempfile.mkstemp(dir=self._spill_folder)
            os.unlink(path)
        fill(self._spill_fd, kept)

    def chunks(self) -> Iterator[bytes]:
        for start in range(0, len(self._memory), CHUNK_BYTES):
            yield bytes(self._memory[start : start + CHUNK_BYTES])
        offset = 0
        while self._spill_fd is not None:
            if not (chunk := os.pread(self._spill_fd, CHUNK_BYTES, offset)):
                return
            offset += len(chunk)
            yield chunk

    def head(self, size_bytes: int) -> bytes:
        head = bytes(self._memory[:size_bytes])
        if self._spill_fd is not None and len(head) < size_bytes:
            head += os.pread(self._spill_fd, min(size_bytes, self.size_bytes) - len(head), 0)
        return head

    def close(self) -> None:
        if self._spill_fd is not None:
            os.close(self._spill_fd)
            self._spill_fd = None

    def __enter__(self) -> "Capture":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
