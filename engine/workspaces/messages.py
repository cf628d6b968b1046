"""What the API and a workspace host say to each other. The API speaks first, with a request."""

from typing import Any, Literal, TypeVar

from msgspec import Struct, json

from nsjudge import errors
from nsjudge.records.workspaces import (
    CallOptions,
    CallResult,
    FileChange,
    FileInfo,
    ProcessRequest,
    Stream,
    Terminal,
    Variables,
    WorkspaceLimits,
)
from nsjudge.store.workspaces import Claim

T = TypeVar("T")
ArchiveFormat = Literal["tar", "tar.gz", "zip"]
# An error is sent as the first of these classes that it belongs to.
_ERRORS = (
    errors.NotFound, errors.Conflict, errors.Gone, errors.TooLarge, errors.InvalidInput,
    errors.Overloaded, errors.Unavailable, errors.NsjudgeError,
)  # fmt: skip


class Sendable(Struct, tag=True):
    pass


class Blueprint(Struct, kw_only=True):
    """What a workspace is made of."""

    language: str
    environment: str | None
    limits: WorkspaceLimits
    env: Variables
    image: str | None
    egress: bool
    snapshot: str | None = None
    # The snapshot's archives, the oldest first.
    blobs: list[str] = []


class Create(Sendable):
    """Answered by Described, or by Done if the id is taken."""

    claim: Claim
    blueprint: Blueprint
    # JSON, here and in Described: it allows larger integers than MessagePack does.
    metadata: bytes
    life_seconds: float


class Request(Sendable):
    """About one workspace. Unless it says otherwise, it is answered by Described."""

    id: str


class Extend(Request):
    life_seconds: float
    whole_life_seconds: float


class Destroy(Request):
    pass


class Execute(Request):
    """Answered by Ended. If it is `streamed`, Done and any number of Written come first."""

    options: CallOptions
    source: bytes | None
    stdin: bytes
    streamed: bool
    timeout_seconds: float
    output_mb: float
    interactive: bool
    # For code: the interpreter's id. Each language has one under its own name.
    context: str = "python"
    # How long it may wait for a running call to end, before it is refused.
    patience_seconds: float = 0
    # For code: where an interpreter that has run nothing yet moves to, and stays.
    first_cwd: str | None = None
    # The reply is a notebook's: figures are among the displays, stderr gets no copy of the
    # traceback, no files are listed, and `truncated` speaks only of the value and the displays.
    is_notebook: bool = False
    # Who makes the call, for the audit log.
    key_id: str | None = None


class Feed(Request):
    """Input for a process, or else for the running call."""

    stdin: bytes
    close: bool
    process: str | None = None


class Interrupt(Request):
    pass


class Download(Request):
    """Answered by Listed for a folder; for a file by Found, any number of Chunk, and Done."""

    path: str


class Pack(Request):
    """Answered by Done, any number of Chunk, and Done."""

    path: str
    format: ArchiveFormat


class Upload(Request):
    """Answered by Done; the API then sends any number of Chunk and Done, and gets Found."""

    path: str
    size_bytes: int | None
    mode: str | None = None
    # It is an archive, to unpack in the folder `path`.
    unpack: bool = False


class Remove(Request):
    path: str


class Change(Request):
    change: FileChange


class ListFolder(Request):
    path: str
    depth: int


class Watch(Request):
    """Answered by the watch's id."""

    path: str
    recursive: bool


class TakeEvents(Request):
    watch: str
    wait_seconds: float


class Unwatch(Request):
    watch: str


class Start(Request):
    """If it is `followed`, it is answered as Follow is."""

    process: ProcessRequest
    followed: bool
    key_id: str | None = None


class ListProcesses(Request):
    pass


class ReadProcess(Request):
    process: str
    wait_seconds: float


class Follow(Request):
    """Answered by Described, any number of Written, and Described once the process has ended."""

    process: str
    # The place in its output to start from. None is the present.
    position: int | None


class Signal(Request):
    process: str
    number: int


class Resize(Request):
    process: str
    terminal: Terminal


class AddContext(Request):
    language: str
    cwd: str | None


class ListContexts(Request):
    pass


class EndContext(Request):
    context: str
    # It gets a new interpreter at its next call, and is not removed.
    restart: bool


class Measure(Request):
    pass


class TakeSnapshot(Request):
    """Answered by Taken."""


class Taken(Sendable):
    blueprint: Blueprint
    size_bytes: int


class Done(Sendable):
    pass


class Described(Sendable):
    encoded: bytes

    @classmethod
    def of(cls, value: Any) -> "Described":
        """Wraps a record, or a list of them, for sending."""
        return cls(json.encode(value))

    def read(self, kind: type[T]) -> T:
        """Returns what was wrapped."""
        return json.decode(self.encoded, type=kind)


class Written(Sendable):
    stream: Stream
    content: bytes
    # For a process: how much it had written, on both streams, with this.
    position: int = 0


class Ended(Sendable):
    result: CallResult


class Found(Sendable):
    file: FileInfo


class Listed(Sendable):
    files: list[FileInfo]


class Chunk(Sendable):
    content: bytes


class Failed(Sendable):
    """May come in place of any answer."""

    kind: str
    message: str
    code: str
    fields: dict[str, list[str]]

    @classmethod
    def of(cls, error: errors.NsjudgeError) -> "Failed":
        """Wraps an error for sending."""
        kind = next(kind for kind in _ERRORS if isinstance(error, kind))
        message = error.message.encode(errors="replace").decode()
        return cls(kind.__name__, message, error.code, error.fields)

    def error(self) -> errors.NsjudgeError:
        """Returns the error that the peer raised."""
        kind = next((kind for kind in _ERRORS if kind.__name__ == self.kind), errors.NsjudgeError)
        return kind(self.message, self.code, self.fields)


Message = (
    Create | Extend | Destroy | Execute | Feed | Interrupt | Measure | TakeSnapshot
    | Download | Pack | Upload | Remove | Change | ListFolder | Watch | TakeEvents | Unwatch
    | Start | ListProcesses | ReadProcess | Follow | Signal | Resize
    | AddContext | ListContexts | EndContext
    | Done | Described | Written | Ended | Found | Listed | Chunk | Taken | Failed
)  # fmt: skip
