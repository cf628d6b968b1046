"""What goes to a workspace, and what comes back."""

# msgspec copies an empty list for each record.
# ruff: noqa: RUF012

import binascii
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from nsjudge.errors import InvalidInput
from nsjudge.records.data import Data
from nsjudge.records.requests import Arguments, Files, Name, Number, Record, about
from nsjudge.records.results import CompileResult, TestResult

MAX_PATH_BYTES = 1024
MAX_PATH_PARTS = 32
Stream = Literal["stdout", "stderr"]
_AT_LEAST_A_SECOND = Meta(extra={"ge": 1})
Variables = dict[str, str]
Folder = Annotated[str | None, about("By default the working folder, to which it may be relative")]
Mode = Annotated[str, Meta(pattern="^0?[0-7]{3}$"), about("In octal, such as 755")]
Cells = Annotated[int, Meta(ge=1, le=10_000)]


class WorkspaceRequest(Record, kw_only=True):
    """A workspace to create."""

    language: Annotated[Name, about("Of the lasting interpreter: python, or a variant")] = "python"
    environment: Annotated[Name | None, about("A named set of libraries, such as analysis")] = None
    timeout_seconds: Annotated[
        Number | None, _AT_LEAST_A_SECOND, about("How long it lives; by default 300")
    ] = None
    metadata: Annotated[Any, about("Returned as given; at most 4 kB")] = None
    env: Annotated[Variables, about("Variables for all that runs in it")] = {}
    files: Annotated[Files, about("Written before it is handed over")] = {}
    memory_mb: Annotated[int | None, Meta(ge=16), about("By default workspace_memory_mb")] = None
    disk_mb: Annotated[int | None, Meta(ge=1), about("By default workspace_disk_mb")] = None
    image: Annotated[Name | None, about("An added image, as its root")] = None
    snapshot: Annotated[Name | None, about("Starts from a snapshot's files and settings")] = None
    egress: Annotated[bool, about("False shuts it off from the hosts in workspace_egress")] = True


class WorkspaceTimeout(Record, kw_only=True):
    timeout_seconds: Annotated[Number, _AT_LEAST_A_SECOND, about("How long it lives, from now")]


class WorkspaceLimits(Struct, kw_only=True):
    """For the whole workspace."""

    memory_mb: int
    disk_mb: int
    processes: int
    cores: float


class WorkspaceInfo(Struct, kw_only=True):
    id: str
    status: Literal["ready", "lost"] = "ready"
    message: Annotated[str | None, about("Why it was lost")] = None
    language: str
    language_version: str
    environment: str | None = None
    limits: WorkspaceLimits
    created_at: str = ""
    expires_at: str = ""
    metadata: Any = None
    owner: str = ""
    folder: Annotated[str, about("The working folder")] = "/work"
    image: Annotated[str | None, about("As NAME@DIGEST")] = None
    snapshot: Annotated[str | None, about("The one that it started from")] = None
    egress: Annotated[list[str], about("The hosts that it may reach")] = []
    isolation: str = "nsjail"


class WorkspaceUsage(Struct, kw_only=True):
    cpu_seconds: float
    memory_bytes: int
    disk_bytes: int


class SnapshotRequest(Record, kw_only=True):
    name: Annotated[Name | None, about("For your own use")] = None


class Snapshot(Struct, kw_only=True):
    """A workspace's files at one moment, from which others can start."""

    id: str
    name: str | None = None
    workspace: str
    size_bytes: int
    created_at: str = ""
    expires_at: str = ""


class SnapshotList(Struct):
    snapshots: list[Snapshot]


class CallOptions(Record, kw_only=True):
    """All of a call but its data."""

    code: Annotated[str | None, about("For a lasting interpreter")] = None
    command: Annotated[Arguments | None, about("A program on the PATH, and its arguments")] = None
    language: Annotated[Name | None, about("Of a program; or javascript, with `code`")] = None
    environment: Name | None = None
    flags: Annotated[Arguments, about("Compiler flags from the language's allow-list")] = []
    include: Annotated[
        list[Name], about("Files of the workspace that are part of the program")
    ] = []
    entry: Annotated[Name | None, about("The file that starts")] = None
    argv: Arguments = []
    cwd: Folder = None
    env: Annotated[Variables, about("For this call, over the workspace's own")] = {}

    interactive: Annotated[
        bool | None, about("Input stays open for /stdin; by default so in a stream without stdin")
    ] = None
    timeout_seconds: Annotated[
        Number | None, Meta(extra={"ge": 0.001}), about("Wall-clock time; by default 60")
    ] = None
    output_mb: Annotated[
        Number | None, Meta(extra={"gt": 0}), about("For each stream; by default 64")
    ] = None
    keep_output_kb: Annotated[int, Meta(ge=0), about("Of each stream, and of the value")] = 64

    @property
    def kind(self) -> Literal["code", "command", "program"]:
        if self.code is not None:
            return "code"
        return "program" if self.command is None else "command"


class CallRequest(CallOptions, kw_only=True):
    """One of `code`, `command`, and `language` with `source` or `include`."""

    source: Data | None = None
    stdin: Data | None = None


class CallInput(Record, kw_only=True):
    """More input for the running call."""

    stdin: Data = ""
    close: Annotated[bool, about("The input ends after this")] = False


class Terminal(Record, kw_only=True, omit_defaults=False):
    columns: Cells = 80
    rows: Cells = 24


class ProcessRequest(Record, kw_only=True):
    """A command that runs beside calls and between them."""

    command: Annotated[
        Arguments, Meta(min_length=1), about("A program on the PATH, and its arguments")
    ]
    cwd: Folder = None
    env: Annotated[Variables, about("Over the workspace's own")] = {}
    terminal: Annotated[Terminal | None, about("All its output is then stdout")] = None
    interactive: Annotated[bool, about("Its input stays open for /stdin")] = True
    timeout_seconds: Annotated[
        Number | None, Meta(extra={"ge": 0.001}), about("It is then killed; by default never")
    ] = None
    lossless: Annotated[bool, about("It waits, rather than lose output before /events is read")] = (
        False
    )
    name: Annotated[Name | None, about("For your own use")] = None


class ProcessSignal(Record, kw_only=True):
    signal: Annotated[Name, about("Such as SIGINT. SIGKILL also ends all that it has started")] = (
        "SIGTERM"
    )


class ProcessInfo(Struct, kw_only=True):
    id: str
    pid: Annotated[int, about("Inside the workspace")]
    name: str | None = None
    command: list[str]
    cwd: str
    env: Variables = {}
    terminal: Terminal | None = None
    status: Literal["running", "exited"] = "running"
    exit_code: int | None = None
    signal: str | None = None
    message: Annotated[str | None, about("Why it was ended, if a limit did that")] = None
    timed_out: bool = False
    started_at: str
    finished_at: str | None = None
    stdout: Annotated[str | None, about("The end of it; not in a list")] = None
    stderr: str | None = None
    output_bytes: Annotated[int, about("Of both streams, so far")] = 0
    truncated: Annotated[bool, about("The start of the output is no longer kept")] = False


class ProcessList(Struct):
    processes: list[ProcessInfo]


class ContextInfo(Struct, kw_only=True):
    """A lasting interpreter."""

    id: str
    language: str
    cwd: str


class FileInfo(Struct, kw_only=True):
    path: Annotated[str, about("Relative, if it is below the working folder")]
    type: Annotated[Literal["file", "folder"], about("Of a link: what it leads to")]
    size_bytes: int
    modified_at: str
    mode: Mode = "644"
    link_target: str | None = None


class FileChange(Record, kw_only=True):
    """Makes a folder or a link, moves a file, or sets its mode. With none of these it describes one."""

    path: str
    folder: Annotated[bool, about("Makes it a folder, with those above it")] = False
    link_to: Annotated[str | None, about("Makes it a symbolic link")] = None
    move_to: str | None = None
    mode: Mode | None = None


class WatchEvent(Struct):
    """`name` is relative to the watched folder."""

    name: str
    kind: Literal["made", "written", "attributes", "deleted", "left", "came"]


class FileList(Struct):
    files: list[FileInfo]


class Figure(Struct, kw_only=True):
    media_type: str = "image/png"
    base64: str

    @property
    def content(self) -> bytes:
        return binascii.a2b_base64(self.base64)

    def __repr__(self) -> str:
        return f"<Figure: {len(self.content)} bytes of {self.media_type}>"


class Display(Struct, kw_only=True):
    """Something that the code displayed, in each form that it has."""

    data: Annotated[
        Variables, about("By media type: text, JSON as text, or base64 for PNG, JPEG and PDF")
    ]
    is_value: Annotated[bool, about("It is the value of the last expression")] = False


class CodeError(Struct, kw_only=True):
    """An exception that the code did not catch."""

    name: str
    message: str
    traceback: str
    line: Annotated[int | None, about("In this call's code")] = None


class CallResult(TestResult, kw_only=True):
    """How a call ended. Its `name` is code, command or program."""

    value: Annotated[str | None, about("The repr of the code's last expression")] = None
    error: CodeError | None = None
    figures: list[Figure] = []
    displays: list[Display] = []
    execution_count: Annotated[int | None, about("Of the code in its interpreter")] = None
    compile: CompileResult | None = None
    changed_files: Annotated[list[FileInfo], about("Made or changed by the call")] = []
    deleted_files: list[str] = []
    interrupted: bool = False
    variables_kept: Annotated[
        bool, about("False if the interpreter has ended since the last reply")
    ] = True


class Output(Struct):
    """A piece of what a running call or process writes."""

    stream: Stream
    text: str


def as_arguments(command: str | Sequence[str]) -> list[str]:
    """A list of arguments stays as it is. A string is for Bash, or for sh in an image that has no Bash."""
    if not isinstance(command, str):
        return list(command)
    return ["sh", "-c", 'command -v bash >/dev/null && exec bash -c "$0"; exec sh -c "$0"', command]


def check_path(path: str, *, may_be_top: bool = False, field: str = "path") -> str:
    """Returns a path in its plain form: absolute, or else below the working folder, which is ""."""
    parts = [part for part in path.split("/") if part not in ("", ".")]
    sizes = [len(part.encode(errors="replace")) for part in parts]
    if ".." in parts:
        problem = "has '..' in it; give an absolute path to leave the working folder, /work"
    elif "\0" in path or "\n" in path or path.encode(errors="replace").decode() != path:
        problem = "holds a NUL, a line break or something that is not text"
    elif not (parts or may_be_top):
        problem = "names the root, or the working folder /work itself"
    elif max(sizes, default=0) > 255:
        problem = "has a part of more than 255 bytes"
    elif sum(sizes) + len(parts) - 1 > MAX_PATH_BYTES or len(parts) > MAX_PATH_PARTS:
        problem = f"is longer than {MAX_PATH_BYTES} bytes or {MAX_PATH_PARTS} parts"
    else:
        return "/" * path.startswith("/") + "/".join(parts)
    raise InvalidInput.at(field, f"{path[:100]!r} {problem}", "invalid_file_name")
