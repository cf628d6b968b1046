"""The one command of the suite."""

import contextlib
import io
import os
import platform
import sys
import tempfile
from pathlib import Path

import click

from benchmarks import (
    comparing,
    compilers,
    contests,
    grading,
    growth,
    images,
    neighbours,
    per_test,
    reporting,
    rewards,
    rungs,
    scaling,
    sustained,
    workspaces,
)
from benchmarks.context import Context

# Each group of rows, and whether it compares speed with something else, and so is in the chart.
GROUPS = {
    "sustained": (sustained.beside_go_judge, True),
    "c": (per_test.c_tests, True),
    "python": (per_test.python_tests, True),
    "numpy": (per_test.numpy_programs, True),
    "grade": (grading.humaneval, True),
    "reward": (rewards.apps, True),
    "compile": (compilers.compiled_programs, True),
    "compare": (comparing.comparisons, True),
    "workers": (scaling.two_workers, False),
    "shares": (scaling.shared_tests, False),
    "scale": (scaling.ten_times, False),
    "neighbours": (neighbours.noisy, False),
    "growth": (growth.carried, False),
    "clock": (scaling.reported_time, False),
    "cli": (scaling.command_line, False),
    "interactive": (contests.interaction, False),
    "import": (contests.large_package, False),
    "judge0": (contests.judge0_requests, False),
    "workspace": (workspaces.calls, False),
    "snapshot": (workspaces.snapshots, False),
    "idle": (workspaces.idle, False),
    "images": (images.fresh_roots, False),
    "rungs": (rungs.ladder, False),
    "memory": (per_test.idle_memory, False),
}
FILE = click.Path(exists=True, dir_okay=False)


@click.command()
@click.argument("groups", nargs=-1, type=click.Choice(list(GROUPS)))
@click.option("--go-judge", metavar="URL", help="A running go-judge.")
@click.option("--isolate", type=FILE, help="The isolate program.")
@click.option("--validator", type=FILE, help="problemtools' default_validator, built.")
@click.option("--humaneval", type=FILE, help="HumanEval's problems, as .jsonl.gz.")
@click.option("--human-eval-python", type=FILE, help="A Python that has the human-eval package.")
@click.option("--apps", type=FILE, help="APPS problems with their solutions, as .jsonl.gz.")
@click.option("--verl-python", type=FILE, help="A Python that has verl's files and NumPy.")
@click.option("--keys", is_flag=True, help="Turn API keys, and so rate limits, on.")
@click.option("--rounds", default=7, type=click.IntRange(1), show_default=True)
@click.option(
    "--chart", type=click.Path(dir_okay=False, path_type=Path), help="Write an SVG chart."
)
def main(groups, keys, rounds, chart, **peers):
    """Runs nsjudge and its peers on the same work, in turn, and checks every verdict.

    Without GROUPS it runs them all. Exit status 1 means that a row missed its target.
    """
    cores = len(os.sched_getaffinity(0))
    click.echo(f"{cores} cores, Linux {platform.release()}, Python {platform.python_version()}\n")
    table, rows, charted = sys.stdout, [], []
    click.echo(reporting.HEADER)
    # A server prints its log when it stops, which is for tests.
    with contextlib.redirect_stdout(io.StringIO()), contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="nsjudge-benchmark-")))
        context = Context(folder, stack, rounds, keys, peers)
        for measure, is_a_race in (GROUPS[name] for name in groups or GROUPS):
            for row in measure(context):
                click.echo(reporting.line(row), table)
                if row.absent:
                    continue
                rows.append(row)
                if is_a_race and row.unit != "MB":
                    charted.append(row)
    if chart:
        chart.write_text(reporting.chart(charted))
    sys.exit(not all(row.holds for row in rows))


main()
