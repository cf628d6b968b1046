"""nsjudge grade"""

import contextlib
import datetime
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from nsjudge.cli import options
from nsjudge.cli.grading_output import introduce, open_results
from nsjudge.cli.local import open_judge
from nsjudge.cli.output import note, print_json, print_table, printable, progress
from nsjudge.errors import InvalidInput
from nsjudge.evals import in_images
from nsjudge.evals import report as reporting
from nsjudge.evals.catalog import FORMATS
from nsjudge.evals.files import is_read_in_a_folder
from nsjudge.evals.grading import Grading
from nsjudge.evals.in_images import ImageTask
from nsjudge.evals.judges import Judges, LocalBackend
from nsjudge.evals.problems import Selection
from nsjudge.evals.summary import count_of, gaps, short_list, summarise
from nsjudge.evals.workload import Options, Workload
from nsjudge.settings import Settings, load_settings

_DAY = click.DateTime(["%Y-%m-%d"])
_FILE = click.Path(dir_okay=False, path_type=Path)
_SCORE_EVERY_SECONDS = 0.25
_FOR_IMAGES = ("wall_seconds", "add_images", "skip_unrunnable", "logs")
_FOR_PROGRAMS = ("extract", "isolate", "since", "until", "language", "environment", "cpu_seconds")


def _ks(context: click.Context, option: click.Parameter, text: str | None) -> list[int] | None:
    if text is None:
        return None
    words = text.replace(",", " ").split()
    if not words or not all(w.isascii() and w.isdigit() and 0 < int(w[:10]) < 10**9 for w in words):
        raise click.BadParameter("give whole numbers from 1, as in 1,10,100")
    return list(map(int, words))


@click.command()
@click.argument("samples", nargs=-1, type=options.existing_path)
@click.option(
    "--problems",
    multiple=True,
    type=options.existing_path,
    help="The benchmark's file. May be repeated.",
)
@click.option(
    "--format",
    type=click.Choice(sorted([*FORMATS, *in_images.FORMATS]), case_sensitive=False),
    help="By default it is told from the problems.",
)
@click.option(
    "--k",
    "ks",
    callback=_ks,
    metavar="1,10",
    help="[default: 1, 10 and 100, where there are enough samples]",
)
@click.option("--out", type=_FILE, help="Write one line of JSON for each sample.")
@click.option("--report", type=_FILE, help="Write a page of HTML with the scores and the failures.")
@click.option("--extract", is_flag=True, help="The samples are chat replies: take the code out.")
@click.option("--isolate", is_flag=True, help="Run assertions in another jail than the sample.")
@click.option("--references", is_flag=True, help="Grade the benchmark's own solutions.")
@click.option("--field", "code_field", metavar="NAME", help="The field that holds a sample's code.")
@click.option("--tasks", multiple=True, metavar="ID,ID", help="Only these tasks; * matches.")
@click.option("--since", type=_DAY, metavar="YYYY-MM-DD", help="Only tasks from this day on.")
@click.option("--until", type=_DAY, metavar="YYYY-MM-DD", help="Only tasks up to this day.")
@click.option("--skip-unknown", is_flag=True, help="Leave out samples of unknown tasks.")
@click.option("-l", "--language", help="Such as pypy or cpp20, in place of the format's own.")
@click.option("--environment", help="A named set of libraries, for all samples.")
@click.option(
    "--cpu-seconds",
    type=click.FloatRange(0.001, 1e6),
    help="For each test.  [default: the format's]",
)
@click.option("--memory-mb", type=click.IntRange(1, 1 << 20), help="[default: the format's]")
@click.option("--workers", type=click.IntRange(1, 1024), help="[default: one for each core]")
@click.option("--restart", is_flag=True, help="Do not resume an interrupted run.")
@click.option(
    "--wall-seconds",
    type=click.FloatRange(1, 86_400),
    help="For each step of a task in an image.  [default: the task's]",
)
@click.option(
    "--add-images", is_flag=True, help="Pull or build the tasks' images that are missing."
)
@click.option("--skip-unrunnable", is_flag=True, help="Leave out tasks whose image cannot run.")
@click.option(
    "--logs",
    type=click.Path(file_okay=False, path_type=Path),
    help="A folder for what each sample printed in its image.",
)
@options.url
@options.config
@options.as_json
def grade(
    samples: tuple[Path, ...],
    problems: tuple[Path, ...],
    ks: list[int] | None,
    out: Path | None,
    report: Path | None,
    tasks: tuple[str, ...],
    since: datetime.datetime | None,
    until: datetime.datetime | None,
    workers: int | None,
    restart: bool,
    url: str | None,
    config: Path | None,
    as_json: bool,
    **chosen: Any,
) -> None:
    """Grades model samples by the rules of their benchmark, and prints pass@k.

    SAMPLES are files (JSON, JSON Lines, gzip or Parquet) or folders of them. A run that is
    interrupted resumes when the same command is given again.

    \b
      nsjudge grade samples.jsonl --problems HumanEval.jsonl.gz --out results.jsonl
    """
    if not samples and not (chosen["references"] and problems):
        raise click.UsageError("Give a file of SAMPLES, or --references and a file of problems.")
    _check_outputs([path for path in (out, report) if path], [*samples, *problems])
    settings, started_at = load_settings(config, workers=workers), time.monotonic()
    ids = [name.strip() for listed in tasks for name in listed.split(",") if name.strip()]
    is_own_problems = chosen["references"] and not problems
    if kind := _kind_in_images(chosen["format"], samples if is_own_problems else problems):
        from nsjudge.cli.image_grading import grade_in_images

        samples, problems = ((), samples) if is_own_problems else (samples, problems)
        _refuse_options(chosen | {"since": since, "until": until}, _FOR_PROGRAMS, kind.format)
        given = {name: chosen[name] for name in chosen.keys() - {"format", *_FOR_PROGRAMS}}
        summary = grade_in_images(
            kind, samples, problems, ids, settings, url, ks, out, report, restart=restart, **given
        )
        print_json(summary) if as_json else _print_summary(summary)
        return
    _refuse_options(chosen, _FOR_IMAGES, "this benchmark")
    chosen = {name: value for name, value in chosen.items() if name not in _FOR_IMAGES}
    days = [day.date().isoformat() if day else None for day in (since, until)]
    with contextlib.ExitStack() as stack:
        workload = stack.enter_context(Workload(Options(selection=Selection(ids, *days), **chosen)))
        workload.read(samples, problems)
        judges = stack.enter_context(contextlib.closing(_judges(settings, url)))
        grading = stack.enter_context(
            Grading(
                workload,
                judges,
                settings,
                resume=not restart,
                ceilings=settings if url is None else None,
            )
        )
        warned = gaps(workload) + grading.warnings
        introduce(workload.kind.format, len(workload), len(workload.sampled), grading, warned)
        _judge_all(workload, grading, out)
        summary = summarise(workload, grading.tally, ks)
        summary["limits"] |= {
            "cpu_seconds": grading.limits.cpu_seconds,
            "memory_mb": grading.limits.memory_mb,
        }
        summary["warnings"] += grading.warnings
        summary |= {"versions": grading.versions, "resumed": grading.resumed}
        summary["seconds"] = round(time.monotonic() - started_at, 3)
        if report:
            title = short_list([path.name for path in samples or problems])
            page = reporting.page(title, summary, _failures(workload, grading, summary))
            report.write_text(page, "utf-8")
        grading.journal.discard()
    for warning in summary["warnings"]:
        if warning not in warned:
            note(f"warning: {warning}")
    if as_json:
        print_json(summary)
    else:
        _print_summary(summary)


def _kind_in_images(name: str | None, problems: Sequence[Path]) -> type[ImageTask] | None:
    """A pipe can be read only once, so its format must be named."""
    if name is not None or not problems:
        return in_images.FORMATS.get(name or "")
    if not (problems[0].is_file() or problems[0].is_dir()):
        return None
    return next((kind for kind in in_images.FORMATS.values() if kind.recognises(problems[0])), None)


def _refuse_options(chosen: dict[str, Any], names: Sequence[str], benchmark: str) -> None:
    for name in names:
        if chosen[name]:
            raise click.UsageError(f"--{name.replace('_', '-')} does not apply to {benchmark}.")


def _check_outputs(outputs: list[Path], inputs: list[Path]) -> None:
    for number, path in enumerate(outputs):
        others = [*inputs, *outputs[:number]]
        if any(
            path.resolve() == other.resolve()
            or (path.is_file() and other.exists() and path.samefile(other))
            for other in others
        ):
            raise InvalidInput(f"{path} would be overwritten: give the output a file of its own")
        if is_read_in_a_folder(path) and {p.resolve() for p in inputs} & {*path.resolve().parents}:
            raise InvalidInput(f"{path} would be read as input next time: name it results.jsonl")
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise InvalidInput(f"{path} cannot be written: check that its folder exists")


def _judges(settings: Settings, url: str | None) -> Judges:
    if url is None:
        return LocalBackend(settings, open_judge)
    from nsjudge.evals.remote import Remote

    return Remote(url)


def _judge_all(workload: Workload, grading: Grading, out: Path | None) -> None:
    if unanswered := grading.tasks_without_answers():
        with progress("Running the reference solutions, once", len(unanswered)) as advance:
            grading.compute_answers(unanswered, advance)
    with contextlib.ExitStack() as stack:
        advance = stack.enter_context(progress("Grading", len(workload)))
        advance(grading.resumed)
        score_due_at = 0.0

        def count_one() -> None:
            nonlocal score_due_at
            if time.monotonic() < score_due_at:
                advance()
                return
            advance(1, f"pass@1 {grading.tally.pass_at_1():.1%}")
            score_due_at = time.monotonic() + _SCORE_EVERY_SECONDS

        file = stack.enter_context(open_results(out)) if out else None
        for number, outcome in stack.enter_context(contextlib.closing(grading.outcomes(count_one))):
            if file:
                file.write(grading.line(number, outcome))


def _failures(
    workload: Workload, grading: Grading, summary: dict[str, Any]
) -> Iterator[reporting.Failure]:
    room = reporting.shares(summary["verdicts"])
    for number in range(len(workload)):
        outcome = grading.journal[number]
        if room[verdict := str(outcome.verdict)]:
            room[verdict] -= 1
            sample = workload.sample(number)
            code = grading.program(sample)
            yield reporting.Failure(number + 1, sample.task_id, verdict, outcome.message, code)


def _print_summary(summary: dict[str, Any]) -> None:
    groups = {"plus" if "base" in summary else "": summary, "base": summary.get("base", {})}
    rows = [
        [f"{name} {label}".strip(), f"{scores[name]:.2%}", f"{low:.1%} to {high:.1%}"]
        for label, scores in (groups | summary.get("by_language", {})).items()
        for name, (low, high) in scores.get("confidence_intervals", {}).items()
    ]
    click.echo()
    print_table(["", "Score", "95% interval"], rows, right=[1])
    click.echo()
    counts = [[verdict, f"{count:,}"] for verdict, count in summary["verdicts"].items()]
    print_table(["Verdict", "Samples"], counts, right=[1], verdicts=[0])
    if "isolated_tasks" in summary:
        tasks, shared = count_of(summary["tasks"], "task"), summary["tasks_not_isolated"]
        exceptions = f"; not those of {short_list(shared)}" if shared else ""
        isolated = f"\nThe tests of {summary['isolated_tasks']:,} of {tasks} were isolated"
        click.echo(printable(isolated + exceptions))
    if "mean_reward" in summary:
        click.echo(f"\nThe mean reward is {summary['mean_reward']:.4g}")
    if "resolved_ids" in summary:
        count, total = len(summary["resolved_ids"]), summary["tasks_in_benchmark"]
        click.echo(f"\nResolved {count:,} of {count_of(total, 'instance')} ({count / total:.2%})")
    if failing := summary.get("failing_references"):
        click.echo(printable(f"\nReference solutions that fail: {', '.join(failing)}"))
