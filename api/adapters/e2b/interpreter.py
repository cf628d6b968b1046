"""The code interpreter: /execute and /contexts."""

import codecs
import contextlib
import json
import math
import socket
import time
from collections.abc import Iterator
from typing import Any

from flask import Blueprint, Response, request, stream_with_context
from msgspec import field
from msgspec.structs import replace

from nsjudge.api.adapters.e2b import sandboxes
from nsjudge.api.adapters.e2b.reading import Fields, body, unsupported
from nsjudge.api.errors import describe
from nsjudge.api.routing import caller, reply, service
from nsjudge.api.streaming import JSON_LINES
from nsjudge.api.waiters import seat
from nsjudge.errors import InvalidInput
from nsjudge.records import Verdict, schemas
from nsjudge.records.workspaces import CallRequest, CallResult, ContextInfo, Stream, WorkspaceInfo
from nsjudge.service import Execute, WorkspaceRecord, Written

routes = Blueprint("interpreter", __name__)
Event = dict[str, Any]
# Each of these has a context under its own name.
_LANGUAGES = {"": "python", "python": "python", "javascript": "javascript", "js": "javascript"}
_TEXT_FORMS = {
    "text/plain": "text", "text/html": "html", "text/markdown": "markdown", "text/latex": "latex",
    "image/svg+xml": "svg", "image/png": "png", "image/jpeg": "jpeg", "application/pdf": "pdf",
    "application/javascript": "javascript",
}  # fmt: skip
_JSON_FORMS = {
    "application/json": "json",
    "application/vnd.dataframe+json": "data",
    "application/vnd.e2b.chart+json": "chart",
}
MOST_VALUE_KB = 1024
_QUIET_SECONDS = 10
# How long the start of a line waits for its end.
_LINE_SECONDS = 0.1


class Execution(Fields, rename=None):
    code: str
    context_id: str = ""
    language: str = ""
    env_vars: dict[str, str] = field(default_factory=dict)


class NewContext(Fields):
    language: str = ""
    cwd: str = ""


def _language(name: str) -> str:
    if (found := _LANGUAGES.get(name.strip().lower())) is None:
        advice = "contexts are python or javascript, and bash runs without one"
        raise unsupported(f"a context for {name[:100]!r}", advice)
    return found


def _call(record: WorkspaceRecord, asked: Execution) -> Execute:
    if asked.context_id and asked.language:
        raise InvalidInput("give only one of context_id and language")
    settings, home = service().settings, sandboxes.home(record.info)
    is_command = asked.language.strip().lower() == "bash"
    context = asked.context_id or _language("" if is_command else asked.language)
    call = CallRequest(
        code=None if is_command else asked.code,
        command=["bash", "-c", asked.code] if is_command else None,
        cwd=home if is_command else None,
        env=asked.env_vars,
        interactive=False,
        # The SDKs keep their timeout to themselves, and hang up when it has passed.
        timeout_seconds=settings.max_workspace_seconds,
        keep_output_kb=MOST_VALUE_KB,
    )
    checked = schemas.load(CallRequest, call)
    return replace(
        service().workspaces.prepare_call(caller(), record, checked, streamed=True),
        context=context,
        patience_seconds=settings.max_workspace_seconds,
        first_cwd=home if context in _LANGUAGES else None,
        is_notebook=True,
    )


class _Lines:
    """Joins pieces of output into whole lines, since `print` writes its line break by itself."""

    def __init__(self, stream: Stream) -> None:
        self._stream, self._waiting, self._since = stream, "", 0.0
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def add(self, content: bytes = b"", *, is_last: bool = False) -> Iterator[Event]:
        now, was_empty = time.monotonic(), not self._waiting
        text = self._waiting + self._decoder.decode(content, is_last)
        end = text.rfind("\n") + 1
        if end or was_empty:
            self._since = now
        if is_last or now - self._since > _LINE_SECONDS:
            end = len(text)
        self._waiting = text[end:]
        if end:
            yield _output(self._stream, text[:end])


def _output(stream: Stream, text: str) -> Event:
    return {"type": stream, "text": text, "timestamp": time.time_ns()}


def _error(name: str, value: str, traceback: str = "") -> Event:
    return {"type": "error", "name": name, "value": value, "traceback": traceback}


def _finite(text: str) -> float | None:
    """JavaScript cannot read NaN or Infinity, so they become null."""
    return number if math.isfinite(number := float(text)) else None


def _shown(forms: dict[str, str], *, is_main: bool = False) -> Event:
    event: Event = {"type": "result", "is_main_result": is_main}
    for kind, form in forms.items():
        if kind in _TEXT_FORMS:
            event[_TEXT_FORMS[kind]] = form
            continue
        value: Any = form
        if kind.endswith("json"):
            with contextlib.suppress(ValueError, RecursionError):
                value = json.loads(form, parse_constant=_finite, parse_float=_finite)
        if kind in _JSON_FORMS:
            event[_JSON_FORMS[kind]] = value
        else:
            event.setdefault("extra", {})[kind] = value
    text = event.get("text", "")
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":  # As E2B shows a string.
        event["text"] = text[1:-1]
    return event


def _ending(result: CallResult) -> Iterator[Event]:
    if result.execution_count:
        yield {"type": "number_of_executions", "execution_count": result.execution_count}
    yield from (_shown(each.data) for each in result.displays if not each.is_value)
    if result.value is not None:
        forms = next((each.data for each in result.displays if each.is_value), {})
        yield _shown({"text/plain": result.value, **forms}, is_main=True)
    if result.truncated and result.name == "code":
        limits = f"{MOST_VALUE_KB} kB of text, 100 results, or max_result_mb"
        yield _output("stderr", f"nsjudge: results were cut or left out at {limits}\n")
    is_plain = result.verdict in (Verdict.RUNTIME_ERROR, Verdict.COMPILE_ERROR)
    if result.error and is_plain:
        yield _error(result.error.name, result.error.message, result.error.traceback)
    elif result.error or result.verdict != Verdict.COMPLETED:
        name = str(result.verdict).title().replace("_", "")
        yield _error(name, result.message or "", result.error.traceback if result.error else "")
    if not result.variables_kept and (result.error or result.verdict == Verdict.COMPLETED):
        yield _output("stderr", f"nsjudge: {result.message}\n")
    yield {"type": "end_of_execution"}


def _events(messages: Iterator[Written | CallResult | None]) -> Iterator[Event]:
    streams = {"stdout": _Lines("stdout"), "stderr": _Lines("stderr")}
    alive_at = time.monotonic()
    for each in messages:
        for name, lines in streams.items():
            is_its = isinstance(each, Written) and each.stream == name
            content = each.content if isinstance(each, Written) and is_its else b""
            yield from lines.add(content, is_last=isinstance(each, CallResult))
        if isinstance(each, CallResult):
            yield from _ending(each)
        elif time.monotonic() - alive_at > _QUIET_SECONDS:
            alive_at = time.monotonic()
            yield {"type": "keepalive"}


def _encoded(events: Iterator[Event]) -> Iterator[bytes]:
    """In ASCII, since the JavaScript SDK decodes each piece that arrives by itself."""
    yield b""  # The headers go out at once.
    try:
        for event in events:
            yield json.dumps(event).encode() + b"\n"
    except Exception as failure:  # A stream that just ended would pass for a success.
        error, connection = describe(failure)[0], request.environ.get("gunicorn.socket")
        yield json.dumps(_error("SandboxError", error.message)).encode() + b"\n"
        # A broken connection makes the SDKs ask whether the sandbox is still there.
        if connection and sandboxes.has_gone(error):
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)


@routes.post("/execute")
def execute() -> Response:
    """Runs code once the running call has ended. It is interrupted if the client hangs up."""
    record = sandboxes.current()
    messages = service().workspaces.stream(record, _call(record, body(Execution)))
    with contextlib.ExitStack() as held:
        held.enter_context(seat())
        held.callback(messages.close)
        next(messages)  # A refusal still gets its status.
        lines = stream_with_context(_encoded(_events(messages)))
        response = Response(lines, content_type=JSON_LINES, headers={"X-Accel-Buffering": "no"})
        response.call_on_close(held.pop_all().close)
    return response


def _listed(info: WorkspaceInfo, context: ContextInfo) -> ContextInfo:
    return replace(context, cwd=sandboxes.home(info)) if context.id in _LANGUAGES else context


@routes.post("/contexts")
def create_context() -> Response:
    record, asked = sandboxes.current(), body(NewContext)
    cwd = sandboxes.absolute(record.info, asked.cwd)
    return reply(service().workspaces.add_context(record, _language(asked.language), cwd))


@routes.get("/contexts")
def list_contexts() -> Response:
    record = sandboxes.current()
    return reply([_listed(record.info, each) for each in service().workspaces.contexts(record)])


@routes.post("/contexts/<context_id>/restart", defaults={"restart": True})
@routes.delete("/contexts/<context_id>", defaults={"restart": False})
def end_context(context_id: str, restart: bool) -> Response:
    record = sandboxes.current()
    with service().waiting.slot():
        service().workspaces.end_context(record, context_id, restart=restart)
    return reply(None)
