"""Keeps images unpacked for as long as a box of them may be running, or waiting in the pool."""

import contextlib
import os
import threading
from collections import Counter
from collections.abc import Iterator

from nsjudge.images import Image, Images
from nsjudge.sandbox import BoxPool
from nsjudge.settings import Settings

# How many images stay held after their last use, so that the pool's boxes for them stay good.
_MOST_IDLE = 4
Layers = tuple[str, ...]


class HeldImages:
    """Safe to share between threads."""

    def __init__(self, settings: Settings, pool: BoxPool) -> None:
        self.pool = pool
        self._images = Images(settings)
        self._lock = threading.Lock()
        # By the layers' digests: their folders, and what holds those. The latest to be used is last.
        self._held: dict[Layers, tuple[Layers, contextlib.ExitStack]] = {}
        self._users = Counter[Layers]()
        self._kept: set[Layers] = set()

    def find(self, name: str) -> Image:
        return self._images.find(name)

    def keep(self, image: Image) -> Layers:
        """For a language's image, which stays held."""
        self._kept.add(image.layers)
        with self.using(image) as folders:
            return folders

    @contextlib.contextmanager
    def using(self, image: Image) -> Iterator[Layers]:
        """Yields the folders of the image's layers."""
        key = image.layers
        with self._lock:
            self._users[key] += 1
        try:
            yield self._folders(image)
        finally:
            with self._lock:
                self._users[key] -= 1
                idle = [one for one in self._held if not self._users[one] and one not in self._kept]
                for one in idle[:-_MOST_IDLE]:
                    del self._users[one]
                    self._let_go(one)

    def _folders(self, image: Image) -> Layers:
        key = image.layers
        with self._lock:
            if key in self._held and all(map(os.path.isdir, self._held[key][0])):
                self._held[key] = self._held.pop(key)
                return self._held[key][0]
            if key in self._held:  # The cache was deleted.
                self._let_go(key)
        stack = contextlib.ExitStack()
        folders = stack.enter_context(self._images.unpacked(image))
        with self._lock:
            if self._held.setdefault(key, (folders, stack))[1] is not stack:
                stack.close()
        return folders

    def _let_go(self, key: Layers) -> None:
        """A box that waits would see its layers empty once they have been removed."""
        self.pool.drop_prepared()
        self._held.pop(key)[1].close()

    def close(self) -> None:
        while self._held:
            self._held.popitem()[1][1].close()
