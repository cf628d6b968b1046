"""How checker programs and interactors are called, and what their answers mean."""

import math
import re
from collections.abc import Callable

from msgspec import Struct

from nsjudge.checking.finding import Finding, shorten
from nsjudge.records import Checker, Verdict

FEEDBACK = "feedback"
NEXT_PASS = f"{FEEDBACK}/nextpass.in"
_MESSAGE_CHARACTERS = 2000
_KATTIS_ACCEPTED, _KATTIS_REJECTED = 42, 43
_TESTLIB_REJECTED = (1, 2, 4, 8)
_TESTLIB_POINTS = 7
_CMS_STOCK_TEXTS = {
    "translate:success": "Output is correct",
    "translate:wrong": "Output isn't correct",
    "translate:partial": "Output is partially correct",
}


class Answer(Struct):
    """What a checker program that ended by itself left behind."""

    exit_code: int
    stdout: bytes
    stderr: bytes
    read_file: Callable[[str], bytes | None]


class BadAnswer(Exception):
    """The checker program broke its protocol."""


def checker_arguments(protocol: str, input_: str, output: str, answer: str) -> list[str]:
    """A Kattis validator reads the output on stdin."""
    if protocol == "kattis":
        return [input_, answer, f"{FEEDBACK}/"]
    return [input_, output, answer] if protocol == "testlib" else [input_, answer, output]


def interactor_arguments(protocol: str, input_: str, output: str, answer: str) -> list[str]:
    """A CMS manager reads the input on stdin, and talks to the solution over these two paths."""
    if protocol == "cms":
        return ["/dev/fd/3", "/dev/fd/4"]
    return checker_arguments(protocol, input_, output, answer)


def interpret(checker: Checker, answer: Answer, points: float) -> Finding:
    reader = {"testlib": _testlib, "kattis": _kattis, "cms": _cms}[checker.protocol]
    return reader(checker, answer, points)


def _text(content: bytes | None) -> str | None:
    return shorten((content or b"").decode(errors="replace").strip(), _MESSAGE_CHARACTERS) or None


def _number(text: str | None, what: str) -> float:
    try:
        if math.isfinite(number := float(text or "")):
            return number
    except ValueError:
        pass
    raise BadAnswer(f"gave {what} that is not a number")


def _scored(
    number: float, scale: str, points: float, message: str | None, judge_message: str | None = None
) -> Finding:
    if scale == "unbounded":
        return Finding(Verdict.ACCEPTED, message, number, judge_message)
    full = {"points": points, "fraction": 1, "percent": 100}[scale]
    if not 0 <= number <= full * (1 + 1e-9):
        raise BadAnswer(f"gave a score of {number:g}, outside 0 to {full:g} (see score_scale)")
    if number >= full * (1 - 1e-9):
        return Finding(Verdict.ACCEPTED, message, None, judge_message)
    verdict = Verdict.PARTIALLY_ACCEPTED if number else Verdict.WRONG_ANSWER
    return Finding(verdict, message, points * number / full, judge_message)


def _testlib(checker: Checker, answer: Answer, points: float) -> Finding:
    message = _text(answer.stderr)
    # Its exit status for this collides with the others, so the words decide.
    if partial := re.match(r"partially correct \((\d+)\)", message or ""):
        return _scored(int(partial[1]), "percent", points, message)
    if answer.exit_code == 0:
        return Finding(Verdict.ACCEPTED, message)
    if answer.exit_code in _TESTLIB_REJECTED:
        return Finding(Verdict.WRONG_ANSWER, message)
    if answer.exit_code == _TESTLIB_POINTS:
        given = re.match(r"(?:points )?(\S+)", message or "")
        return _scored(_number(given and given[1], "points"), checker.score_scale, points, message)
    raise BadAnswer(f"failed with exit code {answer.exit_code}")


def _kattis(checker: Checker, answer: Answer, points: float) -> Finding:
    if answer.exit_code not in (_KATTIS_ACCEPTED, _KATTIS_REJECTED):
        raise BadAnswer(f"ended with exit code {answer.exit_code}, not 42 or 43")
    message, judge_message, score, multiplier = (
        _text(answer.read_file(f"{FEEDBACK}/{name}.txt"))
        for name in ("teammessage", "judgemessage", "score", "score_multiplier")
    )
    if answer.exit_code == _KATTIS_REJECTED:
        if score or multiplier:
            raise BadAnswer("gave a score to an output that it rejected")
        return Finding(Verdict.WRONG_ANSWER, message, None, judge_message)
    if score and multiplier:
        raise BadAnswer("wrote both score.txt and score_multiplier.txt")
    if checker.score_scale == "unbounded" and not score:
        raise BadAnswer("wrote no score.txt")
    if not score and not multiplier:
        return Finding(Verdict.ACCEPTED, message, None, judge_message)
    scale = checker.score_scale if score else "fraction"
    scored = _scored(_number(score or multiplier, "a score"), scale, points, message, judge_message)
    # Here an output can be accepted and still be worth nothing.
    verdict = Verdict.ACCEPTED if scored.verdict.is_pass else Verdict.PARTIALLY_ACCEPTED
    return Finding(verdict, message, scored.score, judge_message)


def _cms(checker: Checker, answer: Answer, points: float) -> Finding:
    if answer.exit_code != 0:
        raise BadAnswer(f"failed with exit code {answer.exit_code}")
    first, *rest = (_text(answer.stderr) or "").split("\n")
    notes = [line.partition(":")[2].strip() for line in rest if line.startswith("ADMIN_MESSAGE:")]
    outcome = _number((_text(answer.stdout) or "").partition("\n")[0], "an outcome")
    message = _CMS_STOCK_TEXTS.get(first.strip(), first.strip()) or None
    return _scored(outcome, "fraction", points, message, "\n".join(notes) or None)
