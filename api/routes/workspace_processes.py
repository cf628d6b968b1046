"""/v1/workspaces/{id}/processes"""

from collections.abc import Iterator
from typing import Any

from flask import Blueprint, Response, request
from marshmallow import fields, validate

from nsjudge.api import queries, streaming
from nsjudge.api.bodies import json_body
from nsjudge.api.routes.workspaces import Encoding, OutputEvents, find_alive
from nsjudge.api.routing import caller, no_content, reply, route, service
from nsjudge.api.waiters import seat
from nsjudge.errors import InvalidInput
from nsjudge.records import schemas
from nsjudge.records.workspaces import (
    CallInput,
    ProcessInfo,
    ProcessList,
    ProcessRequest,
    ProcessSignal,
    Terminal,
)
from nsjudge.service import Written

routes = Blueprint("workspace_processes", __name__, url_prefix="/v1/workspaces/<id>/processes")
_RESUMING = {"Last-Event-ID": "The id of the last event that was read, in place of `after`"}
_MOST_POSITION = 2**62


class Following(Encoding):
    after = fields.Integer(
        load_default=0,
        validate=validate.Range(0, _MOST_POSITION),
        metadata={"description": "How many bytes of its output to skip, of both streams"},
    )


@route(routes, "POST", "", body=ProcessRequest, replies={201: ProcessInfo})
def start_process(id: str) -> Response:
    """Starts a command that runs beside calls and between them, until it ends or is signalled."""
    record = find_alive(id)
    with json_body() as body:
        asked = schemas.load(ProcessRequest, body.value)
    with service().waiting.slot():
        info = service().workspaces.processes.start(caller(), record, asked)
    return reply(info, 201, {"Location": f"{request.path}/{info.id}"})


@route(routes, "GET", "", replies={200: ProcessList})
def list_processes(id: str) -> Response:
    """Lists the running processes and the latest that have ended, without their output."""
    return reply(ProcessList(service().workspaces.processes.all(find_alive(id))))


@route(routes, "GET", "/<process>", query=queries.Waiting, replies={200: ProcessInfo})
def read_process(query: dict[str, Any], id: str, process: str) -> Response:
    """Reads a process, with the last megabyte of its output. `wait` waits for its end."""
    record = find_alive(id)
    with seat():
        return reply(service().workspaces.processes.read(record, process, query.get("wait") or 0))


@route(
    routes,
    "GET",
    "/<process>/events",
    query=Following,
    headers=_RESUMING,
    replies={200: streaming.EVENT_STREAM},
)
def follow_process(query: dict[str, Any], id: str, process: str) -> Response:
    """Streams `stdout` and `stderr` events, and last `exit`. An event's id is a place to resume from.

    If the output from that place on is no longer kept, the first event is `skipped`.
    """
    last = request.headers.get("Last-Event-ID", str(query["after"]))
    if not (last.isascii() and last.isdecimal() and len(last) < 19):
        raise InvalidInput.at("Last-Event-ID", "is not the id of an event")
    messages = service().workspaces.processes.follow(find_alive(id), process, int(last))
    return streaming.begun(
        messages, _events(messages, int(last), query.get("encoding") == "base64")
    )


def _events(
    messages: Iterator[ProcessInfo | Written | None], position: int, as_base64: bool
) -> Iterator[bytes]:
    output = OutputEvents(as_base64)
    for each in messages:
        if isinstance(each, Written):
            if (skipped_bytes := each.position - len(each.content) - position) > 0:
                yield streaming.event("skipped", {"bytes": skipped_bytes})
            position = each.position
            yield output.event(each)
        elif each is None:
            yield b""
        else:
            yield output.rest() + streaming.event("exit", each)


@route(routes, "POST", "/<process>/stdin", body=CallInput, replies={204: None})
def feed_process(id: str, process: str) -> Response:
    """Gives input to a process, or types it on its terminal."""
    record = find_alive(id)
    with json_body() as body:
        given = schemas.load(CallInput, body.value)
    service().workspaces.processes.feed(caller(), record, process, given)
    return no_content()


@route(routes, "POST", "/<process>/signal", body=ProcessSignal, replies={204: None})
def signal_process(id: str, process: str) -> Response:
    """Sends a signal to a process's group."""
    record = find_alive(id)
    with json_body() as body:
        asked = schemas.load(ProcessSignal, body.value)
    service().workspaces.processes.signal(record, process, asked.signal)
    return no_content()


@route(routes, "PUT", "/<process>/terminal", body=Terminal, replies={204: None})
def resize_terminal(id: str, process: str) -> Response:
    """Sets the size of a process's terminal."""
    record = find_alive(id)
    with json_body() as body:
        terminal = schemas.load(Terminal, body.value)
    service().workspaces.processes.resize(record, process, terminal)
    return no_content()
