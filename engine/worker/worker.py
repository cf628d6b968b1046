"""The RQ worker, and the function that its jobs run. The jail isolates, so it does not fork.

RQ runs the loop, pops the jobs and calls their function. Its bookkeeping would add about ten
synced writes to each job, and would end the worker when Redis is away. So leases take the place
of its job registries, and the heartbeat thread writes its worker record. A busy worker seldom
needs RQ's pop, since it claims its next job as it stores a result.
"""

import contextlib
import contextvars
import os
import socket
import threading
import time
from typing import Any

from rq import Queue, SimpleWorker, get_current_job
from rq.job import Job
from rq.serializers import JSONSerializer
from rq.utils import now
from rq.worker import WorkerStatus

from nsjudge import workdir
from nsjudge.judging import Judge
from nsjudge.logs import log
from nsjudge.settings import Settings
from nsjudge.store import Store
from nsjudge.store.database import OUTAGE, NewerFormat
from nsjudge.store.jobs import QueueName, submission_ids
from nsjudge.store.periodic import every
from nsjudge.store.submissions import Suspended
from nsjudge.worker import reaper
from nsjudge.worker.handler import JobHandler
from nsjudge.worker.heartbeat import Heartbeat
from nsjudge.worker.scheduler import Scheduler
from nsjudge.worker.sharing import Helper

_OUTAGE_PAUSE_SECONDS = 0.2
_IDLE_PAUSE_SECONDS = 0.05
_handler: contextvars.ContextVar[JobHandler] = contextvars.ContextVar("handler")


def judge_stored(*ids: str) -> None:
    """Judges the stored submissions with these ids. Jobs name it as `nsjudge.judge_stored`."""
    job, handler = get_current_job(), _handler.get(None)
    if job is None or handler is None:
        raise RuntimeError("nsjudge's jobs need its sandbox and leases: run `nsjudge worker`")
    handler.handle(job.origin, job.id, ids)


class JudgeWorker(SimpleWorker):
    """An RQ worker that holds its submissions under leases, and outlives an outage of Redis."""

    def __init__(self, store: Store, judge: Judge) -> None:
        self._store = store
        self._heartbeat = Heartbeat(store, judge)
        self._handler = JobHandler(store, judge, self._heartbeat.name)
        self._helper = Helper(store, judge, self._heartbeat.name, self._takes_work)
        self._scheduler = Scheduler()
        self._claimer, self._handler.next_queues = self._handler.claimer, self._queues_in_order
        super().__init__(
            [],
            self._heartbeat.name,
            connection=store.database.redis,
            serializer=JSONSerializer,
            prepare_for_work=False,  # It would need Redis to be up already.
        )
        self.hostname, self.pid, self.birth_date = socket.gethostname(), os.getpid(), now()

    def _set_connection(self, connection: Any) -> Any:
        """Keeps our socket timeout. With RQ's, a dead connection goes unnoticed for minutes."""
        return connection

    # Starting and stopping

    def bootstrap(self, *_: Any, **__: Any) -> None:
        """Tests the usual languages, and starts the background threads."""
        settings = self._store.settings
        _handler.set(self._handler)
        self._heartbeat.test_languages(only_usual=True)
        every(1, self._send_heartbeat, "announcing the worker")
        every(0.05, self._handler.report_progress, "reporting progress")
        every(5, self._heartbeat.test_languages, "testing languages")
        every(reaper.INTERVAL_SECONDS, reaper.Reaper(self._store).sweep_in_turn, "sweeping")
        every(5, lambda: workdir.sweep(settings.work_path), "removing dead workers' leftovers")
        if settings.share_tests:
            every(1, self._helper.serve, "listening for tests to help with")
        log.info("worker started", name=self.name, pid=self.pid)

    def request_stop(self, signum: int, frame: Any) -> None:
        """Lets the running submission finish within drain_seconds. A second signal ends it now."""
        if self.is_draining:
            self._handler.quitting.set()
            return
        self._handler.draining.set()
        timer = threading.Timer(self._store.settings.drain_seconds, self._handler.quitting.set)
        timer.daemon = True
        timer.start()

    @property
    def is_draining(self) -> bool:
        """True once the worker has been asked to stop."""
        return self._handler.draining.is_set()

    def _takes_work(self) -> bool:
        heartbeat = self._heartbeat
        return bool(heartbeat.queues) and not (heartbeat.is_suspended or self.is_draining)

    def teardown(self) -> None:
        """Stops helping, and takes the worker off our list and RQ's."""
        self._helper.stop()
        with contextlib.suppress(*OUTAGE):
            if self._claimer.turn:
                self._claimer.claim_next([])
            self._store.workers.retire(self.name)

    # Jobs

    def check_for_suspension(self, burst: bool) -> None:
        """Waits for `rq resume`. Heartbeats and claims bring the news, so this asks nothing."""
        while self._heartbeat.is_suspended and not (self.is_draining or self._claimer.may_hold):
            time.sleep(_IDLE_PAUSE_SECONDS)

    def dequeue_job_and_maintain_ttl(self, *_: Any, **__: Any) -> tuple[Job, Queue] | None:
        """Waits for a job in the queues that are ours just now. Returns None to end the loop."""
        while not self.is_draining or self._claimer.may_hold:
            try:
                if found := self._next_job():
                    return found
            except OUTAGE:
                if self.is_draining:
                    break
                time.sleep(_OUTAGE_PAUSE_SECONDS)
            self.check_for_suspension(burst=False)
        return None

    def _next_job(self) -> tuple[Job, Queue] | None:
        self._claimer.recover()
        if not (self._claimer.held or self.is_draining):
            if not (queues := self._queues_in_order()):
                time.sleep(_IDLE_PAUSE_SECONDS)
            elif unusual := self._handler.wait_for_job(queues):
                return unusual
        return self._handler.held_job()

    def _queues_in_order(self) -> list[QueueName]:
        self._scheduler.serve(self._heartbeat.queues)
        return self._scheduler.order()

    def execute_job(self, job: Job, queue: Queue) -> None:
        """Runs the job if it calls `judge_stored`. Any other is discarded, and nothing imported."""
        self._scheduler.took_from(QueueName.parse(queue.name))
        try:
            if not submission_ids(job):
                self._store.jobs.discard(queue.name, job.id)
            elif self.is_draining and not self._claimer.held:
                queue.push_job_id(job.id, at_front=True)
            else:
                with self._helper.standing_down():
                    job.perform()
                self.successful_job_count += 1
        except Suspended:
            self._heartbeat.is_suspended = True
        except NewerFormat as error:
            log.warning("left a job for a newer worker", reason=error.message)
        except OUTAGE as error:
            log.warning("left a job to be recovered", job=job.id, error=str(error))

    # Bookkeeping, which other threads do so that no submission waits for it

    def _send_heartbeat(self) -> None:
        if self.is_draining:
            return
        is_busy = self._handler.is_busy
        waiting = WorkerStatus.SUSPENDED if self._heartbeat.is_suspended else WorkerStatus.IDLE
        self.last_heartbeat = now()
        rq_record = self.serialize() | {
            "state": (WorkerStatus.BUSY if is_busy else waiting).value,
            "successful_job_count": self.successful_job_count,
        }
        turn = self._claimer.turn if is_busy else None
        self._heartbeat.send(rq_record, busy=is_busy, owner=turn.owner if turn else None)

    def heartbeat(self, *_: Any, **__: Any) -> None:
        """Does nothing after a job, since `_send_heartbeat` runs every second."""

    def run_maintenance_tasks(self) -> None:
        """Does nothing, since RQ's registries stay empty and the reaper recovers lost jobs."""


def work(settings: Settings) -> bool:
    """Runs one worker in this process. Returns whether it ended because it was asked to."""
    store = Store(settings)
    with Judge(settings, store.blobs.path, store_blob=store.blobs.put) as judge:
        judge.toolchains.on_prepare = lambda toolchain: log.info(
            "preparing a toolchain, once", language=str(toolchain)
        )
        for weakness in judge.pool.backend.enforcement.weaker:
            log.warning(weakness)
        worker = JudgeWorker(store, judge)
        worker.work()
        return worker.is_draining
