"""The service process.Process: commands and terminals."""

import contextlib
import signal
from typing import Annotated, Any, Literal

from flask import Blueprint, Response
from msgspec import Meta, field

from nsjudge.api.adapters.e2b import connect, sandboxes
from nsjudge.api.adapters.e2b.reading import Fields, body
from nsjudge.api.routing import caller, reply, service
from nsjudge.api.waiters import seat
from nsjudge.errors import Conflict, InvalidInput, NotFound, Overloaded
from nsjudge.records import schemas
from nsjudge.records.workspaces import CallInput, Cells, ProcessInfo, ProcessRequest, Terminal
from nsjudge.service import WorkspaceRecord, Written
from nsjudge.service.workspace_processes import Following

routes = Blueprint("processes", __name__, url_prefix="/process.Process")
_KEEPALIVE: dict[str, Any] = {"event": {"keepalive": {}}}
_DEATH_SECONDS = 2
# The most input that a process may have waiting, in base64.
_MOST_FRAME_MB = 22


class Size(Fields):
    cols: Cells
    rows: Cells


class Pty(Fields):
    size: Size

    def terminal(self) -> Terminal:
        return Terminal(columns=self.size.cols, rows=self.size.rows)


class Config(Fields):
    cmd: Annotated[str, Meta(min_length=1)]
    args: list[str] = field(default_factory=list)
    envs: dict[str, str] = field(default_factory=dict)
    cwd: str = ""


class Start(Fields):
    process: Config
    pty: Pty | None = None
    tag: str | None = None
    stdin: bool = True


class Selector(Fields):
    pid: int | None = None
    tag: str | None = None


class Selected(Fields):
    process: Selector


class Input(Fields):
    stdin: bytes = b""
    pty: bytes = b""


class SendInput(Selected):
    input: Input


class Typed(Fields):
    input: Input


class StreamedInput(Fields):
    start: Selected | None = None
    data: Typed | None = None


class SendSignal(Selected):
    signal: Literal["SIGNAL_SIGTERM", "SIGNAL_SIGKILL"]


class Update(Selected):
    pty: Pty


def _running(record: WorkspaceRecord) -> list[ProcessInfo]:
    return [each for each in service().workspaces.processes.all(record) if each.status == "running"]


def _find(record: WorkspaceRecord, asked: Selected) -> str:
    """Returns our id of a running process."""
    pid, tag = asked.process.pid, asked.process.tag
    for each in _running(record):
        if each.pid == pid or (tag and each.name == tag):
            return each.id
    named = f"the tag {tag[:100]!r}" if tag else f"the pid {pid}"
    raise NotFound(f"no running process has {named}", "process_not_found")


def _ending(info: ProcessInfo) -> dict[str, Any]:
    """In the words of Go, in which E2B's server is written."""
    status, code = f"exit status {info.exit_code}", info.exit_code
    if info.signal:
        number = signal.Signals.__members__.get(info.signal)
        status, code = f"signal: {(number and signal.strsignal(number)) or info.signal}".lower(), -1
    error = "; ".join(filter(None, [status, info.message])) if code else None
    return {"exitCode": code, "exited": not info.signal, "status": status, "error": error}


def _events(following: Following) -> connect.Messages:
    with contextlib.closing(following):
        info = next(following)
        assert isinstance(info, ProcessInfo)
        yield {"event": {"start": {"pid": info.pid}}}
        for each in following:
            if isinstance(each, Written):
                yield {"event": {"data": {"pty" if info.terminal else each.stream: each.content}}}
            else:
                yield each and {"event": {"end": _ending(each)}}


@routes.post("/Start")
def start() -> Response:
    """Starts a process and follows it. It outlives the stream, but not the request's timeout."""
    record, asked = sandboxes.current(), connect.only_message(Start)
    process = ProcessRequest(
        command=[asked.process.cmd, *asked.process.args],
        cwd=sandboxes.absolute(record.info, asked.process.cwd),
        env=asked.process.envs,
        terminal=asked.pty.terminal() if asked.pty else None,
        interactive=asked.stdin,
        timeout_seconds=connect.timeout_seconds(),
        name=asked.tag or None,
    )
    checked = schemas.load(ProcessRequest, process)
    following = service().workspaces.processes.start_and_follow(caller(), record, checked)
    return connect.stream(_events(following), _KEEPALIVE)


@routes.post("/Connect")
def rejoin() -> Response:
    """Follows a process from now on."""
    record = sandboxes.current()
    process_id = _find(record, connect.only_message(Selected))
    following = service().workspaces.processes.follow(record, process_id, None)
    return connect.stream(_events(following), _KEEPALIVE)


@routes.post("/List")
def list_processes() -> Response:
    record, _ = sandboxes.current(), body(Fields)
    listed = [
        {"pid": p.pid, "tag": p.name, "config": Config(p.command[0], p.command[1:], p.env, p.cwd)}
        for p in _running(record)
    ]
    return reply({"processes": listed})


def _feed(record: WorkspaceRecord, process_id: str, given: Input, *, close: bool = False) -> None:
    more = CallInput(stdin=given.stdin + given.pty, close=close)
    try:
        service().workspaces.processes.feed(caller(), record, process_id, more)
    except Conflict as error:
        if error.code == "stdin_closed":  # Its own advice names a field of /v1.
            error.message = "its input is closed; start it with the option `stdin`"
        raise


@routes.post("/SendInput")
def send_input() -> Response:
    record, asked = sandboxes.current(), body(SendInput)
    _feed(record, _find(record, asked), asked.input)
    return reply({})


@routes.post("/StreamInput")
def stream_input() -> Response:
    """Gives a process each piece of input as it comes."""
    record, process_id = sandboxes.current(), None
    with service().waiting.slot():
        for message in connect.received(StreamedInput, _MOST_FRAME_MB):
            if message.start:
                process_id = _find(record, message.start)
            if message.data and process_id is None:
                raise InvalidInput("the stream must begin with `start`")
            if message.data and process_id:
                _feed(record, process_id, message.data.input)
    return connect.single({})


@routes.post("/CloseStdin")
def close_input() -> Response:
    record = sandboxes.current()
    _feed(record, _find(record, body(Selected)), Input(), close=True)
    return reply({})


@routes.post("/SendSignal")
def send_signal() -> Response:
    """After SIGKILL it waits for the end, so that the caller's next command finds it gone."""
    record, asked = sandboxes.current(), body(SendSignal)
    processes, process_id = service().workspaces.processes, _find(record, asked)
    processes.signal(record, process_id, asked.signal.removeprefix("SIGNAL_"))
    if asked.signal == "SIGNAL_SIGKILL":
        # A kill frees seats, so it must work when there is none.
        with contextlib.suppress(Overloaded, NotFound), seat():
            processes.read(record, process_id, _DEATH_SECONDS)
    return reply({})


@routes.post("/Update")
def resize() -> Response:
    record, asked = sandboxes.current(), body(Update)
    service().workspaces.processes.resize(record, _find(record, asked), asked.pty.terminal())
    return reply({})
