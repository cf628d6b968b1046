"""Numbered locks between processes and threads, which the kernel releases when a holder dies."""

import fcntl
import os
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


def acquire(path: Path, number: int, *, wait: bool) -> int | None:
    """Returns a descriptor that holds the lock until it is closed, or None if another has it."""
    fd = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.fcntl(
            fd, fcntl.F_OFD_SETLKW if wait else fcntl.F_OFD_SETLK, _range(fcntl.F_WRLCK, number)
        )
    except BaseException as error:
        os.close(fd)
        if isinstance(error, BlockingIOError | PermissionError):
            return None
        raise
    return fd


@contextmanager
def holding(path: Path, number: int = 0) -> Iterator[None]:
    fd = acquire(path, number, wait=True)
    assert fd is not None
    try:
        yield
    finally:
        release(fd, number)


def release(fd: int, number: int) -> None:
    # A forked child may hold a copy of the descriptor, so closing alone is not enough.
    fcntl.fcntl(fd, fcntl.F_OFD_SETLK, _range(fcntl.F_UNLCK, number))
    os.close(fd)


@contextmanager
def sharing(path: Path, numbers: Iterable[int]) -> Iterator[None]:
    """Many may share a lock, and nobody can acquire it meanwhile. A forked child shares it too."""
    fd = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        for number in numbers:
            fcntl.fcntl(fd, fcntl.F_OFD_SETLKW, _range(fcntl.F_RDLCK, number))
        yield
    finally:
        os.close(fd)


def _range(kind: int, number: int) -> bytes:
    return struct.pack("hhqqi4x", kind, os.SEEK_SET, number, 1, 0)
