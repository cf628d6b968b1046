"""One pass of an interactive test: an interactor and the solution's processes, each in its own box.

`wiring.py` joins them, `conversation.py` watches them, and this file gives the verdict.
"""

import contextlib
import time
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from nsjudge.checking import Finding
from nsjudge.checking.finding import ACCEPTED
from nsjudge.execution import Execution, Launcher, fuel, verdicts
from nsjudge.execution.fuel import Gauge
from nsjudge.judging.channels import Transcript
from nsjudge.judging.context import TestContext
from nsjudge.judging.conversation import Conversation, Party
from nsjudge.judging.jury import SAID_BYTES, TRANSCRIPT, JuryProgram, Ruling
from nsjudge.judging.wiring import Wiring
from nsjudge.records import Content, Test, Verdict
from nsjudge.records.plan import manager_feeds_checker
from nsjudge.sandbox import Capture, Outcome, Process, Stream

_MOST_PLAYS = 3


class Played(NamedTuple):
    # With several processes, all of them as one.
    solution: Execution
    finding: Finding
    next_input: bytes | None
    # What the interactor wrote for the checker.
    output: bytes | None
    transcript: Capture | None
    # The CPU time of the interactor and of our relay, if the solution may have been waiting for them.
    others_cpu_seconds: float


class Interaction(NamedTuple):
    """`launchers` has one for each of the solution's processes."""

    context: TestContext
    launchers: Sequence[Launcher]
    interactor: JuryProgram
    test: Test
    input: Content
    answer: Content

    def play(self) -> Played:
        """Runs both sides, and again if the solution's wall clock ran out on the interactor's work."""
        wall_seconds, extra_seconds = self.launchers[0].run_limits.wall_seconds, 0.0
        for _ in range(_MOST_PLAYS):
            with contextlib.ExitStack() as stack:
                played = self._play_once(stack, wall_seconds + extra_seconds)
            owed_seconds = played.others_cpu_seconds - extra_seconds
            is_late = played.finding.verdict == Verdict.TIME_LIMIT_EXCEEDED
            was_waiting = is_late and played.solution.outcome.exceeded == "wall"
            if not was_waiting or owed_seconds < wall_seconds / 4:
                break
            extra_seconds = 2 * played.others_cpu_seconds
        return played

    def _play_once(self, stack: contextlib.ExitStack, wall_seconds: float) -> Played:
        context, jury, boxes = self.context, self.interactor, self.context.boxes
        transcript = None
        if context.plan.keeps_transcript and not self.test.hidden:
            transcript = Transcript(context.results.keep_bytes)
        wiring = Wiring(stack, jury.given, boxes.pool.backend.folder, transcript)
        # What each will be when it has ended, but for its outcome.
        runs = [self._unstarted(launcher) for launcher in self.launchers]
        interactor, its_run = self._start_interactor(stack, wiring, wall_seconds)
        wiring.hand_over(interactor, boxes.cancel)
        gauges = [launcher.new_gauge() for launcher in self.launchers]
        parties = self._start_parties(stack, wiring, runs, gauges, wall_seconds)
        cpu_limit_seconds = self.launchers[0].limits.cpu_seconds
        conversation = Conversation(interactor, parties, cpu_limit_seconds, boxes.cancel)

        earlier_seconds = time.thread_time()
        # Many interactors crash on input that ends early, which is then no fault of theirs.
        is_heard = conversation.wait_for_ruling(wall_seconds)
        has_kept_up = not all(party.up.unread_bytes() for party in parties)
        ruling = self._ruling(_ended(its_run, interactor)) if is_heard else None
        if ruling is None or ruling.finding.verdict.is_failure:
            conversation.dismiss()
        conversation.wait_for_all()

        others_seconds = interactor.cpu_seconds if has_kept_up else 0
        if any(party.up.has_relayed or party.down.has_relayed for party in parties):
            others_seconds += time.thread_time() - earlier_seconds
        runs = list(map(_ended, runs, [party.process for party in parties], gauges))
        solution, ending = self._as_one(runs, parties)
        finding, next_input = _deciding(ruling, ending)
        output = self._output(its_run)
        said = transcript.capture if transcript else None
        return Played(solution, finding, next_input, output, said, others_seconds)

    def _unstarted(self, launcher: Launcher) -> Execution:
        results = self.context.results
        stdout, errors = Capture(results.keep_bytes), results.stderr_capture()
        return Execution(launcher.new_box(), _NOT_ENDED, stdout, errors, launcher.build)

    def _start_interactor(
        self, stack: contextlib.ExitStack, wiring: Wiring, wall_seconds: float
    ) -> tuple[Process, Execution]:
        jury = self.interactor
        said, noted = Capture(SAID_BYTES), Capture(SAID_BYTES)
        if manager_feeds_checker(self.context.plan):
            said = stack.enter_context(jury.launcher.output_capture())
        box, command = jury.stage(self.test, self.input, self.answer)
        streams: list[Stream] = [*wiring.interactor_streams(), noted]
        if jury.given.protocol == "cms":
            streams = [self.input, said, noted, *wiring.interactor_streams()]
        # It mostly waits for the solution, whose own clock must run out first.
        limits = jury.launcher.run_limits
        limits = replace(limits, wall_seconds=limits.wall_seconds + wall_seconds)
        process = stack.enter_context(box.start(command, streams, limits))
        return process, Execution(box, _NOT_ENDED, said, noted, jury.launcher.build)

    def _start_parties(
        self,
        stack: contextlib.ExitStack,
        wiring: Wiring,
        runs: Sequence[Execution],
        gauges: Sequence[Gauge | None],
        wall_seconds: float,
    ) -> list[Party]:
        files = self.context.contents(self.test.files)
        limits = replace(self.launchers[0].run_limits, wall_seconds=wall_seconds)
        # Every box is filled before any clock starts.
        staged = []
        for index, (launcher, run) in enumerate(zip(self.launchers, runs, strict=True)):
            connection = wiring.connect(index, self.test.argv, run.stdout, run.stderr)
            box, command = launcher.stage(run.box, connection.arguments, files)
            streams = connection.streams
            if gauge := gauges[index]:
                command, streams = gauge.fit(command, streams)
            staged.append((box, command, streams, connection))
        return [
            Party(stack.enter_context(box.start(command, streams, limits)), up, down)
            for box, command, streams, (up, down, _, _) in staged
        ]

    def _ruling(self, its_run: Execution) -> Ruling:
        if not manager_feeds_checker(self.context.plan):
            return self.interactor.ruling(its_run, self.test)
        self.interactor.require_success(its_run)
        return Ruling(ACCEPTED)

    def _output(self, its_run: Execution) -> bytes | None:
        most_bytes = self.interactor.launcher.output_bytes
        if self.interactor.given.protocol == "testlib":
            return its_run.box.files.read(TRANSCRIPT, most_bytes) or b""
        return its_run.stdout.head(most_bytes) if manager_feeds_checker(self.context.plan) else None

    def _as_one(
        self, runs: Sequence[Execution], parties: Sequence[Party]
    ) -> tuple[Execution, Finding | None]:
        """Returns the solution's run, and the verdict of its failure if it failed.

        The order of the failures does not depend on which came first: too much fuel or CPU time for
        all together, then the lowest-numbered process's own failure, then waiting for too long.
        """
        launcher = self.launchers[0]
        if len(runs) == 1:
            return runs[0], launcher.ending(runs[0])
        endings = {
            index: ending
            for index, run in enumerate(runs)
            if not parties[index].is_dismissed and (ending := launcher.ending(run))
        }
        culprit = min(endings, key=lambda index: runs[index].outcome.exceeded == "wall", default=0)
        whole, ending = self._joined(runs, culprit), endings.get(culprit)
        most_fuel = launcher.limits.fuel
        if most_fuel and sum(run.fuel.used or 0 for run in runs if run.fuel) > most_fuel:
            ending = fuel.exceeded(launcher.limits)
            return whole, replace(ending, message=f"{ending.message} in {len(runs)} processes")
        if whole.outcome.cpu_seconds > launcher.limits.cpu_seconds:
            whole = whole._replace(outcome=replace(whole.outcome, exceeded="cpu"))
            ending = verdicts.cpu_exceeded(launcher.limits)
            return whole, replace(ending, message=f"{ending.message} in {len(runs)} processes")
        if ending and whole.outcome.exceeded != "wall":
            ending = replace(ending, message=f"process {culprit} {ending.message}")
        return whole, ending

    def _joined(self, runs: Sequence[Execution], first: int) -> Execution:
        """The run of the process `first`, with the figures and the streams of them all."""
        outcomes = [run.outcome for run in runs]
        outcome = replace(
            outcomes[first],
            cpu_seconds=sum(each.cpu_seconds for each in outcomes),
            wall_seconds=max(each.wall_seconds for each in outcomes),
            memory_bytes=max(each.memory_bytes for each in outcomes),
        )
        order = sorted(range(len(runs)), key=lambda index: index != first)
        results = self.context.results
        stdout = results.joined({f"process {index}": runs[index].stdout for index in order})
        stderr = results.joined({f"process {index}": runs[index].stderr for index in order})
        report = fuel.joined([run.fuel for run in runs], sum)
        return runs[first]._replace(outcome=outcome, stdout=stdout, stderr=stderr, fuel=report)


_NOT_ENDED = Outcome(exit_code=None)


def _ended(run: Execution, process: Process, gauge: Gauge | None = None) -> Execution:
    assert process.outcome is not None
    return run._replace(outcome=process.outcome, fuel=gauge.read() if gauge else None)


def _deciding(ruling: Ruling | None, ending: Finding | None) -> Ruling:
    """The interactor's rejection comes first, then the solution's own failure."""
    if ruling and ruling.finding.verdict.is_failure:
        return Ruling(ruling.finding)
    if ending:
        return Ruling(ending)
    assert ruling is not None
    return ruling
