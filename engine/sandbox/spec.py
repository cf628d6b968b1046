"""Descriptions of a box and of a command to run in it. They mean the same to every back end."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from msgspec import Struct

# The read-only folder that holds the program, and the scratch folder that commands start in.
PROGRAM = "/program"
WORK = "/work"
# Where programs that were written for E2B look for the working folder.
HOME = "/home/user"
# Layers of an image. The kernel takes a page of mount options, which must name them all.
MOST_LAYERS = 64
_LIBRARIES = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/etc/ld.so.cache")


class Mount(Struct, frozen=True):
    """`bind` shows a host path read-only, `link` is a symbolic link, `hide` an empty folder."""

    kind: Literal["bind", "link", "hide"]
    target: str
    source: str = ""


class Root(Struct, frozen=True):
    """An image as a box's root, in which programs run as the box's own root user.

    `layers` are folders on the host, the lowest first. One that is `writable` is so everywhere, on
    disk and within `scratch_mb`. Such a box cannot be reset.
    """

    layers: tuple[str, ...]
    writable: bool = False


class BoxSpec(Struct, frozen=True, kw_only=True, cache_hash=True):
    """Everything that a box is built from. Nothing here depends on a submission."""

    mounts: tuple[Mount, ...]
    # Changes to the system call policy: each call's name, and its action.
    syscalls: tuple[tuple[str, str], ...] = ()
    scratch_mb: int
    scratch_files: int = 16_384
    whole_proc: bool = False
    # An interpreter that waits in the box so that commands can be forked from it, and its variables.
    fork_server: tuple[str, ...] = ()
    fork_server_variables: tuple[str, ...] = ()
    root: Root | None = None
    # The scratch folders are on the host's disk, not in memory, and share `scratch_mb`.
    on_disk: bool = False
    # The working folder is also HOME.
    has_home: bool = False
    # It has a loopback of its own, terminals, and file watching.
    is_machine: bool = False

    @property
    def uses_disk(self) -> bool:
        return self.on_disk or bool(self.root and self.root.writable)


class Command(Struct, frozen=True):
    arguments: Sequence[str]
    variables: Mapping[str, str] = {}
    # The box's fork server may run it, in place of exec. A back end without one calls exec.
    fork: bool = False
    # A number that all its descendants inherit, for `Box.kill_marked`.
    mark: int = 0


class RunLimits(Struct, frozen=True, kw_only=True):
    cpu_seconds: float
    wall_seconds: float
    memory_bytes: int
    file_bytes: int
    processes: int
    # A file in the working folder that stands for stdout, and so does not count as memory.
    output_file: str | None = None
    # The share of the cores that the kernel holds it to, on a host where it can.
    cores: float | None = None


def show(paths: Iterable[str], hidden: Iterable[str] = ()) -> tuple[Mount, ...]:
    """Returns the mounts that show the system libraries and `paths`, with the links to them."""
    links: dict[str, str] = {}
    wanted = [path for path in (*_LIBRARIES, *paths) if os.path.exists(path)]
    real = {_follow(path, links) for path in wanted}
    roots = sorted(path for path in real if not is_below(path, real))
    return (
        *(Mount("bind", path, path) for path in roots),
        *(Mount("link", path, to) for path, to in links.items() if not is_below(path, roots)),
        *(Mount("hide", os.path.realpath(path)) for path in hidden),
    )


def is_below(path: str, folders: Iterable[str]) -> bool:
    """True if `path` lies inside one of the folders."""
    return any(path.startswith(folder + "/") for folder in folders)


def _follow(path: str, links: dict[str, str]) -> str:
    """Resolves an existing `path`, and notes each link on the way."""
    resolved = "/"
    for part in path.split("/"):
        step = os.path.normpath(os.path.join(resolved, part))
        if os.path.islink(step):
            links[step] = os.readlink(step)
            step = _follow(os.path.join(resolved, links[step]), links)
        resolved = step
    return resolved
