"""Cuts a stream into blocks of whole tokens or whole lines, in bounded memory."""

import codecs
import hashlib
import re
from collections.abc import Iterable, Iterator

from nsjudge.records.data import CHUNK_BYTES

SPACE = b" \t\n\r\v\f"
_SHOWN_BYTES = 100
_STAND_IN = re.compile(rb"\A(.{%d})#[0-9a-f]{64}" % _SHOWN_BYTES)


class _Unit:
    """A token or line that spans chunks. One longer than a chunk stands in as its hash."""

    def __init__(self, ignore_case: bool) -> None:
        self._fold = bytes.lower if ignore_case else bytes
        self._head = b""
        self._size_bytes = 0
        self._digest: hashlib._Hash | None = None
        # Size and hash up to the last byte that is not white space.
        self._stripped_bytes = 0
        self._stripped_digest = ""

    def add(self, part: bytes) -> None:
        solid = part.rstrip(SPACE)
        if self._digest is None and self._size_bytes + len(part) > CHUNK_BYTES:
            self._digest = hashlib.sha256(self._fold(self._head))
        if self._digest is not None:
            self._digest.update(self._fold(solid))
            if solid:
                self._stripped_digest = self._digest.hexdigest()
            self._digest.update(part[len(solid) :])
        if solid:
            self._stripped_bytes = self._size_bytes + len(solid)
        self._head += part[: CHUNK_BYTES - len(self._head)]
        self._size_bytes += len(part)

    def text(self) -> bytes:
        if self._stripped_bytes <= CHUNK_BYTES:
            return self._head[: self._stripped_bytes]
        return self._head[:_SHOWN_BYTES] + b"#" + self._stripped_digest.encode()


def without_hash(text: bytes, mark: str = "…") -> bytes:
    """Makes text that starts with a unit fit to show: the mark replaces a long unit's hash."""
    return _STAND_IN.sub(lambda found: found[1] + mark.encode(), text)


def _unmarked(chunks: Iterator[bytes]) -> Iterator[bytes]:
    start = b""
    for chunk in chunks:
        if len(start := start + chunk) >= len(codecs.BOM_UTF8):
            break
    yield start.removeprefix(codecs.BOM_UTF8)
    yield from chunks


def blocks(chunks: Iterable[bytes], separators: bytes, ignore_case: bool) -> Iterator[bytes]:
    """Cuts a stream into blocks that split no token or line.

    Each block but the last ends with a separator. A leading byte-order mark is dropped.
    """
    unit = _Unit(ignore_case)
    marks = [bytes([separator]) for separator in separators]
    for chunk in _unmarked(iter(chunks)):
        last = max(map(chunk.rfind, marks))
        if last >= 0:
            first = min(at for at in map(chunk.find, marks) if at >= 0)
            unit.add(chunk[:first])
            yield unit.text() + chunk[first : last + 1]
            unit = _Unit(ignore_case)
        if last + 1 < len(chunk):
            unit.add(chunk[last + 1 :])
    yield unit.text()


def with_last_tokens_carried(source: Iterable[bytes]) -> Iterator[bytes]:
    """Cuts blocks anew, so that the last token of a line is in the same block as the line's end."""
    carried = b""
    for fresh in source:
        block = carried + fresh
        solid = block.rstrip(SPACE)
        if solid and b"\n" not in block[len(solid) :]:
            last = solid.rsplit(maxsplit=1)[-1]
            block, carried = solid[: -len(last)], last + b" "
        else:
            carried = b""
        yield block
    yield carried
