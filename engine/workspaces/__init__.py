"""Workspaces: jails that last, kept by one process on each host and reached through Redis."""
