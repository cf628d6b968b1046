"""One page of HTML about a run, which needs nothing but itself."""

import base64
import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

from nsjudge.evals.summary import count_of

MAX_FAILURES = 1000
MAX_CODE_CHARACTERS = 8000
# Escaping can make text six times as long, so the total has a limit of its own.
MAX_FAILURES_CHARACTERS = 4_000_000
_EVIDENCE = {
    "in_process": "assertions, in the sample's own process",
    "isolated": "assertions, in another jail than the sample",
    "in_image": "the task's own, in the jail that the sample has changed",
    "compared_outside": "compared outside the sample's process",
}


class Failure(NamedTuple):
    """A sample that failed, as the report shows it."""

    # From 1, as the lines of `--out`.
    number: int
    task_id: str
    verdict: str
    message: str
    code: str


def shares(verdicts: dict[str, int]) -> Counter[str]:
    """Chooses how many failures of each kind to show, so that no kind crowds out the rest."""
    room, shown = MAX_FAILURES, Counter[str]()
    kinds = sorted((count, name) for name, count in verdicts.items() if name != "accepted")
    for left, (count, name) in zip(range(len(kinds), 0, -1), kinds, strict=True):
        shown[name] = min(count, room // left)
        room -= shown[name]
    return shown


def page(title: str, summary: dict[str, Any], failures: Iterable[Failure]) -> str:
    """Returns the report's HTML."""
    style = Path(__file__).with_name("report.css").read_text()
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    counts = f"{count_of(summary['samples'], 'sample')} of {count_of(summary['tasks'], 'task')}"
    parts = [
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">',
        '<meta http-equiv="Content-Security-Policy" '
        f"content=\"default-src 'none'; style-src 'sha256-{digest}'\">",
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{_text(title)}</title><style>{style}</style>",
        f'<h1>{_text(title)}</h1><p class="quiet">{_text(summary["format"])} · {counts}</p>',
        *(f'<p class="warning">{_text(warning)}</p>' for warning in summary["warnings"]),
        *_scores(summary),
        *_verdicts(summary),
        *_failures(summary["verdicts"], failures),
        *_conditions(summary),
    ]
    return "\n".join(parts) + "\n</html>\n"


def _text(value: object, most_characters: int = 1000) -> str:
    text = str(value)
    text = text if len(text) <= most_characters else text[:most_characters] + "\n… cut"
    return escape(text).replace("\0", "␀").encode(errors="replace").decode()


def _words(verdict: str) -> str:
    return _text(verdict.replace("_", " ").capitalize())


def _scores(summary: dict[str, Any]) -> Iterator[str]:
    groups = {"plus" if "base" in summary else "": summary, "base": summary.get("base", {})}
    yield '<dl class="scores">'
    for label, scores in (groups | summary.get("by_language", {})).items():
        for name, (low, high) in scores.get("confidence_intervals", {}).items():
            yield (
                f"<div><dt>{_text(name)} {_text(label)}</dt><dd><b>{scores[name]:.1%}</b>"
                f'<span class="quiet">95%: {low:.1%} to {high:.1%}</span></dd></div>'
            )
    yield "</dl>"


def _verdicts(summary: dict[str, Any]) -> Iterator[str]:
    total = summary["samples"]
    yield '<h2>Verdicts</h2><table class="verdicts">'
    for verdict, count in summary["verdicts"].items():
        is_pass = verdict == "accepted"
        name = _words(verdict) if is_pass else f'<a href="#{_text(verdict)}">{_words(verdict)}</a>'
        yield (
            f'<tr><th scope="row">{name}<td>{count:,}<td>{count / total:.1%}<td>'
            f'<svg aria-hidden="true" class="{"pass" if is_pass else "fail"}">'
            f'<rect width="{max(count / total, 0.004):.2%}" height="100%" rx="2"/></svg>'
        )
    yield "</table>"


def _failures(verdicts: dict[str, int], failures: Iterable[Failure]) -> Iterator[str]:
    by_kind: dict[str, list[str]] = {name: [] for name in verdicts if name != "accepted"}
    room = MAX_FAILURES_CHARACTERS
    for failure in failures:
        item = (
            f"<details><summary><b>{_text(failure.task_id, 100)}</b> "
            f'<span class="quiet">sample {failure.number}</span> '
            f'<code>{_text(failure.message)}</code></summary><pre tabindex="0">\n'
            f"{_text(failure.code.strip(chr(10)), MAX_CODE_CHARACTERS)}</pre></details>"
        )
        if (room := room - len(item)) < 0:
            break
        by_kind[failure.verdict].append(item)
    for verdict, items in by_kind.items():
        count = f'<span class="quiet">{verdicts[verdict]:,}</span>'
        yield f'<h2 id="{_text(verdict)}">{_words(verdict)} {count}</h2>'
        yield from items
        if more := verdicts[verdict] - len(items):
            yield f'<p class="quiet">And {more:,} more. <code>--out</code> writes them all.</p>'


def _conditions(summary: dict[str, Any]) -> Iterator[str]:
    limits = summary["limits"]
    allowed = "{cpu_seconds:g} s of CPU time and {memory_mb} MB for each test"
    if "wall_seconds" in limits:
        allowed = "at most {wall_seconds:g} s and {memory_mb} MB for each sample"
    rows = {
        "Limits": allowed.format(**limits),
        "Tests": _EVIDENCE[summary["evidence"]],
        "Versions": ", ".join(f"{name} {version}" for name, version in summary["versions"].items()),
    }
    if shared := summary.get("tasks_not_isolated"):
        rows["Tests"] = f"isolated for {count_of(summary['isolated_tasks'], 'task')}"
        rows["Not isolated"] = ", ".join(shared)
    yield '<h2>Conditions</h2><table class="conditions">'
    yield from (f'<tr><th scope="row">{name}<td>{_text(text)}' for name, text in rows.items())
    yield "</table>"
