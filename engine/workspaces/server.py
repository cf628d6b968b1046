"""The process that keeps a machine's workspaces. Flags and messages call it the workspace host.

It accepts the API's requests, announces itself in Redis, and ends workspaces that are overdue.
"""

import contextlib
import os
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NoReturn

import msgspec

from nsjudge import workdir
from nsjudge.errors import Cancelled, SandboxError
from nsjudge.judging import Judge
from nsjudge.linux import read_text
from nsjudge.logs import log
from nsjudge.settings import Settings
from nsjudge.store.audit_queue import AuditQueue
from nsjudge.store.blobs import Blobs
from nsjudge.store.database import OUTAGE, Database
from nsjudge.store.listener import Listener
from nsjudge.store.periodic import every
from nsjudge.store.workspaces import ServerState, Workspaces
from nsjudge.version import VERSION
from nsjudge.workspaces.audit import Audit
from nsjudge.workspaces.channel import Channel
from nsjudge.workspaces.handler import RequestHandler
from nsjudge.workspaces.live import LiveWorkspaces
from nsjudge.workspaces.pool import WorkspacePool
from nsjudge.workspaces.rpc import RpcEndpoint
from nsjudge.workspaces.workspace import Workspace

# Each request in progress holds a thread. Threads are made as they are needed.
_MOST_THREADS = 4096
_WATCH_SECONDS = 2
_STOPPED = "its host was stopped"


class WorkspaceServer:
    def __init__(self, settings: Settings, judge: Judge) -> None:
        assert settings.redis_url is not None
        database = Database(settings.redis_url)
        self._settings, self._judge = settings, judge
        self._records = Workspaces(database)
        blobs, self._audit = Blobs(settings, database), Audit(settings, AuditQueue(database))
        self._pool = WorkspacePool(judge, blobs.path, self._audit.note)
        self._live = LiveWorkspaces(judge, self._records, self._pool)
        self._handler = RequestHandler(judge, self._live, blobs, self._audit)
        self._threads = ThreadPoolExecutor(_MOST_THREADS, "request")
        self._endpoint = RpcEndpoint(Listener(database), self._accept)
        self._announcing = threading.Lock()
        self._machine = read_text("/proc/sys/kernel/random/boot_id").strip()
        self._machine += os.readlink("/proc/self/ns/pid")
        self._has_announced = False

    def start(self) -> None:
        """Starts the threads that announce this server and look after its workspaces."""
        work_path = self._settings.work_path
        every(1, self._announce, "announcing the workspace host")
        every(0.25, self._live.end_overdue, "ending workspaces")
        every(_WATCH_SECONDS, self._watch, "watching workspaces")
        every(0.5, self._audit.flush, "sending audit lines")
        every(0.01, self._pool.restock, "making workspaces ready")
        every(5, lambda: workdir.sweep(work_path), "removing dead hosts' leftovers")

    def _accept(self, channel: Channel) -> None:
        self._threads.submit(self._handler.answer, channel, self._endpoint.name)

    def _watch(self) -> None:
        for workspace in self._live.all():
            with contextlib.suppress(Cancelled, SandboxError):
                workspace.watch_if_idle()
            if workspace.session.failure:
                self._threads.submit(self._live.end_if_jail_failed, workspace)
        self._judge.pool.recycle(restock=False)

    def _announce(self) -> None:
        self._endpoint.start()
        if not self._has_announced:
            self._retire_dead_servers()
        # The list is taken first, so a workspace that has no record below is not merely new.
        held = self._live.all()
        with self._announcing:
            if self._live.is_stopping and not held:
                return
            recorded = self._records.announce(self._state(held))
        if not self._has_announced:
            self._has_announced = True
            log.info("workspace host started", name=self._endpoint.name, pid=os.getpid())
        for workspace in held:
            # A workspace that is nearly overdue is left to `end_overdue`, which gives the true cause.
            if workspace.id not in recorded and workspace.deadline > time.monotonic() + 1:
                self._threads.submit(self._live.end, workspace, "its record is gone")

    def _retire_dead_servers(self) -> None:
        """Marks the workspaces of this machine's dead servers lost, before their leases run out."""
        for state in self._records.servers():
            if state.machine == self._machine and not _exists(state.pid):
                self._records.retire(state.name, "its host was killed")

    def _state(self, held: list[Workspace]) -> ServerState:
        return ServerState(
            name=self._endpoint.name,
            host=socket.gethostname(),
            pid=os.getpid(),
            machine=self._machine,
            version=VERSION,
            workspaces=len(held),
            capacity=0 if self._live.is_stopping else self._settings.max_workspaces,
            running_calls=sum(workspace.call is not None for workspace in held),
            calls=self._handler.calls_by_verdict(),
            enforcement=msgspec.structs.asdict(self._judge.pool.backend.enforcement),
            isolation=self._settings.isolation,
        )

    def stop(self, forced: threading.Event) -> None:
        """Ends all workspaces. Running calls get drain_seconds to finish, unless `forced` is set."""
        self._live.is_stopping = True
        self._pool.close()
        until = time.monotonic() + self._settings.drain_seconds
        for workspace in self._live.all():
            workspace.wait_until_idle(until, forced)
        with self._announcing:
            with contextlib.suppress(*OUTAGE):
                self._records.retire(self._endpoint.name, _STOPPED)
            list(self._threads.map(lambda each: self._live.end(each, _STOPPED), self._live.all()))
        self._endpoint.wait_until_quiet(1)
        with contextlib.suppress(*OUTAGE):
            self._audit.flush()


def _exists(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True


def serve_workspaces(settings: Settings) -> NoReturn:
    """Runs a workspace server until a signal comes. A second one ends the running calls too."""
    stopping, forced = threading.Event(), threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: (forced if stopping.is_set() else stopping).set())
    with Judge(settings) as judge:
        server = WorkspaceServer(settings, judge)
        server.start()
        while not stopping.wait(1):
            pass
        server.stop(forced)
    os._exit(0)  # Python would wait for the threads of callers who are slow to read.
