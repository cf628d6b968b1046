"""One workspace: a jail, the interpreter in it, and one call at a time."""

import contextlib
import math
import signal
import threading
import time
from collections.abc import Iterator

from nsjudge.checking import Finding
from nsjudge.errors import Cancelled, Conflict, SandboxError
from nsjudge.judging.bench import place
from nsjudge.judging.program import Program
from nsjudge.records import Verdict, data
from nsjudge.records.workspaces import CallResult, Figure
from nsjudge.sandbox import Sandbox
from nsjudge.settings import Settings
from nsjudge.workspaces import files, kits
from nsjudge.workspaces.call import GRACE_SECONDS, Call, Process
from nsjudge.workspaces.cell import Cell, Trouble
from nsjudge.workspaces.interpreter import Answer, Interpreter
from nsjudge.workspaces.messages import Done, Execute
from nsjudge.workspaces.programs import Programs
from nsjudge.workspaces.streams import PIPE_BYTES, Outputs, read_some
from nsjudge.workspaces.switchboard import Line

MOST_LISTED_FILES = 1000
_COMMAND_RUN = 1
_START_SECONDS = 60
_HANDOVER_SECONDS = 2 * GRACE_SECONDS + 1
_LIMIT_VERDICTS = (
    Verdict.TIME_LIMIT_EXCEEDED, Verdict.MEMORY_LIMIT_EXCEEDED, Verdict.OUTPUT_LIMIT_EXCEEDED
)  # fmt: skip
_CONFUSED = Finding(Verdict.RUNTIME_ERROR, "wrote to descriptor 3, which is the interpreter's own")
_LOSSES = {
    "memory": "the workspace ran out of memory",
    "crowded": "the host ran out of memory",
    "restless": "a process ran while the workspace was paused",
}


class Workspace:
    """It is made before anyone asks for it, and gets an id and an owner when it is handed out."""

    def __init__(self, kit: kits.Kit, sandbox: Sandbox, settings: Settings) -> None:
        self.kit = kit
        self.id = self.owner = ""
        self.deadline = math.inf
        # Why it has ended, if it has.
        self.ending: str | None = None
        self.call: Call | None = None
        self.spooled_bytes = 0
        self._sandbox, self._settings = sandbox, settings
        self._turns = threading.Condition()
        # Held by whoever may start, wake or kill the processes: a call, or the watch between calls.
        self._processes = threading.Lock()
        self._interpreter: Interpreter | None = None
        # That the variables have gone since the last reply, and why if that reply does not show it.
        self._loss: str | None = None
        with contextlib.ExitStack() as undo:
            self._jail = sandbox.take(kit.profile)
            undo.callback(sandbox.release, self._jail)
            self._outputs = Outputs()
            undo.callback(self._close_pipes)
            self.cell = Cell(self._jail, kits.run_limits(settings), settings.workspace_cores)
            undo.callback(self.cell.close)
            self.files = files.Files(self.cell)
            for name, content in kit.program_files.items():
                place(self._jail.program_folder, name, content)
            self._warm_up()
            undo.pop_all()

    def _warm_up(self) -> None:
        if not self._living_interpreter().wait_idle(_START_SECONDS):
            said = b"".join(read_some(fd, 4096) for fd in self._outputs.streams)
            cause = _LOSSES.get(self.cell.check() or "") or said.decode(errors="replace").strip()
            raise SandboxError(f"the workspace's interpreter could not start: {cause[-300:]}")
        self.cell.pause()
        self.cell.check()

    def is_as_new(self) -> bool:
        """While it waited, something outside may have killed the interpreter or the jail."""
        self._bury_interpreter("")
        return self._interpreter is not None

    def _living_interpreter(self) -> Interpreter:
        if self._interpreter is None:
            self._interpreter = Interpreter(
                self.cell, self.kit.interpreter, self._outputs.write_ends
            )
        return self._interpreter

    # Calls

    @contextlib.contextmanager
    def _turn(self, order: Execute, line: Line) -> Iterator[Call]:
        with self._turns:
            # One that has been told to stop is worth waiting for.
            self._turns.wait_for(
                lambda: self.call is None or not self.call.stopped_for, _HANDOVER_SECONDS
            )
            if self.ending:
                raise Cancelled(self.ending)
            if self.call:
                raise Conflict("a call is running: wait for it, or interrupt it", "workspace_busy")
            call = self.call = Call(order, line, self._outputs)
        try:
            yield call
        finally:
            with self._turns:
                self.call = None
                call.close()
                if self.ending:
                    self._close_pipes()
                self._turns.notify_all()

    def execute(self, order: Execute, line: Line, programs: Programs) -> CallResult:
        with self._turn(order, line) as call:
            is_program = order.options.kind == "program"
            program = programs.assemble(call, self.files) if is_program else None
            if order.streamed:
                line.send(Done(), wait=False)
            before = self.files.snapshot()
            files.let_clock_move(before)
            if program:
                result = self._run_program(call, program, programs)
            else:
                with self._processes:
                    result = self._run_here(call)
            self._tell_files(result, before)
            self._tell_variables(result)
            return result

    def _run_program(self, call: Call, program: Program, programs: Programs) -> CallResult:
        with self.cell.held() as jail:
            held_bytes = jail.view.memory_bytes()
        return programs.run(call, program, self.files, self.owner, held_bytes)

    def _run_here(self, call: Call) -> CallResult:
        cell, options = self.cell, call.options
        self._bury_interpreter("the interpreter ended between calls")
        if debt_seconds := cell.debt_seconds():
            call.cancel.wait(debt_seconds)
        cell.resume()
        if options.code is None:
            command = self.kit.command(options.command or [])
            process = Process(cell, command, call.streams, _COMMAND_RUN, alone=False)
            call.attend(cell, process)
            outcome = call.outcome(cell, process.report)
            result = call.result(cell, outcome, self._settings.workspace_memory_mb)
        else:
            result = self._run_code(call, options.code)
        self._clear_up(call)
        if call.stopped_for not in (None, "interrupt"):
            for fd in self._outputs.streams:  # Their last words are not the next call's.
                read_some(fd, PIPE_BYTES)
        return result

    def _run_code(self, call: Call, code: str) -> CallResult:
        settings, interpreter = self._settings, self._living_interpreter()
        keep_bytes = call.options.keep_output_kb << 10
        interpreter.run(code, call.streams, keep_bytes, settings.max_result_mb << 20)
        call.attend(self.cell, interpreter)
        answer, interpreter.answer = interpreter.answer or Answer(exit_code=0), None
        usual = _CONFUSED if interpreter.is_confused else answer.finding()
        if answer.error:
            call.write("stderr", answer.error.traceback.encode())
            if answer.error.name.endswith("MemoryError"):
                problem = f"ran out of its {settings.workspace_memory_mb} MB of memory"
                usual = Finding(Verdict.MEMORY_LIMIT_EXCEEDED, problem)
        outcome = call.outcome(self.cell, interpreter.report, answer.exit_code)
        result = call.result(self.cell, outcome, settings.workspace_memory_mb, usual=usual)
        result.value, result.error = answer.value, answer.error
        result.figures = [Figure(base64=data.base64(image)) for image in answer.figures]
        result.truncated |= answer.truncated
        return result

    def _clear_up(self, call: Call) -> None:
        """After a limit, nothing but the interpreter is left to run into it again."""
        reason, interpreter = call.stopped_for, self._interpreter
        if reason in (None, "interrupt"):
            self._bury_interpreter("")
            return
        can_be_spared = reason != "restless" and (reason != "memory" or self.cell.has_cgroup)
        if interpreter and can_be_spared and not interpreter.has_ended():
            self.cell.resume()
            is_alone = interpreter.end_other_processes(GRACE_SECONDS)
            self.cell.pause()
            if is_alone:
                self.cell.check()  # Whatever else it shows belongs to this call.
                return
        self._kill_all("", "memory" if reason == "memory" else None)

    def _bury_interpreter(self, cause: str) -> None:
        self.cell.listen()
        if self._interpreter and self._interpreter.has_ended():
            self._kill_all(cause)

    def _kill_all(self, cause: str, trouble: Trouble | None = None) -> None:
        if interpreter := self._interpreter:
            interpreter.kill()
            interpreter.close()
            self._interpreter, self._loss = None, self._loss or cause
        else:
            self.cell.signal(signal.SIGKILL)
        self.cell.check()
        if trouble == "memory":
            self.cell.renew_meter()

    def _tell_files(self, result: CallResult, before: files.Snapshot) -> None:
        after = self.files.snapshot()
        made = [path for path in files.changed(before, after) if not after[path].is_folder]
        gone = [path for path, state in before.items() if not (state.is_folder or path in after)]
        result.changed_files = [files.describe(p, after[p]) for p in made[:MOST_LISTED_FILES]]
        result.deleted_files = [files.as_text(path) for path in gone[:MOST_LISTED_FILES]]
        result.truncated |= max(len(made), len(gone)) > MOST_LISTED_FILES

    def _tell_variables(self, result: CallResult) -> None:
        with self._processes:
            loss, self._loss = self._loss, None
        result.variables_kept = loss is None
        if loss is not None:
            told = "the variables are lost" + f" ({loss})" * bool(loss) + ", and the files are kept"
        elif result.verdict in _LIMIT_VERDICTS:
            told = "the variables and the files are kept"
        else:
            return
        result.message = "; ".join(filter(None, [result.message, told]))

    # Between calls

    def watch(self) -> None:
        """Raises SandboxError if the jail has died."""
        if not self._processes.acquire(blocking=False):
            return
        try:
            self.cell.listen()
            if trouble := self.cell.check():
                self._kill_all(_LOSSES[trouble], trouble)
        finally:
            self._processes.release()

    def wait_until_idle(self, until: float, urged: threading.Event) -> None:
        while self.call and time.monotonic() < until and not urged.wait(0.05):
            pass

    def destroy(self, cause: str) -> None:
        """When this returns, no process of the workspace's own jail is left."""
        with self._turns:
            if self.ending:
                return
            self.ending, call = cause, self.call
        self.cell.close()
        self._sandbox.release(self._jail)
        if call:
            call.abort()
        else:
            with self._processes:
                self._close_pipes()

    def _close_pipes(self) -> None:
        if self._interpreter:
            self._interpreter.close()
        self._outputs.close()
