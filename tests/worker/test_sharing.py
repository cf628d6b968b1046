"""Idle workers share a submission's tests."""

import contextlib
import signal

import psutil
import pytest
from msgspec.structs import replace

import nsjudge
from tests.support import wait_until
from tests.support.server import Server, is_gone

pytestmark = pytest.mark.extended

SETTINGS = {"languages": ["bash", "c"], "max_result_mb": 1}
QUICK = {"language": "bash", "source": "echo done", "tests": [{"expected": "done"}]}
SLEEPER = """#include <stdio.h>
#include <unistd.h>
int main(void) {
    int number, bytes;
    scanf("%d %d", &number, &bytes);
    usleep(20000);
    printf("%d%*s\\n", number, bytes, "");
}"""


def sleeping(*seconds):
    tests = [{"stdin": str(each), "expected": "done"} for each in seconds]
    source = "read seconds; sleep $seconds; echo done"
    return {"language": "bash", "source": source, "tests": tests, "limits": {"wall_seconds": 200}}


def idle_count(server):
    return len(server.redis.pubsub_channels("nsjudge:shares:1:idle:*"))


@pytest.fixture(scope="module")
def server():
    with Server(**SETTINGS) as running:
        yield running


@pytest.fixture
def workers(server, request, tmp_path):
    """With the parameter "elsewhere", the second worker has a cache of its own, as on another host."""
    own = {"cache_dir": tmp_path} if getattr(request, "param", None) == "elsewhere" else {}
    with server.add_worker(**SETTINGS, **own) as other:
        wait_until(lambda: idle_count(server) == 2, 120)
        yield [*server.workers(), psutil.Process(other.process.pid)]
    wait_until(lambda: idle_count(server) <= 1)


def running(workers, command):
    """For each worker that is running the command, its process."""
    found = {}
    for worker in workers:
        with contextlib.suppress(psutil.Error):
            for child in worker.children(recursive=True):
                if " ".join(child.cmdline()) == command:
                    found[worker] = child
    return found


def start_shared(server, workers, owners_seconds, helpers_seconds):
    """Returns a submission, its owner and its helper, once each is running a test."""
    submitted = server.client.submit(sleeping(0.1, owners_seconds, helpers_seconds))
    (helper,) = wait_until(lambda: running(workers, f"sleep {helpers_seconds}"))
    (owner,) = set(workers) - {helper}
    assert wait_until(lambda: running(workers, f"sleep {owners_seconds}")).keys() == {owner}
    return submitted, owner, helper


def lost_tries(server, submitted):
    return int(server.redis.hget(f"nsjudge:submission:{submitted.id}", "lost_tries"))


def without_measurements(tests):
    return [replace(test, cpu_seconds=0, wall_seconds=0, memory_mb=0) for test in tests]


@pytest.mark.parametrize("workers", ["elsewhere"], indirect=True)
def test_two_workers_give_the_serial_result_and_events(server, workers):
    tests = [
        {
            "stdin": f"{number} 15000",
            "expected": str(-1 if number in (70, 130) else number),
            "groups": ["abcd"[number // 40]],
            "hidden": number % 7 == 0,
        }
        for number in range(160)
    ]
    groups = [
        {"name": "a"},
        {"name": "b", "stop_on_failure": True},
        {"name": "c", "depends_on": ["b"]},
        {"name": "d"},
    ]
    submission = {"language": "c", "source": SLEEPER, "tests": tests, "groups": groups}
    with Server(**SETTINGS, share_tests=False) as alone:
        serial = alone.client.judge(submission)
        assert idle_count(alone) == 0

    with server.redis.pubsub(ignore_subscribe_messages=True) as overheard:
        overheard.psubscribe("nsjudge:shares:1:owner:*")
        *events, shared = server.client.events(server.client.submit(submission))
        messages = [overheard.get_message(timeout=0.01) for _ in range(200)]

    assert any(b'"verdict":"accepted"' in each["data"] for each in messages if each)
    assert without_measurements(shared.tests) == without_measurements(serial.tests)
    assert [event for event in events if isinstance(event, nsjudge.TestResult)] == shared.tests
    for field in ("verdict", "score", "failed_test", "message", "groups", "tests_done"):
        assert getattr(shared, field) == getattr(serial, field)
    assert (shared.failed_test, shared.tests_done) == ("71", 160)
    assert [shared.tests[n].truncated for n in (1, 159)] == [False, True]


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSTOP])
def test_the_share_of_a_killed_or_hung_helper_is_run_by_the_owner(server, workers, how):
    submitted, _, helper = start_shared(server, workers, 1.51, 1.52)

    helper.send_signal(how)
    try:
        result = server.client.wait(submitted)
    finally:
        with contextlib.suppress(psutil.NoSuchProcess):
            helper.resume()

    assert (result.verdict, result.score, lost_tries(server, submitted)) == ("accepted", 3, 0)


def test_a_killed_owners_helper_stops_and_the_submission_is_judged_again(server, workers):
    submitted, owner, helper = start_shared(server, workers, 1.53, 100.1)
    program = running([helper], "sleep 100.1")[helper]

    owner.kill()

    wait_until(lambda: is_gone(program), 5, "the end of the helper's program")
    wait_until(lambda: lost_tries(server, submitted) == 1)
    wait_until(lambda: server.client.get(submitted).tests_done == 2)
    server.client.cancel(submitted)


def test_cancelling_stops_the_helper_too(server, workers):
    submitted, _, _ = start_shared(server, workers, 100.2, 100.3)
    wait_until(lambda: server.client.get(submitted).tests_done == 1)

    server.client.cancel(submitted)

    wait_until(lambda: not running(workers, "sleep 100.2") | running(workers, "sleep 100.3"))
    wait_until(lambda: idle_count(server) == 2)


def test_a_queued_submission_comes_before_helping(server, workers):
    submitted, owner, helper = start_shared(server, workers, 100.4, 100.5)
    program = running([helper], "sleep 100.5")[helper]

    assert server.client.wait(server.client.submit(QUICK)).verdict == "accepted"

    assert running([owner], "sleep 100.4")
    wait_until(lambda: is_gone(program), 5, "the end of the helper's program")
    wait_until(lambda: running([helper], "sleep 100.5"), what="the helper's return")
    server.client.cancel(submitted)


def test_a_worker_with_other_limits_does_not_help(server):
    with server.add_worker(**SETTINGS, scratch_mb=100) as other:
        wait_until(lambda: idle_count(server) == 2, 120)

        assert server.client.judge(sleeping(0.1, 1, 0.1)).verdict == "accepted"

        wait_until(lambda: "did not help a worker with other" in other.log + server.log)
