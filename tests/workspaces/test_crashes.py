"""Whatever is killed, a workspace either carries on or is reported lost, and always goes away."""

import contextlib
import shutil
import tempfile
from pathlib import Path

import psutil
import pytest

import nsjudge
from tests.support import SLOWNESS, wait_until
from tests.support.server import Process, Server
from tests.workspaces.support import Traces, host_process, read_until, result_of

pytestmark = pytest.mark.extended

LATE_SECONDS = 15
extended = pytest.mark.extended


@pytest.fixture
def work_path():
    """Its own, so that no other test's server sweeps it."""
    folder = Path(tempfile.mkdtemp(prefix="nsjudge-work-"))
    folder.chmod(0o711)
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def service(work_path):
    with Server(languages=["python"], work_dir=work_path, warm_workspaces=1) as server:
        yield server


def kill(processes):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


def busy_workspace(client):
    """With a variable, a paused daemon, and a call that waits for input."""
    workspace = client.workspace()
    traces = Traces(workspace)
    workspace.run("kept = 1")
    workspace.command("setsid sleep 300 &")
    events = workspace.stream(code="input('?')", timeout_seconds=300)
    read_until(events, "?")
    return workspace, traces, events


def assert_ends_in_time(workspace, traces):
    workspace.set_timeout(1)
    wait_until(lambda: not traces.left(), 1 + LATE_SECONDS)


@extended
def test_it_outlives_the_api_and_a_worker_but_not_its_time(service):
    workspace, traces, events = busy_workspace(service.client)
    exec_path = f"/v1/workspaces/{workspace.id}/exec"

    kill(service.processes("nsjudge api") + service.workers())

    with pytest.raises(nsjudge.Unavailable):
        result_of(events)
    workspace.files.list()  # which waits for the new API
    # The call that nobody waits for any more is interrupted.
    wait_until(lambda: service.http.post(exec_path, json={"code": "1"}).status_code == 200)
    assert workspace.run("kept").value == "1"
    assert_ends_in_time(workspace, traces)


def test_one_whose_host_is_killed_is_gone_and_answers_410(service):
    workspace, traces, events = busy_workspace(service.client)

    host_process(service).kill()

    wait_until(lambda: not traces.left(), LATE_SECONDS)
    service.client.workspace().destroy()
    with pytest.raises(nsjudge.Gone, match="its host was killed"):
        workspace.run("kept")
    assert service.http.get(f"/v1/workspaces/{workspace.id}").status_code == 410
    with pytest.raises((nsjudge.Gone, nsjudge.Unavailable)):
        result_of(events)


@extended
@pytest.mark.parametrize("victims", ["the supervisor", "every process"])
def test_nothing_is_left_once_a_killed_service_runs_again(service, work_path, victims):
    workspace, traces, _ = busy_workspace(service.client)
    everyone = service.processes()
    folders = list(work_path.glob("nsjudge-*"))
    cgroups = [Path(line) for f in folders for line in (f / "cgroups").read_text().splitlines()]

    service.process.kill()
    kill(everyone if victims == "every process" else [])
    service.process.wait()
    service.start()

    wait_until(lambda: not traces.left(), LATE_SECONDS)
    wait_until(lambda: not any(path.exists() for path in folders + cgroups), LATE_SECONDS)
    assert [p for p in everyone if p.is_running() and p.status() != psutil.STATUS_ZOMBIE] == []
    wait_until(lambda: service.http.get(f"/v1/workspaces/{workspace.id}").status_code == 410)
    with service.client.workspace() as new:
        assert new.run("1").value == "1"


@extended
def test_a_workspace_and_its_call_outlast_a_restart_of_redis(service):
    workspace, traces, events = busy_workspace(service.client)
    (redis,) = service.processes("redis-server")

    redis.kill()
    wait_until(lambda: not redis.is_running())
    workspace.files.list()
    workspace.send("late\n")

    assert result_of(events).value == "'late'"
    assert workspace.run("kept").value == "1"
    assert_ends_in_time(workspace, traces)


@extended
def test_its_time_runs_out_while_redis_is_away_too(service):
    workspace, traces, _ = busy_workspace(service.client)
    lasting = service.client.workspace()
    (redis,) = service.processes("redis-server")
    workspace.set_timeout(10 * SLOWNESS)  # longer than a host's lease

    redis.suspend()
    try:
        wait_until(lambda: not traces.left(), 10 + LATE_SECONDS)
    finally:
        redis.resume()

    lasting.files.list()
    assert lasting.run("1").value == "1"


@extended
def test_workspaces_spread_over_hosts_and_one_that_falls_silent_is_given_up(work_path):
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(Server(workers=0))
        refused = server.http.post("/v1/workspaces")
        assert (refused.status_code, refused.json()["error"]["code"]) == (503, "no_workspace_host")
        settings = {"redis_url": server.redis_url, "work_dir": work_path, "max_workspaces": 1}
        hosts = [stack.enter_context(Process("worker", "--workers", 0, **settings)) for _ in "ab"]
        for each in hosts:
            each.wait_for("workspace host started")
        workspaces = [server.client.workspace() for _ in hosts]
        traces = [Traces(workspace) for workspace in workspaces]
        assert server.http.post("/v1/workspaces").status_code == 429
        silent = traces[0].host
        (other,) = (each for each in hosts if host_process(each) != silent)

        silent.suspend()
        try:
            wait_until(lambda: server.client.health()["workspaces"]["hosts"] == 1)
            with pytest.raises(nsjudge.Gone, match="died, or was cut off"):
                workspaces[0].run("1")
        finally:
            silent.resume()

        wait_until(lambda: not traces[0].left(), LATE_SECONDS)
        events = workspaces[1].stream(code="import time; print('?'); time.sleep(1); 'finished'")
        read_until(events, "?\n")
        other.process.terminate()
        assert result_of(events).value == "'finished'"
        assert other.process.wait(60) == 0
        assert traces[1].left() == []
        with pytest.raises(nsjudge.Gone, match="its host was stopped"):
            workspaces[1].run("1")
