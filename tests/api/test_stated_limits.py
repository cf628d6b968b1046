"""Input ten times past each limit is refused, by a server whose memory is capped.

The time is the API's own CPU time, which a busy machine does not change.
"""

import gzip
import http.client
import json
import resource
import socket
import zlib

import pytest

from tests.support.server import Server

MEMORY_CAP_BYTES = 1 << 30
START = b'{"language": "bash", "source": "true", '


@pytest.fixture(scope="module")
def capped():
    with Server(workers=0) as server:
        server.http.get("/v1/languages")
        server.api = server.processes("nsjudge api")[-1]
        server.api.rlimit(resource.RLIMIT_DATA, (MEMORY_CAP_BYTES, MEMORY_CAP_BYTES))
        yield server


@pytest.fixture
def promptly(capped):
    before = sum(capped.api.cpu_times()[:2])
    yield capped
    assert sum(capped.api.cpu_times()[:2]) - before < 1
    assert capped.http.get("/v1/health/live").status_code == 200


def field(name, value):
    return lambda: START + json.dumps({name: value()}).encode()[1:]


def assert_refused(reply, status, code, message):
    error = reply.json()["error"]
    assert (reply.status_code, error["code"], error["message"]) == (status, code, message)


# A body, and the status, code and message that refuse it.
OVERSIZED = {
    "source": (
        lambda: json.dumps({"language": "bash", "source": "#" * (10 << 20)}).encode(),
        (400, "limit_too_large", "source: 10240 kB is over the limit of 1024 kB (max_source_kb)"),
    ),
    "tests": (
        field("tests", lambda: [{"stdin": "1"}] * 50_000),
        (400, "limit_too_large", "tests: a count of 50000 is over the limit of 5000 (max_tests)"),
    ),
    "files": (
        field("files", lambda: {f"f{n}": "" for n in range(2560)}),
        (400, "limit_too_large", "files: a count of 2560 is over the limit of 256 (max_files)"),
    ),
    "nesting": (
        lambda: START + b'"metadata": ' + b"[" * 200_000 + b"]" * 200_000 + b"}",
        (413, "too_large", "the body is nested more than 100 levels deep"),
    ),
    "JSON values": (
        lambda: START + b'"tests": [' + b"{}," * 20_000_000 + b"{}]}",
        (413, "too_large", "the body holds more than 4000000 JSON values"),
    ),
    "metadata": (
        field("metadata", lambda: "x" * 655_360),
        (400, "limit_too_large", "metadata: 655362 bytes is over the limit of 65536"),
    ),
    "argv": (
        field("tests", lambda: [{"argv": ["x" * 327_680]}]),
        (400, "limit_too_large", "tests[0].argv: 327681 bytes is over the limit of 32768"),
    ),
    "groups": (
        field("groups", lambda: [{"name": str(n)} for n in range(10_000)]),
        (400, "invalid_request", "groups: has 10000 items; the limit is 1000"),
    ),
    "file name": (
        field("files", lambda: {"x" * 2550: ""}),
        (
            400,
            "invalid_file_name",
            f"files: the name '{'x' * 100}' is longer than 255 bytes or 16 folders",
        ),
    ),
    "kept output": (
        field("keep_output_kb", lambda: 163_840),
        (
            400,
            "limit_too_large",
            "keep_output_kb: 163840 is over the limit of 16384 (max_result_mb)",
        ),
    ),
}
CEILINGS = {
    "cpu_seconds": 60,
    "wall_seconds": 300,
    "memory_mb": 4096,
    "output_mb": 1024,
    "processes": 1024,
}
BODY_TOO_LARGE = "the body is over the limit of 64 MB (max_body_mb)"


@pytest.mark.parametrize("name", OVERSIZED)
def test_field_past_its_limit(promptly, name):
    body, refusal = OVERSIZED[name]
    assert_refused(promptly.http.post("/v1/submissions", content=body()), *refusal)


@pytest.mark.parametrize(("name", "most"), CEILINGS.items())
def test_a_limit_may_reach_its_ceiling_and_not_pass_it(promptly, name, most):
    def submit(value):
        body = {"language": "bash", "source": "true", "limits": {name: value}}
        return promptly.http.post("/v1/submissions", json=body)

    assert submit(most).status_code == 202
    for value in (most + 1, most * 10):
        message = f"limits.{name}: {value} is over the limit of {most} (max_{name})"
        assert_refused(submit(value), 400, "limit_too_large", message)


def test_batch_past_its_limit(promptly):
    reply = promptly.http.post(
        "/v1/batches", content=b'{"submissions": [' + b"{}," * 10**6 + b"{}]}"
    )
    message = "submissions: a count of 1000001 is over the limit of 100000 (max_batch_size)"
    assert_refused(reply, 400, "limit_too_large", message)


@pytest.mark.parametrize(
    ("request_line", "size_mb", "message"),
    [
        ("POST /v1/submissions", 640, BODY_TOO_LARGE),
        (
            f"PUT /v1/blobs/{'0' * 64}",
            10_240,
            "the body is over the limit of 1024 MB (max_blob_mb)",
        ),
    ],
)
def test_body_is_refused_from_its_length_alone(promptly, request_line, size_mb, message):
    head = f"{request_line} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/zip\r\n"
    with socket.create_connection(
        ("127.0.0.1", promptly.http.base_url.port), timeout=60
    ) as connection:
        connection.sendall(f"{head}Content-Length: {size_mb << 20}\r\n\r\n".encode())
        reply = http.client.HTTPResponse(connection)
        reply.begin()
        error = json.load(reply)["error"]
    assert (reply.status, error["code"], error["message"]) == (413, "too_large", message)


def test_body_without_a_length_is_refused_while_it_streams(promptly):
    reply = promptly.http.post("/v1/submissions", content=(b" " * (1 << 20) for _ in range(640)))
    assert_refused(reply, 413, "too_large", BODY_TOO_LARGE)


def test_gzip_is_limited_by_what_it_unpacks_to(promptly):
    bomb = gzip.compress(b" " * (16 << 20), zlib.Z_BEST_SPEED) * 40
    reply = promptly.http.post(
        "/v1/submissions", content=bomb, headers={"Content-Encoding": "gzip"}
    )
    assert_refused(reply, 413, "too_large", BODY_TOO_LARGE)


@pytest.mark.parametrize("is_chunked", [False, True])
def test_a_reply_says_so_when_the_connection_will_not_be_kept(capped, is_chunked):
    body = START + b'"metadata": 1' + b" " * (1 << 20) + b"}"

    def connection_after(path):
        reply = capped.http.post(path, content=iter([body]) if is_chunked else body)
        return reply.status_code, reply.headers["Connection"]

    assert connection_after("/v1/nowhere") == (404, "close")
    assert connection_after("/v1/submissions") == (202, "keep-alive")


@pytest.mark.extended
def test_what_contests_really_use_is_within_the_limits(capped):
    tests = [{"stdin": "x" * 30_000, "expected": str(n)} for n in range(2000)]
    body = {"language": "bash", "source": "true", "tests": tests, "limits": {"memory_mb": 2048}}
    assert capped.http.post("/v1/submissions", json=body).json()["tests_total"] == 2000
