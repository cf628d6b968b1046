"""Makes the result of a test, keeping as much of its output as the submission has room for."""

import codecs
import stat
from collections.abc import Sequence

from msgspec import UNSET, UnsetType

from nsjudge.checking import Finding
from nsjudge.judging import verdicts
from nsjudge.judging.build import matching_entries
from nsjudge.judging.execution import Execution
from nsjudge.records import Test, TestResult, Verdict, data
from nsjudge.sandbox import Capture
from nsjudge.scoring.marks import tidy

_MOST_FILES = 256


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
        earned = (
            max_score * (finding.verdict == Verdict.ACCEPTED)
            if finding.score is None
            else finding.score
        )
        result = TestResult(
            name=test.name or "",
            hidden=test.hidden,
            verdict=finding.verdict,
            score=None if finding.verdict == Verdict.JUDGE_ERROR else tidy(earned),
            max_score=tidy(max_score),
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
