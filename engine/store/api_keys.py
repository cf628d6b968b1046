"""API keys. Only a hash of each is kept; they are random, so a fast hash is enough."""

import hashlib
import hmac
import re
import secrets
from typing import Literal

import msgspec

from nsjudge.errors import NotFound
from nsjudge.records import Priority
from nsjudge.records.results import timestamp
from nsjudge.settings import ISOLATIONS, Isolation
from nsjudge.store import redis_keys
from nsjudge.store.database import FORMAT, Database, NewerFormat

Role = Literal["submit", "admin"]
# A key that is held to a rung has this format, so that an API that would not hold it refuses it.
_HELD_FORMAT = 2
_KEY = re.compile(r"nsj_([0-9a-f]{12})_[0-9a-f]{48}")


class Key(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    id: str = ""
    sha256: str = ""
    owner: str
    role: Role = "submit"
    # None means the server's setting.
    rate: str | None = None
    max_unfinished: int | None = None
    max_priority: Priority = "high"
    min_isolation: Isolation = "nsjail"
    created_at: str = ""
    revoked_at: str | None = None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _decode(encoded: bytes) -> Key:
    key = msgspec.json.decode(encoded, type=Key)
    if key.format not in (FORMAT, _HELD_FORMAT):
        raise NewerFormat(f"the key {key.id}", key.format)
    return key


class ApiKeys:
    def __init__(self, database: Database) -> None:
        self._database, self._redis = database, database.redis

    def create(self, key: Key) -> str:
        """Fills in the rest of `key`, and returns its text, which cannot be had again."""
        key.id, key.created_at = secrets.token_hex(6), timestamp()
        text = f"nsj_{key.id}_{secrets.token_hex(24)}"
        key.sha256 = _digest(text)
        key.format = FORMAT if key.min_isolation == ISOLATIONS[0] else _HELD_FORMAT
        self._redis.hset(redis_keys.API_KEYS, key.id, msgspec.json.encode(key))
        return text

    def exist(self) -> bool:
        """Revoked keys count, so revoking the last one does not open the server."""
        return bool(self._database.call("EXISTS", redis_keys.API_KEYS))

    def get(self, key_id: str) -> Key | None:
        encoded = self._database.call("HGET", redis_keys.API_KEYS, key_id)
        return _decode(encoded) if encoded else None

    def verify(self, text: str) -> Key | None:
        match = _KEY.fullmatch(text)
        key = self.get(match[1]) if match else None
        if key and hmac.compare_digest(key.sha256, _digest(text)) and not key.revoked_at:
            return key
        return None

    def all(self) -> list[Key]:
        return sorted(
            map(_decode, self._redis.hvals(redis_keys.API_KEYS)), key=lambda key: key.created_at
        )

    def revoke(self, id_or_text: str) -> Key:
        match = _KEY.fullmatch(id_or_text)
        if not (key := self.get(match[1] if match else id_or_text)):
            raise NotFound("there is no such key; `nsjudge keys list` shows their ids")
        key.revoked_at = key.revoked_at or timestamp()
        self._redis.hset(redis_keys.API_KEYS, key.id, msgspec.json.encode(key))
        return key
