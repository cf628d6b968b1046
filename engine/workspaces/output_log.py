"""The latest output of a process, from any place in which a reader can go on."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from nsjudge.records.workspaces import Stream
from nsjudge.workspaces.messages import Written

KEEP_BYTES = 1 << 20
_PIECE_BYTES = 1 << 16
# What a piece takes beside its content, so that a million tiny ones are not kept.
_OVERHEAD_BYTES = 100


class Reader:
    def __init__(self, position: int) -> None:
        self.position = position


class OutputLog:
    """A position counts the bytes of both streams. Nothing is dropped that a reader has yet to take."""

    def __init__(self, *, awaits_reader: bool = False) -> None:
        # While this is set, nothing at all is dropped.
        self.awaits_reader = awaits_reader
        self.changed = threading.Condition()
        self.start = self.end = 0
        self._pieces: deque[Written] = deque()
        self._readers: set[Reader] = set()

    @property
    def held_bytes(self) -> int:
        return self.end - self.start + _OVERHEAD_BYTES * len(self._pieces)

    def has_room(self) -> bool:
        """False while a reader is so far behind that the process must wait for it."""
        with self.changed:
            self._trim()
            return self.held_bytes <= KEEP_BYTES + 2 * _PIECE_BYTES

    def add(self, stream: Stream, content: bytes) -> None:
        with self.changed:
            for start in range(0, len(content), _PIECE_BYTES):
                piece = content[start : start + _PIECE_BYTES]
                self.end += len(piece)
                last = self._pieces[-1] if self._pieces else None
                if (
                    last
                    and last.stream == stream
                    and len(last.content) + len(piece) <= _PIECE_BYTES
                ):
                    piece = self._pieces.pop().content + piece
                self._pieces.append(Written(stream, piece, self.end))
            self._trim()
            self.changed.notify_all()

    def _trim(self) -> None:
        needed = min((reader.position for reader in self._readers), default=self.end)
        while (
            not self.awaits_reader
            and self._pieces
            and (first := self._pieces[0]).position <= needed
        ):
            if self.held_bytes - len(first.content) < KEEP_BYTES:
                return
            self.start = self._pieces.popleft().position

    def kept(self, stream: Stream) -> bytes:
        """Returns all that is kept of a stream."""
        with self.changed:
            return b"".join(piece.content for piece in self._pieces if piece.stream == stream)

    @contextmanager
    def reader(self, position: int | None) -> Iterator[Reader]:
        """Gives a reader that starts at a position, at the oldest that is kept, or for None at the end."""
        with self.changed:
            reader = Reader(
                self.end if position is None else min(max(position, self.start), self.end)
            )
            self._readers.add(reader)
        try:
            yield reader
        finally:
            with self.changed:
                self._readers.remove(reader)

    def take(self, reader: Reader) -> Written | None:
        """Returns the reader's next piece, if there is one."""
        with self.changed:
            piece = next((each for each in self._pieces if each.position > reader.position), None)
            if piece is None:
                return None
            content = piece.content[reader.position - piece.position :]
            reader.position = piece.position
            return Written(piece.stream, content, piece.position)
