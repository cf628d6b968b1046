"""A client for an nsjudge server. It takes and returns the same records as `nsjudge.judge`."""

from nsjudge.client.client import Client

__all__ = ["Client"]
