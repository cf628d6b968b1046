"""Fuel: the count of a WebAssembly program's instructions, which its host reports when it ends.

The host is told the limit and a descriptor by two variables. It writes one line there, of the fuel
used and a word for the ending. The program can reach neither the variables nor the descriptor.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from nsjudge.checking import Finding
from nsjudge.records import Limits, Verdict
from nsjudge.sandbox import Capture, Command, Stream

LIMIT_VARIABLE = "NSJUDGE_FUEL"
_DESCRIPTOR_VARIABLE = "NSJUDGE_FUEL_FD"
_REPORT = re.compile(rb"(\d{1,19}) (ended|fuel|memory|stack|failed)\n")
_REPORT_BYTES = 64


class FuelReport(NamedTuple):
    """`used` is None if the run was killed before its host could tell."""

    used: int | None = None
    ending: str | None = None


class Gauge:
    """Takes the report of one run."""

    def __init__(self) -> None:
        self._capture = Capture(_REPORT_BYTES)

    def fit(self, command: Command, streams: Sequence[Stream]) -> tuple[Command, list[Stream]]:
        """Returns the command and the streams with which the host reports here."""
        variables = {**command.variables, _DESCRIPTOR_VARIABLE: str(len(streams))}
        return replace(command, variables=variables), [*streams, self._capture]

    def read(self) -> FuelReport:
        """Returns the report, once the run has ended."""
        match = _REPORT.fullmatch(self._capture.head(_REPORT_BYTES))
        return FuelReport(int(match[1]), match[2].decode()) if match else FuelReport()


def joined(
    reports: Sequence[FuelReport | None], combine: Callable[[list[int]], int]
) -> FuelReport | None:
    """Returns the fuel of several runs as one figure, or None unless each has its own."""
    figures = [report.used for report in reports if report and report.used is not None]
    return FuelReport(combine(figures)) if len(figures) == len(reports) else None


def exceeded(limits: Limits) -> Finding:
    """Returns the finding for too much fuel."""
    amount = f"{limits.fuel:,}" if limits.fuel else "the most"
    return Finding(Verdict.TIME_LIMIT_EXCEEDED, f"used more than {amount} fuel")


def of_ending(report: FuelReport, limits: Limits, usual: Finding | None) -> Finding | None:
    """Returns the verdict of a run, given the `usual` one that its outcome alone would get."""
    verdict = usual.verdict if usual else None
    if verdict in (Verdict.FORBIDDEN_SYSCALL, Verdict.OUTPUT_LIMIT_EXCEEDED):
        return usual
    if report.ending == "fuel":
        return exceeded(limits)
    if report.ending in ("memory", "stack"):
        return Finding(Verdict.MEMORY_LIMIT_EXCEEDED, f"ran out of {report.ending}")
    if usual and verdict == Verdict.TIME_LIMIT_EXCEEDED and limits.fuel:
        return replace(usual, message=f"{usual.message} (the backstop of its fuel)")
    return usual
