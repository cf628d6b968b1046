"""Input ten times past each limit is refused, by a server whose memory is capped.

The time is the API's own CPU time, which a busy machine does not change.
"""

import gzip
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


OVERSIZED = {
    "max_source_kb": lambda: json.dumps({"language": "bash", "source": "#" * (10 << 20)}).encode(),
    "max_tests": field("tests", lambda: [{"stdin": "1"}] * 50_000),
    "max_files": field("files", lambda: {f"f{n}": "" for n in range(2560)}),
    "100 levels": lambda: START + b'"metadata": ' + b"[" * 1000 + b"]" * 1000 + b"}",
    "4000000 JSON values": lambda: START + b'"tests": [' + b"{}," * 20_000_000 + b"{}]}",
    "65536": field("metadata", lambda: "x" * 655_360),
    "32768": field("tests", lambda: [{"argv": ["x" * 327_680]}]),
    "limit is 1000": field("groups", lambda: [{"name": str(n)} for n in range(10_000)]),
    "255 bytes": field("files", lambda: {"x" * 2550: ""}),
    "max_cpu_seconds": field("limits", lambda: {"cpu_seconds": 600}),
    "max_wall_seconds": field("limits", lambda: {"wall_seconds": 3000}),
    "max_memory_mb": field("limits", lambda: {"memory_mb": 40_960}),
    "max_output_mb": field("limits", lambda: {"output_mb": 10_240}),
    "max_processes": field("limits", lambda: {"processes": 10_240}),
    "max_result_mb": field("keep_output_kb", lambda: 163_840),
}


@pytest.mark.parametrize("limit", OVERSIZED)
def test_field_past_its_limit(promptly, limit):
    reply = promptly.http.post("/v1/submissions", content=OVERSIZED[limit]())
    assert reply.status_code in (400, 413)
    assert limit in reply.json()["error"]["message"]


def test_batch_past_its_limit(promptly):
    reply = promptly.http.post(
        "/v1/batches", content=b'{"submissions": [' + b"{}," * 10**6 + b"{}]}"
    )
    assert "max_batch_size" in reply.json()["error"]["message"]


@pytest.mark.parametrize(
    ("request_line", "size_mb", "limit"),
    [
        ("POST /v1/submissions", 640, "max_body_mb"),
        (f"PUT /v1/blobs/{'0' * 64}", 10_240, "max_blob_mb"),
    ],
)
def test_body_is_refused_from_its_length_alone(promptly, request_line, size_mb, limit):
    head = f"{request_line} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/zip\r\n"
    with socket.create_connection(
        ("127.0.0.1", promptly.http.base_url.port), timeout=60
    ) as connection:
        connection.sendall(f"{head}Content-Length: {size_mb << 20}\r\n\r\n".encode())
        reply = connection.makefile("rb")
        assert b" 413 " in reply.readline()
        assert any(limit.encode() in line for line in reply)


def test_body_without_a_length_is_refused_while_it_streams(promptly):
    reply = promptly.http.post("/v1/submissions", content=(b" " * (1 << 20) for _ in range(640)))
    assert (reply.status_code, reply.json()["error"]["code"]) == (413, "too_large")


def test_gzip_is_limited_by_what_it_unpacks_to(promptly):
    bomb = gzip.compress(b" " * (16 << 20), zlib.Z_BEST_SPEED) * 40
    reply = promptly.http.post(
        "/v1/submissions", content=bomb, headers={"Content-Encoding": "gzip"}
    )
    assert "max_body_mb" in reply.json()["error"]["message"]


@pytest.mark.parametrize("is_chunked", [False, True])
def test_a_reply_says_so_when_the_connection_will_not_be_kept(capped, is_chunked):
    body = START + b'"metadata": 1' + b" " * (1 << 20) + b"}"

    def connection_after(path):
        reply = capped.http.post(path, content=iter([body]) if is_chunked else body)
        return reply.status_code, reply.headers["Connection"]

    assert connection_after("/v1/nowhere") == (404, "close")
    assert connection_after("/v1/submissions") == (202, "keep-alive")


def test_what_contests_really_use_is_within_the_limits(capped):
    tests = [{"stdin": "x" * 30_000, "expected": str(n)} for n in range(2000)]
    body = {"language": "bash", "source": "true", "tests": tests, "limits": {"memory_mb": 2048}}
    assert capped.http.post("/v1/submissions", json=body).json()["tests_total"] == 2000
