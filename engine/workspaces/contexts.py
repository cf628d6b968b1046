"""A workspace's lasting interpreters. Each context has one, and gets another when that has ended."""

import secrets
import threading
from collections.abc import Mapping

from nsjudge.checking import Finding
from nsjudge.errors import InvalidInput, NotFound, Overloaded, SandboxError
from nsjudge.records import Verdict, data
from nsjudge.records.workspaces import CallResult, ContextInfo, Figure
from nsjudge.workspaces.background import Background
from nsjudge.workspaces.call import GRACE_SECONDS, Call
from nsjudge.workspaces.interpreter import Answer, Interpreter
from nsjudge.workspaces.session import Session
from nsjudge.workspaces.streams import PIPE_BYTES, read_some
from nsjudge.workspaces.template import WorkspaceTemplate

LANGUAGES = ("python", "javascript")
MOST_CONTEXTS = 16
_START_SECONDS = 60
_NOT_FOUND = 127
_BROKE_PROTOCOL = Finding(
    Verdict.RUNTIME_ERROR, "wrote to descriptor 3, which is the interpreter's own"
)


class Context:
    def __init__(self, info: ContextInfo) -> None:
        self.info = info
        self.interpreter: Interpreter | None = None
        # Why the variables were lost since the last reply: "" if the result shows why, None if kept.
        self.loss: str | None = None


class Contexts:
    """Only whoever holds the workspace's lock on its processes may start or end an interpreter.

    Any thread may `detach` a context, and `kill` it once no call runs in it.
    """

    def __init__(
        self, session: Session, template: WorkspaceTemplate, background: Background
    ) -> None:
        self._session, self._template, self._background = session, template, background
        self._ending = threading.RLock()
        self._all = {
            name: Context(ContextInfo(id=name, language=name, cwd=template.folder))
            for name in LANGUAGES
        }

    def find(self, context_id: str) -> Context:
        if (context := self._all.get(context_id)) is None:
            raise NotFound(f"there is no context {context_id[:100]!r}", "context_not_found")
        return context

    def all(self) -> list[Context]:
        return list(self._all.values())

    def add(self, language: str, folder: str) -> ContextInfo:
        if language not in LANGUAGES:
            raise InvalidInput.at(
                "language", "a context is python or javascript", "unsupported_language"
            )
        if len(self._all) >= MOST_CONTEXTS:
            raise Overloaded(
                f"a workspace has at most {MOST_CONTEXTS} contexts", "too_many_contexts"
            )
        info = ContextInfo(id=secrets.token_hex(8), language=language, cwd=folder)
        self._all[info.id] = Context(info)
        return info

    def detach(self, context_id: str, *, restart: bool) -> Context:
        """Takes a context away from later calls. A language's own is only ever restarted."""
        context = self.find(context_id)
        if restart or context_id in LANGUAGES:
            self._all[context_id] = Context(context.info)
        else:
            del self._all[context_id]
        return context

    def _living(self, context: Context) -> Interpreter:
        if context.interpreter is None:
            language = context.info.language
            command = self._template.interpreter(language, context.info.cwd)
            context.interpreter = Interpreter(
                self._session, command, takes_input=language == "python"
            )
            self._background.set_unread(context.interpreter.outputs.readers, True)
        return context.interpreter

    def warm_up(self) -> None:
        """Starts the Python of a new workspace."""
        interpreter = self._living(self.find("python"))
        if not interpreter.wait_idle(_START_SECONDS):
            said = b"".join(read_some(fd, 4096) for fd in interpreter.outputs.streams)
            cause = said.decode(errors="replace").strip()
            cause = (
                "the workspace ran out of memory" if self._session.check() == "memory" else cause
            )
            raise SandboxError(f"the workspace's interpreter could not start: {cause[-300:]}")

    def run(
        self,
        context: Context,
        call: Call,
        variables: Mapping[str, str],
        cwd: str | None,
        room_bytes: int,
    ) -> CallResult:
        """Runs a call's code. `variables` are the workspace's own; `room_bytes` is for what it displays."""
        session, options, interpreter = self._session, call.options, self._living(context)
        request = {
            "code": options.code,
            "cwd": cwd,
            "env": options.env,
            "lasting_env": {} if interpreter.calls else variables,
            "lasting_cwd": None if interpreter.calls else call.request.first_cwd,
            "is_notebook": call.request.is_notebook,
        }
        self._background.set_unread(interpreter.outputs.readers, False)
        interpreter.run(
            request, call.streams(interpreter.outputs), options.keep_output_kb << 10, room_bytes
        )
        call.attend(session, interpreter)
        answer, interpreter.answer = interpreter.answer or Answer(exit_code=0), None
        usual = _BROKE_PROTOCOL if interpreter.broke_protocol else answer.finding()
        if answer.error:
            if not call.request.is_notebook:
                call.write("stderr", answer.error.traceback.encode())
            if answer.error.name.endswith("MemoryError"):
                problem = f"ran out of its {session.limits.memory_bytes >> 20} MB of memory"
                usual = Finding(Verdict.MEMORY_LIMIT_EXCEEDED, problem)
        outcome = call.outcome(session, interpreter.outcome, answer.exit_code)
        if outcome.exit_code == _NOT_FOUND and not interpreter.has_started:
            self.kill(context)
            context.loss = None
            problem = f"the workspace has no {context.info.language} on its PATH; it runs commands"
            raise InvalidInput.at("code", problem, "unsupported_language")
        result = call.result(session, outcome, usual=usual)
        result.value, result.error, result.displays = answer.value, answer.error, answer.displays
        result.figures = [Figure(base64=data.base64(image)) for image in answer.figures]
        result.execution_count = interpreter.calls
        result.truncated = answer.truncated or (result.truncated and not call.request.is_notebook)
        self._clean_up(context, interpreter, call)
        return result

    def _clean_up(self, context: Context, interpreter: Interpreter, call: Call) -> None:
        """After a limit, nothing of the call is left to run into it again."""
        if call.stopped_for not in (None, "interrupt") and not interpreter.has_ended():
            if not interpreter.end_processes_of_call(GRACE_SECONDS):
                self.end(context, "")
                return
            for fd in interpreter.outputs.streams:  # Leftover output is not the next call's.
                read_some(fd, PIPE_BYTES)
        self._background.set_unread(interpreter.outputs.readers, True)

    def reap(self, cause: str) -> None:
        """Cleans up after the interpreters that have ended."""
        self._session.listen()
        with self._ending:
            for context in self.all():
                if context.interpreter and context.interpreter.has_ended():
                    self.end(context, cause)

    def end(self, context: Context, cause: str) -> None:
        """Kills a context's interpreter, and keeps the cause for its next reply."""
        if context.interpreter:
            self.kill(context)
            context.loss = context.loss or cause

    def kill(self, context: Context) -> None:
        """Kills a context's interpreter, and all that it has started."""
        with self._ending:
            if interpreter := context.interpreter:
                try:
                    interpreter.kill()
                finally:
                    self._background.set_unread(interpreter.outputs.readers, False)
                    interpreter.close()
                    context.interpreter = None

    def close(self) -> None:
        """Closes the descriptors. The session and the background thread must have ended."""
        for context in self.all():
            if context.interpreter:
                context.interpreter.close()
