"""Tests that give a program its input, and judge the output that it writes."""

import functools
import os

from nsjudge.checking import Finding
from nsjudge.execution import SOLUTION, Build, Execution, Launcher, verdicts
from nsjudge.judging.context import TestContext
from nsjudge.judging.jury import Ruling
from nsjudge.judging.kinds.base import TestKind
from nsjudge.judging.kinds.output import Pass, check_output, run_passes
from nsjudge.records import Content, Test, TestResult, Verdict, data


class StdinTests(TestKind):
    def __init__(self, context: TestContext) -> None:
        super().__init__(context)
        self._launcher: Launcher | None = None

    def run(self, build: Build | None, test: Test) -> list[TestResult]:
        assert build is not None
        context, limits = self.context, self.plan.limits_of(test)
        if self._launcher is None or self._launcher.limits != limits:
            self._launcher = Launcher(context.boxes, SOLUTION, build, limits)
        run_pass = functools.partial(self._run_pass, self._launcher, test)
        return [run_passes(context.content(test.stdin), run_pass, context.checker)]

    def _run_pass(self, launcher: Launcher, test: Test, input_: Content) -> Pass:
        plan, results = self.plan, self.context.results
        files = self.context.contents(test.files)
        if plan.input_file:
            files[plan.input_file] = input_
        with launcher.output_capture() as stdout:
            execution = launcher.run(
                launcher.stage(launcher.new_box(), test.argv, files),
                b"" if plan.input_file else input_,
                stdout,
                results.stderr_capture(),
                merge_stderr=plan.submission.merge_stderr,
                output_file=plan.output_file,
            )
            if plan.output_file:
                ruling = self._judge_file(launcher, execution, test, input_, plan.output_file)
            elif ending := launcher.ending(execution):
                ruling = Ruling(ending)
            else:
                ruling = check_output(self.context, test, input_, stdout.chunks())
            return Pass(results.result(test, ruling.finding, execution), ruling.next_input)

    def _judge_file(
        self, launcher: Launcher, execution: Execution, test: Test, input_: Content, path: str
    ) -> Ruling:
        ending, files = launcher.ending(execution), execution.box.files
        try:
            size_bytes = files.status(path).size_bytes
        except OSError:
            return Ruling(ending or Finding(Verdict.WRONG_ANSWER, f"did not write the file {path}"))
        if size_bytes > launcher.output_bytes:
            return Ruling(verdicts.output_exceeded(launcher.limits))
        if ending:
            return Ruling(ending)
        with files.open(path) as file:
            if file.seek(0, os.SEEK_END) > launcher.output_bytes:  # A guest may tell two sizes.
                return Ruling(verdicts.output_exceeded(launcher.limits))
            file.seek(0)
            chunks = iter(lambda: file.read(data.CHUNK_BYTES), b"")
            return check_output(self.context, test, input_, chunks)
