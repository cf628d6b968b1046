"""A jail's files. The runner looks at each one from inside, and sends a description or a descriptor."""

import errno
import os
import shutil
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, BinaryIO

from nsjudge.errors import SandboxError
from nsjudge.sandbox.files import BoxFiles, FileEvent, FileStatus, Space, listed_bytes
from nsjudge.sandbox.nsjail import protocol
from nsjudge.sandbox.nsjail.connection import Connection
from nsjudge.sandbox.nsjail.disks import Disk
from nsjudge.sandbox.nsjail.protocol import IN_PROGRAM, OpenMode, Operation
from nsjudge.sandbox.streams import Chunks, write_all, write_shared_file

_MOST_INLINE_BYTES = 32 * 1024
# About a million entries with ordinary names.
_MOST_LISTING_BYTES = 96 << 20
_MOST_NAME_BYTES = 255
_IS_FOLDER = 0x40000000
# By the bits of inotify.
_EVENT_KINDS: dict[int, Any] = {
    0x2: "written", 0x4: "attributes", 0x8: "closed", 0x40: "left", 0x80: "came", 0x100: "made",
    0x200: "deleted", 0x4000: "lost", 0x8000: "ended",
}  # fmt: skip


def _described(text: bytes, prefix: str | None) -> Iterator[FileStatus]:
    """Unpacks an answer's entries, but for pipes, sockets and devices. Only a list has a `prefix`."""
    at, entry = 0, protocol.FILE_ENTRY
    while at + entry.size <= len(text):
        mode, links, size, blocks, inode, *times, target_mode, name_bytes, target_bytes = (
            entry.unpack_from(text, at)
        )
        name_end = at + entry.size + name_bytes
        name, at = text[at + entry.size : name_end], name_end + target_bytes
        is_odd = name in (b"", b".", b"..") or b"/" in name or b"\0" in name
        if prefix is not None and (is_odd or len(name) > _MOST_NAME_BYTES):
            raise SandboxError(f"the jail listed a file that cannot exist: {name[:80]!r}")
        if stat.S_ISREG(mode) or stat.S_ISDIR(mode) or stat.S_ISLNK(mode):
            yield FileStatus(
                (prefix or "") + os.fsdecode(name),
                stat.S_ISDIR(target_mode or mode),
                bool(mode & stat.S_IXUSR),
                size,
                blocks * 512,
                links,
                inode,
                times[0] * 10**9 + times[2],
                times[1] * 10**9 + times[3],
                mode & 0o777,
                os.fsdecode(text[name_end:at]) or None,
            )


class JailFiles(BoxFiles):
    """`program_folder` is the host's folder that a launched jail sees as /program.

    A template's copy has no such folder: its /program is in memory, and its runner fills that.
    """

    def __init__(
        self, connection: Connection, program_folder: Path | None, disk: Disk | None = None
    ) -> None:
        self._connection, self._program_folder, self._disk = connection, program_folder, disk
        self._program: Mapping[str, bytes | Path | Chunks] = {}

    def set_program(self, files: Mapping[str, bytes | Path | Chunks]) -> None:
        old = self._program
        if files is old:
            return
        # Should this fail half-way, the next call will find that there is something to remove.
        self._program = {"": b""}
        if old.keys() - files.keys():
            old = {}
            self._empty_program()
        for name, content in files.items():
            if old.get(name) is content:
                continue
            if self._program_folder:
                write_shared_file(self._program_folder, name, content)
            else:
                self._write(name, content, OpenMode.CREATE_EXECUTABLE | IN_PROGRAM)
        self._program = files

    def _empty_program(self) -> None:
        if self._program_folder is None:
            self._connection.ask(Operation.REMOVE, "", option=IN_PROGRAM)
            return
        for entry in list(os.scandir(self._program_folder)):
            remove = shutil.rmtree if entry.is_dir() else os.unlink
            remove(entry.path)

    def put(self, path: str, content: bytes | Path, *, executable: bool = False) -> None:
        self._connection.untouched = False
        self._write(path, content, OpenMode.CREATE_EXECUTABLE if executable else OpenMode.CREATE)

    def _write(self, path: str, content: bytes | Path | Chunks, mode: int) -> None:
        """A small file goes inside its message, and nobody waits for the runner to write it."""
        if isinstance(content, bytes) and len(content) <= _MOST_INLINE_BYTES:
            text = os.fsencode(path) + b"\0" + content
            self._connection.send(protocol.request(Operation.PUT, text, option=mode))
            return
        self._write_large(path, content, mode)

    def _write_large(self, path: str, content: bytes | Path | Chunks, mode: int) -> None:
        fd = self._connection.open(path, mode)
        try:
            write_all(fd, content)
        finally:
            os.close(fd)

    def _open_new(self, path: str, mode: OpenMode) -> BinaryIO:
        self._connection.untouched = False
        return open(self._connection.open(path, mode), "wb", buffering=1 << 12)

    def _change(self, operation: Operation, *paths: str, **fields: int) -> None:
        self._connection.untouched = False
        self._connection.ask(operation, *paths, **fields)

    def open(self, path: str) -> BinaryIO:
        return open(self._connection.open(path, OpenMode.READ), "rb")

    def create(self, path: str, *, executable: bool = False) -> BinaryIO:
        return self._open_new(path, OpenMode.CREATE_EXECUTABLE if executable else OpenMode.CREATE)

    def overwrite(self, path: str) -> BinaryIO:
        return self._open_new(path, OpenMode.OVERWRITE)

    def status(self, path: str, *, follow: bool = True) -> FileStatus:
        reply = self._connection.ask(Operation.DESCRIBE, path, option=protocol.FOLLOW_LINK * follow)
        for status in _described(reply.text, None):
            if path.startswith("/") or not status.is_folder:
                return status._replace(path=path)
        raise OSError(errno.EINVAL, os.strerror(errno.EINVAL), path)

    def entries(self, folder: str = "") -> list[FileStatus]:
        entries: list[FileStatus] = []
        position, size_bytes, prefix = 0, 0, os.path.join(folder, "")
        for _ in range(_MOST_LISTING_BYTES // protocol.ANSWER_BYTES):
            reply = self._connection.ask(Operation.LIST, folder, number=position)
            more = list(_described(reply.text, prefix))
            if (size_bytes := size_bytes + listed_bytes(more)) > _MOST_LISTING_BYTES:
                break
            entries += more
            if not (position := reply.number):
                return sorted(e for e in entries if not e.link_target or folder.startswith("/"))
        raise OSError(
            errno.E2BIG, f"A folder's list is over {_MOST_LISTING_BYTES >> 20} MB", folder
        )

    def make_folder(self, path: str) -> None:
        self._connection.untouched = False
        os.close(self._connection.open(path, OpenMode.MAKE_FOLDER))

    def remove(self, path: str) -> None:
        self._connection.ask(Operation.REMOVE, path)

    def move(self, path: str, target: str) -> None:
        self._change(Operation.MOVE, path, target)

    def make_link(self, path: str, target: str) -> None:
        self._change(Operation.LINK, path, target)

    def set_mode(self, path: str, permissions: int, modified_seconds: int = 0) -> None:
        self._change(Operation.SET_MODE, path, option=permissions, number=modified_seconds)

    def watch(self, folder: str) -> int:
        return self._connection.ask(Operation.WATCH, folder).number

    def unwatch(self, watch: int) -> None:
        self._connection.ask(Operation.UNWATCH, option=watch)

    def events(self) -> list[FileEvent]:
        text, at, events = self._connection.ask(Operation.EVENTS).text, 0, []
        while at + protocol.EVENT.size <= len(text):
            watch, mask, _, name_bytes = protocol.EVENT.unpack_from(text, at)
            at += protocol.EVENT.size + name_bytes
            name = os.fsdecode(text[at - name_bytes : at].rstrip(b"\0"))
            if kind := _EVENT_KINDS.get(mask & ~_IS_FOLDER):
                events.append(FileEvent(watch, name, kind, bool(mask & _IS_FOLDER)))
        return events

    def space(self, folder: str = "", wanted_bytes: int = 0) -> Space:
        if self._disk:
            return self._disk.space(wanted_bytes)
        return Space(*self._connection.ask(Operation.SPACE, folder).figures(protocol.SPACE))
