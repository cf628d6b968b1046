"""All that is taken from the `swebench` package: commands, log parsers and the rule for a pass.

From version 5 an instance holds its own script. Version 4 makes one from the repository's name.
"""

import functools
import importlib
import tempfile
from pathlib import Path
from typing import Any

from nsjudge.errors import InvalidInput
from nsjudge.evals.files import Record

_OWN_SCRIPT_FIELDS = ("eval_script", "log_parser", "eval_type", "image")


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


def test_commands(script: str) -> str:
    """Returns the part of the script that runs the tests."""
    marks = _module(".harness.constants")
    return script.partition(marks.START_TEST_OUTPUT)[2].partition(marks.END_TEST_OUTPUT)[0]


def read_task_repository(folder: Path) -> list[Record]:
    return list(_module(".task.repo").load_task_repo(folder))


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
    if row.get("eval_script"):
        raise ValueError(f"has its own `eval_script`, which swebench {version()} would ignore")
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


def report(spec: Any, patch: str, log: str) -> Record:
    """Its `tests_status` is missing if the log shows no true run of the tests."""
    prediction = {"instance_id": spec.instance_id, "model_patch": patch}
    with tempfile.NamedTemporaryFile("w", errors="replace") as file:
        file.write(log)
        file.flush()
        reports = _module(".harness.grading").get_eval_report(spec, prediction, file.name, True)
    return dict(reports[spec.instance_id])
