"""Reads request bodies, refusing a large one from its header or as soon as it passes the limit."""

import contextlib
import tempfile
import threading
import zlib
from collections.abc import Iterator
from typing import IO, Any, NamedTuple
from weakref import WeakValueDictionary

from flask import request
from werkzeug.exceptions import ClientDisconnected

from nsjudge.api.routing import caller, service
from nsjudge.errors import InvalidInput, TooLarge
from nsjudge.records import wire
from nsjudge.service.idempotency import Retry

_CHUNK_BYTES = 1 << 18
_SMALL_BYTES = 1 << 20
_LONGEST_RETRY_KEY = 255

IDEMPOTENCY_KEY = {"Idempotency-Key": "Makes it harmless to send the same request again"}


class _Turns:
    """Parsed JSON takes many times its size, so large bodies take turns: two, and one for an owner."""

    def __init__(self) -> None:
        self._free = threading.Semaphore(2)
        self._owners: WeakValueDictionary[str, threading.Semaphore] = WeakValueDictionary()
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def taken(self) -> Iterator[None]:
        with self._lock:
            own = self._owners.setdefault(caller().owner, threading.Semaphore())
        with own, self._free:
            yield


# A batch can take half a minute to admit, so batches have turns of their own.
_batch_turns, _other_turns = _Turns(), _Turns()


class Body(NamedTuple):
    value: Any
    retry: Retry | None


def has_body() -> bool:
    """For a route whose body may be left out."""
    return bool(request.content_length) or "Transfer-Encoding" in request.headers


def chunks(setting: str) -> Iterator[bytes]:
    """Yields the body, unpacked if it is gzip. `setting` names its limit in megabytes."""
    most_mb = getattr(service().settings, setting)
    too_large = TooLarge(f"the body is over the limit of {most_mb} MB ({setting})")
    if (request.content_length or 0) > most_mb << 20:
        raise too_large
    encoding = request.headers.get("Content-Encoding", "identity").lower()
    if encoding not in ("identity", "gzip"):
        raise InvalidInput("Content-Encoding must be gzip or identity", "unsupported_encoding")

    def bounded(source: Iterator[bytes]) -> Iterator[bytes]:
        size_bytes = 0
        for chunk in source:
            if (size_bytes := size_bytes + len(chunk)) > most_mb << 20:
                raise too_large
            yield chunk

    received = bounded(_received())
    return bounded(_unpacked(received)) if encoding == "gzip" else received


def _received() -> Iterator[bytes]:
    missing_bytes = request.content_length or 0
    try:
        while chunk := request.stream.read(_CHUNK_BYTES):
            missing_bytes -= len(chunk)
            yield chunk
    except (OSError, ClientDisconnected):
        missing_bytes = 1
    if missing_bytes > 0:
        raise InvalidInput("the body was cut short, or took too long to arrive", "incomplete_body")


def _unpacked(packed: Iterator[bytes]) -> Iterator[bytes]:
    unpacker = zlib.decompressobj(wbits=31)
    try:
        for chunk in packed:
            while chunk:
                if unpacker.eof:  # A gzip file may have several members.
                    unpacker = zlib.decompressobj(wbits=31)
                yield unpacker.decompress(chunk, _CHUNK_BYTES)
                chunk = unpacker.unconsumed_tail or unpacker.unused_data
        yield unpacker.flush()
    except zlib.error as error:
        raise InvalidInput(f"the body is not valid gzip: {error}", "invalid_gzip") from None
    if not unpacker.eof:
        raise InvalidInput("the body's gzip stream is cut short", "invalid_gzip")


class Spool(NamedTuple):
    """A body that has arrived, on disk if it is large."""

    file: IO[bytes]
    size_bytes: int

    @contextlib.contextmanager
    def reading(self) -> Iterator[bytes]:
        """Yields the body's bytes. Large bodies take turns, so do not wait inside the block."""
        turns = _batch_turns if request.blueprint == "batches" else _other_turns
        with turns.taken() if self.size_bytes > _SMALL_BYTES else contextlib.nullcontext():
            self.file.seek(0)
            yield self.file.read()


@contextlib.contextmanager
def spooled_body() -> Iterator[Spool]:
    """Receives the whole body, into a temporary file if it is large."""
    with tempfile.SpooledTemporaryFile(_SMALL_BYTES) as file:
        for chunk in chunks("max_body_mb"):
            file.write(chunk)
        yield Spool(file, file.tell())


@contextlib.contextmanager
def whole_body() -> Iterator[bytes]:
    """Receives and yields the body. Large bodies take turns, so do not wait inside the block."""
    with spooled_body() as spool, spool.reading() as text:
        yield text


@contextlib.contextmanager
def json_body() -> Iterator[Body]:
    """Yields the body as a JSON object, whatever its Content-Type, since curl's default is wrong."""
    key = request.headers.get("Idempotency-Key") or None
    if key and len(key) > _LONGEST_RETRY_KEY:
        raise InvalidInput.at(
            "Idempotency-Key", f"is longer than the limit of {_LONGEST_RETRY_KEY}"
        )
    with whole_body() as text:
        value = wire.parse(text)
        if not isinstance(value, dict):
            raise InvalidInput("the body must be a JSON object")
        yield Body(value, Retry.of(key, text) if key else None)
