"""Waits for results. A waiter sleeps until it is told of a change, and outlasts a Redis restart."""

import contextlib
import math
import random
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

import msgspec

from nsjudge.errors import NotFound, Overloaded, error_object
from nsjudge.records import Batch, CompileResult, Result, TestResult
from nsjudge.store import Store
from nsjudge.store.batches import item_id
from nsjudge.store.blobs import BlobLost
from nsjudge.store.database import OUTAGE, NewerFormat
from nsjudge.store.notifier import Notifier
from nsjudge.store.submission_record import FOR_A_REPLY, SubmissionRecord

T = TypeVar("T")
# An item of a batch: its index, and its result or an error object.
Row = tuple[int, Result | dict[str, Any]]
# How often a quiet stream shows that it is alive.
KEEP_ALIVE_SECONDS = 15
_CALLER_CHECK_SECONDS = 1
_OUTAGE_PAUSE_SECONDS = 0.5
_ROWS_AT_A_TIME = 100


def no_submission() -> NotFound:
    """Returns the error for a submission that is absent or another owner's."""
    return NotFound("there is no such submission; it may have expired")


class Waiting:
    def __init__(self, store: Store, notifier: Notifier) -> None:
        self._store = store
        self._notifier = notifier
        self._slots = threading.BoundedSemaphore(store.settings.max_waiters)
        self._waiter = threading.local()

    @contextlib.contextmanager
    def slot(self, has_left: Callable[[], bool] | None = None) -> Iterator[None]:
        """Waiters hold threads, so their number is capped, and the rest of the API stays free.

        Inside the block, this thread's waits end early once its caller `has_left`.
        """
        if not self._slots.acquire(blocking=False):
            most = self._store.settings.max_waiters
            raise Overloaded(
                f"{most} requests are waiting already (max_waiters)", "too_many_waiters"
            )
        self._waiter.has_left = has_left
        try:
            yield
        finally:
            self._waiter.has_left = None
            self._slots.release()

    def has_caller_left(self) -> bool:
        """True if this thread is in a slot whose caller has gone."""
        has_left = getattr(self._waiter, "has_left", None)
        return bool(has_left and has_left())

    def _sleep(self, changed: threading.Event, seconds: float) -> bool:
        """Waits for a change. Returns False if there is nobody left to wait for."""
        deadline = time.monotonic() + seconds
        while not changed.wait(min(seconds, _CALLER_CHECK_SECONDS)):
            if self.has_caller_left():
                return False
            if (seconds := deadline - time.monotonic()) <= 0:
                break
        return True

    def _readings(
        self,
        topic: str,
        read: Callable[[], T],
        seconds: float,
        *,
        again_if: Callable[[T], bool] | None = None,
        skip_if_new: bool = False,
        with_progress: bool = False,
    ) -> Iterator[T | None]:
        """A reading now and after each change, until the time is up. None is one that failed."""
        deadline = time.monotonic() + seconds
        topics = [topic, f"{topic}:progress"] if with_progress else [topic]
        with self._notifier.watching(*topics) as changed:
            is_new = skip_if_new and self._notifier.is_unchanged(topic)
            if is_new and not self._sleep(changed, min(KEEP_ALIVE_SECONDS, seconds)):
                return
            while True:
                changed.clear()
                # Waiters that came together should not all read again at once.
                pause_seconds = KEEP_ALIVE_SECONDS * random.uniform(0.5, 1)
                try:
                    reading = read()
                except NewerFormat:
                    raise
                except OUTAGE:
                    reading, pause_seconds = None, _OUTAGE_PAUSE_SECONDS
                yield reading
                if (left_seconds := deadline - time.monotonic()) <= 0:
                    return
                has_more = reading is not None and again_if and again_if(reading)
                if not (has_more or self._sleep(changed, min(pause_seconds, left_seconds))):
                    return

    def _existing(self, submission_id: str) -> SubmissionRecord:
        if record := self._store.submissions.get(submission_id, *FOR_A_REPLY):
            return record
        raise no_submission()

    def wait(self, record: SubmissionRecord, seconds: float) -> SubmissionRecord:
        """Returns the record, with its tests, once it is final or the time is up."""
        read = partial(self._existing, record.id)
        for reading in self._readings(record.id, read, seconds, skip_if_new=True):
            record = reading or record
            if reading and record.is_final:
                break
        return record

    def wait_for_batch(self, batch: Batch, seconds: float) -> Batch:
        """Returns the batch once it is final or the time is up."""
        for reading in self._readings(
            batch.id, partial(self._store.batches.get, batch.id), seconds
        ):
            batch = reading[0] if reading else batch
            if batch.is_final:
                break
        return batch

    def events(
        self, submission_id: str, has_compile: bool, known_tests: int
    ) -> Iterator[CompileResult | TestResult | Result | None]:
        """Yields the events after those that the caller has. None says only that time has passed."""
        submissions = self._store.submissions

        def read() -> tuple[CompileResult | None, list[TestResult], Result | None]:
            record = self._existing(submission_id)
            if not record.is_final:
                return *submissions.progress_of(submission_id, known_tests), None
            result = submissions.result(record)
            return result.compile, result.tests[known_tests:], result

        for reading in self._readings(submission_id, read, math.inf, with_progress=True):
            report, tests, result = reading or (None, [], None)
            if report and not has_compile:
                has_compile = True
                yield report
            known_tests += len(tests)
            yield from tests
            yield result
            if result:
                return

    def batch_rows(self, batch: Batch, start: int) -> Iterator[list[Row]]:
        """Yields lists of rows in input order as the items finish. An empty list is a pause."""
        position = start

        def read() -> list[Row]:
            return self._final_rows(batch, position)

        for rows in self._readings(batch.id, read, math.inf, again_if=bool):
            position += len(rows or ())
            yield rows or []
            if position >= batch.total:
                return

    def _final_rows(self, batch: Batch, start: int) -> list[Row]:
        """Reads some rows from `start`, stopping before the first item that is not final."""
        store = self._store
        indexes = range(start, min(start + _ROWS_AT_A_TIME, batch.total))
        records = store.submissions.get_many([item_id(batch.id, i) for i in indexes], "tests")
        rows: list[Row] = []
        for index, record in zip(indexes, records, strict=True):
            if record is None:
                (refusal,) = store.batches.error_rows(batch.id, [index])
                error = msgspec.json.decode(refusal) if refusal else error_object(no_submission())
                rows.append((index, error))
                continue
            if not record.is_final:
                break
            try:
                rows.append((index, store.submissions.result(record)))
            except BlobLost as lost:
                rows.append((index, error_object(lost)))
            if record.is_large:  # It is sent before more are read.
                break
        return rows
