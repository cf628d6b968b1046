"""The audit log's lines for what happens in workspaces."""

import hashlib
from collections import deque
from typing import Any

import msgspec

from nsjudge.logs import log
from nsjudge.records import Verdict
from nsjudge.records.results import timestamp
from nsjudge.records.workspaces import CallResult
from nsjudge.settings import Settings
from nsjudge.store.audit_queue import AuditQueue
from nsjudge.workspaces.messages import Execute, Start
from nsjudge.workspaces.workspace import Workspace

# While Redis is away, the oldest beyond these are dropped.
_MOST_WAITING = 100_000


class Audit:
    """Lines go to Redis a few times a second, so that no call waits for a write to disk."""

    def __init__(self, settings: Settings, queue: AuditQueue) -> None:
        self._keeps_source, self._queue = settings.audit_source, queue
        self._waiting: deque[bytes] = deque(maxlen=_MOST_WAITING)
        self._unsent: list[bytes] = []

    def note(self, workspace: Workspace, event: str, **facts: Any) -> None:
        line = {"event": f"workspace_{event}", "id": workspace.id, "owner": workspace.owner}
        self._waiting.append(msgspec.json.encode({**line, "at": timestamp(), **facts}))

    def _source(self, source: bytes) -> dict[str, str]:
        facts = {"source_sha256": hashlib.sha256(source).hexdigest()}
        return facts | ({"source": source.decode(errors="replace")} if self._keeps_source else {})

    def note_call(self, workspace: Workspace, request: Execute, result: CallResult) -> None:
        options = request.options
        words = msgspec.json.encode(options.command) if options.command else b""
        source = self._source(request.source or words or (options.code or "").encode())
        used = {"cpu_seconds": result.cpu_seconds, "memory_mb": result.memory_mb}
        how = {"key": request.key_id, "kind": options.kind, "verdict": result.verdict}
        if result.verdict == Verdict.FORBIDDEN_SYSCALL:
            log.warning(f"a call {result.message}", id=workspace.id, owner=workspace.owner)
            how["message"] = result.message
        self.note(workspace, "call", **how, **used, **source)

    def note_process(self, workspace: Workspace, request: Start) -> None:
        source = self._source(msgspec.json.encode(request.process.command))
        self.note(workspace, "process", key=request.key_id, **source)

    def flush(self) -> None:
        """Sends the waiting lines to Redis."""
        if not self._unsent:
            self._unsent = [self._waiting.popleft() for _ in range(len(self._waiting))]
        if self._unsent:
            self._queue.add(self._unsent)
            self._unsent = []
