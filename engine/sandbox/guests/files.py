"""A guest's files. No descriptor comes out, so the runner reads and writes them piece by piece."""

import contextlib
import io
import os
from pathlib import Path
from shutil import copyfileobj
from typing import Any, BinaryIO

from nsjudge.errors import SandboxError
from nsjudge.sandbox.files import Space
from nsjudge.sandbox.guests.connection import GuestConnection
from nsjudge.sandbox.nsjail import protocol
from nsjudge.sandbox.nsjail.disks import Disk
from nsjudge.sandbox.nsjail.files import JailFiles
from nsjudge.sandbox.nsjail.protocol import OpenMode, Operation
from nsjudge.sandbox.spec import BoxSpec
from nsjudge.sandbox.streams import Chunks

_WRITE_BYTES = 128 * 1024
_MOST_FILE_BYTES = 1 << 40
# Only a file that has shrunk gives less than is asked for. A guest could give a byte at a time.
_MOST_SHORT_PIECES = 8


class _HeldFile(io.RawIOBase):
    """A file that the runner holds open for us. Reading ends at the size that it first had."""

    def __init__(self, connection: GuestConnection, handle: int, *, is_new: bool) -> None:
        self._connection, self._handle, self._is_new = connection, handle, is_new
        self._position = self._short_pieces = 0
        self._known_bytes = 0 if is_new else None

    def _ask(self, operation: Operation, text: bytes = b"", option: int = 0) -> protocol.Reply:
        fields = {"run": self._handle, "option": option, "number": self._position}
        return self._connection.transfer(protocol.request(operation, text, **fields))

    def _size_bytes(self) -> int:
        if self._known_bytes is None:
            self._known_bytes = min(self._ask(Operation.READ).number, _MOST_FILE_BYTES)
        return self._known_bytes

    def readable(self) -> bool:
        return not self._is_new

    def writable(self) -> bool:
        return self._is_new

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence != os.SEEK_SET:
            offset += self._position if whence == os.SEEK_CUR else self._size_bytes()
        self._position = offset
        return offset

    def readinto(self, buffer: Any) -> int:
        wanted = min(len(buffer), protocol.ANSWER_BYTES, self._size_bytes() - self._position)
        piece = self._ask(Operation.READ, option=wanted).text[:wanted] if wanted > 0 else b""
        buffer[: len(piece)] = piece
        self._position += len(piece)
        self._short_pieces += len(piece) < wanted
        if len(piece) < wanted and self._short_pieces >= _MOST_SHORT_PIECES:
            self._known_bytes = self._position
        return len(piece)

    def write(self, content: Any) -> int:
        piece = bytes(content[:_WRITE_BYTES])
        self._ask(Operation.WRITE, piece)
        self._position += len(piece)
        self._known_bytes = max(self._size_bytes(), self._position)
        return len(piece)

    def close(self) -> None:
        if not self.closed:
            with contextlib.suppress(OSError, SandboxError):  # It went with its box.
                self._ask(Operation.RELEASE)
        super().close()


class GuestFiles(JailFiles):
    """Open files use `transfers`. Where that is a socket of its own, any thread may use them."""

    def __init__(
        self,
        spec: BoxSpec,
        connection: GuestConnection,
        transfers: GuestConnection,
        program_folder: Path | None,
        disk: Disk | None,
    ) -> None:
        super().__init__(connection, program_folder, disk)
        self._spec, self._transfers = spec, transfers

    def _held(self, path: str, mode: int) -> _HeldFile:
        handle = self._connection.ask(Operation.HOLD, path, option=mode).number
        return _HeldFile(self._transfers, handle & 0xFFFFFFFF, is_new=mode != OpenMode.READ)

    def _write_large(self, path: str, content: bytes | Path | Chunks, mode: int) -> None:
        with io.BufferedWriter(self._held(path, mode), _WRITE_BYTES) as file:
            if isinstance(content, Path):
                with content.open("rb") as source:
                    copyfileobj(source, file, _WRITE_BYTES)
            else:
                file.writelines([content] if isinstance(content, bytes) else content.pieces)

    def _open_new(self, path: str, mode: OpenMode) -> BinaryIO:
        self._connection.untouched = False
        return io.BufferedWriter(self._held(path, mode), 1 << 12)

    def open(self, path: str) -> BinaryIO:
        return io.BufferedReader(self._held(path, OpenMode.READ), protocol.ANSWER_BYTES)

    def make_folder(self, path: str) -> None:
        self._connection.untouched = False
        self._held(path, OpenMode.MAKE_FOLDER).close()

    def space(self, folder: str = "", wanted_bytes: int = 0) -> Space:
        space = super().space(folder, wanted_bytes)
        if space.most_files:
            return space
        # gVisor does not count files. Each takes some of the box's memory.
        most_files = self._spec.scratch_files
        return space._replace(free_files=most_files, most_files=most_files)
