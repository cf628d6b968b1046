"""Other projects' example packages, read from their pinned source distributions.

The first use downloads, so a test that needs one is marked `extended`. The folders are shared
between tests and between runs: copy what you want to change.
"""

import fcntl
import hashlib
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

PINNED = {
    "problemtools": (
        "1.20260907",
        "55f19b6a72ef5cb07daf0a4e612be963a15e7972891a3afb0fff89244b6228c6",
    ),
    "bapctools": (
        "2026.10.0",
        "7d2adcf8a6deacf410f8b9277d059126fa3206126c90c75a178e815478f4273e",
    ),
    "p2d": ("0.4.0", "32a95bad6e7c854c51b22a428c7344853ed30ffe58b12ba8ef452b216ea11ff8"),
}
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "nsjudge-test-sdists"
_EXAMPLES = {"problemtools": "examples", "bapctools": "test/problems", "p2d": "test/test_data"}


def sdist(name):
    """The top folder of the unpacked source distribution."""
    version, digest = PINNED[name]
    folder = _CACHE / f"{name}-{version}"
    _CACHE.mkdir(parents=True, exist_ok=True)
    with open(_CACHE / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.is_dir():
            with tempfile.TemporaryDirectory(dir=_CACHE) as scratch:
                archive = _download(name, version, Path(scratch))
                assert hashlib.sha256(archive.read_bytes()).hexdigest() == digest, archive.name
                with tarfile.open(archive) as tar:
                    tar.extraction_filter = getattr(tarfile, "data_filter", None)
                    tar.extractall(scratch)
                (Path(scratch) / folder.name).rename(folder)
    return folder


def example(project, name):
    """A problem package, such as example("problemtools", "hello")."""
    return sdist(project) / _EXAMPLES[project] / name


def _download(name, version, folder):
    command = [sys.executable, "-m", "pip", "download", "--quiet", "--dest", folder]
    command += ["--no-deps", "--no-binary", name, "--ignore-requires-python", f"{name}=={version}"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return next(folder.glob("*.tar.gz"))
