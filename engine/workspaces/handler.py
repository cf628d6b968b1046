"""Carries out the requests that the API sends to a workspace server."""

import contextlib
import itertools
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from nsjudge.errors import Cancelled, Conflict, NsjudgeError, SandboxError, TooLarge, Unavailable
from nsjudge.judging import Judge
from nsjudge.logs import log
from nsjudge.store.blobs import Blobs
from nsjudge.store.database import OUTAGE
from nsjudge.store.workspaces import lost_workspace
from nsjudge.workspaces import messages, snapshots, transfers
from nsjudge.workspaces.audit import Audit
from nsjudge.workspaces.call import Call
from nsjudge.workspaces.channel import Channel, ChannelBroken
from nsjudge.workspaces.files import HostDiskFull, is_out_of_room
from nsjudge.workspaces.live import LiveWorkspaces
from nsjudge.workspaces.messages import Described, Done, Failed
from nsjudge.workspaces.output_log import Reader
from nsjudge.workspaces.processes import WorkspaceProcess
from nsjudge.workspaces.programs import Programs
from nsjudge.workspaces.workspace import Workspace

MOST_LISTED_ENTRIES = 100_000


class RequestHandler:
    def __init__(self, judge: Judge, live: LiveWorkspaces, blobs: Blobs, audit: Audit) -> None:
        self._live, self._programs = live, Programs(judge)
        self._blobs, self._audit = blobs, audit
        # Files that are as large as a workspace's quota wait here.
        self._spool_folder = judge.settings.cache_path
        self._lock = threading.Lock()
        self._calls: Counter[str] = Counter()

    def calls_by_verdict(self) -> dict[str, int]:
        """Counts the calls that have ended since this process started."""
        with self._lock:
            return dict(self._calls)

    def answer(self, channel: Channel, server: str) -> None:
        """Receives one request and answers it, with Failed if it raises. `server` is our own name."""
        with contextlib.suppress(ChannelBroken), channel:
            try:
                request = channel.receive()
                if isinstance(request, messages.Create):
                    info = self._live.create(request, server)
                    channel.send(Described.of(info) if info else Done())
                elif isinstance(request, messages.Request):
                    self._handle(request, channel)
            except ChannelBroken:
                raise
            except Exception as error:
                channel.send(Failed.of(_explained(error)))

    def _handle(self, request: messages.Request, channel: Channel) -> None:
        workspace = self._live.find(request.id)
        try:
            if not self._converse(request, workspace, channel):
                channel.send(Described.of(self._carry_out(request, workspace)))
        except (Cancelled, SandboxError):
            self._live.end_if_jail_failed(workspace)
            if workspace.ending:
                raise lost_workspace(workspace.ending) from None
            raise

    def _converse(self, request: messages.Request, workspace: Workspace, channel: Channel) -> bool:
        """Handles a request that needs its channel, and returns False for any other."""
        match request:
            case messages.Execute():
                result = workspace.execute(request, channel, self._programs)
                with self._lock:
                    self._calls[str(result.verdict)] += 1
                self._audit.note_call(workspace, request, result)
                channel.send(messages.Ended(result))
            case messages.Download():
                transfers.download(workspace, request.path, channel)
            case messages.Pack():
                transfers.pack(workspace, request, channel)
            case messages.Upload():
                transfers.upload(workspace, request, channel, self._spool_folder)
            case messages.TakeSnapshot():
                channel.send(self._take_snapshot(workspace))
            case messages.Start():
                with workspace.started(request.process) as (process, reader):
                    self._audit.note_process(workspace, request)
                    channel.send(Described.of(process.describe()))
                    if request.followed:
                        _follow(workspace, process, reader, channel)
            case messages.Follow():
                process = workspace.processes.find(request.process)
                with process.log.reader(request.position) as reader:
                    channel.send(Described.of(process.describe()))
                    _follow(workspace, process, reader, channel)
            case messages.ReadProcess():
                _send_when_ended(workspace.processes.find(request.process), request, channel)
            case _:
                return False
        return True

    def _carry_out(self, request: messages.Request, workspace: Workspace) -> Any:
        """Returns what to answer a request with."""
        match request:
            case messages.Extend():
                return self._live.extend(workspace, request)
            case messages.Destroy():
                return self._live.end(workspace, "it was destroyed")
            case messages.Measure():
                return workspace.usage()
            case messages.AddContext():
                return workspace.contexts.add(
                    request.language, workspace.files.checked_folder(request.cwd)
                )
            case messages.ListContexts():
                return [context.info for context in workspace.contexts.all()]
            case messages.EndContext():
                return workspace.end_context(request.context, restart=request.restart)
            case (
                messages.Feed()
                | messages.Interrupt()
                | messages.ListProcesses()
                | messages.Signal()
                | messages.Resize()
            ):
                return _steer(request, workspace)
        return _use_files(request, workspace)

    def _take_snapshot(self, workspace: Workspace) -> messages.Taken:
        blueprint = workspace.blueprint
        with tempfile.TemporaryFile(dir=self._spool_folder) as archive:
            snapshots.pack(workspace, archive)
            archive.flush()
            blob = self._blobs.put(
                Path(f"/proc/self/fd/{archive.fileno()}"), workspace.owner, briefly=True
            ).blob
            blobs = [*(blueprint.blobs if blueprint.image else ()), blob]
            return messages.Taken(replace(blueprint, blobs=blobs), archive.tell())


def _send_when_ended(
    process: WorkspaceProcess, request: messages.ReadProcess, channel: Channel
) -> None:
    deadline = time.monotonic() + request.wait_seconds
    while (left_seconds := deadline - time.monotonic()) > 0 and not channel.broken:
        if process.wait(min(left_seconds, 1)):
            break
    channel.send(Described.of(process.describe(with_output=True)))


def _follow(
    workspace: Workspace, process: WorkspaceProcess, reader: Reader, channel: Channel
) -> None:
    for piece in process.follow(reader, workspace.background.nudge):
        if channel.broken:
            return
        if piece:
            channel.send(piece)
    if workspace.ending:
        raise Cancelled(workspace.ending)
    channel.send(Described.of(process.describe()))


def _steer(request: messages.Request, workspace: Workspace) -> Any:
    """For the running call and the processes."""
    match request:
        case messages.Feed(process=str(process_id)):
            workspace.processes.feed(process_id, request.stdin, close=request.close)
            workspace.background.wake()
        case messages.Feed():
            _running_call(workspace).feed(request.stdin, close=request.close)
        case messages.Interrupt():
            _running_call(workspace).interrupt()
        case messages.Signal():
            workspace.processes.find(request.process).signal(request.number)
        case messages.Resize():
            workspace.processes.find(request.process).resize(request.terminal)
        case _:
            return [process.describe() for process in workspace.processes.all()]
    return None


def _use_files(request: messages.Request, workspace: Workspace) -> Any:
    files, watches = workspace.files, workspace.watches
    match request:
        case messages.Remove():
            return files.remove(request.path)
        case messages.Change():
            return files.change(request.change)
        case messages.ListFolder():
            if not files.status(request.path).is_folder:
                raise Conflict(f"{files.named(request.path)} is not a folder")
            walk = files.walk(request.path, request.depth, is_strict=False)
            if (
                len(entries := list(itertools.islice(walk, MOST_LISTED_ENTRIES + 1)))
                > MOST_LISTED_ENTRIES
            ):
                raise TooLarge(
                    f"{files.named(request.path)} holds over {MOST_LISTED_ENTRIES} files"
                )
            return list(map(files.describe, sorted(entries, key=lambda e: e.path.split("/"))))
        case messages.Watch():
            return watches.open(request.path, is_recursive=request.recursive)
        case messages.TakeEvents():
            return watches.take(request.watch, request.wait_seconds)
        case messages.Unwatch():
            return watches.close(request.watch)
    raise Unavailable(f"the workspace's host does not know {type(request).__name__}")


def _running_call(workspace: Workspace) -> Call:
    if (call := workspace.call) is None:
        raise Conflict("no call is running", "no_running_call")
    return call


def _explained(error: Exception) -> NsjudgeError:
    if is_out_of_room(error):
        error = HostDiskFull("the request")
    if isinstance(error, HostDiskFull):
        log.warning("the disk of cache_dir is full", error=error.message)
    if isinstance(error, SandboxError | OSError):
        log.error("the sandbox failed", error=str(error))
        return Unavailable(f"the workspace's host failed: {error}", "sandbox_error")
    if isinstance(error, NsjudgeError):
        return error
    if isinstance(error, OUTAGE):
        return Unavailable("Redis cannot be reached or written; try again", "store_unavailable")
    log.error("an order failed", exc_info=error)
    return NsjudgeError("nsjudge failed; the log of the workspace's host has more")
