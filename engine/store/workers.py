"""The live workers, their languages, and the work that waits for them."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from nsjudge.records import PRIORITIES, LanguageInfo
from nsjudge.store import redis_keys
from nsjudge.store.abilities import with_pairs
from nsjudge.store.batches import AT_A_TIME, in_parts
from nsjudge.store.database import FORMAT, Database, Hash, flatten
from nsjudge.store.jobs import QueueName

_LEASE_MS = 8000
# A process reads at most this many workers' states a second, however often it is asked for them.
_STATES_PER_SECOND = 1000
_LANGUAGE_LISTS_AT_A_TIME = 20
_FORGOTTEN_AT_A_TIME = 20


class WorkerState(msgspec.Struct, kw_only=True):
    """What a worker says about itself at each heartbeat."""

    format: int = FORMAT
    name: str
    host: str
    pid: int
    version: str
    busy: bool
    # Whose work it is busy with. Format 1 does not require it.
    owner: str | None = None
    # Languages, and LANGUAGE+ENVIRONMENT pairs, that have passed their self-test; and abilities.
    offers: list[str]
    # Why it takes no work, if it does not.
    trouble: str | None = None
    # A sentence for each of its folders whose disk is full. Format 1 does not require it.
    full_disks: list[str] = []
    # Format 1 does not require it.
    isolation: str = "nsjail"
    enforcement: dict[str, Any]
    resident_bytes: int
    # Equal for workers whose lists of languages are equal. Format 1 does not require it.
    languages_digest: str | None = None


class WorkerNews(NamedTuple):
    """What a heartbeat carries only now and then. A field of None stays as it is stored."""

    languages: list[LanguageInfo] | None = None
    # The toolchains to note as offered just now.
    offers: list[str] | None = None
    # The queues under which RQ lists the worker.
    queues: list[QueueName] | None = None


class QueueState(NamedTuple):
    """A queue, how many jobs wait in it, and when the oldest was made."""

    name: QueueName
    jobs: int
    oldest_ms: int


class HeartbeatReply(NamedTuple):
    """What a worker learns from Redis at each heartbeat."""

    # False if Redis lacks some of the worker's news.
    is_known: bool
    is_suspended: bool
    # Every queue that has ever held a job, or None if the worker knows them all.
    queues: list[QueueName] | None


class Workers:
    """The list of live workers, and the state of their queues."""

    def __init__(self, database: Database) -> None:
        self._database, self._redis = database, database.redis
        self._alive: list[WorkerState] = []
        self._alive_is_fresh_until = 0.0

    def heartbeat(
        self, state: WorkerState, rq_record: Hash, news: WorkerNews, known_queues: int | None
    ) -> HeartbeatReply:
        """Keeps a worker on our list and on RQ's, in one write. It knows of so many queues."""
        arguments = [msgspec.json.encode(state), *flatten({**rq_record, "queues": None})]
        if news.languages is not None:
            arguments.append(msgspec.json.encode(news.languages))
        is_known, is_suspended, existing = self._database.run(
            "worker_heartbeat",
            arguments,
            name=state.name,
            offers=None if news.offers is None else with_pairs(news.offers),
            queues=None if news.queues is None else [str(queue) for queue in news.queues],
            known_queues=known_queues,
            lease_ms=_LEASE_MS,
        )
        names = None if existing is None else [QueueName.parse(name.decode()) for name in existing]
        return HeartbeatReply(bool(is_known), bool(is_suspended), names)

    def retire(self, name: str) -> None:
        """Takes a worker off both lists."""
        self._database.run("worker_retire", name=name)

    def forget_dead(self) -> bool:
        """Takes some workers whose heartbeat has lapsed off both lists. Says if there are more."""
        return bool(self._database.run("worker_forget", most=_FORGOTTEN_AT_A_TIME))

    def _redis_ms(self) -> int:
        seconds, microseconds = self._redis.time()
        return int(seconds * 1000 + microseconds // 1000)

    def count(self) -> int:
        """Counts the workers whose heartbeat has not lapsed."""
        return int(self._redis.zcount(redis_keys.LIVE_WORKERS, self._redis_ms(), "+inf"))

    def alive(self) -> list[WorkerState]:
        """Returns the workers whose heartbeat has not lapsed, in order of name.

        The answer may be a millisecond old for each worker in it.
        """
        if time.monotonic() >= self._alive_is_fresh_until:
            self._keep_alive_list()  # Other threads go on with the old list meanwhile.
            live = self._redis.zrangebyscore(redis_keys.LIVE_WORKERS, self._redis_ms(), "+inf")
            states = self._values(redis_keys.WORKERS, sorted(live), AT_A_TIME)
            self._alive = [msgspec.json.decode(state, type=WorkerState) for state in states]
            self._keep_alive_list()
        return self._alive

    def _keep_alive_list(self) -> None:
        self._alive_is_fresh_until = time.monotonic() + len(self._alive) / _STATES_PER_SECOND

    def _values(self, key: str, names: Sequence[str | bytes], at_a_time: int) -> Iterator[bytes]:
        for some in in_parts(names, at_a_time):
            yield from filter(None, self._redis.hmget(key, some))

    def distinct_offers(self) -> list[tuple[str, ...]]:
        """Returns the live workers' offers. Workers that offer the same count once."""
        return list({tuple(worker.offers) for worker in self.alive()})

    def languages(self, workers: list[WorkerState]) -> list[LanguageInfo]:
        """Returns these workers' languages. Workers that announced the same list count once."""
        alike: dict[str, list[str]] = {}
        for worker in workers:
            alike.setdefault(worker.languages_digest or worker.name, []).append(worker.name)
        # Two of each kind are read, in case one has stopped since `workers` was read.
        names = [name for group in alike.values() for name in group[:2]]
        lists = self._values(redis_keys.WORKER_LANGUAGES, names, _LANGUAGE_LISTS_AT_A_TIME)
        return [
            info
            for encoded in dict.fromkeys(lists)
            for info in msgspec.json.decode(encoded, type=list[LanguageInfo])
        ]

    def offered_within(self, seconds: float) -> set[str]:
        """Returns what any worker has offered in the last `seconds`, as `with_pairs` lists it."""
        since_ms = self._redis_ms() - seconds * 1000
        return {
            offer.decode()
            for offer in self._redis.zrangebyscore(redis_keys.OFFERS, since_ms, "+inf")
        }

    def queues(self) -> list[QueueState]:
        """Returns the queues that hold jobs."""
        names = [name.decode() for name in self._redis.smembers(redis_keys.QUEUES)]
        with self._redis.pipeline(transaction=False) as reads:
            for name in names:
                reads.zcard(redis_keys.PENDING + name)
                reads.zrange(redis_keys.PENDING + name, 0, 0, withscores=True)
            rows = reads.execute()
        return [
            QueueState(QueueName.parse(name), jobs, int(oldest[0][1]))
            for name, jobs, oldest in zip(names, rows[::2], rows[1::2], strict=True)
            if oldest
        ]

    def depths(self) -> dict[str, int]:
        """Counts the queued submissions of each priority, including the items of batches."""
        counts = {
            name.decode(): int(n) for name, n in self._redis.hgetall(redis_keys.DEPTH).items()
        }
        return {p: counts.get(p, 0) + counts.get(f"{p}:batch", 0) for p in PRIORITIES}

    def waiting_jobs(self) -> Counter[str]:
        """Counts the jobs that wait for each owner. Where hundreds have some, it takes a part."""
        _, counts = self._redis.hscan(redis_keys.TURNS_WAITING, count=AT_A_TIME)
        waiting: Counter[str] = Counter()
        for priority_and_owner, jobs in counts.items():
            waiting[msgspec.json.decode(priority_and_owner)[1]] += int(jobs)
        return waiting

    def running(self) -> int:
        """Counts the submissions that are under a lease."""
        return int(self._redis.zcard(redis_keys.LEASES))
