"""Faults of the blob store, the cache and Redis: work goes on or waits, and health says why."""

import os
import shutil
import time

import pytest

from nsjudge.service import health
from nsjudge.settings import Settings
from nsjudge.store import Store, redis_keys, submissions
from nsjudge.store.database import now_ms
from nsjudge.worker.handler import JobHandler
from tests.support import wait_until
from tests.support.backlog import QUEUE, submit
from tests.support.fleet import AcceptingJudge
from tests.support.own_redis import OwnRedis
from tests.support.server import Server

QUICK = {"language": "bash", "source": "true"}
# The rights that operations.md lists.
RIGHTS = ["~nsjudge:*", "~rq:*", "&nsjudge:*", "+@all", "-@dangerous"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with Server(languages=["bash"]) as server:
        yield server


def health_of(server):
    reply = server.http.get("/v1/health")
    return reply.status_code, reply.json()["status"], " ".join(reply.json()["problems"])


@pytest.mark.extended
def test_a_blob_folder_that_is_away_for_a_while_loses_nothing(site):
    blob, folder = site.client.put_blob(b"far away"), site.data_dir / "blobs"
    request = {
        "language": "bash",
        "source": "cat",
        "tests": [{"stdin": blob, "expected": "far away"}],
    }
    folder.rename(away := folder.with_name("away"))
    try:
        waiting = site.client.submit(request)
        wait_until(lambda: "blob store is not in its place" in health_of(site)[2])
        assert health_of(site)[:2] == (200, "degraded")
        assert (
            site.http.post("/v1/submissions", json=QUICK | {"source": "#" * 300_000}).status_code
            == 503
        )
        assert site.client.judge(QUICK).verdict == "completed"
    finally:
        away.rename(folder)

    assert [site.client.wait(waiting).verdict, site.client.judge(request).verdict] == [
        "accepted"
    ] * 2
    wait_until(lambda: health_of(site) == (200, "ok", ""))


@pytest.mark.extended
@pytest.mark.parametrize(("size_bytes", "is_kept"), [(50_000, True), (900_000, False)])
def test_a_result_does_not_wait_for_a_blob_store_that_cannot_be_written(site, size_bytes, is_kept):
    incoming = site.data_dir / "blobs/incoming"
    wait_until(
        lambda: (
            shutil.rmtree(incoming, ignore_errors=True) or incoming.touch() or incoming.is_file()
        )
    )
    try:
        source = f"head -c {size_bytes} /dev/urandom"
        result = site.client.judge(language="bash", source=source, keep_output_kb=1024)
        wait_until(lambda: "blob store cannot be written" in health_of(site)[2])
    finally:
        incoming.unlink()

    assert (result.verdict, len(result.tests[0].stdout_bytes)) == (
        "completed",
        size_bytes * is_kept,
    )
    assert ("output was not kept" in str(result.warnings)) != is_kept


@pytest.mark.extended
@pytest.mark.parametrize("language", ["python", "c"])
def test_a_cache_that_is_deleted_while_the_service_runs_is_made_again(tmp_path, language):
    source = {"python": "print(%d)", "c": '#include <stdio.h>\nint main() { printf("%d"); }'}[
        language
    ]
    with Server(languages=[language], cache_dir=tmp_path / "cache") as server:
        verdicts = []
        for number in (1, 1, 2, 3):
            tests = [{"expected": str(number)}]
            result = server.client.judge(language=language, source=source % number, tests=tests)
            verdicts.append((result.verdict, result.message))
            shutil.rmtree(tmp_path / "cache", ignore_errors=True)

    assert verdicts == [("accepted", None)] * 4


@pytest.mark.parametrize(
    ("harm", "cure", "said"),
    [
        (["CONFIG", "SET", "maxmemory", 1], ["CONFIG", "SET", "maxmemory", 0], "out of memory"),
        (["REPLICAOF", "127.0.0.1", 0], ["REPLICAOF", "NO", "ONE"], "read-only replica"),
    ],
)
def test_health_names_a_redis_that_takes_no_writes(site, harm, cure, said):
    site.redis.execute_command(*harm)
    try:
        wait_until(lambda: health_of(site)[0] != 200)
        code, status, problems = health_of(site)
    finally:
        site.redis.execute_command(*cure)

    assert (code, status, said in problems) == (503, "unavailable", True)
    assert site.client.judge(QUICK).verdict == "completed"
    wait_until(lambda: health_of(site)[0] == 200)


def test_a_language_has_a_count_of_judge_errors_before_its_first(site):
    assert (
        'submissions_total{language="bash",verdict="judge_error"} 0'
        in site.http.get("/metrics").text
    )


@pytest.fixture
def store(tmp_path):
    with OwnRedis(tmp_path) as running:
        store = Store(Settings(data_dir=str(tmp_path), redis_url=running.url))
        store.blobs.mark()
        store.own_redis = running
        yield store


def test_health_names_work_that_is_not_moving_and_a_full_disk(store, monkeypatch):
    from tests.support.fleet import start_workers

    (queued,) = submit(store)
    start_workers(store, 1)
    assert health.health(store, [], for_admin=True).status == "ok"

    store.database.redis.zadd(redis_keys.PENDING + QUEUE, {queued: now_ms() - 60_000})
    monkeypatch.setattr(shutil, "disk_usage", lambda _: type("Usage", (), {"free": 0}))
    start_workers(store, 1)
    report = health.health(Store(store.settings), [], for_admin=True)

    assert report.status == "unavailable"
    assert [problem[:24] for problem in report.problems[:2]] == [
        "work is not moving: jobs",
        "the disk of a worker's w",
    ]


def test_the_lease_is_renewed_while_a_result_is_being_stored(store, monkeypatch):
    (queued,), handler = submit(store), JobHandler(store, AcceptingJudge(store.settings), "worker")
    deadlines, make_bulk = [], submissions.Bulk

    def slow_bulk(*arguments):
        for _ in range(2):
            time.sleep(0.6)
            handler.report_progress()
            deadlines.append(store.database.redis.zscore(redis_keys.LEASES, queued))
        return make_bulk(*arguments)

    monkeypatch.setattr(submissions, "Bulk", slow_bulk)
    handler.handle(QUEUE, queued, [queued])

    assert deadlines[0] < deadlines[1]
    assert store.submissions.get(queued).is_final


def test_a_request_whose_script_failed_half_way_gets_its_job_when_it_is_repeated(site):
    def post():
        return site.http.post("/v1/submissions", json=QUICK, headers={"Idempotency-Key": "half"})

    site.redis.execute_command("ACL", "SETUSER", "default", "resetkeys", "~nsjudge:*")
    try:
        assert post().status_code == 503
    finally:
        site.redis.execute_command("ACL", "SETUSER", "default", "allkeys")

    assert site.client.wait(post().json()["id"]).verdict == "completed"


@pytest.mark.extended
def test_the_usual_acl_is_enough(store):
    admin = store.database.redis
    admin.execute_command("ACL", "SETUSER", "judge", "on", ">secret", *RIGHTS)
    url = store.settings.redis_url.replace("unix://", "unix://judge:secret@")
    with Server(
        languages=["bash", "python"], workers=2, redis_url=url, blob_url=store.blobs.url
    ) as server:
        client = server.client
        client.put_problem("naps", {"tests": [{}] * 6})
        single = client.judge(language="bash", source="sleep 0.1", problem="naps")
        (item,) = client.batch_results(client.submit_batch([QUICK]))
        with client.workspace() as workspace:
            assert workspace.command("echo 1").stdout == "1\n"

        assert [single.verdict, item.verdict] == ["completed"] * 2
        assert (health_of(server), server.http.get("/metrics").status_code) == (
            (200, "ok", ""),
            200,
        )
    denied = {entry["object"].partition("|")[0] for entry in admin.acl_log()}
    assert denied <= {"info", "config"}


@pytest.mark.extended
def test_a_torn_append_only_file_is_counted_once_at_every_restart(store):
    submit(store, 3)
    running = store.own_redis
    running.kill()
    log = max(store.settings.data_path.glob("redis/**/*.aof"), key=os.path.getsize)
    os.truncate(log, log.stat().st_size - 5)

    for count in (2, 3, 4):
        running.start()
        assert (store.workers.depths()["normal"], store.submissions.newest(0, 9)[1]) == (
            count,
            count,
        )
        submit(store)
        running.kill()
    running.start()
