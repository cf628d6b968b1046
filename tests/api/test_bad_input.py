"""Bad input gets the contract's error, naming the cause."""

import json

import pytest

GOOD = {"language": "python", "source": "pass"}
DEEP = json.loads("[" * 150 + "]" * 150)


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        ({"language": "cobol-2099"}, "unknown_language", "python"),
        ({"language": None}, "invalid_request", "language: must not be null"),
        ({"environment": "none"}, "unknown_environment", "numpy"),
        ({"source": None}, "invalid_request", "source: is required"),
        ({"source": 7}, "invalid_request", "base64"),
        ({"source": {"base64": "a"}}, "invalid_request", "source: is not valid base64"),
        ({"source": {"base64": "\x85"}}, "invalid_request", "source: is not valid base64"),
        ({"source": {"blob": "0" * 64}}, "unknown_blob", "PUT /v1/blobs/"),
        ({"limit": {}}, "unknown_field", "did you mean limits?"),
        ({"limits": {"cpu_second": 1}}, "unknown_field", "limits.cpu_second"),
        (
            {"limits": {"cpu_seconds": -1}},
            "invalid_request",
            "limits.cpu_seconds: must be at least",
        ),
        ({"limits": {"cpu_seconds": "2"}}, "invalid_request", "must be a number"),
        ({"limits": {"memory_mb": 10**6}}, "limit_too_large", "4096 (max_memory_mb)"),
        ({"limits": {"memory_mb": 10**400}}, "invalid_request", "finite"),
        ({"limits": {"processes": True}}, "invalid_request", "whole number"),
        ({"files": {"../up.py": ""}}, "invalid_file_name", "leaves the folder"),
        ({"files": {"/etc/passwd": ""}}, "invalid_file_name", "leaves the folder"),
        ({"files": {"a\0b": ""}}, "invalid_file_name", "control character"),
        ({"files": {"-rf": ""}}, "invalid_file_name", "option"),
        ({"files": {"a": "", "a/b": ""}}, "invalid_file_name", "both a file and a folder"),
        ({"tests": {}}, "invalid_request", "tests: must be a list"),
        ({"tests": [{}, {"points": -1}]}, "invalid_request", "tests[1].points"),
        ({"tests": [{"argv": ["a\0"]}]}, "invalid_request", "tests[0].argv[0]"),
        ({"tests": [{"groups": ["none"]}]}, "invalid_request", "no group 'none'"),
        ({"tests": [{"call": "f", "code": "x"}]}, "invalid_request", "more than one"),
        ({"tests": [{"call": "f", "args": [{"$set": 1}]}]}, "invalid_request", "$set"),
        ({"language": "c", "tests": [{"call": "f"}]}, "unsupported_test", "c has no call tests"),
        ({"checker": {"type": "fuzzy"}}, "invalid_request", "tokens, lines, exact"),
        (
            {"checker": {"type": "program", "language": "no", "source": ""}},
            "unknown_language",
            "checker.language",
        ),
        ({"language": "c", "flags": ["-fplugin=x"]}, "flag_not_allowed", "-fplugin=x"),
        ({"priority": "urgent"}, "invalid_request", "high, normal, low"),
        ({"problem": "absent"}, "unknown_problem", "'absent'"),
        ({"only": "samples"}, "invalid_request", "needs `problem`"),
        ({"callback_url": "http://127.0.0.1/"}, "callback_not_allowed", "callback_hosts"),
        ({"metadata": DEEP}, "invalid_request", "100 levels"),
        ({"metadata": "x" * 70_000}, "limit_too_large", "65536"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_field_at_fault_is_named(server, change, code, words):
    reply = server.http.post("/v1/submissions", json=GOOD | change)

    error = reply.json()["error"]
    assert (reply.status_code, error["code"]) == (400, code)
    assert words in error["message"]
    assert error.keys() == {"code", "message", "fields"}


@pytest.mark.extended
def test_checking_of_files_ends_at_the_first_fault(server):
    tests = [{"files": dict.fromkeys(map(str, range(200_000)), 1)}]
    reply = server.http.post("/v1/submissions", json=GOOD | {"tests": tests})
    assert list(reply.json()["error"]["fields"]) == ["tests[0].files.0"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"files": {"main.py": ""}}, "the name that `source` gets"),
        ({"source": None, "files": {"a.py": "", "b.py": ""}}, "say which"),
    ],
)
def test_files_that_make_no_program_are_the_submitters_fault(server, change, words):
    result = server.client.judge(GOOD | change)
    assert (result.verdict, result.score) == ("compile_error", 0)
    assert words in result.message


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"[]",
        b"null",
        b"\xff\xfd",
        b'{"language": "\\ud800"}',
        b'{"a": NaN}',
        b'{"a": 1e999}',
        b"[" * 100_000,
    ],
    ids=lambda body: repr(body[:20]),
)
def test_broken_json_is_no_server_error(server, body):
    reply = server.http.post("/v1/submissions", content=body)
    assert reply.status_code in (400, 413)
    assert "the body" in reply.json()["error"]["message"]


@pytest.mark.parametrize(
    ("method", "path", "status", "words"),
    [
        ("GET", "/v1/submissions/none", 404, "no such submission"),
        ("GET", "/v1/submissions/none?wait=301", 400, "from 0 to 300"),
        ("GET", "/v1/submissions/none?wait=nan", 400, "wait"),
        ("GET", "/v1/submissions?include=all", 400, "hidden, source"),
        ("GET", "/v1/submissions?staus=queued", 400, "staus"),
        ("GET", "/v1/submissions?finished_after=yesterday", 400, "finished_after"),
        ("GET", "/v1/submissions?cursor=x", 400, "next_cursor"),
        ("GET", "/v1/submissions?cursor=1%0A", 400, "next_cursor"),
        ("GET", "/v1/batches/none", 404, "no such batch"),
        ("PUT", "/v1/blobs/abc", 400, "SHA-256"),
        ("PUT", "/v1/problems/a%20b", 400, "name must match"),
        ("PUT", "/v1/submissions", 405, "method not allowed"),
        ("GET", "/v2", 404, "not found"),
    ],
)
def test_bad_routes_and_queries_get_json_errors(server, method, path, status, words):
    reply = server.http.request(method, path)
    assert reply.status_code == status
    assert words in reply.json()["error"]["message"]


def test_a_mistyped_language_in_a_problem_is_warned_of(server):
    limits = {"cpu_seconds": 5}
    problem = {"tests": [{"expected": "1"}], "language_limits": {"pyhton": limits, "Java": limits}}

    (warning,) = server.http.put("/v1/problems/mistyped", json=problem).json()["warnings"]

    assert ("language_limits" in warning, "pyhton" in warning) == (True, True)
