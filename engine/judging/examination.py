"""Takes one program through its tests, in order, and scores it."""

import functools
from collections.abc import Callable, Sequence

from msgspec import UNSET

from nsjudge.checking import Finding
from nsjudge.errors import SandboxError
from nsjudge.judging import harness_tests
from nsjudge.judging.build import Build, check_syntax
from nsjudge.judging.execution import Launcher
from nsjudge.judging.job import SOLUTION, Job
from nsjudge.judging.output_tests import OutputTests
from nsjudge.judging.program import Program
from nsjudge.judging.referee import Referee, RefereeFailed
from nsjudge.records import (
    Checker,
    CompileResult,
    Content,
    Group,
    Result,
    Test,
    TestResult,
    Verdict,
)
from nsjudge.records.plan import compares
from nsjudge.scoring import Mark, Scoreboard
from nsjudge.scoring.marks import first_failure

Event = CompileResult | TestResult
_SKIPPED = Finding(Verdict.SKIPPED)
_NO_MAIN = "No class has a method `public static void main(String[] args)`\n"
_HIDDEN_MESSAGES = "The messages are hidden, because they may quote a hidden test\n"


class _DoesNotCompile(Exception):
    def __init__(self, report: CompileResult) -> None:
        self.report = report


class Examination:
    """`subject` is a program, or for an output-only problem the outputs themselves."""

    def __init__(
        self,
        job: Job,
        subject: Program | dict[str | None, Content],
        referee: Callable[[str, Checker], Referee],
        on_event: Callable[[Event], None],
    ) -> None:
        self._job, self._subject, self._referee, self._on_event = job, subject, referee, on_event
        self._report: CompileResult | None = None
        self._launchers: dict[str, Launcher] = {}

    def fill(self, result: Result) -> None:
        plan = self._job.plan
        board = Scoreboard(plan, self._grade)
        try:
            for number, test in enumerate(plan.tests):
                max_score = self._max_score(test)
                if board.wants_next():
                    results = self._examine(test, max_score, is_first=number == 0)
                else:
                    results = [self._job.reporter.result(test, max_score, _SKIPPED)]
                if number == 0 and self._report:
                    self._on_event(self._report)
                for each in results:
                    self._on_event(each)
                result.tests += results
                marks = [Mark(r.verdict, r.score or 0, r.max_score) for r in results]
                board.record(Mark(first_failure(marks), sum(m.score for m in marks), max_score))
            summary = board.summary()
        except _DoesNotCompile as failure:
            self._on_event(failure.report)
            self._fill_for_compile_error(result, failure.report)
            return
        result.compile, result.tests_total = self._report, len(result.tests)
        result.verdict, result.score, result.max_score = summary[:3]
        result.groups = summary.groups or UNSET
        _fill_from_tests(result)

    def _max_score(self, test: Test) -> float:
        return test.points if compares(test, self._job.plan) else 0

    def _fill_for_compile_error(self, result: Result, report: CompileResult) -> None:
        board = Scoreboard(self._job.plan)
        for test in self._job.plan.tests:
            board.record(Mark(Verdict.SKIPPED, 0, self._max_score(test)))
        result.compile, result.verdict = report, Verdict.COMPILE_ERROR
        result.score, result.max_score = 0, board.summary().max_score
        lines = [line for line in report.output.splitlines() if line.strip()]
        telling = next(
            (line for line in lines if "error" in line.lower()), lines[-1] if lines else ""
        )
        result.message = f"did not compile: {telling.strip()[:300]}".rstrip(": ")

    def _grade(self, group: Group, marks: Sequence[Mark]) -> tuple[Verdict, float]:
        assert group.grader is not None
        grader = self._referee("grader", group.grader)
        return self._job.bench.retrying(lambda: grader.grade(marks))

    @functools.cached_property
    def _output_tests(self) -> OutputTests:
        checker, interactor = self._job.plan.checker, self._job.plan.interactor
        return OutputTests(
            self._job,
            self._referee("checker", checker) if checker and checker.type == "program" else None,
            self._referee("interactor", interactor) if interactor else None,
        )

    @functools.cached_property
    def _plain_build(self) -> Build:
        assert isinstance(self._subject, Program)
        return self._job.build(self._subject)

    def _is_joined(self, test: Test) -> bool:
        assert isinstance(self._subject, Program)
        return test.kind == "suite" or (
            test.kind == "code" and harness_tests.joins_code(self._subject)
        )

    def _examine(self, test: Test, max_score: float, *, is_first: bool) -> list[TestResult]:
        job, subject = self._job, self._subject
        try:
            if not isinstance(subject, Program):
                tests = self._output_tests
                return [job.bench.retrying(lambda: tests.examine_given(subject, test, max_score))]
            is_joined = self._is_joined(test)
            build = harness_tests.build_for(job, subject, test) if is_joined else self._plain_build
            report = self._checked(build, test, when="first") if is_first or is_joined else None
            results: list[TestResult] = []
            if report is None or report.ok:
                results = job.bench.retrying(lambda: self._run(build, test, max_score))
                if is_first and results[0].exit_code != 0:
                    report = self._checked(build, test, when="on_failure")
            if is_first:
                self._report = report
            if report is None or report.ok:
                return results
            if is_first and (not is_joined or len(job.plan.tests) == 1 or self._fails_alone()):
                raise _DoesNotCompile(report)
            self._report = None if is_first else self._report
            return [
                job.reporter.result(
                    test, max_score, Finding(Verdict.COMPILE_ERROR, report.output[:2000])
                )
            ]
        except RefereeFailed as failure:
            return [job.reporter.result(test, max_score, failure.finding)]
        except SandboxError as error:
            return [
                job.reporter.result(test, max_score, Finding(Verdict.JUDGE_ERROR, error.message))
            ]

    def _fails_alone(self) -> bool:
        """Whether the fault is in the solution, and not in what one test asks of it."""
        assert isinstance(self._subject, Program)
        if self._subject.toolchain.definition.code_tests is None:
            return False
        return not harness_tests.build_for(self._job, self._subject, Test(code="")).ok

    def _checked(self, build: Build, test: Test, *, when: str) -> CompileResult | None:
        """What the compiler said, or else the language's syntax check if it is due.

        Most interpreters parse everything before they run anything. For those a clean exit
        shows that the syntax is right, and the check is left until a first test has failed.
        """
        report, check = build.report, build.program.toolchain.definition.syntax_check
        if report is None and check and check.when == when:
            report = check_syntax(self._job.bench, build, SOLUTION)
        elif report is None and check:
            report = CompileResult(ok=True)
        if report and report.ok and test.kind != "suite" and build.values.get("main_class") == "":
            report = CompileResult(ok=False, output=report.output + _NO_MAIN)
        if report and report.output and test.hidden and self._is_joined(test):
            report = CompileResult(ok=report.ok, output="" if report.ok else _HIDDEN_MESSAGES)
        return report

    def _run(self, build: Build, test: Test, max_score: float) -> list[TestResult]:
        job, kind = self._job, test.kind
        if kind == "suite":
            return harness_tests.examine_suite(job, build, test, max_score)
        if kind == "code":
            return [harness_tests.examine_code(job, build, test, max_score)]
        if kind not in self._launchers:
            harness = build.program.toolchain.definition.harness
            command = harness.command if harness and kind == "call" else ()
            self._launchers[kind] = Launcher(job.bench, SOLUTION, build, job.limits, command)
        examine = (
            self._output_tests.examine
            if kind == "stdin"
            else functools.partial(harness_tests.examine_call, job)
        )
        return [examine(self._launchers[kind], test, max_score)]


def _fill_from_tests(result: Result) -> None:
    ran = [test for test in result.tests if test.cpu_seconds is not None]
    result.cpu_seconds = max((test.cpu_seconds or 0 for test in ran), default=None)
    result.memory_mb = max((test.memory_mb or 0 for test in ran), default=None)
    failed = [
        t for t in result.tests if t.verdict.is_failure or t.verdict == Verdict.PARTIALLY_ACCEPTED
    ]
    if not failed or (result.verdict and result.verdict.is_pass):
        return
    first = next((test for test in failed if test.verdict == result.verdict), failed[0])
    result.failed_test = first.name
    # Our own words for our own failure give nothing away.
    may_explain = first.message and (not first.hidden or first.verdict == Verdict.JUDGE_ERROR)
    result.message = (
        f"test {first.name}: {first.message if may_explain else first.verdict.replace('_', ' ')}"
    )
