"""Checks what is asked of a workspace against the limits, and applies the defaults."""

import posixpath
import signal
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec.structs import replace

from nsjudge.errors import InvalidInput
from nsjudge.records import Blob, Data, Limits, data, rules
from nsjudge.records.workspaces import (
    MAX_PATH_BYTES,
    CallOptions,
    CallRequest,
    FileChange,
    ProcessRequest,
    WorkspaceRequest,
    check_path,
)
from nsjudge.settings import Settings
from nsjudge.workspaces import messages, template
from nsjudge.workspaces.streams import MAX_STDIN_MB

DEFAULT_LIFE_SECONDS = 300
DEFAULT_CALL_SECONDS = 60
MAX_VARIABLES = 1000
MAX_VARIABLES_BYTES = 32 * 1024
# What an image's workspace may write, unless it asks for another size.
IMAGE_DISK_MB = 2048
_PROGRAM_FIELDS = ("source", "environment", "flags", "include", "entry", "argv")
_LANGUAGES_OF_CODE = {
    None: "python",
    "python": "python",
    "javascript": "javascript",
    "js": "javascript",
}

# Returns the file of a blob that a field names, or refuses the field.
FindBlob = Callable[[str, Blob], Path]


def check_limit(field: str, value: float, most: float, setting: str) -> float:
    """Returns the value, or refuses it if it is over `most`. `setting` names the limit or its unit."""
    if value > most:
        problem = f"{value!s:.30} is over the limit of {most:.12g} ({setting})"
        raise InvalidInput.at(field, problem, "limit_too_large")
    return value


def life_seconds(asked: float | None, settings: Settings) -> float:
    """Returns how long a workspace is to live from now."""
    most_seconds = settings.max_workspace_seconds
    seconds = asked or min(DEFAULT_LIFE_SECONDS, most_seconds)
    return check_limit("timeout_seconds", seconds, most_seconds, "max_workspace_seconds")


def blueprint_of(asked: WorkspaceRequest, settings: Settings) -> messages.Blueprint:
    """Checks a request for a workspace, and returns what to make it of."""
    _check_variables(asked.env)
    rules.check_count("files", asked.files, settings, "max_files")
    for path in asked.files:
        check_path(path, field="files")
    if asked.image and (asked.environment or asked.language != "python"):
        raise InvalidInput.at(
            "image", "brings its own tools, so it takes no language or environment"
        )
    usual = template.usual_limits(settings)
    most_memory_mb = max(settings.max_workspace_memory_mb, usual.memory_mb)
    most_disk_mb = max(settings.max_workspace_disk_mb, usual.disk_mb)
    disk_mb = max(min(IMAGE_DISK_MB, most_disk_mb), usual.disk_mb) if asked.image else usual.disk_mb
    limits = replace(
        usual, memory_mb=asked.memory_mb or usual.memory_mb, disk_mb=asked.disk_mb or disk_mb
    )
    check_limit("memory_mb", limits.memory_mb, most_memory_mb, "max_workspace_memory_mb")
    check_limit("disk_mb", limits.disk_mb, most_disk_mb, "max_workspace_disk_mb")
    return messages.Blueprint(
        language=asked.language,
        environment=asked.environment,
        limits=limits,
        env=asked.env,
        image=asked.image,
        egress=asked.egress,
    )


def execute_request(
    settings: Settings,
    find_blob: FindBlob,
    workspace_id: str,
    asked: CallRequest,
    *,
    streamed: bool,
) -> messages.Execute:
    """Checks a call and applies its defaults. Returns the message for the workspace's server."""
    _check_shape(asked)
    _check_variables(asked.env)
    most_seconds, most_mb = settings.max_workspace_seconds, settings.max_output_mb
    seconds = asked.timeout_seconds or min(DEFAULT_CALL_SECONDS, most_seconds)
    output_mb = asked.output_mb or min(Limits().output_mb, most_mb)
    keep_kb = asked.keep_output_kb
    check_limit("keep_output_kb", keep_kb, settings.max_result_mb << 10, "max_result_mb")
    rules.check_count("include", asked.include, settings, "max_files")
    source = None
    for field in ("code", "source"):
        if (text := getattr(asked, field)) is not None:
            source = read_data(find_blob, field, text, settings.max_source_kb, "max_source_kb")
    is_open = streamed and asked.stdin is None
    options = CallOptions(**{name: getattr(asked, name) for name in CallOptions.__struct_fields__})
    return messages.Execute(
        workspace_id,
        replace(options, cwd=checked_cwd(asked.cwd)),
        source=source if asked.kind == "program" else None,
        stdin=read_data(find_blob, "stdin", asked.stdin or "", MAX_STDIN_MB << 10),
        streamed=streamed,
        timeout_seconds=check_limit(
            "timeout_seconds", seconds, most_seconds, "max_workspace_seconds"
        ),
        output_mb=check_limit("output_mb", output_mb, most_mb, "max_output_mb"),
        interactive=is_open if asked.interactive is None else asked.interactive,
        context=_LANGUAGES_OF_CODE[asked.language] if asked.kind == "code" else "python",
    )


def checked_process(asked: ProcessRequest) -> ProcessRequest:
    """Checks a request for a process, and returns it with its folder in the plain form."""
    _check_words("command", asked.command)
    _check_variables(asked.env)
    return replace(asked, cwd=checked_cwd(asked.cwd))


def checked_cwd(path: str | None) -> str | None:
    return path and check_path(posixpath.normpath(path), may_be_top=True, field="cwd")


def checked_change(change: FileChange) -> FileChange:
    """Checks a change to a file, and returns it with its paths in the plain form."""
    if change.folder + (change.link_to is not None) + (change.move_to is not None) > 1:
        raise InvalidInput("a change has at most one of `folder`, `link_to` and `move_to`")
    target = change.link_to
    if target is not None and ("\0" in target or not 0 < len(target.encode()) <= MAX_PATH_BYTES):
        raise InvalidInput.at("link_to", f"must be a path of at most {MAX_PATH_BYTES} bytes")
    is_moved = change.move_to is not None
    return replace(
        change,
        path=check_path(change.path, may_be_top=not (is_moved or target)),
        move_to=check_path(change.move_to or "", field="move_to") if is_moved else None,
    )


def signal_number(name: str) -> int:
    """Takes a name such as SIGINT or INT."""
    try:
        return signal.Signals[f"SIG{name.upper().removeprefix('SIG')}"]
    except KeyError:
        raise InvalidInput.at("signal", f"there is no signal {name[:100]!r}") from None


def read_data(
    find_blob: FindBlob, field: str, value: Data, most_kb: int, setting: str = ""
) -> bytes:
    """Returns the bytes of a field, given inline or as the caller's blob, up to `most_kb`."""
    if isinstance(value, Blob):
        value = find_blob(field, value)
    if (size_kb := data.size_bytes(value) / 1024) > most_kb:
        limit = f"{most_kb} kB ({setting})" if setting else f"{most_kb} kB"
        problem = f"{size_kb:.0f} kB is over the limit of {limit}"
        raise InvalidInput.at(field, problem, "limit_too_large")
    return value.encode() if isinstance(value, str) else data.read(value)


def _check_variables(variables: Mapping[str, str]) -> None:
    check_limit("env", len(variables), MAX_VARIABLES, "variables")
    for name, value in variables.items():
        if not name or "=" in name or "\0" in name + value:
            raise InvalidInput.at("env", f"{name[:100]!r} is empty, or has '=' or a NUL in it")
    size_bytes = sum(len(f"{name}={value} ".encode()) for name, value in variables.items())
    check_limit("env", size_bytes, MAX_VARIABLES_BYTES, "bytes")


def _check_words(field: str, words: list[str]) -> None:
    size_bytes = sum(len(word.encode()) + 1 for word in words)
    check_limit(field, size_bytes, rules.MAX_ARGUMENTS_BYTES, "bytes")


def _check_shape(asked: CallRequest) -> None:
    is_program = asked.kind == "program"
    if (asked.command is not None) == (asked.code is not None or asked.language is not None):
        raise InvalidInput("a call has one of `code`, `command`, and `language` with `source`")
    if asked.command == []:
        raise InvalidInput.at("command", "must not be empty")
    for field in ("command", "argv", "flags"):
        _check_words(field, getattr(asked, field) or [])
    if is_program:
        _check_program(asked)
        return
    for field in _PROGRAM_FIELDS:
        if getattr(asked, field) not in (None, []):
            raise InvalidInput.at(field, "belongs to a call with `language` and no `code`")
    if asked.language not in _LANGUAGES_OF_CODE:
        problem = "`code` is python or javascript; any other language takes `source`"
        raise InvalidInput.at("language", problem, "unsupported_language")
    if _LANGUAGES_OF_CODE[asked.language] == "javascript" and (asked.stdin or asked.interactive):
        raise InvalidInput.at("stdin", "JavaScript code has no input; run node as a command")


def _check_program(asked: CallRequest) -> None:
    if asked.cwd is not None:
        raise InvalidInput.at("cwd", "a program always starts in its copy of the working folder")
    if asked.source is None and not asked.include:
        raise InvalidInput.at("source", "is required, unless `include` names the program's files")
    rules.check_file_names(asked.include, "include")
    if asked.entry is not None:
        rules.check_file_name(asked.entry, "entry")
        if asked.source is None and asked.entry not in asked.include:
            raise InvalidInput.at("entry", f"{asked.entry!r} is not in `include`")
