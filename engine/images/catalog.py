"""The images that an operator has added, in a folder or at any URL that fsspec can open.

`names/` has a small JSON file for each image, and `layers/` each layer once, as it came.
"""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from nsjudge.errors import InvalidInput, Unavailable
from nsjudge.images.image import Image

_PARTIAL = ".partial-"
_ABANDONED_SECONDS = 86_400


class Catalog:
    def __init__(self, url: str) -> None:
        protocol, found, path = url.partition("://")
        self.url = url
        self._protocol = protocol if found else "file"
        is_folder = self._protocol == "file"
        self._root = os.path.abspath(os.path.expanduser(path or url)) if is_folder else path
        self._root = self._root.rstrip("/")

    @contextlib.contextmanager
    def _system(self) -> Iterator[Any]:
        """fsspec keeps one for each process and thread. Each back end has its own exceptions."""
        import fsspec

        try:
            kind = fsspec.get_filesystem_class(self._protocol)
        except (ImportError, ValueError) as error:
            hint = "install nsjudge's s3 extra" if self._protocol == "s3" else error
            raise InvalidInput(
                f"image_url: cannot use {self._protocol}://: {hint}", "invalid_settings"
            ) from None
        try:
            yield kind(use_listings_cache=False)
        except FileNotFoundError:
            raise
        except Exception as error:
            raise Unavailable(f"the store of images cannot be used: {error}") from error

    def _name_path(self, name: str) -> str:
        # No name holds a comma.
        return f"{self._root}/names/{name.replace('/', ',')}.json"

    def _layer_path(self, digest: str) -> str:
        return f"{self._root}/layers/{digest.removeprefix('sha256:')}"

    def _list(self, folder: str) -> dict[str, int]:
        try:
            with self._system() as system:
                entries = system.ls(f"{self._root}/{folder}", detail=True)
        except FileNotFoundError:
            return {}
        return {entry["name"].rpartition("/")[2]: entry["size"] for entry in entries}

    def _put(self, content: Path | bytes, path: str) -> None:
        """The file takes its name only once it is whole."""
        folder = path.rpartition("/")[0]
        partial = f"{folder}/{_PARTIAL}{int(time.time())}-{os.urandom(8).hex()}"
        with self._system() as system:
            if self._protocol == "file":
                os.makedirs(folder, exist_ok=True)
            if isinstance(content, bytes):
                system.pipe_file(partial, content)
            else:
                system.put_file(str(content), partial)
            if self._protocol == "file":
                with open(partial, "rb") as file:
                    os.fsync(file.fileno())
            system.mv(partial, path)

    def read(self, name: str) -> Image | None:
        try:
            with self._system() as system:
                return msgspec.json.decode(system.cat_file(self._name_path(name)), type=Image)
        except FileNotFoundError:
            return None

    def names(self) -> list[str]:
        files = (name for name in self._list("names") if name.endswith(".json"))
        return sorted(name.removesuffix(".json").replace(",", "/") for name in files)

    def images(self) -> list[Image]:
        paths = [self._name_path(name) for name in self.names()]
        with self._system() as system:
            contents = system.cat(paths, on_error="return") if paths else {}
            found = [c for c in contents.values() if not isinstance(c, FileNotFoundError)]
            for content in found:
                if isinstance(content, Exception):
                    raise content
            images = [msgspec.json.decode(content, type=Image) for content in found]
        return sorted(images, key=lambda image: image.name)

    def write(self, image: Image) -> None:
        self._put(msgspec.json.encode(image), self._name_path(image.name))

    def forget(self, name: str) -> None:
        with contextlib.suppress(FileNotFoundError), self._system() as system:
            system.rm_file(self._name_path(name))

    def layer_sizes(self) -> dict[str, int]:
        found = self._list("layers").items()
        return {f"sha256:{name}": size for name, size in found if not name.startswith(_PARTIAL)}

    def abandoned_layers(self) -> set[str]:
        """Those that no image has and no add is about to name: an interrupted one left them."""
        unused = set(self.layer_sizes()).difference(*(image.layers for image in self.images()))
        with self._system() as system:
            times = {one: system.modified(self._layer_path(one)).timestamp() for one in unused}
        return {one for one in unused if time.time() - times[one] > _ABANDONED_SECONDS}

    def store_layer(self, digest: str, archive: Path) -> None:
        self._put(archive, self._layer_path(digest))

    def fetch_layer(self, digest: str, scratch: Path) -> Path:
        """Returns the layer's archive as a file on this host. Raises FileNotFoundError."""
        if self._protocol == "file":
            return Path(self._layer_path(digest))
        with self._system() as system:
            system.get_file(self._layer_path(digest), str(scratch / "archive"))
        return scratch / "archive"

    def remove_layers(self, digests: set[str]) -> None:
        """Removes those of these layers that no image has, and what interrupted copies left."""
        if digests:
            digests = digests.difference(*(image.layers for image in self.images()))
        paths = [self._layer_path(digest) for digest in digests]
        for name in self._list("layers"):
            started = name.removeprefix(_PARTIAL).partition("-")[0]
            if name.startswith(_PARTIAL) and time.time() - int(started) > _ABANDONED_SECONDS:
                paths.append(self._layer_path(name))
        for path in paths:
            with contextlib.suppress(FileNotFoundError), self._system() as system:
                system.rm_file(path)
