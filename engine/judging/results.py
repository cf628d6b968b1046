"""Makes the result of a test, keeping as much of its output as the submission has room for."""

import contextlib
from collections.abc import Iterator, Mapping

import msgspec
from msgspec import UNSET, Struct
from msgspec.structs import replace

from nsjudge.checking import Finding
from nsjudge.execution import Execution, stderr
from nsjudge.execution.output import KeptStream, describe_run, keep_stream
from nsjudge.execution.steps import matching_files
from nsjudge.records import Test, TestResult, Verdict, data
from nsjudge.records.plan import Plan, max_score
from nsjudge.sandbox import Capture
from nsjudge.scoring.marks import tidy

_MOST_FILES = 256
# More than a total has, so that what is rounded here does not show there.
_DIGITS = 15


def _score(test: Test, points: float, verdict: Verdict, given: float | None) -> float | None:
    if verdict == Verdict.JUDGE_ERROR:
        return None
    if verdict.is_failure:
        return test.failure_points
    if given is None:
        given = points if verdict == Verdict.ACCEPTED else 0
    return tidy(given, _DIGITS)


def _stated_max_score(test: Test, points: float) -> float | None:
    return None if test.checker_score == "unbounded" else tidy(points, _DIGITS)


class Spending(Struct):
    """What one test did with the room that it was given.

    With any room from `needed_bytes` to `given_bytes`, its result would have been the same.
    """

    given_bytes: int
    needed_bytes: int = 0
    spent_bytes: int = 0


class ResultBuilder:
    """`room_bytes` is for the output, files and returned values of all the tests together."""

    def __init__(self, plan: Plan, room_bytes: int) -> None:
        self.keep_bytes = plan.submission.keep_output_kb * 1024
        self._plan, self.room_bytes = plan, room_bytes
        self._trial: Spending | None = None

    def stderr_capture(self) -> Capture:
        """Returns a capture for stderr. The verdict must not depend on how much a result keeps."""
        return Capture(max(self.keep_bytes, stderr.HEAD_BYTES))

    def joined(self, streams: Mapping[str, Capture]) -> Capture:
        """Returns the streams of several runs as one. Each that is not empty has its heading."""
        whole = self.stderr_capture()
        for heading, stream in streams.items():
            if stream.size_bytes:
                gap = "\n" if whole.tail[-1:] not in (b"", b"\n") else ""
                head = stream.head(max(self.keep_bytes, stderr.HEAD_BYTES))
                unkept_bytes = stream.size_bytes - len(head)
                end = stream.tail[-unkept_bytes:] if unkept_bytes else b""
                whole.add(f"{gap}[{heading}]\n".encode() + head + end)
        return whole

    def add_transcript(self, result: TestResult, transcript: Capture) -> None:
        """Gives a result as much of the transcript as there is room for."""
        kept = self._kept(transcript)
        result.transcript = kept.text
        result.truncated |= kept.is_cut

    def take_room(self, size_bytes: int) -> bool:
        """Takes that much of the room, if there is so much left."""
        if size_bytes > self.room_bytes:
            return False
        self._spend(size_bytes, size_bytes)
        return True

    def _spend(self, needed_bytes: int, spent_bytes: int) -> None:
        if (trial := self._trial) and needed_bytes:
            trial.needed_bytes = max(trial.needed_bytes, trial.spent_bytes + needed_bytes)
            trial.spent_bytes += spent_bytes
        self.room_bytes = max(self.room_bytes - spent_bytes, 0)

    @contextlib.contextmanager
    def trial(self, room_bytes: int) -> Iterator[Spending]:
        """Gives a test that runs before its turn a room of its own, and notes what it spends."""
        real_bytes, self.room_bytes = self.room_bytes, room_bytes
        self._trial = Spending(room_bytes)
        try:
            yield self._trial
        finally:
            self.room_bytes, self._trial = real_bytes, None

    def settle(self, trial: Spending) -> bool:
        """Spends what a trial did, if the test would keep the same with the room that is left."""
        if not trial.needed_bytes <= self.room_bytes <= trial.given_bytes:
            return False
        self._spend(trial.needed_bytes, trial.spent_bytes)
        return True

    def result(
        self, test: Test, finding: Finding, execution: Execution | None = None, *, cases: int = 1
    ) -> TestResult:
        """Returns the result of a test, or of one of the `cases` that share its points."""
        if execution is not None:
            finding = execution.explained(finding)
        points = max_score(test, self._plan)
        if cases > 1:
            points /= cases
        result = TestResult(
            name=test.name or "",
            hidden=test.hidden,
            verdict=finding.verdict,
            score=_score(test, points, finding.verdict, finding.score),
            max_score=_stated_max_score(test, points),
            message=finding.message,
            judge_message=finding.judge_message or UNSET,
            limits=self._plan.limits_of(test) if test.limits else UNSET,
            difference=finding.difference or UNSET,
            stored_output=finding.stored_output or UNSET,
        )
        if execution is not None:
            kept = self._kept(execution.stdout), self._kept(execution.stderr)
            describe_run(result, execution.outcome, *kept)
            if execution.fuel and execution.fuel.used is not None:
                result.fuel = execution.fuel.used
            if self._plan.submission.collect:
                self._collect_files(execution, result)
        return result

    def repeated(self, test: Test, first: TestResult, *, keeps_score: bool) -> TestResult:
        """Returns the result of a test that shares the run of an earlier one."""
        given = first.score if keeps_score and not first.verdict.is_failure else None
        points = max_score(test, self._plan)
        result = replace(
            first,
            name=test.name or "",
            hidden=test.hidden,
            score=_score(test, points, first.verdict, given),
            max_score=_stated_max_score(test, points),
        )
        # What is kept must not depend on how many digits a measurement happens to have.
        unmeasured = replace(result, cpu_seconds=None, wall_seconds=None, memory_mb=None)
        if self.take_room(len(msgspec.json.encode(unmeasured))):
            return result
        return result.without_output()

    def _kept(self, capture: Capture) -> KeptStream:
        most_bytes = min(self.keep_bytes, self.room_bytes)
        kept = keep_stream(capture, most_bytes)
        needed_bytes = max(min(most_bytes, capture.size_bytes), kept.size_bytes)
        while kept.size_bytes > self.room_bytes:  # In JSON, one byte may become seven.
            most_bytes = min(most_bytes, capture.size_bytes) * self.room_bytes // kept.size_bytes
            kept, needed_bytes = keep_stream(capture, most_bytes), self.room_bytes
        self._spend(needed_bytes, kept.size_bytes)
        return kept

    def _collect_files(self, execution: Execution, result: TestResult) -> None:
        """A file comes whole or not at all. The copy that a script ran from does not come."""
        result.files = {}
        for entry in matching_files(execution.box, self._plan.submission.collect):
            if entry.is_folder:
                continue
            path, size_bytes = entry.path, entry.size_bytes
            if len(result.files) >= _MOST_FILES or not self.take_room(size_bytes + len(path)):
                result.truncated = True
                continue
            content = execution.box.files.read(path, size_bytes)
            if content is None or content == execution.build.scripts.get(path):
                continue
            shown = data.to_json(content)
            if self.take_room(max(len(msgspec.json.encode(shown)) - size_bytes, 0)):
                result.files[path] = shown
            else:
                result.truncated = True
