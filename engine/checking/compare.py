"""The built-in comparisons. They work on bytes, on all of the output, a block at a time."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from nsjudge.checking.blocks import SPACE, blocks, with_last_tokens_carried, without_hash
from nsjudge.checking.excerpts import CONTEXT_BYTES, Excerpt, around, at_byte, line_tail
from nsjudge.checking.finding import ACCEPTED, Finding, quote
from nsjudge.checking.floats import Tolerance
from nsjudge.records import Checker, Difference, Verdict

_TOKEN = re.compile(rb"\S+")
_TOKEN_OR_SPACE = re.compile(rb"\S+|\s")
# In these two the end of a line is a unit too, which `findall` gives as b"".
_TOKEN_OR_LINE_END = re.compile(rb"(\S+)|\n")
_TOKEN_OR_END_OF_TOKENS = re.compile(rb"(\S+)|(?<=\S)[^\S\n]*\n")
_LINE = re.compile(rb"[^\n]*\n|[^\n]+")


def _lines(block: bytes) -> list[bytes]:
    return list(map(bytes.rstrip, block.removesuffix(b"\n").split(b"\n"))) if block else []


class _Place(NamedTuple):
    """A unit of `size_bytes` at the start of `rest`, which is empty if its side has ended."""

    line: int
    before: bytes
    rest: bytes
    size_bytes: int


class _Side:
    """The output or the answer, as units (tokens or lines) that are used up from the front."""

    def __init__(
        self,
        source: Iterator[bytes],
        split: Callable[[bytes], list[bytes]],
        unit: re.Pattern[bytes],
        ignore_case: bool,
    ) -> None:
        self._source, self._split, self._unit = source, split, unit
        self._ignore_case = ignore_case
        self._earlier_lines = 0
        # The start of the block's first line, if earlier blocks held it.
        self._earlier_text = b""
        self._block = b""
        self.units: list[bytes] = []
        self.at = 0
        self.ended = False

    @property
    def left(self) -> int:
        return len(self.units) - self.at

    def next_block(self) -> bytes:
        self._earlier_lines += self._block.count(b"\n")
        self._earlier_text = line_tail(self._earlier_text + self._block[-CONTEXT_BYTES:])
        block = next(self._source, None)
        self._block, self.ended = block or b"", block is None
        self.units, self.at = [], 0
        return self._block

    def split(self) -> None:
        self.units = self._split(self._block.lower() if self._ignore_case else self._block)

    def read_more(self) -> None:
        while not self.left and not self.ended:
            self.next_block()
            self.split()

    def skip_blank(self) -> None:
        self.read_more()
        while self.left and not any(self.units[self.at :]):
            self.at = len(self.units)
            self.read_more()
        while self.left and not self.units[self.at]:
            self.at += 1

    def quoted(self) -> str:
        """The next unit, as it was written."""
        if not self.left:
            return "the end of the output"
        unit = self._split(self._block)[self.at]
        return quote(without_hash(unit)) if unit or self._unit is _LINE else "the end of the line"

    def place(self) -> _Place:
        """Where the next unit is. This reads on, so the comparison must be over."""
        if not self.left:
            return _Place(self._earlier_lines + 1, b"", b"", 0)
        found = next(itertools.islice(self._unit.finditer(self._block), self.at, None))
        before, rest = self._block[: found.start()], self._block[found.start() :]
        line = self._earlier_lines + before.count(b"\n") + 1
        rest, size_bytes = without_hash(_filled(rest, self._source)), len(without_hash(found[0]))
        return _Place(line, self._earlier_text + before, rest, size_bytes)


def _filled(rest: bytes, source: Iterator[bytes]) -> bytes:
    """Adds what follows, as far as an excerpt can need it."""
    while len(rest) < 2 * CONTEXT_BYTES and (more := next(source, None)) is not None:
        rest += more
    return rest


def compare_output(output: Iterable[bytes], answer: Iterable[bytes], checker: Checker) -> Finding:
    """Compares output with the answer. Both come in chunks of at most CHUNK_BYTES."""
    output, answer = iter(output), iter(answer)
    # Most outputs are short and the same bytes as the answer, which every comparison accepts.
    output_start, answer_start = (list(itertools.islice(side, 2)) for side in (output, answer))
    if len(output_start) < 2 and output_start == answer_start:
        return ACCEPTED
    output, answer = itertools.chain(output_start, output), itertools.chain(answer_start, answer)
    if checker.type == "exact":
        return _compare_exactly(output, answer)
    split: Callable[[bytes], list[bytes]]
    if checker.type == "lines":
        separators, split, unit = b"\n", _lines, _LINE
    elif checker.space_sensitive:
        separators, split, unit = SPACE, _TOKEN_OR_SPACE.findall, _TOKEN_OR_SPACE
    elif checker.by_line:
        unit = _TOKEN_OR_END_OF_TOKENS if checker.ignore_blank_lines else _TOKEN_OR_LINE_END
        separators, split = SPACE, unit.findall
    else:
        separators, split, unit = SPACE, bytes.split, _TOKEN
    fold = checker.ignore_case
    sources = [blocks(side, separators, fold) for side in (output, answer)]
    if unit is _TOKEN_OR_END_OF_TOKENS:
        sources = list(map(with_last_tokens_carried, sources))
    got, expected = (_Side(source, split, unit, fold) for source in sources)
    _pass_what_agrees(got, expected, Tolerance(checker) if checker.type == "float" else None)
    if not (got.left and expected.left):
        got.skip_blank()
        expected.skip_blank()
    if got.left or expected.left:
        return _describe(got, expected, by_lines=unit is _LINE)
    return ACCEPTED


def _pass_what_agrees(got: _Side, expected: _Side, tolerance: Tolerance | None) -> None:
    while True:
        if not got.left and not expected.left:
            while got.next_block() == expected.next_block() and not (got.ended and expected.ended):
                pass
            got.split()
            expected.split()
        got.read_more()
        expected.read_more()
        if not (count := min(got.left, expected.left)):
            return
        ours = got.units[got.at : got.at + count]
        theirs = expected.units[expected.at : expected.at + count]
        agreeing = count
        if ours != theirs and not (tolerance and tolerance.surely_allows_all(ours, theirs)):
            for index, (a, b) in enumerate(zip(ours, theirs, strict=True)):
                if a != b and not (tolerance and tolerance.allows_token(a, b)):
                    agreeing = index
                    break
        got.at += agreeing
        expected.at += agreeing
        if agreeing < count:
            return


def _describe(got: _Side, expected: _Side, *, by_lines: bool) -> Finding:
    wanted, found = expected.quoted(), got.quoted()
    places = expected.place(), got.place()
    if by_lines and got.left and expected.left:
        whole = expected.units[expected.at], got.units[got.at]
        lines = [without_hash(line) for line in whole]
        # Long lines that start alike differ somewhere in what the ellipsis stands for.
        offset = _shared_bytes(*(without_hash(line, "") for line in whole))
        # The units may be in lower case, so the text comes from the places.
        first, second = (p.rest[: len(line)] for p, line in zip(places, lines, strict=True))
        shown: list[Excerpt | None] = [
            at_byte(own[:offset], own[offset:], other[offset:])
            for own, other in ((first, second), (second, first))
        ]
    else:
        shown = [_excerpt(place, is_line=by_lines) if place.rest else None for place in places]
    line = places[1].line if got.left else places[0].line
    return _wrong(line, places[0].line, wanted, found, *shown)


def _excerpt(place: _Place, *, is_line: bool) -> Excerpt:
    size_bytes = len(place.rest[: place.size_bytes].rstrip()) if is_line else place.size_bytes
    return around(place.before, place.rest, size_bytes)


def _shared_bytes(first: bytes, second: bytes) -> int:
    size = min(len(first), len(second))
    return next((at for at in range(size) if first[at] != second[at]), size)


def _wrong(
    line: int,
    expected_line: int,
    wanted: str,
    found: str,
    expected: Excerpt | None,
    got: Excerpt | None,
) -> Finding:
    difference = Difference(line=line, expected=None, got=None)
    if expected is not None:
        difference.expected, difference.expected_span = expected
        difference.expected_line = expected_line
    if got is not None:
        difference.got, difference.got_span = got
    message = f"line {line}: expected {wanted}, got {found}"
    return Finding(Verdict.WRONG_ANSWER, message, difference=difference)


def _compare_exactly(output: Iterator[bytes], answer: Iterator[bytes]) -> Finding:
    line, before, got, expected = 1, b"", b"", b""
    while True:
        got, expected = got or next(output, b""), expected or next(answer, b"")
        size = min(len(got), len(expected))
        if not got and not expected:
            return ACCEPTED
        is_parted = size == 0 or got[:size] != expected[:size]
        if is_parted:
            size = _shared_bytes(got, expected)
        line += got.count(b"\n", 0, size)
        before = line_tail(before + got[max(size - CONTEXT_BYTES, 0) : size])
        got, expected = got[size:], expected[size:]
        if is_parted:
            break
    got, expected = _filled(got, output), _filled(expected, answer)
    wanted, found = (quote(s[:20]) if s else "the end of the output" for s in (expected, got))
    shown = (
        at_byte(before, own, other) if before or own else None
        for own, other in ((expected, got), (got, expected))
    )
    return _wrong(line, line, wanted, found, *shown)
