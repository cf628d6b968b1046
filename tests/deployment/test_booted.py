"""The manual's commands under a real systemd on cgroup v2, and then the container's entry point."""

import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
import yaml

from tests.deployment.support import CONFIG, documented, require_program
from tests.support import ROOT, SHARED

pytestmark = [pytest.mark.extended, pytest.mark.shared, pytest.mark.host, pytest.mark.timeout(2000)]

# The processor is emulated, so there is as little as possible to start.
FEWER = "\nworkers: 1\nlanguages: [python]\nmax_workspaces: 0\n"
VERDICTS = ["accepted", "memory_limit_exceeded", "forbidden_syscall"]
ENFORCED = {
    "cgroup": "v2",
    "network_namespace": True,
    "seccomp": True,
    "own_uid": False,
    "weaker": [],
}
# The user, its capabilities, and whether it is barred from gaining any.
UNPRIVILEGED = ["nsjudge", 0, 1]


def plan():
    worker = yaml.safe_load((CONFIG / "compose.yaml").read_text())["services"]["worker"]
    capabilities = ",".join(f"+{name.lower()}" for name in worker["cap_add"])
    return {
        "start": documented("systemd-sysusers"),
        "make_key": documented("runuser"),
        "container": [capabilities, "/opt/entrypoint", *worker["command"]],
    }


@pytest.fixture
def facts():
    if os.geteuid() != 0 or os.uname().machine != "x86_64":
        pytest.skip("needs root on x86_64")
    for name in ("systemctl", "tini", "/usr/bin/python3"):
        require_program(name)
    with tempfile.TemporaryDirectory(prefix="nsjudge-booted-") as name:
        clone, opt = Path(name, "clone"), Path(name, "opt")
        built = shutil.ignore_patterns(".*", "build", "bin", "*.egg-info", "__pycache__")
        shutil.copytree(ROOT, clone, ignore=built)
        opt.mkdir()
        shutil.copy(CONFIG / "entrypoint", opt)
        (clone / "config/production.yaml").write_text(
            (CONFIG / "production.yaml").read_text() + FEWER
        )
        (clone / "plan.json").write_text(json.dumps(plan()))
        # The guest has no network, so pip runs here, with a private /opt.
        own_opt = shlex.join(["mount", "--bind", str(opt), "/opt"])
        install = f"{own_opt}\n{documented('pip install')}"
        subprocess.check_call(["unshare", "--mount", "bash", "-ec", install], cwd=clone)
        guest = "tests/deployment/guest"

        done = subprocess.run(
            [
                SHARED / "tools/with-cgroup2",
                f"{own_opt} && {guest}/boot /usr/bin/python3 {clone}/{guest}/deploy.py plan.json",
            ],
            cwd=clone,
            env=os.environ | {"VM_TIMEOUT": "1800"},
            capture_output=True,
            text=True,
        )

    print(done.stdout, done.stderr)
    assert done.returncode == 0
    (found,) = re.findall(r"^FACTS (.*)", done.stdout, re.MULTILINE)
    return json.loads(found)


def test_the_units_and_the_container_judge_as_an_ordinary_user_with_a_delegated_cgroup(facts):
    """One test, since each of pytest's processes would boot a guest of its own."""
    judged = {"verdicts": VERDICTS, "enforcement": ENFORCED}

    assert facts["systemd"] == judged | {"privileges": [UNPRIVILEGED] * 3}
    assert facts["restarts"] == ["0", "0"]
    assert facts["endings"] == ["success"] * 3
    assert facts["container"] == judged | {"privileges": [UNPRIVILEGED]}
    assert facts["container_status"] == 0
    assert facts["audited"] >= 1
