"""The audit lines that wait in Redis, where each is written together with its result."""

import contextlib
from collections.abc import Callable

from redis.exceptions import LockError

from nsjudge.store import redis_keys
from nsjudge.store.database import Database

_AT_A_TIME = 1000
_LOCK_SECONDS = 10


class AuditQueue:
    def __init__(self, database: Database) -> None:
        self._redis = database.redis

    def add(self, lines: list[bytes]) -> None:
        """Queues lines that belong to no result."""
        self._redis.rpush(redis_keys.AUDIT, *lines)

    def drain(self, write: Callable[[list[bytes]], None]) -> None:
        """Passes all waiting lines to `write`, unless another process is doing so.

        A line is removed only after `write` returns, so a crash can repeat one but not lose it.
        """
        while self._redis.exists(redis_keys.AUDIT):
            lock = self._redis.lock(redis_keys.AUDIT_LOCK, timeout=_LOCK_SECONDS)
            if not lock.acquire(blocking=False):
                return
            try:
                lines = self._redis.lrange(redis_keys.AUDIT, 0, _AT_A_TIME - 1)
                write(lines)
                if lock.owned():
                    self._redis.ltrim(redis_keys.AUDIT, len(lines), -1)
            finally:
                with contextlib.suppress(LockError):
                    lock.release()
