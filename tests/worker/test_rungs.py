"""Work that is held to a rung runs only on workers that give it."""

import json
import sys

import pytest

import nsjudge
from nsjudge.errors import SandboxError
from nsjudge.judging import Judge
from nsjudge.judging.helping import conditions_of
from nsjudge.judging.pausing import Paused, Pausing
from nsjudge.sandbox.backends import BACKENDS, open_backend
from nsjudge.settings import Settings
from nsjudge.store import redis_keys
from nsjudge.store.database import FORMAT
from tests.support import wait_until
from tests.support.server import Process, Server

ECHO = {"language": "bash", "source": "cat", "tests": [{"stdin": "1", "expected": "1"}]}
# These tests are about where work goes, so nsjail stands in for the slowest rung.
STAND_IN = """
from nsjudge.cli import main
from nsjudge.sandbox.backends import BACKENDS
BACKENDS["microvm"] = BACKENDS["nsjail"]
main()
"""
PROBLEM = {
    "tests": [{"stdin": "1", "expected": "1"}],
    "input_validators": [{"language": "bash", "source": "true"}],
    "model_solution": {"language": "bash", "source": "cat"},
}


def test_a_rung_without_a_back_end_is_an_error(monkeypatch):
    monkeypatch.delitem(BACKENDS, "microvm", raising=False)
    with pytest.raises(SandboxError, match="no back end for the isolation microvm"):
        open_backend(Settings(isolation="microvm"))


def test_the_library_names_its_rung_and_refuses_a_stronger_one():
    assert nsjudge.judge(**ECHO).isolation == "nsjail"
    with pytest.raises(nsjudge.InvalidInput, match="min_isolation: is gvisor, and the setting"):
        nsjudge.judge(**ECHO, min_isolation="gvisor")


@pytest.mark.extended
def test_rungs_share_no_tests_and_a_pause_names_the_weaker(monkeypatch):
    monkeypatch.setitem(BACKENDS, "microvm", BACKENDS["nsjail"])
    submission = nsjudge.Submission(language="bash", source="sleep 0.6", tests=[nsjudge.Test()] * 3)
    with (
        Judge(Settings()) as weak,
        Judge(Settings(isolation="microvm")) as strong,
        weak.session() as first,
        strong.session() as second,
    ):
        contexts = [each.context_for(submission, None, "", None) for each in (first, second)]
        assert len(set(map(conditions_of, contexts))) == 2
        events = []
        with pytest.raises(Paused) as paused:
            first.judge(submission, on_event=events.append, pausing=Pausing(lambda: True))
        done = [event for event in events if isinstance(event, nsjudge.TestResult)]
        resumed = second.judge(submission, pausing=Pausing(last=paused.value.pause, results=done))
        assert (resumed.verdict, resumed.isolation) == ("completed", "nsjail")


@pytest.mark.extended
def test_a_key_is_held_to_its_rung():
    with Server(languages=["bash", "python"], max_workspaces=0) as server:
        admin = nsjudge.Client(server.url, server.create_key("jury", "--role", "admin"))
        key = server.create_key("strangers", "--min-isolation", "gvisor")
        held = nsjudge.Client(server.url, key)
        formats = [json.loads(each)["format"] for each in server.redis.hvals(redis_keys.API_KEYS)]
        assert sorted(formats) == [FORMAT, 2]

        with pytest.raises(nsjudge.InvalidInput, match="no worker has isolation:gvisor") as refusal:
            held.judge(**ECHO)
        assert refusal.value.code == "language_unavailable"
        as_judge0 = {"language_id": 46, "source_code": "true"}
        reply = server.http.post(f"/judge0/{key}/submissions?wait=true", json=as_judge0)
        assert reply.is_client_error and "isolation:gvisor" in reply.text
        assert admin.judge(**ECHO).isolation == "nsjail"

        places = {"redis_url": server.redis_url, "blob_url": server.data_dir / "blobs"}
        strong = {"isolation": "microvm", "languages": ["bash"], **places}
        with Process("-c", STAND_IN, "worker", "--alone", program=sys.executable, **strong):

            def rungs():
                return {each["isolation"]: each["languages"] for each in admin.health()["workers"]}

            wait_until(lambda: rungs().get("microvm") == ["bash"], 120)
            wait_until(lambda: server.redis.zscore(redis_keys.OFFERS, "isolation:gvisor"))
            admin.put_problem("echo", PROBLEM)
            first = held.judge(language="bash", source="cat", problem="echo")
            results = [first, *held.batch_results(held.submit_batch([ECHO] * 8))]
            results += admin.batch_results(admin.rejudge(submissions=[first.id]))
            results.append(admin.judge(**ECHO, min_isolation="microvm"))
            assert {(each.verdict, each.isolation) for each in results} == {("accepted", "microvm")}
            with pytest.raises(nsjudge.InvalidInput, match="has python with isolation:gvisor"):
                held.judge(language="python", source="")

            server.redis.delete(redis_keys.QUEUES)
            assert admin.hack("echo", first, "2").outcome == "unsuccessful"
            used = server.redis.smembers(redis_keys.QUEUES)
            assert used and all(b"isolation:gvisor" in name for name in used)

        waiting = held.submit(**ECHO)
        assert admin.judge(**ECHO).isolation == "nsjail"
        assert held.get(waiting).status == "queued"
        assert admin.health()["queue"]["unserved"] == ["bash and isolation:gvisor"]
