"""The end of one job and the claim of the next share a sync, and lose nothing if it fails."""

import contextlib

import pytest
import redis

from nsjudge.settings import Settings
from nsjudge.store import Store, redis_keys
from nsjudge.store.connections import Connections
from nsjudge.store.jobs import QueueName, submission_ids
from nsjudge.worker.handler import JobHandler
from tests.support import wait_until
from tests.support.backlog import PENDING, QUEUE, listed, submit, sweep
from tests.support.fleet import AcceptingJudge
from tests.support.own_redis import OwnRedis

QUEUES = [QueueName.of("high", ["none"]), QueueName.parse(QUEUE)]


@pytest.fixture
def own_redis(tmp_path):
    with OwnRedis(tmp_path) as running:
        yield running


@pytest.fixture
def store(own_redis, tmp_path):
    store = Store(Settings(data_dir=str(tmp_path), redis_url=own_redis.url))
    store.blobs.mark()
    return store


@pytest.fixture
def judge(store):
    return AcceptingJudge(store.settings)


@pytest.fixture
def handler(store, judge):
    handler = JobHandler(store, judge, "worker")
    handler.next_queues = lambda: QUEUES
    return handler


def handle_first(store, handler):
    job, queue = handler.wait_for_job(QUEUES) or handler.held_job()
    handler.handle(queue.name, job.id, submission_ids(job))


def statuses(store, ids):
    return [record.status for record in store.submissions.get_many(ids)]


def around_session(monkeypatch, judge, before=lambda: None, clean_up=lambda: None):
    open_session = judge.session

    @contextlib.contextmanager
    def session():
        before()
        with open_session() as opened:
            yield opened
        clean_up()

    monkeypatch.setattr(judge, "session", session)


@pytest.mark.extended
def test_next_job_is_claimed_in_order_and_judged_once(store, handler):
    ids = submit(store, 3)

    handle_first(store, handler)

    assert statuses(store, ids) == ["finished", "running", "queued"]
    assert listed(store) == ids[2:]
    for each in ids[1:]:
        assert handler.claimer.held.job_id == each
        handler.handle(QUEUE, each, [each])
    assert statuses(store, ids) == ["finished"] * 3
    assert not handler.claimer.may_hold
    assert not store.database.redis.exists(PENDING, redis_keys.DEPTH, redis_keys.LEASES)
    assert store.database.redis.keys(redis_keys.RQ_JOB + "*") == []
    assert store.database.redis.llen(redis_keys.AUDIT) == 3


def test_result_is_stored_before_the_clean_up_ends(store, judge, handler, monkeypatch):
    ids = submit(store)
    store.submissions.finish([])  # Redis now knows the script.
    around_session(
        monkeypatch,
        judge,
        clean_up=lambda: wait_until(lambda: statuses(store, ids) == ["finished"]),
    )

    handle_first(store, handler)

    assert statuses(store, ids) == ["finished"]


@pytest.mark.parametrize("cause", ["draining", "suspended", "other call", "newer format"])
def test_job_that_must_wait_or_is_not_sound_stays_first(store, judge, handler, monkeypatch, cause):
    first, client = submit(store), store.database.redis
    submit(store, 3)
    waiting = listed(store)[1:]
    changes = {
        "draining": handler.draining.set,
        "suspended": lambda: client.set(redis_keys.RQ_SUSPENDED, 1),
        "other call": lambda: client.hset(redis_keys.RQ_JOB + waiting[0], "data", '["os.abort"]'),
        "newer format": lambda: client.hset(redis_keys.SUBMISSION + waiting[0], "format", 9),
    }
    around_session(monkeypatch, judge, before=changes[cause])

    handle_first(store, handler)

    assert statuses(store, first) == ["finished"]
    assert not handler.claimer.may_hold
    assert listed(store) == waiting


def test_claim_whose_reply_was_lost_is_found_after_a_restart(
    own_redis, store, handler, monkeypatch
):
    ids, receive = submit(store, 3), Connections.receive

    def lose_both_replies(self, connection, count):
        replies = receive(self, connection, count)
        if count == 2:
            own_redis.kill()
            own_redis.start()
            raise redis.ConnectionError
        return replies

    monkeypatch.setattr(Connections, "receive", lose_both_replies)

    handle_first(store, handler)
    assert handler.claimer.may_hold and not handler.claimer.held
    handler.claimer.recover()

    assert handler.claimer.held.job_id == ids[1]
    assert statuses(store, ids) == ["finished", "running", "queued"]
    assert store.database.redis.llen(redis_keys.AUDIT) == 1


def test_result_outlasts_an_outage_in_which_nothing_was_claimed(
    own_redis, store, judge, handler, monkeypatch
):
    ids = submit(store, 3)
    around_session(monkeypatch, judge, before=own_redis.kill)
    monkeypatch.setattr(handler.quitting, "wait", lambda seconds: own_redis.start())

    handle_first(store, handler)
    handler.claimer.recover()

    assert not handler.claimer.may_hold
    assert statuses(store, ids) == ["finished", "queued", "queued"]


def test_claim_of_a_worker_that_dies_before_judging_it_is_queued_again(store, handler):
    ids = submit(store, 3)
    sweep(store)
    handle_first(store, handler)

    assert store.database.redis.zadd(redis_keys.LEASES, {ids[1]: 0}, xx=True, ch=True)
    sweep(store)

    assert listed(store) == ids[1:]
    assert statuses(store, ids) == ["finished", "queued", "queued"]
