"""What a task in an image must say and do, whatever its benchmark."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from nsjudge.errors import SandboxError, TooLarge
from nsjudge.evals.files import Record
from nsjudge.evals.task import Outcome
from nsjudge.records import Verdict
from nsjudge.records.workspaces import CallResult

USUAL_WALL_SECONDS = 1800
USUAL_MEMORY_MB = 4096
USUAL_DISK_MB = 4096
MOST_LOG_MB = 256
_KEPT_KB = 1024
_LOG_FILE = "/.nsjudge-log"
_CHORE_SECONDS = 120
_LIMITS = (
    Verdict.TIME_LIMIT_EXCEEDED,
    Verdict.MEMORY_LIMIT_EXCEEDED,
    Verdict.OUTPUT_LIMIT_EXCEEDED,
    Verdict.FORBIDDEN_SYSCALL,
)


class Sample(NamedTuple):
    task_id: str
    # A patch or a script. None stands for the task's own solution.
    text: str | None
    # What `--out` repeats.
    row: Record


class Trial:
    """One sample's workspace, on this machine or on a server, and the log of what ran in it."""

    def __init__(self, workspace: Any, wall_seconds: float | None) -> None:
        self.files = workspace.files
        self.log: list[str] = []
        # From then on, a file or a program that is not where it should be is the sample's fault.
        self.is_changed_by_sample = False
        self._workspace = workspace
        self._wall_seconds = wall_seconds

    def run(
        self,
        script: str,
        seconds: float,
        folder: str | None = None,
        variables: Mapping[str, str] | None = None,
    ) -> CallResult:
        """Runs a step of the task, for its own time unless the user has chosen another."""
        result = self._call(
            f"exec 2>&1; {script}", self._wall_seconds or seconds, folder, variables
        )
        self.log.append(f"$ {script}\n{result.stdout}{result.stdout_tail or ''}")
        return result

    def run_for_log(
        self, script: str, seconds: float, folder: str
    ) -> tuple[CallResult, str | None]:
        """Also returns all that the step printed, or None if that is more than MOST_LOG_MB.

        A reply holds too little, so it goes to a file. A pipe comes first, since a write to
        /dev/stderr would empty a file. A mark ends that pipe, since a daemon may keep it open.
        """
        mark, most_bytes = secrets.token_hex(16), MOST_LOG_MB << 20
        marked = f"{{ {script}; printf '\\n{mark}\\n'; }} 2>&1"
        kept = f"sed -n '/^{mark}$/q; p' | head -c {most_bytes + 1} >{_LOG_FILE}"
        result = self._call(f"{marked} | {kept}", self._wall_seconds or seconds, folder, None)
        try:
            log = self.files.read(_LOG_FILE, most_bytes=most_bytes).decode(errors="replace")
        except TooLarge:
            log = None
        self.log.append(f"$ {script}\n{log or ''}")
        return result, log

    def chore(self, script: str, folder: str | None = None) -> CallResult:
        """Runs a short command of ours."""
        return self._call(script, _CHORE_SECONDS, folder, None)

    def _call(
        self, script: str, seconds: float, folder: str | None, variables: Mapping[str, str] | None
    ) -> CallResult:
        result: CallResult = self._workspace.command(
            ["bash", "-c", script],
            cwd=folder,
            env=dict(variables or {}),
            timeout_seconds=seconds,
            keep_output_kb=_KEPT_KB,
        )
        if result.verdict == Verdict.JUDGE_ERROR:
            raise SandboxError(result.message or "the sandbox failed")
        return result


def stopped(result: CallResult, what: str) -> Outcome | None:
    """The outcome of a command that met a limit of the jail."""
    if result.verdict in _LIMITS:
        return Outcome(result.verdict, f"{what}: {result.message}")
    return None


def last_words(result: CallResult) -> str:
    """Says why a command failed."""
    said = "" if result.verdict in _LIMITS else result.stdout_tail or result.stdout or result.stderr
    return ending_of(said or result.message or "")


def ending_of(text: str) -> str:
    return " ".join(text.strip()[-300:].split())


class ImageTask(ABC):
    """One task of a benchmark. A subclass reads its format."""

    format: ClassVar[str]
    # The names of a sample's fields, the usual one first.
    id_fields: ClassVar[Sequence[str]]
    text_fields: ClassVar[Sequence[str]]
    # What `--out` calls an outcome's fraction.
    fraction_name: ClassVar[str]
    # How many steps have a time limit.
    steps: ClassVar[int]
    # Whether it makes sense to try one sample on many tasks.
    shares_samples: ClassVar[bool]

    id: str
    image: str
    # The folder of the Dockerfile that makes the image, if no registry has it.
    context: Path | None = None
    memory_mb: int = USUAL_MEMORY_MB
    disk_mb: int = USUAL_DISK_MB
    # Of all its steps together.
    wall_seconds: float = USUAL_WALL_SECONDS
    may_use_network = True
    has_reference: bool
    # What it asks for that a jail cannot give, if anything.
    obstacle: str | None = None
    # What may make its score differ from the benchmark's own harness's, as "tasks that ...".
    caveats: Sequence[str] = ()

    @classmethod
    @abstractmethod
    def recognises(cls, path: Path) -> bool:
        """True if the file or folder holds tasks of this kind."""

    @classmethod
    @abstractmethod
    def read(cls, path: Path) -> Iterator["ImageTask"]:
        """Raises InvalidInput for a task that is malformed."""

    @classmethod
    def versions(cls) -> dict[str, str]:
        """Of the packages that take part in grading."""
        return {}

    @classmethod
    @abstractmethod
    def own_scores(cls, outcomes: Mapping[str, Sequence[Outcome]]) -> dict[str, Any]:
        """What the benchmark reports beside pass@k, from each task's outcomes."""

    @abstractmethod
    def fingerprint(self) -> str:
        """Changes with anything in the task that could change an outcome."""

    def without_running(self, text: str | None) -> Outcome | None:
        """The outcome of a sample that needs no workspace."""
        return None

    @abstractmethod
    def grade(self, trial: Trial, text: str | None) -> Outcome:
        """Grades a sample, or with None the task's own solution."""
