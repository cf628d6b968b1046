import json
import os
import socket
import subprocess
from pathlib import Path

import pytest
import yaml

from nsjudge.doctor import production, proofs, timings
from nsjudge.linux import own_cgroup
from nsjudge.local import shared_judge
from nsjudge.settings import Settings
from tests.support import cli, enforcement, wait_until
from tests.support.server import Server


def doctor(tmp_path, *arguments, **settings):
    config = tmp_path / "settings.yaml"
    config.write_text(yaml.safe_dump({"languages": ["python"], **settings}))
    return cli("doctor", "--config", config, *arguments)


def by_name(done, section):
    return {c["name"]: c for c in json.loads(done.stdout)["checks"] if c["section"] == section}


def concerns(checks):
    return {check.name: check for check in checks if check.status != "ok"}


@pytest.mark.extended
def test_a_sound_host_proves_every_limit_and_language(tmp_path):
    done = doctor(tmp_path, "--json", languages=["c", "bash"])

    assert (done.returncode, json.loads(done.stdout)["ok"]) == (0, True), done.stdout + done.stderr
    limits = by_name(done, "limits")
    assert {name: c["status"] for name, c in limits.items()} == {
        p.name: "ok" for p in proofs.PROOFS
    }
    assert list(by_name(done, "languages")) in (["bash", "c"], ["c", "bash"])
    assert by_name(done, "cost")["a test in c"]["milliseconds"] > 0
    assert {"swap", "load", "spread"} <= by_name(done, "timings").keys()
    assert ("weaker" in by_name(done, "sandbox")) == bool(enforcement().weaker)


@pytest.mark.extended
def test_a_broken_language_and_an_open_guard_fail_with_their_cures(tmp_path):
    (tmp_path / "languages").mkdir()
    (tmp_path / "languages/bash.yaml").write_text("self_test: {source: echo wrong}")
    opened = {"run": {"syscalls": {"socket": "This test opens the guard."}}}
    (tmp_path / "languages/python.yaml").write_text(yaml.safe_dump(opened))
    folder = str(tmp_path / "languages")

    done = doctor(tmp_path, "--json", languages=["bash"], languages_dir=folder)

    assert done.returncode == 1, done.stdout + done.stderr
    bash = by_name(done, "languages")["bash"]
    assert (bash["status"], "self-test" in bash["detail"]) == ("failed", True)
    failed = {n: c for n, c in by_name(done, "limits").items() if c["status"] == "failed"}
    assert list(failed) == ["network"]
    assert "`syscalls`" in failed["network"]["cure"]


@pytest.mark.extended
def test_a_jail_that_cannot_start_is_the_finding_and_the_rest_is_still_reported(tmp_path):
    nsjail = tmp_path / "nsjail"
    nsjail.write_text("#!/bin/sh\necho 'clone(flags=CLONE_NEWUSER) failed: \033[2Jno' >&2\n")
    nsjail.chmod(0o755)

    done = doctor(tmp_path, nsjail=str(nsjail))

    assert done.returncode == 1
    text = " ".join(done.stdout.split())
    assert "failed jail the jail could not start: clone(flags=CLONE_NEWUSER) failed" in text
    assert "\033" not in text
    assert ("Limits" in text, "Timings" in text, "Production" in text) == (False, True, True)


@pytest.mark.extended
def test_bad_settings_are_bad_input(tmp_path):
    done = doctor(tmp_path, "--json", max_memry_mb=1)

    assert done.returncode == 2
    assert "max_memory_mb" in json.loads(done.stdout)["error"]["message"]


@pytest.mark.extended
def test_a_server_that_does_not_answer_is_a_failed_check():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        done = cli("doctor", "--json", "--url", f"http://127.0.0.1:{unused.getsockname()[1]}")

    assert done.returncode == 1
    assert "cannot reach" in by_name(done, "server")["health"]["detail"]


@pytest.mark.extended
def test_a_server_is_proved_through_its_api_with_a_key_and_only_described_without():
    with Server(languages=["python"]) as server:
        keyless = cli("doctor", "--json", "--url", server.url)
        key = server.create_key("--owner", "doctor")
        refused = cli("doctor", "--json", "--url", server.url)
        keyed = cli("doctor", "--json", "--url", server.url, env={"NSJUDGE_API_KEY": key})

    runs = (keyless, refused, keyed)
    assert [done.returncode for done in runs] == [0, 0, 0], [done.stdout for done in runs]
    assert [by_name(done, "production")["keys"]["status"] for done in runs] == ["note", "ok", "ok"]
    assert "NSJUDGE_API_KEY" in by_name(refused, "limits")["proofs"]["cure"]
    assert list(by_name(keyed, "limits")) == [proof.name for proof in proofs.PROOFS]
    assert ("cgroup" in by_name(refused, "server")) == bool(enforcement().cgroup)


@pytest.mark.extended
def test_a_server_without_workers_fails_with_its_own_reason():
    with Server(workers=0) as server:
        done = cli("doctor", "--json", "--url", server.url)

    assert done.returncode == 1
    assert by_name(done, "server")["health"]["detail"] == "no worker is running"


def fake_host(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text + "\n")
    return root


HOST_FILES = {
    "governor": (
        "sys/devices/system/cpu/cpu0/cpufreq/scaling_governor",
        "performance",
        "powersave",
    ),
    "turbo": ("sys/devices/system/cpu/intel_pstate/no_turbo", "1", "0"),
    "SMT": ("sys/devices/system/cpu/smt/active", "0", "1"),
    "swap": ("proc/swaps", "Filename", "Filename\n/swap file 1024 0 -2"),
    "huge pages": (
        "sys/kernel/mm/transparent_hugepage/enabled",
        "always [madvise]",
        "[always] never",
    ),
    "overcommit": ("proc/sys/vm/overcommit_memory", "0", "2"),
    "virtual machine": ("proc/cpuinfo", "flags : fpu", "flags : fpu hypervisor"),
    "load": ("proc/loadavg", "0.01 0 0 1/1 1", "9999 0 0 1/1 1"),
    "CPU quota": (
        f"{(own_cgroup('cpu') or own_cgroup())[1:]}/cpu.max",
        "max 100000",
        "50000 100000",
    ),
}


@pytest.mark.parametrize("name", HOST_FILES)
def test_each_cause_of_unsteady_timings_is_named_alone(tmp_path, name):
    steady = {file: good for file, good, _ in HOST_FILES.values()}
    file, _, bad = HOST_FILES[name]

    found = concerns(timings.check_host(Settings(), fake_host(tmp_path, steady | {file: bad})))

    assert list(found) == [name]
    assert found[name].cure


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("keys", {"host": "0.0.0.0", "allow_keyless": True}),
        ("address", {"host": "0.0.0.0"}),
        ("cors_origins", {"cors_origins": ["*"]}),
        ("callbacks", {"callback_hosts": ["0.0.0.0/0"], "callback_secret": "a" * 32}),
        ("memory", {"workers": 1000, "max_memory_mb": 1 << 20}),
        ("disk", {"max_package_mb": 1 << 40}),
    ],
)
def test_an_unsafe_setting_gets_a_warning_that_the_default_does_not(name, settings):
    def warned(**values):
        checks = production.check_settings(Settings(**{"max_memory_mb": 64, **values}), None)
        return {check.name for check in checks if check.status == "warning" and check.cure}

    assert name in warned(**settings) - warned(max_package_mb=1)


def test_the_operators_redis_is_asked_how_it_is_set_up(tmp_path):
    path = tmp_path / "redis"
    options = ["--port", "0", "--unixsocket", path, "--maxmemory-policy", "allkeys-lru"]
    settings = Settings(redis_url=f"unix://{path}")

    def redis_checks():
        return [c for c in production.check_settings(settings, None) if c.name == "Redis"]

    assert [check.status for check in redis_checks()] == ["failed"]
    with subprocess.Popen(
        ["redis-server", *options], cwd=tmp_path, stdout=subprocess.DEVNULL
    ) as redis:
        try:
            wait_until(lambda: redis_checks()[0].status != "failed", what="Redis's start")
            cures = [check.cure for check in redis_checks()]
        finally:
            redis.kill()
    assert ["appendonly" in cures[0], "noeviction" in cures[1], len(cures)] == [True, True, 2]


def test_a_secret_inside_a_toolchain_is_found():
    local = shared_judge()
    python = local.toolchains.get(local.toolchains.catalog.find("python"))
    shown = next(m.source for m in python.run_spec.mounts if os.path.isdir(m.source))

    def unseen(audit_log):
        settings = Settings(audit_log=str(audit_log))
        return concerns(production.check_unseen(settings, None, {"python": python}))

    assert unseen(Path(shown, "audit.jsonl"))["audit_log"].status == "failed"
    assert not unseen("/var/log/audit.jsonl")
