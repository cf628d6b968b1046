"""Reads the two ways to keep images in a folder: an OCI layout, and what `docker save` writes."""

import hashlib
import os
import platform
import posixpath
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

import msgspec
from msgspec import Struct

from nsjudge.images.image import DIGEST, refusal

MOST_LAYERS = 256
MOST_DOCUMENT_BYTES = 4 << 20
_MOST_VARIABLE_BYTES = 64 << 10
_MOST_NESTING = 3
_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
# containerd keeps the whole name in the first, and only the tag in the second.
_NAME_ANNOTATIONS = ("io.containerd.image.name", "org.opencontainers.image.ref.name")
_T = TypeVar("_T")


class Layer(NamedTuple):
    archive: Path
    # What the image claims of the file, and of its uncompressed tar.
    file_digest: str | None = None
    digest: str | None = None


class Found(NamedTuple):
    """An image as it was read, before its layers have been checked."""

    names: list[str]
    # None for a bare root, which has no manifest.
    digest: str | None
    layers: list[Layer]
    variables: dict[str, str]
    folder: str
    ignored: tuple[str, ...] = ()


class _Platform(Struct):
    os: str = ""
    architecture: str = ""


class Descriptor(Struct):
    digest: str
    size: int = 0
    platform: _Platform | None = None
    annotations: dict[str, str] | None = None


class Manifest(Struct):
    """An index has `manifests`, and an image the other two."""

    manifests: list[Descriptor] | None = None
    config: Descriptor | None = None
    layers: list[Descriptor] | None = None


class _Saved(Struct, rename="pascal"):
    config: str
    layers: list[str] | None = None
    repo_tags: list[str] | None = None


class _Run(Struct, rename="pascal"):
    env: list[str] | None = None
    working_dir: str | None = None
    user: str | None = None
    entrypoint: list[str] | None = None

    def ignored(self) -> Iterator[str]:
        if self.user and self.user.partition(":")[0] not in ("root", "0"):
            yield f"USER {self.user[:100]}"
        if self.entrypoint:
            yield f"ENTRYPOINT {' '.join(self.entrypoint)[:200]}"


class _RootFileSystem(Struct):
    diff_ids: list[str] | None = None


class _Config(Struct):
    rootfs: _RootFileSystem
    os: str = ""
    architecture: str = ""
    config: _Run | None = None


def digest_of(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def checked_digest(digest: str) -> str:
    if not DIGEST.fullmatch(digest):
        raise refusal(f"{digest[:100]!r} is not a SHA-256 digest")
    return digest


def decode(content: bytes, kind: type[_T], what: str) -> _T:
    try:
        return msgspec.json.decode(content, type=kind)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise refusal(f"{what} cannot be read: {error}") from None


def _own_platform() -> str:
    return f"linux/{_ARCHITECTURES.get(platform.machine(), platform.machine())}"


def _wrong_platform(platforms: list[_Platform]) -> Exception:
    listed = ", ".join(sorted({f"{one.os}/{one.architecture}"[:40] for one in platforms}))
    return refusal(f"the image is for {listed or 'no platform'}, and this is {_own_platform()}")


def _fits(wanted: _Platform | None) -> bool:
    return wanted is None or f"{wanted.os}/{wanted.architecture}" == _own_platform()


def for_this_platform(manifests: list[Descriptor]) -> list[Descriptor]:
    if fitting := [manifest for manifest in manifests if _fits(manifest.platform)]:
        return fitting
    raise _wrong_platform([manifest.platform for manifest in manifests if manifest.platform])


def is_layout(folder: Path) -> bool:
    if (folder / "oci-layout").is_file():
        return True
    return (folder / "manifest.json").is_file() and not (folder / "usr").exists()


def read_layout(folder: Path, blobs: Path | None = None) -> list[Found]:
    """`blobs` is the folder of an OCI layout's blobs, if they are kept elsewhere."""
    if (folder / "oci-layout").is_file():
        return list(_read_oci(folder, blobs or folder / "blobs"))
    saved = decode(_read(_file(folder, "manifest.json")), list[_Saved], "manifest.json")
    return [_read_saved(folder, entry) for entry in saved]


def _file(folder: Path, name: str) -> Path:
    """A saved image has links between its layers, but none may lead out of it."""
    path = Path(os.path.realpath(folder / name.replace("\0", "")))
    if not path.is_relative_to(os.path.realpath(folder)):
        raise refusal(f"the path {name[:200]!r} leaves the image")
    if not os.path.isfile(path):
        raise refusal(f"the image lacks its file {name[:200]!r}")
    return path


def _read(path: Path) -> bytes:
    if path.stat().st_size > MOST_DOCUMENT_BYTES:
        raise refusal(f"the image's file {path.name} is larger than 4 MB")
    return path.read_bytes()


def _blob(blobs: Path, digest: str) -> Path:
    if blobs.is_symlink():
        raise refusal("the image's folder of blobs is a link")
    return _file(blobs, checked_digest(digest).replace(":", "/"))


def _read_blob(blobs: Path, digest: str) -> bytes:
    content = _read(_blob(blobs, digest))
    if digest_of(content) != digest:
        raise refusal(f"the blob {digest} does not match its digest")
    return content


def _read_oci(folder: Path, blobs: Path) -> Iterator[Found]:
    index = decode(_read(_file(folder, "index.json")), Manifest, "index.json")
    for entry in for_this_platform(index.manifests or []):
        manifest = _image_manifest(blobs, entry.digest)
        if manifest.config is None:
            raise refusal(f"the manifest {entry.digest} has no configuration")
        names = [name for key in _NAME_ANNOTATIONS if (name := (entry.annotations or {}).get(key))]
        layers = [Layer(_blob(blobs, one.digest), one.digest) for one in manifest.layers or []]
        yield _found(names[:1], entry.digest, layers, _read_blob(blobs, manifest.config.digest))


def _image_manifest(blobs: Path, digest: str) -> Manifest:
    for _ in range(_MOST_NESTING):
        manifest = decode(_read_blob(blobs, digest), Manifest, f"the manifest {digest}")
        if manifest.manifests is None:
            return manifest
        digest = for_this_platform(manifest.manifests)[0].digest
    raise refusal(f"the image's indexes are more than {_MOST_NESTING} deep")


def _read_saved(folder: Path, saved: _Saved) -> Found:
    config = _read(_file(folder, saved.config))
    claimed = "sha256:" + posixpath.basename(saved.config).removesuffix(".json")[-64:]
    if DIGEST.fullmatch(claimed) and claimed != digest_of(config):
        raise refusal(f"the blob {claimed} does not match its digest")
    layers = [Layer(_file(folder, name)) for name in saved.layers or []]
    return _found(saved.repo_tags or [], digest_of(config), layers, config)


def _found(names: list[str], digest: str, layers: list[Layer], content: bytes) -> Found:
    config = decode(content, _Config, "the image's configuration")
    if not _fits(wanted := _Platform(config.os, config.architecture)):
        raise _wrong_platform([wanted])
    digests = config.rootfs.diff_ids or []
    if len(digests) != len(layers):
        raise refusal(f"the image has {len(layers)} layers, but digests for {len(digests)}")
    layers = [
        layer._replace(digest=checked_digest(digest))
        for layer, digest in zip(layers, digests, strict=True)
    ]
    run = config.config or _Run()
    variables = parse_variables(run.env or [])
    return Found(names, digest, layers, variables, run.working_dir or "", tuple(run.ignored()))


def parse_variables(assignments: list[str]) -> dict[str, str]:
    if sum(len(assignment) for assignment in assignments) > _MOST_VARIABLE_BYTES:
        raise refusal("the image's variables are larger than 64 KB")
    variables = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not name or not equals or "\0" in assignment:
            raise refusal(f"the variable {assignment[:100]!r} is not NAME=VALUE")
        variables[name] = value
    return variables
