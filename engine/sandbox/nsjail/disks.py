"""The files of a box that writes to the host's disk: their folder, their quota and their changes.

No file system gives an ordinary user a quota for one folder, so the folder is measured. That takes
long, so it is done when the disk's free space says that the box may have passed its quota.
"""

import errno
import os
import sys
import time
from pathlib import Path
from typing import BinaryIO, Literal

from nsjudge import workdir
from nsjudge.errors import Conflict, SandboxError
from nsjudge.linux import writable_bytes
from nsjudge.sandbox.files import Space
from nsjudge.sandbox.nsjail.launch import Identity
from nsjudge.sandbox.spec import BoxSpec

# Space that others free can hide a box's growth, so it is also measured this often.
_MEASURE_SECONDS = 10
_LEAST_ROOM_BYTES = 1 << 20
_LEAST_ROOM_FILES = 256
# Files that are open but deleted cannot be measured, so boxes stop before the disk is full.
_RESERVE_BYTES = 256 << 20


class Disk:
    """A folder with `work` and `tmp`, or with the `changes` and the `staging` of an overlay."""

    def __init__(self, folder: Path, spec: BoxSpec, identity: Identity) -> None:
        self.folder = folder
        self._most_bytes, self._most_files = spec.scratch_mb << 20, spec.scratch_files
        self._used_bytes = self._used_files = 0
        self._measured_at = time.monotonic()
        names = ("changes", "staging") if spec.root else ("work", "tmp")
        for path in (folder, *(folder / name for name in names)):
            path.mkdir()
            path.chmod(0o700 if path == folder else 0o755)
            os.chown(path, identity.uid, identity.gid)
        self._free_bytes, self._free_files = self._free()
        self._latest_free_bytes = self._free_bytes
        self._has_grown = False

    def _free(self) -> tuple[int, int]:
        space = os.statvfs(self.folder)
        return space.f_bavail * space.f_frsize, space.f_favail

    def _count(self, unit: str) -> int:
        """Files may go while they are counted, so `du` may complain and still give its sum."""
        words = workdir.as_owner("du", "-sx", unit, str(self.folder)).stdout.split()
        if not words:
            raise SandboxError(f"du could not measure {self.folder}")
        return int(words[0])

    def _refresh(self) -> None:
        """Measures again, if the figures may be out of date."""
        free_bytes, free_files = self._free()
        room_bytes = max(self._most_bytes - self._used_bytes, _LEAST_ROOM_BYTES)
        room_files = max(self._most_files - self._used_files, _LEAST_ROOM_FILES)
        is_tight = self._free_bytes - free_bytes > room_bytes
        is_tight |= self._free_files - free_files > room_files
        is_old = time.monotonic() - self._measured_at > _MEASURE_SECONDS
        has_moved = (free_bytes, free_files) != (self._free_bytes, self._free_files)
        self._free_bytes = max(self._free_bytes, free_bytes)
        self._free_files = max(self._free_files, free_files)
        if is_tight or (is_old and has_moved):
            self._measure()

    def _measure(self) -> None:
        self._free_bytes, self._free_files = self._free()
        size_bytes, files = self._count("--block-size=1"), self._count("--inodes")
        # A box that is over its quota may still run what does not add to that, such as rm.
        self._has_grown |= size_bytes > max(self._most_bytes, self._used_bytes)
        self._has_grown |= files > max(self._most_files, self._used_files)
        self._used_bytes, self._used_files, self._measured_at = size_bytes, files, time.monotonic()

    def forgive_growth(self) -> None:
        """A program that was stopped at the quota wrote on until it died. The next is not to blame."""
        if self._used_bytes > self._most_bytes or self._used_files > self._most_files:
            has_grown = self._has_grown
            self._measure()
            self._has_grown = has_grown

    def newly_full(self) -> Literal["box", "host"] | None:
        """Says whose room has run out since the last call."""
        self._refresh()
        has_grown, self._has_grown = self._has_grown, False
        before_bytes, self._latest_free_bytes = self._latest_free_bytes, self._free()[0]
        if has_grown:
            return "box"
        is_filling = self._latest_free_bytes < min(before_bytes - _LEAST_ROOM_BYTES, _RESERVE_BYTES)
        return "host" if is_filling else None

    def space(self, wanted_bytes: int = 0) -> Space:
        """Returns the room that is left. It is exact once `wanted_bytes` would leave less than half.

        If `free_bytes` is less than the quota leaves after `used_bytes`, the host's disk is short.
        """
        taken_bytes = max(self._free_bytes - self._free()[0], 0)
        if self._used_bytes + taken_bytes + wanted_bytes > self._most_bytes / 2:
            self._measure()
            taken_bytes = 0
        used_bytes = self._used_bytes + taken_bytes
        host_room_bytes = writable_bytes(self.folder) - _RESERVE_BYTES
        return Space(
            max(min(self._most_bytes - used_bytes, host_room_bytes), 0),
            max(self._most_files - self._used_files, 0),
            self._most_files,
            used_bytes,
        )

    def pack_changes(self, target: BinaryIO) -> None:
        """Writes the overlay's changes to a real file, as a layer."""
        script, changes = Path(__file__).with_name("layer_packer.py"), self.folder / "changes"
        most_bytes = 2 * self._most_bytes  # Holes take no room until they are packed.
        target.flush()
        done = workdir.as_owner(
            sys.executable, "-IS", str(script), str(changes), str(most_bytes), stdout=target
        )
        target.seek(0, os.SEEK_END)
        if done.returncode == errno.EILSEQ and done.stderr:
            path = done.stderr.decode(errors="replace")[-300:]
            raise Conflict(
                f"a snapshot of an image cannot hold {path!r}, since a name that starts with "
                "'.wh.' marks a deleted file there; rename or delete it"
            )
        if done.returncode in errno.errorcode and not done.stderr:
            raise OSError(done.returncode, os.strerror(done.returncode))
        if done.returncode:
            raise SandboxError(f"packing the changes failed: {done.stderr[-300:]!r}")

    def remove(self) -> None:
        """Removes the folder. Nothing in its box may be alive."""
        workdir.remove_tree(self.folder)
