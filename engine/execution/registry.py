"""Gets toolchains ready: finds them, prepares them, proves them, and remembers that."""

import contextlib
import copy
import os
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec.structs import replace

from nsjudge import locks
from nsjudge.errors import SandboxError, Unavailable
from nsjudge.execution.boxes import COMPILER, BoxSet
from nsjudge.execution.steps import matching_files, run_steps
from nsjudge.images import Image
from nsjudge.records import LanguageInfo, data
from nsjudge.sandbox import BoxPool, Chunks, Command
from nsjudge.sandbox.streams import write_shared_file
from nsjudge.settings import Settings
from nsjudge.toolchains import Catalog, Toolchain, ToolchainId, Unusable, paths
from nsjudge.toolchains.definition import SUPPORT, Prepare, StepLimits
from nsjudge.toolchains.held_images import HeldImages
from nsjudge.toolchains.status import StatusCache, ToolchainStatus

_PREPARE_LIMITS = StepLimits(cpu_seconds=1800, memory_mb=4096, output_mb=1024, processes=512)
_NOT_YET = "its self-test has not run yet"
# What was learnt of the others is read from the disk again.
_REMEMBERED_IMAGES = 16
_UNUSED_SECONDS = 14 * 86_400

# The folder of what was prepared for a toolchain, and its inode when the toolchain was taken.
Support = tuple[str, int | None]


class ToolchainRegistry:
    """`prove` runs a toolchain's self-test, and raises Unusable if it fails."""

    def __init__(
        self, settings: Settings, pool: BoxPool, prove: Callable[[ToolchainId, Toolchain], None]
    ) -> None:
        self.catalog = Catalog(settings)
        self._settings, self._pool, self._prove = settings, pool, prove
        self.images = HeldImages(settings, pool)
        self._inner: dict[str, ToolchainRegistry] = {}
        # Set in a registry that `within` has made.
        self._image: Image | None = None
        self._statuses = StatusCache(self.catalog, settings, self.images)
        self._known: dict[ToolchainId, ToolchainStatus] = {}
        self._supports: dict[ToolchainId, Support] = {}
        self._locks: dict[ToolchainId, threading.RLock] = {}
        # Called before the slow part, so that a person can be told what the wait is for.
        self.on_prepare: Callable[[ToolchainId], None] = lambda wanted: None

    def get(self, wanted: ToolchainId, *, retest: bool = False) -> Toolchain:
        """Returns the toolchain, once it is prepared and has passed its self-test, or raises Unusable."""
        if self._has_lost_files(wanted):
            self._start_afresh()
        status = self._known.get(wanted)
        if retest or status is None or not status.proved or wanted not in self._supports:
            with self._lock(wanted):
                status = self._known.get(wanted)
                if retest:
                    status = self._statuses.discover(wanted)
                elif (
                    status is None
                    or status.may_be_retried()
                    or not self._statuses.holds(wanted, status)
                ):
                    status = self._statuses.recall(wanted) or self._statuses.discover(wanted)
                status = self._known[wanted] = self._proved(wanted, status, retest)
        if status.toolchain is None:
            where = f" in the image {self._image.name}" if self._image else ""
            message = f"{wanted} is not available{where}: {status.reason}"
            raise Unusable(message, status.code, {"language": [status.reason]})
        if wanted not in self._supports:
            self._supports[wanted] = support_of(status.toolchain)
        return status.toolchain

    def within(self, image: Image) -> "ToolchainRegistry":
        """Returns the toolchains that an image has, with that image as their writable root.

        The caller is using the image meanwhile.
        """
        key = f"{image.name}@{image.digest}"
        if (inner := self._inner.pop(key, None)) is None:
            inner = copy.copy(self)
            inner._image, inner._inner = image, {}
            inner._statuses = StatusCache(self.catalog, self._settings, self.images, image)
            inner._known, inner._supports, inner._locks = {}, {}, {}
        self._inner[key] = inner
        for old in list(self._inner)[:-_REMEMBERED_IMAGES]:
            self._inner.pop(old, None)
        return inner

    def found(self, wanted: ToolchainId) -> Toolchain | None:
        """Returns the toolchain if it is installed, without preparing or testing it."""
        return self._found(wanted).toolchain

    def _has_lost_files(self, wanted: ToolchainId) -> bool:
        support = self._supports.get(wanted)
        return support is not None and is_lost(support)

    def _start_afresh(self) -> None:
        """Boxes that have mounted a folder would go on seeing it empty, even once it is made again."""
        self._supports, self._known = {}, {}
        self._pool.drop_prepared()

    def describe(self, language: str) -> LanguageInfo:
        """Runs nothing that has been run before, until `refresh` finds a change."""
        info, status = self.catalog.describe(language), self._status(ToolchainId(language))
        if status.toolchain is None:
            info.reason = status.reason
            return info
        info.version, info.available = status.toolchain.version, True
        info.environments = [
            name
            for name in self.catalog.environments(language)
            if self._may_be_installed(wanted := ToolchainId(language, name))
            and self._status(wanted).toolchain
        ]
        return info

    def survey(self) -> Iterator[list[LanguageInfo]]:
        """Describes every language: first once the usual ones are tested, then after each other.

        So a worker can take work while, after an upgrade, forty self-tests are run again.
        """
        infos, later = {}, []
        for name in self.catalog.names():
            if self.catalog.is_usual(name) or not self._is_due(ToolchainId(name)):
                infos[name] = self.describe(name)
            else:
                infos[name] = replace(self.catalog.describe(name), reason=_NOT_YET)
                later.append(name)
        yield list(infos.values())
        for name in later:
            infos[name] = self.describe(name)
            yield list(infos.values())

    def _is_due(self, wanted: ToolchainId) -> bool:
        """Whether describing it would run a self-test."""
        status = self._found(wanted)
        if status.toolchain is None or status.proved:
            return False
        parent = self.catalog.variant_of(wanted.language)
        if parent in self.catalog.names() and self._is_due(ToolchainId(parent or "")):
            return True
        return not self.waits_for_first_use(wanted)

    def waits_for_first_use(self, wanted: ToolchainId) -> bool:
        """True if this variant's self-test can wait: its parent passed with the same binaries.

        So nobody waits for the precompiled header of a C++ standard that they do not use.
        """
        parent = self.catalog.variant_of(wanted.language)
        if parent is None or parent not in self.catalog.names():
            return False
        status = self._found(wanted)
        if status.proved or status.toolchain is None:
            return False
        theirs = self._status(ToolchainId(parent)).toolchain
        ours = status.toolchain
        return theirs is not None and (theirs.tools, theirs.image) == (ours.tools, ours.image)

    def refresh(self) -> None:
        """Forgets what has changed on the host, so that it is found and tested again."""
        self.catalog.refresh()
        for registry in (self, *self._inner.values()):
            registry._forget_changed()

    def _forget_changed(self) -> None:
        for wanted, status in list(self._known.items()):
            if not self._statuses.holds(wanted, status):
                self._known.pop(wanted, None)
                if not self._has_lost_files(wanted):  # Its next folder may be another.
                    self._supports.pop(wanted, None)

    def _lock(self, wanted: ToolchainId) -> threading.RLock:
        return self._locks.setdefault(wanted, threading.RLock())

    def _may_be_installed(self, wanted: ToolchainId) -> bool:
        folder = paths.environments_folder(self._settings)
        definition = self.catalog.definition(wanted)
        has_packages = definition.packages and not definition.image
        return not has_packages or any(folder.glob(f"{wanted.environment}-*"))

    def _found(self, wanted: ToolchainId) -> ToolchainStatus:
        if status := self._known.get(wanted):
            return status
        with self._lock(wanted):
            status = self._known.get(wanted) or self._statuses.recall(wanted)
            status = self._known[wanted] = status or self._statuses.discover(wanted)
        return status

    def _status(self, wanted: ToolchainId) -> ToolchainStatus:
        status = self._found(wanted)
        if status.toolchain and not status.proved and not self.waits_for_first_use(wanted):
            with self._lock(wanted):
                status = self._known[wanted] = self._proved(wanted, self._found(wanted), False)
        return status

    def _proved(
        self, wanted: ToolchainId, status: ToolchainStatus, retest: bool
    ) -> ToolchainStatus:
        toolchain = status.toolchain
        if toolchain and toolchain.image and not self._image:
            try:
                self.images.keep(toolchain.image)
            except (SandboxError, Unavailable) as error:
                return self._statuses.failed(status, error.message)
        if toolchain is None or (status.proved and _inode(toolchain.support_folder)):
            return status
        folder, support = self._statuses.folder, Path(toolchain.support_folder)
        folder.mkdir(0o700, parents=True, exist_ok=True)
        with locks.holding(folder / ".lock", int(support.name[:15], 16)):
            theirs = None if retest else self._statuses.recall(wanted)
            if theirs and theirs.proved and support.is_dir():  # by another worker, meanwhile
                return theirs
            try:
                if not support.is_dir():
                    if toolchain.definition.prepare:
                        self.on_prepare(wanted)
                    self._prepare(toolchain, support)
                self._prove(wanted, toolchain)
            except (Unusable, SandboxError) as error:
                if self._image and isinstance(error, SandboxError):
                    raise
                return self._statuses.failed(status, error.message)
            return self._statuses.proved(status)

    def _prepare(self, toolchain: Toolchain, support: Path) -> None:
        from nsjudge.toolchains.discovery import support_files

        support.parent.mkdir(0o700, parents=True, exist_ok=True)
        _prune(self._statuses.folder, support.parent)
        partial = support.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        partial.chmod(0o755)
        for name, path in support_files(toolchain.definition).items():
            write_shared_file(partial, name, path)
        for name, step in toolchain.definition.prepare.items():
            with BoxSet(self._pool) as boxes:
                _run_preparation(boxes, toolchain, name, step, partial)
        partial.rename(support)


def support_of(toolchain: Toolchain) -> Support:
    """Returns the toolchain's support folder as it is now."""
    return toolchain.support_folder, _inode(toolchain.support_folder)


def is_lost(support: Support) -> bool:
    """True if the folder has been deleted since, as with the whole cache."""
    folder, inode = support
    return inode is None or _inode(folder) != inode


def _inode(path: str) -> int | None:
    with contextlib.suppress(OSError):
        return os.stat(path).st_ino
    return None


def _run_preparation(
    boxes: BoxSet, toolchain: Toolchain, name: str, step: Prepare, folder: Path
) -> None:
    """Each step sees in SUPPORT what the earlier ones made."""
    spec = toolchain.compile_spec
    mounts = [replace(m, source=str(folder)) if m.target == SUPPORT else m for m in spec.mounts]
    box = boxes.box(COMPILER, replace(spec, mounts=tuple(mounts)), {})
    for path, text in step.files.items():
        box.files.put(path, text.encode())
    variables = (toolchain.definition.compile or toolchain.definition.run).env | step.env
    if commands := [Command(command, variables) for command in step.commands]:
        report = run_steps(box, commands, _PREPARE_LIMITS, boxes.cancel).report
        if not report.ok:
            raise Unusable(f"preparing its {name} failed: {report.output.strip()[-1000:]}")
    for entry in matching_files(box, step.outputs):
        if entry.is_folder:
            (folder / entry.path).mkdir(parents=True, exist_ok=True)
            (folder / entry.path).chmod(0o755)
            continue
        with box.files.open(entry.path) as file:
            pieces = iter(lambda: file.read(16 * data.CHUNK_BYTES), b"")
            write_shared_file(folder, entry.path, Chunks(pieces))


def _prune(*folders: Path) -> None:
    for path in (path for folder in folders for path in folder.iterdir()):
        with contextlib.suppress(OSError):
            if time.time() - path.stat().st_mtime > _UNUSED_SECONDS and path.name != ".lock":
                shutil.rmtree(path) if path.is_dir() else path.unlink()
