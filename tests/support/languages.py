"""A pytest plugin for tests that take a `language`.

With --extended, those that are missing are installed in one go before any test starts. Without it,
a language that is neither installed nor a core one is passed over.

Tests import it too, so: PYTEST_DONT_REWRITE
"""

import os
import subprocess

import pytest

from nsjudge.settings import load_settings
from nsjudge.toolchains import Catalog
from tests.support import CORE_LANGUAGES, NSJUDGE, cli, require_language

OURS = Catalog(load_settings())
# Plain text and a program's own scripts are not programming languages.
DISTINCT = [n for n in OURS.names() if not OURS.variant_of(n) and n not in ("text", "script")]
_OUTPUT = pytest.StashKey[str]()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_finish(session):
    """Each xdist worker comes here. The first installs, and the others wait for its lock."""
    config = session.config
    if not config.getoption("--extended") or config.getoption("--collect-only"):
        return
    names = {
        item.callspec.params["language"]
        for item in session.items
        if "installed" in getattr(item, "fixturenames", ())
    }
    if any("everything" in getattr(item, "fixturenames", ()) for item in session.items):
        names |= set(DISTINCT)
    if names := sorted(names - set(CORE_LANGUAGES)):
        # Workers share out the self-tests by starting from opposite ends.
        backwards = os.environ.get("PYTEST_XDIST_WORKER", "gw0")[-1] in "13579"
        command = [NSJUDGE, "languages", "install", *names[:: -1 if backwards else 1]]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        config.stash[_OUTPUT] = done.stderr


@pytest.fixture
def installed(request, language):
    """Makes sure of the test's `language`, which may be LANGUAGE+ENVIRONMENT."""
    try:
        require_language(language)
    except pytest.skip.Exception:
        if request.config.getoption("--extended"):
            pytest.fail(f"{language} was not installed:\n{request.config.stash.get(_OUTPUT, '')}")
        if language not in CORE_LANGUAGES:
            request.node.add_marker(pytest.mark.host)
            pytest.skip("a language is not installed: `nsjudge languages install --all` adds them")
        raise


@pytest.fixture(scope="session")
def everything():
    """For extended tests: all languages are there, as `install --all` leaves them."""
    done = cli("languages", "install", "--all")
    assert done.returncode == 0, done.stdout + done.stderr
