"""Judge0's submissions: fields, statuses, files and errors."""

import base64
import io
import json
import re
import stat
import uuid
import zipfile
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from nsjudge.api.adapters.judge0 import callback
from nsjudge.records import CompileResult, Result, Verdict
from tests.support import wait_until

BASH, C, CPP, PYTHON, MULTI_FILE = 46, 50, 54, 71, 89
USUAL = {"token", "time", "memory", "stdout", "stderr", "compile_output", "message", "status"}
GOOD = {"language_id": BASH, "source_code": "cat"}
TIMESTAMP = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z"
NOT_TEXT = (
    "some attributes for {} cannot be converted to UTF-8, use base64_encoded=true query parameter"
)
# One build for all the endings that need C.
ENDINGS = r"""
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <unistd.h>
int main(int count, char **words) {
    switch (words[1][0]) {
    case 's': raise(atoi(words[2])); break;
    case 'e': return atoi(words[2]);
    case 'm': for (;;) { char *volatile p = malloc(1 << 20); memset(p, 1, 1 << 20); }
    case 'o': for (;;) puts("and on");
    case 'l': for (;;) {}
    case 'w': sleep(60);
    case 'f': ptrace(PTRACE_TRACEME, 0, 0, 0);
    }
}"""


def b64(content):
    return base64.b64encode(content.encode() if isinstance(content, str) else content).decode()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    """Its bytes hold the time, so they stay out of the ids of tests."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return b64(packed.getvalue())


def link(name):
    member = zipfile.ZipInfo(name)
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    return member


def run(server, language_id, source_code=None, query="", **fields):
    body = {"language_id": language_id, "source_code": source_code, **fields}
    reply = server.http.post(f"/judge0/submissions?wait=true&fields=*{query}", json=body)
    assert reply.status_code == 201, reply.text
    return reply.json()


def finished(server, tokens, query=""):
    def read():
        rows = server.http.get(f"/judge0/submissions/batch?tokens={','.join(tokens)}{query}")
        rows = rows.json()["submissions"]
        return all(row is None or row["status"]["id"] > 2 for row in rows) and rows

    return wait_until(read, 120)


@pytest.mark.extended
def test_a_token_leads_to_the_usual_fields(server):
    created = server.http.post("/judge0/submissions/", json=GOOD | {"stdin": "é\n", "other": 1})

    (token,) = created.json().values()
    assert (created.status_code, uuid.UUID(token).version) == (201, 4)
    (row,) = finished(server, [token])
    assert server.http.get(f"/judge0/submissions/{token}").json() == row
    assert row.keys() == USUAL
    assert row["status"] == {"id": 3, "description": "Accepted"}
    assert (row["stdout"], row["stderr"], row["message"]) == ("é\n", None, None)
    assert re.fullmatch(r"\d+\.\d{1,3}", row["time"]) and type(row["memory"]) is int


@pytest.mark.extended
def test_all_fields_echo_the_request_with_its_defaults(server):
    row = run(server, "46", "cat", memory_limit=64000.9, cpu_time_limit="2", wall_time_limit=None)

    expected = {
        "source_code": "cat",
        "language_id": BASH,
        "stdin": None,
        "expected_output": None,
        "cpu_time_limit": "2.0",
        "cpu_extra_time": "1.0",
        "wall_time_limit": "10.0",
        "memory_limit": 64000,
        "stack_limit": 64000,
        "max_processes_and_or_threads": 60,
        "max_file_size": 1024,
        "number_of_runs": 1,
        "additional_files": None,
        "enable_network": False,
        "status_id": 3,
        "exit_code": 0,
        "exit_signal": None,
    }
    assert len(row) == 35
    assert {name: row[name] for name in expected} == expected
    assert re.fullmatch(r"Bash \(\d[\d.]+\)", row["language"]["name"])
    assert re.fullmatch(TIMESTAMP, row["created_at"]) and re.fullmatch(
        TIMESTAMP, row["finished_at"]
    )
    limits = server.client.get(row["token"]).limits
    assert (limits.cpu_seconds, limits.wall_seconds, limits.memory_mb) == (2, 10, 62.5)


@pytest.mark.parametrize(
    ("arguments", "limits", "status", "exit_code", "signal", "message"),
    [
        ("exit 3", {}, 11, 3, None, "Exited with error status 3"),
        ("exit 139", {}, 11, 139, None, "Exited with error status 139"),
        ("signal 11", {}, 7, 0, 11, "Caught fatal signal 11"),
        ("signal 8", {}, 9, 0, 8, "Caught fatal signal 8"),
        ("signal 6", {}, 10, 0, 6, "Caught fatal signal 6"),
        ("signal 15", {}, 12, 0, 15, "Caught fatal signal 15"),
        ("signal 40", {}, 12, 0, 40, "Caught fatal signal 40"),
        ("output", {"max_file_size": 8}, 8, 0, 25, "Caught fatal signal 25"),
        ("memory", {"memory_limit": 16000}, 11, 137, None, "Exited with error status 137"),
        ("loop", {"cpu_time_limit": 0.05}, 5, 0, 9, "Time limit exceeded"),
        ("wait", {"wall_time_limit": 1}, 5, 0, 9, "Time limit exceeded (wall clock)"),
    ],
)
def test_each_ending_has_its_status(server, arguments, limits, status, exit_code, signal, message):
    row = run(server, C, ENDINGS, command_line_arguments=arguments, expected_output="", **limits)
    found = row["status_id"], row["exit_code"], row["exit_signal"], row["message"]
    assert found == (status, exit_code, signal, message)


def test_a_forbidden_call_is_named(server):
    row = run(server, C, ENDINGS, command_line_arguments="forbidden")
    assert row["status"]["description"] == "Runtime Error (Other)" and "ptrace" in row["message"]


@pytest.mark.parametrize(
    ("printed", "expected", "status"),
    [
        ("a \r\nb\t\n\n\n", "a\nb", 3),
        ("", "", 3),
        ("x", None, 3),
        (" a", "a", 4),
        ("\na", "a", 4),
        ("a  b", "a b", 4),
        ("A", "a", 4),
        ("a", "a\nb", 4),
        ("a", "", 4),
    ],
)
def test_output_is_compared_by_judge0s_rule(server, printed, expected, status):
    row = run(server, BASH, "cat", stdin=printed, expected_output=expected)
    assert (row["status_id"], row["message"]) == (status, None)


def test_a_compile_error_has_no_figures_and_warnings_are_kept(server):
    failed = run(server, C, "int main( {")
    warned = run(server, C, "int main() { int n; return N; }", compiler_options="-Wall '-DN=0'")

    assert failed["status_id"] == 6 and "main.c:1" in failed["compile_output"]
    assert {failed[name] for name in ("time", "memory", "exit_code", "message")} == {None}
    assert warned["status_id"] == 3 and "unused variable" in warned["compile_output"]


def test_a_compiler_that_runs_out_of_time_is_told_in_judge0s_words():
    record = SimpleNamespace(id="token", adapter=None)
    report = CompileResult(ok=False, output="partial", exceeded="cpu")
    result = Result(language="c", verdict=Verdict.COMPILE_ERROR, compile=report)

    row = json.loads(callback(record, result).body)
    assert row["status"]["id"] == 6
    assert base64.b64decode(row["compile_output"]) == b"Compilation time limit exceeded."


def test_a_syntax_error_in_a_script_is_a_runtime_error_as_in_judge0(server):
    row = run(server, PYTHON, "print(")
    assert (row["status_id"], row["exit_code"], row["compile_output"]) == (11, 1, None)
    assert "script.py" in row["stderr"] and "SyntaxError" in row["stderr"]


def test_arguments_are_split_but_meet_no_shell(server):
    row = run(server, BASH, 'printf "[%s]" "$@"', command_line_arguments="'a b' $HOME;x\n`c` *")
    assert row["stdout"] == "[a b][HOMEx][c][*]"


def test_merged_stderr_is_compared(server):
    fields = {"redirect_stderr_to_stdout": "1", "expected_output": "a\nb"}
    row = run(server, BASH, "echo a; echo b >&2", **fields)
    assert (row["status_id"], row["stdout"], row["stderr"]) == (3, "a\nb\n", None)


def test_runs_are_repeated_until_one_fails(server):
    def verdicts(expected):
        row = run(server, BASH, "echo a", number_of_runs=3, expected_output=expected)
        return row["status_id"], [test.verdict for test in server.client.get(row["token"]).tests]

    assert verdicts("a") == (3, ["accepted"] * 3)
    assert verdicts("b") == (4, ["wrong_answer", "skipped", "skipped"])


def test_base64_covers_texts_and_message_in_wrapped_lines(server):
    raw, fields = b"\xff" * 50, {"command_line_arguments": "2"}
    sloppy = b64("cat; exit $1;").rstrip("=").replace("2", "2\n*")
    row = run(server, BASH, sloppy, "&base64_encoded=true", stdin=b64(raw), **fields)

    assert row["stdout"] == row["stdin"] == f"{b64(raw)[:60]}\n{b64(raw)[60:]}\n"
    assert row["source_code"] == b64("cat; exit $1;") + "\n"
    assert row["message"] == b64("Exited with error status 2") + "\n"
    assert (row["command_line_arguments"], row["stderr"]) == ("2", None)


def test_bytes_that_are_not_text_need_base64(server):
    row = run(server, BASH, r"printf '\xff'")
    alone = server.http.get(f"/judge0/submissions/{row['token']}?base64_encoded=1")
    listed = server.http.get("/judge0/submissions/batch", headers={"tokens": row["token"]})

    assert row == {"token": row["token"], "error": NOT_TEXT.format("this submission")}
    assert (alone.status_code, alone.json()) == (400, {"error": row["error"]})
    assert listed.json() == {"error": NOT_TEXT.format("one or more submissions")}


@pytest.mark.parametrize("more", [{}, {"files": {"unused": b""}}], ids=["urlencoded", "multipart"])
def test_the_body_may_be_a_form(server, more):
    form = GOOD | {"stdin": "a&é", "cpu_time_limit": "", "wait": "true", "enable_network": "false"}
    assert server.http.post("/judge0/submissions", data=form, **more).json()["stdout"] == "a&é"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_that_calls_itself_a_form_is_json(server, encoding):
    body = f"\r\n{json.dumps(GOOD | {'stdin': 'a=1&b'})}".encode(encoding)
    headers = {"Content-Type": "application/x-www-form-urlencoded"}
    reply = server.http.post("/judge0/submissions?wait=true", content=body, headers=headers)
    assert reply.json()["stdout"] == "a=1&b"


def test_additional_files_are_there_but_do_not_replace_the_source(server):
    files = {"script.py": "print('no')", "main.py": "N = 1", "d/": "", ".\\d\\é.txt": "text"}
    source = "import main; print(main.N, open('d/é.txt').read())"
    row = run(server, PYTHON, source, additional_files=(archive := zipped(files)))
    assert (row["stdout"], row["additional_files"]) == ("1 text\n", archive)


def test_large_data_is_echoed_too_within_a_limit(server, api_of):
    big = "0123456789" * 30_000
    archive = zipped({"big": big}, zipfile.ZIP_STORED)
    row = run(server, BASH, "cmp - big && cat big", stdin=big, additional_files=archive)

    assert row["stdout"] == row["stdin"] == big
    echoed = zipfile.ZipFile(io.BytesIO(base64.b64decode(row["additional_files"])))
    assert echoed.read("big").decode() == big
    assert server.redis.hstrlen(f"nsjudge:submission:{row['token']}", "adapter_data") < 1000
    tokens = {"tokens": ",".join([row["token"]] * 15)}
    many = api_of(server, max_body_mb=1).get("/judge0/submissions/batch", headers=tokens)
    assert many.status_code == 413 and "over 4 MB" in many.json()["error"]


def test_an_input_file_for_each_test_costs_no_build(server):
    source = f"""#include <stdio.h> // {uuid.uuid4()}
    int one(void);
    int main() {{ printf("%c%d%d", fgetc(fopen("input.txt", "r")), one(),
    #include "two.txt"
    ); }}"""

    def attempt(letter):
        files = {"input.txt": letter, "two.txt": "2", "one.c": "int one(void) { return 1; }"}
        row = run(server, C, source, additional_files=zipped(files), compiler_options="one.c")
        return row["stdout"], server.client.get(row["token"]).compile.cached

    assert [attempt("a"), attempt("b")] == [("a12", False), ("b12", True)]


def test_a_multi_file_program_brings_its_scripts(server):
    def attempt(compile_script):
        files = zipped({"compile": compile_script, "run": 'cat made; echo "$#"'})
        return run(server, MULTI_FILE, "", additional_files=files, command_line_arguments="a")

    assert attempt("echo built > made")["stdout"] == "built\n0\n"
    failed = attempt("echo sorry; exit 2")
    assert (failed["status_id"], failed["compile_output"]) == (6, "sorry\n")


def test_plain_text_and_executables(server):
    assert run(server, 43, "just this")["stdout"] == "just this"
    assert run(server, 44, "#!/bin/sh\necho $1", command_line_arguments="hi")["stdout"] == "hi\n"


def test_a_batch_keeps_its_order_and_its_faults(server):
    items = [GOOD | {"stdin": "1"}, {"language_id": BASH}, 7, GOOD | {"stdin": "2"}]
    created = server.http.post("/judge0/submissions/batch?wait=true", json={"submissions": items})
    first, blank, junk, last = created.json()

    assert (created.status_code, blank) == (201, {"source_code": ["can't be blank"]})
    assert junk.keys() == {"source_code", "language_id"}
    rows = finished(server, [last["token"], "unknown", first["token"]], "&fields=stdout,status")
    assert [row and row["stdout"] for row in rows] == ["2", None, "1"]
    none_valid = server.http.post("/judge0/submissions/batch", json={"submissions": [items[1]]})
    assert (none_valid.status_code, none_valid.json()) == (422, [blank])


@pytest.mark.extended
def test_a_hundred_submissions_of_one_source_compile_once(server):
    source = f"""#include <cstdio> // {uuid.uuid4()}
    int main() {{ int n; return std::scanf("%d", &n) != 1 || std::printf("%d", 2 * n) < 0; }}"""

    def submit(number):
        return run(server, CPP, source, stdin=str(number), expected_output=str(2 * number))

    with ThreadPoolExecutor(100) as pool:
        rows = list(pool.map(submit, range(100)))

    assert [(row["status_id"], row["stdout"]) for row in rows] == [
        (3, f"{2 * n}") for n in range(100)
    ]
    results = server.client.submissions(ids=[row["token"] for row in rows])
    assert sorted(result.compile.cached for result in results) == [False] + [True] * 99


@pytest.mark.parametrize(
    ("change", "field", "words"),
    [
        ({"source_code": " \n"}, "source_code", "can't be blank"),
        ({"source_code": "x" * 1_100_000}, "source_code", "max_source_kb"),
        ({"language_id": None}, "language_id", "can't be blank"),
        ({"language_id": "python"}, "language_id", "is not a number"),
        ({"language_id": 999}, "language_id", "language with id 999 doesn't exist"),
        ({"language_id": 4}, "language_id", "id 4 is archived and cannot be used anymore"),
        ({"language_id": 89, "additional_files": zipped({})}, "source_code", "must be blank"),
        ({"language_id": 89, "source_code": ""}, "additional_files", "can't be blank"),
        ({"stdin": ["a"]}, "stdin", "must be a string"),
        ({"cpu_time_limit": 61}, "cpu_time_limit", "must be less than or equal to 60.0"),
        ({"cpu_time_limit": "nan"}, "cpu_time_limit", "is not a number"),
        ({"memory_limit": 1}, "memory_limit", "must be greater than or equal to 2048"),
        ({"number_of_runs": 0}, "number_of_runs", "must be greater than 0"),
        ({"compiler_options": "-O2"}, "compiler_options", "only allowed for compiled languages"),
        ({"language_id": C, "compiler_options": "-fplugin=x"}, "compiler_options", "not allowed"),
        ({"command_line_arguments": "a" * 513}, "command_line_arguments", "maximum is 512"),
        ({"command_line_arguments": "'a"}, "command_line_arguments", "no closing quotation"),
        ({"command_line_arguments": "a\0"}, "command_line_arguments", "must match"),
        ({"enable_network": True}, "enable_network", "enabling network is not allowed"),
        ({"callback_url": "http://127.0.0.1/"}, "callback_url", "setting callback is not allowed"),
        ({"additional_files": "abcd"}, "additional_files", "not a valid zip"),
        ({"additional_files": zipped({"../a": ""})}, "additional_files", "leaves the folder"),
        ({"additional_files": zipped({"/tmp/a": ""})}, "additional_files", "leaves the folder"),
        ({"additional_files": zipped({link("a"): "b"})}, "additional_files", "is a link"),
        ({"additional_files": zipped({"a": ""}, zipfile.ZIP_BZIP2)}, "additional_files", "Deflate"),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, dict) else value,
)
def test_the_field_at_fault_is_named(server, change, field, words):
    reply = server.http.post("/judge0/submissions", json=GOOD | change)
    assert (reply.status_code, list(reply.json())) == (422, [field])
    assert words in reply.json()[field][0]


def test_a_batch_unpacks_to_no_more_than_one_body(server, api_of):
    item = GOOD | {"additional_files": zipped({"a": "a" * 600_000})}
    api = api_of(server, max_body_mb=1)
    first, second = api.post("/judge0/submissions/batch", json={"submissions": [item] * 2}).json()
    assert "token" in first and "1 MB (max_body_mb)" in second["additional_files"][0]


@pytest.mark.parametrize(
    ("method", "path", "body", "error"),
    [
        ("POST", "?wait=true&fields=a,time,b", GOOD, "invalid fields: [a, b]"),
        ("POST", "", [], "the body must be a JSON object"),
        ("POST", "/batch", {}, "there should be at least one submission in a batch"),
        ("GET", "/batch", None, "there should be at least one submission in a batch"),
        (
            "POST",
            "/batch",
            {"submissions": [GOOD] * 101},
            "number of submissions in a batch should be less than or equal to 100",
        ),
        ("GET", "?page=-1", None, "invalid page: -1"),
        ("GET", "?per_page=201", None, "invalid per_page: 201"),
    ],
)
def test_a_bad_request_gets_its_message(server, method, path, body, error):
    reply = server.http.request(method, f"/judge0/submissions{path}", json=body)
    assert (reply.status_code, reply.json()) == (400, {"error": error})


def test_a_native_submission_shows_nothing_of_a_hidden_test(server):
    tests = [{"stdin": "SECRET", "expected": "SECRET ANSWER", "hidden": True}]
    native = server.client.judge(language="bash", source="tee /dev/stderr; exit 7", tests=tests)

    alone = server.http.get(f"/judge0/submissions/{native.id}?fields=*")
    assert (alone.json()["status_id"], alone.json()["language_id"]) == (11, BASH)
    assert (alone.json()["exit_code"], alone.json()["message"]) == (0, None)
    for reply in (
        alone,
        server.http.get(f"/judge0/submissions/batch?fields=*&tokens={native.id}"),
        server.http.get("/judge0/submissions?fields=*&per_page=1&base64_encoded=true"),
        server.http.delete(f"/judge0/submissions/{native.id}?fields=*"),
    ):
        assert reply.status_code == 200
        assert "SECRET" not in reply.text and b64("SECRET") not in reply.text
