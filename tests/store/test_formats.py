"""What a release stored opens in every later one.

A format-N.json here is never changed. `python -m tests.store.test_formats` writes the sample of
a new format.
"""

import base64
import json
from pathlib import Path

import pytest

import nsjudge
from nsjudge.store.database import FORMAT
from nsjudge.store.submission_record import COMPRESSED_FORMAT as NEWEST
from tests.support import holds
from tests.support.server import Server

SAMPLES = sorted(Path(__file__).parent.glob("format-*.json"))
DOUBLE = {"language": "bash", "source": "echo $((2 * $(head -n 1)))", "metadata": {"user": 7}}
PROBLEM = {
    "tests": [
        {"name": "sample", "stdin": "1", "expected": "2"},
        {"stdin": "21" + "\n" * 1100, "expected": "42", "hidden": True, "groups": ["large"]},
    ],
    "groups": [{"name": "large", "points": 9, "scoring": "all"}],
}
# The request is compressed in Redis, and the tests in a blob.
BULKY = {"source": DOUBLE["source"] + "; seq 3000 >&2 #" + "-" * 2000}
_TRANSIENT = (
    "rq:worker",
    *(
        f"nsjudge:{name}"
        for name in ("work", "rate", "swept", "offers", "unserved", "blobs:store", "probe")
    ),
)


def _text(value):
    return value.decode("latin-1")


def _dump(redis, key):
    kind = redis.type(key).decode()
    read = {
        "string": lambda: _text(redis.get(key)),
        "hash": lambda: {_text(name): _text(value) for name, value in redis.hgetall(key).items()},
        "list": lambda: list(map(_text, redis.lrange(key, 0, -1))),
        "set": lambda: sorted(map(_text, redis.smembers(key))),
        "zset": lambda: {
            _text(name): score for name, score in redis.zrange(key, 0, -1, withscores=True)
        },
    }
    return [kind, read[kind]()]


def _restore(changes, key, kind, value):
    if kind == "string":
        changes.set(key, value.encode("latin-1"))
    elif kind == "hash":
        changes.hset(key, mapping={name: item.encode("latin-1") for name, item in value.items()})
    elif kind == "zset":
        changes.zadd(key, value)
    else:
        (changes.rpush if kind == "list" else changes.sadd)(key, *value)


def _rows(server, path, key):
    reply = server.http.get(path, headers={"Authorization": f"Bearer {key}"})
    return list(map(json.loads, reply.text.splitlines()))


def write_sample():
    with Server(workers=0, result_ttl_seconds=10**9, blob_grace_seconds=10**9) as server:
        key = server.create_key("site", "--role", "admin")
        client = nsjudge.Client(server.url, key)
        client.put_problem("double", PROBLEM)
        with server.add_worker(languages=["bash"]):
            finished = client.judge(DOUBLE | BULKY | {"problem": "double"}).id
            batch = client.submit_batch([DOUBLE | {"tests": [{"stdin": "4", "expected": "9"}]}, {}])
            list(client.batch_results(batch))
        queued = client.submit(DOUBLE | {"problem": "double"}).id
        paths = [f"/v1/submissions/{finished}?include=hidden,source", f"/v1/batches/{batch.id}"]
        paths += [f"/v1/batches/{batch.id}/results", "/v1/problems/double?include=hidden"]
        names = [
            name
            for name in sorted(map(_text, server.redis.keys()))
            if not name.startswith(_TRANSIENT)
        ]
        sample = {
            "key": key,
            "queued": queued,
            "replies": {path: _rows(server, path, key) for path in paths},
            "redis": {name: _dump(server.redis, name) for name in names},
            "blobs": {
                str(path.relative_to(server.data_dir)): base64.b64encode(path.read_bytes()).decode()
                for path in sorted(server.data_dir.glob("blobs/??/" + "?" * 64))
            },
        }
    with Path(__file__).with_name(f"format-{NEWEST}.json").open("x") as file:
        json.dump(sample, file, indent=1)


def test_there_is_a_sample_of_the_current_format():
    assert SAMPLES[-1].name == f"format-{NEWEST}.json"


@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.stem)
def test_stored_sample_opens_whole_and_its_queued_work_is_judged(path):
    sample = json.loads(path.read_text())
    with Server(workers=0) as server:
        for name, content in sample["blobs"].items():
            (server.data_dir / name).parent.mkdir(parents=True, exist_ok=True)
            (server.data_dir / name).write_bytes(base64.b64decode(content))
        with server.redis.pipeline() as changes:
            for key, (kind, value) in sample["redis"].items():
                _restore(changes, key, kind, value)
            changes.execute()

        for url, then in sample["replies"].items():
            assert holds(_rows(server, url, sample["key"]), then), url
        (finished,) = _rows(server, next(iter(sample["replies"])), sample["key"])
        assert finished["tests_done"] == len(finished["tests"]) == 2
        with server.add_worker(languages=["bash"]):
            result = nsjudge.Client(server.url, sample["key"]).wait(sample["queued"])
        assert (result.verdict, result.score, result.metadata) == ("accepted", 10, {"user": 7})


@pytest.mark.extended
def test_worker_leaves_alone_what_it_cannot_read_and_says_so():
    with Server(workers=0) as server:
        newer, extended = (server.client.submit(DOUBLE) for _ in range(2))
        key = f"nsjudge:submission:{newer.id}"
        server.redis.hset(key, "format", NEWEST + 1)
        server.redis.sadd("nsjudge:queues", f"nsjudge.v{NEWEST + 1}.normal.bash")
        server.redis.hset(
            f"nsjudge:submission:{extended.id}", "request", json.dumps(DOUBLE | {"new_field": 1})
        )
        before = server.redis.hgetall(key)

        with server.add_worker(languages=["bash"]) as worker:
            assert (
                f"format {NEWEST + 1}" in worker.wait_for("left a job for a newer worker")["reason"]
            )
            assert "new_field" in worker.wait_for("left a submission for another worker")["reason"]
            worker.wait_for(f"leaving records of format v{NEWEST + 1} to newer workers")
            assert server.client.judge(language="bash", source="true").verdict == "completed"
            assert server.redis.hgetall(key) == before
            assert not server.client.get(extended).is_final
            assert (
                server.http.get(f"/v1/submissions/{newer.id}").json()["error"]["code"]
                == "newer_format"
            )

            server.redis.hset(key, "format", FORMAT)  # as it is to a worker that can read it
            assert server.client.wait(newer).status == "finished"


if __name__ == "__main__":
    write_sample()
