"""Reads tests and problem packages from disk."""

from nsjudge.problems.folder import read_folder

__all__ = ["read_folder"]
