"""Options, markers and the environment that every test runs in."""

import os
import shutil
import signal
import tempfile
from pathlib import Path

import hypothesis
import pytest

from nsjudge.settings import load_settings
from tests.support import SHARED, rungs

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def server():
    """A real server without keys, shared by the tests that do not disturb it."""
    from tests.support.server import Server

    with Server(workers=2) as running:
        yield running


def pytest_addoption(parser):
    parser.addoption("--extended", action="store_true", help="also run the slow tests")
    parser.addoption("--isolation", help="run the tests on this rung, in place of nsjail")


def pytest_configure(config):
    """Keeps the user's settings and builds out, but shares the slow preparation of toolchains."""
    # In a shell's background SIGINT is ignored, and the commands under test would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    real = load_settings()
    home = Path(tempfile.mkdtemp(prefix="nsjudge-tests-"))
    config.add_cleanup(lambda: shutil.rmtree(home, ignore_errors=True))
    (home / "cache").mkdir()
    for name in ("prepared", "languages"):
        (real.cache_path / name).mkdir(parents=True, exist_ok=True)
        (home / "cache" / name).symlink_to((real.cache_path / name).resolve())
    for name in [name for name in os.environ if name.startswith("NSJUDGE_")]:
        del os.environ[name]
    os.environ.update(
        NSJUDGE_CACHE_DIR=str(home / "cache"),
        NSJUDGE_DATA_DIR=str(home / "data"),
        NSJUDGE_IMAGE_URL=str(home / "images"),
        NSJUDGE_TOOLCHAINS_DIR=str(real.toolchains_path),
        XDG_CONFIG_HOME=str(home / "config"),
    )
    if rung := config.getoption("--isolation"):
        os.environ.update(rungs.variables(rung))


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--extended"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("extended")])
        items[:] = [item for item in items if not item.get_closest_marker("extended")]
    for item in items:
        if item.get_closest_marker("shared") and not SHARED.is_dir():
            item.add_marker(pytest.mark.skip(reason="the reference data in ../shared is absent"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """In CI a skip is a failure, unless the test needs something that a checkout cannot bring."""
    report = yield
    excused = item.get_closest_marker("host") or (
        item.get_closest_marker("shared") and not SHARED.is_dir()
    )
    if report.skipped and os.environ.get("CI") and not excused:
        report.outcome, report.longrepr = "failed", f"a core test was skipped: {report.longrepr}"
    return report
