"""Undoes what a patch did to a repository's tests, so that it gains nothing by editing them."""

import posixpath
import re
from collections.abc import Iterable

from nsjudge.errors import InvalidInput
from nsjudge.evals.in_images.task import Trial, last_words

_PATCHED = re.compile(
    r'^diff --git "?a/(.+?)"? "?b/(.+?)"?\r?$|^\+\+\+ b/([^\t\r\n]+)', re.MULTILINE
)
_TEST_FOLDER = re.compile(r"(?:.*?/)??(?:tests?|testing|specs?|__tests__|\w+_tests?)(?=/)")
# Test runners load these by their name, wherever they are.
_HOOKS = re.compile(r"conftest\.py|\.?pytest\.(ini|toml)|(site|user)customize\.py")
_LIST_FILE = "/tmp/.nsjudge-paths"
_GIT = "git -c safe.directory='*' -c user.name=nsjudge -c user.email=nsjudge --literal-pathspecs"


def patched_files(patch: str) -> set[str]:
    return {path for paths in _PATCHED.findall(patch) for path in paths if path}


class Protected:
    """The paths that belong to an instance's tests.

    `named` are those that its tests' ids and command name. What the reference solution changes is
    not among them, since some projects keep their code in a folder that is named like tests.
    """

    def __init__(self, test_patch: str, reference: str, named: Iterable[str]) -> None:
        self._tests = patched_files(test_patch)
        self._free = patched_files(reference)
        self._named = {posixpath.normpath(path) for path in named}
        self._folders = {found[0] for path in self._tests if (found := _TEST_FOLDER.match(path))}
        # A link in place of one of these would replace all that is below it.
        self._above = {
            path.rsplit("/", count)[0]
            for path in self._tests
            for count in range(1, path.count("/") + 1)
        }

    def __contains__(self, path: str) -> bool:
        if path in self._tests or path in self._above:
            return True
        return path not in self._free and (
            path in self._named
            or any(path.startswith(f"{folder}/") for folder in self._folders)
            or _HOOKS.fullmatch(posixpath.basename(path)) is not None
        )


class Repository:
    """A checkout as its image has it, which may differ from its last commit."""

    def __init__(self, trial: Trial, folder: str) -> None:
        self._trial, self._folder = trial, folder
        noted = trial.chore(f"{_GIT} update-index -q --refresh; {_GIT} stash create", folder)
        if noted.exit_code != 0:
            raise InvalidInput(f"the image has no Git repository in {folder}: {last_words(noted)}")
        self._commit = (noted.stdout or "").strip() or "HEAD"
        self._untracked = self._paths("ls-files --others")

    def _paths(self, command: str) -> set[bytes]:
        listed = self._trial.chore(f"{_GIT} {command} -z > {_LIST_FILE}", self._folder)
        if listed.exit_code != 0:
            raise ValueError(f"git {command} failed: {last_words(listed)}")
        return set(filter(None, self._trial.files.read(_LIST_FILE).split(b"\0")))

    def _for_each(self, paths: Iterable[bytes], command: str) -> None:
        self._trial.files.write(_LIST_FILE, b"\0".join(sorted(paths)))
        done = self._trial.chore(f"xargs -0 -r {command} -- < {_LIST_FILE}", self._folder)
        if done.exit_code != 0:
            raise ValueError(f"{command} failed: {last_words(done)}")

    def undo(self, protected: Protected) -> list[str]:
        """Returns the paths that were put back. Raises ValueError if the checkout is broken."""
        difference = f"diff --name-only --no-renames {self._commit}"
        changed = self._paths(difference) | (self._paths("ls-files --others") - self._untracked)
        wrong = {path for path in changed if path.decode(errors="replace") in protected}
        if wrong:
            self._for_each(wrong, "rm -rf")
            old = wrong & self._paths(f"{difference} --diff-filter=a")
            self._for_each(old, f"{_GIT} checkout -q {self._commit}")
        return sorted(path.decode(errors="replace") for path in wrong)
