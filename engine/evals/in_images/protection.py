"""Undoes what a patch did to a repository's tests, so that it gains nothing by editing them."""

import posixpath
import re
from collections.abc import Iterable

from nsjudge.errors import InvalidInput, TooLarge
from nsjudge.evals.in_images.task import Trial, last_words

_PATCHED = re.compile(
    r'^diff --git "?a/(.+?)"? "?b/(.+?)"?\r?$|^\+\+\+ b/([^\t\r\n]+)', re.MULTILINE
)
_TEST_FOLDER = re.compile(r"(?:.*?/)??(?:tests?|testing|specs?|__tests__|\w+_tests?)(?=/)")
# Test runners load these by their name, wherever they are.
_HOOKS = re.compile(
    r"conftest\.py|(site|user)customize\.py|\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg"
    r"|pyproject\.toml|(jest|vitest|karma)\.conf(ig)?\.\w+|\.mocharc\.\w+|\.rspec|phpunit\.xml.*"
)
_LIST_FILE = "/tmp/.nsjudge-paths"
# Enough for a million paths, since untracked folders such as node_modules are listed too.
_MOST_LIST_BYTES = 128 << 20
_INDEX, _INDEX_PATH = "/tmp/.nsjudge-index", "rev-parse --git-path index"
_GIT = "git -c safe.directory='*'"
_OUR_GIT = f"env GIT_INDEX_FILE={_INDEX} {_GIT}"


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
        found = map(_TEST_FOLDER.match, self._tests | self._named)
        self._folders = {folder[0] for folder in found if folder}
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
    """A checkout as its image has it, which may differ from its last commit.

    An index of our own notes it, with those of the tests' files that Git does not track.
    """

    def __init__(self, trial: Trial, folder: str, protected: Protected) -> None:
        self._trial, self._folder, self._protected = trial, folder, protected
        try:
            self._run(f"{_GIT} update-index -q --refresh; cp -p $({_GIT} {_INDEX_PATH}) {_INDEX}")
            self._run(f"{_OUR_GIT} add -u")
            self._untracked = self._paths("ls-files --others")
            self._for_each(self._of_tests(self._untracked), f"{_OUR_GIT} update-index --add")
        except ValueError as error:
            problem = f"the image has no usable Git repository in {folder}: {error}"
            raise InvalidInput(problem) from None

    def _run(self, script: str) -> None:
        done = self._trial.chore(script, self._folder)
        if done.exit_code != 0:
            raise ValueError(last_words(done))

    def _paths(self, command: str) -> set[bytes]:
        self._run(f"{_OUR_GIT} {command} -z > {_LIST_FILE}")
        try:
            listed = self._trial.files.read(_LIST_FILE, most_bytes=_MOST_LIST_BYTES)
        except TooLarge:
            raise ValueError(f"its files' names take over {_MOST_LIST_BYTES >> 20} MB") from None
        return set(filter(None, listed.split(b"\0")))

    def _for_each(self, paths: set[bytes], command: str) -> None:
        if paths:
            self._trial.files.write(_LIST_FILE, b"\0".join(sorted(paths)))
            self._run(f"xargs -0 {command} -- < {_LIST_FILE}")

    def _of_tests(self, paths: set[bytes]) -> set[bytes]:
        return {path for path in paths if path.decode(errors="replace") in self._protected}

    def undo(self) -> list[str]:
        """Returns the paths that were put back. Raises ValueError if the checkout is broken."""
        changed = self._of_tests(self._paths("diff --name-only"))
        added = self._of_tests(self._paths("ls-files --others") - self._untracked)
        self._for_each(changed | added, "rm -rf")
        self._for_each(changed, f"{_OUR_GIT} checkout-index -f")
        return sorted(path.decode(errors="replace") for path in changed | added)
