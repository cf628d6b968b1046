"""/v1/workspaces"""

import codecs
from collections.abc import Iterator
from typing import Any

from flask import Blueprint, Response, request
from marshmallow import fields, validate
from msgspec import Struct

from nsjudge.api import queries, streaming
from nsjudge.api.bodies import IDEMPOTENCY_KEY, has_body, json_body
from nsjudge.api.routing import caller, no_content, reply, route, service
from nsjudge.api.waiters import seat
from nsjudge.records import data, schemas
from nsjudge.records.workspaces import (
    CallInput,
    CallRequest,
    CallResult,
    WorkspaceInfo,
    WorkspaceRequest,
    WorkspaceTimeout,
)
from nsjudge.service import WorkspaceRecord, Written
from nsjudge.service.idempotency import Retry

routes = Blueprint("workspaces", __name__, url_prefix="/v1/workspaces")


class WorkspaceList(Struct):
    workspaces: list[WorkspaceInfo]


class Encoding(queries.Query):
    encoding = fields.String(
        validate=validate.OneOf(["text", "base64"]),
        metadata={"description": "Of stdout and stderr"},
    )


def find_alive(workspace_id: str) -> WorkspaceRecord:
    """Returns a workspace of the caller's that has not been lost."""
    return service().workspaces.find_alive(caller(), workspace_id)


@route(
    routes, "POST", "", body=WorkspaceRequest, replies={201: WorkspaceInfo}, headers=IDEMPOTENCY_KEY
)
def create_workspace() -> Response:
    """Creates a workspace: a private jail that keeps its files and variables between calls."""
    asked, retry = WorkspaceRequest(), None
    if has_body():
        with json_body() as body:
            asked, retry = schemas.load(WorkspaceRequest, body.value), body.retry
    elif key := request.headers.get("Idempotency-Key"):
        retry = Retry.of(key, b"")
    with service().waiting.slot():
        info = service().workspaces.create(caller(), asked, retry)
    return reply(info, 201, {"Location": f"{request.path}/{info.id}"})


@route(routes, "GET", "", replies={200: WorkspaceList})
def list_workspaces() -> Response:
    """Lists one's workspaces, newest first; for an admin, everyone's."""
    return reply(WorkspaceList(service().workspaces.list_for(caller())))


@route(routes, "GET", "/<id>", replies={200: WorkspaceInfo})
def read_workspace(id: str) -> Response:
    """Reads a workspace. One that was lost with its host answers 410, with the cause."""
    return reply(find_alive(id).info)


@route(routes, "PATCH", "/<id>", body=WorkspaceTimeout, replies={200: WorkspaceInfo})
def extend_workspace(id: str) -> Response:
    """Sets how long a workspace lives from now."""
    record = find_alive(id)
    with json_body() as body:
        asked = schemas.load(WorkspaceTimeout, body.value)
    with service().waiting.slot():
        return reply(service().workspaces.extend(record, asked.timeout_seconds))


@route(routes, "DELETE", "/<id>", replies={204: None})
def destroy_workspace(id: str) -> Response:
    """Destroys a workspace, with its files and any call that is running."""
    service().workspaces.destroy(service().workspaces.find(caller(), id))
    return no_content()


@route(
    routes,
    "POST",
    "/<id>/exec",
    query=Encoding,
    body=CallRequest,
    replies={200: (CallResult, streaming.EVENT_STREAM)},
)
def execute(query: dict[str, Any], id: str) -> Response:
    """Runs code in a lasting interpreter, a command, or a program in any language.

    With `Accept: text/event-stream` the reply is the events `stdout` and `stderr` as it runs, and
    last `result`. One call runs at a time; another gets 409.
    """
    workspaces, record = service().workspaces, find_alive(id)
    as_base64 = query.get("encoding") == "base64"
    streamed = streaming.EVENT_STREAM in request.headers.get("Accept", "")
    with json_body() as body:
        asked = schemas.load(CallRequest, body.value)
        call = workspaces.prepare_call(caller(), record, asked, streamed=streamed)
    del asked, body  # A request that waits should hold little memory.
    if not streamed:
        with seat():
            return reply(workspaces.execute(record, call).shown(as_base64=as_base64))
    messages = workspaces.stream(record, call)
    # By the time that the headers arrive the call has begun, so input can follow them.
    return streaming.begun(messages, _events(messages, as_base64))


class OutputEvents:
    """Makes events of output, in which a character may be split between two pieces."""

    def __init__(self, as_base64: bool) -> None:
        self._as_base64 = as_base64
        self._decoders = {
            s: codecs.getincrementaldecoder("utf-8")("replace") for s in ("stdout", "stderr")
        }

    def event(self, piece: Written) -> bytes:
        decoder = self._decoders[piece.stream]
        text = data.base64(piece.content) if self._as_base64 else decoder.decode(piece.content)
        # A reader that resumes must get the start of a split character again.
        position = piece.position and piece.position - len(decoder.getstate()[0])
        return streaming.event(piece.stream, {"text": text}, position or None) if text else b""

    def rest(self) -> bytes:
        ends = {name: decoder.decode(b"", final=True) for name, decoder in self._decoders.items()}
        return b"".join(
            streaming.event(name, {"text": text}) for name, text in ends.items() if text
        )


def _events(messages: Iterator[Written | CallResult | None], as_base64: bool) -> Iterator[bytes]:
    output = OutputEvents(as_base64)
    for each in messages:
        if isinstance(each, Written):
            yield output.event(each)
        elif each is None:
            yield b""
        else:
            yield output.rest() + streaming.event("result", each.shown(as_base64=as_base64))


@route(routes, "POST", "/<id>/stdin", body=CallInput, replies={204: None})
def feed_call(id: str) -> Response:
    """Gives input to the running call."""
    record = find_alive(id)
    with json_body() as body:
        given = schemas.load(CallInput, body.value)
    # Input and interrupts take no waiting slot, since they help calls to free theirs.
    service().workspaces.processes.feed(caller(), record, None, given)
    return no_content()


@route(routes, "POST", "/<id>/interrupt", replies={204: None})
def interrupt_call(id: str) -> Response:
    """Stops the running call as Ctrl-C would, and kills it if it is still running 2 s later."""
    service().workspaces.interrupt(find_alive(id))
    return no_content()
