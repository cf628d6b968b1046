"""The piece of a line around a difference, short enough to show."""

import re
from typing import NamedTuple

from nsjudge.checking.finding import shorten

_CONTEXT_CHARACTERS = 80
# So many bytes hold more characters than are shown, so that a cut can be marked.
CONTEXT_BYTES = 4 * (_CONTEXT_CHARACTERS + 2)
_TOKEN_START = re.compile(rb"\S*\Z")
_TOKEN_REST = re.compile(rb"\S*")
_MOST_TOKEN_START_BYTES = 40
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


class Excerpt(NamedTuple):
    text: str
    # Where in the text the difference starts and ends, in characters.
    span: list[int]


def line_tail(text: bytes) -> bytes:
    """Returns as much of the last line as an excerpt can need."""
    return text[-CONTEXT_BYTES:].rpartition(b"\n")[2]


def around(before: bytes, rest: bytes, size_bytes: int) -> Excerpt:
    """Returns the line on which `before` ends, with the first `size_bytes` of `rest` marked."""
    differing, after = rest[:size_bytes], rest[size_bytes : size_bytes + CONTEXT_BYTES]
    after = b"" if differing.endswith(b"\n") else after.partition(b"\n")[0]
    start = line_tail(before).decode(errors="replace")
    if len(start) > _CONTEXT_CHARACTERS:
        start = "…" + start[-_CONTEXT_CHARACTERS:]
    middle = differing[:CONTEXT_BYTES].decode(errors="replace")
    if len(middle) > _CONTEXT_CHARACTERS:
        middle, after = shorten(middle, _CONTEXT_CHARACTERS), b""
    end = shorten(after.decode(errors="replace"), _CONTEXT_CHARACTERS)
    return Excerpt(start + middle + end, [len(start), len(start) + len(middle)])


def at_byte(before: bytes, rest: bytes, other_rest: bytes) -> Excerpt:
    """Marks the token, or the white space, in which `rest` first differs from `other_rest`."""
    size_bytes = _token_bytes(rest)
    if size_bytes or _token_bytes(other_rest):
        found = _TOKEN_START.search(before[-_MOST_TOKEN_START_BYTES:])
        start = found[0].lstrip(_CONTINUATION_BYTES) if found else b""
        before, rest = before[: len(before) - len(start)], start + rest
        size_bytes += len(start)
    return around(before, rest, size_bytes or 1)


def _token_bytes(text: bytes) -> int:
    found = _TOKEN_REST.match(text, 0, CONTEXT_BYTES)
    return found.end() if found else 0
