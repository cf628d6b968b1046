"""Tests in which the program runs twice, and its second run knows only what the first passed on."""

import functools

from msgspec.structs import replace

from nsjudge.execution import SOLUTION, Build, Execution, Launcher, fuel
from nsjudge.judging.jury import Ruling
from nsjudge.judging.kinds.base import TestKind
from nsjudge.judging.kinds.output import Pass, check_output, run_passes
from nsjudge.records import Content, Test, TestResult
from nsjudge.sandbox import Capture, Chunks, Stream

# The first step writes here, and the second reads here.
_MESSAGE = "/dev/fd/3"


class TwoStepTests(TestKind):
    def run(self, build: Build | None, test: Test) -> list[TestResult]:
        assert build is not None
        context, limits = self.context, self.plan.limits_of(test)
        first = Launcher(context.boxes, SOLUTION, build, limits)
        second = Launcher(context.boxes, f"{SOLUTION} 1", build, limits)
        run_pass = functools.partial(self._run_pass, first, second, test)
        return [run_passes(context.content(test.stdin), run_pass, context.checker)]

    def _run_pass(self, first: Launcher, second: Launcher, test: Test, input_: Content) -> Pass:
        results = self.context.results
        with first.output_capture() as message, second.output_capture() as output:
            runs = [self._run_step(first, 0, test, input_, Capture(results.keep_bytes), message)]
            if (ending := first.ending(runs[0])) is None:
                runs.append(self._run_step(second, 1, test, b"", output, Chunks(message.chunks())))
                ending = second.ending(runs[1])
            if ending:
                ruling = Ruling(replace(ending, message=f"step {len(runs) - 1} {ending.message}"))
            else:
                ruling = check_output(self.context, test, input_, output.chunks())
            return Pass(results.result(test, ruling.finding, self._as_one(runs)), ruling.next_input)

    def _run_step(
        self,
        launcher: Launcher,
        step: int,
        test: Test,
        stdin: Content,
        stdout: Capture,
        message: Stream,
    ) -> Execution:
        arguments = [str(step), _MESSAGE, *test.argv]
        return launcher.run(
            launcher.stage(launcher.new_box(), arguments, self.context.contents(test.files)),
            stdin,
            stdout,
            self.context.results.stderr_capture(),
            merge_stderr=self.plan.submission.merge_stderr,
            more_streams=[message],
        )

    def _as_one(self, runs: list[Execution]) -> Execution:
        """The last run, with the largest figures of any, since the limits are for each step."""
        largest = {
            figure: max(getattr(run.outcome, figure) for run in runs)
            for figure in ("cpu_seconds", "wall_seconds", "memory_bytes")
        }
        errors = {f"step {step}": run.stderr for step, run in enumerate(runs)}
        outcome = replace(runs[-1].outcome, **largest)
        stderr, report = (
            self.context.results.joined(errors),
            fuel.joined([r.fuel for r in runs], max),
        )
        return runs[-1]._replace(outcome=outcome, stderr=stderr, fuel=report)
