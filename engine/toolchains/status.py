"""What is known of each toolchain, kept on disk so that no process finds it out twice."""

import contextlib
import functools
import os
import time
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from nsjudge import diskcache, jails
from nsjudge.errors import InvalidInput, SandboxError, Unavailable
from nsjudge.images import Image
from nsjudge.sandbox import Root
from nsjudge.settings import Settings
from nsjudge.toolchains import paths
from nsjudge.toolchains.catalog import Catalog
from nsjudge.toolchains.definition import Definition, ToolchainId
from nsjudge.toolchains.held_images import HeldImages
from nsjudge.toolchains.toolchain import NOT_INSTALLED, Toolchain, Unusable
from nsjudge.version import VERSION

_RETRY_SECONDS = 10
_TOUCH_SECONDS = 86_400
_OURS = (
    jails.BINARIES / "runner",
    jails.FOLDER / "seccomp.yaml",
    jails.FOLDER / "base.cfg",
    Path(__file__).with_name("discovery.py"),
    Path(__file__).with_name("image_discovery.py"),
    Path(__file__).with_name("definition.py"),
)


class ToolchainStatus(Struct, kw_only=True):
    """A toolchain, proved or only found; or else the reason why there is none."""

    toolchain: Toolchain | None = None
    proved: bool = False
    reason: str = ""
    code: str = ""
    # The status's file, whose name follows from the definition and from what is installed.
    path: str
    stamps: dict[str, str]
    # That file as this process last saw it.
    file_stamp: str = ""
    # A failure may be this process's own, so it is never written down for others.
    failed_at: float | None = None

    def may_be_retried(self) -> bool:
        return self.failed_at is not None and time.monotonic() - self.failed_at > _RETRY_SECONDS


class StatusCache:
    """With `image`, every language is looked for in that image, which the caller is using."""

    def __init__(
        self, catalog: Catalog, settings: Settings, images: HeldImages, image: Image | None = None
    ) -> None:
        self._catalog, self._settings = catalog, settings
        self._images, self._image = images, image
        self._last_found: dict[str, Image | None] = {}
        self.folder = settings.cache_path / "languages"
        # As they were when this process loaded them.
        self._ours = [VERSION, *map(_digest, _OURS)]

    def _image_of(self, definition: Definition) -> Image | None:
        """While the store of images is down, a name stands for what it last did."""
        if self._image or definition.image is None:
            return self._image
        try:
            self._last_found[definition.image] = self._images.find(definition.image)
        except InvalidInput:
            return None
        except Unavailable:
            pass
        return self._last_found.get(definition.image)

    def _host_stamps(self, definition: Definition) -> list[str]:
        settings = self._settings
        conda = paths.installed_conda_folder(definition.install.conda, settings)
        # The programs themselves and not the PATH, which differs between a shell and a service.
        files: list[str | Path | None] = [
            os.path.realpath(path)
            for tool in definition.tools.values()
            for path in paths.candidates(tool, conda)
        ]
        files += [
            conda and conda / paths.WHOLE,
            paths.packages_folder(definition.install, settings),
        ]
        return [diskcache.stamp(file) for file in files if file]

    def _path(self, toolchain_id: ToolchainId) -> str:
        definition, settings = self._catalog.definition(toolchain_id), self._settings
        if self._image or definition.image:
            root = [self._image_of(definition), self._image is None, str(settings.cache_path)]
            stamps = [diskcache.key_of(root)]
        else:
            stamps = self._host_stamps(definition)
        stamps += map(_digest, paths.support_files(definition))
        mine = [
            str(settings.toolchains_path),
            settings.scratch_mb,
            settings.isolation,
            os.geteuid(),
        ]
        return f"{self.folder}/{toolchain_id}-{diskcache.key_of([self._ours, definition, mine, stamps])[:24]}"

    def holds(self, toolchain_id: ToolchainId, status: ToolchainStatus) -> bool:
        """Whether nothing has changed, and no other process has learnt better."""
        try:
            if status.path != self._path(toolchain_id) or not _is_current(status):
                return False
        except KeyError:  # Its language file is gone.
            return False
        if status.failed_at is not None:
            return not ((theirs := _load(status.path)) and theirs.proved)
        return status.file_stamp == diskcache.stamp(status.path) and not _touched(status)

    def recall(self, toolchain_id: ToolchainId) -> ToolchainStatus | None:
        status = _load(self._path(toolchain_id))
        if status:
            _touched(status)
        return status

    def discover(self, toolchain_id: ToolchainId) -> ToolchainStatus:
        # What may mend a language without adding a program to the PATH.
        elsewhere = [paths.DEBIAN_PACKAGES]
        elsewhere += (
            [str(paths.environments_folder(self._settings))] if toolchain_id.environment else []
        )
        status = ToolchainStatus(
            path=self._path(toolchain_id), stamps={p: diskcache.stamp(p) for p in elsewhere}
        )
        try:
            found = self._find(toolchain_id)
        except SandboxError as error:
            if self._image:
                raise
            return self.failed(status, error.message)
        except Unusable as error:
            if error.code != NOT_INSTALLED:
                return self.failed(status, error.message)
            return self.keep(replace(status, reason=error.message, code=error.code))
        # Until it is proved, it may have been found half-installed: apt unpacks a program before
        # the files that it needs.
        status = replace(status, toolchain=found, stamps=status.stamps | found.stamps)
        # A proof stands until a new self-test has failed.
        return status if _load(status.path) else self.keep(status)

    def _find(self, name: ToolchainId) -> Toolchain:
        from nsjudge.toolchains.discovery import Discovery
        from nsjudge.toolchains.image_discovery import discover_in_image

        definition, settings = self._catalog.definition(name), self._settings
        if not (self._image or definition.image):
            return Discovery(name, definition, settings).toolchain()
        if (image := self._image_of(definition)) is None:
            cure = f"run `nsjudge images add {definition.image}`"
            raise Unusable(f"its image has not been added: {cure}", NOT_INSTALLED)
        with self._images.using(image) as layers:
            root = Root(layers, writable=self._image is not None)
            return discover_in_image(name, definition, settings, self._images.pool, image, root)

    def keep(self, status: ToolchainStatus) -> ToolchainStatus:
        with contextlib.suppress(OSError):  # On a full disk it is just not cached.
            diskcache.write_atomically(Path(status.path), msgspec.msgpack.encode(status))
        return replace(status, file_stamp=diskcache.stamp(status.path))

    def proved(self, status: ToolchainStatus) -> ToolchainStatus:
        """From now on only a change in the toolchain itself counts, not any package's."""
        assert status.toolchain is not None
        return self.keep(replace(status, proved=True, stamps=status.toolchain.stamps))

    def failed(self, status: ToolchainStatus, reason: str) -> ToolchainStatus:
        """What was found is forgotten, unless the host has changed and another has found better."""
        if _is_current(status):
            with contextlib.suppress(OSError):
                os.unlink(status.path)
        code, now = Unusable.default_code, time.monotonic()
        return ToolchainStatus(
            path=status.path, stamps=status.stamps, reason=reason, code=code, failed_at=now
        )


def _digest(path: Path) -> str:
    """Our own files go by their content, so that installing nsjudge again repeats no self-test."""
    return _digest_at(path, diskcache.stamp(path))


@functools.lru_cache(256)
def _digest_at(path: Path, stamp: str) -> str:
    return diskcache.key_of(path.read_bytes()) if path.is_file() else stamp


def _is_current(status: ToolchainStatus) -> bool:
    if status.proved and status.toolchain and not os.path.isdir(status.toolchain.support_folder):
        return False
    wanted = status.toolchain.wanted if status.toolchain else {}
    if any(paths.matching([pattern]) != found for pattern, found in wanted.items()):
        return False
    return all(diskcache.stamp(path) == stamp for path, stamp in status.stamps.items())


def _load(path: str) -> ToolchainStatus | None:
    file_stamp = diskcache.stamp(path)
    try:
        status = msgspec.msgpack.decode(Path(path).read_bytes(), type=ToolchainStatus)
    except (OSError, msgspec.DecodeError):
        return None
    status.path, status.file_stamp = path, file_stamp
    return status if _is_current(status) else None


def _touched(status: ToolchainStatus) -> bool:
    """What is in use must not grow old, or it would be pruned."""
    with contextlib.suppress(OSError):
        if time.time() - os.stat(status.path).st_mtime > _TOUCH_SECONDS:
            os.utime(status.path)
            if status.toolchain:
                os.utime(status.toolchain.support_folder)
            return True
    return False
