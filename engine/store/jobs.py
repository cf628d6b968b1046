"""RQ's side of a submission: the queue that it waits in, and the job that names it."""

import functools
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
from rq import Queue
from rq.exceptions import DequeueTimeout, DeserializationError, NoSuchJobError
from rq.job import Job, JobStatus
from rq.serializers import JSONSerializer
from rq.utils import now, utcformat

from nsjudge.logs import log
from nsjudge.store import redis_keys
from nsjudge.store.database import FORMAT, OUTAGE, Database, flatten
from nsjudge.store.redis_keys import JOB_FUNCTION as JOB_FUNCTION

_LISTEN_SECONDS = 1
_AT_A_TIME = 100


class QueueName(NamedTuple):
    """There is a queue for each priority and each set of needs: toolchains and abilities.

    The format is part of the name, so that in an upgrade old workers never take new records.
    """

    priority: str
    needs: tuple[str, ...]
    format: str = f"v{FORMAT}"

    def __str__(self) -> str:
        return f"nsjudge.{self.format}.{self.priority}.{','.join(self.needs)}"

    @classmethod
    def of(cls, priority: str, needs: Iterable[str]) -> "QueueName":
        """Returns the name of the queue for this priority and these toolchains."""
        return cls(priority, tuple(sorted(set(needs))))

    @classmethod
    def parse(cls, name: str) -> "QueueName":
        """Splits a queue's name into its parts."""
        parts = name.split(".", 3)
        parts += [""] * (4 - len(parts))  # A later format's names may have fewer parts.
        _, format_, priority, needs = parts
        return cls(priority, tuple(needs.split(",")), format_)

    @property
    def is_readable(self) -> bool:
        """True if this version reads the format of the queue's records."""
        return self.format == f"v{FORMAT}"

    def is_served_by(self, offers: Sequence[str]) -> bool:
        """True if a worker with these toolchains has all that the queue needs."""
        return all(need in offers for need in self.needs)


def job_hash(job_id: str, queue: str, ids: Sequence[str]) -> list[Any]:
    """Returns a job's hash as RQ reads it, for a script to store with our records.

    RQ would compress the call, which makes it no shorter, and it reads a plain one too.
    """
    return flatten(
        {
            "created_at": utcformat(now()),
            "data": _call(ids),
            "origin": queue,
            "description": job_id,
            "timeout": -1,  # Leases and each run's own limits do this work.
            "status": JobStatus.QUEUED.value,
        }
    )


def _call(ids: Sequence[str]) -> bytes:
    return msgspec.json.encode([JOB_FUNCTION, None, ids, {}])


def submission_ids(job: Job) -> list[str]:
    """Returns the ids in a job that calls JOB_FUNCTION with ids alone, and none for any other."""
    try:
        if job.func_name != JOB_FUNCTION or job.instance is not None or job.kwargs != {}:
            return []
        return msgspec.convert(job.args, list[str])
    except (DeserializationError, msgspec.ValidationError):
        return []


class Jobs:
    """The jobs that wait in RQ's queues."""

    def __init__(self, database: Database) -> None:
        self._database, self._redis = database, database.redis
        self._rq_queue = functools.cache(self._make_rq_queue)

    def _make_rq_queue(self, name: str) -> Queue:
        return Queue(name, connection=self._redis, serializer=JSONSerializer)

    def dequeue(
        self, queues: Sequence[QueueName], claim: Callable[[str, str], bool] | None = None
    ) -> tuple[Job, Queue] | None:
        """Pops a job from the first queue that has one. Returns None after a second without.

        `claim` gets the queue and the job's id first. If it deals with them, None is returned.
        """
        keys = [redis_keys.RQ_QUEUE + str(queue) for queue in queues]
        try:
            key, popped = Queue.lpop(keys, _LISTEN_SECONDS, self._redis)
        except DequeueTimeout:
            return None
        queue = key.decode().removeprefix(redis_keys.RQ_QUEUE)
        job_id = popped.decode(errors="replace")
        if claim and claim(queue, job_id):
            return None
        try:
            job = Job.fetch(job_id, self._redis, JSONSerializer)
        except NoSuchJobError:
            return None
        except OUTAGE:
            raise
        except Exception:  # RQ cannot read it.
            self.discard(queue, job_id)
            return None
        job.origin = queue  # A claim must name the queue that really held the job.
        return job, self._rq_queue(queue)

    def claimed(self, queue: str, job_id: str, ids: Sequence[str]) -> tuple[Job, Queue]:
        """Returns the job of these submissions, without reading it."""
        job = Job(job_id, self._redis, JSONSerializer)
        job.origin, job.data = queue, _call(ids)
        return job, self._rq_queue(queue)

    def discard(self, queue: str, job_id: str) -> None:
        """Removes a job that is not ours, and says so in the log."""
        log.error("discarded a job that is not nsjudge's", job=job_id)
        self.remove(queue, job_id, still_pending=True)  # It may be one of ours that was damaged.

    def remove(self, queue: str, job_id: str, *, still_pending: bool = False) -> None:
        """Removes a job, and leaves its submissions as they are.

        With `still_pending`, the sweep makes a new job for those that are queued.
        """
        self._database.run("job_remove", queue=queue, job=job_id, still_pending=still_pending)

    def restore_lost(self, queue: QueueName) -> bool:
        """Puts back some jobs that left the queue unclaimed, and says whether there may be more."""
        return self._repair("jobs_restore", queue=str(queue))

    def rebuild_deleted(self) -> bool:
        """Goes on with the search for submissions without a job, and says whether there is more."""
        return self._repair("jobs_rebuild", format=str(FORMAT), random_id=str(uuid.uuid4()))

    def _repair(self, script: str, **options: str) -> bool:
        template = job_hash("", "", [])
        return bool(self._database.run(script, template, most=_AT_A_TIME, **options))

    def pending_before(self, queue: QueueName, time_ms: float) -> Iterator[tuple[str, list[str]]]:
        """Yields the id and the submissions of some unclaimed jobs that are older than this."""
        pending = redis_keys.PENDING + str(queue)
        job_ids = self._redis.zrangebyscore(pending, "-inf", time_ms, start=0, num=_AT_A_TIME)
        for job_id in map(bytes.decode, job_ids):
            try:
                ids = submission_ids(Job.fetch(job_id, self._redis, JSONSerializer))
            except NoSuchJobError:
                ids = []
            yield job_id, ids

    def add_unserved_time(
        self, queues: Sequence[QueueName], milliseconds: int
    ) -> Iterator[tuple[QueueName, int]]:
        """Yields each queue with its new total time without a worker. All others start over."""
        counted = {name.decode() for name in self._redis.hkeys(redis_keys.UNSERVED)}
        if served := counted - set(map(str, queues)):
            self._redis.hdel(redis_keys.UNSERVED, *served)
        for queue in queues:
            yield queue, self._redis.hincrby(redis_keys.UNSERVED, str(queue), milliseconds)
