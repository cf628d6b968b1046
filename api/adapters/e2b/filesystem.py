"""The service filesystem.Filesystem: all that concerns files but their content."""

import contextlib
import posixpath
import stat
from typing import Annotated, Any

from flask import Blueprint, Response
from msgspec import Meta

from nsjudge.api.adapters.e2b import connect, sandboxes
from nsjudge.api.adapters.e2b.reading import Fields, body
from nsjudge.api.routing import reply, service
from nsjudge.errors import Conflict, InvalidInput, NotFound, NsjudgeError
from nsjudge.records.workspaces import FileChange, FileInfo

routes = Blueprint("filesystem", __name__, url_prefix="/filesystem.Filesystem")
_EVENT_TYPES = {
    "made": "CREATE", "came": "CREATE", "written": "WRITE", "attributes": "CHMOD",
    "deleted": "REMOVE", "left": "RENAME",
}  # fmt: skip
_WAIT_SECONDS = 1


class Place(Fields):
    path: str = ""


class Listing(Place):
    depth: Annotated[int, Meta(ge=0, lt=2**32)] = 1


class Move(Fields):
    source: str
    destination: str


class Watch(Place):
    recursive: bool = False
    include_entry: bool = False
    # A workspace has none.
    allow_network_mounts: bool = False


class Watcher(Fields):
    watcher_id: str


class _SandboxFiles:
    """The files of the request's sandbox, with E2B's paths and entries."""

    def __init__(self) -> None:
        self.record = sandboxes.current()
        self.files = service().workspaces.files

    def path(self, given: str) -> str:
        return sandboxes.absolute(self.record.info, given)

    def entry(self, file: FileInfo) -> dict[str, Any]:
        path, mode = posixpath.join(self.record.info.folder, file.path), int(file.mode, 8)
        is_folder, owner = file.type == "folder", sandboxes.user(self.record.info)
        target = file.link_target and posixpath.join(posixpath.dirname(path), file.link_target)
        return {
            "name": posixpath.basename(path),
            "type": "FILE_TYPE_DIRECTORY" if is_folder else "FILE_TYPE_FILE",
            "path": path,
            "size": str(file.size_bytes),
            "mode": mode,
            "permissions": stat.filemode(mode | (stat.S_IFDIR if is_folder else stat.S_IFREG)),
            "owner": owner,
            "group": owner,
            "modifiedTime": file.modified_at,
            "symlinkTarget": target and posixpath.normpath(target),
        }

    def change(self, path: str, **how: Any) -> dict[str, Any]:
        """With no change it only describes the file."""
        return self.entry(self.files.change(self.record, FileChange(path=self.path(path), **how)))

    def entry_if_there(self, path: str) -> dict[str, Any] | None:
        try:
            return self.change(path)
        except InvalidInput as error:
            if sandboxes.has_gone(error):
                raise
            return None

    def watch(self, asked: Watch) -> str:
        """Returns a watcher's id: ours, and then the folder if its events are to have entries."""
        folder = self.path(asked.path)
        own_id = self.files.watch(self.record, folder, recursive=asked.recursive)
        return own_id + folder * asked.include_entry

    def events(self, watcher_id: str, wait_seconds: float = 0) -> list[dict[str, Any]]:
        own_id, has_entries, folder = watcher_id.partition("/")
        events = self.files.events(self.record, own_id, wait_seconds)
        names = {e.name for e in events if has_entries and e.kind not in ("deleted", "left")}
        entries = {name: self.entry_if_there(f"/{folder}/{name}") for name in names}
        return [
            {
                "name": event.name,
                "type": f"EVENT_TYPE_{_EVENT_TYPES[event.kind]}",
                "entry": None if event.kind in ("deleted", "left") else entries.get(event.name),
            }
            for event in events
        ]

    def unwatch(self, watcher_id: str) -> None:
        self.files.unwatch(self.record, watcher_id.partition("/")[0])

    def follow(self, asked: Watch) -> connect.Messages:
        watcher_id = self.watch(asked)
        try:
            yield {"start": {}}
            while True:
                for event in self.events(watcher_id, _WAIT_SECONDS):
                    yield {"filesystem": event}
                yield None
        finally:
            with contextlib.suppress(NsjudgeError):
                self.unwatch(watcher_id)


@routes.post("/Stat")
def describe() -> Response:
    sandbox, asked = _SandboxFiles(), body(Place)
    with service().waiting.slot():
        return reply({"entry": sandbox.change(asked.path)})


@routes.post("/ListDir")
def list_folder() -> Response:
    sandbox, asked = _SandboxFiles(), body(Listing)
    with service().waiting.slot():
        files = sandbox.files.below(sandbox.record, sandbox.path(asked.path), asked.depth or 1)
    return reply({"entries": list(map(sandbox.entry, files))})


@routes.post("/MakeDir")
def make_folder() -> Response:
    sandbox, asked = _SandboxFiles(), body(Place)
    with service().waiting.slot():
        if (entry := sandbox.entry_if_there(asked.path)) is None:
            return reply({"entry": sandbox.change(asked.path, folder=True)})
    if entry["type"] == "FILE_TYPE_DIRECTORY":
        raise Conflict(f"{entry['path']!r} is there already", "already_exists")
    raise InvalidInput(f"{entry['path']!r} is a file")


@routes.post("/Move")
def move() -> Response:
    sandbox, asked = _SandboxFiles(), body(Move)
    with service().waiting.slot():
        entry = sandbox.change(asked.source, move_to=sandbox.path(asked.destination))
    return reply({"entry": entry})


@routes.post("/Remove")
def remove() -> Response:
    """A file that is not there counts as removed."""
    sandbox, asked = _SandboxFiles(), body(Place)
    try:
        with service().waiting.slot():
            sandbox.files.remove(sandbox.record, sandbox.path(asked.path))
    except NotFound as error:
        if sandboxes.has_gone(error):
            raise
    return reply({})


@routes.post("/WatchDir")
def watch_folder() -> Response:
    return connect.stream(_SandboxFiles().follow(connect.only_message(Watch)), {"keepalive": {}})


@routes.post("/CreateWatcher")
def create_watcher() -> Response:
    sandbox, asked = _SandboxFiles(), body(Watch)
    with service().waiting.slot():
        return reply({"watcherId": sandbox.watch(asked)})


@routes.post("/GetWatcherEvents")
def take_events() -> Response:
    sandbox, asked = _SandboxFiles(), body(Watcher)
    with service().waiting.slot():
        return reply({"events": sandbox.events(asked.watcher_id)})


@routes.post("/RemoveWatcher")
def remove_watcher() -> Response:
    _SandboxFiles().unwatch(body(Watcher).watcher_id)
    return reply({})
