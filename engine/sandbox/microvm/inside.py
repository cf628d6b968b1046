"""The config of the nsjail inside a guest. Its root is what the monitor's jail shows of the box."""

from nsjudge.sandbox.nsjail.config import (
    GUARDED,
    INSIDE_ID,
    base_config,
    id_map,
    proc_options,
    runner_lines,
    scratch_options,
)
from nsjudge.sandbox.nsjail.seccomp import Filters
from nsjudge.sandbox.spec import PROGRAM, WORK, BoxSpec


def jail_config(spec: BoxSpec, filters: Filters) -> str:
    """/box, /program and /runner are as jails/runner/relay_system.c and the initramfs have them."""
    scratch, proc = scratch_options(spec), proc_options(spec)
    lines = [
        f'mount {{ src: "/box" dst: "/" is_bind: true {GUARDED} }}',
        f'mount {{ dst: "/dev" fstype: "tmpfs" options: "size=64k,mode=755" {GUARDED} }}',
        base_config(),
        "clone_newnet: true",
        "iface_no_lo: true",
        "nice_level: 0",
        f'mount {{ dst: "/proc" fstype: "proc" options: "{proc}" {GUARDED} }}',
        *(
            f'mount {{ dst: "{path}" fstype: "tmpfs" options: "{scratch}" rw: true {GUARDED} }}'
            for path in (WORK, "/tmp")
        ),
        f'mount {{ src: "/program" dst: "{PROGRAM}" is_bind: true {GUARDED} }}',
        id_map("uidmap", INSIDE_ID, INSIDE_ID),
        id_map("gidmap", INSIDE_ID, INSIDE_ID),
        *runner_lines(spec, filters, "/runner"),
    ]
    return "\n".join(lines) + "\n"
