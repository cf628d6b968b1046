"""The nsjail config of a monitor: its own files, and below one folder the box's."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from nsjudge.sandbox.nsjail import seccomp
from nsjudge.sandbox.nsjail.config import (
    GUARDED,
    INSIDE_ID,
    JailConfig,
    base_config,
    id_map,
    quoted,
)
from nsjudge.sandbox.nsjail.host import Features
from nsjudge.sandbox.spec import HOME, PROGRAM, WORK, BoxSpec, Mount

BOX_ROOT = "/rootfs"


class Program(NamedTuple):
    """A monitor. `policy` is its name under `monitors` in seccomp.yaml."""

    policy: str
    command: Sequence[str]
    mounts: Sequence[Mount]
    # Small files to show it, by their paths; and the host's devices that it may use.
    files: Mapping[str, str] = {}
    devices: Sequence[str] = ()


def _empty_folder(folder: Path, path: str) -> str:
    """One for each place: a guest's kernel drops its mounts on a folder that turns up elsewhere."""
    empty = folder / f"empty-{os.path.basename(path)}"
    empty.mkdir(exist_ok=True)
    empty.chmod(0o555)
    return str(empty)


class MonitorConfig(JailConfig):
    """`filters` are for the runner inside the guest."""

    below = BOX_ROOT

    def __init__(
        self,
        spec: BoxSpec,
        filters: seccomp.Filters,
        program: Program,
        folder: Path,
        private: Sequence[str],
        features: Features,
    ) -> None:
        super().__init__(spec, filters, "", folder, private, features)
        arguments = "".join(f" arg: {quoted(argument)}" for argument in program.command[1:])
        policy = seccomp.for_monitor(program.policy)
        scratch = f'fstype: "tmpfs" options: "size=1m,nr_inodes=256" rw: true {GUARDED}'
        self._for_monitor = [
            base_config(),
            f"clone_newnet: {str(features.network_namespace).lower()}",
            "iface_no_lo: true",
            f"nice_level: {os.nice(0)}",
            f'mount {{ dst: "/proc" fstype: "proc" rw: true {GUARDED} }}',
            *(f'mount {{ dst: "{path}" {scratch} }}' for path in (WORK, "/tmp")),
            *(self._line(mount) for mount in program.mounts),
            *(
                f'mount {{ src_content: {quoted(text)} dst: "{path}" }}'
                for path, text in program.files.items()
            ),
            *(
                f'mount {{ src: "{self._device(path)}" dst: "{path}" is_bind: true is_dir: false }}'
                for path in program.devices
            ),
            *(f"seccomp_string: {quoted(line)}" for line in policy.splitlines()),
            f"exec_bin {{ path: {quoted(program.command[0])}{arguments} }}",
        ]
        self._mount_points = [
            self._line(Mount("bind", path, _empty_folder(folder, path)), BOX_ROOT)
            for path in ("/proc", "/dev", *(() if spec.uses_disk else (WORK, "/tmp")))
            if not spec.root
        ]
        if self._has_home:
            self._mount_points.append(self._line(Mount("link", HOME, WORK), BOX_ROOT))

    def _device(self, path: str) -> str:
        """A jail with a uid of its own is in no group that may use the device. It gets a new node."""
        return self._stage(path) if self._as_root else path

    def _lines(
        self, program_folder: str, uid: int, gid: int, disk: str, layers: Sequence[str]
    ) -> list[str]:
        def bind(source: str, path: str, flags: str = "") -> str:
            target = f'dst: "{BOX_ROOT}{path}"'
            return f"mount {{ src: {quoted(source)} {target} is_bind: true {flags} {GUARDED} }}"

        lines = [*self._for_monitor]
        if self.spec.root:
            lines.append(f'mount {{ dst: "{BOX_ROOT}" {self._overlay(layers, disk)} }}')
        elif self.spec.on_disk:
            lines += [bind(f"{disk}{path}", path, "rw: true") for path in (WORK, "/tmp")]
        return [
            *lines,
            *self._own_files,
            *self._mount_points,
            *self._mounts,
            bind(program_folder, PROGRAM),
            id_map("uidmap", INSIDE_ID, uid),
            id_map("gidmap", INSIDE_ID, gid),
        ]
