"""Chooses the back end. No other module names one."""

from collections.abc import Callable

from nsjudge.errors import SandboxError
from nsjudge.sandbox.interface import Backend
from nsjudge.sandbox.nsjail import delegation
from nsjudge.sandbox.nsjail.backend import NsjailBackend
from nsjudge.settings import Settings


def _gvisor(settings: Settings) -> Backend:
    from nsjudge.sandbox.gvisor.backend import GvisorBackend

    return GvisorBackend(settings)


def _microvm(settings: Settings) -> Backend:
    from nsjudge.sandbox.microvm.backend import MicrovmBackend

    return MicrovmBackend(settings)


BACKENDS: dict[str, Callable[[Settings], Backend]] = {
    "nsjail": NsjailBackend,
    "gvisor": _gvisor,
    "microvm": _microvm,
}


def open_backend(settings: Settings) -> Backend:
    """Returns this host's back end. Raises SandboxError, with the cure, if it cannot work here."""
    if settings.isolation not in BACKENDS:
        raise SandboxError(
            f"this nsjudge has no back end for the isolation {settings.isolation}: "
            f"set isolation to {' or '.join(BACKENDS)}"
        )
    return BACKENDS[settings.isolation](settings)


def prepare_for_workers() -> None:
    """Call before starting processes that will open back ends of their own.

    On cgroup v2 this moves us into a leaf cgroup, which is possible only while we have no children.
    """
    if not delegation.v1_parents():
        delegation.v2_parent()
