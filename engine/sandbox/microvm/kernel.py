"""The guest's kernel, as the distribution packages it, and the first files that it starts with."""

import gzip
import lzma
import os
import re
import stat
import subprocess
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from nsjudge.errors import SandboxError

_NEEDED_MODULES = ("virtio_mmio", "virtio_console", "9pnet_virtio", "9p")
# For the peak of a cgroup's memory.
_OLDEST = (5, 19)
_CURE = (
    "Install linux-image-amd64, or name an unpacked copy's vmlinuz in the setting microvm_kernel."
)


class Kernel(NamedTuple):
    image: Path
    release: str
    modules: Path


def find(chosen: str | None) -> Kernel:
    """Returns the kernel that the setting names, or else the newest in /boot."""
    installed = [path for path in Path("/boot").glob("vmlinuz-*") if "cloud" not in path.name]
    if not (chosen or installed):
        raise SandboxError(f"a microVM needs a kernel, and /boot has none that suits. {_CURE}")
    image = Path(chosen or max(installed, key=lambda path: _numbers(path.name))).resolve()
    release = image.name.removeprefix("vmlinuz-")
    if not os.access(image, os.R_OK):
        raise SandboxError(f"the kernel {image} cannot be read. {_CURE}")
    places = [image.parent.parent / lib / "modules" / release for lib in ("lib", "usr/lib")]
    if not (modules := next(filter(Path.is_dir, places), None)):
        raise SandboxError(f"the kernel {image} has no modules in {places[0]}. {_CURE}")
    if _numbers(release) < _OLDEST:
        raise SandboxError(f"the kernel {image} is older than Linux 5.19. {_CURE}")
    return Kernel(image, release, modules)


def _numbers(release: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", release)))


def _module_name(path: Path) -> str:
    return path.name.partition(".")[0].replace("-", "_")


def _unpacked(path: Path) -> bytes:
    if path.suffix == ".zst":
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd
        return zstd.decompress(path.read_bytes())
    unpack = {".xz": lzma.decompress, ".gz": gzip.decompress}.get(path.suffix, bytes)
    return unpack(path.read_bytes())


def _modules_in_order(kernel: Kernel) -> list[bytes]:
    """Each module names those that it needs. A package that is only unpacked has no other list."""
    files = {_module_name(path): path for path in kernel.modules.glob("kernel/**/*.ko*")}
    listed = (kernel.modules / "modules.builtin").read_text().split()
    built_in = {_module_name(Path(path)) for path in listed}
    ordered: dict[str, bytes] = {}

    def add(name: str) -> None:
        if name in ordered or name in built_in:
            return
        if name not in files:
            raise SandboxError(f"the kernel {kernel.image} lacks the module {name}. {_CURE}")
        content = _unpacked(files[name])
        needs = re.search(rb"\0depends=([\w,-]+)\0", content)
        for other in needs[1].decode().split(",") if needs else ():
            add(other.replace("-", "_"))
        ordered[name] = content

    for name in _NEEDED_MODULES:
        add(name)
    return list(ordered.values())


def _libraries(program: str) -> Iterator[tuple[str, str]]:
    """Yields the place in the guest, and the host's path, of each library that a program loads."""
    listed = subprocess.run(["ldd", program], capture_output=True, text=True, check=False).stdout
    for name, path in re.findall(r"^\s*(?:(\S+) => )?(/.*) \(0x", listed, re.MULTILINE):
        yield (name if name.startswith("/") else f"/lib/{name}" if name else path), path


def first_files(kernel: Kernel, programs: Mapping[str, str]) -> bytes:
    """Returns an initramfs. `programs` gives the host's file for each path in the guest."""
    paths = {place: path for each in programs.values() for place, path in _libraries(each)}
    files = {place: Path(path).read_bytes() for place, path in {**paths, **programs}.items()}
    files |= {f"/modules/{n:02}": module for n, module in enumerate(_modules_in_order(kernel))}
    folders = {str(folder) for path in files for folder in PurePosixPath(path).parents} - {"/"}
    return b"".join(
        [
            *(_cpio_entry(folder[1:], stat.S_IFDIR) for folder in sorted(folders)),
            *(_cpio_entry(path[1:], stat.S_IFREG, content) for path, content in files.items()),
            _cpio_entry("TRAILER!!!", 0),
        ]
    )


def _cpio_entry(path: str, kind: int, content: bytes = b"") -> bytes:
    """In the "newc" format, the one that Linux reads."""
    name = os.fsencode(path) + b"\0"
    # inode, mode, uid, gid, links, time, size, four of devices, the name's size, and a checksum
    fields = (0, kind | 0o755, 0, 0, 1, 0, len(content), 0, 0, 0, 0, len(name), 0)
    header = b"070701" + b"".join(b"%08x" % number for number in fields) + name
    return b"".join(part + bytes(-len(part) % 4) for part in (header, content))
