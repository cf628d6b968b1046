"""Where the samples' workspaces are: on this machine, or on a server."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from msgspec.structs import replace

from nsjudge.images import Images
from nsjudge.records.results import ImageInfo
from nsjudge.settings import Settings

_PATIENCE_SECONDS = 600


class Host(NamedTuple):
    images: Callable[[], list[ImageInfo]]
    # Takes the fields of a request for a workspace.
    workspace: Callable[..., Any]


@contextlib.contextmanager
def open_host(settings: Settings, url: str | None) -> Iterator[Host]:
    if url is not None:
        from nsjudge.client import Client

        with Client(url, retry_seconds=_PATIENCE_SECONDS) as client:
            yield Host(client.images, client.workspace)
        return
    from nsjudge.local_workspaces import LocalWorkspaces

    catalog = Images(settings).catalog
    with LocalWorkspaces(_without_ceilings(settings)) as workspaces:
        yield Host(lambda: [image.info() for image in catalog.images()], workspaces.workspace)


def _without_ceilings(settings: Settings) -> Settings:
    """They protect a server from its callers. Here each task's own limits hold."""
    return replace(
        settings,
        max_wall_seconds=1e6,
        max_workspace_seconds=1e6,
        workspace_processes=max(settings.workspace_processes, 1024),
        workspace_cores=1024,
        max_workspace_memory_mb=1 << 24,
        max_workspace_disk_mb=1 << 24,
    )
