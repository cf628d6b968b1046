"""A client for an nsjudge server. It takes and returns the same records as `nsjudge.judge`."""

from nsjudge.client.client import Client
from nsjudge.client.workspaces import Workspace

__all__ = ["Client", "Workspace"]
