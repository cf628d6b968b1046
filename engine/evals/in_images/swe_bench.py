"""SWE-bench: a patch resolves an instance if the repository's listed tests then pass."""

import contextlib
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from nsjudge import diskcache
from nsjudge.errors import InvalidInput
from nsjudge.evals import files
from nsjudge.evals.files import Record
from nsjudge.evals.in_images import swe_package
from nsjudge.evals.in_images.protection import Protected, Repository
from nsjudge.evals.in_images.task import (
    MOST_LOG_MB,
    ImageTask,
    Trial,
    ending_of,
    last_words,
    stopped,
)
from nsjudge.evals.summary import short_list
from nsjudge.evals.task import PASSED, Outcome
from nsjudge.records import Verdict
from nsjudge.records.workspaces import CallResult

_FOLDER = "/testbed"
_PATCH_FILE, _SCRIPT_FILE = "/tmp/patch.diff", "/eval.sh"
_PROGRAMS = "git patch cp env head ls rm sed xargs"
# Unlike Git, `patch` writes into .git, where a hook or a setting could change the tests later.
_GIT_WAS_CHANGED = 99
_GUARDING_GIT = (
    "state() {{ ls -lRA --full-time .git; }}; before=$(state); {}; status=$?; "
    f'[ "$before" = "$(state)" ] && exit $status; exit {_GIT_WAS_CHANGED}'
)
# The script goes on when `git apply` fails, and would then run the old tests.
_NOT_APPLIED = re.compile(
    r"^error: (.+: (patch does not apply|already exists in working directory))$", re.MULTILINE
)
_LISTS = ("FAIL_TO_PASS", "PASS_TO_PASS")
_TEXTS = ("instance_id", "repo", "base_commit", "test_patch")
_OPTIONAL_TEXTS = ("patch", "version", "eval_script", "log_parser", "eval_type", "image")


def _checked(row: Record) -> Record:
    """Raises ValueError. The lists of tests may come as JSON in a string."""
    for name in (*_TEXTS, *_LISTS):
        if row.get(name) is None:
            raise ValueError(f"there is no `{name}`, which a SWE-bench instance has")
    for name in (*_TEXTS, *_OPTIONAL_TEXTS):
        if not isinstance(row.get(name) or "", str):
            raise ValueError(f"`{name}` must be a string, not {str(row[name])[:40]}")
    lists = {name: files.nested(row[name], name) for name in _LISTS}
    for name, tests in lists.items():
        if not isinstance(tests, list) or not all(isinstance(test, str) for test in tests):
            raise ValueError(f"`{name}` must be a list of the names of tests")
    assets = files.nested(row.get("image_assets"), "image_assets") or {}
    if not isinstance(assets, dict):
        raise ValueError("`image_assets` must be an object")
    return row | lists | {"image_assets": assets}


class SweBenchTask(ImageTask):
    format = "swe-bench"
    id_fields = ("instance_id", "task_id")
    text_fields = ("model_patch", "patch")
    fraction_name = "tests_passed"
    steps = 1
    shares_samples = False

    def __init__(self, row: Record) -> None:
        self.id = row["instance_id"]
        self._reference = row.get("patch") or ""
        self.has_reference = bool(self._reference)
        self._test_patch = row["test_patch"]
        self._spec: Any = None
        try:
            self._spec = swe_package.test_spec(row, _FOLDER)
        except (ValueError, KeyError) as error:
            self.image, self.obstacle = "", str(error)
            return
        self.image = row.get("image") or swe_package.image_of(self._spec)
        if row["image_assets"].get("test_patch") or row["image_assets"].get("patch"):
            self.obstacle = "has `image_assets`, which would have to be downloaded"
        elif not row["FAIL_TO_PASS"]:
            self.caveats = ["list no test in FAIL_TO_PASS, so that a patch need mend nothing"]

    @classmethod
    def recognises(cls, path: Path) -> bool:
        if (path / "sweb.yaml").is_file():
            return True
        with contextlib.suppress(InvalidInput):
            for _, value in files.values([path]):
                return isinstance(value, dict) and "FAIL_TO_PASS" in value
        return False

    @classmethod
    def read(cls, path: Path) -> Iterator["SweBenchTask"]:
        rows = files.records([path])
        if (path / "sweb.yaml").is_file():
            found = swe_package.read_task_repository(path)
            rows = ((f"{path}, {row.get('instance_id')}", row) for row in found)
        for place, row in rows:
            try:
                yield cls(_checked(row))
            except ValueError as error:
                raise files.invalid_record(place, error) from None

    @classmethod
    def versions(cls) -> dict[str, str]:
        return {"swebench": swe_package.version()}

    @classmethod
    def own_scores(cls, outcomes: Mapping[str, Sequence[Outcome]]) -> dict[str, Any]:
        """SWE-bench takes one prediction for each instance."""
        if any(len(each) > 1 for each in outcomes.values()):
            return {}
        return {"resolved_ids": [name for name, (outcome,) in outcomes.items() if outcome.passed]}

    def fingerprint(self) -> str:
        return diskcache.key_of([repr(self._spec), self._reference])

    def without_running(self, text: str | None) -> Outcome | None:
        if text is not None and not text.strip():
            return Outcome(Verdict.WRONG_ANSWER, "the patch is empty")
        return None

    def grade(self, trial: Trial, text: str | None) -> Outcome:
        patch = self._reference if text is None else text
        checked = trial.chore(f"hash {_PROGRAMS}")
        if checked.exit_code != 0:
            raise InvalidInput(f"its image cannot be used: {last_words(checked)}")
        repository = Repository(trial, _FOLDER, self._protected())
        if failure := _apply(trial, patch):
            return failure
        try:
            undone = repository.undo()
        except ValueError as error:
            return Outcome(Verdict.COMPILE_ERROR, f"the patch breaks the repository: {error}")
        outcome = self._test(trial, patch)
        if not undone:
            return outcome
        note = f"its changes to tests were undone: {short_list(undone)}"
        return replace(outcome, message="; ".join(filter(None, [outcome.message, note])))

    def _protected(self) -> Protected:
        tests = [*self._spec.FAIL_TO_PASS, *self._spec.PASS_TO_PASS]
        named = [test.partition("::")[0] for test in tests if "::" in test]
        named += swe_package.between_marks(self._spec.eval_script).split()
        return Protected(self._test_patch, self._reference, named)

    def _test(self, trial: Trial, patch: str) -> Outcome:
        script = swe_package.Script(self._spec)
        trial.files.write(_SCRIPT_FILE, script.text)
        ran, log = trial.run_for_log(f"bash {_SCRIPT_FILE}", self.wall_seconds, _FOLDER)
        if failure := stopped(ran, "the tests"):
            return failure
        if log is None:
            problem = f"the tests printed more than {MOST_LOG_MB} MB"
            return Outcome(Verdict.OUTPUT_LIMIT_EXCEEDED, problem)
        before, tested = script.split(log)
        try:
            report = swe_package.report(self._spec, patch, tested)
        except ValueError as error:
            said = ending_of(swe_package.between_marks(tested) or log)
            return Outcome(Verdict.RUNTIME_ERROR, f"{error}: {said}")
        if report.is_resolved:
            return PASSED
        if found := _NOT_APPLIED.search(before):
            return Outcome(Verdict.RUNTIME_ERROR, f"test_patch failed: {ending_of(found[1])}")
        return self._unresolved(report.failed)

    def _unresolved(self, failed: dict[str, list[str]]) -> Outcome:
        counts = {name: len(getattr(self._spec, name)) for name in _LISTS}
        said = [
            f"{len(tests)} of {counts[name]} in {name} failed: {short_list(tests)}"
            for name, tests in failed.items()
            if tests
        ]
        fraction = 1 - sum(map(len, failed.values())) / max(sum(counts.values()), 1)
        return Outcome(Verdict.WRONG_ANSWER, "; ".join(said), fraction=fraction)


def _apply(trial: Trial, patch: str) -> Outcome | None:
    """Tries as hard as SWE-bench's own harness does, since a score depends on that."""
    trial.files.write(_PATCH_FILE, patch.encode(errors="replace"))
    trial.is_changed_by_sample = True
    failures: list[CallResult] = []
    for command in swe_package.apply_commands():
        if failures:
            trial.chore("git checkout -- . ; git clean -fd", _FOLDER)
        script = f"{command} {_PATCH_FILE} 2>&1"
        is_guarded = not command.startswith("git ")
        tried = trial.chore(_GUARDING_GIT.format(script) if is_guarded else script, _FOLDER)
        trial.log.append(f"$ {command}\n{tried.stdout}")
        if failure := stopped(tried, "applying the patch"):
            return failure
        if tried.exit_code == _GIT_WAS_CHANGED:
            return Outcome(Verdict.COMPILE_ERROR, "the patch changes the folder .git")
        if tried.exit_code == 0:
            return None
        failures.append(tried)
    if trial.chore(f"git apply --check --reverse {_PATCH_FILE}", _FOLDER).exit_code == 0:
        return None
    return Outcome(Verdict.COMPILE_ERROR, f"the patch does not apply: {last_words(failures[0])}")
