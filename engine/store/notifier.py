"""Wakes the threads that wait for a record to change."""

import contextlib
import threading
from collections import OrderedDict
from collections.abc import Iterator

from nsjudge.store.listener import Listener

_MOST_NEW_RECORDS = 1000


class Notifier:
    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._lock = threading.Lock()
        self._watchers: dict[str, set[threading.Event]] = {}
        # The ids of new records that have not changed. Forgetting one costs its waiter a read.
        self._unchanged: OrderedDict[str, bool] = OrderedDict()
        listener.on_change = self._wake

    def expect(self, topic: str) -> None:
        """Notes changes to a record that is about to be created, for `is_unchanged`."""
        with self._lock:
            self._unchanged[topic] = True
            if len(self._unchanged) > _MOST_NEW_RECORDS:
                self._unchanged.popitem(last=False)

    def is_unchanged(self, topic: str) -> bool:
        """True, once, if no change has been announced since `expect`. Ask while `watching`."""
        with self._lock:
            return self._unchanged.pop(topic, False)

    @contextlib.contextmanager
    def watching(self, *topics: str) -> Iterator[threading.Event]:
        """Clear the event, read the record, then wait: in that order no change is missed."""
        changed = threading.Event()
        with self._lock:
            for topic in topics:
                self._watchers.setdefault(topic, set()).add(changed)
        try:
            self._listener.start()
            yield changed
        finally:
            with self._lock:
                for topic in topics:
                    self._watchers[topic].discard(changed)
                    if not self._watchers[topic]:
                        del self._watchers[topic]

    def _wake(self, topic: str | None) -> None:
        with self._lock:
            if topic is None:
                self._unchanged.clear()
            else:
                self._unchanged.pop(topic, None)
            topics = list(self._watchers) if topic is None else [topic]
            for each in topics:
                for changed in self._watchers.get(each, ()):
                    changed.set()
