"""Gives a test that is just over its CPU time limit more chances, since timings vary."""

from collections.abc import Callable

from msgspec import UNSET
from msgspec.structs import replace

from nsjudge.checking import Finding
from nsjudge.execution import verdicts
from nsjudge.judging.context import TestContext
from nsjudge.records import Test, TestResult, Verdict
from nsjudge.records.limits import as_partial


def run_fairly(
    context: TestContext, test: Test, run: Callable[[Test], list[TestResult]]
) -> list[TestResult]:
    """Lets the test run past its limit by near_limit_percent, and again if it ends in that margin.

    The first run that is within the limit counts, or else the fastest.
    """
    settings, limits = context.services.settings, context.plan.limits_of(test)
    # A suite's cases share one run, and each has its own verdict. Fuel does not vary.
    if not settings.near_limit_percent or test.suite or limits.fuel:
        return run(test)
    most_seconds = limits.cpu_seconds * (1 + settings.near_limit_percent / 100)
    lenient = replace(test, limits=as_partial(replace(limits, cpu_seconds=most_seconds)))
    runs = run(lenient)
    is_near = limits.cpu_seconds < _seconds(runs[0]) <= most_seconds
    for _ in range(settings.near_limit_reruns if is_near else 0):
        runs += run(lenient)
        if _seconds(runs[-1]) <= limits.cpu_seconds:
            break
    best = min(runs, key=_seconds)
    notes = [best.judge_message] if best.judge_message else []
    if len(runs) > 1:
        notes.append(f"its runs took {', '.join(f'{_seconds(each):.3f}' for each in runs)} s")
    if _seconds(best) > limits.cpu_seconds:
        finding = verdicts.cpu_exceeded(limits)
        if is_near:
            over = _seconds(best) / limits.cpu_seconds - 1
            said = f"{finding.message}: {_seconds(best):.3f} s, which is {over:.1%} more"
            finding = Finding(Verdict.TIME_LIMIT_EXCEEDED, said)
            notes.append(f"with more time it is {best.verdict}")
        late = context.results.result(test, finding)
        best = replace(
            best, verdict=late.verdict, score=late.score, message=late.message, difference=UNSET
        )
    best.limits = limits if test.limits else UNSET
    best.judge_message = "; ".join(notes) or UNSET
    return [best]


def _seconds(result: TestResult) -> float:
    return result.cpu_seconds or 0
