"""How the marks of a group's members become the group's own."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from nsjudge.records import Group, Verdict


class Mark(NamedTuple):
    verdict: Verdict
    score: float
    max_score: float


# Runs a group's own grader on its members' marks, and gives a verdict and a score.
Grader = Callable[[Group, Sequence[Mark]], tuple[Verdict, float]]

_AGGREGATES: dict[str, Callable[[Sequence[float]], float]] = {
    "sum": math.fsum,
    "all": math.fsum,
    "product": math.fsum,
    "min": min,
    "max": max,
    "average": lambda numbers: math.fsum(numbers) / len(numbers),
}


def tidy(score: float) -> float:
    """Thirds of a hundred should come to 100, and print so."""
    rounded = round(score, 9)
    return int(rounded) if rounded == int(rounded) else rounded


def combine(group: Group, marks: Sequence[Mark], grader: Grader | None) -> Mark:
    if not marks:
        return Mark(Verdict.COMPLETED, 0, 0)
    full = _AGGREGATES[group.scoring]([mark.max_score for mark in marks])
    max_score = full if group.points is None else group.points
    verdict = first_failure(marks)
    if verdict in (Verdict.JUDGE_ERROR, Verdict.SKIPPED):
        return Mark(verdict, 0, max_score)
    if group.grader and grader:
        return Mark(*grader(group, [m for m in marks if m.verdict != Verdict.SKIPPED]), max_score)
    if group.scoring == "all":
        score = max_score * all(mark.verdict.is_pass for mark in marks)
    elif group.scoring == "product":
        score = max_score * math.prod(map(_fraction, marks))
    elif group.points is None:
        score = _AGGREGATES[group.scoring]([mark.score for mark in marks])
    elif group.scoring == "sum" and full:
        score = max_score * math.fsum(mark.score for mark in marks) / full
    else:
        aggregate = _AGGREGATES["average" if group.scoring == "sum" else group.scoring]
        score = max_score * aggregate([_fraction(mark) for mark in marks])
    return Mark(verdict, score, max_score)


def _fraction(mark: Mark) -> float:
    return mark.score / mark.max_score if mark.max_score else float(mark.verdict.is_pass)


def first_failure(marks: Sequence[Mark]) -> Verdict:
    verdicts = dict.fromkeys(mark.verdict for mark in marks)
    if Verdict.JUDGE_ERROR in verdicts:
        return Verdict.JUDGE_ERROR
    if failure := next((verdict for verdict in verdicts if verdict.is_failure), None):
        return failure
    if Verdict.SKIPPED in verdicts:
        return Verdict.SKIPPED if len(verdicts) == 1 else Verdict.PARTIALLY_ACCEPTED
    order = (Verdict.PARTIALLY_ACCEPTED, Verdict.ACCEPTED)
    return next((verdict for verdict in order if verdict in verdicts), Verdict.COMPLETED)
