import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT
from tests.support.server import Server


@pytest.fixture(scope="package")
def agents_server():
    with Server(languages=["python"]) as server:
        yield server
        assert '"level": "error"' not in server.log


@pytest.fixture
def with_extra(tmp_path):
    """Installs nsjudge and an extra as a user would, apart from the tests' own packages."""

    def install(extra, python=sys.executable):
        source, venv, uv = (
            tmp_path / "source",
            tmp_path / "venv",
            [sys.executable, "-m", "uv", "-q"],
        )
        left_out = shutil.ignore_patterns(
            ".*", "build", "bin", "tests", "*.egg-info", "__pycache__"
        )
        shutil.copytree(ROOT, source, ignore=left_out)
        subprocess.run([*uv, "venv", "-p", python, venv], check=True)
        subprocess.run(
            [*uv, "pip", "install", "--system-certs", "-p", venv, f"{source}[{extra}]"], check=True
        )
        return venv / "bin"

    return install
