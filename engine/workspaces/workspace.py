"""One workspace: a box with its files, interpreters and processes, and one call at a time."""

import contextlib
import math
import signal
import threading
import time
from collections.abc import Iterator, Mapping

from nsjudge.errors import Cancelled, Conflict, InvalidInput
from nsjudge.records import Verdict
from nsjudge.records.workspaces import CallResult, ProcessRequest, WorkspaceLimits, WorkspaceUsage
from nsjudge.sandbox import WORK, BoxPool, Command
from nsjudge.settings import Settings
from nsjudge.workspaces import egress
from nsjudge.workspaces.background import Background
from nsjudge.workspaces.call import GRACE_SECONDS, URGENT, Call, ProcessTask, over_disk
from nsjudge.workspaces.changes import Changes
from nsjudge.workspaces.channel import Channel
from nsjudge.workspaces.contexts import Context, Contexts
from nsjudge.workspaces.files import Files, as_text, is_disk_full
from nsjudge.workspaces.kit import HELPER
from nsjudge.workspaces.messages import Blueprint, Done, Execute
from nsjudge.workspaces.output_log import Reader
from nsjudge.workspaces.processes import Processes, WorkspaceProcess
from nsjudge.workspaces.programs import Programs
from nsjudge.workspaces.session import Session, Trouble
from nsjudge.workspaces.streams import Outputs
from nsjudge.workspaces.template import WorkspaceTemplate, run_limits
from nsjudge.workspaces.watches import Watches

MOST_LISTED_FILES = 1000
_HANDOVER_SECONDS = 2 * GRACE_SECONDS + 1
# How often work between calls is looked at, where the kernel holds it to its memory meanwhile.
_WATCH_SECONDS = 0.25
_LIMIT_VERDICTS = (
    Verdict.TIME_LIMIT_EXCEEDED, Verdict.MEMORY_LIMIT_EXCEEDED, Verdict.OUTPUT_LIMIT_EXCEEDED
)  # fmt: skip
_LOSSES = {
    "memory": "the workspace ran out of memory",
    "crowded": "the host ran out of memory",
    "restless": "a process ran while the workspace was paused",
    "host disk": "the host's disk is nearly full",
}


class Workspace:
    """It may be made before anyone asks for it, and gets a blueprint and an owner when it is handed out."""

    blueprint: Blueprint

    def __init__(
        self,
        template: WorkspaceTemplate,
        limits: WorkspaceLimits,
        pool: BoxPool,
        settings: Settings,
    ) -> None:
        self.template, self.limits = template, limits
        self.id = self.owner = ""
        self.deadline = math.inf
        # Why the workspace has ended, if it has.
        self.ending: str | None = None
        self.call: Call | None = None
        self.spooled_bytes = 0
        # Its caller's variables, and the proxy's.
        self.variables: dict[str, str] = {}
        self.proxy: egress.Proxy | None = None
        # Closed when it ends.
        self.resources = contextlib.ExitStack()
        self._pool, self._settings = pool, settings
        self._turns = threading.Condition()
        # Held by whoever may pause or kill the processes: a call, or the watch between calls.
        self._in_charge = threading.Lock()
        # Held while a process starts, which wakes the box.
        self._starting = threading.Lock()
        with contextlib.ExitStack() as undo:
            self._box = pool.take(template.spec)
            undo.callback(pool.release, self._box)
            session = Session(self._box, pool.backend, run_limits(limits, settings), limits.cores)
            self.session, session.on_end = session, self._on_end
            self.files = Files(session, template.folder)
            self.watches = Watches(session, self.files)
            tracked = WORK if template.folder == "/" else template.folder
            self._changes = Changes(self.files, tracked, self.watches)
            self.processes = Processes(session)
            is_held = session.has_cgroup and not template.spec.uses_disk
            watch_seconds = _WATCH_SECONDS if is_held else session.check_seconds
            self.background = Background(session, self.processes, self.watch, watch_seconds)
            self.contexts = Contexts(session, template, self.background)
            for close in (self.contexts.close, self.background.close, session.close):
                undo.callback(close)
            session.share_limits()
            if template.toolchain:
                self.contexts.warm_up()
            undo.pop_all()

    def is_as_new(self) -> bool:
        """Returns True if the interpreter still lives. Something outside may have killed it."""
        self.contexts.reap("")
        return self.contexts.find("python").interpreter is not None

    def _on_end(self) -> None:
        if call := self.call:
            call.wake()
        self.background.nudge()

    def _get_ready(self, cancel: threading.Event) -> None:
        """Before anything starts: lets the CPU debt pass, and wakes the box."""
        if debt_seconds := self.session.debt_seconds():
            cancel.wait(debt_seconds)
        self.session.resume()
        if self.proxy:
            self.proxy.keep_listening()

    def _variables_with(self, own: Mapping[str, str], folder: str) -> dict[str, str]:
        return {**self.template.variables, **self.variables, "PWD": folder, **own}

    # Calls

    @contextlib.contextmanager
    def _turn(self, request: Execute, channel: Channel | None) -> Iterator[Call]:
        with self._turns:
            began = time.monotonic()
            while self.call and not self.ending and not (channel and channel.broken):
                # A call that has been told to stop will end soon, so it is worth waiting for.
                patience = max(
                    request.patience_seconds, _HANDOVER_SECONDS * bool(self.call.stopped_for)
                )
                if time.monotonic() - began >= patience:
                    break
                self._turns.wait(0.25)
            if self.ending:
                raise Cancelled(self.ending)
            if self.call:
                raise Conflict("a call is running: wait for it, or interrupt it", "workspace_busy")
            call = self.call = Call(request, channel)
        try:
            yield call
        finally:
            with self._turns:
                self.call = None
                call.close()
                if self.ending:
                    self.contexts.close()
                self._turns.notify_all()

    def execute(self, request: Execute, channel: Channel | None, programs: Programs) -> CallResult:
        """Runs a call, and returns its result with the files that changed. Refuses a second at once."""
        with self._turn(request, channel) as call:
            options, context = request.options, self.contexts.find(request.context)
            folder = self.files.checked_folder(options.cwd)
            program = (
                programs.assemble(call, self.files, self.limits)
                if options.kind == "program"
                else None
            )
            if channel and request.streamed:
                channel.send(Done(), wait=False)
            if not request.is_notebook:
                self._changes.begin()
            if program:
                with self._in_charge, self.session.held() as box:
                    held_bytes = box.resident_bytes()
                result = programs.run(
                    call, program, self.files, self.limits, self.owner, held_bytes
                )
            else:
                with self._in_charge:
                    result = self._run_here(call, context, folder)
            if not request.is_notebook:
                self._report_files(result)
            self._report_full_disk(result)
            self._report_variables(result, context)
            return result

    def _run_here(self, call: Call, context: Context, folder: str) -> CallResult:
        self.contexts.reap("the interpreter ended between calls")
        self._get_ready(call.cancel)
        call.has_company |= bool(self.processes.running())
        try:
            if call.options.code is None:
                return self._run_command(call, folder)
            room_bytes = self._settings.max_result_mb << 20
            return self.contexts.run(
                context, call, self.variables, call.options.cwd and folder, room_bytes
            )
        finally:
            if call.stopped_for in (*URGENT, "memory", "crowded"):
                self._meet(call.stopped_for, "")  # type: ignore[arg-type]
            self.contexts.reap("")
            if self.session.settle():
                self.background.wake()

    def _run_command(self, call: Call, folder: str) -> CallResult:
        session, outputs, marks = self.session, Outputs(), self.session.new_marks()
        arguments = [HELPER, "start", folder, *(call.options.command or ())]
        command = Command(
            arguments, self._variables_with(call.options.env, folder), mark=marks.start
        )
        try:
            process = session.start(command, call.streams(outputs))
            call.attend(session, ProcessTask(session, process))
            outcome = call.outcome(session, process.outcome)
            if call.stopped_for not in (None, "interrupt"):
                session.kill_marked(marks)
        finally:
            self.background.adopt(outputs.give_up())
        return call.result(session, outcome)

    def _meet(self, trouble: Trouble, cause: str) -> None:
        """Kills everything, unless the kernel has dealt with the trouble by killing one process."""
        if trouble in URGENT or not self.session.has_cgroup:
            told = over_disk(self.session) if trouble == "disk" else _LOSSES[trouble]
            for process in self.processes.running():
                process.signal(signal.SIGKILL, told)
            for context in self.contexts.all():
                self.contexts.end(context, cause)
            self.session.signal(signal.SIGKILL)
        self.contexts.reap(cause)
        self.session.check()  # Usage up to now belongs to the trouble.
        with self.session.held() as box:
            if trouble == "memory" and not (self.session.has_cgroup and box.process_count()):
                self.session.resume()
                self.session.share_limits()

    def _report_files(self, result: CallResult) -> None:
        made, gone = ([s for s in each if not s.is_folder] for each in self._changes.take())
        result.changed_files = list(map(self.files.describe, made[:MOST_LISTED_FILES]))
        result.deleted_files = [
            as_text(self.files.relative(s.path)) for s in gone[:MOST_LISTED_FILES]
        ]
        result.truncated |= max(len(made), len(gone)) > MOST_LISTED_FILES

    def _report_full_disk(self, result: CallResult) -> None:
        """A disk that is full already does not fill, so nothing stops a call whose writes fail."""
        has_failed = result.verdict == Verdict.RUNTIME_ERROR and not result.interrupted
        if has_failed and self.template.spec.uses_disk and is_disk_full(self._settings.cache_path):
            result.verdict, result.score = Verdict.JUDGE_ERROR, None
            result.message = "; ".join(filter(None, ["the host's disk is full", result.message]))

    def _report_variables(self, result: CallResult, context: Context) -> None:
        with self._in_charge:
            loss, context.loss = context.loss, None
        result.variables_kept = loss is None
        if loss:
            told = f"the variables are lost ({loss}), and the files are kept"
        elif loss is not None:
            told = "the variables are lost, and the files are kept"
        elif result.verdict in _LIMIT_VERDICTS:
            told = "the variables and the files are kept"
        else:
            return
        result.message = "; ".join(filter(None, [result.message, told]))

    def end_context(self, context_id: str, *, restart: bool) -> None:
        """Restarts or removes a context. Code that runs in it is killed, and any other call goes on."""
        with self._turns:
            context, call = self.contexts.detach(context_id, restart=restart), self.call
            if call and call.options.code is not None and call.request.context == context_id:
                context.loss = f"its context was {'restarted' if restart else 'removed'}"
                call.abort()
                self._turns.wait_for(lambda: self.call is not call)
        self.contexts.kill(context)
        self.background.wake()

    @contextlib.contextmanager
    def between_calls(self) -> Iterator[None]:
        """Holds calls and new processes off for the length of a `with` block. Refuses if one is running."""
        with self._turns:
            is_free = self._turns.wait_for(lambda: self.call is None, _HANDOVER_SECONDS)
        if not (is_free and self._in_charge.acquire(timeout=_HANDOVER_SECONDS)):
            raise Conflict("a call is running: wait for it, or interrupt it", "workspace_busy")
        try:
            with self._starting:
                yield
        finally:
            try:
                if self.session.settle():
                    self.background.wake()
            finally:
                self._in_charge.release()

    # Processes

    @contextlib.contextmanager
    def started(self, request: ProcessRequest) -> Iterator[tuple[WorkspaceProcess, Reader]]:
        """Starts a process, and gives it with a reader that misses none of its output."""
        if request.terminal and not self.template.spec.is_machine:
            problem = "the operator has turned terminals off (workspace_loopback)"
            raise InvalidInput.at("terminal", problem, "no_terminal")
        folder = self.files.checked_folder(request.cwd)
        with contextlib.ExitStack() as stack:
            with self._starting, self.processes.starting(request, folder) as process:
                self._get_ready(threading.Event())
                reader = stack.enter_context(process.log.reader(0))
                process.start(self._variables_with(request.env, folder))
            if call := self.call:
                call.has_company = True
            self.background.wake()
            yield process, reader

    def usage(self) -> WorkspaceUsage:
        with self.session.held() as box:
            folders = [WORK] if self.template.spec.uses_disk else [WORK, "/tmp"]
            return WorkspaceUsage(
                cpu_seconds=self.session.cpu_seconds,
                memory_bytes=box.resident_bytes(),
                disk_bytes=sum(box.files.space(folder).used_bytes for folder in folders),
            )

    # Between calls

    def watch(self) -> bool:
        """Checks the processes between calls, and says whether any has work. May raise SandboxError."""
        if not self._in_charge.acquire(blocking=False):
            return True
        try:
            self.session.listen()
            if trouble := self.session.check():
                self._meet(trouble, _LOSSES.get(trouble) or over_disk(self.session))
            return self.session.settle()
        finally:
            self._in_charge.release()

    def watch_if_idle(self) -> None:
        """Call now and then: a paused process can wake itself, and the box can die."""
        if self.call is None and self.watch():
            self.background.wake()

    def wait_until_idle(self, until: float, forced: threading.Event) -> None:
        """Waits until no call runs, the monotonic clock reaches `until`, or `forced` is set."""
        while self.call and time.monotonic() < until and not forced.wait(0.05):
            pass

    def destroy(self, cause: str) -> None:
        """Ends the workspace. When this returns, no process of its own jail is left."""
        with self._turns:
            if self.ending:
                return
            self.ending, call = cause, self.call
            self.session.close()
            self.background.close()
        self._pool.release(self._box)
        self.resources.close()
        if call:
            call.abort()
        else:
            with self._in_charge:
                self.contexts.close()
