"""What a result, a key or a body can take of Redis's memory and of the API's."""

import concurrent.futures
import json
import os
import threading

import pytest

import nsjudge
from nsjudge.service.batches import BatchService
from tests.support import wait_until
from tests.support.server import Server, peak_mb

pytestmark = pytest.mark.extended

QUICK = {"language": "bash", "source": "true"}
# In JSON each of these bytes takes six, and base64 adds to that.
ESCAPED = {"language": "bash", "source": r"printf '\377'; head -c 3000000 /dev/zero"}


@pytest.fixture(scope="module")
def site():
    with Server(languages=["bash"]) as server:
        yield server


def redis_bytes(server):
    keys = server.redis.keys("nsjudge:*")
    return sum(
        server.redis.memory_usage(key, samples=0) or 0 for key in keys if b"audit" not in key
    )


def test_a_result_with_thirty_hidden_tests_takes_under_8_kb_of_redis(site):
    site.client.put_problem("noisy", {"tests": [{"hidden": True, "stdin": "1"}] * 30})
    source = f"#{os.urandom(3000).hex()}\nhead -c 6000 /dev/urandom | base64"
    site.client.judge(language="bash", source=source, problem="noisy")
    before = redis_bytes(site)

    results = [
        site.client.judge(language="bash", source=f"#{n}{source}", problem="noisy")
        for n in range(3)
    ]

    each_bytes = (redis_bytes(site) - before) / 3
    print(f"{each_bytes:.0f} bytes for each")
    assert each_bytes < 8000
    whole = site.http.get(f"/v1/submissions/{results[0].id}?include=hidden,source").json()
    assert (whole["source"], len(whole["tests"][29]["stdout"]) > 8000) == (f"#0{source}", True)
    (again,) = site.client.batch_results(site.client.rejudge(submissions=[results[0].id]))
    assert again.verdict == "completed"


@pytest.mark.parametrize("collect", [[], ["*.bin"]])
def test_max_result_mb_counts_what_is_sent(collect):
    request = ESCAPED | {"tests": [{}] * 3, "keep_output_kb": 1024, "collect": collect}
    request["source"] = "head -c 500000 /dev/zero > a.bin" if collect else request["source"]
    with Server(languages=["bash"], max_result_mb=1) as server:
        reply = server.http.post("/v1/submissions?wait=60", json=request)

    assert reply.json()["tests"][0]["truncated"]
    assert len(reply.content) < 1.01 * 2**20


def test_a_hundred_readers_of_the_largest_result_keep_the_api_under_300_mb(site):
    result = site.client.judge(**ESCAPED, tests=[{}] * 3, keep_output_kb=16384)
    everyone = threading.Barrier(100)

    def read(_):
        everyone.wait(300)
        with site.http.stream("GET", f"/v1/submissions/{result.id}") as reply:
            return sum(map(len, reply.iter_raw()))

    with concurrent.futures.ThreadPoolExecutor(100) as pool:
        (size_bytes,) = set(pool.map(read, range(100)))

    api_mb = peak_mb(site.processes("nsjudge api")[-1])
    print(f"{size_bytes >> 20} MB each; the API's peak is {api_mb:.0f} MB")
    assert (15 << 20 < size_bytes < 17 << 20, api_mb < 300) == (True, True)


@pytest.mark.parametrize("args", [[[1] * 2_800_000], [1] * 2_800_000], ids=["a list", "many"])
def test_large_args_cost_the_api_little_memory(args):
    body = {"language": "python", "source": "f = len", "tests": [{"call": "f", "args": args}]}
    with Server(workers=0) as server:
        server.client.health()
        api = server.processes("nsjudge api")[-1]
        before_mb, before_seconds = peak_mb(api), api.cpu_times().user

        reply = server.http.post("/v1/submissions", content=json.dumps(body, separators=",:"))

        grown_mb = peak_mb(api) - before_mb
        print(f"{api.cpu_times().user - before_seconds:.2f} s and {grown_mb:.0f} MB")
        assert (reply.status_code, grown_mb < 150) == (202, True)


def test_batches_that_are_being_admitted_hold_up_no_other_body(site, monkeypatch):
    from nsjudge.api.app import create_app
    from nsjudge.service.core import Service
    from nsjudge.settings import Settings

    app = create_app(Service(Settings(redis_url=site.redis_url, data_dir=str(site.data_dir))))
    large = QUICK | {"tests": [{"stdin": "x" * 2_000_000}]}
    admitting, release, submit = threading.Event(), threading.Event(), BatchService.submit

    def slowly(*arguments):
        admitting.set()
        release.wait(60)
        return submit(*arguments)

    def post(path, body):
        return app.test_client().post(path, json=body).status_code

    monkeypatch.setattr(BatchService, "submit", slowly)
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        batches = [pool.submit(post, "/v1/batches", {"submissions": [large]}) for _ in range(3)]
        assert admitting.wait(60)
        status, waiting = post("/v1/submissions", large), [not each.done() for each in batches]
        release.set()

    assert (status, waiting, [each.result() for each in batches]) == (202, [True] * 3, [202] * 3)


def test_a_key_that_has_stored_its_fill_is_refused_until_it_deletes():
    with Server(languages=["bash"], max_stored_mb_per_key=1, blob_grace_seconds=1) as server:
        full, other = (nsjudge.Client(server.url, server.create_key(name)) for name in "ab")
        noisy = {
            "language": "bash",
            "source": "head -c 900000 /dev/urandom",
            "keep_output_kb": 1024,
        }
        large = full.judge(noisy)

        for attempt in (
            full.judge,
            lambda each: full.submit_batch([each]),
            lambda _: full.put_blob(b"x"),
        ):
            with pytest.raises(nsjudge.NsjudgeError, match="max_stored_mb_per_key"):
                attempt(QUICK)
        other.delete(other.judge(QUICK))
        full.delete(large)
        assert server.redis.hgetall("nsjudge:stored") == {}

        full.put_blob(os.urandom(1 << 20))
        assert server.redis.hvals("nsjudge:stored") == [b"1048576"]
        wait_until(lambda: not server.redis.exists("nsjudge:stored"))
        assert full.judge(QUICK).verdict == "completed"
