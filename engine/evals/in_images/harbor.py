"""Harbor and Terminal-Bench: a script works in the task's image, and a verifier writes its reward."""

import contextlib
import json
import math
import os
import re
import shlex
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from nsjudge import diskcache
from nsjudge.errors import InvalidInput, NotFound, TooLarge
from nsjudge.evals.files import invalid_record
from nsjudge.evals.in_images.harbor_config import Healthcheck, read_config, with_defaults
from nsjudge.evals.in_images.task import (
    USUAL_WALL_SECONDS,
    ImageTask,
    Trial,
    last_words,
    stopped,
)
from nsjudge.evals.scores import mean
from nsjudge.evals.task import Outcome
from nsjudge.records import Verdict

_CONFIG = "task.toml"
_VERIFIER_SECONDS = 600
_REWARDS = "/logs/verifier"
_REWARD_FILES = (f"{_REWARDS}/reward.json", f"{_REWARDS}/reward.txt")
_MOST_REWARD_BYTES = 64 << 10
_DOWNLOADING = re.compile(
    rb"(?m)^[^#\n]*\b(uvx|(curl|wget) .*https://|(apt|apt-get|pip3?|npm) .*install)\b"
)
_DOWNLOADS = (
    "seem to download their verifier, and give 0 unless the image or workspace_egress has it"
)
_MAY_USE_NETWORK = "may use the network, of which only workspace_egress is open"
_NARROWS_NETWORK = "limit the network to some hosts or to one step, but get all of workspace_egress"


def _task_folders(path: Path) -> list[Path]:
    """Harbor keeps a downloaded data set's tasks one or two folders down."""
    found = [c.parent for depth in range(3) for c in sorted(path.glob("*/" * depth + _CONFIG))]
    folders = set(found)
    return [folder for folder in found if folders.isdisjoint(folder.parents)]


def _start_of(script: Path) -> bytes:
    with script.open("rb") as file:
        return file.read(1 << 20)


class HarborTask(ImageTask):
    format = "harbor"
    id_fields = ("task_id", "task_name", "task")
    text_fields = ("script", "solution", "completion")
    fraction_name = "reward"
    steps = 2
    shares_samples = True

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._config = config = read_config(folder / _CONFIG)
        environment = config.environment
        self.id = folder.resolve().name
        self.image = environment.docker_image or f"harbor/{self.id}"
        self.context = None if environment.docker_image else folder / "environment"
        self.memory_mb = environment.memory_mb or self.memory_mb
        self.disk_mb = environment.storage_mb or self.disk_mb
        self._agent_seconds = config.agent.timeout_sec or USUAL_WALL_SECONDS
        self._verifier_seconds = config.verifier.timeout_sec or _VERIFIER_SECONDS
        self.wall_seconds = self._agent_seconds + self._verifier_seconds
        self.has_reference = (folder / "solution/solve.sh").is_file()
        self.obstacle = config.obstacle() or self._obstacle_in_files()
        self.may_use_network = config.networks() != {"no-network"}
        if not self.obstacle and self.may_use_network:
            seems_to_download = _DOWNLOADING.search(_start_of(folder / "tests/test.sh"))
            self.caveats = [_DOWNLOADS if seems_to_download else _MAY_USE_NETWORK]
            if config.networks() != {"public"}:
                self.caveats = [*self.caveats, _NARROWS_NETWORK]

    def _obstacle_in_files(self) -> str | None:
        folder = self._folder
        if any(folder.glob("environment/docker-compose.y*ml")):
            return "has a Compose file, and a jail is one container"
        if not (folder / "tests/test.sh").is_file():
            return "has no tests/test.sh"
        for path in self._uploaded():
            if path.name == ".harborignore":
                return f"has {path.relative_to(folder)}, which is not read"
            if path.is_file() and not os.access(path, os.R_OK):
                return f"has a file that cannot be read, {path.relative_to(folder)}"
            if path.is_symlink() and not path.resolve().is_relative_to(folder.resolve()):
                return f"has a link that leaves its folder, {path.relative_to(folder)}"
        for name in ("tests/test.sh", "solution/solve.sh"):
            if (folder / name).is_file() and re.match(rb".*\r\n", _start_of(folder / name)):
                return f"has CRLF line ends in {name}, which Bash misreads"
        return None

    @property
    def _uploads_environment(self) -> bool:
        """With a ready image and no Dockerfile, these files go into the working folder."""
        environment = self._folder / "environment"
        is_ready = self.context is None and not (environment / "Dockerfile").exists()
        return is_ready and environment.is_dir()

    def _uploaded(self) -> list[Path]:
        names = ["tests", "solution", *(["environment"] if self._uploads_environment else [])]
        tops = [self._folder / name for name in names]
        return [*tops, *sorted(path for top in tops for path in top.rglob("*"))]

    @classmethod
    def recognises(cls, path: Path) -> bool:
        return path.name == _CONFIG or (path.is_dir() and bool(_task_folders(path)))

    @classmethod
    def read(cls, path: Path) -> Iterator["HarborTask"]:
        folders = _task_folders(path.parent if path.name == _CONFIG else path)
        if not folders:
            raise invalid_record(str(path), f"is no folder of Harbor tasks, each with a {_CONFIG}")
        return map(cls, folders)

    @classmethod
    def own_scores(cls, outcomes: Mapping[str, Sequence[Outcome]]) -> dict[str, Any]:
        by_task = [mean([outcome.fraction for outcome in each]) for each in outcomes.values()]
        return {"mean_reward": round(mean(by_task), 12)}

    def fingerprint(self) -> str:
        return diskcache.key_of([self._config, *map(diskcache.stamp, self._uploaded())])

    def grade(self, trial: Trial, text: str | None) -> Outcome:
        config = self._config
        folder, shared = self._prepare(trial), with_defaults(config.environment.env)
        if text is None:
            trial.files.upload_folder(self._folder / "solution", "/solution")
            variables = {"DEBIAN_FRONTEND": "noninteractive"} | with_defaults(config.solution.env)
        else:
            script = text.removeprefix("\ufeff").replace("\r\n", "\n")
            trial.files.write("/solution/solve.sh", script.encode(errors="replace"))
            variables = {}
        has_own_tests = trial.chore("test -e /tests").exit_code == 0
        solve = "chmod +x /solution/solve.sh; /solution/solve.sh"
        trial.is_changed_by_sample = True
        solved = trial.run(solve, self._agent_seconds, folder, shared | variables)

        # As in Harbor, the verifier runs however the solution ended.
        # The solution may have replaced any program, so these steps use none of the image's.
        trial.files.make_folder(_REWARDS)
        for path in [*_REWARD_FILES, *([] if has_own_tests else ["/tests"])]:
            with contextlib.suppress(NotFound):
                trial.files.delete(path)
        trial.files.upload_folder(self._folder / "tests", "/tests")
        variables = shared | with_defaults(config.verifier.env)
        verify = "chmod +x /tests/test.sh; /tests/test.sh"
        verified = trial.run(verify, self._verifier_seconds, folder, variables)
        if failure := stopped(verified, "the verifier"):
            return failure
        try:
            reward = _read_reward(trial)
        except ValueError as error:
            return Outcome(Verdict.RUNTIME_ERROR, f"the verifier {error}: {last_words(verified)}")
        if reward >= 1:
            return Outcome(Verdict.ACCEPTED, fraction=reward)
        cause = stopped(solved, "the solution") or Outcome(Verdict.WRONG_ANSWER)
        message = "; ".join(filter(None, [f"the reward is {reward:g}", cause.message]))
        verdict = Verdict.PARTIALLY_ACCEPTED if reward > 0 else cause.verdict
        return Outcome(verdict, message, fraction=reward)

    def _prepare(self, trial: Trial) -> str:
        """Returns the working folder."""
        environment = self._config.environment
        folder = shlex.quote(environment.workdir or ".")
        made = trial.chore(
            f"mkdir -p /logs/{{agent,verifier,artifacts}} {folder} && cd {folder} && pwd"
        )
        if made.exit_code != 0:
            raise InvalidInput(f"its image cannot be used: {last_words(made)}")
        folder = (made.stdout or "/").strip()
        if self._uploads_environment:
            trial.files.upload_folder(self._folder / "environment", folder)
        if environment.healthcheck:
            _wait_until_healthy(trial, environment.healthcheck, folder, environment.env)
        return folder


def _wait_until_healthy(
    trial: Trial, check: Healthcheck, folder: str, variables: dict[str, str]
) -> None:
    counts_from, failures = time.monotonic() + check.start_period_sec, 0
    while (
        trial.run(check.command, check.timeout_sec, folder, with_defaults(variables)).exit_code != 0
    ):
        failures += time.monotonic() >= counts_from
        if failures and failures >= check.retries:
            raise InvalidInput(f"its healthcheck fails: {check.command}")
        time.sleep(check.interval_sec)


def _read_reward(trial: Trial) -> float:
    """Raises ValueError with the rest of a sentence about the verifier."""
    for path in _REWARD_FILES:
        try:
            content = trial.files.read(path, most_bytes=_MOST_REWARD_BYTES)
        except TooLarge:
            raise ValueError(f"wrote more than {_MOST_REWARD_BYTES >> 10} kB to {path}") from None
        except NotFound as error:
            if error.code != "file_not_found":
                raise
            continue
        return parse_reward(content.decode(errors="replace"), path)
    raise ValueError("wrote no reward")


def parse_reward(text: str, file_name: str) -> float:
    """Of several named rewards the one named `reward` counts, and else their mean.

    One above 1 may be a count or a time, and would lift that mean to a pass.
    """
    try:
        rewards = json.loads(text) if file_name.endswith(".json") else float(text)
        if isinstance(rewards, dict):
            values = [rewards["reward"]] if "reward" in rewards else list(rewards.values())
        else:
            values = [rewards]
        most = math.inf if len(values) == 1 else 1
        if values and all(
            isinstance(v, int | float) and math.isfinite(v) and v <= most for v in values
        ):
            return math.fsum(values) / len(values)
    except (ValueError, RecursionError, OverflowError):
        pass
    raise ValueError(f"wrote {text[:60]!r} to {file_name}, which is no reward")
