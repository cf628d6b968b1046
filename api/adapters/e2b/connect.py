"""The Connect protocol in its JSON form: frames, streams and errors."""

import contextlib
import itertools
import math
import struct
import time
from collections.abc import Callable, Generator, Iterator
from typing import Any

import msgspec
from flask import Response, request, stream_with_context

from nsjudge import errors
from nsjudge.api.adapters.e2b import sandboxes
from nsjudge.api.adapters.e2b.reading import UNSUPPORTED, F, read, unsupported
from nsjudge.api.errors import describe
from nsjudge.api.routing import reply, service
from nsjudge.api.waiters import seat
from nsjudge.errors import InvalidInput, NsjudgeError, TooLarge
from nsjudge.records import wire

STREAM = "application/connect+json"
# A stream's messages. None says only that time has passed.
Messages = Generator[Any, None, None]
_HEAD = struct.Struct(">BI")
_LAST = 2
_QUIET_SECONDS = 10
# Connect's code and status for our error's code, or else for the first of its classes.
_BY_CODE = {
    UNSUPPORTED: ("unimplemented", 501),
    "already_exists": ("already_exists", 409),
    "deadline_exceeded": ("deadline_exceeded", 504),
    "process_ended": ("not_found", 404),
}
_BY_CLASS = {
    errors.Unauthorized: ("unauthenticated", 401),
    errors.Forbidden: ("permission_denied", 403),
    errors.NotFound: ("not_found", 404),
    errors.Conflict: ("failed_precondition", 400),
    errors.InvalidInput: ("invalid_argument", 400),
    errors.Overloaded: ("resource_exhausted", 429),
    errors.Unavailable: ("unavailable", 503),
    errors.NsjudgeError: ("internal", 500),
}


def is_rpc() -> bool:
    return request.path.startswith(("/e2b/process.", "/e2b/filesystem."))


def frame(value: Any, flags: int = 0) -> bytes:
    content = msgspec.json.encode(value)
    return _HEAD.pack(flags, len(content)) + content


def frames(take: Callable[[int], bytes], most_mb: int) -> Iterator[Any]:
    """Yields each frame's JSON as soon as it has come. `take` reads that many bytes, or to the end."""
    cut_short = InvalidInput("a frame was cut short", "incomplete_body")
    while head := take(_HEAD.size):
        if len(head) < _HEAD.size:
            raise cut_short
        flags, size_bytes = _HEAD.unpack(head)
        if flags:
            raise unsupported("compressed frames")
        if size_bytes > most_mb << 20:
            raise TooLarge(f"a frame is over the limit of {most_mb} MB")
        if len(content := take(size_bytes)) < size_bytes:
            raise cut_short
        yield wire.parse(content)


def received(kind: type[F], most_mb: int) -> Iterator[F]:
    """Yields the request's messages."""
    if request.mimetype != STREAM:
        raise unsupported(f"streams other than {STREAM}")
    # gunicorn's own stream reads ahead, and so would hold a short frame back until more comes.
    source: Any = getattr(request.stream, "reader", request.stream)
    try:
        for value in frames(source.read, most_mb):
            yield read(kind, value)
    except OSError:
        raise InvalidInput("the body was cut short, or took too long to arrive") from None


def only_message(kind: type[F]) -> F:
    messages = list(itertools.islice(received(kind, most_mb=1), 2))
    if len(messages) != 1:
        raise InvalidInput("the request must have one message")
    return messages[0]


def timeout_seconds() -> float | None:
    text = request.headers.get("Connect-Timeout-Ms", "0")
    if not (text.isascii() and text.isdecimal() and len(text) <= 10):
        raise InvalidInput.at("Connect-Timeout-Ms", "must be a number of at most 10 digits")
    return min(int(text) / 1000, service().settings.max_workspace_seconds) or None


def _described(error: NsjudgeError) -> tuple[dict[str, str], int]:
    usual = next(found for kind, found in _BY_CLASS.items() if isinstance(error, kind))
    code, status = _BY_CODE.get(error.code, usual)
    if sandboxes.has_gone(error):
        message = f"The sandbox was not found: the sandbox was killed or reached its end of life ({error})"
        return {"code": "unavailable", "message": message}, 503
    return {"code": code, "message": error.message}, status


def refusal(error: NsjudgeError) -> Response:
    described, status = _described(error)
    if request.mimetype == STREAM:
        return Response(frame({"error": described}, _LAST), content_type=STREAM)
    return reply(described, status)


def single(message: Any) -> Response:
    """Returns a stream of one message."""
    return Response(frame(message) + frame({}, _LAST), content_type=STREAM)


def stream(messages: Messages, keepalive: Any) -> Response:
    """Returns a streamed reply, which holds a waiting slot until it ends or its timeout passes."""
    deadline = time.monotonic() + (timeout_seconds() or math.inf)
    with contextlib.ExitStack() as held:
        held.enter_context(seat())
        held.callback(messages.close)
        first = next(messages)  # A refusal still gets its status.
        parts = _framed(itertools.chain([first], messages), keepalive, deadline)
        response = Response(
            stream_with_context(parts), content_type=STREAM, headers={"X-Accel-Buffering": "no"}
        )
        response.call_on_close(held.pop_all().close)
    return response


def _framed(messages: Iterator[Any], keepalive: Any, deadline: float) -> Iterator[bytes]:
    sent_at = time.monotonic()
    try:
        for message in messages:
            if (now := time.monotonic()) >= deadline:
                raise NsjudgeError("the time ran out", "deadline_exceeded")
            if message is not None or now - sent_at > _QUIET_SECONDS:
                yield frame(message or keepalive)
                sent_at = now
    except Exception as failure:
        yield frame({"error": _described(describe(failure)[0])[0]}, _LAST)
    else:
        yield frame({}, _LAST)
