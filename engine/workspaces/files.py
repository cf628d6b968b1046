"""A workspace's files as its programs see them, with errors in the API's terms.

A path is absolute, or else relative to the working folder. Links lead where they do inside.
"""

import contextlib
import errno
import os
import posixpath
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, BinaryIO

from nsjudge.errors import Conflict, InvalidInput, NotFound, TooLarge, Unavailable
from nsjudge.linux import writable_bytes
from nsjudge.records.results import timestamp
from nsjudge.records.workspaces import FileChange, FileInfo
from nsjudge.sandbox import HOME, WORK, FileStatus, Space
from nsjudge.workspaces.session import Session

MOST_ENTRIES = 1_000_000
MOST_NAMES_MB = 128
_COPY_BYTES = 1 << 20
_FULL_DISK_BYTES = 1 << 20


def as_text(path: str) -> str:
    """Returns a path as valid text, with bytes that are not UTF-8 replaced."""
    return os.fsencode(path).decode(errors="replace")


def size_of(file: IO[bytes]) -> int:
    """Returns the size of an open file, and rewinds it."""
    size_bytes = file.seek(0, os.SEEK_END)
    file.seek(0)
    return size_bytes


def is_real_folder(status: FileStatus) -> bool:
    """False for a link to a folder."""
    return status.is_folder and status.link_target is None


class HostDiskFull(Unavailable):
    """The host has no room for what the workspace's quota allows."""

    def __init__(self, what: str) -> None:
        super().__init__(f"the host's disk is too full for {what}", "host_disk_full")


def is_out_of_room(error: Exception) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def is_disk_full(folder: Path) -> bool:
    """True if the disk of a folder of the host's may refuse any write."""
    try:
        return writable_bytes(folder) < _FULL_DISK_BYTES
    except OSError:
        return False


class Files:
    def __init__(self, session: Session, folder: str = WORK) -> None:
        self.folder, self._session = folder, session
        self.quota_bytes = session.limits.file_bytes

    def absolute(self, path: str) -> str:
        return posixpath.join(self.folder, path).rstrip("/") or "/"

    def relative(self, path: str) -> str:
        """Returns a path below the working folder without that, and any other as it is."""
        return path.removeprefix(posixpath.join(self.folder, ""))

    def describe(self, status: FileStatus) -> FileInfo:
        """Describes a file or folder as the API shows it."""
        # A program may set any time at all.
        modified_ms = min(max(status.modified_ns // 1_000_000, 0), 253_402_300_799_000)
        return FileInfo(
            path=as_text(self.relative(status.path)),
            type="folder" if status.is_folder else "file",
            size_bytes=0 if status.is_folder else status.size_bytes,
            modified_at=timestamp(modified_ms),
            mode=f"{status.permissions:03o}",
            link_target=status.link_target and as_text(status.link_target),
        )

    def named(self, path: str) -> str:
        """Quotes a path for a message."""
        return repr(as_text(self.relative(path))[:200])

    def over_quota(self, what: str) -> TooLarge:
        """Returns the error which says that `what` does not fit in the workspace."""
        quota = f"{self.quota_bytes >> 20} MB (disk_mb)"
        return TooLarge(f"{what} would pass the workspace's quota of {quota}", "quota_exceeded")

    @contextlib.contextmanager
    def explained(self, path: str, *, is_new: bool = False) -> Iterator[None]:
        """Turns an OSError about a path into the API's error."""
        try:
            yield
        except OSError as error:
            raise self._explain(error, path, is_new) from None

    def _explain(self, error: OSError, path: str, is_new: bool) -> Exception:
        name = self.named(path)
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            return self._no_room(error, path, is_new)
        if error.errno in (errno.EACCES, errno.EPERM):
            return Conflict(f"the permissions of {name}, or of a folder above it, forbid that")
        if error.errno in (errno.EROFS, errno.EBUSY):
            problem = f"{name} is read-only; a workspace writes below {WORK}, {HOME} and /tmp"
            return InvalidInput(problem, "invalid_file_name")
        if error.errno in (errno.EISDIR, errno.ENOTEMPTY, errno.EEXIST):
            return Conflict(f"{name} is a folder")
        if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.EINVAL, errno.ENXIO):
            if is_new:
                return Conflict(f"a part of {name} is not a folder")
            hint = "; pipes, sockets and devices do not count" * (error.errno == errno.EINVAL)
            return NotFound(f"there is no file {name}{hint}", "file_not_found")
        if error.errno in (errno.ENAMETOOLONG, errno.E2BIG):
            return Conflict(f"{name}: {error.strerror}")
        return error

    def _no_room(self, error: OSError, path: str, is_new: bool) -> Exception:
        name, space = self.named(path), self.space(path)
        # No file system holds a workspace to a quota on disk, so EDQUOT is of the host's own user.
        if error.errno == errno.EDQUOT or (is_out_of_room(error) and self._is_host_short(space)):
            return HostDiskFull(name)
        if is_new and space.free_files == 0:
            problem = f"{name} would pass the limit of {space.most_files} files and folders"
            return TooLarge(problem, "quota_exceeded")
        return self.over_quota(name)

    def space(self, path: str = WORK, wanted_bytes: int = 0) -> Space:
        """Says how much room there is where a path lies."""
        folder = "/tmp" if self.absolute(path).startswith("/tmp/") else WORK
        with self._session.held() as box:
            return box.files.space(folder, wanted_bytes)

    def quota_left_bytes(self, space: Space) -> int:
        """Returns what the quota leaves, whether or not the host has that much."""
        with self._session.held() as box:
            uses_disk = box.spec.uses_disk
        return max(self.quota_bytes - space.used_bytes, 0) if uses_disk else space.free_bytes

    def _is_host_short(self, space: Space) -> bool:
        return space.free_bytes < self.quota_left_bytes(space)

    def check_host_room(self, what: str, size_bytes: int, space: Space) -> None:
        """Refuses what the host's disk has no room for."""
        if size_bytes > space.free_bytes and self._is_host_short(space):
            raise HostDiskFull(what)

    def status(self, path: str, *, follow: bool = True) -> FileStatus:
        """Describes a file or a folder, and without `follow` also a link."""
        with self.explained(path), self._session.held() as box:
            return box.files.status(self.absolute(path), follow=follow)

    def checked_folder(self, path: str | None, field: str = "cwd") -> str:
        """Returns a folder's absolute path, or refuses the field that names it."""
        if not path:
            return self.folder
        with contextlib.suppress(NotFound):
            if self.status(path).is_folder:
                return self.absolute(path)
        raise InvalidInput.at(field, f"there is no folder {self.named(path)}", "not_a_folder")

    def entries(self, path: str) -> list[FileStatus]:
        """Lists a folder's files, folders and links."""
        with self.explained(path), self._session.held() as box:
            return box.files.entries(self.absolute(path))

    def walk(
        self, path: str, depth: float = float("inf"), *, is_strict: bool = True
    ) -> Iterator[FileStatus]:
        """Lists what is below a folder, each folder before its content, and enters no link.

        Unless it `is_strict`, what cannot be read is left out.
        """
        waiting, count, text_bytes = [(path, 1)], 0, 0
        while waiting:
            folder, level = waiting.pop()
            try:
                entries = self.entries(folder)
            except InvalidInput as error:
                if is_strict and (level == 1 or not isinstance(error, NotFound)):
                    raise
                continue
            text_bytes += sum(len(entry.path) + len(entry.link_target or "") for entry in entries)
            if (count := count + len(entries)) > MOST_ENTRIES or text_bytes > MOST_NAMES_MB << 20:
                raise TooLarge(
                    f"{self.named(path)} holds over {MOST_ENTRIES} files, or {MOST_NAMES_MB} MB of names"
                )
            yield from entries
            if level < depth:
                waiting += [(e.path, level + 1) for e in reversed(entries) if is_real_folder(e)]

    def open(self, path: str) -> BinaryIO:
        """Returns a file to read."""
        with self.explained(path), self._session.held() as box:
            return box.files.open(self.absolute(path))

    def check_room(self, path: str, size_bytes: int) -> None:
        """Refuses a file that would not fit, before the one that it replaces is touched."""
        space, freed_bytes = self.space(path, size_bytes), 0
        with contextlib.suppress(InvalidInput):
            freed_bytes = self.status(path).stored_bytes
        if size_bytes - freed_bytes > self.quota_left_bytes(space):
            raise self.over_quota(self.named(path))
        self.check_host_room(self.named(path), size_bytes - freed_bytes, space)

    def write(self, path: str, source: IO[bytes], size_bytes: int) -> None:
        """Copies that much from `source`, and makes the folders on the way. A file keeps its mode."""
        with self.explained(path, is_new=True):
            with self._session.held() as box:
                file = box.files.overwrite(self.absolute(path))
            try:
                with file:
                    while size_bytes and (chunk := source.read(min(size_bytes, _COPY_BYTES))):
                        size_bytes -= file.write(chunk)
            except OSError:
                with contextlib.suppress(InvalidInput):  # Half a file would pass for a whole one.
                    self.remove(path)
                raise

    def make_folder(self, path: str) -> None:
        """Makes a folder and those above it."""
        if self.absolute(path) != "/":
            with self.explained(path, is_new=True), self._session.held() as box:
                box.files.make_folder(self.absolute(path))

    def make_link(self, path: str, target: str) -> None:
        with self.explained(path, is_new=True), self._session.held() as box:
            box.files.make_link(self.absolute(path), target)

    def set_mode(self, path: str, permissions: int, modified_seconds: int = 0) -> None:
        with self.explained(path), self._session.held() as box:
            box.files.set_mode(self.absolute(path), permissions, modified_seconds)

    def remove(self, path: str) -> None:
        """Deletes a file, a link, or a folder with all that it holds."""
        if self.absolute(path) in (WORK, HOME, "/tmp"):
            raise InvalidInput.at(
                "path", f"{path!r} is one of /work, {HOME} and /tmp", "invalid_file_name"
            )
        with self.explained(path), self._session.held() as box:
            box.files.remove(self.absolute(path))

    def move(self, path: str, target: str) -> None:
        """Renames a file or a folder. Between two file systems it is copied and then deleted."""
        status = self.status(path, follow=False)
        if self.absolute(target).startswith(f"{status.path}/"):
            raise self._into_itself(path)
        with self.explained(target, is_new=True), self._session.held() as box:
            try:
                return box.files.move(status.path, self.absolute(target))
            except OSError as error:
                if error.errno == errno.EINVAL:  # The target leads there through a link.
                    raise self._into_itself(path) from None
                if error.errno != errno.EXDEV:
                    raise
        if not self._may_copy(status, self.absolute(target)):
            return None
        entries = [status, *(self.walk(path) if is_real_folder(status) else ())]
        self.check_room(target, sum(entry.size_bytes for entry in entries))
        for entry in entries:
            self.copy(self, entry, self.absolute(target) + entry.path.removeprefix(status.path))
        return self.remove(path)

    def _into_itself(self, path: str) -> Conflict:
        return Conflict(f"{self.named(path)} cannot be moved into itself")

    def _may_copy(self, source: FileStatus, target: str) -> bool:
        """False if the target is the source, as it can be since /work is also /home/user."""
        with contextlib.suppress(NotFound):
            if (there := self.status(target, follow=False))[1:] == source[1:]:
                return False
            if is_real_folder(there):
                raise Conflict(f"{self.named(target)} is a folder")
        for above in PurePosixPath(target).parents if is_real_folder(source) else ():
            with contextlib.suppress(NotFound):
                if self.status(str(above))[1:] == self.status(source.path)[1:]:
                    raise self._into_itself(source.path)
        return True

    def copy(self, other: "Files", status: FileStatus, target: str) -> None:
        """Copies one file, link or empty folder from `other`."""
        if status.link_target:
            self.make_link(target, status.link_target)
        elif status.is_folder:
            self.make_folder(target)
        else:
            with other.open(status.path) as file:
                self.write(target, file, status.size_bytes)
            self.set_mode(target, status.permissions)

    def change(self, change: FileChange) -> FileInfo:
        """Makes a change, and describes the file after it."""
        if change.folder:
            self.make_folder(change.path)
        if change.link_to:
            self.make_link(change.path, change.link_to)
        if change.move_to:
            self.move(change.path, change.move_to)
        path = change.move_to or change.path
        if change.mode:
            self.set_mode(path, int(change.mode, 8))
        return self.describe(self.status(path, follow=False))
