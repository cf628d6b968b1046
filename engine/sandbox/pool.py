"""Hands out new boxes, keeps some waiting, and destroys used ones when nobody is waiting on us."""

import contextlib
import threading
import time
from collections import OrderedDict
from collections.abc import Iterator

from nsjudge.errors import SandboxError
from nsjudge.sandbox.interface import Backend, Box
from nsjudge.sandbox.spec import BoxSpec

IDLE_SECONDS = 120
_MAX_KINDS_WAITING = 6
_MAX_DYING = 8


class BoxPool:
    """Safe to share between threads. A box is taken once, and never given to anyone else."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self._lock = threading.RLock()
        # For each spec, its new boxes with the oldest first, and when they were last asked for.
        self._waiting: OrderedDict[BoxSpec, tuple[list[Box], float]] = OrderedDict()
        self._wanted: dict[BoxSpec, None] = {}
        self._taken: set[Box] = set()
        self._released: list[Box] = []
        self._dying: list[Box] = []
        self._closed = threading.Event()
        self._idle_closer: threading.Thread | None = None

    def prefetch(self, spec: BoxSpec, count: int = 1) -> None:
        """Starts to build boxes that will be wanted soon, until `count` are waiting."""
        with self._lock:
            boxes = self._waiting.pop(spec)[0] if spec in self._waiting else []
            self._waiting[spec] = boxes, time.monotonic()
            if len(self._waiting) > _MAX_KINDS_WAITING:
                _, (oldest, _) = self._waiting.popitem(last=False)
                self._released += oldest
            self._start_idle_closer()
            while len(boxes) < count:
                boxes.append(self.backend.open(spec))

    def _take_waiting(self, spec: BoxSpec) -> Box | None:
        boxes = self._waiting[spec][0] if spec in self._waiting else []
        box = boxes.pop(0) if boxes else None
        if not boxes:
            self._waiting.pop(spec, None)
        return box

    def _take_all_waiting(self) -> list[Box]:
        boxes = [box for own, _ in self._waiting.values() for box in own]
        self._waiting.clear()
        return boxes

    def _start_idle_closer(self) -> None:
        if self._idle_closer is None:
            self._idle_closer = threading.Thread(target=self._close_idle_boxes, daemon=True)
            self._idle_closer.start()

    def take(self, spec: BoxSpec) -> Box:
        """Returns a box that is ready, and that nobody has used."""
        with self._lock:
            while (box := self._take_waiting(spec)) and not box.is_alive():
                self._released.append(box)
            box = box or self.backend.open(spec)
            self._start_idle_closer()
            self._taken.add(box)
            self._wanted[spec] = None
        try:
            box.wait_ready()
        except BaseException:
            self.release(box)
            raise
        return box

    def release(self, box: Box) -> None:
        """Takes a box back. Nothing in it may be running, since it lives until `recycle`."""
        with self._lock:
            self._taken.discard(box)
            self._released.append(box)
            if len(self._released) > _MAX_DYING:
                self._destroy_released()

    def drop_prepared(self) -> None:
        """Lets no box that is taken from now on come from one that was started before."""
        with self._lock:
            self._released += self._take_all_waiting()
            self.backend.drop_prepared()

    @contextlib.contextmanager
    def box(self, spec: BoxSpec) -> Iterator[Box]:
        """Takes a box for the length of a `with` block."""
        box = self.take(spec)
        try:
            yield box
        finally:
            self.release(box)

    def recycle(self, *, restock: bool = True) -> None:
        """Destroys the used boxes. With `restock`, starts new ones of each kind that was used."""
        with self._lock:
            self._destroy_released()
            wanted, self._wanted = self._wanted, {}
            for spec in wanted if restock else ():
                with contextlib.suppress(SandboxError):  # `take` will report it
                    self.prefetch(spec, self.backend.spare_boxes)

    def _destroy_released(self) -> None:
        """The kernel needs a moment to end a box, so the newest few are closed in a later call."""
        self.backend.tidy()
        for box in self._released:
            box.kill()
        dying, self._released, self._dying = self._dying + self._released, [], []
        for age, box in enumerate(reversed(dying)):
            if age < _MAX_DYING and box.is_alive():
                self._dying.insert(0, box)
            else:
                box.close()

    def _close_idle_boxes(self) -> None:
        while not self._closed.wait(1):
            with self._lock:
                if self._closed.is_set():
                    return
                for spec, (boxes, since) in list(self._waiting.items()):
                    if time.monotonic() - since > IDLE_SECONDS:
                        del self._waiting[spec]
                        self._released += boxes
                self._destroy_released()

    def _disown(self) -> list[Box]:
        boxes = [*self._take_all_waiting(), *self._taken, *self._released, *self._dying]
        self._taken, self._released, self._dying = set(), [], []
        return boxes

    def close(self) -> None:
        """Destroys every box, taken or not, and closes the back end."""
        with self._lock:
            if self._closed.is_set():
                return
            self._closed.set()
            boxes = self._disown()
        for box in boxes:
            box.kill()
        for box in boxes:
            box.close()
        self.backend.close()

    def abandon(self) -> None:
        """For a forked child: lets go of its parent's boxes without harming them."""
        self._lock, self._closed = threading.RLock(), threading.Event()
        self._closed.set()
        for box in self._disown():
            box.abandon()
        self.backend.abandon()

    def __enter__(self) -> "BoxPool":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
