"""Finds where this process may make cgroups, without moving any process that is not ours."""

import contextlib
import os
import shutil
import subprocess
import time
from pathlib import Path

from nsjudge.linux import own_cgroup, read_text, write_text

V1_CONTROLLERS = ("memory", "cpuacct", "pids")
# On v2 a cgroup holds either processes or limited children, so our processes move into this one.
_OWN_LEAF = "nsjudge-service"
_NEEDED = {"memory", "pids"}


def v1_parents() -> dict[str, str] | None:
    """Returns our own cgroup for each v1 controller, if we may write to all that we need."""
    parents = {name: path for name in (*V1_CONTROLLERS, "cpu") if (path := own_cgroup(name))}
    usable = {name: path for name, path in parents.items() if os.access(path, os.W_OK)}
    needed = {usable[name] for name in V1_CONTROLLERS if name in usable}
    return usable if len(needed) == len(V1_CONTROLLERS) else None


def v2_parent() -> str | None:
    """A cgroup whose children can have memory and process limits.

    Call it before starting other processes: they then start in our leaf, and find the same answer.
    """
    own = own_cgroup()
    if own is None or not _listed(own, "cgroup.controllers") >= _NEEDED:
        return None
    above = os.path.dirname(own)
    if _delegates(own):
        return own
    if os.path.basename(own) == _OWN_LEAF and _delegates(above):
        return above
    if _move_into_leaf(own):
        return own
    # Our cgroup also holds other processes, such as a login shell, so we make cgroups beside it.
    if _delegates(above):
        return above
    if _ask_systemd_for_scope(own) and (scope := own_cgroup()) and _move_into_leaf(scope):
        return scope
    return None


def _listed(cgroup: str, file: str) -> set[str]:
    try:
        return set(read_text(f"{cgroup}/{file}").split())
    except OSError:
        return set()


def _writable(cgroup: str) -> bool:
    return os.access(cgroup, os.W_OK) and os.access(f"{cgroup}/cgroup.procs", os.W_OK)


def _delegates(cgroup: str) -> bool:
    return _writable(cgroup) and _listed(cgroup, "cgroup.subtree_control") >= _NEEDED


def _is_ours(pid: str) -> bool:
    """This process and what it has started."""
    while pid not in ("0", str(os.getpid())):
        try:
            pid = read_text(f"/proc/{pid}/stat").rpartition(")")[2].split()[1]
        except OSError:
            return False
    return pid != "0"


def _move_into_leaf(cgroup: str) -> bool:
    members = _listed(cgroup, "cgroup.procs")
    if not _writable(cgroup) or not all(map(_is_ours, members)):
        return False
    try:
        Path(cgroup, _OWN_LEAF).mkdir(exist_ok=True)
        for pid in members:
            with contextlib.suppress(ProcessLookupError):
                write_text(f"{cgroup}/{_OWN_LEAF}/cgroup.procs", pid)
        write_text(f"{cgroup}/cgroup.subtree_control", "+memory +pids")
    except OSError:
        return False
    return True


def _ask_systemd_for_scope(own: str) -> bool:
    """From a login session, the user's own systemd can move this process to a delegated scope."""
    busctl = shutil.which("busctl")
    if not busctl or not own.endswith(".scope") or "XDG_RUNTIME_DIR" not in os.environ:
        return False
    call = (
        "call org.freedesktop.systemd1 /org/freedesktop/systemd1 org.freedesktop.systemd1.Manager"
    )
    unit = f"StartTransientUnit ssa(sv)a(sa(sv)) nsjudge-{os.getpid()}.scope fail"
    properties = f"2 PIDs au 1 {os.getpid()} Delegate b true 0"
    command = [busctl, "--user", "--timeout=2", *f"{call} {unit} {properties}".split()]
    if subprocess.run(command, capture_output=True, check=False).returncode != 0:
        return False
    for _ in range(100):
        if own_cgroup() != own:
            return True
        time.sleep(0.01)
    return False
