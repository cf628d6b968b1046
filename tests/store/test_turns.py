"""Whose job a worker takes next, and when it sets its own aside. Time is given, and not measured."""

import random
import time
from collections import Counter

import pytest
from msgspec.structs import replace

from nsjudge.records import PRIORITIES, Submission, TestResult, Verdict
from nsjudge.service.core import Service
from nsjudge.store import Store, redis_keys
from nsjudge.store.claims import Claimer, Turn
from nsjudge.store.jobs import QueueName
from tests.support.backlog import CALLER
from tests.support.fleet import start_workers

QUEUES = [QueueName.of(priority, [name]) for priority in PRIORITIES for name in ("python", "c")]


class Site:
    def __init__(self, store, **settings):
        self.store = Store(replace(store.settings, **settings))
        self._service, self._workers = Service(store.settings), {}

    def submit(self, owner, count=1, *, batch=False, language="python", **fields):
        caller, program = (
            replace(CALLER, owner=owner),
            Submission(language=language, source="x", **fields),
        )
        time.sleep(0.002)  # Between queues, age is compared in whole milliseconds.
        if batch:
            return self._service.batches.submit(caller, [program] * count)
        return [self._service.submissions.submit(caller, program) for _ in range(count)]

    def worker(self, name):
        return self._workers.setdefault(name, Claimer(self.store, name))

    def take(self, name="first", queues=QUEUES):
        """Ends the worker's turn, and returns the first record of its next job."""
        worker = self.worker(name)
        worker.claim_next(queues)
        if claim := worker.take():
            worker.turn = Turn(claim.records[0], name)
            self.store.submissions.cancel(claim.records)
        return claim and claim.records[0]

    def spend(self, seconds, name="first"):
        turn = self.worker(name).turn
        turn.started_at -= seconds
        turn._charged_until -= seconds

    def gives_way(self, after_seconds):
        self.spend(after_seconds)
        return self.worker("first").should_give_way(QUEUES)


@pytest.fixture
def site(store):
    return Site(store)


@pytest.mark.parametrize("seed", range(3))
def test_owners_get_equal_time_whatever_their_jobs_take(site, seed):
    chance, used = random.Random(seed), Counter()
    seconds = {owner: chance.uniform(1, 8) for owner in "abc"}
    for owner, language in zip("abc", ["python", "python", "c"], strict=True):
        site.submit(owner, 70, language=language)

    for _ in range(70):
        owner = site.take().owner
        site.spend(seconds[owner])
        used[owner] += seconds[owner]

    assert max(used.values()) - min(used.values()) <= max(seconds.values()) + 1


def test_an_owners_users_share_its_time_and_gain_it_none(site):
    used = Counter()
    for user, count in (("flood", 30), ("x", 10), ("y", 10)):
        site.submit("site", count, user=user)
    site.submit("other", 30)

    for _ in range(24):
        record = site.take()
        site.spend(100)
        used[record.user or record.owner] += 1

    assert used == {"other": 12, "flood": 4, "x": 4, "y": 4}


def test_newcomers_keep_their_order(site):
    users = ["z", "b", "m", "a", "k"]
    for user in users:
        site.submit("site", user=user)

    assert [site.take().user for _ in users] == users


def test_a_stream_of_newcomers_does_not_starve_a_backlog(site):
    site.submit("site", 5, user="steady")
    taken = []
    for number in range(40):
        for each in "ab":
            site.submit("site", user=f"{each}{number}")
        taken.append(site.take().user)
        site.spend(1)

    assert taken.count("steady") >= 2


def test_singles_go_before_batches_and_a_line_keeps_its_order(site):
    site.submit("a", 9, batch=True)
    singles = site.submit("a", language="c") + site.submit("a") + site.submit("a", language="c")

    assert [site.take().id for _ in singles] == [record.id for record in singles]
    assert site.take().batch


def test_time_that_could_not_be_used_is_not_saved_up(site):
    site.submit("waits", 9, language="c")
    site.submit("runs", 20)
    for _ in range(9):
        site.take(queues=[queue for queue in QUEUES if queue.needs == ("python",)])
        site.spend(100)

    taken = [(site.take().owner, site.spend(100))[0] for _ in range(8)]

    assert 3 <= taken.count("runs") <= 4


def test_many_who_wait_for_another_language_hide_nobody(site):
    for number in range(60):
        site.submit("site", language="c", user=f"c{number}")
    site.submit("site", user="last")
    site.submit("other", priority="low")

    assert site.take(queues=[q for q in QUEUES if q.needs == ("python",)]).user == "last"


def test_jobs_that_a_worker_of_the_first_release_has_taken_are_passed_over(site):
    *taken, waiting = site.submit("a", 20)
    redis, ids = site.store.database.redis, [record.id for record in taken]
    redis.zrem(redis_keys.PENDING + waiting.queue, *ids)

    assert site.take().id == waiting.id


def test_progress_that_follows_a_gap_is_not_stored(site):
    (record,), submissions = site.submit("a"), site.store.submissions
    submissions.claim(record.queue, record.id, [record.id], "attempt")
    result = TestResult(name="5", verdict=Verdict.ACCEPTED)

    assert submissions.renew("attempt", [record.id], record.id, [result], earlier_tests=4) == []
    assert submissions.progress_of(record.id, 0) == (None, [])


def test_max_running_per_key(store):
    site = Site(store, max_running_per_key=2)
    site.submit("a", 5)

    assert [bool(site.take(name)) for name in "xyz"] == [True, True, False]
    assert site.worker("z").is_held_back
    site.submit("b")
    assert [site.take(name).owner for name in "zx"] == ["b", "a"]


@pytest.mark.parametrize(("reserved", "ordinary"), [(1, 2), (2, 1), (9, 1)])
def test_reserved_workers_take_only_high_priority(store, reserved, ordinary):
    site = Site(store, reserved_workers=reserved)
    start_workers(store, 3)
    site.submit("a", 5)

    assert sum(bool(site.take(name)) for name in "xyz") == ordinary
    site.submit("b", priority="high")
    assert site.take("z").priority == "high"


@pytest.mark.parametrize(
    ("running", "waiting", "at_once", "later"),
    [
        ({}, {"owner": "a"}, False, False),
        ({}, {"owner": "b"}, True, True),
        ({}, {"owner": "a", "user": "other"}, False, True),
        ({}, {"owner": "a", "priority": "high"}, True, True),
        ({}, {"owner": "b", "priority": "low"}, False, False),
        ({}, {"owner": "a", "batch": True}, False, False),
        ({"batch": True}, {"owner": "a"}, True, True),
    ],
)
def test_who_is_given_way_to(site, running, waiting, at_once, later):
    site.submit("a", **running)
    site.take()
    site.submit(**waiting)

    assert [site.gives_way(0.1), site.gives_way(60)] == [at_once, later]


def test_queue_position_foretells_the_order(site):
    records = site.submit("a", 6) + site.submit("b", 2) + site.submit("c", priority="high")

    positions = {record.id: site.store.submissions.queue_position(record) for record in records}

    taken = [(site.take().id, site.spend(100 + 5 * n))[0] for n in range(len(records))]
    assert [positions[each] for each in taken] == [1, 2, 3, 4, 5, 6, 8, 9, 9]


def test_nothing_is_left_once_all_has_run_or_been_cancelled(site):
    for owner, user in ("ax", "ay", "bx"):
        records = site.submit(owner, 3, user=user)
        site.submit(owner, 5, batch=True, language="c")
    site.store.submissions.cancel(records)

    while site.take():
        site.spend(1)

    redis = site.store.database.redis
    assert [key for key in redis.keys(redis_keys.TURNS + "*") if redis.pttl(key) == -1] == []


def test_a_batch_is_running_once_a_worker_has_an_item(store):
    site = Site(store)
    batch = site.submit("school", 3, batch=True)

    site.worker("first").claim_next(QUEUES)

    running, _ = site.store.batches.get(batch.id)
    assert (batch.status, running.status, running.finished) == ("queued", "running", 0)
