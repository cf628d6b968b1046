"""Runs a built program under a request's limits, and says how it ended."""

import errno
import os
from collections.abc import Container, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from nsjudge.checking import Finding
from nsjudge.errors import SandboxError
from nsjudge.execution import fuel, stderr, verdicts
from nsjudge.execution.boxes import BoxSet
from nsjudge.execution.build import Build
from nsjudge.execution.fuel import FuelReport, Gauge
from nsjudge.execution.preloading import warm_spec
from nsjudge.records import Content, Limits
from nsjudge.sandbox import PROGRAM, WORK, Box, Capture, Chunks, Command, Outcome, RunLimits, Stream
from nsjudge.toolchains.definition import Values, fill, fill_command

_MOST_STACK_MB = 1024  # the most that a JVM accepts


class Stage(NamedTuple):
    """A box that holds all the files of one run, and the command that starts it there."""

    box: Box
    command: Command


class Execution(NamedTuple):
    """A run that has ended. Its box is as the program left it, until that box's next use."""

    box: Box
    outcome: Outcome
    stdout: Capture
    stderr: Capture
    build: Build
    # Whether the program's stderr went to `stdout`.
    is_merged: bool = False
    # None unless the language counts fuel.
    fuel: FuelReport | None = None

    @property
    def errors(self) -> Capture:
        """The stream that holds the program's error messages."""
        return self.stdout if self.is_merged else self.stderr

    def explained(self, finding: Finding) -> Finding:
        """Adds to a failure's message that a thread died, which the exit code does not show."""
        if not finding.verdict.is_failure:
            return finding
        thread = next(stderr.dead_threads(self.build.program, stderr.text_of(self.errors)), None)
        if thread is None:
            return finding
        name = thread.groupdict().get("name")
        note = "a thread ended with an uncaught exception" + (f" ({name[:100]})" if name else "")
        return replace(finding, message="; ".join(filter(None, [finding.message, note])))


class Launcher:
    """What stays the same from one run of a build to the next.

    `command` replaces the language's own, as a harness's does. `may_preload` is false for one that
    the warm interpreter does not run itself.
    """

    def __init__(
        self,
        boxes: BoxSet,
        role: str,
        build: Build,
        limits: Limits,
        command: Sequence[str] = (),
        extra_values: Values | None = None,
        *,
        may_preload: bool = True,
    ) -> None:
        self.boxes, self.role, self.build, self.limits = boxes, role, build, limits
        self._step = step = build.program.toolchain.definition.run
        self._spec = warm_spec(build.program) if may_preload else build.program.toolchain.run_spec
        memory_mb = max(int(limits.memory_mb), 1)
        stack_mb = min(memory_mb, _MOST_STACK_MB)
        values = {**build.values, **(extra_values or {})} | {
            "memory_mb": str(memory_mb),
            "stack_mb": str(stack_mb),
            "stack_kb": str(stack_mb * 1024),
        }
        command = command or step.command
        self._from_program = fill_command(command, values)
        self._from_work = fill_command(command, values | build.program.placeholders(f"{WORK}/"))
        self._variables = {name: fill(value, values) for name, value in step.env.items()}
        if limits.fuel:
            self._variables[fuel.LIMIT_VARIABLE] = str(limits.fuel)
        self.output_bytes = int(limits.output_mb * 2**20)
        self.run_limits = RunLimits(
            cpu_seconds=limits.cpu_seconds,
            wall_seconds=limits.applied_wall_seconds,
            memory_bytes=int((limits.memory_mb + step.memory_allowance_mb) * 2**20),
            file_bytes=self.output_bytes + 1,  # one over shows that the limit was passed
            processes=limits.processes + step.extra_processes,
        )

    def new_box(self, beside_program: Mapping[str, bytes | Path | Chunks] | None = None) -> Box:
        """Returns a box that is as good as new, with the build in its program folder."""
        files = {**self.build.files, **beside_program} if beside_program else self.build.files
        return self.boxes.box(self.role, self._spec, files)

    def stage(
        self,
        box: Box,
        arguments: Sequence[str],
        work_files: Mapping[str, Content],
        present: Container[str] = (),
    ) -> Stage:
        """Fills the box's working folder for one run. `present` are the files that it has already.

        Scripts run from the working folder, so that they can write beside themselves. Where
        another file has taken a script's name, they run from the program folder.
        """
        files = {**self.build.work_files, **work_files}
        start, scripts = self._from_program, self.build.scripts
        is_taken = any(name in work_files or name in present for name in scripts)
        if self._from_work != self._from_program and not is_taken:
            start = self._from_work
            files.update(scripts)
        for name, content in files.items():
            box.files.put(name, content, executable=True)
        return Stage(box, Command([*start, *arguments], self._variables, bool(self._step.host)))

    def run(
        self,
        stage: Stage,
        stdin: Stream,
        stdout: Capture,
        errors: Capture,
        *,
        merge_stderr: bool = False,
        more_streams: Sequence[Stream] = (),
        output_file: str | None = None,
    ) -> Execution:
        """Runs the staged command to its end."""
        streams = [stdin, stdout, stdout if merge_stderr else errors, *more_streams]
        limits = self.run_limits
        if output_file:
            limits = replace(limits, output_file=output_file)
        command, gauge = stage.command, self.new_gauge()
        if gauge:
            command, streams = gauge.fit(command, streams)
        outcome = stage.box.run(command, streams, limits, self.boxes.cancel)
        report = gauge.read() if gauge else None
        return Execution(stage.box, outcome, stdout, errors, self.build, merge_stderr, report)

    def new_gauge(self) -> Gauge | None:
        """Returns a gauge for one run, if the language counts fuel."""
        return Gauge() if self._step.counts_fuel else None

    def output_capture(self) -> Capture:
        """Returns a capture for all that a run may write."""
        return Capture(self.output_bytes, self.output_bytes, self.boxes.pool.backend.folder)

    def ending(self, execution: Execution, *, may_be_starved: bool = False) -> Finding | None:
        """Returns the verdict of a run that did not end cleanly, and None for one that did."""
        outcome, executable = execution.outcome, self._from_program[0]
        # Only the submitter's own program can be at fault for not starting.
        is_ours = not executable.startswith(PROGRAM) and outcome.exec_errno != errno.ENOMEM
        if outcome.exec_errno and (is_ours or outcome.exec_errno == errno.ETXTBSY):
            raise SandboxError(f"{executable} could not be run: {os.strerror(outcome.exec_errno)}")
        said = stderr.text_of(execution.errors)
        ran_out = stderr.ran_out_of_memory(self.build.program, outcome, self.limits.memory_mb, said)
        finding = verdicts.of_ending(
            outcome, self.limits, ran_out=ran_out, may_be_starved=may_be_starved
        )
        if (report := execution.fuel) is None:
            return finding
        if report.ending == "failed" or (outcome.is_clean and report.ending is None):
            raise SandboxError(f"the WebAssembly host failed: {said[-300:].strip()}")
        return fuel.of_ending(report, self.limits, finding)

    def failed_assertion(self, execution: Execution) -> bool:
        """True if the language's runtime reports a failed assertion."""
        return verdicts.says(execution.errors.tail, self._step.failed_assertion)
