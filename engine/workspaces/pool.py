"""Makes workspaces, and keeps some ready. One that has been handed out never comes back."""

import contextlib
import functools
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from nsjudge.errors import InvalidInput, NsjudgeError
from nsjudge.images import Images
from nsjudge.judging import Judge
from nsjudge.records.workspaces import WorkspaceInfo
from nsjudge.settings import Settings
from nsjudge.toolchains import Toolchain, ToolchainId
from nsjudge.workspaces import egress, snapshots, template
from nsjudge.workspaces.messages import Blueprint
from nsjudge.workspaces.template import WorkspaceTemplate
from nsjudge.workspaces.workspace import Workspace

# Told what has happened in which workspace, with its facts as keywords.
Note = Callable[..., None]
_IDLE_SECONDS = 600
_REFRESH_SECONDS = 5
# The first call follows a creation at once, and should not compete with the next jail's start.
_RESTOCK_PAUSE_SECONDS = 0.02


class _Spares:
    def __init__(self, made: WorkspaceTemplate, tools: list[Toolchain]) -> None:
        self.template, self.tools = made, tools
        self.waiting: deque[Workspace] = deque()
        self.used_at = time.monotonic()


class WorkspacePool:
    def __init__(self, judge: Judge, fetch_blob: Callable[[str], Path], note: Note) -> None:
        self._judge, self._settings = judge, judge.settings
        self._fetch_blob, self._note = fetch_blob, note
        self._images = Images(self._settings)
        self._allowed = egress.Allowed(self._settings.workspace_egress)
        self._usual_limits = template.usual_limits(self._settings)
        self._spares: dict[ToolchainId, _Spares] = {}
        self._lock = threading.Lock()
        self._wanted = threading.Event()
        template.operator_variables(self._settings)  # A bad setting stops the start.
        has_loopback = self._settings.workspace_loopback
        if self._settings.workspace_egress and not (
            has_loopback and judge.pool.backend.enforcement.network_namespace
        ):
            problem = (
                "workspace_egress needs workspace_loopback, and a host with network namespaces"
            )
            raise InvalidInput(problem, "invalid_settings")

    def take(self, blueprint: Blueprint) -> Workspace:
        """Returns a workspace that nobody has used, with its snapshot's files and its variables."""
        workspace = self._from_image(blueprint) if blueprint.image else self._from_python(blueprint)
        try:
            if blueprint.blobs and not blueprint.image:
                snapshots.restore(workspace, self._fetch_blob(blueprint.blobs[-1]))
        except BaseException:
            workspace.destroy("it was never used")
            raise
        image = workspace.template.image
        pinned = image and f"{image.name.partition('@')[0]}@{image.digest}"
        workspace.blueprint = replace(blueprint, image=pinned)
        if blueprint.egress and self._settings.workspace_egress:
            workspace.variables |= egress.VARIABLES
            workspace.proxy = egress.Proxy(
                workspace.session, self._allowed, functools.partial(self._note, workspace)
            )
        workspace.variables |= blueprint.env
        return workspace

    def _from_image(self, blueprint: Blueprint) -> Workspace:
        image, settings = self._images.find(blueprint.image or ""), self._settings
        changes = [(digest, self._fetch_blob(digest)) for digest in blueprint.blobs]
        with contextlib.ExitStack() as held:
            layers = held.enter_context(self._images.unpacked(image, changes))
            made = template.image_template(image, layers, settings).sized(
                blueprint.limits.disk_mb, settings
            )
            workspace = Workspace(made, blueprint.limits, self._judge.pool, settings)
            workspace.resources.push(held.pop_all())
        with contextlib.suppress(InvalidInput):  # An image may name a folder that it does not have.
            workspace.files.make_folder("")
        return workspace

    def _from_python(self, blueprint: Blueprint) -> Workspace:
        spares, limits = self._spares_for(blueprint), blueprint.limits
        if limits != self._usual_limits:
            made = spares.template.sized(limits.disk_mb, self._settings)
            return Workspace(made, limits, self._judge.pool, self._settings)
        try:
            while workspace := self._pop(spares):
                if workspace.template is spares.template and _is_sound(workspace):
                    return workspace
                workspace.destroy("it was never used")
            return self._make(spares)
        finally:
            self._wanted.set()

    def _spares_for(self, blueprint: Blueprint) -> _Spares:
        toolchains, settings = self._judge.toolchains, self._settings
        toolchain_id, python = template.find_python(
            toolchains, blueprint.language, blueprint.environment
        )
        tools = [python, *template.other_tools(toolchains, settings)]
        spares = self._spares.get(toolchain_id)
        if spares is None or spares.tools != tools or not _touched(spares.template.kit):
            made = template.make_template(toolchain_id, python, tools[1:], settings)
            spares = _Spares(made.sized(settings.workspace_disk_mb, settings), tools)
            with self._lock:
                if stale := self._spares.get(toolchain_id):
                    spares.waiting, stale.waiting = stale.waiting, deque()
                self._spares[toolchain_id] = spares
        spares.used_at = time.monotonic()
        return spares

    def _pop(self, spares: _Spares) -> Workspace | None:
        with self._lock:
            return spares.waiting.popleft() if spares.waiting else None

    def _make(self, spares: _Spares) -> Workspace:
        return Workspace(spares.template, self._usual_limits, self._judge.pool, self._settings)

    def _put_back(self, workspace: Workspace) -> None:
        """Keeps a workspace that nobody has used, or destroys it if enough are waiting."""
        with self._lock:
            spares = self._spares.get(workspace.template.toolchain_id)
            if spares and len(spares.waiting) <= self._settings.warm_workspaces:
                spares.waiting.appendleft(workspace)
                return
        workspace.destroy("it was never used")

    def restock(self) -> None:
        """Waits until a workspace is taken or a refresh is due. Then makes spares, and drops idle ones."""
        if self._wanted.wait(_REFRESH_SECONDS):
            time.sleep(_RESTOCK_PAUSE_SECONDS)
        elif self._spares:
            template.refresh(self._judge.toolchains)
        self._wanted.clear()
        for toolchain_id, spares in list(self._spares.items()):
            with self._lock:
                is_idle = time.monotonic() - spares.used_at > _IDLE_SECONDS
                if is_idle and self._spares.get(toolchain_id) is spares:
                    del self._spares[toolchain_id]
            while is_idle and (workspace := self._pop(spares)):
                workspace.destroy("it was never used")
            while self._is_short(toolchain_id, spares):
                self._put_back(self._make(spares))

    def _is_short(self, toolchain_id: ToolchainId, spares: _Spares) -> bool:
        is_current = self._spares.get(toolchain_id) is spares
        return is_current and len(spares.waiting) < self._settings.warm_workspaces

    def close(self) -> None:
        """Destroys the workspaces that are waiting."""
        with self._lock:
            all_spares, self._spares = self._spares, {}
        for spares in all_spares.values():
            while workspace := self._pop(spares):
                workspace.destroy("it was never used")


def _touched(kit: Path) -> bool:
    """A kit that is in use must not grow old, or it would be pruned. False if it has gone."""
    try:
        os.utime(kit)
    except OSError:
        return False
    return True


def _is_sound(workspace: Workspace) -> bool:
    try:
        return workspace.is_as_new()
    except NsjudgeError:
        return False


def describe(workspace: Workspace, settings: Settings) -> WorkspaceInfo:
    """Describes a workspace that has been taken, but for its id and its times."""
    blueprint, made = workspace.blueprint, workspace.template
    return WorkspaceInfo(
        id="",
        language=made.toolchain_id.language,
        language_version=made.toolchain.version if made.toolchain else "",
        environment=blueprint.environment,
        limits=workspace.limits,
        folder=made.folder,
        image=blueprint.image,
        snapshot=blueprint.snapshot,
        egress=settings.workspace_egress if workspace.proxy else [],
        isolation=settings.isolation,
    )
