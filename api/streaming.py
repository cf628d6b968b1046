"""Replies that go on for as long as the work does."""

import contextlib
import time
from collections.abc import Generator, Iterator
from typing import Any

import msgspec
from flask import Response

from nsjudge.api.waiters import seat
from nsjudge.errors import NsjudgeError, error_object

EVENT_STREAM = "text/event-stream"
JSON_LINES = "application/x-ndjson"
_QUIET_SECONDS = 10


def event(name: str, value: Any, event_id: object = None) -> bytes:
    """Encodes a server-sent event. JSON has no raw line breaks, so output cannot end it early."""
    head = f"event: {name}\n" + ("" if event_id is None else f"id: {event_id}\n")
    return head.encode() + b"data: " + msgspec.json.encode(value) + b"\n\n"


def stream(parts: Iterator[bytes], media_type: str) -> Response:
    """Returns a streamed reply, which holds a waiting slot until closed. An empty part is a pause."""
    held = contextlib.ExitStack()
    held.enter_context(seat())
    is_events = media_type == EVENT_STREAM

    def body() -> Iterator[bytes]:
        yield b": open\n\n" if is_events else b""  # The headers go out at once.
        sent_at = time.monotonic()
        try:
            for part in parts:
                if part or time.monotonic() - sent_at > _QUIET_SECONDS:
                    # Before a JSON value, a space is nothing to any reader.
                    yield part or (b": alive\n\n" if is_events else b" ")
                    sent_at = time.monotonic()
        except NsjudgeError as error:
            if not is_events:
                raise
            yield event("error", {"error": error_object(error)})

    response = Response(body(), content_type=media_type, headers={"X-Accel-Buffering": "no"})
    response.call_on_close(held.close)
    return response


def begun(messages: Generator[Any, None, None], events: Iterator[bytes]) -> Response:
    """Streams events that are made of `messages`. It first takes one, so that a refusal gets its status."""
    response = stream(events, EVENT_STREAM)
    response.call_on_close(messages.close)
    try:
        next(messages)
    except BaseException:
        response.close()
        raise
    return response
