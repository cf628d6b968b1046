"""Takes, finds and deletes snapshots of workspaces."""

import secrets

from msgspec.structs import replace

from nsjudge.errors import InvalidInput, NotFound
from nsjudge.records.workspaces import Snapshot, WorkspaceRequest
from nsjudge.service.blobs import no_room
from nsjudge.service.caller import Caller
from nsjudge.service.workspace_links import WorkspaceLinks
from nsjudge.store import Store
from nsjudge.store.snapshots import SnapshotRecord
from nsjudge.store.workspaces import WorkspaceRecord
from nsjudge.workspaces import messages


class SnapshotService:
    def __init__(self, store: Store, links: WorkspaceLinks) -> None:
        self._store, self._records, self._links = store, store.snapshots, links

    def take(self, caller: Caller, record: WorkspaceRecord, name: str | None = None) -> Snapshot:
        """Stores a workspace's files. The snapshot belongs to the workspace's owner."""
        settings = self._store.settings
        if not self._store.blobs.has_room(record.owner):
            raise no_room(settings)
        with self._links.channel(record, messages.TakeSnapshot(record.info.id)) as channel:
            taken = channel.expect(messages.Taken)
        made_of = taken.blueprint
        request = WorkspaceRequest(
            language=made_of.language,
            environment=made_of.environment,
            env=made_of.env,
            memory_mb=made_of.limits.memory_mb,
            disk_mb=made_of.limits.disk_mb,
            image=made_of.image,
            egress=made_of.egress,
        )
        info = Snapshot(
            id=secrets.token_hex(16),
            name=name,
            workspace=record.info.id,
            size_bytes=taken.size_bytes,
        )
        stored = SnapshotRecord(info, record.owner, request, made_of.blobs)
        return self._records.create(stored, caller.cap(settings.max_snapshots_per_key))

    def find(self, caller: Caller, snapshot_id: str) -> SnapshotRecord:
        """Raises NotFound, also if it is another owner's."""
        record = self._records.get(snapshot_id)
        if record is None or not caller.sees(record.owner):
            raise NotFound(
                "there is no such snapshot; its time may have run out", "snapshot_not_found"
            )
        return record

    def list_for(self, caller: Caller) -> list[Snapshot]:
        return self._records.of(caller.owner)

    def delete(self, caller: Caller, snapshot_id: str) -> None:
        """Workspaces that have started from it go on."""
        self._records.delete(self.find(caller, snapshot_id).info.id)

    def applied(
        self, caller: Caller, asked: WorkspaceRequest
    ) -> tuple[WorkspaceRequest, list[str]]:
        """Returns the request with its snapshot's settings for what it leaves out, and the blobs."""
        if asked.snapshot is None:
            return asked, []
        record = self.find(caller, asked.snapshot)
        earlier = record.request
        if asked.image is not None:
            raise InvalidInput.at("image", "a snapshot brings its own image, or has none")
        self._records.renew(asked.snapshot)
        if earlier.image:
            self._records.lend(record.blobs)
        joined = replace(
            asked,
            language=earlier.language if asked.language == "python" else asked.language,
            environment=asked.environment or earlier.environment,
            env=earlier.env | asked.env,
            memory_mb=asked.memory_mb or earlier.memory_mb,
            disk_mb=asked.disk_mb or earlier.disk_mb,
            image=earlier.image,
            egress=asked.egress and earlier.egress,
        )
        return joined, record.blobs
