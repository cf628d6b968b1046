"""Priorities, routing by language, and retention."""

import os
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import nsjudge
from nsjudge.records import PRIORITIES
from nsjudge.store.batches import item_id
from nsjudge.store.jobs import QueueName
from nsjudge.worker.scheduler import MAX_PASSED_OVER, Scheduler
from tests.support import wait_until
from tests.support.server import Server

QUICK = {"language": "bash", "source": "true"}


def picks(backlog, count):
    """The queues that a worker takes from, when those in `backlog` never run dry."""
    scheduler, taken = Scheduler(), []
    scheduler.serve(
        QueueName.of(priority, [language]) for priority in PRIORITIES for language in "abc"
    )
    for _ in range(count):
        taken.append(next(queue for queue in scheduler.order() if queue in backlog))
        scheduler.took_from(taken[-1])
    return taken


@given(
    st.sets(
        st.builds(QueueName.of, st.sampled_from(PRIORITIES), st.sampled_from("abc")), min_size=1
    )
)
def test_the_highest_priority_gets_most_and_no_queue_starves(backlog):
    taken = picks(backlog, 4 * (MAX_PASSED_OVER + 2))
    highest = min((queue.priority for queue in backlog), key=PRIORITIES.index)

    assert set(taken) == backlog
    assert taken[0].priority == highest
    assert Counter(queue.priority for queue in taken)[highest] >= 0.8 * len(taken)


@pytest.mark.extended
def test_high_priority_is_next_behind_ten_thousand_low_ones():
    with Server(languages=["bash"]) as server:
        slow = {
            "language": "bash",
            "source": "sleep 100.06",
            "limits": {"wall_seconds": 120},
            "priority": "low",
        }
        batch = server.client.submit_batch([slow] * 10_000)
        program = wait_until(lambda: server.processes("sleep 100.06"))[0]
        urgent = server.client.submit({**QUICK, "priority": "high"})
        # A worker keeps to its chunk for a second.
        wait_until(lambda: server.redis.time()[0] > program.create_time() + 2)

        server.client.cancel(item_id(batch.id, 0))

        assert server.client.wait(urgent).verdict == "completed"
        assert server.client.batch(batch).finished == 1


@pytest.mark.extended
def test_work_goes_only_to_a_worker_that_has_its_languages():
    checker = {"type": "program", "language": "python", "source": "pass"}
    with Server(workers=0, languages=["bash", "python", "c"]) as server:
        assert server.client.health()["problems"] == ["no worker is running"]
        both, plain = (
            server.client.submit({**QUICK, "checker": checker}),
            server.client.submit(QUICK),
        )

        with server.add_worker(languages=["bash"]):
            assert server.client.wait(plain).verdict == "completed"
            health = wait_until(
                lambda: (found := server.client.health())["status"] == "ok" and found
            )
            assert (health["queue"]["unserved"], server.client.get(both).status) == (
                ["bash and python"],
                "queued",
            )
            assert health["queue"]["oldest_job_seconds"] > 0
            with pytest.raises(nsjudge.InvalidInput, match="no worker has c"):
                server.client.submit(language="c", source="")

            with server.add_worker(languages=["bash", "python"]):
                assert server.client.wait(both).verdict == "accepted"


@pytest.mark.extended
def test_nothing_stays_queued_for_ever_behind_a_worker_with_another_blob_store(tmp_path):
    with (
        Server(workers=0, unserved_seconds=1) as server,
        server.add_worker(languages=["bash"], blob_url=tmp_path),
    ):
        wait_until(lambda: "blob_url" in str(server.client.health()["problems"]))
        assert server.http.get("/v1/health").status_code == 503
        single, batch = server.client.submit(QUICK), server.client.submit_batch([QUICK] * 9)

        results = [server.client.wait(single), *server.client.batch_results(batch)]

        assert {(r.verdict, r.message) for r in results} == {
            ("judge_error", "no worker has had bash for 1 s")
        }
        wait_until(lambda: server.client.health()["queue"]["oldest_job_seconds"] is None)


@pytest.mark.extended
def test_results_expire_and_only_blobs_that_nothing_needs_are_collected():
    with Server(languages=["bash"], result_ttl_seconds=2, blob_grace_seconds=2) as server:
        client, needed = server.client, os.urandom(300_000)
        client.put_problem("kept", {"tests": [{"stdin": needed, "expected": "300000"}]})

        def stored():
            return len(list(server.data_dir.glob("blobs/??/" + "?" * 64)))

        of_the_problem = stored()
        client.judge(language="bash", source="wc -c", problem="kept")
        large = client.judge(
            language="bash", source="cat", tests=[{"stdin": "x" * 400_000}], keep_output_kb=500
        )
        list(client.batch_results(client.submit_batch([QUICK] * 3)))
        client.put_blob(b"never used")

        wait_until(lambda: not list(client.submissions()) and stored() == of_the_problem)

        assert server.http.get(f"/v1/submissions/{large.id}").status_code == 404
        assert client.rejudge(problem="kept").expired == 1
        assert client.judge(language="bash", source="wc -c", problem="kept").verdict == "accepted"
        client.delete_problem("kept")
        wait_until(lambda: stored() == 0)
        for pattern in (
            "nsjudge:submission:*",
            "nsjudge:batch:*",
            "nsjudge:index:[aop]*",
            "rq:job:*",
        ):
            assert server.redis.keys(pattern) == []
