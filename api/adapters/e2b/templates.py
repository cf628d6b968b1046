"""What a template's name stands for: one of E2B's two, a snapshot, an environment or an image."""

import contextlib

from nsjudge.api.routing import caller, service
from nsjudge.errors import InvalidInput, NotFound
from nsjudge.records.workspaces import Snapshot, WorkspaceInfo, WorkspaceRequest

_BASE, _INTERPRETER, _ANALYSIS = "base", "code-interpreter-v1", "analysis"


def check_snapshot_name(name: str | None) -> None:
    """A snapshot of such a name could never be started by it."""
    if name in (_BASE, _INTERPRETER):
        raise InvalidInput.at("name", f"{name!r} is a built-in template")


def find_snapshots(name: str) -> list[Snapshot]:
    """The one with this id, or else the caller's of that name, newest first."""
    snapshots = service().workspaces.snapshots
    with contextlib.suppress(NotFound):
        return [snapshots.find(caller(), name).info]
    return [each for each in snapshots.list_for(caller()) if each.name == name]


def _is_installed(environment: str) -> bool:
    languages = service().languages
    with contextlib.suppress(InvalidInput):
        return bool(languages.need(languages.find("python"), environment))
    return False


def find(name: str) -> WorkspaceRequest | None:
    """Returns what a sandbox of this template is made of, or None if there is no such template."""
    if name == _BASE:
        return WorkspaceRequest()
    if name == _INTERPRETER:  # The operator may have an environment of this very name.
        return WorkspaceRequest(environment=next(filter(_is_installed, [name, _ANALYSIS]), None))
    if snapshots := find_snapshots(name):
        return WorkspaceRequest(snapshot=snapshots[0].id)
    with contextlib.suppress(InvalidInput):
        service().images.find(name)
        return WorkspaceRequest(image=name)
    return WorkspaceRequest(environment=name) if _is_installed(name) else None


def not_found(name: str) -> NotFound:
    problem = (
        f"template {name[:100]!r} not found: a template is {_BASE}, {_INTERPRETER}, a snapshot, "
        "an added image, or an installed environment of Python"
    )
    return NotFound(problem, "template_not_found")


def name_of(made: WorkspaceInfo | WorkspaceRequest) -> str:
    environment = _INTERPRETER if made.environment == _ANALYSIS else made.environment
    return made.snapshot or (made.image or "").partition("@")[0] or environment or _BASE
