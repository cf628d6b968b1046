"""Processes as objects: commands that run beside calls and between them, each with its own streams."""

import contextlib
import math
import os
import signal
import struct
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from io import FileIO

from msgspec.structs import replace

from nsjudge.errors import Conflict, NotFound, Overloaded
from nsjudge.execution import verdicts
from nsjudge.records import Limits, Verdict
from nsjudge.records.results import timestamp
from nsjudge.records.workspaces import ProcessInfo, ProcessRequest, Terminal
from nsjudge.sandbox import Command, Outcome, Pipe
from nsjudge.workspaces.call import was_killed
from nsjudge.workspaces.kit import HELPER
from nsjudge.workspaces.messages import Written
from nsjudge.workspaces.output_log import OutputLog, Reader
from nsjudge.workspaces.session import Session
from nsjudge.workspaces.streams import PIPE_BYTES, Input, Outputs, read_some

MOST_RUNNING = 32
# Of those that have ended, the newest are remembered within both of these.
MOST_ENDED = 100
_MOST_ENDED_BYTES = 8 << 20


class WorkspaceProcess:
    """The background thread calls `read` and `advance`. Any thread may call the rest."""

    def __init__(
        self, process_id: str, request: ProcessRequest, folder: str, session: Session
    ) -> None:
        self.log, self.outputs = OutputLog(awaits_reader=request.lossless), Outputs()
        self.input = Input(b"", stays_open=request.interactive or bool(request.terminal))
        self.deadline = time.monotonic() + (request.timeout_seconds or math.inf)
        self.info = ProcessInfo(
            id=process_id,
            pid=0,
            name=request.name,
            command=request.command,
            cwd=folder,
            env=request.env,
            terminal=request.terminal,
            started_at=timestamp(),
        )
        self._session, self._timeout_seconds = session, request.timeout_seconds
        self._marks = session.new_marks()
        self._sizes = Pipe() if request.terminal else None
        self._was_signalled = False

    def start(self, variables: Mapping[str, str]) -> None:
        info, streams = self.info, [self.input.reader, *self.outputs.writers]
        how = ["start"]
        if info.terminal and self._sizes:
            how = ["terminal", str(info.terminal.columns), str(info.terminal.rows)]
            variables = {"TERM": "xterm-256color", **variables}
            streams.append(self._sizes.reader)
            os.set_blocking(self._sizes.writer.fileno(), False)
        command = Command(
            [HELPER, *how, info.cwd, *info.command], variables, mark=self._marks.start
        )
        with self._session.held() as box:
            self._earlier_memory_kills = box.usage().memory_kills
            self._process = self._session.start(command, streams)
            info.pid = box.pid_of(self._process)

    @property
    def is_running(self) -> bool:
        return self.info.status == "running"

    def signal(self, number: int, cause: str | None = None) -> None:
        """Signals its process group. SIGKILL ends all that it has started, also once it has ended."""
        if number != signal.SIGKILL:
            self._require_running()
        if self.is_running:
            self._was_signalled, self.info.message = True, self.info.message or cause
        self._session.signal(number, self._process)
        if number == signal.SIGKILL:
            self._session.kill_marked(self._marks)

    def _require_running(self) -> None:
        if not self.is_running:
            raise Conflict("the process has ended", "process_ended")

    def feed(self, content: bytes, *, close: bool, others_bytes: int) -> None:
        self._require_running()
        self.input.add(content, close=close, others_bytes=others_bytes)

    def resize(self, terminal: Terminal) -> None:
        with self.log.changed:
            self._require_running()
            if self._sizes is None:
                raise Conflict("the process has no terminal", "no_terminal")
            self._sizes.writer.write(struct.pack("=2H", terminal.rows, terminal.columns))
            self.info.terminal = terminal

    def read(self, fd: int) -> None:
        """Moves what one of its pipes holds to the log."""
        self.log.add(self.outputs.streams[fd], read_some(fd, PIPE_BYTES))

    def advance(self) -> list[FileIO] | None:
        """Once it has ended, returns the pipes that what it has left behind may still write to."""
        if (outcome := self._process.outcome) is None:
            if time.monotonic() > self.deadline:
                self.deadline, self.info.timed_out = math.inf, True
                self.signal(signal.SIGKILL, f"ran for more than {self._timeout_seconds:g} s")
            return None
        for fd in self.outputs.streams:
            self.read(fd)
        held = self.outputs.give_up()
        self.info.exit_code = outcome.exit_code
        self.info.signal = verdicts.signal_name(outcome.signal) if outcome.signal else None
        self.finish(self._cause_of(outcome))
        return held

    def _cause_of(self, outcome: Outcome) -> str | None:
        limits = self._session.limits
        if was_killed(outcome) and not (self._was_signalled or outcome.refused_call):
            with self._session.held() as box:
                if box.usage().memory_kills > self._earlier_memory_kills:
                    return f"the workspace ran out of its {limits.memory_bytes >> 20} MB of memory"
        own = Limits(processes=limits.processes, output_mb=limits.file_bytes >> 20)
        finding = verdicts.of_ending(outcome, own)
        if finding and (finding.verdict != Verdict.RUNTIME_ERROR or outcome.process_limit_reached):
            return finding.message
        return None

    def finish(self, cause: str | None) -> None:
        """Marks it as ended, and releases its descriptors."""
        with self.log.changed:
            self.input.close()
            self.outputs.close()
            if self._sizes:
                self._sizes.close()
            self.info.message = self.info.message or cause
            self.info.status, self.info.finished_at = "exited", timestamp()
            self.log.changed.notify_all()

    def describe(self, *, with_output: bool = False) -> ProcessInfo:
        with self.log.changed:
            info = replace(self.info, output_bytes=self.log.end, truncated=self.log.start > 0)
            if with_output:
                info.stdout = self.log.kept("stdout").decode(errors="replace")
                info.stderr = self.log.kept("stderr").decode(errors="replace")
            return info

    def wait(self, seconds: float) -> bool:
        """Waits that long for its end. Returns True if it has ended."""
        with self.log.changed:
            return self.log.changed.wait_for(lambda: not self.is_running, seconds)

    def follow(self, reader: Reader, wake: Callable[[], None]) -> Iterator[Written | None]:
        """Yields its output until it has ended, and None for each second without any."""
        self.log.awaits_reader = False
        while True:
            with self.log.changed:
                was_full = not self.log.has_room()
                self.log.changed.wait_for(
                    lambda: reader.position < self.log.end or not self.is_running, 1
                )
                piece, is_running = self.log.take(reader), self.is_running
            if was_full:
                wake()
            if piece is None and not is_running:
                return
            yield piece


class Processes:
    """A workspace's processes, by their ids."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._lock = threading.Lock()
        self._all: dict[str, WorkspaceProcess] = {}
        self._count = 0

    @contextlib.contextmanager
    def starting(self, request: ProcessRequest, folder: str) -> Iterator[WorkspaceProcess]:
        """Gives a process for the block to start, and lists it if that succeeds."""
        with self._lock:
            if len(self.running()) >= MOST_RUNNING:
                problem = f"the workspace has {MOST_RUNNING} running processes, which is the most"
                raise Overloaded(problem, "too_many_processes")
            self._count += 1
            process = WorkspaceProcess(str(self._count), request, folder, self._session)
            try:
                yield process
            except BaseException:
                process.finish(None)
                raise
            self._all = {**self._remembered(), process.info.id: process}

    def _remembered(self) -> dict[str, WorkspaceProcess]:
        ended = [each for each in self.all() if not each.is_running]
        forgotten, held_bytes = set(), 0
        for age, process in enumerate(
            sorted(ended, key=lambda p: p.info.finished_at or "", reverse=True)
        ):
            held_bytes += process.log.held_bytes
            if age >= MOST_ENDED or held_bytes > _MOST_ENDED_BYTES:
                forgotten.add(process)
        return {name: each for name, each in self._all.items() if each not in forgotten}

    def all(self) -> list[WorkspaceProcess]:
        return list(self._all.values())

    def running(self) -> list[WorkspaceProcess]:
        return [each for each in self.all() if each.is_running]

    def feed(self, process_id: str, content: bytes, *, close: bool) -> None:
        """Gives input to a process. All of them share one limit on input that waits."""
        process = self.find(process_id)
        others_bytes = sum(p.input.waiting_bytes for p in self.running() if p is not process)
        process.feed(content, close=close, others_bytes=others_bytes)

    def find(self, process_id: str) -> WorkspaceProcess:
        if (process := self._all.get(process_id)) is None:
            raise NotFound(
                "there is no such process; it may have ended long ago", "process_not_found"
            )
        return process
