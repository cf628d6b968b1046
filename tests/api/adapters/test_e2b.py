"""E2B's protocol on the wire: tokens, refusals, limits and framing. test_e2b_clients.py has the SDKs."""

import base64
import contextlib
import io
import json
import queue
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from nsjudge.api.adapters.e2b import connect, files
from nsjudge.errors import InvalidInput
from nsjudge.store.api_keys import ApiKeys, Key
from nsjudge.store.database import Database
from tests.support import wait_until
from tests.support.images import image
from tests.support.server import Server

STREAM = {"Content-Type": connect.STREAM}
TEXT = st.text('a"\0é')
QUICK = settings(max_examples=60, derandomize=True, deadline=None, database=None)


@pytest.fixture(scope="module")
def host():
    small = {"workspace_disk_mb": 4, "workspace_memory_mb": 128, "max_workspaces_per_key": 3}
    with Server(languages=["python"], warm_workspaces=1, **small) as running:
        keys = ApiKeys(Database(running.redis_url))
        running.new_key = lambda owner="ann", **more: keys.create(Key(owner=owner, **more))
        running.revoke = keys.revoke
        yield running
        assert '"level": "error"' not in running.log


def control(host, key, method, path, body=None):
    return host.http.request(method, f"/e2b{path}", json=body, headers={"X-API-Key": key})


def unframed(content):
    found, source = [], io.BytesIO(content)
    while head := source.read(5):
        found.append(json.loads(source.read(int.from_bytes(head[1:], "big"))))
    return found


class Sandbox:
    def __init__(self, host, key=None, **options):
        self.host, self.key = host, key or host.new_key()
        made = control(host, self.key, "POST", "/v2/sandboxes", {"templateID": "base", **options})
        assert made.status_code == 201, made.text
        self.info, self.id = made.json(), made.json()["sandboxID"]
        self.headers = {"E2b-Sandbox-Id": self.id, "X-Access-Token": self.info["envdAccessToken"]}

    def control(self, method, path="", body=None):
        return control(self.host, self.key, method, f"/sandboxes/{self.id}{path}", body)

    def ask(self, method, path, headers=(), **options):
        headers = {**self.headers, **dict(headers)}
        return self.host.http.request(method, f"/e2b{path}", headers=headers, **options)

    def start(self, command, headers=(), **more):
        asked = {"process": {"cmd": "/bin/bash", "args": ["-c", command]}, **more}
        headers = {**STREAM, **dict(headers)}
        reply = self.ask("POST", "/process.Process/Start", headers, content=connect.frame(asked))
        return unframed(reply.content)

    def output(self, command):
        pieces = (each.get("event", {}).get("data", {}) for each in self.start(command))
        return b"".join(base64.b64decode(piece.get("stdout", "")) for piece in pieces).decode()

    def execute(self, code, **more):
        reply = self.ask("POST", "/execute", json={"code": code, **more})
        assert reply.content.isascii()
        return [json.loads(line) for line in reply.text.splitlines()]

    def running(self):
        return self.ask("POST", "/process.Process/List", json={}).json()["processes"]


@pytest.fixture
def sandbox(host):
    made = Sandbox(host)
    yield made
    made.control("DELETE")


@pytest.mark.extended
def test_a_token_opens_its_own_sandbox_and_nothing_else(host, sandbox):
    other, token = Sandbox(host, sandbox.key), sandbox.headers["X-Access-Token"]
    admin = host.new_key("root", role="admin")

    def health(**headers):
        return sandbox.ask("GET", "/health", headers).status_code

    assert health() == 204
    assert health(**{"E2b-Sandbox-Id": other.id}) == 401
    for wrong in (token[:-1], admin[4:16] + token[12:], token[12:], sandbox.key, "é".encode()):
        assert health(**{"X-Access-Token": wrong}) == 401
    assert health(**{"X-Access-Token": "", "X-API-Key": sandbox.key}) == 401
    as_key = {**sandbox.headers, "X-API-Key": token, "Authorization": f"Bearer {token}"}
    for path in ("/e2b/v2/sandboxes", f"/e2b/sandboxes/{sandbox.id}", "/v1/workspaces"):
        assert host.http.get(path, headers=as_key).status_code == 401


def test_a_token_ends_with_the_key_that_it_was_given_to(host):
    sandbox, later_key = Sandbox(host), host.new_key()
    again = control(host, later_key, "POST", f"/v2/sandboxes/{sandbox.id}/connect").json()
    later = {"X-Access-Token": again["envdAccessToken"]}

    host.revoke(sandbox.key)
    assert sandbox.ask("GET", "/health").status_code == 401
    assert sandbox.ask("GET", "/health", later).status_code == 204
    host.revoke(later_key)
    assert sandbox.ask("GET", "/health", later).status_code == 401


def test_another_owner_finds_neither_a_sandbox_nor_its_snapshot(host, sandbox):
    bob = host.new_key("bob")
    snapshot = sandbox.control("POST", "/snapshots", {"name": "mine"}).json()["snapshotID"]

    for method, path in (
        *(("POST", f"/{action}") for action in ("connect", "timeout", "snapshots", "fork")),
        *(("GET", ""), ("GET", "/metrics"), ("DELETE", "")),
    ):
        assert control(host, bob, method, f"/sandboxes/{sandbox.id}{path}").status_code == 404
    for name in (snapshot, "mine"):
        assert control(host, bob, "POST", "/sandboxes", {"templateID": name}).status_code == 404
        assert control(host, bob, "DELETE", f"/templates/{name}").status_code == 404
    assert [control(host, bob, "GET", p).json() for p in ("/sandboxes", "/snapshots")] == [[], []]


@pytest.mark.extended
def test_without_keys_web_pages_are_kept_out_and_the_first_key_ends_the_tokens():
    with Server(languages=["python"], warm_workspaces=0) as open_host:
        sandbox, page = Sandbox(open_host, "anything"), {"Origin": "http://page.invalid"}

        assert sandbox.ask("GET", "/health").status_code == 204
        assert sandbox.ask("GET", "/health", page).status_code == 403
        assert sandbox.ask("GET", "/health", {"Host": "page.invalid"}).status_code == 403
        assert open_host.http.get("/e2b/v2/sandboxes", headers=page).status_code == 403
        ApiKeys(Database(open_host.redis_url)).create(Key(owner="local"))
        assert sandbox.ask("GET", "/health").status_code == 401


def test_a_keys_rate_and_cap_hold_for_its_tokens_and_forks(host, sandbox):
    slow = Sandbox(host, host.new_key(rate="3/hour"))
    assert [slow.ask("GET", "/health").status_code for _ in range(3)] == [204, 204, 429]
    assert slow.start("true")[0]["error"]["code"] == "resource_exhausted"

    forks = sandbox.control("POST", "/fork", {"count": 3}).json()
    assert ["sandbox" in each for each in forks] == [True, True, False]
    assert forks[2]["error"]["code"] == 429
    assert control(host, sandbox.key, "GET", f"/snapshots?sandboxID={sandbox.id}").json() == []


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ({"autoPause": True}, 501, "autoPause"),
        ({"autoResume": {"enabled": True}}, 501, "autoResume"),
        ({"mcp": {"search": {}}}, 501, "mcp"),
        ({"volumeMounts": [{"name": "a", "path": "/a"}]}, 501, "volumeMounts"),
        ({"network": {"allowOut": ["192.0.2.1"]}}, 501, "network.allowOut"),
        ({"network": {"denyOut": ["192.0.2.0/24"]}}, 501, "network rules"),
        ({"templateID": "theirs"}, 404, "template 'theirs' not found"),
        ({"cpuCount": 64}, 400, "workspace_cores"),
        ({"memoryMB": 10**6}, 400, "max_workspace_memory_mb"),
        ({"timeout": 10**8}, 400, "max_workspace_seconds"),
        ({"envVars": {"A": 1}}, 400, "envVars"),
    ],
)
def test_what_a_sandbox_cannot_have_is_refused_by_name(host, options, status, words):
    reply = control(host, host.new_key(), "POST", "/sandboxes", {"templateID": "base", **options})
    assert reply.status_code == reply.json()["code"] == status and words in reply.json()["message"]


def test_what_we_lack_is_refused_in_the_form_of_its_route(host, sandbox):
    for reply, words in (
        (sandbox.control("POST", "/pause"), "pausing"),
        (sandbox.control("PUT", "/network", {}), "/network"),
        (sandbox.control("POST", "/snapshots", {"memory": True}), "memory"),
        (control(host, sandbox.key, "POST", "/v3/templates", {}), "/v3/templates"),
        (sandbox.ask("GET", "/files?path=a&username=root"), "'root'"),
        (sandbox.ask("GET", "/health", {"E2b-Sandbox-Port": "3000"}), "ports"),
        (sandbox.ask("POST", "/files?path=a", {"X-Metadata-a": "b"}), "metadata"),
        (sandbox.ask("POST", "/execute", json={"code": "1", "language": "r"}), "'r'"),
        (host.http.get("/files?path=a&signature=v1_a"), "signed URLs"),
    ):
        assert reply.status_code == reply.json()["code"] and words in reply.json()["message"]
    as_root = {"Authorization": f"Basic {base64.b64encode(b'root:').decode()}"}
    assert sandbox.start("touch made", as_root)[0]["error"]["code"] == "unimplemented"
    assert sandbox.ask("POST", "/process.Process/Other", json={}).json()["code"] == "unimplemented"
    assert sandbox.output("ls") == ""


def test_a_snapshots_name_never_starts_other_files(host, sandbox):
    def start(name):
        return control(host, sandbox.key, "POST", "/sandboxes", {"templateID": name})

    assert "built-in" in sandbox.control("POST", "/snapshots", {"name": "base"}).json()["message"]
    taken = [sandbox.control("POST", "/snapshots", {"name": "twice"}).json() for _ in range(2)]
    started = start("twice").json()
    control(host, sandbox.key, "DELETE", f"/sandboxes/{started['sandboxID']}")
    assert started["templateID"] == taken[1]["snapshotID"]

    assert control(host, sandbox.key, "DELETE", "/templates/twice").status_code == 204
    assert start("twice").status_code == 404


def test_a_refusal_of_code_is_also_in_the_status_line(sandbox):
    reply = sandbox.ask("POST", "/contexts", json={"language": "é\r\nA: b"})
    assert reply.status_code == 501 and "a context for '?\\r\\nA: b'" in reply.reason_phrase


def test_a_json_form_arrives_with_null_for_a_number_that_json_lacks(sandbox):
    for form in ("[float('inf'), float('nan'), 0.5]", "'[1e999, NaN, 0.5]'"):
        events = sandbox.execute(f"class A: _repr_json_ = lambda self: {form}\nA()")

        assert events[1]["json"] == [None, None, 0.5]


def began(sandbox):
    return sandbox.ask("GET", "/files", params={"path": "/tmp/began"}).is_success


@pytest.mark.parametrize(
    ("method", "path", "told"), [("POST", "/restart", "restarted"), ("DELETE", "", "removed")]
)
def test_ending_a_context_ends_its_hung_call(sandbox, method, path, told):
    context = sandbox.ask("POST", "/contexts", json={}).json()["id"]
    hang = (
        "import os, signal; signal.signal(signal.SIGINT, signal.SIG_IGN)\n"
        "x = os.system('sleep 900 & echo $! >/tmp/child; touch /tmp/began'); signal.pause()"
    )
    sandbox.execute("x = 'kept'")
    with ThreadPoolExecutor() as threads, contextlib.ExitStack() as stack:
        stack.callback(sandbox.control, "DELETE")
        hung = threads.submit(sandbox.execute, hang, context_id=context)
        wait_until(lambda: began(sandbox))
        waiting = threads.submit(sandbox.execute, "x")

        assert sandbox.ask(method, f"/contexts/{context}{path}").status_code == 200

        (error,) = (event for event in hung.result() if event["type"] == "error")
        assert f"the variables are lost (its context was {told})" in error["value"]
        assert waiting.result()[1]["text"] == "kept"
        assert sandbox.output("kill -0 $(cat /tmp/child) || echo gone") == "gone\n"
        after = sandbox.ask("POST", "/execute", json={"code": "x", "context_id": context})
        assert ("NameError" if path else "there is no context") in after.text
        assert "variables are lost" not in after.text


@pytest.mark.parametrize("language", ["python", "bash"])
def test_restarting_a_context_leaves_any_other_call_running(sandbox, language):
    other = sandbox.ask("POST", "/contexts", json={}).json()["id"] if language == "python" else ""
    wait = "touch /tmp/began; until [ -e /tmp/go ]; do sleep 0.01; done; echo done"
    asked = (
        {"code": f"!{wait}", "context_id": other} if other else {"code": wait, "language": "bash"}
    )
    sandbox.execute("x = 1")
    with ThreadPoolExecutor() as threads:
        running = threads.submit(sandbox.execute, **asked)
        wait_until(lambda: began(sandbox))

        restarted = sandbox.ask("POST", "/contexts/python/restart")

        sandbox.output("touch /tmp/go")
    assert restarted.status_code == 200 and running.result()[0]["text"] == "done\n"
    assert "error" not in [event["type"] for event in running.result()]
    assert sandbox.execute("x")[1]["name"] == "NameError"


def test_a_command_is_killed_at_its_timeout(sandbox):
    *_, last = sandbox.start("sleep 60", {"Connect-Timeout-Ms": "100"})
    assert last["error"]["code"] == "deadline_exceeded"
    wait_until(lambda: not sandbox.running())


def test_streamed_input_arrives_before_the_stream_ends(sandbox):
    pieces = queue.Queue()
    with ThreadPoolExecutor() as pool:
        command = pool.submit(sandbox.start, "head -n 1", tag="reader")
        wait_until(sandbox.running)
        pieces.put(connect.frame({"start": {"process": {"tag": "reader"}}}))
        pieces.put(connect.frame({"data": {"input": {"stdin": b"one\n"}}}))
        path, body = "/process.Process/StreamInput", iter(pieces.get, None)
        fed = pool.submit(sandbox.ask, "POST", path, STREAM, content=body)
        try:
            assert command.result(20)[1] == {"event": {"data": {"stdout": "b25lCg=="}}}
        finally:
            pieces.put(None)
    assert unframed(fed.result().content) == [{}, {}]


def test_a_watch_ends_with_its_client(sandbox):
    def can_watch():
        return sandbox.ask("POST", "/filesystem.Filesystem/CreateWatcher", json={}).is_success

    url, headers = "/e2b/filesystem.Filesystem/WatchDir", {**sandbox.headers, **STREAM}
    with sandbox.host.http.stream("POST", url, headers=headers, content=connect.frame({})):
        assert sum(iter(can_watch, False)) == 15
    wait_until(can_watch)


def test_code_waits_for_its_turn_and_a_limit_is_an_error(sandbox):
    sandbox.execute("n = 0")
    with ThreadPoolExecutor() as pool:
        replies = list(pool.map(sandbox.execute, ["import time; time.sleep(0.05); n += 1; n"] * 4))
    assert sorted(events[1]["text"] for events in replies) == list("1234")

    for code, name in (("a = b'a' * 2**30", "MemoryLimitExceeded"), ("exit(3)", "RuntimeError")):
        assert [e["name"] for e in sandbox.execute(code) if e["type"] == "error"] == [name]
    printed, cut = (e for e in sandbox.execute("print('é'); 'a' * 2**21") if "timestamp" in e)
    assert printed["text"] == "é\n" and "were cut" in cut["text"]
    assert sandbox.execute("[float('nan')]")[1]["text"] == "[nan]"


def test_a_sandbox_that_goes_takes_its_streams_with_it(sandbox):
    with ThreadPoolExecutor() as pool:
        command = pool.submit(sandbox.start, "sleep 60")
        code = pool.submit(sandbox.execute, "open('begun', 'w'); import time; time.sleep(60)")
        wait_until(lambda: sandbox.running() and sandbox.ask("GET", "/files?path=begun").is_success)
        assert sandbox.control("POST", "/timeout", {"timeout": 0}).status_code == 204

    assert command.result()[-1]["error"]["code"] == "unavailable"
    assert isinstance(code.exception(), httpx.RemoteProtocolError)
    gone = sandbox.ask("GET", "/health")
    assert gone.status_code == 502 and "was not found" in gone.json()["message"]


def test_a_file_that_is_too_large_or_cut_short_changes_nothing(sandbox):
    form = {"Content-Type": "multipart/form-data; boundary=b"}
    half = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\nhalf of it'
    assert sandbox.ask("POST", "/files?path=~/b/../a", content=b"old").is_success

    assert sandbox.ask("POST", "/files?path=a", content=bytes(5 << 20)).status_code == 507
    assert sandbox.ask("POST", "/files", form, content=half).status_code == 400
    assert sandbox.output("cat /work/a") == "old"


@pytest.mark.extended
def test_an_image_is_a_template(host):
    sandbox = Sandbox(host, templateID=image("shell"))
    assert sandbox.info["templateID"] == image("shell")
    assert sandbox.ask("POST", "/files?path=/opt/a&username=root", content=b"a").is_success
    assert sandbox.output("echo $FROM_IMAGE $HOME; cat /opt/a") == "shell /root\na"


@pytest.mark.extended
def test_no_body_gives_a_500(sandbox):
    calls = ["Stat", "ListDir", "MakeDir", "Move", "CreateWatcher", "GetWatcherEvents"]
    paths = [f"/filesystem.Filesystem/{call}" for call in calls] + ["/execute", "/contexts"]
    paths += [f"/process.Process/{call}" for call in ("SendInput", "SendSignal", "Update")]
    for value in ("\ud800", "a\0", "a" * 2000, 10**30, [], {"pid": 2**70}):
        for name in ("path", "watcherId", "code", "cwd", "process", "depth"):
            for path in paths:
                reply = sandbox.ask("POST", path, content=json.dumps({name: value}))
                assert reply.status_code not in (500, 502, 503), (path, name, reply.text)


@QUICK
@given(st.lists(st.dictionaries(TEXT, TEXT), max_size=4), st.integers(1, 6))
def test_frames_come_back_as_sent_and_a_cut_is_noticed(values, cut_bytes):
    sent = b"".join(map(connect.frame, values))
    assert list(connect.frames(io.BytesIO(sent).read, 1)) == values
    if values:
        with pytest.raises(InvalidInput, match="cut short"):
            list(connect.frames(io.BytesIO(sent[:-cut_bytes]).read, 1))


@pytest.mark.extended
@QUICK
@given(
    st.lists(st.lists(st.sampled_from([b"\r", b"\n", b"--", b"a"])).map(b"".join), min_size=1),
    st.integers(1, 300),
)
@example([b""], 1)
def test_a_forms_files_are_whole_however_it_is_split(contents, chunk_bytes):
    named = [(f"é/{number}", content) for number, content in enumerate(contents)]
    form = {"Content-Type": "multipart/form-data; boundary=edge"}
    sent = httpx.Request("POST", "/", headers=form, files=[("file", each) for each in named]).read()
    chunks = [sent[start : start + chunk_bytes] for start in range(0, len(sent), chunk_bytes)]
    assert [(name, b"".join(parts)) for name, parts in files.form_files(chunks, "edge")] == named
