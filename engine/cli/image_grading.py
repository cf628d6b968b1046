"""`nsjudge grade` for the benchmarks whose tasks run in images."""

import contextlib
import itertools
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from nsjudge.cli.grading_output import introduce, open_results
from nsjudge.cli.output import note, progress
from nsjudge.cores import default_worker_count
from nsjudge.errors import InvalidInput
from nsjudge.evals import report as reporting
from nsjudge.evals.in_images import ImageTask
from nsjudge.evals.in_images.grading import ImageGrading
from nsjudge.evals.in_images.hosts import Host, open_host
from nsjudge.evals.in_images.workload import ImageWorkload
from nsjudge.evals.summary import short_list
from nsjudge.images.adding import Librarian
from nsjudge.images.image import look_up
from nsjudge.records.results import ImageInfo
from nsjudge.settings import Settings


def grade_in_images(
    kind: type[ImageTask],
    samples: Sequence[Path],
    problems: Sequence[Path],
    task_patterns: Sequence[str],
    settings: Settings,
    url: str | None,
    ks: Sequence[int] | None,
    out: Path | None,
    report: Path | None,
    *,
    restart: bool,
    references: bool,
    code_field: str | None,
    skip_unknown: bool,
    skip_unrunnable: bool,
    add_images: bool,
    memory_mb: int | None,
    wall_seconds: float | None,
    logs: Path | None,
) -> dict[str, Any]:
    """Returns the summary."""
    if not problems:
        raise click.UsageError(f"Give the tasks of {kind.format} with --problems.")
    if references and samples:
        raise click.UsageError("--references grades the tasks' own solutions, so give no SAMPLES.")
    if add_images and url:
        raise click.UsageError("Only a server's operator adds images, with `nsjudge images add`.")
    started_at = time.monotonic()
    workload = ImageWorkload(kind, problems, task_patterns)
    if references:
        workload.add_references()
    workload.add_samples(samples, code_field, skip_unknown=skip_unknown)
    obstacles = {name: task.obstacle for name, task in workload.sampled.items() if task.obstacle}
    workload.leave_out(obstacles, is_allowed=skip_unrunnable)
    if logs:
        logs.mkdir(parents=True, exist_ok=True)
    with open_host(settings, url) as host:
        librarian = Librarian(settings, show_progress=True) if add_images else None
        images = _images(workload, host, librarian, skip_unrunnable)
        grading = ImageGrading(
            workload,
            host,
            images,
            settings,
            memory_mb=memory_mb,
            wall_seconds=wall_seconds,
            logs=logs,
            resume=not restart,
        )
        with contextlib.closing(grading.journal):
            warnings = workload.gaps() + _ignored_by_jails(images)
            _run(workload, grading, warnings, settings.workers or default_worker_count())
            summary = grading.summary(ks, references=references)
            for warning in summary["warnings"]:
                note(f"warning: {warning}")
            summary["warnings"] = warnings + summary["warnings"]
            summary["seconds"] = round(time.monotonic() - started_at, 3)
            if out:
                with open_results(out) as file:
                    file.writelines(map(grading.line, range(len(workload.samples))))
            if report:
                title = short_list([path.name for path in samples or problems])
                failures = _failures(workload, grading, summary)
                report.write_text(reporting.page(title, summary, failures), "utf-8")
            grading.journal.discard()
    return summary


def _images(
    workload: ImageWorkload, host: Host, librarian: Librarian | None, skip_unrunnable: bool
) -> dict[str, ImageInfo]:
    """Returns each task's image, before anything runs. `librarian` adds those that are missing."""
    known = {image.name: image for image in host.images()}
    found, lacking = {}, {}
    for name, task in workload.sampled.items():
        try:
            found[name] = image = _image_of(task, known, librarian)
            known[image.name] = image
        except InvalidInput as error:
            lacking[name] = f"lacks its image: {error.message}"
            if librarian and not skip_unrunnable:
                break
    workload.leave_out(lacking, is_allowed=skip_unrunnable)
    return found


def _image_of(
    task: ImageTask, known: dict[str, ImageInfo], librarian: Librarian | None
) -> ImageInfo:
    with contextlib.suppress(InvalidInput):
        return look_up(task.image, known.get)
    if librarian is None:
        how = f"build {task.context} --name" if task.context else "add"
        raise InvalidInput(f"give --add-images, or run `nsjudge images {how} {task.image}`")
    note(f"Adding {task.image}")
    if task.context:
        return librarian.build(task.context, task.image).info()
    return librarian.add(f"docker://{task.image}")[0].info()


def _ignored_by_jails(images: dict[str, ImageInfo]) -> list[str]:
    pairs = sorted((asked.split()[0], name) for name in images for asked in images[name].ignored)
    return [
        f"tasks whose image has a {word}, which a jail ignores: {short_list([n for _, n in group])}"
        for word, group in itertools.groupby(pairs, key=lambda pair: pair[0])
    ]


def _run(workload: ImageWorkload, grading: ImageGrading, warnings: list[str], workers: int) -> None:
    total = len(workload.samples)
    introduce(workload.kind.format, total, len(workload.sampled), grading, warnings)
    with (
        progress("Grading", total) as advance,
        contextlib.closing(grading.run(workers)) as outcomes,
    ):
        advance(grading.resumed)
        passed = sum(grading.journal[n].passed for n in grading.journal.numbers(done=True))
        for outcome in outcomes:
            passed += outcome.passed
            advance(1, f"{passed:,} passed")


def _failures(
    workload: ImageWorkload, grading: ImageGrading, summary: dict[str, Any]
) -> Iterator[reporting.Failure]:
    room = reporting.shares(summary["verdicts"])
    for number, sample in enumerate(workload.samples):
        outcome = grading.journal[number]
        if room[verdict := str(outcome.verdict)]:
            room[verdict] -= 1
            text = "(the task's own solution)" if sample.text is None else sample.text
            yield reporting.Failure(number + 1, sample.task_id, verdict, outcome.message, text)
