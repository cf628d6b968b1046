"""Long work gives way between its tests, and ends as if it had not."""

import itertools

import msgspec
import pytest

import nsjudge
from nsjudge import Problem, Submission
from nsjudge.judging import Judge
from nsjudge.judging.pausing import Paused, Pausing
from nsjudge.local import shared_judge
from nsjudge.records import CompileResult, schemas
from nsjudge.settings import Settings
from tests.support import wait_until
from tests.support.server import Server

QUICK = {"language": "bash", "source": "true"}
NAP = {"language": "bash", "source": "sleep 0.25; cat"}
MEASURED = (
    "cpu_seconds",
    "wall_seconds",
    "memory_mb",
    "cached",
    "created_at",
    "started_at",
    "finished_at",
)


def unmeasured(value):
    value = msgspec.to_builtins(value)
    if isinstance(value, dict):
        return {key: unmeasured(item) for key, item in value.items() if key not in MEASURED}
    return list(map(unmeasured, value)) if isinstance(value, list) else value


def always_pausing(judge, submission, problem):
    events, pausing, pauses = [], Pausing(lambda: True), 0
    while True:
        try:
            with judge.session() as session:
                result = session.judge(submission, problem, on_event=events.append, pausing=pausing)
                return result, events, pauses
        except Paused as paused:
            report = next((e for e in events if isinstance(e, CompileResult)), None)
            results = [each for each in events if each is not report]
            pausing = Pausing(lambda: True, paused.pause, report, results)
            pauses += 1


@pytest.mark.parametrize(
    ("language", "source"),
    [
        (
            "python",
            "import time\ntime.sleep(0.05)\nn = int(input())\nprint(1 // (n - 1) * 0 + n % 4)",
        ),
        ("c", 'int main() { int n; scanf("%d", &n); usleep(50000); printf("%d", n % 4); }'),
    ],
)
def test_a_result_is_the_same_however_often_it_pauses(language, source):
    groups = [{"name": name, "points": 10, "stop_on_failure": True} for name in "abc"]
    tests = [
        {"stdin": str(n), "expected": str(n), "groups": [group], "hidden": n == 3}
        for n, group in zip([1, 2, 2, 3, 4, 1, 2, 3], "aabbbccc", strict=True)
    ]
    problem = schemas.load(Problem, {"tests": tests, "groups": groups})
    prelude = "#include <stdio.h>\n#include <unistd.h>\n" if language == "c" else ""
    submission, plain_events = Submission(language=language, source=prelude + source), []
    with shared_judge().session() as session:
        plain = session.judge(submission, problem, on_event=plain_events.append)

    result, events, pauses = always_pausing(shared_judge(), submission, problem)

    assert pauses >= 1
    assert unmeasured([result, events]) == unmeasured([plain, plain_events])


def test_a_test_that_is_repeated_in_another_group_runs_once_also_across_pauses():
    tests = [
        {"stdin": "1", "groups": ["a"]},
        {"stdin": "2", "groups": ["a"]},
        {"stdin": "1", "groups": ["b"]},
    ]
    problem = schemas.load(Problem, {"tests": tests, "groups": [{"name": "a"}, {"name": "b"}]})
    submission = Submission(language="bash", source="sleep 0.3; date +%N")

    result, _, pauses = always_pausing(shared_judge(), submission, problem)

    assert (pauses > 0, result.tests[2].stdout) == (True, result.tests[0].stdout)


@pytest.mark.extended
def test_a_submission_ends_at_max_submission_seconds_also_across_pauses():
    submission = Submission(**NAP, tests=[nsjudge.Test()] * 5000)
    with Judge(Settings(max_submission_seconds=0.6)) as judge:
        result, _, pauses = always_pausing(judge, submission, None)

    assert (result.verdict, "max_submission_seconds" in result.message) == ("judge_error", True)
    assert 0 < pauses <= sum(test.verdict == "completed" for test in result.tests) <= 3


@pytest.fixture(scope="module")
def site():
    with Server(languages=["bash"]) as server:
        server.clients = [nsjudge.Client(server.url, server.create_key(name)) for name in "ab"]
        yield server


@pytest.mark.extended
def test_another_key_runs_between_two_tests_and_the_long_one_loses_nothing(site):
    heavy, light = site.clients
    tests = [{"stdin": str(n), "expected": str(n)} for n in range(12)]
    long = heavy.submit(**NAP, tests=tests)
    events = heavy.events(long)
    wait_until(lambda: heavy.get(long).tests_done)

    small = [light.judge(QUICK) for _ in range(2)]
    napping = light.submit(language="bash", source="sleep 1")
    wait_until(lambda: light.get(napping).status != "queued")

    assert [each.id for each in heavy.submissions(status="running")] == [long.id]

    *announced, result = events
    assert max(each.finished_at for each in small) < result.finished_at
    assert (result.verdict, result.started_at < small[0].started_at) == ("accepted", True)
    assert announced[-12:] == result.tests
    assert site.redis.hget(f"nsjudge:submission:{long.id}", "lost_tries") == b"0"


@pytest.mark.extended
def test_a_single_runs_between_two_items_of_its_keys_batch(site):
    client = site.clients[0]
    batch = client.submit_batch([NAP] * 400)
    wait_until(lambda: client.batch(batch).finished)

    assert client.judge(QUICK).verdict == "completed"

    assert client.batch(batch).finished < 100
    client.cancel_batch(batch)


@pytest.mark.extended
def test_a_queued_submission_shows_its_position(site):
    client = site.clients[0]
    running = client.submit(language="bash", source="sleep 50", limits={"wall_seconds": 60})
    wait_until(lambda: client.get(running).status == "running")

    queued = [client.submit(QUICK) for _ in range(3)]

    assert [client.get(each).queue_position for each in queued] == [1, 2, 3]
    assert not client.cancel(running).queue_position
    assert client.wait(queued[-1]).verdict == "completed"


@pytest.mark.extended
def test_a_worker_that_is_held_back_takes_the_job_once_it_may():
    with Server(languages=["bash"], workers=2, max_running_per_key=1) as server:
        wait_until(lambda: len(server.client.health()["workers"]) == 2)

        results = list(map(server.client.wait, [server.client.submit(NAP) for _ in range(4)]))

    results.sort(key=lambda result: result.started_at)
    assert all(a.finished_at <= b.started_at for a, b in itertools.pairwise(results))
