"""Takes the job whose turn it is, and claims its submissions in one step."""

import os
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from nsjudge.records import PRIORITIES
from nsjudge.store import Store
from nsjudge.store.connections import Command
from nsjudge.store.database import FORMAT, now_ms
from nsjudge.store.jobs import QueueName
from nsjudge.store.submission_record import SubmissionRecord, from_rows
from nsjudge.store.submissions import LEASE_MS

# After a longer outage, a claim whose reply was lost is recovered as a dead worker's is.
_RECEIPT_SECONDS = 3600
# All workers together ask this often whether to give way, and each at least once a second.
_QUESTIONS_PER_SECOND = 100


class Claim(NamedTuple):
    """The submissions of a job, which are leased to an attempt."""

    queue: str
    job_id: str
    attempt: str
    records: list[SubmissionRecord]


class Turn:
    """The time that a worker spends on one job, which counts against its owner and its user."""

    def __init__(self, record: SubmissionRecord, worker_name: str) -> None:
        kind = "batch" if record.batch else "single"
        self.line = record.priority, record.owner, kind, record.user or ""
        self.owner, self.worker_name = record.owner, worker_name
        self.started_at = self._charged_until = time.monotonic()

    @property
    def uncharged_ms(self) -> int:
        """The time that Redis has not been told of."""
        return max(round(1000 * (time.monotonic() - self._charged_until)), 1)

    def take_charge(self) -> dict[str, Any]:
        """Returns that time as the scripts take it, and counts it as told."""
        charge = {"line": self.line, "spent_ms": self.uncharged_ms}
        self._charged_until = time.monotonic()
        return charge


class Claimer:
    """Makes one worker's claims, one at a time. Only one thread may use it."""

    def __init__(self, store: Store, worker_name: str) -> None:
        self._database = store.database
        self._options = {
            "worker": worker_name,
            "most_per_owner": store.settings.max_running_per_key,
            "reserved": store.settings.reserved_workers or None,
        }
        # The claim that is yet to be judged.
        self.held: Claim | None = None
        # The turn whose end the next command reports.
        self.turn: Turn | None = None
        # True if jobs wait that max_running_per_key or reserved_workers keeps from this worker.
        self.is_held_back = False
        # The attempt whose command has had no reply, and so may have claimed something.
        self._unanswered: str | None = None
        self._asked_at, self._asking_seconds = 0.0, 2 / _QUESTIONS_PER_SECOND

    @property
    def may_hold(self) -> bool:
        """True if a claim is held, or if `recover` may find one."""
        return bool(self.held or self._unanswered)

    def next_command(self, queues: Sequence[QueueName], **popped: str) -> Command:
        """Returns a command that ends the turn and claims the next job. `accept` its reply."""
        turn, self.turn = self.turn, None
        names = [str(queue) for queue in queues]
        return self._command(queues=names, ended=turn and turn.take_charge(), **popped)

    def claim_next(self, queues: Sequence[QueueName], **popped: str) -> bool:
        """Sends that command, perhaps with the `queue` and the `job` that RQ has popped.

        Returns False if it has neither claimed a job nor been held back, and so left that one to RQ.
        """
        reply = self._database.call(*self.next_command(queues, **popped))
        self.accept(reply)
        return bool(reply)

    def recover(self) -> None:
        """Finds out what a command has claimed, if its reply was lost."""
        if self._unanswered:
            self.accept(self._database.call(*self._command()))

    def _command(self, **options: Any) -> Command:
        self._unanswered = self._unanswered or os.urandom(8).hex()
        return self._database.command(
            "claim_next",
            attempt=self._unanswered,
            format=str(FORMAT),
            started_ms=now_ms(),
            lease_ms=LEASE_MS,
            receipt_seconds=_RECEIPT_SECONDS,
            **self._options,
            **options,
        )

    def accept(self, reply: Any) -> None:
        """Holds the claim in a command's reply, if there is one."""
        attempt, self._unanswered = self._unanswered, None
        self.is_held_back = reply == b"held_back"
        if attempt and isinstance(reply, list) and (records := from_rows(reply[2])):
            self.held = Claim(reply[0].decode(), reply[1].decode(), attempt, records)

    def take(self) -> Claim | None:
        """Hands over the claim that is held."""
        claim, self.held = self.held, None
        return claim

    @property
    def may_ask(self) -> bool:
        """True if the turn, and the time since the last question, are long enough to ask again."""
        since = max(self._asked_at, self.turn.started_at) if self.turn else time.monotonic()
        return time.monotonic() - since > self._asking_seconds

    def should_give_way(self, queues: Sequence[QueueName]) -> bool:
        """True if a job waits that has a better right to this worker than the one that it has."""
        assert self.turn is not None
        self._asked_at = time.monotonic()
        should, workers = self._database.run(
            "give_way",
            queues=[str(queue) for queue in queues],
            line=self.turn.line,
            higher=PRIORITIES[: PRIORITIES.index(self.turn.line[0])],
            spent_ms=self.turn.uncharged_ms,
            elapsed_ms=round(1000 * (self._asked_at - self.turn.started_at)),
            **self._options,
        )
        self._asking_seconds = min(max(workers, 2) / _QUESTIONS_PER_SECOND, 1)
        return bool(should)
