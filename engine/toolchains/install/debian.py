"""Debian's and Ubuntu's packages, through apt."""

import functools
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from nsjudge.toolchains.install.commands import Commands, InstallFailed, answer

_APT = ["apt-get", "-q", "-o", "DPkg::Lock::Timeout=600", "--no-install-recommends"]


def has_packages(names: list[str]) -> bool:
    if not shutil.which("dpkg-query"):
        return False
    query = ["dpkg-query", "--show", "--showformat=${Package} ${db:Status-Status}\n", *names]
    lines = answer(query, check=False).splitlines()
    return all(f"{name} installed" in lines for name in names)


class Debian:
    def __init__(self, commands: Commands, folder: Path, *, may_change: bool) -> None:
        self._commands, self._may_change = commands, may_change
        # Names the packages until apt has finished. Their programs appear before they work.
        self._unfinished = folder / "unfinished-apt"
        self._updated = False

    @functools.cached_property
    def obstacle(self) -> str | None:
        """Why packages cannot be installed here, if they cannot."""
        if not shutil.which("apt-get"):
            return "this host has no apt-get"
        if os.geteuid() == 0:
            return None
        if shutil.which("sudo"):
            ask = ["sudo", "-v"] if self._may_change and sys.stdin.isatty() else ["sudo", "-nv"]
            if subprocess.call(ask, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) == 0:
                return None
        return "installing them takes root"

    def unfinished(self) -> list[str]:
        return self._unfinished.read_text().split() if self._unfinished.exists() else []

    def lacking(self, names: list[str]) -> list[str]:
        """Those that this release does not offer."""
        self._update()
        listed = answer(["apt-cache", "policy", *names])
        offered = re.findall(r"^(\S+):\n.*\n  Candidate: (?!\(none\))", listed, re.MULTILINE)
        return [name for name in names if name not in offered]

    def download_bytes(self, names: list[str]) -> int:
        listed = answer([*_APT, "install", "-y", "--print-uris", *names], check=False)
        return sum(map(int, re.findall(r"^'\S+' \S+ (\d+)", listed, re.MULTILINE)))

    def install(self, names: list[str]) -> None:
        earlier = self.unfinished()
        if earlier:
            self._as_root("dpkg", "--configure", "--pending", check=False)
        self._unfinished.write_text(" ".join({*earlier, *names}))
        self._as_root(*_APT, "install", "-y", "--fix-broken", "--no-remove", *names)
        self._unfinished.write_text(" ".join({*earlier} - {*names}))

    def _update(self) -> None:
        if self._may_change and not self._updated:
            self._updated = True
            self._as_root(*_APT, "update", check=False)  # The lists that are here may do.

    def _as_root(self, *command: str, check: bool = True) -> None:
        sudo = [] if os.geteuid() == 0 else ["sudo"]
        try:
            # apt has its own lock, and a daemon that it starts must not inherit ours.
            self._commands.run(
                [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", *command], holds_lock=False
            )
        except InstallFailed:
            if check:
                raise
