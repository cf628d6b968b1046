"""RQ's own commands work on nsjudge's queues and workers."""

import os
import subprocess
import sys
from itertools import takewhile
from pathlib import Path

import pytest
from rq import Queue, Worker
from rq.job import Job
from rq.serializers import JSONSerializer
from rq.suspension import resume

import nsjudge
from nsjudge.store.jobs import JOB_FUNCTION, submission_ids
from nsjudge.worker.worker import judge_stored
from tests.support import wait_until
from tests.support.server import Server

QUICK = {"language": "bash", "source": "true"}
SLOW = {"language": "bash", "source": "sleep 100.16", "limits": {"wall_seconds": 120}}
QUEUE = "nsjudge.v1.normal.bash"


@pytest.fixture(scope="module")
def server():
    with Server(workers=0, languages=["bash"]) as running:
        yield running


def rq(server, *arguments):
    command = [Path(sys.executable).with_name("rq"), *arguments]
    environment = os.environ | {"RQ_REDIS_URL": server.redis_url}
    return subprocess.check_output(command, env=environment, text=True)


@pytest.fixture(autouse=True)
def end_suspension(server):
    yield
    resume(server.redis)


def wait_for_state(server, state):
    def states():
        queue = Queue(QUEUE, connection=server.redis)
        return [worker.get_state() for worker in Worker.all(queue=queue)]

    wait_until(lambda: states() == [state], what=f"a worker that is {state}")


@pytest.mark.extended
def test_rq_info_shows_a_worker_until_it_stops(server):
    with server.add_worker(languages=["bash"]) as worker:
        started = worker.wait_for("worker started")
        server.client.judge(QUICK)
        slow = server.client.submit(SLOW)
        wait_for_state(server, "busy")

        queue_line, worker_line = rq(server, "info", "--raw").splitlines()

        assert queue_line.startswith(f"queue {QUEUE} 0,")
        assert worker_line.startswith(f"worker {started['name']} (")
        assert worker_line.endswith(f"{started['pid']}) busy {QUEUE}. jobs: 1 finished, 0 failed")
        server.client.cancel(slow)
        wait_for_state(server, "idle")
    assert server.redis.keys("rq:worker*") == []


@pytest.mark.extended
def test_dead_worker_leaves_nothing_in_rq(server):
    with server.add_worker(languages=["bash"]) as worker:
        name = worker.wait_for("worker started")["name"]
        server.client.judge(QUICK)
        wait_for_state(server, "idle")
        worker.process.kill()
        worker.process.wait()
        server.redis.zadd("nsjudge:workers:alive", {name: 0})  # This saves the test the wait.

        wait_until(lambda: not server.redis.keys("rq:worker*"))


@pytest.mark.extended
def test_rq_suspend_starts_no_job_until_rq_resume(server):
    with server.add_worker(languages=["bash"]):
        server.client.judge(QUICK)

        rq(server, "suspend")
        waiting = [server.client.submit(QUICK) for _ in range(3)]

        wait_for_state(server, "suspended")
        assert [server.client.get(each).status for each in waiting] == ["queued"] * 3
        assert " suspended " in rq(server, "info", "--raw")

        rq(server, "resume")

        results = [server.client.wait(each) for each in waiting]
        assert [result.verdict for result in results] == ["completed"] * 3
        assert results == sorted(results, key=lambda result: result.started_at)


@pytest.mark.extended
def test_suspension_lets_a_running_job_finish_and_a_worker_stop(server):
    with server.add_worker(languages=["bash"]) as worker:
        running = server.client.submit({**QUICK, "source": "sleep 2.16"})
        wait_until(lambda: worker.processes("sleep 2.16"))
        rq(server, "suspend")

        assert server.client.wait(running).verdict == "completed"
        wait_for_state(server, "suspended")
        worker.process.terminate()  # One signal is enough.
        assert worker.process.wait(30) == 0


@pytest.mark.extended
def test_suspension_holds_a_new_worker_and_ends_after_its_duration(server):
    rq(server, "suspend")
    waiting = server.client.submit(QUICK)
    with server.add_worker(languages=["bash"]):
        wait_for_state(server, "suspended")
        assert server.client.get(waiting).status == "queued"
        assert server.http.get("/v1/health").status_code == 200

        rq(server, "suspend", "--duration", "1")

        assert server.client.wait(waiting).verdict == "completed"


@pytest.mark.extended
def test_rq_adds_no_write_to_a_job_but_the_pop(server):
    with server.add_worker(languages=["bash"]):
        server.client.judge(QUICK)
        wait_for_state(server, "idle")
        with server.redis.monitor() as monitor:
            # A worker takes the second job only after all that it does for the first.
            for _ in range(2):
                server.client.judge(QUICK)
            server.redis.echo("all-is-said")
            seen = list(
                takewhile(lambda each: "all-is-said" not in each["command"], monitor.listen())
            )

    # What a script does is part of that script's one write.
    sent = [each["command"].split() for each in seen if each["client_type"] != "lua"]
    on_rq_keys = {words[0] for words in sent if words[1:] and words[1].startswith("rq:")}
    assert on_rq_keys == {"BLPOP"}


@pytest.mark.extended
def test_worker_with_a_backlog_pops_only_the_first_job_by_itself(server):
    waiting = [server.client.submit(QUICK) for _ in range(4)]
    with server.redis.monitor() as monitor, server.add_worker(languages=["bash"]):
        assert [server.client.wait(each).verdict for each in waiting] == ["completed"] * 4
        server.redis.echo("all-is-said")
        seen = list(takewhile(lambda each: "all-is-said" not in each["command"], monitor.listen()))

    by_scripts = [each["command"] for each in seen if each["client_type"] == "lua"]
    # A sweep between the first pop and its claim lists that job again, before the others.
    removals = (f"LPOP rq:queue:{QUEUE}", *(f"LREM rq:queue:{QUEUE} 1 {r.id}" for r in waiting[1:]))
    assert sum(command in removals for command in by_scripts) == 3


def test_job_names_a_function_that_exists_and_is_not_public(server):
    submitted = server.client.submit(QUICK)
    job = Job.fetch(submitted.id, server.redis, JSONSerializer)
    server.client.cancel(submitted)

    assert (job.func_name, job.func) == ("nsjudge.judge_stored", judge_stored)
    assert "judge_stored" not in [*nsjudge.__all__, *dir(nsjudge)]
    with pytest.raises(RuntimeError, match="nsjudge worker"):
        job.perform()


@pytest.mark.parametrize(
    ("call", "ids"),
    [
        ([JOB_FUNCTION, None, ["a", "b"], {}], ["a", "b"]),
        (["json.loads", None, ["a"], {}], []),
        ([JOB_FUNCTION, "an instance", ["a"], {}], []),
        ([JOB_FUNCTION, None, ["a"], {"more": 1}], []),
        ([JOB_FUNCTION, None, ["a"], None], []),
        ([JOB_FUNCTION, None, [1], {}], []),
        ([JOB_FUNCTION], []),
    ],
)
def test_only_a_plain_call_of_our_function_is_ours(server, call, ids):
    job = Job("job", server.redis, serializer=JSONSerializer)
    job.data = JSONSerializer.dumps(call)

    assert submission_ids(job) == ids
