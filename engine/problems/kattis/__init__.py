"""Kattis/ICPC packages: legacy, 2023-07-draft and 2025-09, with DOMjudge's additions."""

from nsjudge.problems.kattis.reader import read_kattis

__all__ = ["read_kattis"]
