"""Installs an environment's libraries. Jails have no network, so this happens beforehand."""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from nsjudge import locks
from nsjudge.errors import NsjudgeError
from nsjudge.toolchains.definition import Definition
from nsjudge.toolchains.discovery import Discovery


def install_libraries(definition: Definition, found: Discovery) -> None:
    """The folder appears whole or not at all, so an interrupted run is just run again."""
    target = found.libraries_folder
    if target is None:
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    with locks.holding(target.parent / "install.lock"):
        if target.is_dir():
            return
        for leftover in target.parent.glob(".partial-*"):
            shutil.rmtree(leftover, ignore_errors=True)
        folder = Path(tempfile.mkdtemp(prefix=".partial-", dir=target.parent))
        for command in _commands(definition, found, str(folder)):
            _run(command, folder)
        folder.chmod(0o755)
        folder.rename(target)


def _commands(definition: Definition, found: Discovery, folder: str) -> Iterator[list[str]]:
    """No package's own build script runs: only wheels, and npm without scripts."""
    packages = definition.packages
    if missing := [name for name in packages.get("apt", ()) if not _has_debian_package(name)]:
        yield from apt_commands(missing)
    if "pip" in packages:
        python = found.tools["python"]
        ours = importlib.util.find_spec("pip") is not None
        pip = [sys.executable, "-m", "pip", "--python", python] if ours else [python, "-m", "pip"]
        options = ["--only-binary", ":all:", "--no-warn-conflicts", "--root-user-action", "ignore"]
        yield [*pip, "install", *options, "--target", folder, *packages["pip"]]
    if "npm" in packages:
        options = ["--ignore-scripts", "--no-audit", "--no-fund", "--prefix", folder]
        yield ["npm", "install", *options, *packages["npm"]]
    for artifact in packages.get("maven", ()):
        options = [f"-Dartifact={artifact}", f"-DoutputDirectory={folder}"]
        yield ["mvn", "--batch-mode", "--quiet", "dependency:copy", *options]


def _has_debian_package(name: str) -> bool:
    if not shutil.which("dpkg-query"):
        return False
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status}", name]
    return subprocess.run(query, capture_output=True, check=False).stdout == b"installed"


def apt_commands(packages: list[str]) -> list[list[str]]:
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    if not shutil.which("apt-get") or (sudo and not shutil.which("sudo")):
        needed = " ".join(packages)
        raise NsjudgeError(
            f"this needs the system packages {needed} (Debian's names)", "not_installed"
        )
    apt = [
        *sudo,
        "env",
        "DEBIAN_FRONTEND=noninteractive",
        "apt-get",
        "-o",
        "DPkg::Lock::Timeout=600",
    ]
    return [[*apt, "update", "-q"], [*apt, "install", "-qy", "--no-install-recommends", *packages]]


def _run(command: list[str], folder: Path) -> None:
    try:
        # The jail's uid must be able to read what is installed.
        status = subprocess.call(command, cwd=folder, stdout=2, umask=0o022)
    except FileNotFoundError:
        raise NsjudgeError(
            f"{command[0]} is needed to install this, and was not found", "not_installed"
        ) from None
    if status != 0:
        raise NsjudgeError(f"{' '.join(command)} failed with exit code {status}", "not_installed")
