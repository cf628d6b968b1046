"""This host's unpacked layers. What was used longest ago goes first, unless it is in use."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from nsjudge import linux, locks


def _number(key: str) -> int:
    return int(key[:15], 16)


class LayerCache:
    """Keys are hex digests. Each entry is a folder with the layer in `root`, and its `size`."""

    def __init__(self, folder: Path, max_bytes: int) -> None:
        self._folder = folder
        self._max_bytes = max_bytes

    def _prepare(self) -> None:
        if not (self._folder / ".partial").is_dir():
            self._folder.mkdir(0o700, parents=True, exist_ok=True)
            (self._folder / ".partial").mkdir(0o700, exist_ok=True)

    def keeping(self, keys: Iterable[str]) -> contextlib.AbstractContextManager[None]:
        """No process removes these entries meanwhile. They need not exist yet."""
        self._prepare()
        return locks.sharing(self._folder / ".used", map(_number, keys))

    def size_bytes(self, key: str) -> int:
        return int((self._folder / key / "size").read_text())

    def get(self, key: str, make: Callable[[Path], int]) -> Path:
        """Returns a layer that the caller is keeping. `make` fills a folder and returns its size."""
        entry = self._folder / key
        if not entry.is_dir():
            with locks.holding(self._folder / ".making", _number(key)):
                if not entry.is_dir():
                    with self.scratch() as scratch:
                        self.adopt(key, scratch / "root", make(scratch / "root"))
        os.utime(entry)
        return entry / "root"

    def adopt(self, key: str, root: Path, size_bytes: int) -> None:
        """Takes a layer from a scratch folder, unless it has that layer already."""
        if (self._folder / key).is_dir():
            return
        made = Path(tempfile.mkdtemp(dir=root.parent))
        root.rename(made / "root")
        (made / "size").write_text(str(size_bytes))
        # After a power cut, a layer with empty files would give wrong verdicts for good.
        linux.sync_file_system(made)
        try:
            made.rename(self._folder / key)
        except OSError:
            if not (self._folder / key).is_dir():
                raise
        self._trim(keep=key)

    @contextlib.contextmanager
    def scratch(self) -> Iterator[Path]:
        """A folder beside the layers. If its process is killed, a later one removes it."""
        self._prepare()
        path = self._folder / ".partial" / os.urandom(16).hex()
        with self.keeping([path.name]):
            path.mkdir()
            try:
                yield path
            finally:
                shutil.rmtree(path, ignore_errors=True)

    def _trim(self, keep: str) -> None:
        entries = []
        for entry in os.scandir(self._folder):
            with contextlib.suppress(FileNotFoundError):
                if not entry.name.startswith("."):
                    entries.append((entry.stat().st_mtime_ns, self.size_bytes(entry.name), entry))
        total_bytes = sum(size_bytes for _, size_bytes, _ in entries)
        for _, size_bytes, entry in sorted(entries, key=lambda found: found[0]):
            if total_bytes > self._max_bytes and entry.name != keep and self._discard(entry.name):
                total_bytes -= size_bytes
        for path in (self._folder / ".partial").iterdir():
            with self._if_unused(path.name) as is_unused:
                if is_unused:
                    shutil.rmtree(path, ignore_errors=True)

    def _discard(self, key: str) -> bool:
        """A layer loses its name at once, so that nobody finds one that is half removed."""
        with self._if_unused(key) as is_unused, contextlib.suppress(FileNotFoundError):
            if is_unused:
                (self._folder / key).rename(self._folder / ".partial" / os.urandom(16).hex())
        return is_unused

    @contextlib.contextmanager
    def _if_unused(self, key: str) -> Iterator[bool]:
        fd = locks.acquire(self._folder / ".used", _number(key), wait=False)
        try:
            yield fd is not None
        finally:
            if fd is not None:
                locks.release(fd, _number(key))
