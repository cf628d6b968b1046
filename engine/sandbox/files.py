"""A box's files. They may be hostile, so a path never leads out of the box."""

import errno
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from shutil import copyfileobj
from typing import BinaryIO, Literal, NamedTuple

from nsjudge.errors import SandboxError
from nsjudge.sandbox.streams import Chunks

_MAX_DEPTH = 32
# About a million entries with ordinary names.
_MOST_WALKED_BYTES = 128 << 20
_ENTRY_BYTES = 72


class FileStatus(NamedTuple):
    """A regular file, a folder, or a link. Of a link, `is_folder` says what it leads to."""

    path: str
    is_folder: bool
    is_executable: bool
    size_bytes: int
    # The room that it takes, which is less than its size if it has holes.
    stored_bytes: int
    links: int
    inode: int
    modified_ns: int
    changed_ns: int
    permissions: int = 0o644
    link_target: str | None = None


def listed_bytes(entries: Iterable[FileStatus]) -> int:
    """Returns the size by which a listing is bounded."""
    return sum(_ENTRY_BYTES + len(each.path) + len(each.link_target or "") for each in entries)


class Space(NamedTuple):
    free_bytes: int
    free_files: int
    most_files: int
    used_bytes: int = 0


class FileEvent(NamedTuple):
    """A change in a watched folder. After `lost` some are missing; `ended` is a watch's last."""

    watch: int
    name: str
    kind: Literal[
        "made", "written", "attributes", "deleted", "left", "came", "closed", "lost", "ended"
    ]
    is_folder: bool = False


class BoxFiles(ABC):
    """A failure is an OSError with the usual errno.

    A relative path stays below the working folder, and follows no link. An absolute one means what
    it does to a program in the box, but /proc is closed to it.
    """

    @abstractmethod
    def set_program(self, files: Mapping[str, bytes | Path | Chunks]) -> None:
        """Makes the read-only program folder hold just these files, all executable."""

    @abstractmethod
    def open(self, path: str) -> BinaryIO:
        """Opens a regular file for reading."""

    @abstractmethod
    def create(self, path: str, *, executable: bool = False) -> BinaryIO:
        """Opens a new file for writing, in place of any old one, and makes the folders above it."""

    @abstractmethod
    def overwrite(self, path: str) -> BinaryIO:
        """Like `create`, for an absolute path. A file that is there keeps its mode and its links."""

    @abstractmethod
    def status(self, path: str, *, follow: bool = True) -> FileStatus:
        """Describes a regular file; for an absolute path also a folder, or without `follow` a link."""

    @abstractmethod
    def entries(self, folder: str = "") -> list[FileStatus]:
        """Lists a folder's regular files and folders by name, and for an absolute path its links."""

    @abstractmethod
    def move(self, path: str, target: str) -> None:
        """Renames a file or a folder, and makes the folders above its new name."""

    @abstractmethod
    def make_link(self, path: str, target: str) -> None:
        """Makes a symbolic link, in place of any old file."""

    @abstractmethod
    def set_mode(self, path: str, permissions: int, modified_seconds: int = 0) -> None:
        """Sets a file's permissions, and its time if one is given."""

    @abstractmethod
    def watch(self, folder: str) -> int:
        """Starts to watch a folder, in a box that `is_machine`. Returns the watch's number."""

    @abstractmethod
    def unwatch(self, watch: int) -> None:
        """Ends a watch."""

    @abstractmethod
    def events(self) -> list[FileEvent]:
        """Takes some of what has happened in the watched folders. Empty once all is taken."""

    @abstractmethod
    def make_folder(self, path: str) -> None:
        """Makes a folder and those above it."""

    @abstractmethod
    def remove(self, path: str) -> None:
        """Removes a file, or a folder with all that it holds."""

    @abstractmethod
    def space(self, folder: str = "", wanted_bytes: int = 0) -> Space:
        """Says how much more a folder takes. Beyond `wanted_bytes` that may be an estimate."""

    def put(self, path: str, content: bytes | Path, *, executable: bool = False) -> None:
        """Writes a whole file. A back end may report a failure only when a command starts."""
        with self.create(path, executable=executable) as file:
            if isinstance(content, bytes):
                file.write(content)
                return
            with content.open("rb") as source:
                copyfileobj(source, file, 1 << 20)

    def read(self, path: str, max_bytes: int) -> bytes | None:
        """Returns the start of a regular file, or None if there is no such file."""
        try:
            file = self.open(path)
        except OSError:
            return None
        with file:
            size_bytes = file.seek(0, 2)
            file.seek(0)
            return file.read(min(max_bytes, size_bytes))

    def walk(self, folder: str = "") -> Iterator[FileStatus]:
        """Lists all that is below a folder, down to 32 levels. What cannot be read is left out."""
        room_bytes = _MOST_WALKED_BYTES

        def below(path: str) -> Iterator[FileStatus]:
            nonlocal room_bytes
            try:
                entries = self.entries(path)
            except OSError as error:
                entries, room_bytes = [], -1 if error.errno == errno.E2BIG else room_bytes
            if (room_bytes := room_bytes - listed_bytes(entries)) < 0:
                raise SandboxError("the box lists too many files")
            for entry in entries:
                yield entry
                if entry.is_folder and not entry.link_target and entry.path.count("/") < _MAX_DEPTH:
                    yield from below(entry.path)

        return below(folder)
