"""The connection to Redis, and the scripts that make each change atomic."""

import contextlib
import hashlib
import re
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec
import redis
from redis.backoff import NoBackoff
from redis.exceptions import NoScriptError
from redis.retry import Retry

from nsjudge.errors import InvalidInput, Unavailable
from nsjudge.store import redis_keys
from nsjudge.store.connections import Command, Connections
from nsjudge.store.failover import connection_options

# The version of everything stored, but for compressed results, which are COMPRESSED_FORMAT. A change
# that older code could misread takes the next number, and brings a reader or a migration.
FORMAT = 1
# While it lasts, the API answers 503 and workers wait.
OUTAGE = (redis.RedisError, Unavailable)
_SCRIPTS = Path(__file__).with_name("lua")
_TIMEOUT_SECONDS = 10
_MOST_CONNECTIONS = 32
_REPLICATION_MS = 2000

Hash = Mapping[str, str | bytes | int | None]


class NewerFormat(Unavailable):
    default_code = "newer_format"

    def __init__(self, what: str, found: object) -> None:
        super().__init__(
            f"{what} has format {found}, and this version of nsjudge is too old for it"
        )


def now_ms() -> int:
    return time.time_ns() // 1_000_000


def flatten(fields: Hash) -> list[Any]:
    """As `next_hash` reads it in the scripts. A field of None is left out."""
    items = [item for pair in fields.items() if pair[1] is not None for item in pair]
    return [len(items), *items]


def _with_key_names(script: str) -> str:
    """Replaces each `redis_keys.NAME` with its text, so a misspelt name fails at start-up."""
    return re.sub(
        r"redis_keys\.([A-Z_]+)", lambda found: repr(getattr(redis_keys, found[1])), script
    )


def _scripts() -> dict[str, str]:
    texts = {path.stem: path.read_text() for path in _SCRIPTS.glob("*.lua")}
    prelude = "".join(texts.pop(name) for name in ("prelude", "prelude_turns", "prelude_work"))
    choosing = texts.pop("choosing")
    for name in ("claim_next", "give_way"):
        texts[name] = choosing + texts[name]
    return {name: prelude + text for name, text in texts.items()}


def _digest(script: str) -> str:
    return hashlib.sha1(script.encode(), usedforsecurity=False).hexdigest()


class Database:
    def __init__(self, url: str, replicas: int = 0) -> None:
        self.replicas = replicas
        options: dict[str, Any] = {
            "max_connections": _MOST_CONNECTIONS,
            "timeout": 2 * _TIMEOUT_SECONDS,
            "socket_timeout": _TIMEOUT_SECONDS,
            "socket_connect_timeout": _TIMEOUT_SECONDS / 3,
            # Callers know what is safe to repeat, and the API should say 503 at once.
            "retry": Retry(NoBackoff(), 0),
            "protocol": 2,
        }
        try:
            pool = redis.BlockingConnectionPool(**options | connection_options(url))  # type: ignore[no-untyped-call]
        except ValueError as error:
            raise InvalidInput(f"redis_url: {error}", "invalid_settings") from None
        self.redis: Any = redis.Redis(connection_pool=pool)
        self._connections = Connections(pool)
        texts = {name: _with_key_names(text) for name, text in _scripts().items()}
        self._digests = {name: _digest(text) for name, text in texts.items()}
        self._texts = {self._digests[name]: text for name, text in texts.items()}

    def call(self, *command: Any) -> Any:
        """Sends one command, and returns its reply as Redis gave it. Cheaper than `self.redis`."""
        (reply,) = self._connections.receive(self._connections.send([command]), 1)
        return self._checked(command, reply)

    def run(self, script: str, arguments: Iterable[Any] = (), /, **options: Any) -> Any:
        """Runs a script, and returns its reply."""
        return self.call(*self.command(script, arguments, **options))

    def run_in_steps(self, script: str, /, **options: Any) -> Any:
        """Runs a script that does a bounded share of its work each time, until it has done all."""
        while (reply := self.run(script, **options)) == b"again":
            pass
        return reply

    def run_confirmed(self, script: str, arguments: Iterable[Any] = (), /, **options: Any) -> Any:
        """Runs a script whose effect a caller is promised, and waits for redis_replicas."""
        command = self.command(script, arguments, **options)
        if not self.replicas:
            return self.call(*command)
        # With the text, no second try is needed, which might reach another primary.
        return self.confirm(("EVAL", self._texts[str(command[1])], *command[2:]))[0]

    def confirm(self, *commands: Command) -> list[Any]:
        """Sends commands, and waits until the replicas have all that the primary has."""
        # WAIT looks only at its own connection's writes, so a message stands in for the others'.
        waiting = ("PUBLISH", redis_keys.PROBE, ""), ("WAIT", self.replicas, _REPLICATION_MS)
        *replies, _, confirmed = self.start(*commands, *waiting)()
        if confirmed < self.replicas:
            count = f"{confirmed} of the {self.replicas} replicas that redis_replicas asks for"
            raise Unavailable(f"Redis has {count}", "store_unavailable")
        return replies

    def command(self, script: str, arguments: Iterable[Any] = (), /, **options: Any) -> Command:
        """Returns the command that runs a script.

        An option of None is left out, since Lua takes JSON's null for true.
        """
        given = {name: value for name, value in options.items() if value is not None}
        return ("EVALSHA", self._digests[script], 0, msgspec.json.encode(given), *arguments)

    def start(self, *commands: Command) -> Callable[[], list[Any]]:
        """Sends commands together, so that they share one sync, and returns at once.

        Call the result once, to wait for their replies.
        """
        connection = self._connections.send(commands)
        return lambda: list(
            map(self._checked, commands, self._connections.receive(connection, len(commands)))
        )

    def _checked(self, command: Command, reply: Any) -> Any:
        if isinstance(reply, NoScriptError):  # Redis has not seen the script since it started.
            return self.call("EVAL", self._texts[str(command[1])], *command[2:])
        if isinstance(reply, redis.ResponseError):
            raise reply
        return reply

    def durability_warnings(self) -> list[str]:
        """The ways in which this Redis could lose what the API has acknowledged."""
        wanted = {"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"}
        found: dict[str, str] = {}
        with contextlib.suppress(redis.ResponseError):  # Hosted ones often refuse CONFIG.
            for name in wanted:
                found |= self.redis.config_get(name)
        if len(found) < len(wanted):
            settings = ", ".join(f"{name} {value}" for name, value in wanted.items())
            return [f"Redis does not show its settings; without {settings} it can lose submissions"]
        return [
            f"Redis has {name} {found[name]}, so it can lose submissions: set it to {value}"
            for name, value in wanted.items()
            if found[name] != value
        ]
