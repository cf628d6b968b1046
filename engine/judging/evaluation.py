"""Takes one submission through the three steps, and announces each piece of progress."""

import itertools
import time
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from nsjudge.checking import Finding
from nsjudge.errors import SandboxError, Unavailable
from nsjudge.judging.aggregate import aggregate, mark_of
from nsjudge.judging.compile import Artifact, compile_submission
from nsjudge.judging.context import TestContext
from nsjudge.judging.graders import Graders
from nsjudge.judging.jury import JuryFailed
from nsjudge.judging.pausing import Pause, Paused, Pausing
from nsjudge.judging.run import run_tests
from nsjudge.judging.shares import Helpers, SharedTests
from nsjudge.records import CompileResult, Result, TestResult, Verdict, hiding
from nsjudge.records.results import timestamp
from nsjudge.scoring import Scoreboard
from nsjudge.settings import reaches

Event = CompileResult | TestResult
# The owner runs the first test to learn how long one takes, and the second while helpers start.
_FEWEST_SHARED_TESTS = 3


def evaluate(
    context: TestContext,
    admitted: Result,
    on_event: Callable[[Event], None],
    helpers: Helpers | None = None,
    pausing: Pausing | None = None,
) -> Result:
    """Returns `admitted` with the verdict, the scores and the tests filled in."""
    evaluation = Evaluation(context, on_event, pausing or Pausing())
    try:
        result = evaluation.run(admitted, helpers)
    except (SandboxError, JuryFailed) as error:
        result = replace(admitted, verdict=Verdict.JUDGE_ERROR, message=str(error))
    finally:
        if helpers:
            helpers.dismiss()
    context.require_intact_cache()
    result.status, result.finished_at = "finished", timestamp()
    result.isolation = evaluation.isolation
    return result


class Evaluation:
    def __init__(
        self, context: TestContext, on_event: Callable[[Event], None], pausing: Pausing
    ) -> None:
        self._context, self._plan, self._on_event = context, context.plan, on_event
        self._graders = Graders(context)
        # It follows the results as they come, to say which tests are still worth running.
        self._board = Scoreboard(self._plan, self._graders.grade)
        self._results: list[list[TestResult]] = []
        self._hidden_numbers = hiding.numbers_in(self._plan)
        self._is_report_announced = False
        self._pausing, self._started_at = pausing, time.monotonic()
        self.isolation = context.services.settings.isolation
        if pausing.last and not reaches(pausing.last.isolation, self.isolation):
            self.isolation = pausing.last.isolation

    def run(self, admitted: Result, helpers: Helpers | None) -> Result:
        """Compiles the submission, runs the tests that can change its result, and adds them up."""
        artifact = compile_submission(self._context)
        if self._pausing.last:
            self._resume(self._pausing.last, artifact)
        if artifact.is_report_final:
            self._announce_report(artifact)
        run = None
        if helpers and len(self._plan.tests) >= _FEWEST_SHARED_TESTS:
            run = SharedTests(self._context, artifact, self._board.wants, helpers).run
        for results in run_tests(self._context, artifact, self._wanted_tests(), run):
            self._announce_report(artifact)
            self._record(results)
        self._announce_report(artifact)
        admitted = replace(
            admitted, limits=self._plan.limits, language_version=artifact.language_version
        )
        if artifact.language_version is not None and (image := self._context.toolchain.image):
            admitted = replace(admitted, image=image.name, image_digest=image.digest)
        return aggregate(self._plan, admitted, artifact.report, self._results, self._graders)

    def _resume(self, pause: Pause, artifact: Artifact) -> None:
        if not artifact.ok:  # It has compiled before, so this host is at fault.
            raise Unavailable("it did not compile again after a pause")
        earlier = iter(self._pausing.results)
        for count in pause.counts:
            self._count(list(itertools.islice(earlier, count)))
        self._context.earlier_results = list(self._results)
        self._context.results.room_bytes = pause.room_bytes
        artifact.report, self._is_report_announced = self._pausing.report, True

    @property
    def _seconds(self) -> float:
        """The time that workers have spent on the submission."""
        last = self._pausing.last
        return (last.seconds if last else 0) + time.monotonic() - self._started_at

    def _wanted_tests(self) -> Iterator[int]:
        """Yields each test's index once the one before has been recorded. Skips the others."""
        # After a pause it runs for as long as it took to start again, which may need a compiler.
        now = time.monotonic()
        may_pause_at = now + (now - self._started_at if self._pausing.last else 0)
        most_seconds, has_run = self._context.services.settings.max_submission_seconds, False
        for index in range(len(self._results), len(self._plan.tests)):
            if not self._board.wants_next():
                self._record_unrun(index, Finding(Verdict.SKIPPED))
            elif index and self._seconds > most_seconds:
                cause = f"judging has taken more than {most_seconds:g} s (max_submission_seconds)"
                self._record_unrun(index, Finding(Verdict.JUDGE_ERROR, cause))
            elif has_run and time.monotonic() > may_pause_at and self._pausing.is_wanted():
                self._context.require_intact_cache()
                counts = [len(results) for results in self._results]
                room_bytes = self._context.results.room_bytes
                raise Paused(Pause(counts, room_bytes, self._seconds, self.isolation))
            else:
                has_run = True
                yield index

    def _record_unrun(self, index: int, finding: Finding) -> None:
        self._record([self._context.results.result(self._plan.tests[index], finding)])

    def _record(self, results: list[TestResult]) -> None:
        for result in results:
            result.shown_as = hiding.shown_name(result, self._hidden_numbers)
            self._on_event(result)
        self._count(results)

    def _count(self, results: list[TestResult]) -> None:
        self._board.record(mark_of(self._plan, len(self._results), results))
        self._results.append(results)

    def _announce_report(self, artifact: Artifact) -> None:
        if artifact.report and not self._is_report_announced:
            self._is_report_announced = True
            self._on_event(artifact.report)
