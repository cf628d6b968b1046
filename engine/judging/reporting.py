"""Makes the result of a test, keeping as much of its output as the submission has room for."""

import codecs
import stat
from collections.abc import Sequence

import msgspec
from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from nsjudge.checking import Finding
from nsjudge.judging import verdicts
from nsjudge.judging.build import matching_entries
from nsjudge.judging.execution import Execution
from nsjudge.records import Test, TestResult, Verdict, data
from nsjudge.sandbox import Capture
from nsjudge.scoring.marks import tidy

_MOST_FILES = 256
# More than a total has, so that what is rounded here does not show there.
_DIGITS = 15


def _score(test: Test, max_score: float, verdict: Verdict, given: float | None) -> float | None:
    if verdict == Verdict.JUDGE_ERROR:
        return None
    if verdict.is_failure:
        return test.failure_points
    return tidy(max_score * (verdict == Verdict.ACCEPTED) if given is None else given, _DIGITS)


def _stated(test: Test, max_score: float) -> float | None:
    return None if test.checker_score == "unbounded" else tidy(max_score, _DIGITS)


class Reporter:
    def __init__(self, keep_bytes: int, total_bytes: int, collect: Sequence[str]) -> None:
        self.keep_bytes = keep_bytes
        self._room_bytes = total_bytes
        self._collect = collect

    def take_room(self, size_bytes: int) -> bool:
        fits = size_bytes <= self._room_bytes
        self._room_bytes -= size_bytes * fits
        return fits

    def result(
        self, test: Test, max_score: float, finding: Finding, execution: Execution | None = None
    ) -> TestResult:
        verdict = finding.verdict
        result = TestResult(
            name=test.name or "",
            hidden=test.hidden,
            verdict=verdict,
            score=_score(test, max_score, verdict, finding.score),
            max_score=_stated(test, max_score),
            message=finding.message,
            judge_message=finding.judge_message or UNSET,
            difference=finding.difference or UNSET,
        )
        if execution is not None:
            outcome = execution.outcome
            result.cpu_seconds = round(outcome.cpu_seconds, 6)
            result.wall_seconds = round(outcome.wall_seconds, 6)
            result.memory_mb = verdicts.megabytes(outcome.memory_bytes)
            result.exit_code = outcome.exit_code
            result.signal = verdicts.signal_name(outcome.signal) if outcome.signal else None
            result.stdout, result.stdout_base64 = self._kept(execution.stdout, result)
            result.stderr, result.stderr_base64 = self._kept(execution.stderr, result)
            if self._collect:
                self._collect_files(execution, result)
        return result

    def repeated(
        self, test: Test, max_score: float, first: TestResult, *, keeps_score: bool
    ) -> TestResult:
        """The result of a test that shares the run of an earlier one."""
        given = first.score if keeps_score and not first.verdict.is_failure else None
        result = replace(
            first,
            name=test.name or "",
            hidden=test.hidden,
            score=_score(test, max_score, first.verdict, given),
            max_score=_stated(test, max_score),
        )
        if not self.take_room(len(msgspec.json.encode(result))):
            emptied = replace(result, stdout="", stderr="", truncated=True)
            return replace(emptied, stdout_base64=UNSET, stderr_base64=UNSET, files=UNSET)
        return result

    def _kept(self, capture: Capture, result: TestResult) -> tuple[str, str | UnsetType]:
        if not capture.size_bytes:
            return "", UNSET
        head = capture.head(min(self.keep_bytes, self._room_bytes))
        self.take_room(len(head))
        is_cut = len(head) < capture.size_bytes
        result.truncated |= is_cut
        try:  # A cut in the middle of a character drops that character.
            return codecs.utf_8_decode(head, "strict", not is_cut)[0], UNSET
        except UnicodeDecodeError:
            return head.decode(errors="replace"), data.base64(head)

    def _collect_files(self, execution: Execution, result: TestResult) -> None:
        """A file comes whole or not at all."""
        result.files = {}
        for path, status in matching_entries(execution.jail, self._collect):
            if not stat.S_ISREG(status.st_mode):
                continue
            if len(result.files) >= _MOST_FILES or not self.take_room(status.st_size + len(path)):
                result.truncated = True
            elif (content := execution.jail.read(path, status.st_size)) is not None:
                result.files[path] = data.to_json(content)
