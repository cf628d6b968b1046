"""What a workspace's box is built from: a Python toolchain and the other tools, or else an image."""

import contextlib
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from nsjudge.errors import InvalidInput
from nsjudge.execution.registry import ToolchainRegistry
from nsjudge.images import Image
from nsjudge.records.workspaces import WorkspaceLimits
from nsjudge.sandbox import WORK, BoxSpec, Command, Mount, Root, RunLimits, show
from nsjudge.settings import Settings
from nsjudge.toolchains import Toolchain, ToolchainId
from nsjudge.toolchains.definition import SUPPORT
from nsjudge.workspaces.kit import HELPER, KIT, PYTHON, USER_BASE, kit_folder

# Output is seen as it is written.
UNBUFFERED = {"PYTHONUNBUFFERED": "1"}
_VARIABLES = {**UNBUFFERED, "GIT_CONFIG_SYSTEM": f"{KIT}/gitconfig"}
# What commands such as git, curl, awk and less read.
_SHOWN = (
    "/bin", "/usr/bin", "/usr/libexec", "/usr/share", "/etc/alternatives", "/etc/os-release",
    "/etc/protocols", "/etc/services", "/etc/mime.types", "/etc/ssl/certs", "/etc/pki/tls/certs",
    "/etc/pki/ca-trust",
)  # fmt: skip
_FILES_PER_MB = 64


class WorkspaceTemplate(Struct, frozen=True, kw_only=True):
    """It has either a Python toolchain or an image."""

    spec: BoxSpec
    variables: Mapping[str, str]
    kit: Path
    folder: str = WORK
    toolchain_id: ToolchainId = ToolchainId("python")
    toolchain: Toolchain | None = None
    image: Image | None = None

    def interpreter(self, language: str, folder: str) -> Command:
        """Returns the command of a lasting interpreter that starts in a folder."""
        if language == "python" and self.spec.fork_server:
            return Command([PYTHON, f"{KIT}/nsjudge_interpreter.py", folder], self.variables, True)
        program, suffix = ("python3", "py") if language == "python" else ("node", "js")
        arguments = [program, f"{KIT}/nsjudge_interpreter.{suffix}", folder]
        backend = {"MPLBACKEND": "module://nsjudge_backend"}
        return Command([HELPER, "start", folder, *arguments], {**backend, **self.variables})

    def sized(self, disk_mb: int, settings: Settings) -> "WorkspaceTemplate":
        """Returns the template for a workspace with that much room for files."""
        return replace(self, spec=with_room(self.spec, disk_mb, settings))


def with_room(spec: BoxSpec, disk_mb: int, settings: Settings) -> BoxSpec:
    """Returns the box with a workspace's quota, which is on disk if it is above the usual one."""
    return replace(
        spec,
        scratch_mb=disk_mb,
        scratch_files=max(spec.scratch_files, _FILES_PER_MB * disk_mb),
        on_disk=disk_mb > settings.workspace_disk_mb and spec.root is None,
    )


def usual_limits(settings: Settings) -> WorkspaceLimits:
    """Returns the limits of a workspace that asks for no sizes."""
    return WorkspaceLimits(
        memory_mb=settings.workspace_memory_mb,
        disk_mb=settings.workspace_disk_mb,
        processes=settings.workspace_processes,
        cores=settings.workspace_cores,
    )


def run_limits(limits: WorkspaceLimits, settings: Settings) -> RunLimits:
    """Returns a workspace's limits as the sandbox takes them."""
    return RunLimits(
        cpu_seconds=settings.max_workspace_seconds * limits.cores,
        wall_seconds=settings.max_workspace_seconds,
        memory_bytes=limits.memory_mb << 20,
        file_bytes=limits.disk_mb << 20,
        processes=limits.processes,
        cores=limits.cores,
    )


def refresh(toolchains: ToolchainRegistry) -> None:
    """Reads the language files again. After a mistake the old ones stay, and the workers report it."""
    with contextlib.suppress(InvalidInput):
        toolchains.refresh()


def find(
    toolchains: ToolchainRegistry, language: str, environment: str | None
) -> tuple[ToolchainId, Toolchain]:
    """Returns a language's toolchain. If there is none, reads the language files and tries again."""
    try:
        toolchain_id = toolchains.catalog.find(language, environment)
        return toolchain_id, toolchains.get(toolchain_id)
    except InvalidInput:  # The operator may just have added it.
        refresh(toolchains)
    toolchain_id = toolchains.catalog.find(language, environment)
    return toolchain_id, toolchains.get(toolchain_id)


def find_python(
    toolchains: ToolchainRegistry, language: str, environment: str | None
) -> tuple[ToolchainId, Toolchain]:
    """Returns a language's toolchain as `find` does, and refuses any but this host's Python 3."""
    toolchain_id, toolchain = find(toolchains, language, environment)
    if (
        "python" not in toolchains.catalog.lineage(toolchain_id.language)
        or toolchain.version[:2] == "2."
        or toolchain.run_spec.root
    ):
        problem = (
            f"a workspace's interpreter is the host's Python 3; it runs {toolchain_id.language} when "
            "a call has `language` and `source`"
        )
        raise InvalidInput.at("language", problem, "unsupported_language")
    return toolchain_id, toolchain


def other_tools(toolchains: ToolchainRegistry, settings: Settings) -> list[Toolchain]:
    """Returns those of workspace_languages that are installed on this host."""
    names = [name for name in settings.workspace_languages if name in toolchains.catalog.names()]
    found = (toolchains.found(ToolchainId(name)) for name in names)
    return [toolchain for toolchain in found if toolchain and not toolchain.run_spec.root]


def operator_variables(settings: Settings) -> dict[str, str]:
    """Parses the setting workspace_env."""
    for entry in settings.workspace_env:
        if "=" not in entry[1:]:
            raise InvalidInput(f"workspace_env: {entry!r} is not NAME=VALUE", "invalid_settings")
    return dict(entry.split("=", 1) for entry in settings.workspace_env)


def make_template(
    toolchain_id: ToolchainId, python: Toolchain, others: Sequence[Toolchain], settings: Settings
) -> WorkspaceTemplate:
    """Builds the template for workspaces that have this Python, and the other languages' tools."""
    own, kit = python.run_spec, kit_folder(python, settings)
    specs = [own, *(spec for each in others for spec in (each.compile_spec, each.run_spec))]
    # Each toolchain has its own support folder and libraries, and only Python's are shown.
    extras = [m for m in own.mounts if m.kind == "bind" and m.source != m.target]
    shown = [m.target for s in specs for m in s.mounts if m.kind == "link" or m.source == m.target]
    hidden = [mount.target for mount in own.mounts if mount.kind == "hide"]
    steps = [python.definition.run, *(t.definition.compile or t.definition.run for t in others)]
    folders = dict.fromkeys(folder for step in steps for folder in step.env["PATH"].split(":"))
    variables = {
        "MPLBACKEND": "module://nsjudge_backend",
        "FONTCONFIG_FILE": f"{KIT}/fonts.conf",
        "PYTHONUSERBASE": USER_BASE,
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        # These would start a thread or a process for each of the host's cores.
        **dict.fromkeys(["GOMAXPROCS", "CARGO_BUILD_JOBS"], str(int(settings.workspace_cores) + 1)),
        **_certificates(),
        **_VARIABLES,
        **{name: value for name, value in steps[0].env.items() if name != "PYTHONPATH"},
        # The usual folders come last, so that a toolchain elsewhere wins over the system's.
        "PATH": ":".join(
            [
                f"{USER_BASE}/bin",
                f"{KIT}/bin",
                *sorted(folders, key=("/usr/bin", "/bin").__contains__),
            ]
        ),
        **operator_variables(settings),
    }
    # A library that probes for something gets an error, and the variables survive.
    errors = {name: action for s in specs for name, action in s.syscalls if action != "allow"}
    host = f"import nsjudge_interpreter; nsjudge_interpreter.host('{SUPPORT}/librunner.so')"
    spec = BoxSpec(
        mounts=(*show([*_SHOWN, *shown], hidden), *extras, Mount("bind", KIT, str(kit))),
        syscalls=tuple({"socket": "EACCES", **errors, **dict(own.syscalls)}.items()),
        scratch_mb=settings.workspace_disk_mb,
        whole_proc=own.whole_proc or settings.workspace_loopback,
        fork_server=(PYTHON, "-c", host) if own.fork_server else (),
        fork_server_variables=tuple(map("=".join, variables.items())) if own.fork_server else (),
        has_home=True,
        is_machine=settings.workspace_loopback,
    )
    return WorkspaceTemplate(
        spec=spec, variables=variables, kit=kit, toolchain_id=toolchain_id, toolchain=python
    )


def _certificates() -> dict[str, str]:
    """pip and requests bring their own list, which lacks an authority that the operator has added."""
    bundles = ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"]
    found = next(filter(os.path.isfile, bundles), None)
    return dict.fromkeys(["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"], found) if found else {}


def image_template(image: Image, layers: tuple[str, ...], settings: Settings) -> WorkspaceTemplate:
    """Builds the template for a workspace whose root is an image's layers."""
    kit = kit_folder(None, settings)
    spec = BoxSpec(
        mounts=(Mount("bind", KIT, str(kit)),),
        syscalls=(("socket", "EACCES"), ("io_uring_setup", "ENOSYS")),
        scratch_mb=settings.workspace_disk_mb,
        whole_proc=settings.workspace_loopback,
        root=Root(layers, writable=True),
        is_machine=settings.workspace_loopback,
    )
    # As root, tar would give files to users that do not exist here.
    own = {"HOME": "/root", "TAR_OPTIONS": "--no-same-owner", **_VARIABLES}
    variables = {**own, **image.variables, **operator_variables(settings)}
    return WorkspaceTemplate(
        spec=spec, variables=variables, kit=kit, folder=image.folder, image=image
    )
