"""Simulated workers. They speak the real protocol to a real Redis, and leave out only judging."""

import contextlib
import os
import uuid
from types import SimpleNamespace
from unittest import mock

from msgspec.structs import replace

from nsjudge.records import Verdict
from nsjudge.store import workers as stored_workers
from nsjudge.store.batches import Opening, batch_id_from, in_parts, item_id
from nsjudge.store.database import now_ms
from nsjudge.store.jobs import QueueName, submission_ids
from nsjudge.toolchains import Catalog
from nsjudge.worker.handler import JobHandler
from nsjudge.worker.heartbeat import Heartbeat
from nsjudge.worker.reaper import Reaper
from nsjudge.worker.scheduler import Scheduler
from tests.support.fake_sandbox import FakeBackend

_RQ_RECORD = {
    "birth": "2025-01-01T00:00:00.000000Z",
    "last_heartbeat": "2025-01-01T00:00:00.000000Z",
    "pid": 1,
    "hostname": "simulated",
    "ip_address": "unknown",
    "version": "2",
    "python_version": "3",
    "state": "idle",
    "successful_job_count": 0,
}


class AcceptingJudge:
    """Stands in for a Judge that has the usual languages, and accepts everything at once."""

    def __init__(self, settings):
        self.settings = settings
        catalog = Catalog(settings)
        self.languages = [
            replace(catalog.describe(name), available=catalog.is_usual(name))
            for name in catalog.names()
        ]
        self.toolchains = SimpleNamespace(survey=lambda: [self.languages])
        self.pool = SimpleNamespace(backend=FakeBackend)

    def refresh(self):
        pass

    def session(self):
        return contextlib.nullcontext(SimpleNamespace(judge=self._accept))

    def _accept(self, submission, problem, *, admitted, **_):
        return replace(admitted, status="finished", verdict=Verdict.ACCEPTED)


class SimulatedWorker:
    """A worker without threads: its caller says when it does each of its chores."""

    def __init__(self, store, judge):
        self._store, self._scheduler = store, Scheduler()
        self.heartbeat = Heartbeat(store, judge)
        self._handler, self.reaper = JobHandler(store, judge, self.heartbeat.name), Reaper(store)
        self.heartbeat.test_languages()

    def send_heartbeat(self):
        self.heartbeat.send(_RQ_RECORD, busy=False)

    def take_job(self):
        """Waits up to a second for a job, and handles it. Returns its submissions' ids."""
        self._scheduler.serve(self.heartbeat.queues)
        handler = self._handler
        if not (found := handler.wait_for_job(self._scheduler.order()) or handler.held_job()):
            return []
        job, queue = found
        self._scheduler.took_from(QueueName.parse(queue.name))
        self._handler.handle(queue.name, job.id, submission_ids(job))
        return submission_ids(job)


def start_workers(store, count):
    """Returns workers that have announced themselves, and have nothing more to tell."""
    judge = AcceptingJudge(store.settings)
    workers = [SimulatedWorker(store, judge) for _ in range(count)]
    for worker in workers * 2:
        worker.send_heartbeat()
    return workers


def patient_heartbeats():
    """Within this, a heartbeat lasts ten minutes, since one process cannot send them all in time."""
    return mock.patch.object(stored_workers, "_LEASE_MS", 600_000)


def queue_copies(store, record, count, chunk_size=1):
    """Queues copies of a record, as batches, which is the quickest way. Returns their ids."""
    ids = []
    for indexes in in_parts(range(count), 1000):
        batch_id = batch_id_from(str(uuid.uuid4()))
        shared = {"batch": batch_id, "counter": "batch:copies", "lane": f"{record.priority}:batch"}
        copies = [replace(record, id=item_id(batch_id, i), **shared) for i in range(len(indexes))]
        opening = Opening(batch_id, record.owner, os.urandom(8).hex(), "batch:copies", now_ms(), 0)
        assert store.batches.create(opening, copies, {}, 10**9, chunk_size) == "created"
        ids += [copy.id for copy in copies]
    return ids
