"""The description of a box that runsc reads, in the form of an OCI runtime's config."""

import json
from typing import Any

from nsjudge.sandbox.guests.config import BOX_ROOT
from nsjudge.sandbox.nsjail import protocol
from nsjudge.sandbox.nsjail.config import INSIDE_ID, ROOT_CAPABILITIES
from nsjudge.sandbox.spec import PROGRAM, WORK, BoxSpec

RUNNER_FOLDER = "/.runner"
_UNLIMITED = 2**64 - 1
# gVisor gives a program no larger stack at its start.
_STACK_BYTES = 128 << 20
_DESCRIPTORS = 4096
# The capabilities that the runner drops once it has taken its first steps.
_NEEDED_AT_FIRST = {
    protocol.DISOWN_DEVICES: ("CHOWN", "SETPCAP"),
    protocol.RENAME_USER: ("SETFCAP",),
}


def first_steps(spec: BoxSpec) -> int:
    """Returns what the runner must do first, if it starts as the user 0."""
    if spec.root:
        return 0 if spec.uses_disk else protocol.DISOWN_DEVICES
    return protocol.RENAME_USER if spec.on_disk else 0


def config_json(spec: BoxSpec) -> str:
    """Returns the config, whose paths are those of the monitor's jail."""
    # gVisor shows the box's own files on the host as those of its user 0.
    user = 0 if spec.root or spec.on_disk else INSIDE_ID
    is_real_root = spec.root is not None and spec.uses_disk
    names = _NEEDED_AT_FIRST.get(first_steps(spec), ())
    capabilities = [f"CAP_{name}" for name in (ROOT_CAPABILITIES if is_real_root else names)]
    limits = {
        "STACK": (_STACK_BYTES, _UNLIMITED),
        "NOFILE": (_DESCRIPTORS, _DESCRIPTORS),
        "CORE": (1, 1),
        **dict.fromkeys(("NPROC", "FSIZE", "AS", "DATA", "CPU", "RSS"), (_UNLIMITED, _UNLIMITED)),
    }
    process = {
        "user": {"uid": user, "gid": user},
        "args": spec.fork_server or [f"{RUNNER_FOLDER}/runner"],
        "env": spec.fork_server_variables,
        "cwd": WORK,
        "noNewPrivileges": True,
        "capabilities": dict.fromkeys(("bounding", "effective", "permitted"), capabilities),
        "rlimits": [
            {"type": f"RLIMIT_{name}", "soft": soft, "hard": hard}
            for name, (soft, hard) in limits.items()
        ],
    }
    return json.dumps(
        {
            "ociVersion": "1.0.0",
            "hostname": "jail",
            "process": process,
            "root": {"path": BOX_ROOT, "readonly": not is_real_root},
            "mounts": _mounts(spec, user),
            "linux": {},
        }
    )


def _mounts(spec: BoxSpec, user: int) -> list[dict[str, Any]]:
    def mount(path: str, kind: str, *options: str) -> dict[str, Any]:
        source = f"{BOX_ROOT}{path}" if kind == "bind" else kind
        return {"destination": path, "type": kind, "source": source, "options": options}

    scratch = (f"size={spec.scratch_mb << 20}", "mode=755", f"uid={user}", f"gid={user}")
    # The root's files are cached for good. A mount's are looked at afresh, as a new program must be.
    mounts = [mount(PROGRAM, "bind", "ro")]
    if not spec.uses_disk:  # It may be reset, so nothing else may keep a change.
        mounts += [mount("/proc", "proc", "ro")]
        mounts += [mount(path, "tmpfs", *scratch) for path in (WORK, "/tmp")]
    else:  # Without a mount of its own, an empty /tmp would be put in memory.
        mounts += [mount(path, "bind", "rw") for path in ("/tmp", *[WORK] * (not spec.root))]
    return [*mounts, mount("/dev/shm", "tmpfs", *scratch)]
