"""What goes to a workspace, and what comes back."""

# msgspec copies an empty list for each record.
# ruff: noqa: RUF012

import binascii
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from nsjudge.errors import InvalidInput
from nsjudge.records.data import Data
from nsjudge.records.requests import Arguments, Name, Number, Record, about
from nsjudge.records.results import CompileResult, TestResult

MAX_PATH_BYTES = 1024
MAX_PATH_PARTS = 32
Stream = Literal["stdout", "stderr"]
_AT_LEAST_A_SECOND = Meta(extra={"ge": 1})


class WorkspaceRequest(Record, kw_only=True):
    """A workspace to create."""

    language: Annotated[Name, about("Of the lasting interpreter: python, or a variant")] = "python"
    environment: Annotated[Name | None, about("A named set of libraries, such as analysis")] = None
    timeout_seconds: Annotated[
        Number | None, _AT_LEAST_A_SECOND, about("How long it lives; by default 300")
    ] = None
    metadata: Annotated[Any, about("Returned as given; at most 4 kB")] = None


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


class CallOptions(Record, kw_only=True):
    """All of a call but its data."""

    code: Annotated[str | None, about("Python, for the lasting interpreter")] = None
    command: Annotated[Arguments | None, about("A program on the PATH, and its arguments")] = None
    language: Annotated[Name | None, about("Of a program, which runs in its own jail")] = None
    environment: Name | None = None
    flags: Annotated[Arguments, about("Compiler flags from the language's allow-list")] = []
    include: Annotated[
        list[Name], about("Files of the workspace that are part of the program")
    ] = []
    entry: Annotated[Name | None, about("The file that starts")] = None
    argv: Arguments = []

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


class FileInfo(Struct, kw_only=True):
    path: str
    type: Literal["file", "folder"]
    size_bytes: int
    modified_at: str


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
    compile: CompileResult | None = None
    changed_files: Annotated[list[FileInfo], about("Made or changed by the call")] = []
    deleted_files: list[str] = []
    interrupted: bool = False
    variables_kept: Annotated[
        bool, about("False if the interpreter has ended since the last reply")
    ] = True


class Output(Struct):
    """A piece of what a running call writes."""

    stream: Stream
    text: str


def check_path(path: str, *, may_be_top: bool = False) -> str:
    """A path below /work, in its plain form. The empty path is /work itself."""
    plain = f"{path}/".removeprefix("/work/")
    parts = [part for part in plain.split("/") if part not in ("", ".")]
    sizes = [len(part.encode(errors="replace")) for part in parts]
    if ".." in parts or (plain.startswith("/") and parts):
        problem = "leaves /work"
    elif "\0" in path or "\n" in path or path.encode(errors="replace").decode() != path:
        problem = "holds a NUL, a line break or something that is not text"
    elif not (parts or may_be_top):
        problem = "names /work itself"
    elif max(sizes, default=0) > 255:
        problem = "has a part of more than 255 bytes"
    elif sum(sizes) + len(parts) - 1 > MAX_PATH_BYTES or len(parts) > MAX_PATH_PARTS:
        problem = f"is longer than {MAX_PATH_BYTES} bytes or {MAX_PATH_PARTS} parts"
    else:
        return "/".join(parts)
    raise InvalidInput.at("path", f"{path[:100]!r} {problem}", "invalid_file_name")
