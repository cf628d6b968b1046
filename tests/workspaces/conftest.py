import pytest

from tests.support.server import Server
from tests.workspaces.support import DISK_MB, MEMORY_MB


@pytest.fixture(scope="package")
def host():
    """A server whose workspaces are small, so that their limits are quickly reached."""
    with Server(
        languages=["python", "c", "bash", "javascript"],
        workspace_memory_mb=MEMORY_MB,
        workspace_disk_mb=DISK_MB,
        workspace_processes=16,
        max_workspace_seconds=3000,
        blob_grace_seconds=600,
        warm_workspaces=2,
    ) as server:
        yield server
        assert '"level": "error"' not in server.log


@pytest.fixture
def workspace(host):
    with host.client.workspace() as made:
        yield made
