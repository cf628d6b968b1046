"""The API's side of a workspace's files."""

from collections.abc import Generator, Iterable

from nsjudge.records.workspaces import FileChange, FileInfo, WatchEvent, check_path
from nsjudge.service.workspace_links import WorkspaceLinks
from nsjudge.store.workspaces import WorkspaceRecord
from nsjudge.workspaces import messages
from nsjudge.workspaces.channel import CHUNK_BYTES
from nsjudge.workspaces.messages import ArchiveFormat, Chunk, Done
from nsjudge.workspaces.requests import checked_change


class WorkspaceFiles:
    def __init__(self, links: WorkspaceLinks) -> None:
        self._links = links

    def download(
        self, record: WorkspaceRecord, path: str
    ) -> Generator[list[FileInfo] | FileInfo | bytes, None, None]:
        """Yields a folder's list of files, or a file's description and then its content."""
        request = messages.Download(record.info.id, check_path(path, may_be_top=True))
        with self._links.channel(record, request) as channel:
            while not isinstance(message := channel.receive(), messages.Listed | Done):
                if isinstance(message, messages.Found):
                    yield message.file
                elif isinstance(message, Chunk):
                    yield message.content
        if isinstance(message, messages.Listed):
            yield message.files

    def pack(
        self, record: WorkspaceRecord, path: str, kind: ArchiveFormat
    ) -> Generator[bytes, None, None]:
        """Yields an archive of a folder. The first part is empty, and says that the folder is there."""
        request = messages.Pack(record.info.id, check_path(path, may_be_top=True), kind)
        with self._links.channel(record, request) as channel:
            channel.expect(Done)
            yield b""
            while isinstance(message := channel.receive(), Chunk):
                yield message.content

    def upload(
        self,
        record: WorkspaceRecord,
        path: str,
        chunks: Iterable[bytes],
        size_bytes: int | None,
        *,
        mode: str | None = None,
        unpack: bool = False,
    ) -> FileInfo:
        """Writes a file, or with `unpack` an archive's files in a folder, and describes that."""
        plain = check_path(path, may_be_top=unpack)
        request = messages.Upload(record.info.id, plain, size_bytes, mode, unpack)
        with self._links.channel(record, request) as channel:
            channel.expect(Done)
            for chunk in chunks:
                for start in range(0, len(chunk), CHUNK_BYTES):
                    channel.send(Chunk(chunk[start : start + CHUNK_BYTES]))
            channel.send(Done())
            return channel.expect(messages.Found).file

    def remove(self, record: WorkspaceRecord, path: str) -> None:
        """Deletes a file or a folder."""
        self._links.tell(record, messages.Remove(record.info.id, check_path(path)))

    def change(self, record: WorkspaceRecord, change: FileChange) -> FileInfo:
        """Makes a folder or a link, moves a file or sets its mode, and describes it."""
        request = messages.Change(record.info.id, checked_change(change))
        return self._links.ask(record, request, FileInfo)

    def below(self, record: WorkspaceRecord, path: str, depth: int) -> list[FileInfo]:
        """Lists a folder, that many levels deep."""
        request = messages.ListFolder(record.info.id, check_path(path, may_be_top=True), depth)
        return self._links.ask(record, request, list[FileInfo])

    def watch(self, record: WorkspaceRecord, path: str, *, recursive: bool) -> str:
        """Starts to watch a folder, and returns the watch's id."""
        request = messages.Watch(record.info.id, check_path(path, may_be_top=True), recursive)
        return self._links.ask(record, request, str)

    def events(
        self, record: WorkspaceRecord, watch: str, wait_seconds: float = 0
    ) -> list[WatchEvent]:
        """Takes a watch's events, and waits that long for the first."""
        request = messages.TakeEvents(record.info.id, watch, wait_seconds)
        return self._links.ask(record, request, list[WatchEvent])

    def unwatch(self, record: WorkspaceRecord, watch: str) -> None:
        self._links.tell(record, messages.Unwatch(record.info.id, watch))
