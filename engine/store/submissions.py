"""A submission's life in Redis: queued, claimed under a lease, finished once, expired."""

import uuid
from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from nsjudge.records import (
    PRIORITIES,
    CompileResult,
    Result,
    Submission,
    TestResult,
    Verdict,
    stored,
)
from nsjudge.records.results import timestamp
from nsjudge.settings import Settings
from nsjudge.store import audit, redis_keys
from nsjudge.store.blobs import Blobs
from nsjudge.store.connections import Command
from nsjudge.store.database import FORMAT, Database, Hash, NewerFormat, flatten, now_ms
from nsjudge.store.jobs import QueueName, job_hash
from nsjudge.store.packing import Bulk, unpacked
from nsjudge.store.submission_record import BULKY, FIELDS, SubmissionRecord, from_hash, from_rows

LEASE_MS = 8000
ANY_FAILURE = "any_failure"
_SMALL_FIELDS = [name for name in FIELDS if name not in BULKY]
_AT_A_TIME = 200
# A longer gap between two sweeps means that Redis, or everything else, was down.
_OUTAGE_MS = 4000
# How often all records are searched, at most, while the counts of queued ones find no job.
_SEARCH_INTERVAL_MS = 600_000
# A page looks at this many times _AT_A_TIME records, at most.
STEPS_OF_A_PAGE = 25


class Suspended(Exception):
    """`rq suspend` is in force, so a job was put back instead of being claimed."""


class Overdue(NamedTuple):
    """The ids of submissions whose lease has lapsed, and of batches whose writer has died."""

    submissions: list[str]
    batches: list[str]
    # The queues that hold jobs, or should.
    queues: list[QueueName]


class Ending(NamedTuple):
    """A result that is ready to be stored."""

    record: SubmissionRecord
    result: Result
    bulk: Bulk


class Filter(NamedTuple):
    """Which submissions to list. A field of None matches all."""

    owner: str | None = None
    problem: str | None = None
    status: str | None = None
    # A verdict, or ANY_FAILURE.
    verdict: str | None = None
    finished_after_ms: int | None = None
    user: str | None = None


def key_of(submission_id: str) -> str:
    """Returns the Redis key of a submission's record."""
    return redis_keys.SUBMISSION + submission_id


class Submissions:
    """Creates, reads and changes submissions' records. Each change is one atomic step."""

    def __init__(self, settings: Settings, database: Database, blobs: Blobs) -> None:
        self._database, self._blobs = database, blobs
        self._ttl_ms = int(settings.result_ttl_seconds * 1000)
        self._max_depth = settings.max_queue_depth
        self._most_stored_bytes = settings.max_stored_mb_per_key << 20

    def create(self, record: SubmissionRecord, cap: int) -> str:
        """Stores a record with its job, unless its account has `cap` unfinished ones already.

        Returns "created", "repeated", "conflict", "over_cap", "no_room" or "queue_full".
        """
        job = job_hash(record.id, record.queue, [record.id])
        outcome: bytes = self._database.run_confirmed(
            "create",
            [*flatten(record.to_hash()), *job],
            id=record.id,
            fingerprint=record.fingerprint,
            counter=record.counter,
            lane=record.lane,
            queue=record.queue,
            created_ms=record.created_ms,
            cap=cap,
            max_depth=self._max_depth,
            owner=record.owner,
            most_stored_bytes=self._most_stored_bytes,
        )
        return outcome.decode()

    # Reading

    def get_many(self, ids: Sequence[str], *bulky: str) -> list[SubmissionRecord | None]:
        """Returns each id's record, or None. Of the bulky fields, it reads only those named."""
        names = [*_SMALL_FIELDS, *bulky]
        with self._database.redis.pipeline(transaction=False) as reads:
            for each in ids:
                reads.hmget(key_of(each), names)
            rows = reads.execute()
        records = [
            from_hash(each, zip(names, row, strict=True))
            for each, row in zip(ids, rows, strict=True)
        ]
        self._confirm_final(records)
        return records

    def get(self, submission_id: str, *bulky: str) -> SubmissionRecord | None:
        """Returns one record, as `get_many` does."""
        names = [*_SMALL_FIELDS, *bulky]
        row = self._database.call("HMGET", key_of(submission_id), *names)
        record = from_hash(submission_id, zip(names, row, strict=True))
        self._confirm_final([record])
        return record

    def _confirm_final(self, records: Sequence[SubmissionRecord | None]) -> None:
        """A result that a fail-over could lose, and so change, is not shown yet."""
        if self._database.replicas and any(each and each.is_final for each in records):
            self._database.confirm()

    def queue_position(self, record: SubmissionRecord) -> int | None:
        """Estimates a queued submission's place, from 1. None for most items of a batch."""
        higher = PRIORITIES[: PRIORITIES.index(record.priority)]
        position: int | None = self._database.run(
            "queue_position", id=record.id, queue=record.queue, higher=higher
        )
        return position

    def request(self, record: SubmissionRecord) -> Submission:
        """Returns the stored request. Raises InvalidInput if it is damaged or too new."""
        return stored.decode(Submission, unpacked(record, "request", self._blobs) or b"")

    def result(self, record: SubmissionRecord) -> Result:
        """Returns the unredacted result, with its tests if the record was read with them."""
        result = record.result()
        if text := unpacked(record, "tests", self._blobs):
            result.tests = msgspec.json.decode(text, type=list[TestResult])
        return result

    def first_submitted_ms(self, record: SubmissionRecord) -> int:
        """Returns when a submission was first made, however often it has been rejudged since."""
        # Older releases did not store the time with a rejudge.
        while record.submitted_ms is None and record.rejudge_of:
            if (earlier := self.get(record.rejudge_of)) is None:
                break
            record = earlier
        return record.submitted_ms or record.created_ms

    def progress_of(
        self, submission_id: str, known_tests: int
    ) -> tuple[CompileResult | None, list[TestResult]]:
        """Returns a running submission's compile result, and its tests after the known ones."""
        with self._database.redis.pipeline() as reads:
            reads.hget(key_of(submission_id), "compile")
            reads.lrange(redis_keys.EVENTS + submission_id, known_tests, -1)
            report, tests = reads.execute()
        compiled = msgspec.json.decode(report, type=CompileResult) if report else None
        return compiled, [msgspec.json.decode(test, type=TestResult) for test in tests]

    def forget_progress(self, submission_id: str) -> None:
        """Drops the results of a submission's tests so far, so that it can start afresh."""
        self._database.call("DEL", redis_keys.EVENTS + submission_id)

    def page(self, wanted: Filter, cursor: str | None, limit: int) -> tuple[list[str], str | None]:
        """Returns a page of ids, newest first, and the cursor of the next page."""
        if wanted.problem:
            index = redis_keys.PROBLEM_SUBMISSIONS + wanted.problem
        elif wanted.owner is not None:
            index = redis_keys.OWNER_SUBMISSIONS + wanted.owner
        else:
            index = redis_keys.ALL_SUBMISSIONS
        found: list[str] = []
        for _ in range(STEPS_OF_A_PAGE):
            ids, last, is_full = self._database.run(
                "list",
                index=index,
                before=cursor or "+inf",
                limit=limit - len(found),
                most=_AT_A_TIME,
                **wanted._asdict(),
            )
            found += [each.decode() for each in ids]
            cursor = last.decode() or None
            if is_full or cursor is None:
                break
        return found, cursor

    def newest(self, skip: int, limit: int) -> tuple[list[str], int]:
        """Returns everyone's ids by position, newest first, and how many there are."""
        with self._database.redis.pipeline() as reads:
            reads.zrevrange(redis_keys.ALL_SUBMISSIONS, skip, skip + limit - 1)
            reads.zcard(redis_keys.ALL_SUBMISSIONS)
            ids, total = reads.execute()
        return [each.decode() for each in ids], total

    def count_finished(self, from_ms: int, until_ms: int) -> int:
        """Counts the submissions that became final in this period and have not expired."""
        bounds = from_ms + self._ttl_ms, f"({until_ms + self._ttl_ms}"
        return int(self._database.redis.zcount(redis_keys.EXPIRY, *bounds))

    def last_finished_ms(self) -> int:
        """Returns when the latest result that is still kept became final, or 0."""
        latest = self._database.redis.zrange(redis_keys.EXPIRY, -1, -1, withscores=True)
        return int(latest[0][1]) - self._ttl_ms if latest else 0

    def totals(self) -> dict[tuple[str, str], int]:
        """Returns how many submissions have ever ended, by language and verdict."""
        totals = {}
        for field, amount in self._database.redis.hgetall(redis_keys.METRICS).items():
            metric, *labels = field.decode().split("|")
            if metric == "submissions":
                totals[labels[0], labels[1]] = int(float(amount))
        return totals

    # Leases

    def claim(
        self, queue: str, job_id: str, ids: Sequence[str], attempt: str
    ) -> list[SubmissionRecord]:
        """Leases a job's queued submissions to this attempt, and returns their records.

        Raises Suspended or NewerFormat if the job has to wait, and then claims nothing.
        """
        outcome, rows = self._database.run(
            "claim",
            queue=queue,
            job=job_id,
            ids=ids,
            attempt=attempt,
            format=str(FORMAT),
            started_ms=now_ms(),
            lease_ms=LEASE_MS,
        )
        if outcome == b"suspended":
            raise Suspended
        if outcome == b"newer_format":
            raise NewerFormat(f"a submission of the job {job_id}", rows.decode(errors="replace"))
        return from_rows(rows)

    def renew(
        self,
        attempt: str,
        ids: Sequence[str],
        current: str | None = None,
        events: Sequence[CompileResult | TestResult] = (),
        earlier_tests: int = 0,
        **charge: Any,
    ) -> list[str]:
        """Renews an attempt's leases, and stores the new events of the `current` submission.

        `charge` is the `worker` and its `turn`. Returns the ids that the attempt no longer holds.
        """
        reports = [msgspec.json.encode(e) for e in events if isinstance(e, CompileResult)]
        tests = [msgspec.json.encode(e) for e in events if isinstance(e, TestResult)]
        lost = self._database.run(
            "progress",
            [reports[-1] if reports else b"", *tests],
            attempt=attempt,
            ids=ids,
            current=current if events else None,
            earlier_tests=earlier_tests,
            lease_ms=LEASE_MS,
            **charge,
        )
        return [each.decode() for each in lost]

    def requeue(
        self,
        records: Sequence[SubmissionRecord],
        *,
        lost: bool = False,
        at_once: bool = True,
        paused: tuple[str, bytes] | None = None,
    ) -> bool:
        """Queues one attempt's submissions again, as one job. Returns whether it queued any.

        Only `lost` ones use up a try. Unless `at_once`, the job waits for the next sweep.
        `paused` is the id and the Pause of one that is to go on where it stopped.
        """
        first, ids = records[0], [record.id for record in records]
        job_id = first.id if len(ids) == 1 else str(uuid.uuid4())
        return bool(
            self._database.run(
                "requeue",
                job_hash(job_id, first.queue, ids),
                ids=ids,
                job=job_id,
                queue=first.queue,
                attempt=first.attempt,
                created_ms=first.created_ms,
                lost=lost,
                push="LPUSH" if at_once else None,
                paused_id=paused and paused[0],
                pause=paused and paused[1].decode(),
            )
        )

    # Recovery

    def sweep(self, interval_ms: int) -> Overdue | None:
        """Starts a round of recovery, and returns what it has to look at.

        Returns None if any process has started one within the interval.
        """
        found = self._database.run_in_steps(
            "sweep",
            interval_ms=interval_ms,
            outage_ms=_OUTAGE_MS,
            lease_ms=LEASE_MS,
            search_interval_ms=_SEARCH_INTERVAL_MS,
            most=_AT_A_TIME,
        )
        if found is None:
            return None
        submissions, batches, queues = ([each.decode() for each in part] for part in found)
        return Overdue(submissions, batches, [QueueName.parse(name) for name in queues])

    def drop_lease(self, submission_id: str) -> None:
        """Removes the lease of a submission that is final or gone."""
        self._database.redis.zrem(redis_keys.LEASES, submission_id)

    # Finishing

    def ending(self, record: SubmissionRecord, result: Result) -> Ending:
        """Gets a result ready to be stored. Its bulk goes to the blob store now, which takes time."""
        return Ending(record, result, Bulk(record, result, self._blobs))

    def finish(
        self, results: Sequence[tuple[SubmissionRecord, Result]], *, any_attempt: bool = False
    ) -> list[str]:
        """Stores final results, and returns the ids for which this was the first one."""
        return self.store([self.ending(*each) for each in results], any_attempt=any_attempt)

    def store(self, endings: Sequence[Ending], *, any_attempt: bool = False) -> list[str]:
        """Does the same for results that are ready."""
        finished = self._database.call(*self.finish_command(endings, any_attempt=any_attempt))
        return [each.decode() for each in finished]

    def finish_command(self, endings: Sequence[Ending], *, any_attempt: bool = False) -> Command:
        """Returns the command that `store` sends."""
        finished_ms = now_ms()
        described: list[dict[str, Any]] = []
        arguments: list[Any] = []
        for record, result, bulk in endings:
            result.finished_at = timestamp(finished_ms)
            result.expires_at = timestamp(finished_ms + self._ttl_ms)
            if result.rejudge_of and result.status == "finished":
                before = result.previous_verdict, result.previous_score
                result.changed = (result.verdict, result.score) != before
            summary = msgspec.json.encode(replace(result, tests=[]))
            fields: Hash = {
                "status": result.status,
                "verdict": result.verdict and result.verdict.value,
                "summary": summary,
                **bulk.fields,
            }
            arguments += [*flatten(fields), msgspec.json.encode(audit.line(record, result))]
            entry = {
                "id": record.id,
                "attempt": None if any_attempt else record.attempt,
                "blobs": " ".join(bulk.digests) or None,
                "moved": bulk.moved or None,
                "added_bytes": bulk.added_bytes + len(summary) - len(record.summary),
                "label": audit.label(result),
                "changed": result.changed or None,
                "metrics": audit.metrics(record, result, finished_ms),
            }
            described.append({name: value for name, value in entry.items() if value is not None})
        return self._database.command(
            "finish", arguments, results=described, finished_ms=finished_ms, ttl_ms=self._ttl_ms
        )

    def cancel(self, records: Sequence[SubmissionRecord]) -> None:
        """Cancels those that are not final. A worker finds that out when it renews its lease."""
        ended = [(r, replace(r.result(), status="cancelled")) for r in records if not r.is_final]
        if ended:
            self.finish(ended, any_attempt=True)

    def delete(self, record: SubmissionRecord) -> None:
        """Cancels a submission if it is not final, and removes its record."""
        self.cancel([record])
        self.delete_final([record.id])

    def delete_final(self, ids: Sequence[str]) -> None:
        """Removes the records of those that are final."""
        for start in range(0, len(ids), _AT_A_TIME):
            self._database.run("delete", ids=ids[start : start + _AT_A_TIME])

    def expire(self) -> bool:
        """Removes some results that are past their time, and says whether there are more."""
        return bool(self._database.run("expire", most=_AT_A_TIME) == _AT_A_TIME)


def judge_error(record: SubmissionRecord, message: str) -> Result:
    """Returns the final result of a submission that could not be judged."""
    return replace(record.result(), status="finished", verdict=Verdict.JUDGE_ERROR, message=message)
