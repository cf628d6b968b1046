"""What a back end keeps on disk for boxes with an image as their root, or with large files."""

import itertools
import os
from pathlib import Path

from nsjudge import diskcache, workdir
from nsjudge.sandbox.nsjail.config import HOSTS
from nsjudge.sandbox.nsjail.disks import Disk
from nsjudge.sandbox.nsjail.launch import Identity
from nsjudge.sandbox.spec import PROGRAM, WORK, BoxSpec


class Roots:
    """`disks` is a folder on a real disk. `links` is one with a short path."""

    def __init__(self, disks: Path, links: Path) -> None:
        self._disks, self._links = disks, links
        self._folder: workdir.OwnedFolder | None = None
        self._numbers = itertools.count()
        self._short_paths: dict[str, str] = {}
        workdir.sweep(disks)

    def _own_folder(self) -> Path:
        self._folder = self._folder or workdir.OwnedFolder(self._disks)
        return self._folder.path

    def disk_for(self, spec: BoxSpec, identity: Identity) -> Disk | None:
        """Makes a new box's folder, if it needs one."""
        if not spec.uses_disk:
            return None
        return Disk(self._own_folder() / str(next(self._numbers)), spec, identity)

    def layers_of(self, spec: BoxSpec) -> list[str]:
        """Returns the layers of a box's root by short paths, with our own on top."""
        if spec.root is None:
            return []
        # The kernel refuses a layer that comes twice. Only its highest place has an effect.
        layers = list(dict.fromkeys(reversed(spec.root.layers)))[::-1]
        return [self._short_path(layer) for layer in (*layers, str(self._top_layer(spec)))]

    def _short_path(self, layer: str) -> str:
        if layer not in self._short_paths:
            link = self._links / f"{len(self._short_paths):x}"
            link.symlink_to(layer)
            self._short_paths[layer] = str(link)
        return self._short_paths[layer]

    def _top_layer(self, spec: BoxSpec) -> Path:
        """It has a real folder wherever something is mounted. A link there could lead to the host."""
        points = ["/dev", "/proc", "/etc", "/tmp", WORK, PROGRAM, *(m.target for m in spec.mounts)]
        top = self._own_folder() / f"top-{diskcache.key_of(points)[:16]}"
        if not (hosts := top / "etc/hosts").exists():
            for point in points:
                os.makedirs(f"{top}{point}", exist_ok=True)
            for folder, _, _ in os.walk(top):
                os.chmod(folder, 0o1777 if folder == f"{top}/tmp" else 0o755)
            hosts.write_text(HOSTS)
            hosts.chmod(0o644)
        return top

    def close(self) -> None:
        if self._folder:
            self._folder.remove()

    def abandon(self) -> None:
        if self._folder:
            self._folder.abandon()
