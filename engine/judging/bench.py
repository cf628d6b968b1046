"""The jails that one request is using: a submission, or one chunk of a batch."""

import os
import shutil
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple, TypeVar

from nsjudge.errors import Cancelled, SandboxError
from nsjudge.records import Content
from nsjudge.sandbox import Jail, Profile, Sandbox
from nsjudge.sandbox.streams import fill

T = TypeVar("T")
_PAUSES_SECONDS = (0.05, 0.5)

# What goes in a jail's read-only program folder. Large output comes as a stream of chunks.
Files = Mapping[str, Content]


class _Seat(NamedTuple):
    jail: Jail
    files: Files


class Bench:
    """Each role (solution, compiler, checker, interactor) has a jail of its own."""

    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox = sandbox
        self.cancel = threading.Event()
        self._seats: dict[str, _Seat] = {}

    def expect(self, role: str, profile: Profile) -> None:
        if role not in self._seats:
            self.sandbox.prefetch(profile)

    def jail(self, role: str, profile: Profile, files: Files) -> Jail:
        """A jail that is as good as new, and whose program folder holds just `files`."""
        if self.cancel.is_set():
            raise Cancelled("cancelled")
        seat = self._seats.get(role)
        if seat and not (seat.jail.profile == profile and seat.jail.make_pristine()):
            self.sandbox.release(self._seats.pop(role).jail)
            seat = None
        if seat is None:
            seat = self._seats[role] = _Seat(self.sandbox.take(profile), {})
        if seat.files is not files:
            folder = seat.jail.program_folder
            for entry in list(os.scandir(folder)) if seat.files else ():
                remove = shutil.rmtree if entry.is_dir() else os.unlink
                remove(entry.path)
            self._seats[role] = _Seat(seat.jail, files)
            for name, content in files.items():
                place(folder, name, content)
        return seat.jail

    def retrying(self, step: Callable[[], T]) -> T:
        """Our own failures get two more tries, in new jails."""
        for pause_seconds in _PAUSES_SECONDS:
            try:
                return step()
            except (SandboxError, OSError):
                self.close()
                time.sleep(pause_seconds)
        try:
            return step()
        except OSError as error:
            raise SandboxError(str(error)) from error

    def close(self) -> None:
        while self._seats:
            self.sandbox.release(self._seats.popitem()[1].jail)

    def __enter__(self) -> "Bench":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def place(folder: Path, name: str, content: Content | Iterable[bytes]) -> None:
    """Writes a file that the jail's uid can read and run, whatever our umask."""
    *parents, _ = name.split("/")
    inner = folder
    for part in parents:
        inner /= part
        inner.mkdir(exist_ok=True)
        inner.chmod(0o755)
    fd = os.open(f"{folder}/{name}", os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW)
    try:
        os.fchmod(fd, 0o755)
        for piece in [content] if isinstance(content, bytes | Path) else content:
            fill(fd, piece)
    finally:
        os.close(fd)
