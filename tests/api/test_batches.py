"""Batches, stored problems, rejudges and blobs."""

import hashlib
import io
import json
import os
import uuid
import zipfile

import pytest

import nsjudge
from tests.support import wait_until
from tests.support.server import Server

DOUBLE = {
    "tests": [
        {"name": "sample", "stdin": "1", "expected": "2"},
        {
            "name": "secret",
            "stdin": "70707",
            "expected": "141414",
            "hidden": True,
            "groups": ["large"],
        },
    ],
    "groups": [{"name": "large", "points": 9}],
    "limits": {"cpu_seconds": 1},
}
RIGHT = {"language": "python", "source": "print(2 * int(input()))"}


@pytest.fixture
def name():
    return f"problem-{uuid.uuid4()}"


def test_results_stream_in_input_order_with_an_error_row(server):
    items = [
        {"language": "python", "source": f"import time; time.sleep({0.3 * (n == 0)}); print({n})"}
        for n in range(40)
    ]
    items[7] = {"language": "none", "source": ""}

    created = server.http.post("/v1/batches", json={"submissions": items})
    rows = list(
        map(json.loads, server.http.get(f"{created.headers['Location']}/results").text.splitlines())
    )

    assert (created.status_code, created.json()["total"]) == (202, 40)
    assert [row["index"] for row in rows] == list(range(40))
    assert rows.pop(7)["error"]["code"] == "unknown_language"
    assert [row["tests"][0]["stdout"] for row in rows] == [f"{n}\n" for n in range(40) if n != 7]
    batch = server.client.batch(created.json()["id"], wait_seconds=60)
    assert (batch.status, batch.finished, batch.invalid, batch.verdicts) == (
        "finished",
        40,
        1,
        {"completed": 39},
    )
    assert server.client.get(rows[0]["id"]).batch == batch.id
    assert [r.tests[0].stdout for r in server.client.batch_results(batch, start=38)] == [
        "38\n",
        "39\n",
    ]


def test_batch_is_spread_over_the_workers_and_cancelled_whole(server):
    wait_until(lambda: len(server.client.health()["workers"]) == 2)
    sleeper = {"language": "bash", "source": "sleep 100.47", "limits": {"wall_seconds": 100}}
    batch = server.client.submit_batch([sleeper] * 500)
    wait_until(lambda: len(server.processes("sleep 100.47")) == 2)

    cancelled = server.client.cancel_batch(batch)

    assert (cancelled.status, cancelled.verdicts) == ("cancelled", {"cancelled": 500})
    wait_until(lambda: not server.processes("sleep 100.47"))
    assert server.client.judge(language="bash", source="true").verdict == "completed"


def test_items_of_a_chunk_see_nothing_of_each_other(server):
    source = "import os; print(sorted(os.listdir('/program')), os.listdir('/tmp')); open('/tmp/left', 'w')"
    items = [{"language": "python", "source": source, "files": {f"{n}.txt": ""}} for n in range(24)]
    results = server.client.batch_results(server.client.submit_batch(items))
    assert [r.tests[0].stdout for r in results] == [
        f"['{n}.txt', 'main.py'] []\n" for n in range(24)
    ]


@pytest.mark.extended
def test_batch_is_admitted_once_and_refused_whole_over_its_cap():
    with Server(workers=0, max_batched_per_key=10) as server:
        client = nsjudge.Client(server.url, server.create_key(), retry_seconds=0)
        first = client.submit_batch([RIGHT] * 6, idempotency_key="one")
        assert client.submit_batch([RIGHT] * 6, idempotency_key="one").id == first.id

        with pytest.raises(nsjudge.Unavailable, match="more than 10 unfinished"):
            client.submit_batch([RIGHT] * 6)

        assert len(list(client.submissions())) == 6
        assert client.submit_batch([]).status == "finished"


def test_stored_problem_judges_by_version_and_hides_its_secrets(server, name):
    client = server.client
    assert client.put_problem(name, DOUBLE).version == 1
    assert client.put_problem(name, {"tests": [{"stdin": "1", "expected": "3"}]}).version == 2

    latest, first = (
        client.judge(**RIGHT, problem=name),
        client.judge(**RIGHT, problem=name, problem_version=1),
    )

    assert (latest.problem, latest.problem_version, latest.verdict) == (name, 2, "wrong_answer")
    assert (first.problem_version, first.verdict, first.score, first.limits.cpu_seconds) == (
        1,
        "accepted",
        10,
        1,
    )
    assert [test.stdout for test in first.tests] == ["2\n", None]
    assert "70707" not in str(client.problem(name, 1))
    assert "70707" in str(client.problem(name, 1, include_hidden=True))
    assert b"70707" not in b"".join(server.redis.hvals(f"nsjudge:submission:{first.id}")).replace(
        b"141414", b""
    )
    assert [info.version for info in client.problems() if info.name == name] == [2]

    client.delete_problem(name)
    assert client.get(first) == first
    assert client.put_problem(name, DOUBLE).version == 3


def test_what_an_interactor_knows_is_not_shown_even_for_a_sample(server, name):
    interactor = {"language": "python", "source": "secret = 70707"}
    server.client.put_problem(name, {"tests": [{"stdin": "70707"}], "interactor": interactor})
    assert "70707" not in str(server.client.problem(name))


def test_samples_and_custom_input(server, name):
    server.client.put_problem(name, DOUBLE)

    def names(**more):
        return [
            (test.name, test.verdict)
            for test in server.client.judge(**RIGHT, problem=name, **more).tests
        ]

    assert names(only="samples") == [("sample", "accepted")]
    assert names(only=["large"]) == [("secret", "accepted")]
    assert names(tests=[{"stdin": "4"}]) == [("1", "completed")]
    for refused in ({"limits": {}}, {"checker": {}}, {"only": ["none"]}):
        with pytest.raises(nsjudge.InvalidInput, match=next(iter(refused))):
            names(**refused)


def test_rejudge_makes_new_submissions_that_point_to_the_old(server, name):
    client = server.client
    client.put_problem(name, {"tests": [{"stdin": "2", "expected": "4"}]})
    square = {
        "language": "python",
        "source": "print(int(input()) ** 2)",
        "problem": name,
        "metadata": "square",
    }
    olds = [client.judge(**RIGHT, problem=name, metadata="double"), client.judge(square)]
    client.put_problem(name, DOUBLE)

    news = list(client.batch_results(client.rejudge(problem=name)))

    assert [
        (r.rejudge_of, r.previous_verdict, r.metadata, r.priority, r.problem_version) for r in news
    ] == [(old.id, "accepted", old.metadata, "low", 2) for old in olds]
    assert [(r.verdict, r.score) for r in news] == [("accepted", 10), ("wrong_answer", 0)]
    assert [client.get(old) for old in olds] == olds
    again = list(client.batch_results(client.rejudge(problem=name)))
    assert [result.rejudge_of for result in again] == [result.id for result in news]
    by_id = client.rejudge(submissions=[olds[0].id, "gone"])
    assert (by_id.total, by_id.expired) == (1, 1)


def test_blob_is_verified_and_then_named_by_hash(server):
    content = os.urandom(1000)
    digest = hashlib.sha256(content).hexdigest()
    url = f"/v1/blobs/{digest}"

    assert server.http.put(url, content=content[1:]).json()["error"]["code"] == "hash_mismatch"
    assert server.http.head(url).status_code == 404
    assert server.http.put(url, content=content).json() == {"blob": digest, "size_bytes": 1000}

    assert server.http.get(url).content == content
    tests = [{"stdin": {"blob": digest}, "expected": f"{digest} -"}]
    assert (
        server.client.judge(language="bash", source="sha256sum", tests=tests).verdict == "accepted"
    )


@pytest.mark.extended
def test_big_data_is_uploaded_once_and_stays_out_of_redis(server):
    content = os.urandom(5 << 20).hex()
    submission = {
        "language": "bash",
        "source": "cat",
        "tests": [{"stdin": content, "expected": content}],
        "keep_output_kb": 4096,
    }
    methods = []
    with nsjudge.Client(server.url) as client:
        client._http._http.event_hooks["request"] = [lambda request: methods.append(request.method)]
        results = [client.judge(submission) for _ in range(2)]
    results.append(
        server.client.wait(server.http.post("/v1/submissions", json=submission).json()["id"])
    )

    assert methods.count("PUT") == 1
    for result in results:
        assert (result.verdict, result.tests[0].stdout) == ("accepted", content[: 4 << 20])
        assert server.redis.memory_usage(f"nsjudge:submission:{result.id}") < 20_000
    assert (
        len(list(server.data_dir.glob(f"blobs/*/{hashlib.sha256(content.encode()).hexdigest()}")))
        == 1
    )


def test_damaged_blob_is_our_failure_and_heals_on_the_next_upload(server):
    content = os.urandom(300_000)
    blob = server.client.put_blob(content)
    (stored,) = server.data_dir.glob(f"blobs/*/{blob.blob}")
    stored.write_bytes(content[::-1])
    submission = {
        "language": "bash",
        "source": "wc -c",
        "tests": [{"stdin": content, "expected": "300000"}],
    }

    damaged = server.client.judge(submission)

    assert (damaged.verdict, damaged.score) == ("judge_error", None)
    assert "damaged" in damaged.message
    assert server.client.judge(submission).verdict == "accepted"


def test_result_whose_output_is_lost_is_an_error_and_the_rest_can_be_read(server):
    large = {"language": "bash", "source": "base64 /dev/urandom | head -c 300000"}
    batch = server.client.submit_batch([{**large, "keep_output_kb": 300}, RIGHT])
    first, second = server.client.batch_results(batch)
    digest = server.redis.hget(f"nsjudge:submission:{first.id}", "tests_blob").decode()
    (stored,) = server.data_dir.glob(f"blobs/*/{digest}")
    stored.unlink()
    try:
        with pytest.raises(nsjudge.InvalidInput, match="missing in the blob store"):
            list(server.client.events(first))
        assert server.http.get(f"/v1/batches/{batch.id}/results").text.count("\n") == 2
        lost, kept = server.client.batch_results(batch)
        assert (lost.code, kept) == ("blob_lost", second)
        listed = server.client.submissions(ids=[first.id, second.id])
        assert [(r.verdict, len(r.tests)) for r in listed] == [
            (first.verdict, 0),
            (second.verdict, 1),
        ]
    finally:
        server.client.delete(first)


def zipped(files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as package:
        for path, text in files.items():
            package.writestr(f"wrapper/{path}", text)
    return archive.getvalue()


KATTIS = {
    "problem.yaml": "name: Double\n",
    "data/sample/1.in": "1\n",
    "data/sample/1.ans": "2\n",
    "data/secret/1.in": "70707\n",
    "data/secret/1.ans": "141414\n",
    "submissions/accepted/slow.py": f"import time\nwhile time.process_time() < 0.25: pass\n{RIGHT['source']}",
}


def test_zipped_package_gets_its_time_limit_from_the_jury_solutions(server, name):
    reply = server.http.put(
        f"/v1/problems/{name}", content=zipped(KATTIS), headers={"Content-Type": "application/zip"}
    )
    assert (reply.status_code, reply.json()["title"], reply.json()["tests_total"]) == (
        201,
        "Double",
        2,
    )

    result = server.client.judge(**RIGHT, problem=name)

    assert (result.verdict, result.limits.cpu_seconds) == ("accepted", 2)
    assert [test.hidden for test in result.tests] == [False, True]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b"PK but no more", "zip"),
        (zipped({k: v for k, v in KATTIS.items() if k != "data/secret/1.ans"}), "secret/1"),
    ],
    ids=["not a zip", "an answer is missing"],
)
def test_bad_package_is_named_and_nothing_is_stored(server, name, body, words):
    reply = server.http.put(
        f"/v1/problems/{name}", content=body, headers={"Content-Type": "application/zip"}
    )

    assert reply.status_code == 400
    assert words in reply.json()["error"]["message"]
    assert "/proc" not in reply.text
    assert server.http.get(f"/v1/problems/{name}").status_code == 404
