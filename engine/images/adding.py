"""What an operator does: adds images to the catalog, and removes them."""

import contextlib
import hashlib
import io
import os
import posixpath
import re
import shutil
import tarfile
from collections.abc import Container, Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from nsjudge import locks
from nsjudge.errors import Conflict, InvalidInput, TooLarge
from nsjudge.images import tools
from nsjudge.images.image import USUAL_PATH, Image, is_name, refusal, short_name
from nsjudge.images.images import Images
from nsjudge.images.layouts import MOST_LAYERS, Found, Layer, digest_of, is_layout, read_layout
from nsjudge.images.unpacking import decompressed, naming_damage, unpack_layer, zstd_module
from nsjudge.settings import Settings

_CHUNK_BYTES = 1 << 20
_LOOKS_LIKE_PATH = re.compile(r"[./~].*|.*\.(tar|tgz|tar\.\w+)")
_OF_A_SAVED_IMAGE = re.compile(
    r"(blobs|[0-9a-f]{64}|sha256:).*|oci-layout|index\.json|manifest\.json|repositories"
)
_OF_THE_KERNEL = ("./dev/", "./proc/", "./sys/")


class Changes(Struct, frozen=True, kw_only=True):
    """What an operator says of an image in place of a Dockerfile."""

    # An image in the catalog, on top of which the new layers go.
    base: str | None = None
    variables: dict[str, str] = {}
    folder: str | None = None


_NO_CHANGES = Changes()


class Librarian:
    def __init__(self, settings: Settings, *, show_progress: bool = False) -> None:
        self._settings = settings
        self._images = Images(settings)
        self._catalog = self._images.catalog
        self._cache = self._images.cache
        self._shown = show_progress

    def add(
        self,
        source: str | Path,
        name: str | None = None,
        changes: Changes = _NO_CHANGES,
        *,
        insecure: bool = False,
    ) -> list[Image]:
        """Adds what a registry, a layout, a saved image, a root's tar or a root folder holds."""
        if name is not None:
            _check_name(name)
        with self._cache.scratch() as scratch, _naming_files():
            if os.path.exists(source) and not str(source).startswith("docker://"):
                chosen = _choose(self._read(Path(source), scratch), name, str(source))
                return [self._keep(found, one, changes) for found, one in chosen]
            if isinstance(source, Path) or _LOOKS_LIKE_PATH.fullmatch(source):
                raise refusal(f"there is no file or folder {source}")
            reference = source.removeprefix("docker://")
            registry = tools.Registry(reference, self._settings, insecure=insecure)
            with registry.pulled(scratch, shown=self._shown) as found:
                return [self._keep(found, name or reference, changes)]

    def build(self, context: Path, name: str, options: Sequence[str] = ()) -> Image:
        """`options` are those of `buildah build`."""
        _check_name(name)
        with self._cache.scratch() as scratch, _naming_files():
            found = tools.built(context, options, scratch, shown=self._shown)
            return self._keep(found, name, _NO_CHANGES)

    def remove(self, name: str) -> Image:
        with self._changing():
            image = self._images.find(name)
            self._catalog.forget(image.name)
            self._catalog.remove_layers(set(image.layers))
        return image

    def _changing(self) -> contextlib.AbstractContextManager[None]:
        """A layer that one image is about to name must not be removed with another."""
        self._settings.cache_path.mkdir(0o700, parents=True, exist_ok=True)
        return locks.holding(self._settings.cache_path / "images.lock")

    def _read(self, path: Path, scratch: Path) -> list[Found]:
        most_bytes = self._settings.max_image_mb << 20
        if path.is_dir():
            if is_layout(path):
                return read_layout(path)
            path = _packed(path, scratch / "root.tar", most_bytes)
        elif not path.is_file():
            raise refusal(f"{path} is neither a file nor a folder")
        elif _is_saved_image(path):
            unpack_layer(path, scratch / "saved", most_bytes)
            return read_layout(scratch / "saved")
        return [Found([], None, [Layer(path)], {}, "")]

    def _keep(self, found: Found, name: str, changes: Changes) -> Image:
        base = self._images.find(changes.base) if changes.base else None
        below = base.layers if base else ()
        if not 0 < len(below) + len(found.layers) <= MOST_LAYERS:
            raise refusal(f"an image has from 1 to {MOST_LAYERS} layers")
        size_bytes = base.unpacked_bytes if base else 0
        stored = self._catalog.layer_sizes()
        archives: list[tuple[str, Path]] = []
        for layer in found.layers:
            known = self._known(layer, stored, size_bytes)
            digest, layer_bytes = known or self._check(layer, size_bytes)
            archives.append((digest, layer.archive))
            size_bytes += layer_bytes
        variables = {"PATH": USUAL_PATH, "HOME": "/root"} | (base.variables if base else {})
        folder = changes.folder or found.folder or (base.folder if base else "/")
        if "\0" in folder or len(folder) > 1024:
            raise refusal(f"{folder[:100]!r} cannot be a working folder")
        image = Image(
            name=short_name(name),
            digest=found.digest or "",
            layers=(*below, *(digest for digest, _ in archives)),
            variables=variables | found.variables | changes.variables,
            folder=posixpath.normpath("/" + folder.lstrip("/")),
            unpacked_bytes=size_bytes,
            ignored=found.ignored or (base.ignored if base else ()),
        )
        if found.digest is None or changes != _NO_CHANGES:
            content = msgspec.json.encode([image.layers, image.variables, image.folder])
            image = msgspec.structs.replace(image, digest=digest_of(content))
        if image.name.partition("@")[2] not in ("", image.digest):
            raise refusal(f"the image is {image.digest}, so it cannot be named {name}")
        self._store(image, dict(archives), stored)
        return image

    def _known(
        self, layer: Layer, stored: Container[str], used_bytes: int
    ) -> tuple[str, int] | None:
        """A layer that we have checked and stored is used again, and the new copy is never read."""
        if layer.digest is not None and layer.digest in stored:
            with contextlib.suppress(FileNotFoundError):
                size_bytes = self._cache.size_bytes(layer.digest.removeprefix("sha256:"))
                if used_bytes + size_bytes <= self._settings.max_image_mb << 20:
                    return layer.digest, size_bytes
        return None

    def _check(self, layer: Layer, used_bytes: int) -> tuple[str, int]:
        """Unpacks a layer, which is the one true test of it. Returns its digest and its size."""
        most_mb = self._settings.max_image_mb
        if layer.file_digest and layer.file_digest != _file_digest(layer.archive):
            raise refusal(f"the blob {layer.file_digest} does not match its digest")
        with self._cache.scratch() as scratch:
            try:
                found = unpack_layer(layer.archive, scratch / "root", (most_mb << 20) - used_bytes)
            except TooLarge:
                raise TooLarge(f"the image unpacks to more than max_image_mb, {most_mb}") from None
            if layer.digest not in (None, found.digest):
                raise refusal(f"the layer {layer.digest} does not match its digest")
            if layer.digest is None and not found.has_end:
                raise refusal(f"{layer.archive} is cut short: it lacks the end of a tar file")
            key = found.digest.removeprefix("sha256:")
            self._cache.adopt(key, scratch / "root", found.size_bytes)
        return found.digest, found.size_bytes

    def _store(self, image: Image, archives: dict[str, Path], before: Container[str]) -> None:
        with self._cache.scratch() as scratch, self._changing():
            stored = self._catalog.layer_sizes()
            # A layer that was stored before has not been checked in this copy.
            for digest in image.layers:
                if digest not in stored and (digest in before or digest not in archives):
                    raise Conflict(
                        f"the layer {digest[:19]} is no longer in the store: add its image again"
                    )
            new = {
                digest: _compressed(archive, scratch / digest)
                for digest, archive in archives.items()
                if digest not in stored
            }
            room_bytes = self._settings.image_store_mb << 20
            room_bytes -= sum(path.stat().st_size for path in new.values())
            if new and sum(stored.values()) > room_bytes:
                self._catalog.remove_layers(self._catalog.abandoned_layers() - {*image.layers})
                stored = self._catalog.layer_sizes()
            if new and sum(stored.values()) > room_bytes:
                raise TooLarge(
                    f"the store of images would pass image_store_mb, {self._settings.image_store_mb}: "
                    "raise it, or remove images"
                )
            for digest, archive in new.items():
                self._catalog.store_layer(digest, archive)
            replaced = self._catalog.read(image.name)
            self._catalog.write(image)
            self._catalog.remove_layers(set(replaced.layers if replaced else ()) - {*image.layers})


@contextlib.contextmanager
def _naming_files() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InvalidInput(f"{error.filename or 'cache_dir'}: {error.strerror or error}") from None


def _check_name(name: str) -> None:
    if not is_name(name):
        raise InvalidInput.at(
            "name", f"{name[:200]!r} must be up to 160 letters, digits and the signs ._:/+-"
        )


def _choose(images: list[Found], name: str | None, source: str) -> list[tuple[Found, str]]:
    """A name is given to the only image of a source, or picks one of several."""
    if name and len(images) == 1:
        return [(images[0], name)]
    named = [(found, own) for found in images for own in found.names]
    if name:
        if chosen := [pair for pair in named if short_name(pair[1]) == short_name(name)]:
            return chosen[:1]
        listed = ", ".join(own for _, own in named[:20]) or "none has a name"
        raise refusal(f"{source} holds {len(images)} images, but not {name}: {listed}")
    if not named or any(own == "latest" for _, own in named):
        raise InvalidInput(f"{source} does not name its image, so give --name")
    for _, own in named:
        _check_name(own)
    return named


def _file_digest(path: Path) -> str:
    hashed = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK_BYTES):
            hashed.update(chunk)
    return f"sha256:{hashed.hexdigest()}"


def _is_saved_image(path: Path) -> bool:
    """The first name tells a saved image from the tar of a root."""
    with decompressed(path) as file, naming_damage():
        start = io.BytesIO(file.read(64 << 10))
    with (
        contextlib.suppress(tarfile.TarError, ValueError, RecursionError, MemoryError),
        tarfile.open(fileobj=start, mode="r:") as tar,
    ):
        for member in tar:
            if (name := posixpath.normpath(member.name)) != ".":
                return _OF_A_SAVED_IMAGE.fullmatch(name) is not None
    return False


def _packed(folder: Path, target: Path, most_bytes: int) -> Path:
    """The same files give the same tar, whoever owns them."""
    if target.resolve().is_relative_to(folder.resolve()):
        raise refusal(f"{folder} holds cache_dir, so it cannot be packed")

    def chosen(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
        if file.tell() + member.size > most_bytes:
            raise TooLarge(f"{folder} is larger than max_image_mb, {most_bytes >> 20}")
        member.uid = member.gid = 0
        member.uname = member.gname = ""
        member.mtime = int(member.mtime)
        return None if member.name.startswith(_OF_THE_KERNEL) else member

    with target.open("wb") as file, tarfile.open(fileobj=file, mode="w") as tar:
        tar.add(folder.resolve(), ".", filter=chosen)
    return target


def _compressed(archive: Path, target: Path) -> Path:
    with decompressed(archive) as file:
        if not isinstance(file, io.BufferedReader):
            return archive
        with zstd_module().open(target, "wb", level=1) as packed:
            shutil.copyfileobj(file, packed, _CHUNK_BYTES)
    return target
