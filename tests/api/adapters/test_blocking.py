"""Under load a request is held rather than refused, and its work is not kept."""

import contextlib
import json
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

import nsjudge
from nsjudge.api.adapters import blocking
from tests.support import wait_until

RUN = {"language": "bash", "code": "echo hi"}
EXECUTE = {"language": "bash", "version": "*", "files": [{"content": "echo hi"}]}


@contextlib.contextmanager
def busy(keyed, key, count=1):
    """The only worker has work that does not end, and `count` - 1 more are queued."""
    client = nsjudge.Client(keyed.url, key)
    slow = {"language": "bash", "source": "sleep 200", "limits": {"wall_seconds": 200}}
    held = [client.submit(slow)]
    wait_until(lambda: client.get(held[0]).status == "running")
    held += [client.submit(slow) for _ in range(count - 1)]
    try:
        yield
    finally:
        for each in reversed(held):
            client.cancel(each)


def work_of(keyed, key):
    return list(nsjudge.Client(keyed.url, key).submissions())


@pytest.mark.extended
@pytest.mark.parametrize(
    ("cap", "depth", "count"), [(1, 100, 1), (100, 1, 2)], ids=["cap", "full queue"]
)
def test_a_request_waits_until_there_is_room(keyed, api_of, cap, depth, count):
    key, api = keyed.new_key(max_unfinished=cap), api_of(keyed, max_queue_depth=depth)
    with ThreadPoolExecutor() as pool, busy(keyed, key, count):
        fusion = pool.submit(api.post, f"/sandboxfusion/{key}/run_code", json=RUN)
        piston = pool.submit(api.post, f"/piston/{key}/api/v2/execute", json=EXECUTE)
        refused = api.post(
            f"/judge0/{key}/submissions", json={"language_id": 46, "source_code": ":"}
        )
        time.sleep(0.1)
        assert not (fusion.done() or piston.done())

    assert (refused.status_code, refused.json()) == (503, {"error": "queue is full"})
    assert fusion.result().json()["run_result"]["stdout"] == "hi\n"
    assert piston.result().json()["run"]["stdout"] == "hi\n"


def test_a_request_over_its_rate_waits_for_the_next_window(keyed):
    key = keyed.new_key(rate="2/second")

    def post(_):
        return keyed.http.post(f"/sandboxfusion/{key}/run_code", json=RUN).json()["status"]

    started_at = time.monotonic()
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(post, range(4))) == ["Success"] * 4
    assert time.monotonic() - started_at > 0.9


def test_a_rate_that_outlasts_the_hold_is_what_verl_retries(keyed, api_of):
    key, api = keyed.new_key("hasty", rate="1/hour"), api_of(keyed, max_hold_seconds=0.05)
    api.get(f"/sandboxfusion/{key}/v1/ping")

    fusion = api.post(f"/sandboxfusion/{key}/run_code", json=RUN)
    piston = api.post(f"/piston/{key}/api/v2/execute", json=EXECUTE)
    judge0 = api.get(f"/judge0/{key}/about")

    words = "the rate for this key is 1 per 1 hour"
    assert fusion.status_code == 504 and words in fusion.json()["detail"]
    assert (piston.status_code, piston.json()) == (429, {"message": words})
    assert (judge0.status_code, judge0.json()) == (429, {"error": words})
    assert work_of(keyed, keyed.new_key("hasty")) == []


def test_a_retry_takes_up_the_same_work_and_only_its_owners(keyed, api_of):
    key, other = keyed.new_key("patient"), keyed.new_key("stranger")
    api = api_of(keyed, max_hold_seconds=0.05)
    with busy(keyed, keyed.ann):
        tries = [
            api.post(f"/sandboxfusion/{each}/run_code", json=RUN) for each in (key, other, key)
        ]
        (waiting,), (others,) = work_of(keyed, key), work_of(keyed, other)

    last = keyed.http.post(f"/sandboxfusion/{key}/run_code", content=tries[0].request.content)

    assert [reply.status_code for reply in tries] == [504] * 3 and waiting.id != others.id
    assert last.json()["run_result"]["stdout"] == "hi\n"
    wait_until(lambda: work_of(keyed, key) == [])


@pytest.mark.parametrize(
    ("path", "body"), [("sandboxfusion/{}/run_code", RUN), ("piston/{}/api/v2/execute", EXECUTE)]
)
def test_work_that_nobody_comes_back_for_leaves_the_queue(keyed, api_of, monkeypatch, path, body):
    monkeypatch.setattr(blocking, "PARKED_SECONDS", 0.05)
    key, api = keyed.new_key(f"impatient-{path[0]}"), api_of(keyed, max_hold_seconds=0.05)
    with busy(keyed, keyed.ann):
        reply = api.post(path.format(key), json=body)
        assert reply.status_code == 504 and "still queued" in reply.text
        wait_until(lambda: work_of(keyed, key) == [])


@pytest.mark.extended
def test_work_leaves_the_queue_when_its_client_hangs_up(keyed):
    key = keyed.new_key("gone")
    with busy(keyed, keyed.ann):
        with pytest.raises(httpx.ReadTimeout):
            keyed.http.post(f"/piston/{key}/api/v2/execute", json=EXECUTE, timeout=1)
        assert wait_until(lambda: work_of(keyed, key))[0].status == "queued"
        wait_until(lambda: work_of(keyed, key) == [])


@pytest.mark.extended
def test_the_hold_ends_before_verl_would_stop_listening(keyed):
    body = RUN | {"compile_timeout": 0.1, "run_timeout": 0.1}
    with busy(keyed, keyed.ann):
        reply = keyed.http.post(f"/sandboxfusion/{keyed.bob}/run_code", json=body)
    assert reply.status_code == 504 and "after 5.2 s" in reply.text


def test_without_a_seat_each_protocol_says_so(keyed, api_of):
    key, api = keyed.new_key("seated"), api_of(keyed, max_waiters=1)
    with ThreadPoolExecutor() as pool, busy(keyed, keyed.ann):
        first = pool.submit(api.post, f"/sandboxfusion/{key}/run_code", json=RUN)
        (waiting,) = wait_until(lambda: work_of(keyed, key))
        fusion = api.post(f"/sandboxfusion/{key}/run_code", json=RUN)
        judge0 = api.post(f"/judge0/{key}/submissions?wait=true", json={})
        nsjudge.Client(keyed.url, key).cancel(waiting)

    assert fusion.status_code == 504 and "max_waiters" in fusion.json()["detail"]
    assert judge0.status_code == 503
    cancelled = first.result().json()
    assert (cancelled["status"], cancelled["run_result"]) == ("SandboxError", None)
    assert "cancelled" in cancelled["message"]
    assert [each.status for each in work_of(keyed, key)] == ["cancelled"]


def test_a_result_that_was_delivered_stays_only_in_the_audit_log(keyed):
    key = keyed.new_key("audited")
    keyed.http.post(f"/sandboxfusion/{key}/run_code", json=RUN)
    keyed.http.post(f"/piston/{key}/api/v2/execute", json=EXECUTE)

    def lines():
        log = keyed.data_dir / "audit.jsonl"
        found = map(json.loads, log.read_text().split("\n")[:-1]) if log.exists() else ()
        return [line["verdict"] for line in found if line["owner"] == "audited"]

    wait_until(lambda: lines() == ["completed"] * 2 and work_of(keyed, key) == [])
