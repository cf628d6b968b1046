"""The workspaces that a server has handed out: creating, finding, extending and ending them."""

import contextlib
import threading
import time

import msgspec
from msgspec.structs import replace

from nsjudge.errors import InvalidInput, Overloaded, Unavailable
from nsjudge.judging import Judge
from nsjudge.logs import log
from nsjudge.records.workspaces import WorkspaceInfo
from nsjudge.store.database import OUTAGE
from nsjudge.store.workspaces import Workspaces, lost_workspace, no_workspace
from nsjudge.workspaces import messages
from nsjudge.workspaces.pool import WorkspacePool, describe
from nsjudge.workspaces.workspace import Workspace

_FORGOTTEN = "its host no longer has it"


class LiveWorkspaces:
    """Keeps the workspaces in this process in step with their records in Redis."""

    def __init__(self, judge: Judge, records: Workspaces, pool: WorkspacePool) -> None:
        # Once this is set, no more workspaces are created.
        self.is_stopping = False
        self._judge, self._settings = judge, judge.settings
        self._records, self._pool = records, pool
        self._lock = threading.Lock()
        self._workspaces: dict[str, Workspace] = {}
        self._being_made = 0

    def create(self, request: messages.Create, server: str) -> WorkspaceInfo | None:
        """Hands out a workspace and records it as `server`'s. Returns None if its id is taken."""
        most = self._settings.max_workspaces
        with self._lock:
            if self.is_stopping:
                raise Unavailable("the workspace host is stopping")
            if len(self._workspaces) + self._being_made >= most:
                problem = f"the host has {most} workspaces, which is the cap (max_workspaces)"
                raise Overloaded(problem, "no_room_for_workspace")
            self._being_made += 1
        try:
            return self._assign(request, server)
        finally:
            with self._lock:
                self._being_made -= 1

    def _assign(self, request: messages.Create, server: str) -> WorkspaceInfo | None:
        claim, metadata = request.claim, msgspec.json.decode(request.metadata)
        workspace = self._pool.take(request.blueprint)
        described = replace(describe(workspace, self._settings), id=claim.id, metadata=metadata)
        info = None
        try:
            info = self._records.create(claim, described, server, request.life_seconds)
        finally:
            if info is None:
                workspace.destroy("it was never used")
        if info:
            workspace.id, workspace.owner = claim.id, claim.owner
            workspace.deadline = time.monotonic() + request.life_seconds
            with self._lock:
                # An Idempotency-Key gives the same id again once the first record has gone.
                earlier, self._workspaces[claim.id] = self._workspaces.get(claim.id), workspace
            if earlier:
                self.end(earlier, "its record is gone")
        return info

    def find(self, workspace_id: str) -> Workspace:
        """Returns a workspace. If it is not here, marks its record lost and raises the cause."""
        if workspace := self._workspaces.get(workspace_id):
            return workspace
        # A new workspace's record exists a moment before it is listed here.
        if not self._being_made:
            self._records.lose(workspace_id, _FORGOTTEN)
        record = self._records.get(workspace_id)
        raise lost_workspace(record.info.message or _FORGOTTEN) if record else no_workspace()

    def extend(self, workspace: Workspace, request: messages.Extend) -> WorkspaceInfo:
        """Moves a workspace's deadline, here and in its record."""
        # The old deadline must not pass while the record is being changed.
        before = workspace.deadline
        workspace.deadline = max(before, time.monotonic() + 1)
        try:
            info = self._records.extend(
                request.id, request.life_seconds, request.whole_life_seconds
            )
        except InvalidInput:
            workspace.deadline = before
            raise
        workspace.deadline = time.monotonic() + request.life_seconds
        return info

    def end(self, workspace: Workspace, cause: str) -> None:
        """Destroys a workspace and forgets it. Its record is left as it is."""
        with self._lock:
            if self._workspaces.get(workspace.id) is workspace:
                del self._workspaces[workspace.id]
        workspace.destroy(cause)
        self._judge.pool.recycle(restock=False)

    def end_if_jail_failed(self, workspace: Workspace) -> None:
        """Marks a workspace lost and ends it, if its jail has failed."""
        if workspace.session.failure and not workspace.ending:
            log.error("a workspace's jail failed", id=workspace.id, error=workspace.session.failure)
            cause = f"its jail failed: {workspace.session.failure[:300]}"
            try:
                # If Redis is down, the next request marks the workspace lost.
                with contextlib.suppress(*OUTAGE):
                    self._records.lose(workspace.id, cause)
            finally:
                self.end(workspace, cause)

    def all(self) -> list[Workspace]:
        """Lists the workspaces that are handed out and have not ended."""
        with self._lock:
            return list(self._workspaces.values())

    def end_overdue(self) -> None:
        """Ends workspaces past their deadline. It uses our own clock, so it works without Redis."""
        for workspace in self.all():
            if time.monotonic() > workspace.deadline:
                self.end(workspace, "its time ran out")
