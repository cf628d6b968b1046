"""Workspaces in this process, with no server and no Redis, behind the methods of the client's."""

import contextlib
import io
import os
import secrets
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from msgspec.structs import replace

from nsjudge.errors import Cancelled, Conflict, Gone, InvalidInput, SandboxError, TooLarge
from nsjudge.folders import packed_folder
from nsjudge.judging import Judge
from nsjudge.logs import log
from nsjudge.records import Blob, Data, schemas
from nsjudge.records.workspaces import (
    CallRequest,
    CallResult,
    FileChange,
    FileInfo,
    WorkspaceRequest,
    as_arguments,
    check_path,
)
from nsjudge.settings import Settings
from nsjudge.workspaces import messages, requests, transfers
from nsjudge.workspaces.files import size_of
from nsjudge.workspaces.pool import WorkspacePool, describe
from nsjudge.workspaces.programs import Programs
from nsjudge.workspaces.workspace import Workspace

_WATCH_SECONDS = 2


def _no_blob(field: str, value: Blob | None = None) -> Path:
    raise InvalidInput("blobs and snapshots are kept by a server")


def _log(workspace: Workspace, event: str, **facts: Any) -> None:
    log.info(f"a workspace's {event}", id=workspace.id, **facts)


class LocalWorkspaces:
    """Safe to share between threads. A workspace lives until it is destroyed, or this is closed."""

    def __init__(self, settings: Settings) -> None:
        self.judge = Judge(settings)
        self._pool = WorkspacePool(self.judge, _no_blob, _log)
        self._programs = Programs(self.judge)
        self._live: set[Workspace] = set()
        self._closed = threading.Event()
        threading.Thread(target=self._watch, name="workspaces", daemon=True).start()

    def workspace(self, **fields: Any) -> "LocalWorkspace":
        """Creates a workspace, from the fields that `Client.workspace` takes."""
        asked, settings = schemas.load(WorkspaceRequest, fields), self.judge.settings
        if asked.snapshot:
            _no_blob("snapshot")
        workspace = self._pool.take(requests.blueprint_of(asked, settings))
        workspace.id = secrets.token_hex(16)
        self._live.add(workspace)
        with contextlib.ExitStack() as undo:
            made = undo.enter_context(LocalWorkspace(self, workspace))
            for path, content in asked.files.items():
                made.files.write(path, _no_blob(path) if isinstance(content, Blob) else content)
            undo.pop_all()
        return made

    def _watch(self) -> None:
        while not self._closed.wait(_WATCH_SECONDS):
            for workspace in list(self._live):
                with contextlib.suppress(Cancelled, SandboxError):
                    workspace.watch_if_idle()

    def _end(self, workspace: Workspace, cause: str = "it was destroyed") -> None:
        self._live.discard(workspace)
        workspace.destroy(cause)
        self.judge.pool.recycle(restock=False)

    def close(self) -> None:
        """Destroys all the workspaces."""
        self._closed.set()
        for workspace in list(self._live):
            self._end(workspace)
        self.judge.close()

    def __enter__(self) -> "LocalWorkspaces":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class LocalWorkspace:
    """Makes calls and moves files as `nsjudge.Workspace` does. Its output is not streamed."""

    def __init__(self, owner: LocalWorkspaces, workspace: Workspace) -> None:
        self._owner, self._workspace = owner, workspace
        self.id = workspace.id
        self.info = replace(describe(workspace, owner.judge.settings), id=workspace.id)
        self.files = LocalFiles(self._using)

    @contextlib.contextmanager
    def _using(self) -> Iterator[Workspace]:
        """Raises Gone, as a server would, once the workspace is destroyed or its jail has failed."""
        workspace = self._workspace
        try:
            yield workspace
        except (Cancelled, SandboxError):
            if failure := workspace.session.failure:
                self._owner._end(workspace, f"its jail failed: {failure[:300]}")
            if workspace.ending:
                raise Gone(f"the workspace is gone: {workspace.ending}", "workspace_lost") from None
            raise

    def run(self, code: str, **fields: Any) -> CallResult:
        return self._call(code=code, **fields)

    def command(self, command: str | Sequence[str], **fields: Any) -> CallResult:
        return self._call(command=as_arguments(command), **fields)

    def program(self, language: str, source: Data | None = None, **fields: Any) -> CallResult:
        return self._call(language=language, source=source, **fields)

    def _call(self, **fields: Any) -> CallResult:
        asked, settings = schemas.load(CallRequest, fields), self._owner.judge.settings
        request = requests.execute_request(settings, _no_blob, self.id, asked, streamed=False)
        with self._using() as workspace:
            return workspace.execute(request, None, self._owner._programs)

    def interrupt(self) -> bool:
        if call := self._workspace.call:
            call.interrupt()
        return call is not None

    def destroy(self) -> None:
        self._owner._end(self._workspace)

    def __enter__(self) -> "LocalWorkspace":
        return self

    def __exit__(self, *_: object) -> None:
        self.destroy()


class LocalFiles:
    def __init__(self, using: Callable[[], contextlib.AbstractContextManager[Workspace]]) -> None:
        self._using = using

    def _store(self, path: str, content: IO[bytes], mode: str | None, *, unpack: bool) -> FileInfo:
        request = messages.Upload("", check_path(path, may_be_top=unpack), None, mode, unpack)
        with self._using() as workspace:
            return transfers.store(workspace.files, request, content)

    def write(self, path: str, content: str | bytes | Path, *, mode: str | None = None) -> FileInfo:
        given = content.encode() if isinstance(content, str) else content
        with given.open("rb") if isinstance(given, Path) else io.BytesIO(given) as file:
            return self._store(path, file, mode, unpack=False)

    def upload_folder(self, local: str | os.PathLike[str], path: str = "") -> FileInfo:
        with packed_folder(Path(local)) as archive, archive.open("rb") as file:
            return self._store(path, file, None, unpack=True)

    def read(self, path: str, *, most_bytes: int | None = None) -> bytes:
        with self._using() as workspace, workspace.files.open(check_path(path)) as file:
            size_bytes = size_of(file)
            if most_bytes is not None and size_bytes > most_bytes:
                raise TooLarge(f"{path!r} has over {most_bytes} bytes")
            return file.read(size_bytes)

    def read_text(self, path: str, encoding: str = "utf-8") -> str:
        return self.read(path).decode(encoding)

    def list(self, path: str = "") -> list[FileInfo]:
        with self._using() as workspace:
            files, plain = workspace.files, check_path(path, may_be_top=True)
            if not files.status(plain).is_folder:
                raise Conflict(f"{path!r} is not a folder")
            return [files.describe(entry) for entry in files.entries(plain)]

    def _change(self, change: FileChange) -> FileInfo:
        with self._using() as workspace:
            return workspace.files.change(requests.checked_change(change))

    def describe(self, path: str) -> FileInfo:
        return self._change(FileChange(path=path))

    def make_folder(self, path: str) -> FileInfo:
        return self._change(FileChange(path=path, folder=True))

    def delete(self, path: str) -> None:
        with self._using() as workspace:
            workspace.files.remove(check_path(path))
