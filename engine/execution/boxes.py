"""The boxes that one request is using: a submission, one chunk of a batch, or one call."""

import contextlib
import threading
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from nsjudge.errors import Cancelled, SandboxError
from nsjudge.sandbox import Box, BoxPool, BoxSpec, Chunks

T = TypeVar("T")
SOLUTION = "solution"
COMPILER = "compiler"
_PAUSES_SECONDS = (0.05, 0.5)


class BoxSet:
    """Keeps one box for each role: solution, compiler, checker, interactor and grader."""

    def __init__(self, pool: BoxPool) -> None:
        self.pool = pool
        # Set it to stop whatever is running in these boxes.
        self.cancel = threading.Event()
        self._boxes: dict[str, Box] = {}
        self._root: object = None
        self._root_hold = contextlib.ExitStack()

    def hold_root(self, root: object, hold: contextlib.AbstractContextManager[object]) -> None:
        """Keeps an image's layers in place for these boxes, until it is given another or let go."""
        if root != self._root:
            if self._root is not None:
                self.close()
                self.let_go_of_root()
            self._root_hold.enter_context(hold)
            self._root = root

    def let_go_of_root(self) -> None:
        self._root = None
        self._root_hold.close()

    def prefetch(self, role: str, spec: BoxSpec) -> None:
        """Starts to build the role's box, if it has none yet."""
        if role not in self._boxes:
            self.pool.prefetch(spec)

    def box(self, role: str, spec: BoxSpec, program: Mapping[str, bytes | Path | Chunks]) -> Box:
        """Returns a box that is as good as new, and whose program folder holds just `program`."""
        if self.cancel.is_set():
            raise Cancelled("cancelled")
        box = self._boxes.get(role)
        if box and not (box.spec == spec and box.reset()):
            self.pool.release(self._boxes.pop(role))
            box = None
        if box is None:
            box = self._boxes[role] = self.pool.take(spec)
        box.files.set_program(program)
        return box

    def retrying(self, step: Callable[[], T]) -> T:
        """Calls `step`. After a failure of the sandbox it tries twice more, in new boxes."""
        for pause_seconds in _PAUSES_SECONDS:
            try:
                return step()
            except (SandboxError, OSError):
                self.close()
                time.sleep(pause_seconds)
        try:
            return step()
        except OSError as error:
            raise SandboxError(str(error)) from error

    def close(self) -> None:
        """Gives every box back. The set can be used again, and then takes new ones."""
        while self._boxes:
            self.pool.release(self._boxes.popitem()[1])

    def __enter__(self) -> "BoxSet":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
        self.let_go_of_root()
