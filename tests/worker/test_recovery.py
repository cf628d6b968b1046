"""Whatever is killed, an acknowledged submission reaches exactly one final result."""

import concurrent.futures
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from msgspec.structs import replace
from rq import Queue
from rq.job import Job
from rq.serializers import JSONSerializer

import nsjudge
from nsjudge.judging import Judge
from nsjudge.settings import Settings
from nsjudge.store import Store
from nsjudge.worker.handler import JobHandler
from nsjudge.worker.reaper import Reaper
from tests.support import cli, wait_until
from tests.support.server import Server, is_gone, leftovers

QUICK = {"language": "bash", "source": "echo done", "tests": [{"expected": "done"}]}
QUEUE = "nsjudge.v1.normal.bash"


def sleeper(seconds):
    return {**QUICK, "source": f"sleep {seconds}; echo done", "limits": {"wall_seconds": 120}}


def lost_tries(server, submission):
    return int(server.redis.hget(f"nsjudge:submission:{submission.id}", "lost_tries"))


def end_lease(server, submission_id):
    """Saves the test the wait; the reaper does the rest as it always does."""
    server.redis.zadd("nsjudge:leases", {submission_id: 0}, xx=True)


def kill_worker_running(server, word):
    program = wait_until(lambda: server.processes(word))[0]
    (worker,) = set(program.parents()) & set(server.workers())
    held = server.redis.zrange("nsjudge:leases", 0, -1)
    worker.kill()
    wait_until(lambda: is_gone(program), what="the end of the dead worker's program")
    return worker, held


@pytest.fixture(scope="module")
def one():
    with Server(languages=["bash"]) as server:
        yield server


@pytest.mark.extended
def test_work_of_a_killed_worker_is_queued_again_and_its_leftovers_go(one):
    submitted = one.client.submit(sleeper(1.01))
    worker, _ = kill_worker_running(one, "sleep 1.01")
    now_ms = int(one.redis.time()[0]) * 1000
    assert one.redis.zscore("nsjudge:leases", submitted.id) - now_ms < 10_000

    assert one.client.wait(submitted).verdict == "accepted"

    assert lost_tries(one, submitted) == 1
    wait_until(lambda: not leftovers(worker.pid))


@pytest.mark.extended
def test_submission_that_keeps_killing_workers_ends_and_its_chunk_does_not(one):
    batch = one.client.submit_batch([sleeper(100.02), *[QUICK] * 11])
    for _ in range(3):
        for submission_id in kill_worker_running(one, "sleep 100.02")[1]:
            end_lease(one, submission_id)

    deadly, *others = one.client.batch_results(batch)

    assert (deadly.verdict, deadly.score) == ("judge_error", None)
    assert "3 tries" in deadly.message
    assert [result.verdict for result in others] == ["accepted"] * 11


@pytest.mark.extended
def test_drain_finishes_running_work_and_a_second_signal_gives_it_back(one):
    finishing = one.client.submit(sleeper(0.83))
    wait_until(lambda: one.processes("sleep 0.83"))
    (worker,) = one.workers()
    worker.terminate()
    assert one.client.wait(finishing).verdict == "accepted"

    given_back = one.client.submit(sleeper(100.03))
    first = wait_until(lambda: one.processes("sleep 100.03"))[0]
    (worker,) = one.workers()
    worker.terminate()
    worker.send_signal(signal.SIGINT)
    wait_until(lambda: one.processes("sleep 100.03") not in ([], [first]))

    assert (lost_tries(one, finishing), lost_tries(one, given_back)) == (0, 0)
    one.client.cancel(given_back)


@pytest.mark.extended
def test_waiters_and_running_work_outlast_a_redis_outage(one):
    submitted = one.client.submit(sleeper(2.04))
    url = f"/v1/submissions/{submitted.id}"
    with concurrent.futures.ThreadPoolExecutor() as pool:
        with one.redis.monitor() as monitor:
            waiting = pool.submit(one.http.get, f"{url}?wait=120")
            reads = 0
            while reads < 2:  # The first finds it; the second is the waiter's own.
                reads += (
                    f"HMGET nsjudge:submission:{submitted.id} format"
                    in monitor.next_command()["command"]
                )
        with one.http.stream("GET", f"{url}/events") as stream:
            wait_until(lambda: one.processes("sleep 2.04"))
            one.process.send_signal(signal.SIGSTOP)  # so that Redis stays away
            try:
                one.processes("redis-server")[0].kill()
                wait_until(lambda: one.http.get("/v1/health").status_code == 503)
                refused = one.http.post("/v1/submissions", json=QUICK)
                assert one.http.get("/v1/health/live").status_code == 200
                wait_until(lambda: not one.processes("sleep 2.04"))
            finally:
                one.process.send_signal(signal.SIGCONT)
            assert '"verdict":"accepted"' in stream.read().decode().partition("event: result")[2]

        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
        assert waiting.result().json()["verdict"] == "accepted"
    assert lost_tries(one, submitted) == 0
    assert one.client.judge(QUICK).verdict == "accepted"


@pytest.mark.extended
def test_killed_api_comes_back_on_the_same_socket(one):
    submitted = one.client.submit(sleeper(0.3))
    one.processes("nsjudge api")[0].kill()
    assert one.client.wait(submitted).verdict == "accepted"


@pytest.mark.extended
def test_second_serve_on_a_folder_in_use_is_refused(one):
    second = cli("serve", "--port", 0, "--data-dir", one.data_dir, timeout=60)
    assert (second.returncode, "another nsjudge is using" in second.stderr) == (2, True)
    assert one.client.judge(QUICK).verdict == "accepted"


@pytest.mark.extended
def test_serve_starts_on_what_kill_9_left_and_one_signal_stops_it_all():
    with Server(languages=["bash"]) as server:
        done, running = server.client.judge(QUICK), server.client.submit(sleeper(1.05))
        queued = server.client.submit(QUICK)
        wait_until(lambda: server.processes("sleep 1.05"))
        family = server.processes()
        server.process.kill()
        server.process.wait()

        server.start()
        wait_until(lambda: all(map(is_gone, family)))

        assert server.client.get(done) == done
        assert [server.client.wait(each).verdict for each in (running, queued)] == ["accepted"] * 2
        family, (worker,) = server.processes(), server.workers()
        server.process.terminate()
        assert server.process.wait(120) == 0
        assert all(map(is_gone, family))
        assert not leftovers(worker.pid)


@pytest.mark.extended
def test_back_up_of_a_running_server_is_restored(one, tmp_path):
    result = one.client.judge(
        language="bash", source="cat", tests=[{"stdin": "x" * 400_000}], keep_output_kb=500
    )
    (tmp_path / "redis").mkdir()
    client = shutil.which("redis-cli") or "valkey-cli"
    subprocess.run(
        [client, "-s", one.data_dir / "redis.sock", "--rdb", tmp_path / "redis/dump.rdb"],
        check=True,
    )
    shutil.copytree(one.data_dir / "blobs", tmp_path / "blobs")

    for _ in range(2):
        with Server(workers=0, data_dir=tmp_path) as restored:
            assert restored.client.get(result) == result


@pytest.fixture(scope="module")
def unstaffed():
    with Server(workers=0, languages=["bash"]) as server:
        server.store = Store(Settings(redis_url=server.redis_url, data_dir=str(server.data_dir)))
        yield server


@pytest.fixture
def idle(unstaffed):
    """An empty server whose queue nobody serves, and the store behind it."""
    unstaffed.redis.flushall()
    return unstaffed


@pytest.mark.extended
def test_job_lost_between_pop_and_claim_is_found(idle):
    submitted = idle.client.submit(QUICK)
    job = Job.fetch(submitted.id, idle.redis, JSONSerializer)
    assert (job.origin, job.args) == (QUEUE, [submitted.id])

    assert idle.redis.lpop(f"rq:queue:{QUEUE}") == submitted.id.encode()

    wait_until(lambda: idle.redis.lrange(f"rq:queue:{QUEUE}", 0, -1) == [submitted.id.encode()])


@pytest.mark.extended
def test_first_final_result_stands_and_a_stale_attempt_is_refused(idle):
    submissions, submitted = idle.store.submissions, idle.client.submit(QUICK)

    def with_verdict(record, verdict):
        return [
            (
                record,
                nsjudge.Result(id=record.id, language="bash", verdict=nsjudge.Verdict(verdict)),
            )
        ]

    (stale,) = submissions.claim(QUEUE, submitted.id, [submitted.id], "first")
    assert submissions.claim(QUEUE, submitted.id, [submitted.id], "rival") == []
    wait_until(
        lambda: end_lease(idle, submitted.id) or idle.client.get(submitted).status == "queued"
    )
    (current,) = submissions.claim(QUEUE, submitted.id, [submitted.id], "second")

    assert submissions.renew("first", [submitted.id]) == [submitted.id]
    assert submissions.finish(with_verdict(stale, "wrong_answer")) == []
    assert submissions.finish(with_verdict(current, "accepted")) == [submitted.id]
    assert submissions.finish(with_verdict(current, "runtime_error"), any_attempt=True) == []
    assert idle.client.get(submitted).verdict == "accepted"


def test_time_that_redis_was_away_does_not_count_against_a_lease(idle):
    submitted = idle.client.submit(QUICK)
    idle.store.submissions.claim(QUEUE, submitted.id, [submitted.id], "alive")
    with idle.redis.pipeline() as as_after_an_outage:
        as_after_an_outage.zadd("nsjudge:leases", {submitted.id: 1}).set(
            "nsjudge:swept_ms", 1
        ).execute()

    Reaper(idle.store).sweep()

    assert idle.client.get(submitted).status == "running"
    assert idle.redis.zscore("nsjudge:leases", submitted.id) > idle.redis.time()[0] * 1000


def test_batch_that_was_never_acknowledged_is_taken_back(idle):
    batch = idle.client.submit_batch([QUICK] * 450)
    with idle.redis.pipeline() as as_if_the_api_had_died:
        as_if_the_api_had_died.hset(f"nsjudge:batch:{batch.id}", "filler", "dead")
        as_if_the_api_had_died.zadd("nsjudge:batches:filling", {batch.id: 1}).execute()

    wait_until(lambda: not idle.redis.exists(f"nsjudge:batch:{batch.id}"))

    assert list(idle.client.submissions()) == []
    assert not idle.redis.exists("nsjudge:depth", "nsjudge:unfinished")


def test_batch_whose_key_is_used_again_as_it_expires_starts_afresh(idle):
    first = idle.client.cancel_batch(idle.client.submit_batch([QUICK], idempotency_key="weekly"))
    idle.redis.delete(f"nsjudge:batch:{first.id}")  # Redis expires it; its items wait for a sweep.

    again = idle.client.submit_batch([QUICK], idempotency_key="weekly")

    assert (again.id, again.status) == (first.id, "queued")
    assert idle.redis.zrange("nsjudge:expiry", 0, -1) == []


@pytest.mark.extended
def test_someone_who_can_write_to_redis_cannot_make_a_worker_run_their_code(idle, tmp_path):
    canary = tmp_path / "canary"
    Queue(QUEUE, connection=idle.redis, serializer=JSONSerializer).enqueue("os.mkdir", str(canary))
    Queue(QUEUE, connection=idle.redis).enqueue(os.mkdir, str(canary))  # pickled
    tampered = idle.client.submit(QUICK)
    request = {"language": "bash", "source": "", "tests": [{"files": {f"../..{canary}": ""}}]}
    idle.redis.hset(f"nsjudge:submission:{tampered.id}", "request", json.dumps(request))

    with idle.add_worker(languages=["bash"]) as worker:
        assert "leaves the folder" in idle.client.wait(tampered).message
        assert idle.client.judge(QUICK).verdict == "accepted"
        assert worker.log.count("discarded a job") == 2
    assert not canary.exists()


def test_blob_store_outage_is_timed_from_when_a_submission_met_it(idle):
    submitted = idle.client.submit({**QUICK, "tests": [{"stdin": "x" * 300_000}]})
    idle.redis.hset(f"nsjudge:submission:{submitted.id}", "created_ms", 1)  # a long backlog

    def unreachable(digest):
        raise nsjudge.Unavailable("the blob store cannot be reached")

    with Judge(idle.store.settings, unreachable) as judge:
        JobHandler(idle.store, judge).handle(QUEUE, submitted.id, [submitted.id])
        assert idle.client.get(submitted).status == "queued"

        impatient = JobHandler(Store(replace(idle.store.settings, unserved_seconds=0.01)), judge)
        wait_until(
            lambda: (
                impatient.handle(QUEUE, submitted.id, [submitted.id])
                or idle.client.get(submitted).is_final
            )
        )
    result = idle.client.get(submitted)
    assert (result.verdict, "cannot be reached" in result.message) == ("judge_error", True)


def test_worker_with_a_lower_ceiling_than_the_api_does_not_blame_the_submitter(idle):
    submitted = idle.client.submit({**QUICK, "files": {"a": "", "b": ""}})
    store = Store(replace(idle.store.settings, max_files=1))

    with Judge(store.settings) as judge:
        JobHandler(store, judge).handle(QUEUE, submitted.id, [submitted.id])

    result = idle.client.get(submitted)
    assert (result.verdict, "max_files" in result.message) == ("judge_error", True)


def test_redis_out_of_memory_refuses_new_work_and_finishes_the_old(one):
    running = one.client.submit(sleeper(0.5))
    one.redis.config_set("maxmemory", 1)
    try:
        refused = one.http.post("/v1/submissions", json=QUICK)

        assert (refused.status_code, refused.json()["error"]["code"]) == (503, "store_full")
        assert one.client.wait(running).verdict == "accepted"
    finally:
        one.redis.config_set("maxmemory", 0)
    assert one.client.judge(QUICK).verdict == "accepted"


@pytest.mark.extended
def test_leases_are_renewed_and_results_expire_while_redis_is_out_of_memory(idle):
    submissions = idle.store.submissions
    running, old = idle.client.submit(QUICK), idle.client.cancel(idle.client.submit(QUICK))
    idle.client.submit(QUICK)  # Nobody serves its queue, which the reaper tries to note.
    submissions.claim(QUEUE, running.id, [running.id], "alive")
    with idle.redis.pipeline() as changes:
        changes.zadd("nsjudge:expiry", {old.id: 1}).config_set("maxmemory", 1).execute()
    try:
        assert submissions.renew("alive", [running.id]) == []
        wait_until(lambda: submissions.get(old.id) is None, what="the expiry of a result")
    finally:
        idle.redis.config_set("maxmemory", 0)


@pytest.mark.extended
@pytest.mark.host
@pytest.mark.skipif(os.geteuid() != 0, reason="mounting a small disk needs root")
def test_full_disk_acknowledges_nothing_and_passes(tmp_path):
    mount = f'mount -t tmpfs -o size=8m disk {tmp_path} && exec "$@"'
    with Server(
        languages=["bash"],
        data_dir=tmp_path / "data",
        prefix=["unshare", "--mount", "sh", "-c", mount, "-"],
    ) as server:
        filler = Path(f"/proc/{server.process.pid}/root{tmp_path}/filler")
        with pytest.raises(OSError, match="No space"):
            filler.write_bytes(bytes(9 << 20))

        bodies = [{**QUICK, "tests": [{"stdin": "x" * 300_000}]}, {**QUICK, "metadata": "x" * 9000}]
        statuses = [server.http.post("/v1/submissions", json=body).status_code for body in bodies]
        filler.unlink()

        assert statuses == [503, 503]
        assert [server.client.judge(body).status for body in bodies] == ["finished"] * 2
        assert len(list(server.client.submissions())) == 2
