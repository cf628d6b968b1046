"""Files and archives on their way into and out of a workspace, a few chunks at a time."""

import stat
import tempfile
import threading
from pathlib import Path
from typing import IO

from nsjudge.errors import Cancelled, Conflict
from nsjudge.records.workspaces import FileInfo
from nsjudge.workspaces import archives
from nsjudge.workspaces.channel import CHUNK_BYTES, Channel
from nsjudge.workspaces.files import Files, size_of
from nsjudge.workspaces.messages import Chunk, Done, Found, Listed, Pack, Upload
from nsjudge.workspaces.workspace import Workspace

_spooling = threading.Lock()
# An image's own files are not in the quota, but may be asked for.
_MOST_PACKED_BYTES_BEYOND_QUOTA = 1 << 30


def _check_alive(workspace: Workspace) -> None:
    if workspace.ending:
        raise Cancelled(workspace.ending)


class _Sender:
    """A file whose content goes over a channel."""

    def __init__(self, workspace: Workspace, channel: Channel) -> None:
        self._workspace, self._channel = workspace, channel
        self._waiting = bytearray()

    def write(self, content: bytes) -> int:
        self._waiting += content
        while len(self._waiting) >= CHUNK_BYTES:
            self._send()
        return len(content)

    def _send(self) -> None:
        _check_alive(self._workspace)
        self._channel.send(Chunk(bytes(self._waiting[:CHUNK_BYTES])))
        del self._waiting[:CHUNK_BYTES]

    def flush(self) -> None:
        """Small writes wait for `finish`."""

    def finish(self) -> None:
        if self._waiting:
            self._send()
        self._channel.send(Done())


def download(workspace: Workspace, path: str, channel: Channel) -> None:
    """Sends a folder's list of files, or a file's description and then its content."""
    files, sender = workspace.files, _Sender(workspace, channel)
    if (status := files.status(path)).is_folder:
        channel.send(Listed(list(map(files.describe, files.entries(path)))))
        return
    with files.open(path) as file:
        left_bytes = size_of(file)
        channel.send(Found(files.describe(status._replace(size_bytes=left_bytes))))
        while left_bytes:
            if not (chunk := file.read(min(left_bytes, CHUNK_BYTES))):
                raise Conflict("the file shrank while it was being read", "file_changed")
            left_bytes -= sender.write(chunk)
    sender.finish()


def pack(workspace: Workspace, request: Pack, channel: Channel) -> None:
    """Sends an archive of what a folder holds."""
    files, sender = workspace.files, _Sender(workspace, channel)
    if not files.status(request.path).is_folder:
        raise Conflict(f"{files.named(request.path)} is not a folder")
    folder = files.absolute(request.path)
    entries = archives.listed(files, [folder], files.quota_bytes + _MOST_PACKED_BYTES_BEYOND_QUOTA)
    # Once the archive has begun, a refusal could only cut it short.
    for entry in entries:
        if not (entry.is_folder or entry.link_target or entry.permissions & stat.S_IRUSR):
            files.open(entry.path).close()
    channel.send(Done())
    archives.pack(files, entries, folder, sender, request.format)
    sender.finish()


def upload(workspace: Workspace, request: Upload, channel: Channel, spool_folder: Path) -> None:
    """Receives a file. It enters the jail only when whole, so one cut short changes nothing."""
    files, size_bytes = workspace.files, 0
    if request.size_bytes and not request.unpack:
        files.check_room(request.path, request.size_bytes)
    channel.send(Done())
    try:
        with tempfile.TemporaryFile(dir=spool_folder) as spool:
            while isinstance(chunk := channel.receive(), Chunk):
                _check_alive(workspace)
                with _spooling:
                    size_bytes += len(chunk.content)
                    workspace.spooled_bytes += len(chunk.content)
                    if workspace.spooled_bytes > files.quota_bytes * (1 + request.unpack):
                        raise files.over_quota("what is being uploaded")
                spool.write(chunk.content)
            written = store(files, request, spool)
    finally:
        with _spooling:
            workspace.spooled_bytes -= size_bytes
    channel.send(Found(written))


def store(files: Files, request: Upload, content: IO[bytes]) -> FileInfo:
    """Writes a whole file, or unpacks a whole archive, and describes the file or the folder."""
    if request.unpack:
        archives.unpack(files, content, request.path)
    else:
        files.check_room(request.path, size_bytes := size_of(content))
        files.write(request.path, content, size_bytes)
    if request.mode:
        files.set_mode(request.path, int(request.mode, 8))
    return files.describe(files.status(request.path))
