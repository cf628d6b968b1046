"""Keys, owners, roles and fair use."""

import hashlib
import json
import re

import httpx
import pytest
from msgspec.structs import replace

import nsjudge
from nsjudge.api.app import create_app
from nsjudge.service.core import Service
from nsjudge.settings import Settings
from tests.support import cli
from tests.support.server import Server

QUICK = {"language": "bash", "source": "true"}
# Health, and pages that are the same for everyone.
OPEN = re.compile(r"/v1/health(/live)?|/v1/openapi\.json|/|/console(/.*)?")


@pytest.fixture(scope="module")
def locked():
    with Server(languages=["bash"], cors_origins=["https://site.example"]) as server:
        server.keys = {name: server.create_key(name) for name in ("ann", "bob")}
        server.keys["root"] = server.create_key("root", "--role", "admin")
        yield server


def bearer(key):
    return {"Authorization": f"Bearer {key}"}


def every_route():
    app = create_app(Service(Settings(redis_url="unix:///unused")))
    return [
        (method, rule.rule)
        for rule in app.url_map.iter_rules()
        for method in rule.methods - {"OPTIONS"}
    ]


@pytest.mark.extended
def test_every_route_but_health_and_static_pages_refuses_a_missing_or_wrong_key(locked):
    forged = locked.keys["ann"][:-1] + ("0" if locked.keys["ann"][-1] != "0" else "1")
    guarded = [(method, path) for method, path in every_route() if not OPEN.fullmatch(path)]
    assert len(guarded) > 25

    for method, path in guarded:
        for headers in ({}, bearer(forged), {"Authorization": locked.keys["ann"]}):
            reply = locked.http.request(method, re.sub(r"<[^>]*>", "1", path), headers=headers)
            assert reply.status_code == 401, (method, path)
    assert locked.http.get("/v1/health").status_code == 200
    assert "host" not in locked.http.get("/v1/health").json()["workers"][0]


@pytest.mark.extended
def test_one_key_cannot_reach_anothers_work_by_any_route(locked):
    ann, bob, root = (nsjudge.Client(locked.url, key) for key in locked.keys.values())
    submission = ann.judge(QUICK)
    batch = ann.submit_batch([QUICK])
    (item,) = ann.batch_results(batch)
    blob = ann.put_blob(b"ann's test").blob
    theirs = {"submissions": [submission.id, item.id], "batches": [batch.id], "blobs": [blob]}

    tried = 0
    for method, path in every_route():
        for name in theirs.get(path.split("/")[2], []) if "<" in path and method != "PUT" else []:
            reply = locked.http.request(
                method, re.sub(r"<[^>]*>", name, path), headers=bearer(locked.keys["bob"])
            )
            assert reply.status_code == 404, (method, path)
            tried += 1
    assert tried >= 19
    assert list(bob.submissions()) == list(bob.submissions(ids=[submission.id])) == []
    assert locked.http.get("/v1/batches", headers=bearer(locked.keys["bob"])).json() == {
        "batches": []
    }
    assert (bob.rejudge(submissions=[submission.id]).total, ann.get(submission)) == (0, submission)
    with pytest.raises(nsjudge.InvalidInput, match="no blob"):
        bob.judge(language="bash", source="cat", tests=[{"stdin": {"blob": blob}}])
    assert root.get(submission) == replace(submission, owner="ann")
    assert submission.id in [result.id for result in root.submissions()]


def test_source_is_shown_up_to_a_total_and_its_owner_can_fetch_the_rest(locked):
    ann = nsjudge.Client(locked.url, locked.keys["ann"])
    repeated = ann.put_blob(b"x" * (1 << 20))
    files = {"sent": "y" * (2 << 20)} | {str(n): {"blob": repeated.blob} for n in range(40)}
    created = locked.http.post(
        "/v1/submissions", json={**QUICK, "files": files}, headers=bearer(locked.keys["ann"])
    )

    shown = ann.get(created.json()["id"], include_source=True)

    assert shown.source == "true"
    assert sum(isinstance(value, str) for value in shown.files.values()) == 16
    url = f"/v1/blobs/{shown.files['sent']['blob']}"
    assert locked.http.get(url, headers=bearer(locked.keys["ann"])).text == files["sent"]
    assert locked.http.get(url, headers=bearer(locked.keys["bob"])).status_code == 404


def test_any_key_can_read_a_problems_samples_whatever_is_set_aside(locked):
    ann, _, root = (nsjudge.Client(locked.url, key) for key in locked.keys.values())
    sample = {"stdin": "1 " * 2000, "expected": "2 " * 2000}
    root.put_problem("long", {"tests": [sample, {"stdin": "3 " * 2000, "hidden": True}]})

    assert ann.problem("long").definition["tests"] == [sample, {"hidden": True}]


def test_owners_do_not_share_idempotency_keys(locked):
    ids = {
        nsjudge.Client(locked.url, locked.keys[name]).submit(QUICK, idempotency_key="same").id
        for name in ("ann", "bob")
    }
    assert len(ids) == 2


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("PUT", "/v1/problems/a"),
        ("DELETE", "/v1/problems/a"),
        ("GET", "/metrics"),
        ("GET", "/v1/submissions?include=hidden"),
    ],
)
def test_only_an_admin_manages_problems_and_sees_what_is_hidden(locked, method, path):
    assert locked.http.request(method, path, headers=bearer(locked.keys["ann"])).status_code == 403
    assert locked.http.request(method, path, headers=bearer(locked.keys["root"])).status_code in (
        200,
        400,
        404,
    )


@pytest.mark.extended
def test_a_key_is_stored_hashed_and_replaced_without_losing_work(locked):
    old = locked.create_key("cat")
    result = nsjudge.Client(locked.url, old).judge(QUICK)
    stored = b"".join(locked.redis.hvals("nsjudge:keys")).decode()
    assert old.rpartition("_")[2] not in stored
    assert hashlib.sha256(old.encode()).hexdigest() in stored

    assert cli("keys", "revoke", old.split("_")[1], "--data-dir", locked.data_dir).returncode == 0

    assert locked.http.get("/v1/submissions", headers=bearer(old)).status_code == 401
    assert nsjudge.Client(locked.url, locked.create_key("cat")).get(result) == result
    listed = json.loads(cli("keys", "list", "--json", "--data-dir", locked.data_dir).stdout)["keys"]
    assert [bool(key["revoked_at"]) for key in listed if key["owner"] == "cat"] == [True, False]


@pytest.mark.extended
def test_a_key_has_its_own_rate(locked):
    key = locked.create_key("dan", "--rate", "3/hour")
    replies = [locked.http.get("/v1/languages", headers=bearer(key)) for _ in range(4)]

    assert [reply.status_code for reply in replies] == [200, 200, 200, 429]
    assert 3000 < int(replies[-1].headers["Retry-After"]) <= 3600
    assert replies[-1].json()["error"]["message"] == "the rate for this key is 3 per 1 hour"
    assert locked.http.get("/v1/languages", headers=bearer(locked.keys["ann"])).status_code == 200


def test_a_submission_goes_to_disk_and_the_count_of_requests_does_not(locked):
    key = locked.create_key("fay")
    reply = locked.http.post("/v1/submissions?wait=60", json=QUICK, headers=bearer(key))

    written = b"".join(path.read_bytes() for path in locked.data_dir.rglob("appendonly*.aof"))

    assert locked.redis.keys("nsjudge:rate*")
    assert f"nsjudge:submission:{reply.json()['id']}".encode() in written
    assert b"INCRBY\r\n" not in written.upper().replace(b"HINCRBY", b"")


def test_a_key_has_its_own_cap_and_highest_priority(locked):
    key = locked.create_key("eve", "--max-unfinished", "2", "--max-priority", "low")
    client = nsjudge.Client(locked.url, key, retry_seconds=0)
    held = [
        client.submit(language="bash", source="sleep 60", limits={"wall_seconds": 60})
        for _ in range(2)
    ]

    refused = locked.http.post("/v1/submissions", json=QUICK, headers=bearer(key))

    assert (refused.status_code, refused.json()["error"]["code"]) == (
        429,
        "too_much_unfinished_work",
    )
    assert "Retry-After" in refused.headers
    assert [client.cancel(each).priority for each in held] == ["low", "low"]
    assert client.judge(QUICK).verdict == "completed"
    with pytest.raises(nsjudge.InvalidInput, match="the highest for this key is low"):
        client.submit({**QUICK, "priority": "high"})


def test_cors_is_only_for_listed_origins(locked, server):
    def allowed(target, origin):
        headers = {"Origin": origin, "Access-Control-Request-Method": "POST"}
        return target.http.options("/v1/submissions", headers=headers).headers.get(
            "Access-Control-Allow-Origin"
        )

    assert allowed(locked, "https://site.example") == "https://site.example"
    assert allowed(locked, "https://site.example.evil.example") is None
    assert allowed(server, "https://site.example") is None


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "https://evil.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://localhost:1"}, 403),
        ({"Host": "rebound.example", "Origin": "http://rebound.example"}, 403),
        ({"Host": "localhost:8080", "Origin": "http://localhost:8080"}, 202),
        ({"Host": "[::1]:8080"}, 202),
    ],
)
def test_a_web_page_cannot_drive_a_server_without_keys(server, headers, status):
    assert server.http.post("/v1/submissions", json=QUICK, headers=headers).status_code == status


@pytest.mark.extended
def test_without_keys_it_listens_only_on_loopback(tmp_path):
    refused = cli("serve", "--host", "0.0.0.0", "--port", 0, "--data-dir", tmp_path, timeout=60)
    assert refused.returncode == 2
    assert "nsjudge keys create" in refused.stderr

    key = cli("keys", "create", "--data-dir", tmp_path).stdout.strip()
    with Server(host="0.0.0.0", data_dir=tmp_path, workers=0) as server:
        assert server.http.get("/v1/submissions", headers=bearer(key)).status_code == 200
        server.redis.flushall()
        assert server.http.get("/v1/submissions").status_code == 401


@pytest.mark.extended
def test_addresses_have_a_rate_and_proxy_headers_count_only_when_trusted():
    def statuses(server, forwarded):
        return [
            server.http.get("/v1/languages", headers={"X-Forwarded-For": each}).status_code
            for each in forwarded
        ]

    with Server(workers=0, address_rate="2/hour") as direct:
        assert statuses(direct, ["192.0.2.1"] * 3) == [200] * 3  # one user on loopback
        direct.create_key()
        assert statuses(direct, ["192.0.2.1", "192.0.2.2", "192.0.2.3"]) == [401, 401, 429]
    with Server(workers=0, address_rate="2/hour", trusted_proxies=1) as proxied:
        forwarded = ["192.0.2.1", "192.0.2.9, 192.0.2.1", "192.0.2.1", "192.0.2.2"]
        assert statuses(proxied, forwarded) == [200, 200, 429, 200]
        assert statuses(proxied, ["2001:db8::1", "2001:db8::2", "2001:db8::3"]) == [200, 200, 429]
        assert httpx.get(f"{proxied.url}/v1/health/live").status_code == 200


@pytest.mark.extended
def test_a_full_lane_refuses_only_its_own_priority():
    with Server(workers=0, max_queue_depth=2) as server:

        def post(priority):
            return server.http.post("/v1/submissions", json={**QUICK, "priority": priority})

        assert server.client.submit_batch([{**QUICK, "priority": "high"}] * 5).total == 5
        replies = [post("low") for _ in range(3)]

        assert [reply.status_code for reply in replies] == [202, 202, 429]
        assert (replies[2].json()["error"]["code"], replies[2].headers["Retry-After"]) == (
            "queue_full",
            "1",
        )
        assert post("high").status_code == 202
        server.client.cancel(replies[0].json()["id"])
        assert post("low").status_code == 202
