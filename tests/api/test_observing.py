"""Health, languages, metrics and the audit log."""

import hashlib
import json
import re

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

import nsjudge
from tests.support import CORE_LANGUAGES, ROOT, wait_until
from tests.support.server import Server


@pytest.fixture(scope="module")
def observed():
    with Server(languages=["bash", "python"], api_processes=2, audit_source=True) as server:
        server.key = server.create_key("ann", "--role", "admin")
        server.client = nsjudge.Client(server.url, server.key)
        sources = ["print('a\\nb')", "import socket; socket.socket()", "while True: pass"]
        limits = {"cpu_seconds": 0.3}
        server.results = [
            server.client.judge(language="python", source=s, limits=limits) for s in sources
        ]
        yield server


def samples(server):
    reply = server.http.get(
        "/metrics", headers={"Authorization": f"Bearer {server.key}", "Connection": "close"}
    )
    families = text_string_to_metric_families(reply.text)
    return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}


def test_health_and_languages(server):
    health, languages = (
        server.client.health(),
        {each.name: each for each in server.client.languages()},
    )

    assert (health["status"], health["version"]) == ("ok", nsjudge.__version__)
    assert health["workers"][0]["enforcement"]["seccomp"] is True
    assert all(languages[name].available and languages[name].version for name in CORE_LANGUAGES)
    assert "c++" in languages["cpp"].aliases


@pytest.mark.extended
def test_audit_log_has_one_line_for_each_submission_with_alerts(observed):
    log = observed.data_dir / "audit.jsonl"
    wait_until(lambda: log.exists() and log.read_text().count("\n") == 3)

    lines = list(map(json.loads, log.read_text().splitlines()))

    assert [line["id"] for line in lines] == [result.id for result in observed.results]
    assert lines[0].items() >= {
        "key": observed.key.split("_")[1], "owner": "ann", "address": "127.0.0.1", "language": "python",
        "verdict": "completed", "source": "print('a\\nb')", "alerts": [],
        "source_sha256": hashlib.sha256(b"print('a\\nb')").hexdigest(),
    }.items()  # fmt: skip
    assert (lines[1]["alerts"], lines[1]["forbidden_syscalls"]) == (
        ["forbidden_syscall"],
        ["socket"],
    )
    assert lines[2]["alerts"] == ["time_limit_exceeded"]
    assert lines[2]["cpu_seconds"] >= 0.3
    assert observed.key not in log.read_text() + observed.log


@pytest.mark.extended
def test_metrics_are_the_same_from_every_process(observed):
    for _ in range(8):
        found = samples(observed)
        assert found["nsjudge_submissions_total", "python", "forbidden_syscall"] == 1
        assert (
            found["nsjudge_latency_seconds_count", "normal"] == found[("nsjudge_tests_total",)] == 3
        )
        assert found["nsjudge_queue_depth", "normal"] == found[("nsjudge_retries_total",)] == 0
        assert found["nsjudge_cpu_seconds_total", "python"] >= 0.3


@pytest.mark.extended
def test_example_alerts_name_metrics_that_exist(observed):
    (group,) = yaml.safe_load((ROOT / "config/prometheus-alerts.yaml").read_text())["groups"]
    named = {name for rule in group["rules"] for name in re.findall(r"nsjudge_\w+", rule["expr"])}
    assert len(named) > 5
    assert named <= {key[0] for key in samples(observed)}
