"""Counts outcomes, and makes of them the object that `nsjudge grade --json` prints."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from nsjudge.evals import scores
from nsjudge.evals.task import Outcome
from nsjudge.evals.workload import Workload

USUAL_KS = (1, 10, 100)


class Tally:
    """By task."""

    def __init__(self) -> None:
        self.samples: Counter[str] = Counter()
        self.passed: Counter[str] = Counter()
        self.passed_base: Counter[str] = Counter()
        self.verdicts: Counter[str] = Counter()
        # With `--isolate`, for each task whose tests have run.
        self.is_isolated: dict[str, bool] = {}

    def add(self, task_id: str, outcome: Outcome) -> None:
        """Counts one sample's outcome."""
        self.samples[task_id] += 1
        self.passed[task_id] += outcome.passed
        self.verdicts[str(outcome.verdict)] += 1
        if outcome.passed_base is not None:
            self.passed_base[task_id] += outcome.passed_base
        if outcome.is_isolated is not None:
            self.is_isolated[task_id] = self.is_isolated.get(task_id, True) and outcome.is_isolated

    def pass_at_1(self) -> float:
        """Returns pass@1 over the samples counted so far."""
        return scores.mean([self.passed[task] / count for task, count in self.samples.items()])


def short_list(names: Sequence[str]) -> str:
    """Lists the first five names, and says how many more there are."""
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")


def count_of(count: int, noun: str) -> str:
    """Returns a count with its noun, such as "1 task" or "1,200 tasks"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def missing_tasks(workload: Workload) -> list[str]:
    """Lists the selected tasks that have no sample."""
    return [task for task in workload.problems.entries if task not in workload.sampled]


def gaps(workload: Workload) -> list[str]:
    """Says in sentences what the score leaves out."""
    said = []
    if missing := missing_tasks(workload):
        what = "reference solution" if workload.options.references else "samples"
        said.append(
            f"the score is over {len(workload.sampled):,} of {len(workload.problems.entries):,} "
            f"tasks; no {what} for {short_list(missing)}"
        )
    if workload.unknown:
        samples = count_of(workload.unknown.total(), "sample")
        said.append(f"left out {samples} of unknown tasks: {short_list(list(workload.unknown))}")
    if untested := workload.problems.without_tests:
        said.append(
            f"left out {count_of(len(untested), 'task')} without tests: {short_list(untested)}"
        )
    caveats = {task: workload.problems.entries[task].caveat for task in workload.sampled}
    for caveat in sorted({*filter(None, caveats.values())}):
        tasks = [task for task in caveats if caveats[task] == caveat]
        said.append(f"{count_of(len(tasks), 'task')} with {caveat}: {short_list(tasks)}")
    return said


def _isolation(workload: Workload, tally: Tally) -> dict[str, Any]:
    """A task is in neither count if no sample of it got as far as its tests."""
    shared = [task for task in workload.sampled if tally.is_isolated.get(task) is False]
    isolated = sum(tally.is_isolated.values())
    evidence = {"evidence": "isolated"} if isolated and not shared else {}
    return {"isolated_tasks": isolated, "tasks_not_isolated": shared} | evidence


def scores_of(
    samples: Mapping[str, int], passed: Counter[str], ks: Sequence[int]
) -> dict[str, Any]:
    """A k is null unless every task has that many samples."""
    by_task = {
        f"pass@{k}": [scores.pass_at(k, count, passed[task]) for task, count in samples.items()]
        for k in ks
        if k <= min(samples.values())
    }
    figures = {name: round(scores.mean(each), 12) for name, each in by_task.items()}
    intervals = {n: [round(end, 6) for end in scores.interval(each)] for n, each in by_task.items()}
    return {f"pass@{k}": None for k in ks} | figures | {"confidence_intervals": intervals}


def summarise(workload: Workload, tally: Tally, ks: Sequence[int] | None) -> dict[str, Any]:
    """Returns a run's scores and counts, as `--json` prints them."""
    entries = workload.problems.entries
    samples = {task: tally.samples[task] for task in workload.sampled}
    fewest = min(samples.values())
    ks = sorted({1, *(ks or [k for k in USUAL_KS if k <= max(samples.values())])})
    summary = {"format": workload.kind.format} | scores_of(samples, tally.passed, ks)
    if tally.passed_base:
        summary["base"] = scores_of(samples, tally.passed_base, ks)
    if len(languages := sorted({entries[task].language for task in samples})) > 1:
        summary["by_language"] = {
            name: scores_of(
                {t: n for t, n in samples.items() if entries[t].language == name}, tally.passed, ks
            )
            for name in languages
        }
    if workload.options.references:
        summary["failing_references"] = [t for t, n in samples.items() if tally.passed[t] < n]
    short = [
        f"pass@{k} needs {k} samples of each task, and {min(samples, key=samples.__getitem__)} "
        f"has {fewest}"
        for k in ks
        if k > fewest
    ]
    options, used = workload.options, [entries[task] for task in samples]
    summary |= {
        "samples": len(workload),
        "passed": tally.passed.total(),
        "tasks": len(samples),
        "verdicts": dict(sorted(tally.verdicts.items(), key=lambda pair: (-pair[1], pair[0]))),
        "missing_tasks": missing_tasks(workload),
        "unknown_tasks": dict(workload.unknown),
        "unselected_samples": workload.unselected_samples,
        "warnings": gaps(workload) + short,
        "evidence": workload.kind.evidence,
        "limits": {
            "cpu_seconds": options.cpu_seconds or max(entry.cpu_seconds for entry in used),
            "memory_mb": options.memory_mb or max(entry.memory_mb for entry in used),
        },
    }
    return summary | _isolation(workload, tally) if workload.isolates else summary
