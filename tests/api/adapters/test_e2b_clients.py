"""E2B's published SDKs, unmodified. They share with the server a network that has only loopback."""

import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from nsjudge.toolchains import ToolchainId
from tests.support import install, shared_judge
from tests.support.server import Server

pytestmark = [
    pytest.mark.extended,
    pytest.mark.host,
    pytest.mark.skipif(os.geteuid() != 0, reason="making a network namespace needs root"),
]

SCRIPTS = Path(__file__).with_name("clients")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "nsjudge-test-clients"
PYTHON_SDKS = ["e2b==2.68.0", "e2b-code-interpreter==2.11.15"]
NODE_SDKS = ["e2b@2.52.0", "@e2b/code-interpreter@2.8.0"]
ALONE = ["unshare", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]


def succeed(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def packages():
    version = shared_judge().toolchains.get(ToolchainId("python")).version
    name = "+".join([sys.implementation.cache_tag, version, *PYTHON_SDKS, *NODE_SDKS])
    folder, pip = CACHE / name.replace("/", "-"), [sys.executable, "-m", "pip", "--quiet"]
    folder.mkdir(parents=True, exist_ok=True)
    with open(CACHE / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "complete").exists():
            succeed(*pip, "install", "--upgrade", "--target", folder, *PYTHON_SDKS)
            wheels = [
                "--dest",
                folder / "wheels",
                "--only-binary=:all:",
                "--python-version",
                version,
            ]
            succeed(*pip, "download", *wheels, "python-docx")
            succeed(
                "npm", "install", "--prefix", folder, "--ignore-scripts", "--no-audit", *NODE_SDKS
            )
            (folder / "complete").touch()
    return folder


@pytest.fixture(scope="module")
def alone():
    install("python+analysis")
    with Server(prefix=ALONE, warm_workspaces=1, languages=["python", "javascript"]) as running:
        devices = Path(f"/proc/{running.process.pid}/net/dev").read_text().splitlines()[2:]
        routes = Path(f"/proc/{running.process.pid}/net/route").read_text().splitlines()[1:]
        assert os.readlink(f"/proc/{running.process.pid}/ns/net") != os.readlink(
            "/proc/self/ns/net"
        )
        assert devices[0].split()[0] == "lo:" and not routes
        yield running
        assert '"level": "error"' not in running.log


@pytest.fixture
def run_beside(alone, packages, tmp_path):
    def run(*command):
        # No proxy, and none of the SDKs' other variables.
        env = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
        env |= dict.fromkeys(["E2B_API_URL", "E2B_SANDBOX_URL"], f"{alone.url}/e2b")
        env |= {"E2B_API_KEY": alone.create_key(tmp_path.name[-20:]), "PYTHONPATH": str(packages)}
        beside = ["nsenter", f"--net=/proc/{alone.process.pid}/ns/net"]
        succeed(*beside, *command, env=env, cwd=tmp_path)

    return run


@pytest.mark.parametrize(
    "use", ["report", "commands", "files", "lifetime", "code", "charts", "asynchronous"]
)
def test_python(run_beside, use):
    run_beside(sys.executable, "-S", SCRIPTS / "with_e2b.py", use)


def test_javascript(run_beside, packages, tmp_path):
    (tmp_path / "node_modules").symlink_to(packages / "node_modules")
    run_beside("node", shutil.copy(SCRIPTS / "with_e2b.mjs", tmp_path))
