"""Archives into and out of a workspace. Every file passes through the box, so none can land outside."""

import bz2
import contextlib
import gzip
import io
import lzma
import shutil
import stat
import tarfile
import time
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import IO, Any, NamedTuple

from nsjudge.errors import Conflict, InvalidInput, TooLarge
from nsjudge.sandbox import FileStatus
from nsjudge.workspaces.files import Files, is_real_folder
from nsjudge.workspaces.messages import ArchiveFormat

# The libraries read an index or a long header in one piece, whatever size it claims.
MOST_HEADER_MB = 16
MOST_INDEX_MB = 128
_COPY_BYTES = 1 << 20
_MOST_PATH_BYTES = 4000
_PAGE_BYTES = 4096
_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open, b"BZh9": bz2.open, b"\xfd7zXZ": lzma.open
}  # fmt: skip
_DAMAGE = (
    tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, gzip.BadGzipFile, EOFError,
    ValueError, KeyError, RuntimeError, OverflowError,
)  # fmt: skip


class _Member(NamedTuple):
    name: str
    permissions: int
    modified_seconds: int
    size_bytes: int = 0
    # A regular file's content. A member that has neither this nor a link's target is a folder.
    open: Callable[[], Any] | None = None
    link_target: str | None = None


class _SmallReads:
    """Until `is_indexed`, all that is read is headers, which the libraries keep."""

    def __init__(self, file: IO[bytes]) -> None:
        self.is_indexed = False
        self._file, self._index_bytes = file, 0
        self.seek, self.tell, self.seekable = file.seek, file.tell, file.seekable

    def read(self, size_bytes: int = -1) -> bytes:
        if size_bytes > MOST_HEADER_MB << 20:
            raise TooLarge(f"the archive has a header or an index of over {MOST_HEADER_MB} MB")
        self._index_bytes += 0 if self.is_indexed else max(size_bytes, 0)
        if self._index_bytes > MOST_INDEX_MB << 20:
            raise TooLarge(f"the archive's headers come to over {MOST_INDEX_MB} MB")
        return self._file.read(size_bytes)


def _tar_members(archive: tarfile.TarFile) -> Iterator[_Member]:
    sizes: dict[str, int] = {}
    for info in archive:
        member = _Member(info.name, info.mode, int(info.mtime))
        if info.isreg() or info.islnk():
            size_bytes = sizes[info.name] = sizes[info.linkname] if info.islnk() else info.size
            yield member._replace(size_bytes=size_bytes, open=lambda i=info: archive.extractfile(i))  # type: ignore[misc]
        elif info.issym() or info.isdir():
            yield member._replace(link_target=info.linkname if info.issym() else None)


def _zip_members(archive: zipfile.ZipFile) -> Iterator[_Member]:
    for info in archive.infolist():
        # zipfile unpacks the other methods with no bound on the size.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise zipfile.BadZipFile(f"{info.filename!r} is neither stored nor deflated")
        mode = info.external_attr >> 16 or (0o755 if info.is_dir() else 0o644)
        member = _Member(info.filename, mode, int(time.mktime((*info.date_time, 0, 0, -1))))
        if stat.S_ISLNK(mode):
            with archive.open(info) as link:
                yield member._replace(link_target=link.read(_MOST_PATH_BYTES).decode())
        elif info.is_dir():
            yield member
        else:
            yield member._replace(size_bytes=info.file_size, open=lambda i=info: archive.open(i))  # type: ignore[misc]


def _members(source: IO[bytes]) -> Iterator[_Member]:
    source.seek(0)
    start = source.read(8)
    source.seek(0)
    unpack = next((u for magic, u in _UNPACKERS.items() if start.startswith(magic)), None)
    file: Any = _SmallReads(unpack(source) if unpack else source)
    if start.startswith((b"PK\3\4", b"PK\5\6")):
        yield from _zip_members(zipfile.ZipFile(file))
    else:
        yield from _tar_members(tarfile.open(fileobj=file, mode="r:"))  # noqa: SIM115
    file.is_indexed = True


def _checked(
    members: Iterable[_Member], most_bytes: int, most_files: int, files: Files
) -> list[_Member]:
    """Reads the whole index first, so that a bad archive changes nothing."""
    checked: list[_Member] = []
    for member in members:
        parts = [part for part in member.name.split("/") if part not in ("", ".")]
        texts = [member.name, member.link_target or ""]
        if ".." in parts or any(
            "\0" in t or len(t.encode(errors="replace")) > _MOST_PATH_BYTES for t in texts
        ):
            problem = f"the archive's {member.name[:100]!r} leaves its folder, or is too long"
            raise InvalidInput(problem, "invalid_archive")
        if (most_bytes := most_bytes - member.size_bytes) < 0:
            raise files.over_quota("the archive's files")
        if len(checked) >= most_files:
            raise TooLarge(f"the archive has over {most_files} files and folders", "quota_exceeded")
        checked.append(member._replace(name="/".join(parts)))
    return [member for member in checked if member.name]


def unpack(files: Files, source: IO[bytes], folder: str, most_bytes: int | None = None) -> None:
    """Unpacks a zip, or a tar that may be compressed, in a folder."""
    space, folder = files.space(f"{folder}/", files.quota_bytes), files.absolute(folder).rstrip("/")
    most_bytes = files.quota_left_bytes(space) if most_bytes is None else most_bytes
    try:
        members = _checked(_members(source), most_bytes, 2 * space.most_files, files)
        files.check_host_room("the archive's files", sum(m.size_bytes for m in members), space)
        files.make_folder(folder or "/")
        for member in members:
            _write(files, f"{folder}/{member.name}", member)
    except _DAMAGE as error:
        problem = f"the body is not a sound tar or zip archive: {str(error)[:200]}"
        raise InvalidInput(problem, "invalid_archive") from None
    # Last, since a folder may be read-only, and each new file changes its time.
    for member in reversed(members):
        if not (member.open or member.link_target):
            _set_mode(files, f"{folder}/{member.name}", member)


def _write(files: Files, path: str, member: _Member) -> None:
    if member.link_target:
        files.make_link(path, member.link_target)
    elif member.open is None:
        files.make_folder(path)
    else:
        with member.open() as content:
            files.write(path, content, member.size_bytes)
        _set_mode(files, path, member)


def _set_mode(files: Files, path: str, member: _Member) -> None:
    files.set_mode(path, member.permissions & 0o777, min(max(member.modified_seconds, 0), 1 << 40))


def listed(files: Files, folders: Iterable[str], most_bytes: int) -> list[FileStatus]:
    """Lists all that is below the folders. Holes and hard links take little room until they are packed."""
    entries = [entry for folder in folders for entry in files.walk(folder)]
    pages = (-(-e.size_bytes // _PAGE_BYTES) for e in entries if not (e.is_folder or e.link_target))
    if sum(pages) * _PAGE_BYTES > most_bytes:
        raise files.over_quota("a copy of the files, with each hole and hard link written out,")
    return entries


def pack(
    files: Files, entries: Iterable[FileStatus], top: str, target: Any, kind: ArchiveFormat
) -> None:
    """Writes an archive in which each entry has its path below `top`. `target` need only `write`."""
    named = ((entry.path.removeprefix(top).lstrip("/"), entry) for entry in entries)
    with contextlib.ExitStack() as stack:
        if kind == "zip":
            zipped = stack.enter_context(zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED))
            for name, entry in named:
                _add_to_zip(zipped, files, name, entry)
            return
        if kind == "tar.gz":
            target = stack.enter_context(gzip.GzipFile("", "wb", 1, target))
        archive = tarfile.open(fileobj=target, mode="w|", bufsize=1 << 16)  # noqa: SIM115
        for name, entry in named:
            _add_to_tar(archive, files, name, entry)
        archive.close()


def _add_to_tar(archive: tarfile.TarFile, files: Files, name: str, entry: FileStatus) -> None:
    info = tarfile.TarInfo(name)
    info.mode, info.mtime = entry.permissions, max(entry.modified_ns // 10**9, 0)
    if entry.is_folder or entry.link_target:
        info.type = tarfile.DIRTYPE if is_real_folder(entry) else tarfile.SYMTYPE
        info.linkname = entry.link_target or ""
        archive.addfile(info)
        return
    info.size = entry.size_bytes
    with files.open(entry.path) as file:
        archive.addfile(info, _Whole(file, files.named(entry.path), entry.size_bytes))


def _add_to_zip(archive: zipfile.ZipFile, files: Files, name: str, entry: FileStatus) -> None:
    seconds = min(max(entry.modified_ns // 10**9, 315_619_200), 4_102_444_800)  # 1980 to 2100
    name = name.encode(errors="replace").decode() + "/" * is_real_folder(entry)
    info = zipfile.ZipInfo(name, time.gmtime(seconds)[:6])
    kind = stat.S_IFLNK if entry.link_target else stat.S_IFDIR if entry.is_folder else stat.S_IFREG
    info.external_attr, info.compress_type = (kind | entry.permissions) << 16, zipfile.ZIP_DEFLATED
    if kind != stat.S_IFREG:
        archive.writestr(info, (entry.link_target or "").encode(errors="replace"))
        return
    info.file_size = entry.size_bytes
    with files.open(entry.path) as file, archive.open(info, "w") as packed:
        shutil.copyfileobj(
            _Whole(file, files.named(entry.path), entry.size_bytes), packed, _COPY_BYTES
        )


class _Whole(io.RawIOBase):
    """Gives just the size that a file had when it was listed."""

    def __init__(self, file: IO[bytes], name: str, size_bytes: int) -> None:
        self._file, self._name, self._left_bytes = file, name, size_bytes

    def read(self, size_bytes: int = -1) -> bytes:
        wanted_bytes = min(size_bytes, self._left_bytes)
        if len(content := self._file.read(wanted_bytes)) < wanted_bytes:
            raise Conflict(f"{self._name} shrank while it was being read", "file_changed")
        self._left_bytes -= wanted_bytes
        return content
