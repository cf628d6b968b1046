"""The config of the nsjail inside a guest. Its root is what the monitor's jail shows of the box."""

from nsjudge.sandbox.nsjail.config import GUARDED, INSIDE_ID, base_config, id_map, quoted
from nsjudge.sandbox.nsjail.seccomp import Filters
from nsjudge.sandbox.spec import PROGRAM, WORK, BoxSpec


def jail_config(spec: BoxSpec, filters: Filters) -> str:
    """/box, /program and /runner are as jails/runner/relay_system.c and the initramfs have them."""
    scratch = f"size={spec.scratch_mb}m,nr_inodes={spec.scratch_files},mode=755"
    proc = "hidepid=2" if spec.whole_proc else "hidepid=2,subset=pid"
    command = spec.fork_server or ("/runner",)
    arguments = "".join(f" arg: {quoted(argument)}" for argument in command[1:])
    by_descriptor = "" if spec.fork_server else ' arg0: "runner" exec_fd: true'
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
        *(f"seccomp_string: {quoted(line)}" for line in filters.kafel.splitlines()),
        *(f"envar: {quoted(variable)}" for variable in spec.fork_server_variables),
        f"exec_bin {{ path: {quoted(command[0])}{arguments}{by_descriptor} }}",
    ]
    return "\n".join(lines) + "\n"
