"""The nsjail config for a box's description."""

import functools
import os
import re
import stat
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from nsjudge import jails
from nsjudge.errors import SandboxError
from nsjudge.linux import mount_table
from nsjudge.sandbox.nsjail import protocol
from nsjudge.sandbox.nsjail.host import Features
from nsjudge.sandbox.nsjail.seccomp import Filters
from nsjudge.sandbox.spec import HOME, MOST_LAYERS, PROGRAM, WORK, BoxSpec, Mount, is_below

INSIDE_ID = 1000
GUARDED = "nosuid: true nodev: true"
_STAGE = "/sys/fs"  # as in launcher.c
# Terminals come from a pool that the whole host shares.
_TERMINAL_OPTIONS = "newinstance,ptmxmode=666,mode=620,max=32"
# What makes an image's user its root. They hold only for files that the jail's one uid owns.
ROOT_CAPABILITIES = ("CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "NET_BIND_SERVICE")
# The jail's own names are known. Looking up any other is an attempt on the network.
HOSTS = "127.0.0.1 localhost jail\n"
_OWN_FILES = {
    "/etc/passwd": "judge:x:1000:1000::/tmp:/bin/sh\n",
    "/etc/group": "judge:x:1000:\n",
    "/etc/hosts": HOSTS,
    "/etc/nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n",
}


class Rendered(NamedTuple):
    text: str
    # The host paths that the launcher must bring within the jail's reach.
    staged: Sequence[str]


def _mounts_now(mounts: Sequence[Mount], private: Iterable[str]) -> list[Mount]:
    """Adds what may have changed on the host since the spec was made."""
    roots = [mount.target for mount in mounts if mount.source == mount.target]
    binds = [mount for mount in mounts if mount.kind == "bind"]
    # A read-only bind leaves the mounts below it writable, so each gets a bind of its own.
    inner = {
        bind.target + point.removeprefix(bind.source): point
        for point in sorted(entry.point for entry in mount_table())
        for bind in binds
        if is_below(point, [bind.source])
    }
    hidden = {mount.target for mount in mounts if mount.kind == "hide"}
    hidden = {p for p in (*hidden, *map(os.path.realpath, private)) if is_below(p, roots)}
    return [
        *(mount for mount in mounts if mount.kind != "hide"),
        *(Mount("bind", target, source) for target, source in inner.items()),
        *(Mount("hide", p) for p in sorted(hidden) if os.path.isdir(p) and not is_below(p, hidden)),
    ]


def _reachable_by_anyone(path: str) -> bool:
    return all(parent.stat().st_mode & stat.S_IXOTH for parent in Path(path).parents)


def quoted(text: str) -> str:
    safe = (
        chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:03o}" for b in os.fsencode(text)
    )
    return f'"{"".join(safe)}"'


def _escaped(path: str) -> str:
    """For a path in the options of an overlay."""
    return re.sub(r"[\\:,]", r"\\\g<0>", path)


def scratch_options(spec: BoxSpec) -> str:
    return f"size={spec.scratch_mb}m,nr_inodes={spec.scratch_files},mode=755"


def proc_options(spec: BoxSpec) -> str:
    return "hidepid=2" if spec.whole_proc else "hidepid=2,subset=pid"


def runner_lines(spec: BoxSpec, filters: Filters, runner: str) -> list[str]:
    """Returns the lines that start the runner, or the spec's fork server, under the outer filter."""
    command = spec.fork_server or (runner,)
    arguments = "".join(f" arg: {quoted(argument)}" for argument in command[1:])
    by_descriptor = "" if spec.fork_server else ' arg0: "runner" exec_fd: true'
    return [
        *(f"seccomp_string: {quoted(line)}" for line in filters.kafel.splitlines()),
        *(f"envar: {quoted(variable)}" for variable in spec.fork_server_variables),
        f"exec_bin {{ path: {quoted(command[0])}{arguments}{by_descriptor} }}",
    ]


class JailConfig:
    """A spec's nsjail config, but for the uid and the program folder of each jail."""

    # The folder of the jail that stands for the box's root.
    below = ""

    def __init__(
        self,
        spec: BoxSpec,
        filters: Filters,
        runner: str,
        folder: Path,
        private: Sequence[str],
        features: Features,
    ) -> None:
        """`private` are the service's own folders, which stay hidden wherever they lie."""
        self.spec, self.filters = spec, filters
        self._scratch_options, self._proc_options = scratch_options(spec), proc_options(spec)
        self._as_root = os.geteuid() == 0
        self._staged: list[str] = []
        self._empty = folder / "empty"
        self._empty.mkdir(exist_ok=True)
        self._empty.chmod(0o555)
        self._stage_program = self._as_root and not _reachable_by_anyone(f"{folder}/jail")
        mounts = _mounts_now(spec.mounts, private)
        # A copy's own scratch folders would cover whatever the template shows below them.
        covered = [mount for mount in mounts if is_below(f"{mount.target}/", [WORK, "/tmp"])]
        self.suits_template = features.nested_namespaces and not (
            covered or spec.root or spec.on_disk
        )
        # A toolchain may lie in the home folder of a host's user who is called "user".
        is_taken = any(
            is_below(f"{m.target}/", [HOME]) or is_below(HOME, [m.target]) for m in mounts
        )
        self._has_home = spec.has_home and not (is_taken or spec.root)
        self.writable = {
            WORK,
            "/tmp",
            *[HOME] * self._has_home,
            *["/"] * bool(spec.root and spec.uses_disk),
        }
        self._sources = [mount.source for mount in mounts if mount.kind == "bind"]
        self._hidden = [mount.target for mount in spec.mounts if mount.kind == "hide"]
        self._hidden += [path for path in private if is_below(path, self._sources)]
        self._shown_when_made = self._shown()
        self._start = [
            base_config(),
            f"clone_newnet: {str(features.network_namespace).lower()}",
            f"iface_no_lo: {str(not (spec.is_machine and features.network_namespace)).lower()}",
            f"nice_level: {os.nice(0)}",
        ]
        self._own_files = [
            f'mount {{ src_content: {quoted(text)} dst: "{self.below}{path}" }}'
            for path, text in _OWN_FILES.items()
            if not spec.root
        ]
        self._start += self._own_files
        if spec.is_machine:
            self._start.append(
                'mount { src: "/dev/tty" dst: "/dev/tty" is_bind: true is_dir: false }'
            )
            self._start.append('mount { src: "pts/ptmx" dst: "/dev/ptmx" is_symlink: true }')
        self._mounts = [self._line(mount, self.below) for mount in mounts]
        self._rest = [*self._mounts, *runner_lines(spec, filters, runner)]

    def _shown(self) -> list[int | None]:
        inodes: list[int | None] = []
        for path in (*self._sources, *self._hidden):
            try:
                inodes.append(os.stat(path).st_ino)
            except OSError:
                inodes.append(None)
        return inodes

    def is_current(self) -> bool:
        """False once a path that it shows or hides has come, gone or been replaced on the host."""
        return self._shown() == self._shown_when_made

    def _line(self, mount: Mount, below: str = "") -> str:
        return f"mount {{ {self._describe(mount, below)} {GUARDED} }}"

    def _describe(self, mount: Mount, below: str = "") -> str:
        target = f"dst: {quoted(below + mount.target)}"
        if mount.kind == "link":
            return f"src: {quoted(mount.source)} {target} is_symlink: true"
        # Not a tmpfs: each one on the host slows the removal of every memory cgroup.
        source = str(self._empty) if mount.kind == "hide" else mount.source
        if self._as_root and not _reachable_by_anyone(source):
            source = self._stage(source)
        return f"src: {quoted(source)} {target} is_bind: true"

    def _stage(self, source: str) -> str:
        if source not in self._staged:
            self._staged.append(source)
        return f"{_STAGE}/{self._staged.index(source)}"

    def for_jail(
        self,
        program_folder: str,
        uid: int,
        gid: int,
        disk: Path | None = None,
        layers: Sequence[str] = (),
    ) -> Rendered:
        """Returns the config of a jail that serves one request itself.

        `disk` is its folder if it uses one, and `layers` are those of its root, the lowest first.
        """
        staged = list(self._staged)

        def stage(source: str) -> str:
            staged.append(source)
            return f"{_STAGE}/{len(staged) - 1}"

        if self._stage_program:
            program_folder = stage(program_folder)
        folder = stage(str(disk)) if self._as_root and disk else str(disk)
        if self._as_root:
            layers = [stage(f"{uid}:{layer}") for layer in layers]
        lines = self._lines(program_folder, uid, gid, folder, layers)
        return Rendered("\n".join(lines) + "\n", staged)

    def _lines(
        self, program_folder: str, uid: int, gid: int, disk: str, layers: Sequence[str]
    ) -> list[str]:
        spec = self.spec
        inside_id = 0 if spec.root else INSIDE_ID
        lines = [
            *(self._root(layers, disk) if spec.root else ()),
            *self._start,
            f'mount {{ dst: "/proc" fstype: "proc" options: "{self._proc_options}" {GUARDED} }}',
            *self._scratch(disk),
            *self._rest,
            f'mount {{ src: {quoted(program_folder)} dst: "{PROGRAM}" is_bind: true {GUARDED} }}',
            id_map("uidmap", inside_id, uid),
            id_map("gidmap", inside_id, gid),
        ]
        if spec.is_machine:
            lines.append(
                f'mount {{ dst: "/dev/pts" fstype: "devpts" options: "{_TERMINAL_OPTIONS}" nosuid: true }}'
            )
        return lines

    def _overlay(self, layers: Sequence[str], disk: str) -> str:
        if len(layers) > MOST_LAYERS + 1:
            raise SandboxError(f"a root has at most {MOST_LAYERS} layers")
        options = "userxattr,lowerdir=" + ":".join(map(_escaped, reversed(layers)))
        is_writable = self.spec.uses_disk
        if is_writable:  # Volatile, or the end of each jail would wait for the whole disk's writes.
            options += (
                f",upperdir={_escaped(disk)}/changes,workdir={_escaped(disk)}/staging,volatile"
            )
        return f'fstype: "overlay" options: {quoted(options)} rw: {str(is_writable).lower()}'

    def _root(self, layers: Sequence[str], disk: str) -> list[str]:
        return [
            f'mount {{ dst: "/" {self._overlay(layers, disk)} {GUARDED} }}',
            f'mount {{ dst: "/dev" fstype: "tmpfs" options: "size=64k,mode=755" {GUARDED} }}',
            *(f'cap: "CAP_{name}"' for name in ROOT_CAPABILITIES if self.spec.uses_disk),
        ]

    def _scratch(self, disk: str) -> list[str]:
        if self.spec.root and self.spec.uses_disk:
            return []
        if self.spec.on_disk:
            sources = {WORK: "work", "/tmp": "tmp"} | ({HOME: "work"} if self._has_home else {})
            bind = f"is_bind: true rw: true {GUARDED}"
            return [
                f'mount {{ src: {quoted(f"{disk}/{name}")} dst: "{path}" {bind} }}'
                for path, name in sources.items()
            ]
        scratch = f'fstype: "tmpfs" options: "{self._scratch_options}" rw: true {GUARDED}'
        lines = [f'mount {{ dst: "{path}" {scratch} }}' for path in (WORK, "/tmp")]
        # nsjail cannot bind one of its own mounts a second time.
        return lines + [f"mount {{ {self._describe(Mount('link', HOME, WORK))} }}"] * self._has_home

    def copy_request(self, inside_id: int) -> bytes:
        """Returns the request with which a template makes a copy that has one of its ids."""
        options = f"{self._scratch_options}\0{self._proc_options}\0{_TERMINAL_OPTIONS}\0".encode()
        extras = protocol.WITH_HOME * self._has_home | protocol.AS_MACHINE * self.spec.is_machine
        return protocol.request(protocol.Operation.FORK, options, run=extras, option=inside_id)

    def for_template(self, uid: int, gid: int, lent_ids: range) -> Rendered:
        """Returns the config of a template, which may give `lent_ids` of the host's to its copies."""
        proc = f'dst: "/proc" fstype: "proc" options: "{self._proc_options}" rw: true {GUARDED}'
        covered = [*sorted(self.writable), PROGRAM, *["/dev/pts"] * self.spec.is_machine]
        empty = [self._describe(Mount("hide", path)) for path in covered]
        lines = [
            *self._start,
            f"mount {{ {proc} }}",
            *(f"mount {{ {mount} {GUARDED} }}" for mount in empty),
            *self._rest,
            id_map("uidmap", INSIDE_ID, uid),
            id_map("gidmap", INSIDE_ID, gid),
        ]
        for ids in (range(lent_ids.start, uid), range(uid + 1, lent_ids.stop)) if lent_ids else ():
            inside = lent_id_inside(ids.start, lent_ids)
            lines += [id_map(m, inside, ids.start, len(ids)) for m in ("uidmap", "gidmap") if ids]
        if lent_ids:
            lines += ['cap: "CAP_SETUID"', 'cap: "CAP_SETGID"']
        return Rendered("\n".join(lines) + "\n", self._staged)


def lent_id_inside(host_id: int, lent_ids: range) -> int:
    """Returns the number by which a template knows one of the host's ids that it may lend."""
    return INSIDE_ID + 1 + host_id - lent_ids.start if lent_ids else INSIDE_ID


def id_map(kind: str, inside: int, outside: int, count: int = 1) -> str:
    return f'{kind} {{ inside_id: "{inside}" outside_id: "{outside}" count: {count} }}'


@functools.cache
def base_config() -> str:
    return (jails.FOLDER / "base.cfg").read_text()
