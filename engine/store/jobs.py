"""RQ's side of a submission: the queue that it waits in, and the job that names it."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from rq.job import Job, JobStatus
from rq.serializers import JSONSerializer

from nsjudge.store.database import FORMAT, Database, flatten

# Workers run nothing but this, and never import what a job names.
JOB_FUNCTION = "nsjudge.judge_stored"


class QueueName(NamedTuple):
    """There is a queue for each priority and each set of toolchains that a submission needs.

    The format is part of the name, so that in an upgrade old workers never take new records.
    """

    priority: str
    needs: tuple[str, ...]
    format: str = f"v{FORMAT}"

    def __str__(self) -> str:
        return f"nsjudge.{self.format}.{self.priority}.{','.join(self.needs)}"

    @classmethod
    def of(cls, priority: str, needs: Iterable[str]) -> "QueueName":
        return cls(priority, tuple(sorted(set(needs))))

    @classmethod
    def parse(cls, name: str) -> "QueueName":
        _, format_, priority, needs = (name + "." * (3 - name.count("."))).split(".", 3)
        return cls(priority, tuple(needs.split(",")), format_)

    @property
    def is_readable(self) -> bool:
        return self.format == f"v{FORMAT}"


def job_hash(
    database: Database, job_id: str, queue: str, submission_ids: Sequence[str]
) -> list[Any]:
    """What RQ would write. The scripts write it, in the same step as our own records."""
    job = Job.create(
        JOB_FUNCTION,
        args=list(submission_ids),
        id=job_id,
        origin=queue,
        description=job_id,
        status=JobStatus.QUEUED,
        timeout=-1,  # Leases and each run's own limits do this work.
        connection=database.redis,
        serializer=JSONSerializer,
    )
    fields = job.to_dict() | {"status": JobStatus.QUEUED.value}
    return flatten({name: value for name, value in fields.items() if value != ""})
