"""Grades each sample in a workspace of its own, several at a time, and adds the outcomes up."""

import contextlib
import json
import re
import threading
import time
from collections.abc import Generator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

from nsjudge import diskcache
from nsjudge.errors import Cancelled, Gone, InvalidInput, NsjudgeError, SandboxError
from nsjudge.evals.in_images.hosts import Host
from nsjudge.evals.in_images.task import ImageTask, Sample, Trial
from nsjudge.evals.in_images.workload import ImageWorkload
from nsjudge.evals.journal import Journal
from nsjudge.evals.summary import USUAL_KS, Tally, count_of, scores_of, short_list
from nsjudge.evals.task import Outcome
from nsjudge.records import Verdict
from nsjudge.records.results import ImageInfo
from nsjudge.settings import Settings
from nsjudge.version import VERSION

_PAUSES_SECONDS = (1, 5)
# What a workspace lives beyond its task's own steps, for our commands and uploads.
_SPARE_SECONDS = 1800
# The errors that a sample can cause by what it does to the jail's files.
_BROKEN_FILES = (
    "conflict",
    "file_not_found",
    "invalid_file_name",
    "not_a_folder",
    "quota_exceeded",
)


def _is_lost(error: NsjudgeError) -> bool:
    """A workspace that is lost may be the host's fault."""
    return isinstance(error, Gone) or error.code == "not_found"


def _without_result(outcomes: Mapping[str, Sequence[Outcome]]) -> list[str]:
    """A log does not tell a sample that breaks the tests from an image in which they cannot run."""
    names = [n for n, each in outcomes.items() for o in each if o.verdict == Verdict.RUNTIME_ERROR]
    if not names:
        return []
    return [
        f"the tests gave no result for {count_of(len(names), 'sample')}; if --references fails too, "
        f"the task or its image is at fault: {short_list(list(dict.fromkeys(names)))}"
    ]


class ImageGrading:
    """`images` has each task's image. `memory_mb` and `wall_seconds` replace the tasks' own."""

    def __init__(
        self,
        workload: ImageWorkload,
        host: Host,
        images: Mapping[str, ImageInfo],
        settings: Settings,
        *,
        memory_mb: int | None,
        wall_seconds: float | None,
        logs: Path | None,
        resume: bool,
    ) -> None:
        self._workload, self._host, self._images, self._logs = workload, host, images, logs
        self._memory_mb, self._wall_seconds = memory_mb, wall_seconds
        self.versions = {"nsjudge": VERSION} | workload.kind.versions()
        tasks = [[task.fingerprint(), images[name]] for name, task in workload.sampled.items()]
        samples = [[s.task_id, ascii(s.text)] for s in workload.samples]
        key = diskcache.key_of([self.versions, tasks, samples, memory_mb, wall_seconds])
        self.journal = Journal(settings.cache_path / "grading", key, len(samples), resume=resume)
        self.resumed = sum(1 for _ in self.journal.numbers(done=True))
        self._open: set[Any] = set()
        self._is_stopping = threading.Event()

    def run(self, workers: int) -> Generator[Outcome, None, None]:
        """Yields the outcomes as they come. Closing it destroys the workspaces that are open."""
        # Samples of one task go together, so that its image need stay unpacked only for a while.
        samples = self._workload.samples
        numbers = sorted(self.journal.numbers(done=False), key=lambda n: samples[n].task_id)
        with ThreadPoolExecutor(workers) as pool:
            futures = {pool.submit(self._with_retries, number): number for number in numbers}
            try:
                for future in as_completed(futures):
                    self.journal.add(futures[future], future.result())
                    yield future.result()
            finally:
                self._is_stopping.set()
                pool.shutdown(wait=False, cancel_futures=True)
                for workspace in list(self._open):
                    with contextlib.suppress(NsjudgeError):
                        workspace.destroy()

    def _with_retries(self, number: int) -> Outcome:
        """A failure of ours is never a sample's outcome. In the end it stops the run."""
        sample, pauses = self._workload.samples[number], iter(_PAUSES_SECONDS)
        task = self._workload.tasks[sample.task_id]
        while True:
            try:
                return task.without_running(sample.text) or self._grade(number, task, sample)
            except NsjudgeError as error:
                if self._is_stopping.is_set():
                    raise
                if isinstance(error, InvalidInput) and not _is_lost(error):
                    raise InvalidInput(f"{task.id}: {error.message}", error.code) from None
                if (pause_seconds := next(pauses, None)) is None:
                    raise SandboxError(f"{task.id} could not be graded: {error.message}") from None
                time.sleep(pause_seconds)

    def _grade(self, number: int, task: ImageTask, sample: Sample) -> Outcome:
        image = self._images[task.id]
        with self._host.workspace(
            image=image.name if "@" in image.name else f"{image.name}@{image.digest}",
            memory_mb=self._memory_mb or task.memory_mb,
            disk_mb=task.disk_mb,
            egress=task.may_use_network,
            timeout_seconds=self._seconds_of(task) + _SPARE_SECONDS,
        ) as workspace:
            self._open.add(workspace)
            trial = Trial(workspace, self._wall_seconds)
            try:
                if self._is_stopping.is_set():
                    raise Cancelled("cancelled")
                return task.grade(trial, sample.text)
            except InvalidInput as error:
                if error.code not in _BROKEN_FILES or not trial.is_changed_by_sample:
                    raise
                return Outcome(Verdict.RUNTIME_ERROR, f"it broke its jail's files: {error.message}")
            finally:
                self._open.discard(workspace)
                if self._logs:
                    text = "\n".join(trial.log)
                    self._log_path(number).write_text(text, "utf-8", errors="replace")

    def _seconds_of(self, task: ImageTask) -> float:
        return task.steps * self._wall_seconds if self._wall_seconds else task.wall_seconds

    def _log_path(self, number: int) -> Path:
        assert self._logs is not None
        name = re.sub(r"[^\w.-]", "_", self._workload.samples[number].task_id, flags=re.ASCII)
        return self._logs / f"{number + 1}-{name[:200]}.log"

    def line(self, number: int) -> bytes:
        """Returns a sample's line for `--out`: its own fields, then ours."""
        sample, outcome = self._workload.samples[number], self.journal[number]
        ours = {
            "result": outcome.result,
            "passed": outcome.passed,
            "verdict": str(outcome.verdict),
            "message": outcome.message,
            self._workload.kind.fraction_name: outcome.fraction,
            "image_digest": self._images[sample.task_id].digest,
        }
        return json.dumps(sample.row | ours, default=str).encode() + b"\n"

    def summary(self, ks: Sequence[int] | None, *, references: bool) -> dict[str, Any]:
        """Returns the run's scores and counts, under the names that the other formats use."""
        workload, tally = self._workload, Tally()
        tasks = workload.sampled
        outcomes: dict[str, list[Outcome]] = {name: [] for name in tasks}
        for number, sample in enumerate(workload.samples):
            outcomes[sample.task_id].append(outcome := self.journal[number])
            tally.add(sample.task_id, outcome)
        ks = sorted({1, *(ks or [k for k in USUAL_KS if k <= max(tally.samples.values())])})
        fewest = min(tally.samples.values())
        short = [
            f"pass@{k} needs {k} samples of each task, and one has {fewest}"
            for k in ks
            if k > fewest
        ]
        failing = [name for name in tasks if not tally.passed[name]]
        return {
            "format": workload.kind.format,
            **scores_of(tally.samples, tally.passed, ks),
            **workload.kind.own_scores(outcomes),
            **({"failing_references": failing} if references else {}),
            "samples": len(workload.samples),
            "passed": tally.passed.total(),
            "tasks": len(tasks),
            "tasks_in_benchmark": len(workload.tasks),
            "verdicts": dict(sorted(tally.verdicts.items(), key=lambda pair: (-pair[1], pair[0]))),
            "missing_tasks": workload.missing(),
            "unknown_tasks": dict(workload.unknown),
            "unrunnable_tasks": workload.unrunnable,
            "unselected_samples": workload.unselected_samples,
            "warnings": short + _without_result(outcomes),
            "evidence": "in_image",
            "limits": {
                "wall_seconds": max(map(self._seconds_of, tasks.values())),
                "memory_mb": self._memory_mb or max(task.memory_mb for task in tasks.values()),
            },
            "images": {self._images[name].name: self._images[name].digest for name in tasks},
            "versions": self.versions,
            "resumed": self.resumed,
        }
