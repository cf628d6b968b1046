"""Decides whether output is right. Nothing here runs a program."""

from nsjudge.checking.compare import compare_output
from nsjudge.checking.finding import Finding
from nsjudge.checking.returned import compare_returned

__all__ = ["Finding", "compare_output", "compare_returned"]
