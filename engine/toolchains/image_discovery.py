"""Finds a language's tools in an image. Whatever is asked of them runs in a jail of that image."""

from pathlib import Path

from msgspec.structs import replace

from nsjudge import diskcache
from nsjudge.images import Image
from nsjudge.sandbox import BoxPool, BoxSpec, Mount, Root
from nsjudge.settings import Settings
from nsjudge.toolchains.definition import SUPPORT, Definition, Install, Step, ToolchainId
from nsjudge.toolchains.discovery import (
    BASE_ENV,
    COMPILER_SCRATCH_FILES,
    COMPILER_SCRATCH_MB,
    Discovery,
    support_files,
    syscall_actions,
)
from nsjudge.toolchains.places import ImageJail, Place
from nsjudge.toolchains.toolchain import NOT_INSTALLED, Toolchain, Unusable


class _ImageDiscovery(Discovery):
    def __init__(
        self,
        name: ToolchainId,
        definition: Definition,
        settings: Settings,
        image: Image,
        jail: Place,
    ) -> None:
        self._image = image
        super().__init__(name, definition, settings, jail)

    def _search_path(self) -> str:
        return self._image.variables["PATH"]

    def in_root(self, root: Root) -> Toolchain:
        image = self._image
        home = {} if root.writable else {"HOME": BASE_ENV["HOME"]}
        definition = self._filled(BASE_ENV | image.variables | home)
        building: Step = definition.compile or definition.run
        if definition.compile:
            definition.compile.env |= {"HOME": BASE_ENV["HOME"]}
        support = [
            (name, diskcache.key_of(path.read_bytes()))
            for name, path in support_files(definition).items()
        ]
        made_from = [definition.prepare, building.env, support, image.layers, self.tools]
        folder = (self._settings.cache_path / "prepared").resolve() / diskcache.key_of(made_from)[
            :24
        ]
        compile_spec = _box_spec(building, Root(root.layers), folder, COMPILER_SCRATCH_MB)
        return Toolchain(
            version=self.version,
            tools=self.tools,
            definition=definition,
            compile_spec=replace(compile_spec, scratch_files=COMPILER_SCRATCH_FILES),
            run_spec=_box_spec(definition.run, root, folder, self._settings.scratch_mb),
            support_folder=str(folder),
            fingerprint=diskcache.key_of([made_from, definition.compile]),
            stamps={},
            image=image,
        )


def discover_in_image(
    name: ToolchainId,
    definition: Definition,
    settings: Settings,
    pool: BoxPool,
    image: Image,
    root: Root,
) -> Toolchain:
    """Nothing of the host's is shown, so the image must have an environment's libraries itself."""
    if packages := [p for listed in definition.install.from_registries().values() for p in listed]:
        problem = f"it needs {packages[0]} from its `install`, which an image is not given"
        raise Unusable(problem, NOT_INSTALLED)
    # The warm interpreter loads a library of ours, which is built for the host's C library.
    run = replace(definition.run, host=[], preload=[])
    definition = replace(definition, install=Install(), packages={}, run=run)
    spec = ImageJail.spec(root.layers, syscall_actions(definition.compile or run))
    try:
        with pool.box(spec) as box:
            found = _ImageDiscovery(name, definition, settings, image, ImageJail(image, box))
    finally:
        pool.recycle(restock=False)
    return found.in_root(root)


def _box_spec(step: Step, root: Root, support: Path, scratch_mb: int) -> BoxSpec:
    return BoxSpec(
        mounts=(Mount("bind", SUPPORT, str(support)),),
        root=root,
        syscalls=tuple(syscall_actions(step).items()),
        scratch_mb=scratch_mb,
        whole_proc=step.whole_proc,
    )
