"""Records as the bodies of requests, with their large data sent ahead as blobs."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from nsjudge import errors
from nsjudge.client.files import local_files
from nsjudge.records import Blob, Content, Data, Problem, Submission, data, schemas, wire

# Data above this is uploaded once and then named by its hash. Past the total, all of it is.
_BLOB_BYTES = 256 * 1024
_INLINE_TOTAL_BYTES = 16 << 20
_SMALL_BYTES = 1024


class Bodies:
    """Encodes the records of one request. Data that they share is uploaded once."""

    def __init__(self, put_blob: Callable[[Content], Blob]) -> None:
        self._put_blob = put_blob
        self._uploaded: dict[Data, Blob] = {}
        self._inline_bytes = 0

    def placed(self, value: Data) -> Data:
        """Returns the data itself, or its blob if it is large."""
        size_bytes = 0 if isinstance(value, Blob) else data.size_bytes(value)
        most_bytes = _BLOB_BYTES if self._inline_bytes < _INLINE_TOTAL_BYTES else _SMALL_BYTES
        if isinstance(value, Blob) or size_bytes <= most_bytes:
            self._inline_bytes += size_bytes
            return value
        if value not in self._uploaded:
            content = value.encode() if isinstance(value, str) else value
            self._uploaded[value] = self._put_blob(content)
        return self._uploaded[value]

    def record(self, record: Submission | Problem) -> bytes:
        self._inline_bytes = 0
        with local_files():
            return wire.encode_request(wire.map_data(record, self.placed))  # type: ignore[type-var]

    def item(self, item: Submission | dict[str, Any]) -> bytes:
        """Encodes an item of a batch. An invalid one in JSON form is left for the server to refuse."""
        try:
            submission = schemas.load(Submission, item)
        except errors.InvalidInput:
            if isinstance(item, dict):
                with contextlib.suppress(TypeError, ValueError, RecursionError):
                    return msgspec.json.encode(item)
            raise
        return self.record(submission)

    def patch(self, changes: dict[str, Any]) -> bytes:
        return msgspec.json.encode(self._as_patch(changes))

    def _as_patch(self, value: Any) -> Any:
        if isinstance(value, bytes | Path):
            return self._put_blob(value)
        if isinstance(value, msgspec.Struct):  # With its defaults, which are meant too.
            value = msgspec.structs.asdict(value)
        if isinstance(value, dict):
            return {name: self._as_patch(inner) for name, inner in value.items()}
        return list(map(self._as_patch, value)) if isinstance(value, list | tuple) else value
