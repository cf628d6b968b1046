"""All that is taken from the `swebench` package: commands, log parsers and the rule for a pass.

From version 5 an instance holds its own script. Version 4 makes one from the repository's name.
"""

import functools
import importlib
import secrets
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from nsjudge.errors import InvalidInput
from nsjudge.evals.files import Record, invalid_record

_OWN_SCRIPT_FIELDS = ("eval_script", "log_parser", "eval_type", "image")
# Other data sets say in these how their tests are run or read, and version 4 would not look.
_OWN_WAY_FIELDS = ("eval_script", "log_parser", "eval_type", "install_config", "test_cmds")


def _module(name: str) -> Any:
    try:
        return importlib.import_module(f"swebench{name}")
    except ImportError as error:
        raise InvalidInput(
            f"grading SWE-bench needs its package: install nsjudge's swe-bench extra ({error})",
            "missing_package",
        ) from None


def version() -> str:
    return str(_module("").__version__)


@functools.cache
def _makes_scripts() -> bool:
    return version().startswith("4.")


def apply_commands() -> list[str]:
    """Each is tried in turn, with the patch's file as its last argument."""
    return list(_module(".harness.run_evaluation").GIT_APPLY_CMDS)


def between_marks(text: str) -> str:
    """Returns the part of a script that runs the tests, or of a log that they printed."""
    marks = _module(".harness.constants")
    return text.partition(marks.START_TEST_OUTPUT)[2].partition(marks.END_TEST_OUTPUT)[0]


def read_task_repository(folder: Path) -> list[Record]:
    load = _module(".task.repo").load_task_repo
    try:
        return list(load(folder))
    except (OSError, ValueError, TypeError, yaml.YAMLError) as error:
        raise invalid_record(str(folder), error) from None


def test_spec(row: Record, repository_folder: str) -> Any:
    """Raises ValueError if this version of the package cannot run the instance."""
    if _makes_scripts():
        return _made_spec(row, repository_folder)
    if lacking := [name for name in _OWN_SCRIPT_FIELDS if not row.get(name)]:
        raise ValueError(
            f"has no `{lacking[0]}`, which swebench {version()} needs: download the data set again, "
            "or for an older file install 'swebench<5'"
        )
    if row["log_parser"] not in _module(".harness.log_parsers").PARSER_REGISTRY:
        raise ValueError(f"needs {row['log_parser']}, which swebench {version()} lacks")
    _module(".harness.constants").EvalType(row["eval_type"])
    return _module(".harness.utils").make_test_spec({"version": "", **row})


def _made_spec(row: Record, folder: str) -> Any:
    """The package's own `make_test_spec` also downloads what an image is built from."""
    if own := [name for name in _OWN_WAY_FIELDS if row.get(name)]:
        raise ValueError(f"has its own `{own[0]}`, which swebench {version()} would ignore")
    constants, repo = _module(".harness.constants"), row["repo"]
    specs = constants.MAP_REPO_VERSION_TO_SPECS.get(repo, {}).get(row.get("version"))
    if specs is None:
        raise ValueError(
            f"is of {repo} {row.get('version')!r}, for which swebench {version()} has no commands"
        )
    script = _module(".harness.test_spec.create_scripts").make_eval_script_list(
        row, specs, Path(folder).name, folder, row["base_commit"], row["test_patch"]
    )
    return _module(".harness.test_spec.test_spec").TestSpec(
        **{name: row[name] for name in ("instance_id", "version", "FAIL_TO_PASS", "PASS_TO_PASS")},
        repo=repo,
        repo_script_list=[],
        env_script_list=[],
        eval_script_list=script,
        arch="x86_64",
        language=constants.MAP_REPO_TO_EXT[repo],
        docker_specs={},
        namespace="swebench",
    )


def image_of(spec: Any) -> str:
    return str(spec.instance_image_key if _makes_scripts() else spec.image)


class Script:
    """An instance's script, whose mark for the start of the tests cannot be forged.

    The script prints the patch first, and the package would take a log in that for the real one.
    """

    def __init__(self, spec: Any) -> None:
        self._secret = secrets.token_hex(16)
        start = _module(".harness.constants").START_TEST_OUTPUT
        self.text: str = spec.eval_script.replace(start, self._secret + start)

    def split(self, log: str) -> tuple[str, str]:
        """Returns what was printed before the tests began, and the rest."""
        before, _, rest = log.partition(self._secret)
        return before, rest.replace(self._secret, "")


class Report(NamedTuple):
    is_resolved: bool
    # Of each list of tests, those that count against the patch.
    failed: dict[str, list[str]]


def report(spec: Any, patch: str, log: str) -> Report:
    """Raises ValueError if the log shows no true run of the tests."""
    grading = _module(".harness.grading")
    prediction = {"instance_id": spec.instance_id, "model_patch": patch}
    with tempfile.NamedTemporaryFile("w", errors="replace") as file:
        file.write(log)
        file.flush()
        try:
            found = grading.get_eval_report(spec, prediction, file.name, True)[spec.instance_id]
            # Version 4 takes a log without tests for a run in which they all failed.
            has_run = found["resolved"] or grading.get_logs_eval(spec, file.name)[0]
        except (LookupError, ValueError, AttributeError, TypeError, AssertionError) as error:
            raise ValueError(f"swebench's parser fails on the log with {error!r}") from None
    if not has_run:
        reason = found.get("infra_failure_reason")
        raise ValueError(
            f"the log shows no whole run of the tests{f' ({reason})' if reason else ''}"
        )
    status = found["tests_status"]
    # Version 4 overlooks a test that was skipped, so that skipping them all would resolve.
    mended = set(status["FAIL_TO_PASS"]["success"])
    failed = {
        "FAIL_TO_PASS": [test for test in spec.FAIL_TO_PASS if test not in mended],
        "PASS_TO_PASS": status["PASS_TO_PASS"]["failure"],
    }
    return Report(found["resolved"] and not failed["FAIL_TO_PASS"], failed)
