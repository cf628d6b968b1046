"""layer_packer.py FOLDER MOST_BYTES: writes an overlay's upper folder to stdout, as an OCI layer.

It is a program of its own, so that it can run with the right to read files of any mode. Each is
opened in its folder, and never by a link. The exit status is an errno. With EILSEQ, stderr has the
path of a file whose name a layer cannot hold.
"""

import errno
import os
import stat
import sys
import tarfile

_NO_LINK = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK


def _pack(archive: tarfile.TarFile, folder: str, name: str, fd: int, room_bytes: int) -> int:
    """Adds one entry, and returns the size of its content, or of all that is below it."""
    status = os.stat(name, dir_fd=fd, follow_symlinks=False)
    info = archive.tarinfo(f"{folder}/{name}")
    if name.startswith(".wh."):  # In a layer it would mean that another file was deleted.
        sys.stderr.buffer.write(os.fsencode(info.name[1:]))
        sys.exit(errno.EILSEQ)
    info.mode, info.mtime = status.st_mode & 0o1777, max(int(status.st_mtime), 0)
    if stat.S_ISREG(status.st_mode):
        with open(os.open(name, _NO_LINK, dir_fd=fd), "rb") as file:
            info = archive.gettarinfo(arcname=info.name, fileobj=file)
            if info.size > room_bytes:
                raise OSError(errno.EFBIG, os.strerror(errno.EFBIG), info.name)
            archive.addfile(info, file)
        return info.size
    if stat.S_ISCHR(status.st_mode):  # The overlay's sign that a file was deleted.
        info.name = f"{folder}/.wh.{name}"
    elif stat.S_ISLNK(status.st_mode):
        info.type, info.linkname = tarfile.SYMTYPE, os.readlink(name, dir_fd=fd)
    elif stat.S_ISDIR(status.st_mode):
        info.type = tarfile.DIRTYPE
        archive.addfile(info)
        inner = os.open(name, _NO_LINK | os.O_DIRECTORY, dir_fd=fd)
        return _pack_folder(archive, info.name, inner, room_bytes)
    else:
        return 0
    archive.addfile(info)
    return 0


def _pack_folder(archive: tarfile.TarFile, folder: str, fd: int, room_bytes: int) -> int:
    """Not os.fwalk, which opens whatever folder of the host's a link leads to. Closes `fd`."""
    if "user.overlay.opaque" in os.listxattr(fd):
        archive.addfile(tarfile.TarInfo(f"{folder}/.wh..wh..opq"))
    size_bytes = 0
    for name in os.listdir(fd):
        size_bytes += _pack(archive, folder, name, fd, room_bytes - size_bytes)
    os.close(fd)
    return size_bytes


if __name__ == "__main__":
    try:
        with tarfile.open(fileobj=sys.stdout.buffer, mode="w|", bufsize=1 << 16) as layer:
            _pack_folder(layer, ".", os.open(sys.argv[1], _NO_LINK), int(sys.argv[2]))
    except RecursionError:
        sys.exit(errno.ENAMETOOLONG)
    except OSError as error:
        sys.exit(error.errno or errno.EIO)  # tarfile gives none for a file that has shrunk.
