"""No call to Redis does more work as the backlog, the results or the workers grow.

Work is counted, as the commands that a script gives and the elements that they return or pass.
"""

import random

import pytest
from msgspec.structs import replace
from rq import Queue

from nsjudge.records import Submission
from nsjudge.service.core import Service
from nsjudge.store import Store, database, redis_keys
from nsjudge.store import workers as stored_workers
from nsjudge.store.database import now_ms
from nsjudge.store.submissions import Filter
from nsjudge.worker import reaper
from tests.support.backlog import CALLER, QUEUE, RQ_LIST, listed, submit, submit_batch, sweep
from tests.support.fleet import AcceptingJudge, SimulatedWorker, start_workers

COUNTING = """
local work = 0
local function counted_call(command, key, ...)
  local rest = {...}
  if command == 'LREM' then
    local length, at = redis.call('LLEN', key), redis.call('LPOS', key, rest[2], 'RANK', rest[1])
    work = work + (not at and length or rest[1] > 0 and at or length - at)
  elseif command == 'LPOS' then
    work = work + (rest[4] == 'MAXLEN' and rest[5] or redis.call('LLEN', key))
  end
  local reply = key and redis.call(command, key, ...)
  if not key then reply = redis.call(command) end
  work = work + 1 + (type(reply) == 'table' and #reply or 0)
  return reply
end
local result = (function() SCRIPT
end)()
redis.call('RPUSH', 'work', work)
return result
"""


@pytest.fixture(autouse=True)
def counting_scripts(monkeypatch):
    fill_in = database._with_key_names
    monkeypatch.setattr(
        database,
        "_with_key_names",
        lambda text: COUNTING.replace(
            "SCRIPT", fill_in(text).replace("redis.call", "counted_call")
        ),
    )
    monkeypatch.setattr(reaper, "_CHORE_SECONDS", 600)


def work_of(store, action):
    """Returns the work of each script that the action runs."""
    store.database.redis.delete("work")
    action()
    return [int(work) for work in store.database.redis.lrange("work", 0, -1)]


def traffic_bytes(store, action):
    def total():
        stats = store.database.redis.info("stats")
        return stats["total_net_input_bytes"] + stats["total_net_output_bytes"]

    first, second = total(), total()
    action()
    return total() - second - (second - first)


def lose_jobs(store, ids):
    for _ in range(3):
        store.database.redis.lpop(RQ_LIST)
    sweep(store)
    assert listed(store) == ids


def cancel_some(store, ids):
    store.submissions.cancel(store.submissions.get_many([ids[0], ids[len(ids) // 2], ids[-1]]))


def remove_absent_job(store, ids):
    store.jobs.discard(QUEUE, "absent")


def list_none(store, ids):
    assert store.submissions.page(Filter(status="running"), None, 50)[0] == []


def empty_queue(store, ids):
    Queue(QUEUE, connection=store.database.redis).empty()
    sweep(store)
    assert listed(store) == ids


def search_for_jobless(store, ids):
    store.database.redis.set(redis_keys.JOBLESS_CURSOR, 0)
    sweep(store)
    assert listed(store) == ids


def end_outage(store, ids):
    store.database.redis.zadd(redis_keys.LEASES, dict.fromkeys(ids, 1))
    store.database.redis.set(redis_keys.SWEPT, 1)
    assert store.submissions.sweep(interval_ms=900).submissions == []
    assert store.database.redis.zcount(redis_keys.LEASES, now_ms(), "+inf") == len(ids)


def expire_all(store, ids):
    store.database.redis.zadd(redis_keys.EXPIRY, dict.fromkeys(ids, 1))
    while store.submissions.expire():
        pass
    assert store.submissions.newest(0, 1) == ([], 0)


@pytest.mark.parametrize(
    "action",
    [
        lose_jobs,
        cancel_some,
        remove_absent_job,
        list_none,
        empty_queue,
        search_for_jobless,
        end_outage,
        expire_all,
    ],
)
def test_longest_call_does_not_grow_with_the_backlog(store, action):
    def longest(jobs):
        store.database.redis.flushall()
        ids = submit_batch(store, jobs)
        return max(work_of(store, lambda: action(store, ids)))

    assert longest(1000) == longest(600)


def test_whole_sweep_does_not_grow_with_the_backlog_or_the_workers(store):
    def total(jobs, workers):
        ids = listed(store) + submit_batch(store, jobs)
        start_workers(store, workers)
        return sum(work_of(store, lambda: lose_jobs(store, ids)))

    assert total(300, 2) == total(900, 60)


def test_pages_are_whole_across_the_steps_of_a_list(store):
    ids = submit_batch(store, 900)
    store.submissions.cancel(store.submissions.get_many(ids[::100]))

    first, cursor = store.submissions.page(Filter(status="cancelled"), None, 5)
    second, end = store.submissions.page(Filter(status="cancelled"), cursor, 4)

    assert (len(first), first + second, end) == (5, ids[::100][::-1], None)


def test_dead_workers_are_forgotten_in_steps(store):
    def longest(count):
        names = [worker.heartbeat.name for worker in start_workers(store, count)]
        store.database.redis.zadd(redis_keys.LIVE_WORKERS, dict.fromkeys(names, 1))
        return max(work_of(store, lambda: sweep(store)))

    assert longest(30) == longest(90)
    assert store.database.redis.keys("*worker*") == []


def test_state_that_a_stopped_worker_of_the_first_release_left_is_removed(store):
    stopped, running = (worker.heartbeat.name for worker in start_workers(store, 2))
    store.database.redis.zrem(redis_keys.LIVE_WORKERS, stopped)

    sweep(store)

    for key in (redis_keys.WORKERS, redis_keys.WORKER_LANGUAGES):
        assert store.database.redis.hkeys(key) == [running.encode()]


def test_of_many_workers_few_ask_for_each_sweep_and_of_a_few_all_do(store, monkeypatch):
    monkeypatch.setattr(reaper, "INTERVAL_SECONDS", 600)  # Another process has every round.
    monkeypatch.setattr(reaper, "random", random.Random(1))
    store.database.redis.set(redis_keys.SWEPT, now_ms() - 1000)

    def asking(workers):
        for worker in workers * 30:
            worker.reaper.sweep_in_turn()
        return len(work_of(store, lambda: [worker.reaper.sweep_in_turn() for worker in workers]))

    few = start_workers(store, 10)
    assert asking(few) == 10
    assert 0 < asking(few + start_workers(store, 190)) < 40


@pytest.mark.extended
def test_jobs_of_a_batch_do_not_grow_with_the_workers(store):
    def jobs(workers):
        store.database.redis.flushall()
        store.database.redis.zadd(redis_keys.LIVE_WORKERS, dict.fromkeys(range(workers), 1e15))
        items = [Submission(language="python", source="pass")] * 2000
        Service(store.settings).batches.submit(CALLER, items)
        return len(listed(store))

    assert jobs(250) == jobs(1000) == 1000


def test_heartbeat_does_not_grow_with_the_queues(store):
    (worker,) = start_workers(store, 1)

    def cost(queues):
        store.database.redis.sadd(redis_keys.QUEUES, *queues)
        for _ in range(2):
            worker.send_heartbeat()
        assert set(queues) <= set(map(str, worker.heartbeat.queues))
        return work_of(store, worker.send_heartbeat), traffic_bytes(store, worker.send_heartbeat)

    few_work, few_bytes = cost([QUEUE])
    many_work, many_bytes = cost([QUEUE + ",python" * count for count in range(40)])

    assert many_work == few_work
    assert many_bytes == pytest.approx(few_bytes, abs=20)
    assert few_bytes < 2000


def test_worker_that_redis_has_forgotten_tells_everything_again(store):
    submit(store)
    (worker,) = start_workers(store, 1)
    keys = sorted(store.database.redis.keys("*worker*"))
    store.workers.retire(worker.heartbeat.name)

    for _ in range(2):
        worker.send_heartbeat()

    assert sorted(store.database.redis.keys("*worker*")) == keys
    assert redis_keys.RQ_QUEUE_WORKERS.encode() + QUEUE.encode() in keys


def test_languages_are_read_once_for_workers_that_are_alike(store):
    def cost(more_workers):
        start_workers(store, more_workers)
        workers = Store(store.settings).workers.alive()
        return traffic_bytes(store, lambda: store.workers.languages(workers))

    assert cost(2) == pytest.approx(cost(50), abs=20)


def test_language_of_one_worker_among_many_is_served(store):
    start_workers(store, 30)
    judge = AcceptingJudge(store.settings)
    rare = SimulatedWorker(store, judge)
    rare.send_heartbeat()
    judge.languages = [*judge.languages, replace(judge.languages[0], name="rare", available=True)]
    rare.heartbeat.test_languages()
    rare.send_heartbeat()

    assert Service(store.settings).languages.find("rare").available


def test_health_metrics_and_admission_share_one_reading_of_the_workers(store, monkeypatch):
    monkeypatch.setattr(stored_workers, "_STATES_PER_SECOND", 0.001)

    def cost(more_workers):
        start_workers(store, more_workers)
        service = Service(store.settings)
        service.monitoring.worker_counts()

        def ask():
            assert len(service.monitoring.health(for_admin=True).workers) == store.workers.count()
            service.monitoring.metrics()
            service.batches.submit(CALLER, [{"language": "python", "source": "pass"}])

        return traffic_bytes(store, ask)

    cost(2)  # This one loads the scripts.
    assert cost(2) == pytest.approx(cost(100), abs=500)
