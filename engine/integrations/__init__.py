"""Workspaces for agents' frameworks. Each module needs its own extra, and none imports another's."""
