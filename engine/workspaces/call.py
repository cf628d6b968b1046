"""One call: carries its input and output, and holds it to its limits."""

import select
import signal
import threading
import time
from collections.abc import Collection, Mapping
from io import FileIO
from typing import Literal, Protocol, get_args

from msgspec.structs import replace

from nsjudge.checking import Finding
from nsjudge.checking.finding import COMPLETED
from nsjudge.execution import Execution, Launcher, verdicts
from nsjudge.execution.output import describe_run, keep_stream
from nsjudge.execution.stderr import HEAD_BYTES
from nsjudge.records import Limits, Verdict
from nsjudge.records.workspaces import CallResult, Stream
from nsjudge.sandbox import Capture, Outcome, Process
from nsjudge.workspaces.channel import CHUNK_BYTES, Channel
from nsjudge.workspaces.messages import Execute, Written
from nsjudge.workspaces.session import Session, Trouble
from nsjudge.workspaces.streams import PIPE_BYTES, Bell, Input, Outputs, read_some

Reason = Trouble | Literal["interrupt", "wall", "output"]
# How long something that was interrupted has to end by itself.
GRACE_SECONDS = 2
_FINDINGS = {
    "interrupt": Finding(Verdict.RUNTIME_ERROR, "was interrupted"),
    "restless": Finding(Verdict.TIME_LIMIT_EXCEEDED, "had a process that ran while it was paused"),
    "crowded": Finding(
        Verdict.JUDGE_ERROR, "the host ran out of memory before the workspace reached its limit"
    ),
    "host disk": Finding(Verdict.JUDGE_ERROR, "the host's disk is nearly full"),
}
# Nothing but a kill stops these from getting worse.
URGENT = ("restless", "disk", "host disk")
_KILLED_IN_A_SHELL = 128 + signal.SIGKILL


class Task(Protocol):
    """What a call waits for."""

    def events(self) -> Mapping[int, int]:
        """Returns the task's own descriptors to poll, each with its events."""

    def advance(self, ready: Collection[int]) -> bool:
        """Handles the descriptors that are ready. Returns True once the task is over."""

    def interrupt(self, reason: Reason) -> bool:
        """Tells the task to stop. Returns False if it is too early, and this must be tried again."""

    def kill(self) -> None:
        """Kills the task, and returns when it is over."""


class ProcessTask:
    """Waits for a command or a program."""

    def __init__(self, session: Session, process: Process) -> None:
        self._session, self._process = session, process
        # How long it had waited for a core when its time ran out.
        self.starved_seconds = 0.0

    def events(self) -> Mapping[int, int]:
        """Returns no descriptors, since the session reports the end of the process."""
        return {}

    def advance(self, ready: Collection[int]) -> bool:
        """Returns True once the process has ended."""
        return self._session.outcome_of(self._process) is not None

    def interrupt(self, reason: Reason) -> bool:
        """Sends SIGINT for the caller's interrupt, and SIGKILL for any other reason."""
        if reason == "wall":
            with self._session.held():
                self.starved_seconds = self._process.starved_seconds(self._session.cpu_seconds)
        number = signal.SIGINT if reason == "interrupt" else signal.SIGKILL
        self._session.signal(number, self._process)
        return True

    def kill(self) -> None:
        """Kills the process, and waits for its end."""
        self._session.kill(self._process)


class Call:
    """Other threads may use `feed`, `wake`, `interrupt` and `abort`. A local call has no `channel`."""

    def __init__(self, request: Execute, channel: Channel | None) -> None:
        self.request, self.options = request, request.options
        self.stopped_for: Reason | None = None
        # Set by an interrupt. It stops the compiler, which does not run under `attend`.
        self.cancel = threading.Event()
        # Set while processes run beside it. The kernel may then kill one of those for want of memory.
        self.has_company = False
        self._channel = channel
        self._readers: Mapping[int, Stream] = {}
        keep_bytes, most_bytes = self.options.keep_output_kb << 10, int(request.output_mb * 2**20)
        keep_bytes = max(keep_bytes, HEAD_BYTES)
        self._captures = {s: Capture(keep_bytes, most_bytes) for s in get_args(Stream)}
        self._is_aborted = self._was_slowed = self._saw_memory_kill = False
        self._cpu_seconds = self._wall_seconds = 0.0
        self._input = Input(request.stdin, stays_open=request.interactive)
        self._bell = Bell()
        self.wake = self._bell.ring
        if channel:
            channel.on_change = self._on_channel_change

    def streams(self, outputs: Outputs) -> list[FileIO]:
        """Returns the stdin, stdout and stderr for the call's process, whose output it then reads."""
        self._readers = outputs.streams
        return [self._input.reader, *outputs.writers]

    def _on_channel_change(self) -> None:
        """Nobody is left to take the result of a call whose caller has gone."""
        if self._channel and self._channel.broken:
            self.interrupt()
        else:
            self.wake()

    def feed(self, content: bytes, *, close: bool) -> None:
        """Adds to the call's input, and with `close` ends it."""
        self._input.add(content, close=close)
        self.wake()

    def interrupt(self) -> None:
        """Asks the call to stop. It is killed if it still runs after GRACE_SECONDS."""
        self._stop_for("interrupt")
        self.cancel.set()
        self.wake()

    def abort(self) -> None:
        """Stops the call with no time to finish, because its workspace or its context has ended."""
        self._is_aborted = True
        self.interrupt()

    def _stop_for(self, reason: Reason | None) -> None:
        """The first reason counts, but trouble in the box must be dealt with whenever it comes."""
        if reason in ("memory", "crowded", *URGENT) or (reason and self.stopped_for is None):
            self.stopped_for = reason

    def attend(self, session: Session, task: Task) -> None:
        """Carries the task's input and output until it is over."""
        began, earlier_cpu_seconds = time.monotonic(), session.cpu_seconds
        deadline, check_at = began + self.request.timeout_seconds, began + session.check_seconds
        kill_at, is_told = None, False
        ready: Collection[int] = ()
        while not task.advance(ready):
            now = time.monotonic()
            if now >= check_at:
                self._check(session)
                check_at = now + session.check_seconds
            if now >= deadline:
                self._stop_for("wall")
            if reason := self.stopped_for:
                kill_at = kill_at or now + GRACE_SECONDS
                # Without a cgroup nothing but this stops the memory from growing.
                is_urgent = reason in URGENT or (reason == "memory" and not session.has_cgroup)
                if is_urgent or self._is_aborted or now >= kill_at:
                    task.kill()
                    break
                session.resume()
                is_told = is_told or task.interrupt(reason)
            ready = self._wait(session, task, min(check_at, kill_at or deadline) - now)
        self._wall_seconds = time.monotonic() - began
        self._take_trouble(session)
        self._cpu_seconds = session.cpu_seconds - earlier_cpu_seconds
        for fd in self._readers:
            self._read(fd, PIPE_BYTES)

    def _take_trouble(self, session: Session) -> None:
        trouble = session.check()
        if trouble == "memory" and self.has_company and session.has_cgroup:
            self._saw_memory_kill = True
        else:
            self._stop_for(trouble)

    def _check(self, session: Session) -> None:
        self._take_trouble(session)
        if not self.stopped_for:
            if session.debt_seconds():
                session.pause()
                self._was_slowed = True
            else:
                session.resume()

    def _wait(self, session: Session, task: Task, seconds: float) -> Collection[int]:
        poll = select.poll()
        # While the caller is behind, the pipes fill up and hold the program back.
        channel = self._channel if self.request.streamed else None
        may_read = channel is None or channel.has_room() or channel.broken
        for fd in (session.fd, self._bell.fd, *(self._readers if may_read else ())):
            poll.register(fd, select.POLLIN)
        if (write_end := self._input.pump()) is not None:
            poll.register(write_end, select.POLLOUT)
        for fd, events in task.events().items():
            poll.register(fd, events)
        ready = dict(poll.poll(max(seconds, 0) * 1000))
        for fd in ready:
            if fd in self._readers:
                self._read(fd, CHUNK_BYTES)
            elif fd == self._bell.fd:
                self._bell.silence()
            elif fd == session.fd:
                session.listen()
        return ready

    def _read(self, fd: int, size_bytes: int) -> None:
        self.write(self._readers[fd], read_some(fd, size_bytes))

    def write(self, stream: Stream, content: bytes) -> None:
        """Captures output within its limit, and sends it on if the call is streamed."""
        capture = self._captures[stream]
        if content and not capture.over_limit:
            capture.add(content)
            if self._channel and self.request.streamed:
                self._channel.send(Written(stream, content), wait=False)
            if capture.over_limit:
                self._stop_for("output")

    def outcome(self, session: Session, ended: Outcome | None, exit_code: int = 0) -> Outcome:
        """Returns the call's outcome: how its process ended, and what the whole call used.

        `exit_code` is for code after which the interpreter lives on, so that nothing has `ended`.
        """
        reason, outcome = self.stopped_for, ended or Outcome(exit_code=exit_code)
        if self._saw_memory_kill and was_killed(outcome):
            reason = self.stopped_for = reason or "memory"
        exceeded = reason if reason in ("wall", "memory", "output") else outcome.exceeded
        return replace(
            outcome,
            exceeded=exceeded,
            cpu_seconds=self._cpu_seconds,
            wall_seconds=self._wall_seconds,
            memory_bytes=session.limits.memory_bytes
            if exceeded == "memory"
            else session.peak_bytes,
        )

    def limits(self, memory_mb: float, processes: int) -> Limits:
        """Returns the call's limits in a submission's terms, which is how messages name them."""
        return Limits(
            wall_seconds=self.request.timeout_seconds,
            memory_mb=memory_mb,
            output_mb=self.request.output_mb,
            processes=processes,
        )

    def result(
        self, session: Session, outcome: Outcome, usual: Finding | None = None
    ) -> CallResult:
        """Returns the result of code or a command. `usual` says how it ended, if no limit did."""
        limits = self.limits(session.limits.memory_bytes >> 20, session.limits.processes)
        finding = verdicts.of_ending(outcome, limits, may_be_starved=True)
        return self._result(session, outcome, finding, usual)

    def program_result(
        self, session: Session, outcome: Outcome, launcher: Launcher, starved_seconds: float
    ) -> CallResult:
        """Returns the result of a program, with the verdict that a submission would get."""
        stdout, stderr = self._captures.values()
        with session.held() as box:
            execution = Execution(box, outcome, stdout, stderr, launcher.build)
        # Unlike a test's, this clock runs on while the program waits for a core or is paused.
        may_be_starved = self._was_slowed or starved_seconds > outcome.wall_seconds / 2
        finding = launcher.ending(execution, may_be_starved=may_be_starved)
        return self._result(session, outcome, finding and execution.explained(finding))

    def _result(
        self,
        session: Session,
        outcome: Outcome,
        finding: Finding | None,
        usual: Finding | None = None,
    ) -> CallResult:
        if finding is None or finding.verdict == Verdict.RUNTIME_ERROR:
            finding = _FINDINGS.get(self.stopped_for or "") or usual or finding or COMPLETED
        if self.stopped_for == "disk":
            finding = Finding(Verdict.OUTPUT_LIMIT_EXCEEDED, over_disk(session))
        if outcome.signal == signal.SIGXFSZ:
            problem = f"wrote a file of more than {session.limits.file_bytes >> 20} MB"
            finding = Finding(Verdict.OUTPUT_LIMIT_EXCEEDED, problem)
        result = CallResult(
            name=self.options.kind,
            verdict=finding.verdict,
            score=None if finding.verdict == Verdict.JUDGE_ERROR else 0,
            message=finding.message,
            interrupted=self.stopped_for == "interrupt",
        )
        keep_bytes = self.options.keep_output_kb << 10
        stdout, stderr = (keep_stream(each, keep_bytes) for each in self._captures.values())
        describe_run(result, outcome, stdout, stderr)
        return result

    def close(self) -> None:
        """Releases the call's descriptors."""
        self._input.close()
        self._bell.close()


def was_killed(outcome: Outcome) -> bool:
    """True if SIGKILL ended the command, or the child that its shell waited for."""
    return outcome.signal == signal.SIGKILL or outcome.exit_code == _KILLED_IN_A_SHELL


def over_disk(session: Session) -> str:
    """Says that the files on disk have passed their quota."""
    return f"the workspace's files passed its quota of {session.limits.file_bytes >> 20} MB"
