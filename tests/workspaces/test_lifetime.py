"""Creating, finding, extending and destroying; owners and caps."""

import os
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

import nsjudge
from nsjudge.errors import NotFound
from tests.api.test_keys import bearer, every_route
from tests.support import SLOWNESS, enforcement, wait_until
from tests.support.server import Process, Server
from tests.workspaces.support import DISK_MB, Traces, host_process, read_until, result_of


@pytest.mark.extended
def test_a_workspace_is_found_again_by_its_id_alone(host):
    made = host.http.post("/v1/workspaces", json={"metadata": {"user": 10**30}})
    bare = host.http.post("/v1/workspaces")
    info = made.json()

    assert (made.status_code, made.headers["Location"]) == (201, f"/v1/workspaces/{info['id']}")
    assert (info["language"], info["limits"]["disk_mb"]) == ("python", DISK_MB)
    assert info["metadata"] == {"user": 10**30}
    assert host.http.get(made.headers["Location"]).json() == info
    assert {each.id for each in host.client.workspaces()} >= {info["id"], bare.json()["id"]}
    host.client.workspace(bare.json()["id"]).destroy()
    host.client.workspace(info["id"]).run("kept = 1")
    with Process("api", redis_url=host.redis_url, port=0, data_dir=host.data_dir) as api:
        elsewhere = nsjudge.Client(api.wait_for("listening")["url"])
        with elsewhere.workspace(info["id"]) as again:
            assert again.run("kept").value == "1"
    assert host.http.get(made.headers["Location"]).status_code == 404
    assert info["id"] not in [each.id for each in host.client.workspaces()]


def test_leaving_the_block_leaves_nothing(host):
    with pytest.raises(ZeroDivisionError), host.client.workspace() as workspace:
        traces = Traces(workspace)
        workspace.command("setsid sleep 60 &")
        assert len(traces.left()) == 3 + bool(enforcement().cgroup)
        _ = 1 / 0

    assert traces.left() == []
    with pytest.raises(NotFound):
        workspace.run("1")


@pytest.mark.extended
def test_it_goes_away_when_its_time_is_up_unless_extended(host):
    with host.client.workspace() as ending, host.client.workspace() as extended:
        traces, events = Traces(ending), ending.stream(code="input('?')")
        read_until(events, "?")
        first = extended.set_timeout(2 * SLOWNESS)
        assert extended.set_timeout(100 * SLOWNESS).expires_at > first.expires_at
        ending.set_timeout(2 * SLOWNESS)

        with pytest.raises(nsjudge.Gone, match="its time ran out"):
            result_of(events)

        wait_until(lambda: not traces.left(), 15)
        assert host.http.get(f"/v1/workspaces/{ending.id}").status_code == 404
        assert extended.run("1").value == "1"


@pytest.mark.extended
def test_it_goes_away_when_its_record_has(workspace, host):
    traces = Traces(workspace)

    host.redis.delete(f"nsjudge:workspace:{workspace.id}")

    wait_until(lambda: not traces.left(), 15)


@pytest.mark.extended
def test_it_lives_300_s_and_at_most_to_the_ceiling(workspace, host):
    life = host.redis.hmget(f"nsjudge:workspace:{workspace.id}", "created_ms", "expires_ms")
    assert int(life[1]) - int(life[0]) == 300_000

    with pytest.raises(nsjudge.InvalidInput, match="whole life is at most 3000 s"):
        workspace.run("import time; time.sleep(0.01)")
        workspace.set_timeout(3000)


@pytest.mark.parametrize(
    ("fields", "told"),
    [
        ({"timeout_seconds": 3001}, "max_workspace_seconds"),
        ({"language": "c"}, "the host's Python 3"),
        ({"language": "klingon"}, "no language"),
        ({"environment": "nothing"}, "it has .*analysis"),
        ({"metadata": "x" * 5000}, "4096"),
    ],
)
def test_a_bad_request_names_its_cause(host, fields, told):
    with pytest.raises(nsjudge.InvalidInput, match=told):
        host.client.workspace(**fields)


def test_each_has_a_new_jail_and_where_it_can_be_its_own_uid(host):
    def use(number):
        workspace = host.client.workspace()
        fresh = workspace.run("import os; os.listdir(), os.listdir('/tmp'), 'mine' in dir()").value
        workspace.run(f"mine = {number}; open('mine', 'w'); open('/tmp/mine', 'w')")
        return workspace, fresh, Traces(workspace).interpreter.uids().real

    with ThreadPoolExecutor(4) as threads:
        workspaces, fresh, uids = zip(*threads.map(use, range(6)), strict=True)

    assert set(fresh) == {"([], [], False)"}
    assert [workspace.run("mine").value for workspace in workspaces] == list("012345")
    assert len(set(uids)) == (6 if os.geteuid() == 0 else 1) and 0 not in uids
    assert host.client.judge(language="bash", source="true").verdict == "completed"
    wait_until(lambda: host.client.health()["workspaces"]["held"] >= 6)
    assert re.search(
        r'nsjudge_workspace_calls_total\{.*"completed"\} \d', host.http.get("/metrics").text
    )
    for workspace in workspaces:
        workspace.destroy()


def test_calls_write_nothing_to_disk_and_leak_no_descriptor(host):
    def use():
        with host.client.workspace() as workspace:
            for _ in range(10):
                workspace.run("print('a very particular text')", stdin="x")
            workspace.files.write("file", "a very particular text")
            workspace.files.read("file")
            workspace.command("true")
            workspace.run("import os; os._exit(0)")

    def settled_count():
        wait_until(lambda: len(host.processes("nsjudge_interpreter")) >= 2)
        return host_process(host).num_fds() - 14 * len(host.processes("nsjudge_interpreter"))

    use()
    before = settled_count()
    for _ in range(4):
        use()

    wait_until(lambda: settled_count() <= before + 3)
    logs = [path for path in (host.data_dir / "redis").rglob("*.aof*") if path.is_file()]
    stored = b"".join(path.read_bytes() for path in logs)
    assert b"nsjudge:workspace:" in stored and b"very particular" not in stored


@pytest.fixture(scope="module")
def locked():
    settings = {"max_workspaces": 3, "max_workspaces_per_key": 2, "workspace_cores": 0.1}
    with Server(languages=["python"], warm_workspaces=1, **settings) as server:
        server.keys = {name: server.create_key(name) for name in ("ann", "bob")}
        server.clients = [
            nsjudge.Client(server.url, key, retry_seconds=0) for key in server.keys.values()
        ]
        yield server


@pytest.mark.extended
def test_another_owners_key_gets_404_from_every_route(locked):
    ann, bob = locked.clients
    routes = [(m, path) for m, path in every_route() if path.startswith("/v1/workspaces/<id>")]
    assert len(routes) >= 14
    with ann.workspace() as workspace:
        workspace.files.write("file", "ann's")

        for method, path in routes:
            url = path.replace("<id>", workspace.id).replace("<path:path>", "file")
            reply = locked.http.request(method, url, headers=bearer(locked.keys["bob"]), json={})
            assert reply.status_code == 404, (method, path)

        assert bob.workspaces() == []
        assert workspace.files.read("file") == b"ann's"


@pytest.mark.extended
def test_there_is_a_cap_for_each_key_and_for_each_host(locked):
    ann, bob = locked.clients

    def create(name, **headers):
        return locked.http.post(
            "/v1/workspaces", json={}, headers=bearer(locked.keys[name]) | headers
        )

    same = {"Idempotency-Key": "same"}
    with ann.workspace(create("ann", **same).json()["id"]) as first, ann.workspace():
        refusals = [create("ann")]
        with bob.workspace():
            refusals.append(create("bob"))
            assert create("ann", **same).json()["id"] == first.id
        first.destroy()
        ann.workspace().destroy()

    assert [
        (r.status_code, r.json()["error"]["code"], r.headers["Retry-After"]) for r in refusals
    ] == [
        (429, "too_many_workspaces", "1"),
        (429, "no_room_for_workspace", "1"),
    ]


@pytest.mark.extended
def test_a_workspace_is_held_to_its_share_of_the_cores(locked):
    with locked.clients[0].workspace() as workspace:
        result = workspace.run("import time\nend = time.time() + 1\nwhile time.time() < end: pass")

    assert result.verdict == "completed"
    assert result.cpu_seconds < 0.1 * result.wall_seconds + 0.25 * SLOWNESS


@pytest.mark.extended
def test_a_workspace_whose_jail_is_killed_answers_410(locked):
    client = locked.clients[0]
    with client.workspace() as workspace:
        Traces(workspace).runner.kill()

        with pytest.raises(nsjudge.Gone, match="its jail failed"):
            workspace.run("import time; time.sleep(60)")

        with pytest.raises(nsjudge.Gone, match="its jail failed"):
            client.workspace(workspace.id)
        assert [each.status for each in client.workspaces()] == ["lost"]
    assert client.workspaces() == []
