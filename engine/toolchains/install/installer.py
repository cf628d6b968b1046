"""Works out what some languages lack and where it will come from, and then installs that."""

import contextlib
import functools
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from nsjudge import locks
from nsjudge.errors import InvalidInput
from nsjudge.images import Images
from nsjudge.images.adding import Librarian
from nsjudge.settings import Settings
from nsjudge.toolchains import paths
from nsjudge.toolchains.catalog import Catalog
from nsjudge.toolchains.definition import ToolchainId
from nsjudge.toolchains.discovery import Discovery, find_tools
from nsjudge.toolchains.install.commands import Commands, InstallFailed
from nsjudge.toolchains.install.conda import Conda
from nsjudge.toolchains.install.debian import Debian, has_packages
from nsjudge.toolchains.install.registries import REGISTRIES, RegistryInstaller, missing_client
from nsjudge.toolchains.toolchain import Unusable

Source = Literal["apt", "conda"]
_DEBIAN, _CONDA = "Debian", "conda-forge"
# Roughly what toolchains take once unpacked, for each byte that is downloaded.
_UNPACKED = 6


class Task(Struct):
    source: str
    packages: list[str]
    # None where the package manager cannot tell beforehand.
    download_bytes: int | None
    needed_by: list[ToolchainId]
    work: Callable[[], object] = lambda: None
    # What it makes, where several languages may need the same.
    folder: Path | None = None


class Plan(Struct):
    tasks: list[Task] = []
    impossible: dict[ToolchainId, str] = {}

    @property
    def download_bytes(self) -> int:
        return sum(task.download_bytes or 0 for task in self.tasks)

    @property
    def disk_bytes(self) -> int:
        return _UNPACKED * self.download_bytes


class Installer:
    """One at a time for each toolchains folder. Whatever interrupts it, it is just run again."""

    def __init__(
        self,
        settings: Settings,
        catalog: Catalog,
        on_line: Callable[[str], None],
        on_wait: Callable[[], None],
        *,
        dry_run: bool = False,
    ) -> None:
        self._settings, self._catalog = settings, catalog
        self._folder = settings.toolchains_path
        self._folder.mkdir(parents=True, exist_ok=True)
        lock = self._folder / "install.lock"
        if (lock_fd := locks.acquire(lock, 0, wait=False)) is None:
            on_wait()
            lock_fd = locks.acquire(lock, 0, wait=True)
        assert lock_fd is not None
        self._lock_fd = lock_fd
        commands = Commands(lock_fd, on_line)
        self._debian = Debian(commands, self._folder, may_change=not dry_run)
        self._conda = Conda(commands, settings)
        self._makers = RegistryInstaller(commands, self._conda)
        self._counted: set[str] = set()

    def __enter__(self) -> "Installer":
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if error_type is None:
            self._conda.forget_downloads()
        os.close(self._lock_fd)

    def free_bytes(self) -> int:
        return shutil.disk_usage(self._folder).free

    def plan(self, choices: Sequence[ToolchainId], source: Source | None = None) -> Plan:
        """With a `source`, toolchains come from there even if the host has others."""
        plan, from_debian = Plan(), Task(_DEBIAN, [], 0, [])
        for toolchain_id in choices:
            try:
                tasks = list(self._tasks(toolchain_id, source))
            except InstallFailed as error:
                plan.impossible[toolchain_id] = error.message
                continue
            for task in tasks:
                if task.source == _DEBIAN:  # apt is quickest when it is asked once
                    from_debian.packages += task.packages
                    if toolchain_id not in from_debian.needed_by:
                        from_debian.needed_by.append(toolchain_id)
                elif task.folder and (same := _making(task.folder, plan)):
                    if toolchain_id not in same.needed_by:
                        same.needed_by.append(toolchain_id)
                else:
                    plan.tasks.append(task)
        if from_debian.packages:
            names = list(dict.fromkeys(from_debian.packages))
            from_debian.packages, from_debian.work = names, lambda: self._debian.install(names)
            from_debian.download_bytes = self._debian.download_bytes(names)
            plan.tasks.insert(0, from_debian)
        return plan

    def _tasks(self, toolchain_id: ToolchainId, source: Source | None) -> Iterator[Task]:
        definition = self._catalog.definition(toolchain_id)
        if definition.image:
            yield from self._image_tasks(toolchain_id, definition.image)
            return
        install = definition.install
        if lack := self._lack(toolchain_id, source):
            if not (install.apt or install.conda):
                raise InstallFailed(f"{lack}, and its language file has no `install` for that")
            if self._choose(install.apt, install.conda, source) == "apt":
                yield Task(_DEBIAN, install.apt, None, [toolchain_id])
            else:
                yield self._from_conda(toolchain_id, install.conda)
        folder = paths.packages_folder(install, self._settings)
        if folder and not folder.is_dir():
            yield from self._clients(toolchain_id, [*install.from_registries()])
            names = [name for listed in install.from_registries().values() for name in listed]
            sources = ", ".join(REGISTRIES[name] for name in install.from_registries())
            work = functools.partial(self._install_from_registries, toolchain_id, folder)
            yield Task(
                sources, names, install.download_mb << 20 or None, [toolchain_id], work, folder
            )
        if definition.packages and (lack or not self._has_libraries(toolchain_id)):
            yield from self._library_tasks(toolchain_id, source)

    def _image_tasks(self, toolchain_id: ToolchainId, image: str) -> Iterator[Task]:
        def add() -> None:
            try:
                Librarian(self._settings).add(image)
            except InvalidInput as error:
                raise InstallFailed(error.message) from None

        try:
            Images(self._settings).find(image)
        except InvalidInput:
            yield Task("a registry", [image], None, [toolchain_id], add)

    def _lack(self, toolchain_id: ToolchainId, source: Source | None) -> str | None:
        definition = self._catalog.definition(toolchain_id)
        install = definition.install
        if source == "conda" and install.conda:
            whole = paths.installed_conda_folder(install.conda, self._settings)
            return None if whole else "it is not installed from conda-forge"
        if source == "apt" and install.apt:
            return None if has_packages(install.apt) else "it is not installed from Debian"
        if {*install.apt} & {*self._debian.unfinished()}:
            return "its installation was interrupted"
        try:
            find_tools(definition, self._settings)
        except Unusable as error:
            return error.message
        return None

    def _choose(self, apt: list[str], conda: list[str], source: Source | None) -> Source:
        if conda and (source == "conda" or not apt or (source is None and os.geteuid() != 0)):
            return "conda"
        obstacle = "conda-forge was asked for" if source == "conda" else self._debian.obstacle
        if not obstacle and (lacking := self._debian.lacking(apt)):
            obstacle = f"this release does not offer {' '.join(lacking)}"
        if not obstacle:
            return "apt"
        if conda and source is None:
            return "conda"
        raise InstallFailed(f"it needs the Debian packages {' '.join(apt)}, but {obstacle}")

    def _new_bytes(self, packages: list[str]) -> int:
        """A file that several toolchains need is downloaded once."""
        files = self._conda.downloads(packages)
        size_bytes = sum(size for name, size in files.items() if name not in self._counted)
        self._counted |= files.keys()
        return size_bytes

    def _from_conda(self, toolchain_id: ToolchainId, packages: list[str]) -> Task:
        work = functools.partial(self._conda.install, packages)
        folder = paths.conda_folder(packages, self._settings)
        return Task(_CONDA, packages, self._new_bytes(packages), [toolchain_id], work, folder)

    def _clients(self, toolchain_id: ToolchainId, sources: list[str]) -> Iterator[Task]:
        for packages in filter(None, map(missing_client, sources)):
            if not paths.installed_conda_folder(packages, self._settings):
                yield self._from_conda(toolchain_id, packages)

    def _discover(self, toolchain_id: ToolchainId) -> Discovery:
        try:
            return Discovery(toolchain_id, self._catalog.definition(toolchain_id), self._settings)
        except Unusable as error:
            raise InstallFailed(error.message) from None

    def _has_libraries(self, toolchain_id: ToolchainId) -> bool:
        with contextlib.suppress(InstallFailed):
            folder = self._discover(toolchain_id).libraries_folder
            return folder is not None and folder.is_dir()
        return False

    def _library_tasks(self, toolchain_id: ToolchainId, source: Source | None) -> Iterator[Task]:
        listed = {str(k): v for k, v in self._catalog.definition(toolchain_id).packages.items()}
        apt, conda = listed.pop("apt", []), listed.pop("conda", [])
        if apt and source != "conda" and has_packages(apt):
            conda = []
        elif (apt or conda) and self._choose(apt, conda, source) == "apt":
            conda = []
            yield Task(_DEBIAN, apt, None, [toolchain_id])
        yield from self._clients(toolchain_id, [*listed])
        sources = [_CONDA] if conda else []
        sources += [REGISTRIES[name] for name in listed]
        names = [name for group in (conda, *listed.values()) for name in group]
        size_bytes = None if listed else self._new_bytes(conda) if conda else 0
        work = functools.partial(self._install_libraries, toolchain_id, conda, listed)
        yield Task(
            ", ".join(sources) or "this host", names or apt, size_bytes, [toolchain_id], work
        )

    def _install_from_registries(self, toolchain_id: ToolchainId, target: Path) -> None:
        with _appearing_whole(target) as folder:
            for source, names in (
                self._catalog.definition(toolchain_id).install.from_registries().items()
            ):
                self._makers.fill(folder, source, names, {})

    def _install_libraries(
        self, toolchain_id: ToolchainId, conda: list[str], listed: dict[str, list[str]]
    ) -> None:
        found = self._discover(toolchain_id)
        target = found.libraries_folder
        if target is None or target.is_dir():
            return
        with _appearing_whole(target) as folder:
            if conda:
                self._conda.fill(folder, conda)
            for source, names in listed.items():
                self._makers.fill(folder, source, names, found.tools)


def _making(folder: Path, plan: Plan) -> Task | None:
    return next((task for task in plan.tasks if task.folder == folder), None)


@contextlib.contextmanager
def _appearing_whole(target: Path) -> Iterator[Path]:
    partial = target.with_name(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir(parents=True)
    yield partial
    partial.chmod(0o755)
    partial.rename(target)
