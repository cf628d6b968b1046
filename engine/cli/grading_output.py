"""What `nsjudge grade` prints and writes alike for programs and for tasks in images."""

import gzip
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from nsjudge.cli.output import note
from nsjudge.evals.summary import count_of


class _Grading(Protocol):
    resumed: int
    # Our own comes first.
    versions: dict[str, str]


def introduce(
    format_name: str, samples: int, tasks: int, grading: _Grading, warnings: Sequence[str]
) -> None:
    """Says what is about to be graded."""
    used = ", ".join(f"{name} {version}" for name, version in list(grading.versions.items())[1:])
    counts = f"{count_of(samples, 'sample')} of {count_of(tasks, 'task')}"
    note(f"Grading {counts} as {format_name}{f', with {used}' if used else ''}")
    if grading.resumed:
        note(f"Resuming after {count_of(grading.resumed, 'sample')}")
    for warning in warnings:
        note(f"warning: {warning}")


def open_results(path: Path) -> io.BufferedIOBase:
    """Opens the file of `--out`."""
    return gzip.open(path, "wb") if path.suffix == ".gz" else path.open("wb")
