"""A pytest plugin for tests that take a `language`.

With --extended, those that are missing are installed in one go before any test starts. Without it,
only the core languages are tested, with those of their variants and environments that are there.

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


def _language_of(item):
    return item.callspec.params["language"] if "installed" in item.fixturenames else None


def pytest_itemcollected(item):
    name = (_language_of(item) or "").partition("+")[0]
    if name and (OURS.variant_of(name) or name) not in CORE_LANGUAGES:
        item.add_marker(pytest.mark.extended)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_finish(session):
    """Each xdist worker comes here. The first installs, and the others wait for its lock."""
    config = session.config
    if not config.getoption("--extended") or config.getoption("--collect-only"):
        return
    names = set(filter(None, map(_language_of, session.items)))
    if any("everything" in item.fixturenames for item in session.items):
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
            pytest.skip("a variant or environment is not installed; --extended installs it")
        raise


@pytest.fixture(scope="session")
def everything():
    """For extended tests: all languages are there, as `install --all` leaves them."""
    done = cli("languages", "install", "--all")
    assert done.returncode == 0, done.stdout + done.stderr
