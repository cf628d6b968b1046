"""Unpacks a layer's tar into a folder that overlayfs can mount.

Every path is checked to pass through real folders only, so no link is ever followed. Owners,
set-uid bits, extended attributes and devices are dropped.
"""

import bz2
import contextlib
import errno
import gzip
import hashlib
import itertools
import lzma
import os
import posixpath
import shutil
import stat
import sys
import tarfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from nsjudge.errors import SandboxError, TooLarge
from nsjudge.images.image import refusal

OPAQUE = "user.overlay.opaque"
MOST_DEPTH = 256
MOST_PATH_BYTES = 3072
_WHITEOUT, _OPAQUE_MARK = ".wh.", ".wh..wh..opq"
# What an entry counts for at least, which also bounds their number.
_BLOCK_BYTES = 4096
_MOST_HEADER_BYTES = 1 << 20
_LONG_HEADER = "the archive has a header of more than 1 MB"
_CHUNK_BYTES = 1 << 20
_LAST_SECOND = 1 << 33


class Unpacked(NamedTuple):
    # Of the uncompressed tar.
    digest: str
    size_bytes: int
    # Some tools leave out the mark at a tar's end, and so does a copy that was cut short.
    has_end: bool


def unpack_layer(archive: Path, target: Path, most_bytes: int) -> Unpacked:
    """Unpacks a tar, plain or compressed, into the new or empty folder `target`.

    Raises InvalidInput for a damaged or hostile archive, and then leaves a part of it behind.
    """
    target.mkdir(exist_ok=True)
    target.chmod(0o755)
    with decompressed(archive) as file:
        stream, layer = _Stream(file), _Layer(target, most_bytes)
        try:
            with tarfile.open(fileobj=cast(IO[bytes], stream), mode="r:") as tar:
                while member := tar.next():
                    cast(Any, tar).members.clear()  # tarfile would keep every header.
                    if (
                        sum(map(len, itertools.chain(*tar.pax_headers.items())))
                        > _MOST_HEADER_BYTES
                    ):
                        raise refusal(_LONG_HEADER)
                    stream.allow(member.size)
                    layer.add(member, tar)
                    stream.allow(0)
                has_end = stream.tell() >= tar.offset + tarfile.BLOCKSIZE
        except (tarfile.TarError, RecursionError, ValueError) as error:
            raise refusal(f"the archive is not a whole tar file: {error}") from None
        stream.read_padding()
        layer.finish()
    return Unpacked(f"sha256:{stream.hash.hexdigest()}", layer.size_bytes, has_end)


def decompressed(path: Path) -> IO[bytes]:
    with path.open("rb") as file:
        magic = file.read(10)
    opener: Any = open
    if magic.startswith(b"\x1f\x8b"):
        opener = gzip.open
    elif magic.startswith(b"\xfd7zXZ\0"):
        opener = lzma.open
    elif magic.startswith(b"BZh") and magic[4:] == b"1AY&SY":
        opener = bz2.open
    elif magic.startswith(b"\x28\xb5\x2f\xfd"):
        opener = zstd_module().open
    return cast(IO[bytes], opener(path, "rb"))


def zstd_module() -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd


@contextlib.contextmanager
def naming_damage() -> Iterator[None]:
    """Each decompressor has its own exceptions."""
    try:
        yield
    except Exception as error:
        is_damage = isinstance(error, EOFError | zlib.error | lzma.LZMAError) or (
            error.errno is None if isinstance(error, OSError) else "Zstd" in type(error).__name__
        )
        if not is_damage:
            raise
        raise refusal(f"the archive is damaged: {error}") from None


class _Stream:
    """Hashes what tarfile reads, and keeps it from reading a huge header into memory."""

    def __init__(self, file: IO[bytes]) -> None:
        self.hash = hashlib.sha256()
        self._file = file
        self._position = 0
        self._end = _MOST_HEADER_BYTES

    def allow(self, data_bytes: int) -> None:
        self._end = self._position + data_bytes + _MOST_HEADER_BYTES

    def read(self, size: int) -> bytes:
        if size < 0 or self._position + size > self._end:
            raise refusal(_LONG_HEADER)
        with naming_damage():
            data = self._file.read(size)
        self.hash.update(data)
        self._position += len(data)
        return data

    def tell(self) -> int:
        return self._position

    def seek(self, position: int) -> None:
        if position < self._position:
            raise tarfile.ReadError("an entry has a wrong size")
        while self._position < position and self.read(min(position - self._position, 1 << 16)):
            pass

    def read_padding(self) -> None:
        """tarfile takes a damaged header for the end, which would drop the files after it."""
        self.allow(16 * _CHUNK_BYTES)
        while data := self.read(_CHUNK_BYTES):
            if data.strip(b"\0"):
                raise refusal("the archive is not a whole tar file: it has a damaged header")


def _inside(name: str) -> str:
    """Returns the path from the layer's root, which is itself ''."""
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if ".." in parts or "\0" in name:
        raise refusal(f"the path {name[:200]!r} leaves the image")
    lengths = [len(os.fsencode(part)) for part in parts]
    if len(parts) > MOST_DEPTH or sum(lengths) + len(parts) > MOST_PATH_BYTES:
        raise refusal(
            f"the path {name[:200]!r} has more than {MOST_DEPTH} parts or {MOST_PATH_BYTES} bytes"
        )
    return "/".join(parts)


def _times(member: tarfile.TarInfo) -> tuple[float, float]:
    seconds = member.mtime if 0 <= member.mtime < _LAST_SECOND else 0
    return seconds, seconds


class _Layer:
    def __init__(self, root: Path, most_bytes: int) -> None:
        self.size_bytes = 0
        self._root = f"{root}/"
        self._most_bytes = most_bytes
        # The paths that are known to be folders, and to lie below folders only.
        self._folders = {""}
        self._folder_times: dict[str, tuple[float, float]] = {}
        self._whiteouts: list[str] = []
        self._devices: set[str] = set()

    def add(self, member: tarfile.TarInfo, tar: tarfile.TarFile) -> None:
        path = _inside(member.name)
        self._count(member.size)
        if f"/{_WHITEOUT}" in f"/{posixpath.dirname(path)}":
            return  # The aufs file system kept its own records in such folders.
        if not path and not member.isdir():
            raise refusal("the image's root is not a folder")
        try:
            self._make_folders(posixpath.dirname(path))
            if posixpath.basename(path).startswith(_WHITEOUT):
                self._whiteouts.append(path)
            elif member.isdir():
                self._add_folder(path, member)
            else:
                self._remove(path)
                self._add_file(path, member, tar)
        except OSError as error:
            if error.errno not in (errno.ENAMETOOLONG, errno.EMLINK, errno.EILSEQ):
                raise
            raise refusal(f"{path[:200]!r}: {error.strerror}") from None

    def _count(self, data_bytes: int) -> None:
        self.size_bytes += max(1, -(-data_bytes // _BLOCK_BYTES)) * _BLOCK_BYTES
        if self.size_bytes > self._most_bytes:
            raise TooLarge(f"the layer unpacks to more than {self._most_bytes >> 20} MB")

    def _kind(self, path: str) -> int | None:
        try:
            return stat.S_IFMT(os.lstat(self._root + path).st_mode)
        except FileNotFoundError:
            return None

    def _is_folder(self, path: str) -> bool:
        if path not in self._folders:
            if not self._is_folder(posixpath.dirname(path)) or self._kind(path) != stat.S_IFDIR:
                return False
            self._folders.add(path)
        return True

    def _make_folders(self, path: str) -> None:
        if self._is_folder(path):
            return
        self._make_folders(posixpath.dirname(path))
        if self._kind(path) is not None:
            raise refusal(f"the archive writes through {path[:200]!r}, which is a link or a file")
        self._count(0)
        os.mkdir(self._root + path)
        os.chmod(self._root + path, 0o755)

    def _remove(self, path: str) -> None:
        """A later entry replaces an earlier one, and is never written through it."""
        kind = self._kind(path)
        if kind == stat.S_IFDIR:
            shutil.rmtree(self._root + path)
            self._folders = {""}
        elif kind is not None:
            os.unlink(self._root + path)

    def _add_folder(self, path: str, member: tarfile.TarInfo) -> None:
        if not self._is_folder(path):
            self._remove(path)
            os.mkdir(self._root + path)
        if path:
            os.chmod(self._root + path, member.mode & 0o1777 | 0o700)
            self._folder_times[path] = _times(member)

    def _add_file(self, path: str, member: tarfile.TarInfo, tar: tarfile.TarFile) -> None:
        if member.isreg():
            with open(self._root + path, "xb") as file:
                shutil.copyfileobj(cast(IO[bytes], tar.extractfile(member)), file, _CHUNK_BYTES)
                os.fchmod(file.fileno(), member.mode & 0o777 | 0o400)
        elif member.issym() and member.linkname:
            os.symlink(member.linkname, self._root + path)
        elif member.islnk() and _inside(member.linkname) not in self._devices:
            self._add_hard_link(path, _inside(member.linkname))
            return
        else:
            # A named pipe in a shared layer would join jails, so it goes with the devices.
            self._devices.add(path)
            return
        self._devices.discard(path)
        os.utime(self._root + path, _times(member), follow_symlinks=False)

    def _add_hard_link(self, path: str, original: str) -> None:
        is_inside = self._is_folder(posixpath.dirname(original))
        if not is_inside or self._kind(original) not in (stat.S_IFREG, stat.S_IFLNK):
            raise refusal(f"{path!r} is a hard link to {original!r}, which is no file of its layer")
        os.link(self._root + original, self._root + path, follow_symlinks=False)

    def finish(self) -> None:
        """Whiteouts come last, since they hide only what lower layers have."""
        for path in self._whiteouts:
            folder, name = posixpath.split(path)
            if self._is_folder(folder):
                self._hide(folder, name)
        for path, times in self._folder_times.items():
            if self._is_folder(path):
                os.utime(self._root + path, times)

    def _hide(self, folder: str, mark: str) -> None:
        name = mark.removeprefix(_WHITEOUT)
        if name in ("", ".", ".."):
            raise refusal(f"the whiteout {posixpath.join(folder, mark)!r} leaves its folder")
        path = folder if mark == _OPAQUE_MARK else posixpath.join(folder, name)
        try:
            if self._is_folder(path):
                os.setxattr(self._root + path, OPAQUE, b"y")
            elif self._kind(path) is None and not name.startswith(_WHITEOUT):
                os.mknod(self._root + path, stat.S_IFCHR, os.makedev(0, 0))
        except OSError as error:
            if error.errno == errno.ENAMETOOLONG:
                raise refusal(f"{path[:200]!r}: {error.strerror}") from None
            if error.errno not in (errno.EPERM, errno.EOPNOTSUPP):
                raise
            raise SandboxError(
                f"cache_dir cannot hold the layers of images ({error.strerror}): put it on a local "
                "file system such as ext4 or XFS. In a container, that is a volume"
            ) from None


def is_opaque(folder: str | Path) -> bool:
    return OPAQUE in os.listxattr(folder)


def merge_layer(layer: Path, target: Path) -> None:
    """Applies an unpacked layer to the lowest one, `target`, which then shares its files."""
    if is_opaque(layer):
        shutil.rmtree(target)
        target.mkdir()
    for entry in list(os.scandir(layer)):
        path = target / entry.name
        was_folder = not path.is_symlink() and path.is_dir()
        is_folder = entry.is_dir(follow_symlinks=False)
        if not was_folder:
            path.unlink(missing_ok=True)
        elif not is_folder:
            shutil.rmtree(path)
        if is_folder:
            path.mkdir(exist_ok=True)
            merge_layer(Path(entry.path), path)
        elif entry.is_symlink() or entry.is_file():
            os.link(entry.path, path, follow_symlinks=False)
    status = layer.stat()
    target.chmod(stat.S_IMODE(status.st_mode))
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
