"""Reads problem packages and folders of tests. Nothing here runs a package's code."""

from nsjudge.problems.opening import open_package
from nsjudge.problems.package import JudgeAll, Package, Solution
from nsjudge.problems.timing import finished_problem

__all__ = ["JudgeAll", "Package", "Solution", "finished_problem", "open_package"]
