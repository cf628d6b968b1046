"""Whether the service can take work, and what it is doing."""

from collections import Counter
from typing import Annotated, Literal

import msgspec
from msgspec import UNSET, Struct, UnsetType

from nsjudge.records.requests import about
from nsjudge.sandbox import Enforcement
from nsjudge.store import Store
from nsjudge.store.abilities import is_ability
from nsjudge.store.database import OUTAGE, now_ms
from nsjudge.store.diagnosis import name_trouble
from nsjudge.store.workers import QueueState, WorkerState
from nsjudge.version import VERSION

STALLED_SECONDS = 30


class WorkerHealth(Struct, kw_only=True):
    name: str
    version: str
    busy: bool
    languages: list[str]
    isolation: str = "nsjail"
    enforcement: Enforcement
    host: Annotated[str | UnsetType, about("Only for an admin")] = UNSET
    pid: int | UnsetType = UNSET


class OwnerShare(Struct, kw_only=True):
    owner: str
    workers: Annotated[int, about("That are busy with its work")]
    waiting_jobs: Annotated[int, about("A job is a submission, or a chunk of a batch")]


class QueueHealth(Struct, kw_only=True):
    queued: Annotated[dict[str, int], about("By priority")] = {}
    running: Annotated[int, about("At most one for each busy worker")] = 0
    held: Annotated[int, about("Those, and the items of batches that workers will run next")] = 0
    owners: Annotated[list[OwnerShare] | UnsetType, about("Only for an admin")] = UNSET
    oldest_job_seconds: float | None = None
    age_seconds: Annotated[float, about("Of the oldest job above `low` that a worker can run")] = 0
    idle_seconds: Annotated[float, about("How long jobs have waited and none has ended")] = 0
    unserved: Annotated[list[str], about("What queued work needs and no worker has")] = []


class WorkspaceHealth(Struct, kw_only=True):
    hosts: int = 0
    isolation: Annotated[dict[str, int], about("How many hosts are on each rung")] = {}
    held: Annotated[int, about("Workspaces that exist")] = 0
    capacity: int = 0
    running_calls: int = 0


class Health(Struct, kw_only=True):
    status: Annotated[
        Literal["ok", "degraded", "unavailable"],
        about("degraded: some work will fail, or has to wait"),
    ]
    version: str = VERSION
    redis_version: str | None = None
    problems: Annotated[list[str], about("Why work cannot be taken, or is stuck")] = []
    weaker: Annotated[list[str], about("Limits that some worker's host cannot fully enforce")] = []
    workers: list[WorkerHealth] = []
    queue: QueueHealth = msgspec.field(default_factory=QueueHealth)
    workspaces: WorkspaceHealth = msgspec.field(default_factory=WorkspaceHealth)


def health(store: Store, troubles: list[str], *, for_admin: bool) -> Health:
    """Reports on Redis, the workers and the queue. `troubles` are this process's own."""
    try:
        report = _health(store, for_admin)
    except OUTAGE as error:
        return Health(status="unavailable", problems=[name_trouble(error)])
    try:
        fatal = _stall(report.queue, is_suspended=store.statistics.try_writing())
    except OUTAGE as error:
        fatal = name_trouble(error)
    troubles = [*troubles, *(t for worker in store.workers.alive() for t in worker.full_disks)]
    report.problems = list(dict.fromkeys(filter(None, [fatal, *troubles, *report.problems])))
    if fatal:
        report.status = "unavailable"
    elif troubles and report.status == "ok":
        report.status = "degraded"
    return report


def _stall(queue: QueueHealth, *, is_suspended: bool) -> str | None:
    """Says so if jobs have long been waiting for workers that run nothing."""
    if is_suspended or queue.held or queue.idle_seconds <= STALLED_SECONDS:
        return None
    return f"work is not moving: jobs wait, and none has ended for {queue.idle_seconds:.0f} s"


def _is_served(queue: QueueState, offers: set[tuple[str, ...]]) -> bool:
    return any(map(queue.name.is_served_by, offers))


def _idle_seconds(store: Store, queues: list[QueueState]) -> float:
    if not queues:
        return 0
    since_ms = max(min(queue.oldest_ms for queue in queues), store.submissions.last_finished_ms())
    return max(now_ms() - since_ms, 0) / 1000


def _shares(store: Store, workers: list[WorkerState]) -> list[OwnerShare]:
    busy = Counter(worker.owner for worker in workers if worker.owner)
    waiting = store.workers.waiting_jobs()
    return [
        OwnerShare(owner=owner, workers=busy[owner], waiting_jobs=waiting[owner])
        for owner in sorted(busy + waiting)
    ]


def _health(store: Store, for_admin: bool) -> Health:
    workers, queues, depths = store.workers.alive(), store.workers.queues(), store.workers.depths()
    offers = {tuple(worker.offers) for worker in workers}
    unserved = {" and ".join(q.name.needs) for q in queues if not _is_served(q, offers)}
    problems = [worker.trouble for worker in workers if worker.trouble]
    if not workers:
        problems.append("no worker is running")
    problems += [f"work is queued for {needs}, which no worker has" for needs in sorted(unserved)]
    served = [queue for queue in queues if _is_served(queue, offers)]
    urgent_ms = [now_ms() - queue.oldest_ms for queue in served if queue.name.priority != "low"]
    oldest_ms = min((queue.oldest_ms for queue in queues), default=None)
    shown = [
        WorkerHealth(
            name=worker.name,
            version=worker.version,
            busy=worker.busy,
            languages=[offer for offer in worker.offers if not is_ability(offer)],
            isolation=worker.isolation,
            enforcement=msgspec.convert(worker.enforcement, Enforcement),
            host=worker.host if for_admin else UNSET,
            pid=worker.pid if for_admin else UNSET,
        )
        for worker in workers
    ]
    servers, held = store.workspaces.servers(), store.workers.running()
    weaker = [text for worker in shown for text in worker.enforcement.weaker]
    weaker += [text for server in servers for text in server.enforcement["weaker"]]
    return Health(
        status="ok" if any(worker.offers for worker in workers) else "unavailable",
        redis_version=store.statistics.redis_version(),
        problems=list(dict.fromkeys(problems)),
        weaker=list(dict.fromkeys(weaker)),
        workers=shown,
        queue=QueueHealth(
            queued=depths,
            running=min(held, sum(worker.busy for worker in workers)),
            held=held,
            owners=_shares(store, workers) if for_admin else UNSET,
            oldest_job_seconds=None if oldest_ms is None else max(now_ms() - oldest_ms, 0) / 1000,
            age_seconds=max([0, *urgent_ms]) / 1000,
            idle_seconds=_idle_seconds(store, served),
            unserved=sorted(unserved),
        ),
        workspaces=WorkspaceHealth(
            hosts=len(servers),
            isolation=Counter(server.isolation for server in servers),
            held=sum(server.workspaces for server in servers),
            capacity=sum(server.capacity for server in servers),
            running_calls=sum(server.running_calls for server in servers),
        ),
    )
