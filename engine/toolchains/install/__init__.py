"""Installs toolchains and libraries. Jails have no network, so this happens beforehand."""

from nsjudge.toolchains.install.commands import InstallFailed
from nsjudge.toolchains.install.installer import Installer, Plan, Source, Task

__all__ = ["InstallFailed", "Installer", "Plan", "Source", "Task"]
