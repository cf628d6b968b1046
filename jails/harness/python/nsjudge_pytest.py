"""Runs pytest on a suite's files, and reports each case on descriptor 3."""

import json
import os
import sys

import pytest


class Reporter:
    def __init__(self, token):
        self._token = token
        self._file = open(3, "w", buffering=1)  # noqa: SIM115
        self._failed = set()

    def say(self, name, outcome, message=""):
        case = {"name": name, "outcome": outcome, "message": message[-2000:]}
        self._file.write(f"{self._token} {json.dumps(case)}\n")

    def finish(self):
        self._file.write(f"{self._token}\n")

    def pytest_collectreport(self, report):
        if report.failed:
            self.say(report.nodeid, "error", report.longreprtext)

    def pytest_collection_finish(self, session):
        for item in session.items:
            self.say(item.nodeid, "pending")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item, call):
        report = (yield).get_result()
        if item.nodeid in self._failed:
            return
        # A solution can call pytest.skip() too, so only the suite's own marks excuse a case.
        is_marked = any(item.get_closest_marker(name) for name in ("skip", "skipif", "xfail"))
        if report.skipped and is_marked:
            self.say(item.nodeid, "skipped")
        elif not report.passed:
            self._failed.add(item.nodeid)
            is_wrong = call.excinfo and call.excinfo.errisinstance(
                (AssertionError, pytest.fail.Exception)
            )
            self.say(item.nodeid, "failed" if is_wrong else "error", report.longreprtext)
        elif report.when == "call":
            self.say(item.nodeid, "passed")


def main(folder, names):
    with open(4) as request:
        reporter = Reporter(request.read().strip())
    # Last, so that no file of the solution's stands in for a module that pytest imports later.
    sys.path.append(folder)
    # The solution's own conftest.py and settings would have a say in the outcome.
    options = ["-q", "--tb=short", "-p", "no:cacheprovider", "-c", os.devnull, "--rootdir", folder]
    options += ["--import-mode=append"] + ([] if "conftest.py" in names else ["--noconftest"])
    paths = [f"{folder}/{name}" for name in names if os.path.basename(name) != "conftest.py"]
    status = pytest.main([*options, *paths], plugins=[reporter])
    if status != pytest.ExitCode.INTERNAL_ERROR:
        reporter.finish()


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
