"""The API's side of workspaces: checks each request, and carries it to the server that has it."""

import contextlib
import random
import secrets
import time
from collections.abc import Generator

import msgspec
from msgspec.structs import replace

from nsjudge.errors import Forbidden, InvalidInput, NsjudgeError, Overloaded, Unavailable
from nsjudge.records import Blob, data
from nsjudge.records.workspaces import (
    CallRequest,
    CallResult,
    ContextInfo,
    WorkspaceInfo,
    WorkspaceRequest,
    WorkspaceUsage,
)
from nsjudge.service.caller import Caller
from nsjudge.service.idempotency import Retry, identity, key_reused
from nsjudge.service.snapshots import SnapshotService
from nsjudge.service.workspace_files import WorkspaceFiles
from nsjudge.service.workspace_links import (
    PAUSE_SECONDS,
    SERVER_WAIT_SECONDS,
    WorkspaceLinks,
    unless_lost,
)
from nsjudge.service.workspace_processes import WorkspaceProcesses
from nsjudge.settings import ISOLATIONS
from nsjudge.store import Store
from nsjudge.store.workspaces import Claim, ServerState, WorkspaceRecord, no_workspace
from nsjudge.workspaces import messages, requests
from nsjudge.workspaces.channel import ChannelBroken, PeerNotListening
from nsjudge.workspaces.messages import Described, Done, Written

MAX_METADATA_BYTES = 4096
_FRESH_SECONDS = 1


def _suits(isolation: str, caller: Caller) -> bool:
    return isolation in ISOLATIONS[ISOLATIONS.index(caller.min_isolation) :]


class WorkspaceService:
    def __init__(self, store: Store, links: WorkspaceLinks) -> None:
        self._settings, self._records, self._links = store.settings, store.workspaces, links
        self.files, self.processes = WorkspaceFiles(links), WorkspaceProcesses(links)
        self.snapshots = SnapshotService(store, links)
        self._servers: tuple[list[ServerState], float] = [], 0

    def find(self, caller: Caller, workspace_id: str) -> WorkspaceRecord:
        """Returns a workspace's record. Raises NotFound, also if it is another owner's."""
        record = self._records.get(workspace_id)
        if record is None or not caller.sees(record.owner):
            raise no_workspace()
        return record

    def token_of(self, workspace_id: str) -> str | None:
        """Returns the secret from which tokens for a workspace are made, or None if it has gone."""
        record = self._records.get(workspace_id)
        return record.token if record else None

    def find_alive(self, caller: Caller, workspace_id: str) -> WorkspaceRecord:
        """Returns a workspace's record as `find` does, and raises Gone if the workspace is lost."""
        record = unless_lost(self.find(caller, workspace_id))
        if not _suits(record.info.isolation, caller):
            raise Forbidden(f"this key may use only workspaces on {caller.min_isolation} or above")
        return record

    def list_for(self, caller: Caller) -> list[WorkspaceInfo]:
        """Lists the workspaces that the caller may see."""
        return self._records.of(caller.scope)

    # Creating, extending and destroying

    def create(self, caller: Caller, asked: WorkspaceRequest, retry: Retry | None) -> WorkspaceInfo:
        """Creates a workspace on a server that has room. A repeated request gets the same one."""
        life_seconds = requests.life_seconds(asked.timeout_seconds, self._settings)
        metadata = msgspec.json.encode(asked.metadata)
        requests.check_limit("metadata", len(metadata), MAX_METADATA_BYTES, "bytes")
        asked, blobs = self.snapshots.applied(caller, asked)
        blueprint = replace(
            requests.blueprint_of(asked, self._settings), snapshot=asked.snapshot, blobs=blobs
        )
        workspace_id, fingerprint = identity(caller, "workspace", retry)
        claim = Claim(
            id=workspace_id,
            owner=caller.owner,
            account=caller.account,
            cap=caller.cap(self._settings.max_workspaces_per_key),
            fingerprint=fingerprint,
            token=secrets.token_hex(24),
        )
        request = messages.Create(claim, blueprint, metadata, life_seconds)
        refusal: NsjudgeError = no_workspace()
        try:
            if info := self._place(caller, request):
                self._write_first_files(caller, info.id, asked)
                return info
        except Overloaded as error:
            refusal = error
        # A request that is repeated gets its workspace, even if that one took the last place.
        if (earlier := self._records.get(workspace_id)) is None:
            raise refusal
        if earlier.fingerprint != fingerprint:
            raise key_reused()
        return unless_lost(earlier).info

    def _write_first_files(
        self, caller: Caller, workspace_id: str, asked: WorkspaceRequest
    ) -> None:
        if not asked.files:
            return
        record, find_blob = self.find(caller, workspace_id), self._links.blobs_of(caller)
        try:
            for path, given in asked.files.items():
                content = find_blob("files", given) if isinstance(given, Blob) else given
                content = content.encode() if isinstance(content, str) else content
                self.files.upload(record, path, data.chunks(content), data.size_bytes(content))
        except NsjudgeError:
            self.destroy(record)
            raise

    def _place(self, caller: Caller, request: messages.Create) -> WorkspaceInfo | None:
        deadline = time.monotonic() + SERVER_WAIT_SECONDS
        while True:
            refusals: list[NsjudgeError] = []
            for server in self._servers_by_room():
                if not _suits(server.isolation, caller):
                    continue
                try:
                    with self._links.endpoint.open(server.name, request) as channel:
                        answer = channel.receive()
                    server.workspaces += 1
                    return answer.read(WorkspaceInfo) if isinstance(answer, Described) else None
                except PeerNotListening:
                    continue
                except ChannelBroken:
                    raise
                except (InvalidInput, Unavailable) as error:  # Another server may accept it.
                    if error.code == "too_many_workspaces":
                        raise
                    refusals.append(error)
            self._servers = [], 0
            if refusals:
                raise next((e for e in refusals if isinstance(e, Overloaded)), refusals[0])
            if time.monotonic() > deadline:
                rung = f" on {caller.min_isolation} or above" * (caller.min_isolation != "nsjail")
                problem = f"no host keeps workspaces{rung}: see `nsjudge worker` and max_workspaces"
                raise Unavailable(problem, "no_workspace_host")
            time.sleep(PAUSE_SECONDS)

    def _servers_by_room(self) -> list[ServerState]:
        servers, read_at = self._servers
        if time.monotonic() - read_at > _FRESH_SECONDS or not servers:
            servers = self._records.servers()
            random.shuffle(servers)
            self._servers = servers, time.monotonic()
        return sorted(servers, key=lambda server: server.workspaces - server.capacity)

    def extend(self, record: WorkspaceRecord, life_seconds: float) -> WorkspaceInfo:
        """Sets how long a workspace lives from now."""
        life_seconds = requests.life_seconds(life_seconds, self._settings)
        request = messages.Extend(
            record.info.id, life_seconds, self._settings.max_workspace_seconds
        )
        return self._links.ask(record, request, WorkspaceInfo)

    def usage(self, record: WorkspaceRecord) -> WorkspaceUsage:
        return self._links.ask(record, messages.Measure(record.info.id), WorkspaceUsage)

    def destroy(self, record: WorkspaceRecord) -> None:
        """Destroys a workspace. A server that misses the request ends it on finding its record gone."""
        if record.info.status != "lost":
            with contextlib.suppress(NsjudgeError):
                self._links.tell(record, messages.Destroy(record.info.id))
        self._records.delete(record.info.id)

    # Calls

    def prepare_call(
        self, caller: Caller, record: WorkspaceRecord, asked: CallRequest, *, streamed: bool
    ) -> messages.Execute:
        """Checks a call, and returns the request to pass to `execute` or `stream`."""
        find_blob = self._links.blobs_of(caller)
        call = requests.execute_request(
            self._settings, find_blob, record.info.id, asked, streamed=streamed
        )
        return replace(call, key_id=caller.key_id)

    def execute(self, record: WorkspaceRecord, request: messages.Execute) -> CallResult:
        """Runs a call and returns its result."""
        with self._links.channel(record, request) as channel:
            return self._links.expect(channel, messages.Ended).result

    def stream(
        self, record: WorkspaceRecord, request: messages.Execute
    ) -> Generator[Written | CallResult | None, None, None]:
        """Runs a call, and yields its output and then its result.

        The first None says that the call has begun, and later ones only that time has passed.
        """
        with self._links.channel(record, request) as channel:
            self._links.expect(channel, Done)
            yield None
            while True:
                yield from self._links.pauses(channel)
                if isinstance(message := channel.receive(), messages.Ended):
                    break
                if isinstance(message, Written):
                    yield message
        yield message.result

    def interrupt(self, record: WorkspaceRecord) -> None:
        """Interrupts the running call."""
        self._links.tell(record, messages.Interrupt(record.info.id))

    # Lasting interpreters beside each language's own

    def add_context(self, record: WorkspaceRecord, language: str, cwd: str | None) -> ContextInfo:
        request = messages.AddContext(record.info.id, language, requests.checked_cwd(cwd))
        return self._links.ask(record, request, ContextInfo)

    def contexts(self, record: WorkspaceRecord) -> list[ContextInfo]:
        return self._links.ask(record, messages.ListContexts(record.info.id), list[ContextInfo])

    def end_context(self, record: WorkspaceRecord, context_id: str, *, restart: bool) -> None:
        """Removes a context, or with `restart` only forgets its variables."""
        self._links.tell(record, messages.EndContext(record.info.id, context_id, restart))
