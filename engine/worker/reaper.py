"""Recovers lost work and removes what has expired. Every API and worker process runs a reaper."""

import random
import time
from collections.abc import Callable
from functools import partial

from nsjudge.logs import log
from nsjudge.store import Store
from nsjudge.store.database import NewerFormat, now_ms
from nsjudge.store.jobs import QueueName
from nsjudge.store.submissions import judge_error

MAX_TRIES = 3
INTERVAL_SECONDS = 1
# How long one round goes on with each long chore. The next round takes it up again.
_CHORE_SECONDS = 0.5
# Workers take turns, so that about this many ask for each round. Every API process always asks.
_ASKING_WORKERS = 20
_MOST_SKIPPED_ROUNDS = 30


class Reaper:
    """Sees to it that every submission ends, whichever worker dies or is missing."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._rounds_to_skip = 0

    def sweep_in_turn(self) -> None:
        """Sweeps for a worker. One of many that finds another at it stays away for some rounds."""
        if self._rounds_to_skip:
            self._rounds_to_skip -= 1
        elif not self.sweep():
            most = 2 * (self._store.workers.count() // _ASKING_WORKERS)
            self._rounds_to_skip = random.randint(0, min(most, _MOST_SKIPPED_ROUNDS))

    def sweep(self) -> bool:
        """Runs one round of recovery and expiry. Returns False if another process just has."""
        overdue = self._store.submissions.sweep(interval_ms=INTERVAL_SECONDS * 900)
        if overdue is None:
            return False
        self._restore_jobs([queue for queue in overdue.queues if queue.is_readable])
        for submission_id in overdue.submissions:
            self._recover(submission_id)
        for batch_id in overdue.batches:
            self._store.batches.abort(batch_id)
        self._store.workspaces.sweep()
        self._store.snapshots.sweep()
        _in_steps(self._store.workers.forget_dead)
        _in_steps(self._store.submissions.expire)
        self._end_unserved()  # This is last, since a Redis that is out of memory refuses it.
        return True

    def _restore_jobs(self, queues: list[QueueName]) -> None:
        """Puts lost jobs back in their queues, and makes deleted ones again."""
        jobs = self._store.jobs
        # Each deleted chunk starts the search over, so the search waits until all are known.
        if _in_steps(*(partial(jobs.restore_lost, queue) for queue in queues)):
            _in_steps(jobs.rebuild_deleted)

    def _recover(self, submission_id: str) -> None:
        """Queues a submission whose lease has lapsed, or ends it after its last try."""
        submissions = self._store.submissions
        try:
            record = submissions.get(submission_id)
        except NewerFormat:
            return
        if record is None or record.is_final:
            submissions.drop_lease(submission_id)
        elif record.status != "running":
            return
        elif record.lost_tries + 1 < MAX_TRIES:
            # It gets a job of its own, so that one deadly item cannot use up its chunk's tries.
            if submissions.requeue([record], lost=True):
                log.warning(
                    "queued a lost submission again", id=record.id, tries=record.lost_tries + 1
                )
        else:
            record.lost_tries += 1
            result = judge_error(
                record, f"its worker died, or was cut off, in each of {MAX_TRIES} tries"
            )
            if submissions.finish([(record, result)]):
                log.error("gave up on a submission", id=record.id)

    def _end_unserved(self) -> None:
        """Ends submissions that have waited too long for a language that no worker has."""
        store = self._store
        waiting = [queue.name for queue in store.workers.queues() if queue.name.is_readable]
        offers = store.workers.distinct_offers() if waiting else []
        unserved = [queue for queue in waiting if not any(map(queue.is_served_by, offers))]
        # Sweeps are counted rather than the clock, to leave out time when everything was down.
        waits = store.jobs.add_unserved_time(unserved, INTERVAL_SECONDS * 1000)
        most_ms = store.settings.unserved_seconds * 1000
        _in_steps(*(partial(self._fail_old_jobs, queue) for queue, ms in waits if ms > most_ms))

    def _fail_old_jobs(self, queue: QueueName) -> bool:
        """Ends the submissions of some of the queue's old jobs, and says whether it found any."""
        jobs, submissions = self._store.jobs, self._store.submissions
        seconds = self._store.settings.unserved_seconds
        message = f"no worker has had {' and '.join(queue.needs)} for {seconds:g} s"
        has_found = False
        for job_id, ids in jobs.pending_before(queue, now_ms() - seconds * 1000):
            records = [r for r in submissions.get_many(ids) if r and r.status == "queued"]
            submissions.finish([(record, judge_error(record, message)) for record in records])
            # A job that names nothing was deleted or damaged, and has to be made again first.
            jobs.remove(str(queue), job_id, still_pending=not ids)
            has_found = has_found or bool(ids)
        return has_found


def _in_steps(*chores: Callable[[], bool]) -> bool:
    """Repeats each chore until it returns False or the time is up. Returns whether all are done.

    Each step is short, so that Redis serves others in between. Every chore gets at least one.
    """
    deadline, unfinished = time.monotonic() + _CHORE_SECONDS, list(chores)
    while unfinished := [chore for chore in unfinished if chore()]:
        if time.monotonic() > deadline:
            return False
    return True
