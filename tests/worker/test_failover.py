"""Redis with a replica and Sentinel. CI runs a short run; these variables make it full size:

FAILOVER_SUBMISSIONS=2000 FAILOVER_KILLS=10
"""

import concurrent.futures
import contextlib
import os
import socket
import subprocess

import pytest
import redis

import nsjudge
from nsjudge import InvalidInput
from nsjudge.store.database import Database
from tests.support import wait_until
from tests.support.server import Server

QUICK = {"language": "bash", "source": "true"}


class Node:
    def __init__(self, folder, *lines, options=()):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self._folder, self._options = folder / str(self.port), options
        self._folder.mkdir()
        (self._folder / "conf").write_text(
            "\n".join([f"port {self.port}", "bind 127.0.0.1", *lines, ""])
        )
        self.redis = redis.Redis(port=self.port, host="127.0.0.1", protocol=2, retry=None)
        self.start()

    def start(self, *options):
        command = ["redis-server", self._folder / "conf", *self._options, *map(str, options)]
        self._process = subprocess.Popen(command, cwd=self._folder, stdout=subprocess.DEVNULL)
        wait_until(self.info)

    def info(self):
        with contextlib.suppress(redis.RedisError):
            return self.redis.info()
        return {}

    def kill(self):
        self._process.kill()
        self._process.wait()


@pytest.fixture
def nodes(tmp_path):
    """A primary, its replica, and a Sentinel."""
    usual = ["appendonly yes", "appendfsync always", 'save ""', "repl-diskless-sync-delay 0"]
    primary = Node(tmp_path, *usual)
    replica = Node(tmp_path, *usual, f"replicaof 127.0.0.1 {primary.port}")
    wait_until(lambda: replica.info().get("master_link_status") == "up")
    watching = [
        f"monitor judge 127.0.0.1 {primary.port} 1",
        "down-after-milliseconds judge 1000",
        "failover-timeout judge 2000",
    ]
    sentinel = Node(tmp_path, *(f"sentinel {line}" for line in watching), options=["--sentinel"])
    yield primary, replica, sentinel
    for node in (primary, replica, sentinel):
        node.kill()


def url_of(sentinel):
    return f"redis+sentinel://127.0.0.1:{sentinel.port}/judge/0"


def test_after_a_switch_over_no_connection_stays_with_the_old_primary(nodes):
    old, new, sentinel = nodes
    wait_until(lambda: sentinel.redis.sentinel_slaves("judge"))
    database = Database(url_of(sentinel))
    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda _: database.call("BLPOP", "nothing", 0.2), range(6)))

    new.redis.replicaof("NO", "ONE")
    old.redis.replicaof("127.0.0.1", new.port)
    sentinel.redis.sentinel_remove("judge")
    sentinel.redis.sentinel_monitor("judge", "127.0.0.1", new.port, 1)

    with pytest.raises(redis.ConnectionError, match="read-only"):
        database.run("probe")
    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(lambda _: database.call("INCR", "n"), range(12))) == list(
            range(1, 13)
        )


@pytest.mark.extended
def test_nothing_is_acknowledged_without_the_replica(nodes):
    _, replica, sentinel = nodes
    with Server(workers=0, redis_url=url_of(sentinel), redis_replicas=1) as server:
        assert server.http.post("/v1/submissions", json=QUICK).status_code == 202
        replica.kill()

        refused = server.http.post("/v1/submissions", json=QUICK)

        assert (refused.status_code, "redis_replicas" in refused.text) == (503, True)
        assert "redis_replicas" in server.client.health()["problems"][0]


@pytest.mark.parametrize(
    "url", ["redis+sentinel://host:1", "redis+sentinel://a:b/name", "x+sentinel://a/name"]
)
def test_a_malformed_url_is_refused(url):
    with pytest.raises(InvalidInput, match="redis_url"):
        Database(url)


def is_ready_to_fail_over(sentinel, replica):
    known = {each["port"]: each for each in sentinel.redis.sentinel_slaves("judge")}
    is_known = known.get(replica.port, {}).get("master-link-status") == "ok"
    return is_known and replica.info().get("master_link_status") == "up"


@pytest.mark.extended
@pytest.mark.timeout(3600)
def test_nothing_is_lost_or_doubled_while_the_primary_is_killed(nodes):
    count = int(os.environ.get("FAILOVER_SUBMISSIONS", 150))
    kills = int(os.environ.get("FAILOVER_KILLS", 2))
    primary, replica, sentinel = nodes
    with (
        Server(
            languages=["bash"], workers=2, redis_url=url_of(sentinel), redis_replicas=1
        ) as server,
        concurrent.futures.ThreadPoolExecutor(8) as pool,
    ):
        client, outcomes = nsjudge.Client(server.url, retry_seconds=600), []

        def judge(number):
            return client.wait(client.submit(language="bash", source=f"echo {number}"))

        for turn in range(kills):
            wait_until(lambda r=replica: is_ready_to_fail_over(sentinel, r), 120)
            some = [pool.submit(judge, number) for number in range(turn, count, kills)]
            some[len(some) // 3].result()
            primary.kill()
            wait_until(lambda r=replica: r.info().get("role") == "master", 120)
            primary.start("--replicaof", "127.0.0.1", replica.port)
            primary, replica = replica, primary
            outcomes += some
        results = [each.result() for each in outcomes]

        assert sorted(int(result.tests[0].stdout) for result in results) == list(range(count))
        assert sorted(each.id for each in client.submissions()) == sorted(r.id for r in results)
        assert [client.get(result) for result in results] == results
        assert primary.redis.hget("nsjudge:metrics", "submissions|bash|completed") == b"%d" % count
