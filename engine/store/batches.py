"""Batches: many submissions admitted together. Each item is a submission like any other."""

import itertools
import os
import uuid
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from nsjudge.errors import Unavailable
from nsjudge.records import Batch, Verdict
from nsjudge.records.results import timestamp
from nsjudge.settings import Settings
from nsjudge.store import redis_keys
from nsjudge.store.database import FORMAT, OUTAGE, Database, NewerFormat, flatten
from nsjudge.store.jobs import job_hash
from nsjudge.store.submission_record import SubmissionRecord
from nsjudge.store.submissions import STEPS_OF_A_PAGE, Filter

T = TypeVar("T")
AT_A_TIME = 200
_FILLING_LEASE_MS = 15_000
_INDEX_DIGITS = 8
_MOST_USERS_APART = 100


class Opening(NamedTuple):
    id: str
    owner: str
    fingerprint: str
    counter: str
    created_ms: int
    expired: int


def batch_id_from(random_id: str) -> str:
    return random_id[:-_INDEX_DIGITS] + "0" * _INDEX_DIGITS


def item_id(batch_id: str, index: int) -> str:
    """Items' ids follow from the batch's, so it needs no list of them."""
    return f"{batch_id[:-_INDEX_DIGITS]}{index + 1:0{_INDEX_DIGITS}x}"


def item_index(submission_id: str) -> int:
    """Returns the index that `item_id` was given."""
    return int(submission_id[-_INDEX_DIGITS:], 16) - 1


def in_parts(items: Iterable[T], size: int = AT_A_TIME) -> Iterator[list[T]]:
    rest = iter(items)
    return iter(lambda: list(itertools.islice(rest, size)), [])


class Batches:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._database = database
        self._most_stored_bytes = settings.max_stored_mb_per_key << 20
        self._ttl_ms = int(settings.result_ttl_seconds * 1000)

    def create(
        self,
        opening: Opening,
        records: Sequence[SubmissionRecord],
        errors: Mapping[int, bytes],
        cap: int,
        chunk_size: int,
    ) -> str:
        """Returns "created", "repeated", "filling", "conflict", "over_cap" or "no_room".

        Nothing runs until all is written.
        """
        filler = os.urandom(8).hex()
        fields = opening._asdict() | {
            "id": None,
            "format": FORMAT,
            "filler": filler,
            "total": len(records) + len(errors),
            "finished": len(errors),
            "invalid": len(errors),
        }
        state: bytes = self._database.run_confirmed(
            "batch_open",
            flatten(fields),
            valid=len(records),
            cap=cap,
            most_stored_bytes=self._most_stored_bytes,
            lease_ms=_FILLING_LEASE_MS,
            **opening._asdict(),
        )
        if state == b"created":
            try:
                self._fill(opening, filler, records, errors, chunk_size)
            except OUTAGE:
                self.abort(opening.id, only_if_late=False)
                raise
        return state.decode()

    def _fill(
        self,
        opening: Opening,
        filler: str,
        records: Sequence[SubmissionRecord],
        errors: Mapping[int, bytes],
        chunk_size: int,
    ) -> None:
        def write(arguments: Iterable[object], **part: object) -> None:
            if not self._database.run_confirmed(
                "batch_fill",
                arguments,
                id=opening.id,
                filler=filler,
                lease_ms=_FILLING_LEASE_MS,
                **part,
            ):
                raise Unavailable("the batch took too long to write, and was taken back")

        for some in in_parts(records):
            write(
                [item for record in some for item in flatten(record.to_hash())],
                items=[r.id for r in some],
            )
        for indexes in in_parts(errors):
            write([errors[index] for index in indexes], errors=indexes)
        # A job takes the turn of its first item's user, so users share one only if they are many.
        has_few_users = len({record.user for record in records}) <= _MOST_USERS_APART
        by_queue: dict[tuple[str, str | None], list[str]] = {}
        for record in records:
            user = record.user if has_few_users else None
            by_queue.setdefault((record.queue, user), []).append(record.id)
        jobs, arguments = [], []
        for (queue, _), ids in by_queue.items():
            for chunk in in_parts(ids, chunk_size):
                job_id = chunk[0] if len(chunk) == 1 else str(uuid.uuid4())
                jobs.append({"id": job_id, "queue": queue})
                arguments += job_hash(job_id, queue, chunk)
        write(arguments, jobs=jobs, created_ms=opening.created_ms, ttl_ms=self._ttl_ms)

    def abort(self, batch_id: str, *, only_if_late: bool = True) -> None:
        """Takes back a batch that was never acknowledged."""
        total = int(self._database.redis.hget(redis_keys.BATCH + batch_id, "total") or 0)
        for start in range(0, total + 1, AT_A_TIME):
            items = [
                item_id(batch_id, index) for index in range(start, min(start + AT_A_TIME, total))
            ]
            is_last = start + AT_A_TIME > total
            if not self._database.run(
                "batch_abort", id=batch_id, items=items, last=is_last, only_if_late=only_if_late
            ):
                return

    def get(self, batch_id: str) -> tuple[Batch, str] | None:
        """The batch and its owner."""
        plain = [
            "format",
            "filler",
            "owner",
            "total",
            "started",
            "finished",
            "invalid",
            "expired",
            "changed",
            "created_ms",
            "finished_ms",
            "cancelled",
        ]
        labels = [*(verdict.value for verdict in Verdict), "cancelled"]
        names = [*plain, *(f"verdict:{label}" for label in labels)]
        row = dict(
            zip(names, self._database.redis.hmget(redis_keys.BATCH + batch_id, names), strict=True)
        )
        if row["format"] is None or row["filler"]:
            return None
        if int(row["format"]) != FORMAT:
            raise NewerFormat(f"the batch {batch_id}", int(row["format"]))
        finished, invalid = int(row["finished"]), int(row["invalid"])
        batch = Batch(
            id=batch_id,
            status="running" if row["started"] or finished > invalid else "queued",
            total=int(row["total"]),
            finished=finished,
            invalid=invalid,
            expired=int(row["expired"]),
            changed=int(row["changed"] or 0),
            verdicts={label: int(count) for label in labels if (count := row[f"verdict:{label}"])},
            created_at=timestamp(int(row["created_ms"])),
        )
        if row["finished_ms"]:
            batch.status = "cancelled" if row["cancelled"] else "finished"
            batch.finished_at = timestamp(int(row["finished_ms"]))
        return batch, row["owner"].decode()

    def page(
        self, batch: Batch, wanted: Filter, start: int, limit: int
    ) -> tuple[list[str], str | None]:
        """Returns the ids of matching items from `start` on, and the index to go on from."""
        found: list[str] = []
        for _ in range(STEPS_OF_A_PAGE):
            indexes = range(start, min(start + AT_A_TIME, batch.total))
            ids, last, is_full = self._database.run(
                "list",
                entries=[each for i in indexes for each in (item_id(batch.id, i), str(i + 1))],
                before=str(start),
                limit=limit - len(found),
                most=AT_A_TIME,
                **wanted._asdict(),
            )
            found += [each.decode() for each in ids]
            start = int(last or batch.total)
            if is_full or start >= batch.total:
                break
        return found, str(start) if start < batch.total else None

    def error_rows(self, batch_id: str, indexes: Sequence[int]) -> list[bytes | None]:
        rows: list[bytes | None] = self._database.redis.hmget(
            redis_keys.BATCH + batch_id, [f"error:{index}" for index in indexes]
        )
        return rows

    def note_cancelled(self, batch_id: str) -> None:
        self._database.redis.hset(redis_keys.BATCH + batch_id, "cancelled", 1)

    def recent(self, owner: str | None, limit: int) -> list[Batch]:
        """The newest batches of an owner, or with None of everyone."""
        index = redis_keys.ALL_BATCHES if owner is None else redis_keys.OWNER_BATCHES + owner
        ids = [each.decode() for each in self._database.redis.lrange(index, 0, limit - 1)]
        return [found[0] for found in map(self.get, ids) if found]
