"""A program in any language. It runs in that language's jail, on a copy of the workspace's files."""

import contextlib
import threading
from collections.abc import Iterator
from pathlib import PurePosixPath

from msgspec.structs import replace

from nsjudge.cores import default_worker_count
from nsjudge.errors import Cancelled, Conflict, InvalidInput, NotFound, TooLarge
from nsjudge.execution import (
    SOLUTION,
    BoxSet,
    Build,
    Launcher,
    Program,
    assemble,
    verdicts,
    with_syntax_checked,
)
from nsjudge.judging import Judge
from nsjudge.records import Verdict, requirements
from nsjudge.records.workspaces import CallResult, WorkspaceLimits
from nsjudge.sandbox import WORK, FileStatus
from nsjudge.workspaces import template
from nsjudge.workspaces.call import Call, ProcessTask
from nsjudge.workspaces.changes import Changes
from nsjudge.workspaces.files import Files, HostDiskFull, size_of
from nsjudge.workspaces.kit import HARNESS
from nsjudge.workspaces.session import Session
from nsjudge.workspaces.streams import Outputs

_LEAST_MEMORY_MB = 16
# The C library holds back what goes to a pipe, and these are linked statically.
_UNBUFFERED_SUFFIXES = (".c", ".cpp")


class Programs:
    def __init__(self, judge: Judge) -> None:
        self._judge, self._settings = judge, judge.settings
        # A compiler has limits of its own, which are not the workspace's.
        self._compilers = threading.Semaphore(default_worker_count())

    def assemble(self, call: Call, files: Files, limits: WorkspaceLimits) -> Program:
        """Raises InvalidInput for what is wrong with the request."""
        options, toolchains = call.options, self._judge.toolchains
        if files.folder == "/":
            problem = "a program works on a copy of the working folder, and this image has none"
            raise InvalidInput.at("language", f"{problem}; run a command", "unsupported_language")
        toolchain_id, toolchain = template.find(
            toolchains, options.language or "", options.environment
        )
        requirements.check_flags(options.flags, toolchains.catalog.describe(toolchain_id.language))
        definition = toolchain.definition
        step = replace(definition.run, host=[], env=template.UNBUFFERED | definition.run.env)
        # A fork server buffers its streams.
        spec = replace(toolchain.run_spec, fork_server=(), fork_server_variables=())
        toolchain = replace(
            toolchain,
            definition=replace(definition, run=step),
            run_spec=template.with_room(spec, limits.disk_mb, self._settings),
        )
        included = self._included(options.include, files)
        program = assemble(toolchain, call.request.source, included, options.entry, options.flags)
        suffix = PurePosixPath(definition.source_file).suffix
        if not (call.request.streamed and suffix in _UNBUFFERED_SUFFIXES):
            return program
        added = {f"nsjudge_unbuffered{suffix}": (HARNESS / "nsjudge_unbuffered.c").read_bytes()}
        return replace(program, files={**program.files, **added})

    def _included(self, paths: list[str], files: Files) -> dict[str, bytes]:
        most_mb = self._settings.max_result_mb
        room_bytes, included = most_mb << 20, {}
        for path in paths:
            with files.open(path) as file:
                if (room_bytes := room_bytes - (size := size_of(file))) < 0:
                    raise TooLarge.at(
                        "include", f"is over the limit of {most_mb} MB (max_result_mb)"
                    )
                included[path] = file.read(size)
        return included

    @contextlib.contextmanager
    def _compiler_turn(self, cancel: threading.Event) -> Iterator[None]:
        while not self._compilers.acquire(timeout=0.1):
            if cancel.is_set():
                raise Cancelled("cancelled")
        try:
            yield
        finally:
            self._compilers.release()

    def run(
        self,
        call: Call,
        program: Program,
        files: Files,
        limits: WorkspaceLimits,
        owner: str,
        held_bytes: int,
    ) -> CallResult:
        """Builds the program and runs it. `held_bytes` is the memory that the workspace uses."""
        try:
            with self._judge.session(restock=False) as judging:
                boxes = judging.boxes
                boxes.cancel = call.cancel
                build = self._build(boxes, program, owner, limits.memory_mb)
                if build.report and not build.ok:
                    message = verdicts.of_compiling(build.report).message
                    return _not_run(Verdict.COMPILE_ERROR, message, compile=build.report)
                launcher = _launcher(call, boxes, build, limits, held_bytes)
                return self._run(call, launcher, files, limits)
        except Cancelled:
            return _not_run(Verdict.RUNTIME_ERROR, "was interrupted", interrupted=True)

    def _build(self, boxes: BoxSet, program: Program, owner: str, memory_mb: int) -> Build:
        with contextlib.ExitStack() as stack:
            if program.toolchain.definition.compile:
                stack.enter_context(self._compiler_turn(boxes.cancel))
            build = self._judge.builder.build(boxes, program, SOLUTION, owner, memory_mb)
        # A syntax check that finds nothing is not reported.
        checked = with_syntax_checked(boxes, build, SOLUTION)
        return build if checked.ok else checked

    def _run(
        self, call: Call, launcher: Launcher, files: Files, own: WorkspaceLimits
    ) -> CallResult:
        whole = template.run_limits(own, self._settings)
        limits = replace(
            launcher.run_limits, cpu_seconds=whole.cpu_seconds, file_bytes=whole.file_bytes
        )
        box = launcher.new_box()
        session = Session(box, self._judge.pool.backend, limits, own.cores)
        copies, originals = Files(session), Changes(files, files.folder).take()[0]
        _copy(files, originals, copies)
        present = {files.relative(status.path) for status in originals}
        command = launcher.stage(box, call.options.argv, {}, present=present).command
        command = replace(command, variables={**command.variables, **call.options.env})
        changes = Changes(copies, WORK)
        changes.begin()
        with (
            contextlib.closing(Outputs()) as outputs,
            session.start_alone(command, call.streams(outputs)) as process,
        ):
            task = ProcessTask(session, process)
            call.attend(session, task)
            outcome = call.outcome(session, process.outcome)
        result = call.program_result(session, outcome, launcher, task.starved_seconds)
        result.compile = launcher.build.report
        made, gone = changes.take()
        for status in gone:
            with contextlib.suppress(NotFound, Conflict):
                files.remove(copies.relative(status.path))
        try:
            _copy(copies, made, files)
        except (TooLarge, HostDiskFull) as error:
            if isinstance(error, HostDiskFull):
                result.verdict, result.score = Verdict.JUDGE_ERROR, None
            elif result.verdict == Verdict.COMPLETED:
                result.verdict = Verdict.OUTPUT_LIMIT_EXCEEDED
            lost = f"not all of its files were kept: {error.message}"
            result.message = "; ".join(filter(None, [result.message, lost]))
        return result


def _launcher(
    call: Call, boxes: BoxSet, build: Build, own: WorkspaceLimits, held_bytes: int
) -> Launcher:
    """The program gets the memory that the rest of the workspace leaves."""
    step = build.program.toolchain.definition.run
    left_mb = own.memory_mb - (held_bytes >> 20) - step.memory_allowance_mb
    limits = call.limits(max(left_mb, _LEAST_MEMORY_MB), own.processes)
    # Those that came from the workspace arrive with the copy of its files.
    beside = {n: c for n, c in build.work_files.items() if n not in call.options.include}
    return Launcher(boxes, SOLUTION, replace(build, work_files=beside), limits)


def _copy(source: Files, entries: list[FileStatus], target: Files) -> None:
    """Copies files from one working folder to another. Skips those that are unreadable or have gone."""
    # Holes and hard links take little room until they are copied.
    if sum(entry.size_bytes for entry in entries if not entry.is_folder) > target.quota_bytes:
        raise target.over_quota("a copy of the files")
    for entry in entries:
        with contextlib.suppress(NotFound, Conflict):
            target.copy(source, entry, source.relative(entry.path))


def _not_run(verdict: Verdict, message: str | None, **fields: object) -> CallResult:
    result = CallResult(name="program", verdict=verdict, message=message, stdout="", stderr="")
    return replace(result, **fields)
