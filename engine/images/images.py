"""Finds images, and makes their layers ready to be mounted on this host."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from nsjudge.diskcache import key_of
from nsjudge.errors import InvalidInput, SandboxError
from nsjudge.images.cache import LayerCache
from nsjudge.images.catalog import Catalog
from nsjudge.images.image import Image, look_up
from nsjudge.images.unpacking import is_opaque, merge_layer, unpack_layer
from nsjudge.settings import Settings

MOST_MOUNTED_LAYERS = 48
# A layer's key in the cache, and what fills a folder with it and returns its size.
_Layer = tuple[str, Callable[[Path], int]]


class Images:
    """Cheap to make, and safe to share between threads and forks."""

    def __init__(self, settings: Settings) -> None:
        self.catalog = Catalog(settings.image_location)
        self.cache = LayerCache(settings.cache_path / "layers", settings.image_cache_mb << 20)
        self._most_bytes = settings.max_image_mb << 20

    def find(self, name: str) -> Image:
        """Reads only the catalog. Raises InvalidInput if there is no such image."""
        return look_up(name, self.catalog.read)

    @contextlib.contextmanager
    def unpacked(
        self, image: Image, extra: Sequence[tuple[str, Path]] = ()
    ) -> Iterator[tuple[str, ...]]:
        """Yields the folders to mount, lowest first, which stay for as long as this is held.

        Each of `extra` is one more layer on top: a digest that stands for it, and its tar. The tar
        is read only if this host lacks the layer.
        """
        layers: list[_Layer] = [
            (digest.removeprefix("sha256:"), functools.partial(self._fetch, image, digest))
            for digest in image.layers
        ]
        layers += [
            (key_of(["extra", digest]), functools.partial(self._unpack, archive))
            for digest, archive in extra
        ]
        # overlayfs refuses a folder that comes twice, and the upper copy hides all of the lower.
        layers = list(dict(reversed(layers)).items())[::-1]
        if len(layers) > MOST_MOUNTED_LAYERS:
            lowest, rest = layers[: 1 - MOST_MOUNTED_LAYERS], layers[1 - MOST_MOUNTED_LAYERS :]
            flat_key = key_of(["flat", *(key for key, _ in lowest)])
            layers = [(flat_key, functools.partial(self._flatten, lowest)), *rest]
        with self.cache.keeping(key for key, _ in layers):
            folders = [str(self.cache.get(*layer)) for layer in layers]
            # overlayfs ignores the mark on a layer's root.
            first = max((i for i, folder in enumerate(folders) if is_opaque(folder)), default=0)
            yield tuple(folders[first:])

    def _unpack(self, archive: Path, target: Path) -> int:
        return unpack_layer(archive, target, self._most_bytes).size_bytes

    def _fetch(self, image: Image, digest: str, target: Path) -> int:
        """The layer was checked when it was added, so a fault in it now is the store's."""
        try:
            archive = self.catalog.fetch_layer(digest, target.parent)
            found = unpack_layer(archive, target, self._most_bytes)
        except FileNotFoundError:
            problem = "is not in the store"
        except InvalidInput as error:
            problem = f"cannot be unpacked: {error}"
        except OSError as error:
            problem = f"cannot be unpacked in cache_dir: {error.strerror}"
        else:
            if found.digest == digest:
                return found.size_bytes
            problem = "is damaged in the store"
        raise SandboxError(f"the layer {digest[:19]} of the image {image.name} {problem}")

    def _flatten(self, layers: list[_Layer], target: Path) -> int:
        target.mkdir()
        size_bytes = 0
        for key, make in layers:
            with self.cache.keeping([key]):
                merge_layer(self.cache.get(key, make), target)
                size_bytes += self.cache.size_bytes(key)
        return size_bytes
