"""A submission over HTTP, from the POST to its deletion."""

import base64
import concurrent.futures
import gzip
import json
import uuid

import pytest

import nsjudge
from tests.support import SHARED, wait_until

ADD = {"language": "python", "source": "print(sum(map(int, input().split())))"}
SLEEPER = {"language": "bash", "source": "sleep 100", "limits": {"wall_seconds": 100}}


def post(server, body, query="wait=60", **options):
    return server.http.post(f"/v1/submissions?{query}", json=body, **options)


def events_of(response):
    blocks = [block for block in response.text.split("\n\n") if "data: " in block]
    return [dict(line.split(": ", 1) for line in block.split("\n")) for block in blocks]


@pytest.mark.extended
def test_reply_has_every_field_of_the_contract(server):
    tests = [{"name": "small", "stdin": "1 2\n", "expected": "3\n"}]
    reply = post(server, {**ADD, "language": "Python3", "tests": tests, "metadata": {"user": [7]}})

    result = reply.json()
    assert reply.status_code == 200
    assert reply.headers["Location"] == f"/v1/submissions/{result['id']}"
    assert {name: result[name] for name in ("status", "verdict", "score", "max_score")} == {
        "status": "finished", "verdict": "accepted", "score": 1, "max_score": 1,
    }  # fmt: skip
    assert (result["language"], result["metadata"], result["tests_total"]) == (
        "python",
        {"user": [7]},
        1,
    )
    assert (result["message"], result["failed_test"]) == (None, None)
    assert result["limits"] == {
        "cpu_seconds": 2,
        "wall_seconds": 5,
        "memory_mb": 256,
        "output_mb": 64,
        "processes": 64,
    }
    assert (
        result["created_at"] <= result["started_at"] <= result["finished_at"] < result["expires_at"]
    )
    (test,) = result["tests"]
    assert result["cpu_seconds"] == test["cpu_seconds"] > 0
    assert result["memory_mb"] == test["memory_mb"] > 0
    assert test.items() >= {
        "name": "small", "hidden": False, "verdict": "accepted", "score": 1, "exit_code": 0,
        "signal": None, "stdout": "3\n", "stderr": "", "truncated": False, "message": None,
    }.items()  # fmt: skip


def test_without_wait_it_is_queued_and_read_later(server):
    reply = post(server, {"language": "bash", "source": "echo hi"}, "")
    assert (reply.status_code, reply.json()["status"], reply.json()["verdict"]) == (
        202,
        "queued",
        None,
    )

    later = server.http.get(reply.headers["Location"], params={"wait": 60})
    assert (later.status_code, later.json()["verdict"]) == (200, "completed")


def test_library_and_client_give_the_same_records(server):
    submission = nsjudge.Submission(
        **ADD,
        tests=[nsjudge.Test(stdin=b"1 2", expected="3"), nsjudge.Test(stdin="1 1", expected="3")],
    )
    here, there = nsjudge.judge(submission), server.client.judge(submission)

    def essence(result):
        return (
            result.verdict,
            result.score,
            result.message,
            [(t.verdict, t.stdout, t.difference) for t in result.tests],
        )

    assert type(here) is type(there) is nsjudge.Result
    assert essence(here) == essence(there)
    assert there.message == 'test 2: line 1: expected "3", got "2"'


def test_one_compile_serves_a_hundred_tests_and_the_next_submission(server):
    source = '#include <stdio.h>\nint main() { int n; scanf("%d", &n); printf("%d", 2 * n); }'
    source += f" // {uuid.uuid4()}"
    tests = [{"stdin": str(n), "expected": str(2 * n + (n == 70))} for n in range(100)]

    first = server.client.judge(language="c", source=source, tests=tests)
    second = server.client.judge(language="c", source=source, tests=tests, stop_on_failure=True)

    assert (first.compile.cached, first.score, first.failed_test) == (False, 99, "71")
    assert (second.compile.cached, second.score) == (True, 70)
    assert [test.verdict for test in second.tests[70:72]] == ["wrong_answer", "skipped"]


def test_running_work_is_cancelled_and_its_worker_freed(server):
    reply = post(server, {**SLEEPER, "source": "sleep 100.31"}, "wait=0.2")
    url = reply.headers["Location"]
    assert reply.status_code == 202
    wait_until(lambda: server.processes("sleep 100.31"))
    assert server.http.get(url).json()["status"] == "running"
    assert server.http.get(url, params={"wait": 0.05}).status_code == 202

    cancelled = server.http.post(f"{url}/cancel").json()

    assert (cancelled["status"], cancelled["verdict"]) == ("cancelled", None)
    wait_until(lambda: not server.processes("sleep 100.31"))
    assert server.http.get(url).json() == cancelled


def test_cancel_leaves_a_result_alone_and_delete_removes_it(server):
    result = server.client.judge(language="bash", source="true")
    assert server.client.cancel(result) == result

    server.client.delete(result)

    assert server.http.get(f"/v1/submissions/{result.id}").json()["error"]["code"] == "not_found"
    assert not server.redis.keys(f"*{result.id}*")


def test_events_arrive_test_by_test_and_resume(server):
    tests = [{"stdin": "0"}, {"stdin": "0"}, {"stdin": "100"}]
    submitted = server.client.submit({**SLEEPER, "source": "sleep $(cat)", "tests": tests})
    stream = server.client.events(submitted)

    early = [next(stream) for _ in range(3)]
    assert [type(event) for event in early] == [
        nsjudge.CompileResult,
        nsjudge.TestResult,
        nsjudge.TestResult,
    ]
    assert server.client.get(submitted).status == "running"
    server.client.cancel(submitted)
    assert [event.status for event in stream] == ["cancelled"]

    done = server.client.judge(language="bash", source="echo 'a\n\ndata: b'", tests=[{}] * 3)
    url = f"/v1/submissions/{done.id}/events"
    resumed = events_of(server.http.get(url, headers={"Last-Event-ID": "2"}))
    assert [(event["event"], event["id"]) for event in resumed] == [
        ("test", "3"),
        ("result", "result"),
    ]
    assert json.loads(resumed[0]["data"])["stdout"] == "a\n\ndata: b\n"
    assert server.http.get(url, headers={"Last-Event-ID": "result"}).status_code == 204


def test_hidden_test_shows_only_verdict_and_usage_everywhere(server):
    tests = [{"stdin": "SECRET-INPUT", "expected": "SECRET-ANSWER", "hidden": True}]
    source = "import sys; text = input(); print(text); print(text, file=sys.stderr)"
    created = post(
        server, {"language": "python", "source": source, "tests": tests, "collect": ["*"]}
    )
    url = created.headers["Location"]

    views = [
        url,
        f"{url}?include=source",
        f"{url}/events",
        f"/v1/submissions?ids={created.json()['id']}",
    ]
    for text in (created.text, *(server.http.get(view).text for view in views)):
        assert "wrong_answer" in text
        assert "SECRET" not in text
    assert created.json()["tests"][0]["exit_code"] is None
    assert server.http.get(f"{url}?include=hidden").json()["tests"][0]["stderr"] == "SECRET-INPUT\n"


def test_bytes_survive_as_base64_in_waits_polls_and_events(server):
    raw = bytes(range(256))
    encoded = base64.b64encode(raw).decode()
    test = {"stdin": {"base64": encoded}, "expected": {"base64": encoded}}
    body = {"language": "bash", "source": "cat", "tests": [test], "checker": {"type": "exact"}}

    waited = post(server, body, "wait=60&encoding=base64")
    url = waited.headers["Location"]
    polled = server.http.get(f"{url}?encoding=base64").json()["tests"][0]
    streamed = json.loads(events_of(server.http.get(f"{url}/events?encoding=base64"))[1]["data"])

    assert waited.json()["verdict"] == "accepted"
    assert waited.json()["tests"][0]["stdout"] == polled["stdout"] == streamed["stdout"] == encoded
    plain = server.client.get(waited.json()["id"]).tests[0]
    assert (plain.stdout, plain.stdout_bytes) == (raw.decode(errors="replace"), raw)


def test_source_is_returned_on_request(server):
    result = server.client.judge(language="bash", source="true", files={"data": b"\xff"})
    assert "source" not in server.http.get(f"/v1/submissions/{result.id}").json()
    shown = server.client.get(result, include_source=True)
    assert (shown.source, shown.files) == ("true", {"data": {"base64": "/w=="}})


def test_list_filters_and_pages(server):
    mark = server.client.judge(language="bash", source="true").finished_at
    made = [server.client.judge(language="bash", source=f"exit {n % 2}").id for n in range(5)]

    def listed(**query):
        ids, cursor = [], {}
        while True:
            page = server.http.get(
                "/v1/submissions", params={"finished_after": mark, "limit": 2, **query, **cursor}
            ).json()
            ids += [result["id"] for result in page["submissions"]]
            if page["next_cursor"] is None:
                return ids
            cursor = {"cursor": page["next_cursor"]}

    assert listed() == made[::-1]
    assert listed(verdict="runtime_error") == [made[3], made[1]]
    assert listed(status="queued") == listed(problem="none") == []
    assert listed(ids=f"{made[0]},unknown,{made[2]}") == [made[0], made[2]]
    assert [len(result.tests) for result in server.client.submissions(ids=made[:1])] == [1]


def test_client_lists_any_number_of_ids(server):
    made = server.client.judge(language="bash", source="true")
    unknown = [str(uuid.uuid4()) for _ in range(300)]

    assert list(server.client.submissions(ids=[*unknown, made.id])) == [made]
    assert list(server.client.submissions(ids=[])) == []


def test_retry_with_the_same_key_makes_no_second_submission(server):
    headers = {"Idempotency-Key": str(uuid.uuid4())}
    body = {"language": "bash", "source": "echo $RANDOM$RANDOM"}
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        replies = list(pool.map(lambda _: post(server, body, headers=headers).json(), range(8)))

    assert len({(reply["id"], reply["tests"][0]["stdout"]) for reply in replies}) == 1
    other = post(server, {**body, "source": "true"}, headers=headers)
    assert (other.status_code, other.json()["error"]["code"]) == (409, "idempotency_key_reused")


def test_retry_of_a_finished_submission_shows_its_tests(server):
    submission, key = {"language": "bash", "source": "echo once"}, str(uuid.uuid4())
    finished = server.client.wait(server.client.submit(submission, idempotency_key=key))

    assert server.client.submit(submission, idempotency_key=key) == finished


@pytest.mark.parametrize(
    ("saved", "headers"),
    [
        (lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(), {}),
        (lambda text: text.encode("utf-16"), {}),
        (lambda text: gzip.compress(text.encode()), {"Content-Encoding": "gzip"}),
        (lambda text: iter([text[:9].encode(), text[9:].encode()]), {"Content-Type": "text/plain"}),
    ],
    ids=["byte-order mark", "UTF-16", "gzip", "chunked"],
)
def test_ordinary_ways_of_sending_a_body_just_work(server, saved, headers):
    text = json.dumps({"language": "bash", "source": "echo é"}, indent=1, ensure_ascii=False)
    reply = server.http.post("/v1/submissions?wait=60", content=saved(text), headers=headers)
    assert reply.json()["tests"][0]["stdout"] == "é\n"


def test_a_waiter_is_woken_and_does_not_poll(server):
    submitted = server.client.submit(SLEEPER)
    wait_until(lambda: server.client.get(submitted).status == "running")

    with server.redis.monitor() as monitor:
        server.client.get(submitted, wait_seconds=1.5)
        server.redis.echo("over")
        seen = iter(lambda: monitor.next_command()["command"], "ECHO over")
        reads = [
            command
            for command in seen
            if command.startswith(f"HMGET nsjudge:submission:{submitted.id}")
        ]

    server.client.cancel(submitted)
    assert len(reads) <= 4  # to find it, after subscribing, and when the time is up


@pytest.mark.extended
@pytest.mark.shared
def test_humaneval_references_run_to_a_clean_end(server):
    with gzip.open(SHARED / "corpus/humaneval.jsonl.gz") as lines:
        tasks = list(map(json.loads, lines))
    programs = [
        f"{t['prompt']}{t['canonical_solution']}\n{t['test']}\ncheck({t['entry_point']})\n"
        for t in tasks
    ]

    submitted = [
        server.client.submit(language="python", source=p, limits={"cpu_seconds": 10})
        for p in programs
    ]

    assert [server.client.wait(each).verdict for each in submitted] == ["completed"] * 164


def test_a_checker_that_makes_no_program_is_not_the_submitters_fault(server):
    checker = {"type": "program", "language": "python", "files": {"a.py": "", "b.py": ""}}

    result = server.client.judge(language="bash", source="", tests=[{}], checker=checker)

    assert (result.verdict, result.score) == ("judge_error", None)
    assert "the checker cannot be used" in result.message


def test_the_compile_event_comes_while_the_first_test_runs(server):
    source = "#include <unistd.h>\nint main(void) { pause(); }"
    submitted = server.client.submit(language="c", source=source, limits={"wall_seconds": 120})

    first = next(iter(server.client.events(submitted)))

    assert (first.ok, server.client.get(submitted).status) == (True, "running")
    server.client.cancel(submitted)
