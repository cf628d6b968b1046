"""The submissions whose callbacks have not been delivered yet."""

from collections.abc import Sequence

import msgspec

from nsjudge.records import Callback
from nsjudge.store.database import Database

_LEASE_MS = 60_000
_STALLED_DELAY_MS = 5000
_AT_A_TIME = 200


class CallbackQueue:
    def __init__(self, database: Database) -> None:
        self._database = database

    def take_due(self, stalled: Sequence[str]) -> tuple[str, str] | None:
        """Leases a callback that is due, and returns its submission's id and its receiver.

        A receiver is an owner and a host. Callbacks to those that are `stalled` are put off.
        """
        due = self._database.run_in_steps(
            "callback_take",
            stalled=stalled,
            most=_AT_A_TIME,
            lease_ms=_LEASE_MS,
            delay_ms=_STALLED_DELAY_MS,
        )
        return (due[0].decode(), due[1].decode()) if due else None

    def record_attempt(self, submission_id: str, state: Callback, retry_ms: int | None) -> None:
        """Stores how an attempt went. With `retry_ms`, the callback is due again after that time."""
        self._database.run(
            "callback_note", [msgspec.json.encode(state)], id=submission_id, retry_ms=retry_ms
        )
