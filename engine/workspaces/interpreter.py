"""A lasting interpreter, seen from outside. It runs the user's code, so it may say anything."""

import contextlib
import os
import select
import signal
import socket
import time
from collections.abc import Collection, Mapping, Sequence
from io import FileIO
from typing import Annotated

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from nsjudge.checking import Finding
from nsjudge.checking.finding import shorten
from nsjudge.records import Verdict
from nsjudge.records.workspaces import CodeError, Display
from nsjudge.sandbox import Command, Outcome, Stream
from nsjudge.workspaces.call import Reason
from nsjudge.workspaces.session import Session, is_readable
from nsjudge.workspaces.streams import Outputs

# Room in an answer for its error, and for the JSON around its fields.
_SPARE_BYTES = 1 << 20
# JSON may take six bytes for one.
_JSON_BYTES_PER_BYTE = 6


class Answer(Struct, kw_only=True):
    exit_code: Annotated[int, Meta(ge=0, le=255)]
    compiled: bool = True
    value: str | None = None
    error: CodeError | None = None
    figures: Annotated[list[bytes], Meta(max_length=100)] = []
    displays: Annotated[list[Display], Meta(max_length=100)] = []
    truncated: bool = False

    def finding(self) -> Finding | None:
        """Returns the verdict and message for the code's exception, or None if it raised none."""
        if self.error is None:
            return None
        verdict = Verdict.RUNTIME_ERROR if self.compiled else Verdict.COMPILE_ERROR
        message = f"raised {shorten(self.error.name, 200)}"
        if first_line := shorten(self.error.message.partition("\n")[0], 200):
            message += f": {first_line}"
        return Finding(verdict, message)


class Interpreter:
    """While it runs code, it is the Task of that call."""

    def __init__(self, session: Session, command: Command, *, takes_input: bool) -> None:
        # They last, so that a child from one call, as in a pool, can write in the next.
        self.outputs = Outputs()
        self.calls = 0
        self.has_started = False
        self._takes_input, self._marks = takes_input, session.new_marks()
        self.outcome: Outcome | None = None
        self.answer: Answer | None = None
        self.broke_protocol = False
        self._session = session
        self._unsent = memoryview(b"")
        self._partial_line = bytearray()
        self._most_bytes = _SPARE_BYTES
        self._is_idle = self._has_begun = self._has_hung_up = False
        self._control, theirs = socket.socketpair()
        self._control.setblocking(False)
        with theirs, FileIO(os.devnull) as nothing, contextlib.ExitStack() as undo:
            undo.callback(self.close)
            streams: list[Stream] = [nothing, *self.outputs.writers, theirs]
            marked = replace(command, mark=self._marks.start)
            self._process = session.start(marked, streams, waits=True)
            undo.pop_all()

    def has_ended(self) -> bool:
        """Returns True if the interpreter's process has ended, and keeps its outcome."""
        self.outcome = self.outcome or self._session.outcome_of(self._process)
        return self.outcome is not None

    def _send(self, request: Mapping[str, object], streams: Sequence[FileIO] = ()) -> None:
        line = memoryview(msgspec.json.encode(request) + b"\n")
        self._is_idle = self._has_begun = False
        self.answer, self._unsent = None, line[:0]
        fds = [stream.fileno() for stream in streams]
        # If sending fails, the interpreter is dead or not reading, and the time limit ends the call.
        with contextlib.suppress(OSError):
            self._unsent = line[socket.send_fds(self._control, [line], fds) :]

    @property
    def _mark_of_call(self) -> int:
        return self._marks[self.calls % len(self._marks)]

    def run(
        self,
        request: Mapping[str, object],
        streams: Sequence[FileIO],
        keep_bytes: int,
        figure_bytes: int,
    ) -> None:
        """Sends code to run with these streams. `advance` then collects the answer."""
        self.calls += 1
        self._most_bytes = _SPARE_BYTES + 2 * _JSON_BYTES_PER_BYTE * keep_bytes + figure_bytes
        more = {"keep_bytes": keep_bytes, "figure_bytes": figure_bytes, "mark": self._mark_of_call}
        self._send({**request, **more}, streams if self._takes_input else ())

    def end_processes_of_call(self, seconds: float) -> bool:
        """Has the interpreter end what the latest call started. Returns True if it did so in time."""
        if not self._takes_input:  # Node cannot mark its calls.
            self._session.kill_marked(self._marks)
        self._send({"mark": self._mark_of_call})
        return self.wait_idle(seconds)

    def wait_idle(self, seconds: float) -> bool:
        """Waits up to `seconds` for the interpreter to say that it is idle. Returns True if it has."""
        deadline, fd = time.monotonic() + seconds, self._control.fileno()
        while not (self._is_idle or self._has_hung_up or self.broke_protocol):
            if (left_seconds := deadline - time.monotonic()) <= 0:
                break
            if is_readable(fd, left_seconds):
                self._receive()
        return self._is_idle

    def events(self) -> Mapping[int, int]:
        """Returns the control socket to poll, unless the interpreter has closed it."""
        events = select.POLLIN
        if self._unsent:
            events |= select.POLLOUT
        return {} if self._has_hung_up else {self._control.fileno(): events}

    def advance(self, ready: Collection[int]) -> bool:
        """Sends and receives what the socket allows. Returns True once there is an answer or an exit."""
        if self._control.fileno() in ready:
            with contextlib.suppress(OSError):
                if self._unsent:
                    self._unsent = self._unsent[self._control.send(self._unsent) :]
            self._receive()
        if self.broke_protocol and not self.has_ended():
            self.kill()
        return self.has_ended() or self.answer is not None

    def _receive(self) -> None:
        try:
            data = self._control.recv(1 << 16)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        self._has_hung_up = not data
        *ends, rest = data.split(b"\n")
        for end in ends:
            self._handle_line(bytes(self._partial_line + end))
            self._partial_line.clear()
        self._partial_line += rest
        self.broke_protocol |= len(self._partial_line) > self._most_bytes

    def _handle_line(self, line: bytes) -> None:
        if line == b"idle" and not self._is_idle:
            self._is_idle = self.has_started = True
        elif line == b"begun" and not self._has_begun:
            self._has_begun = True
        elif not self.broke_protocol:
            try:
                self.answer = msgspec.json.decode(line, type=Answer)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                self.broke_protocol = True

    def interrupt(self, reason: Reason) -> bool:
        """Sends SIGINT, so that the variables survive. Returns False if the code has not begun."""
        if self._has_begun:
            self._session.signal(signal.SIGINT, self._process)
        return self._has_begun

    def kill(self) -> None:
        """Kills the interpreter and all that it has started, since only it could have waited for them."""
        if not self.has_ended():
            self.outcome = self._session.kill(self._process)
        self._session.kill_marked(self._marks)

    def close(self) -> None:
        """Closes the control socket and the pipes."""
        self._control.close()
        self.outputs.close()
