"""Snapshots of workspaces: whose they are, their blobs, and how to start from them."""

from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from nsjudge.errors import Overloaded
from nsjudge.records.results import timestamp
from nsjudge.records.workspaces import Snapshot, WorkspaceRequest
from nsjudge.settings import Settings
from nsjudge.store import redis_keys
from nsjudge.store.database import FORMAT, Database, Hash, NewerFormat, flatten

_GRACE_MS = 600_000


class SnapshotRecord(NamedTuple):
    info: Snapshot
    owner: str
    # The workspace's language, image, sizes and variables.
    request: WorkspaceRequest
    # Tar archives, the oldest first. Only an image's snapshot builds on earlier ones.
    blobs: list[str]


def _stored(fields: dict[bytes, bytes]) -> SnapshotRecord:
    text = {name.decode(): value.decode() for name, value in fields.items()}
    if text["format"] != str(FORMAT):
        raise NewerFormat("the snapshot", text["format"])
    info = replace(
        msgspec.json.decode(text["info"], type=Snapshot),
        created_at=timestamp(int(text["created_ms"])),
        expires_at=timestamp(int(text["expires_ms"])),
    )
    request = msgspec.json.decode(text["request"], type=dict[str, Any])
    return SnapshotRecord(info, text["owner"], WorkspaceRequest(**request), text["blobs"].split())


class Snapshots:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._database, self._redis = database, database.redis
        self._life_ms = round(settings.snapshot_ttl_seconds * 1000)
        self._lent_ms = round(settings.max_workspace_seconds * 1000) + _GRACE_MS

    def _change(self, action: str, *arguments: Any, **options: Any) -> Any:
        times = {"life_ms": self._life_ms, "grace_ms": _GRACE_MS}
        run = self._database.run_confirmed if action == "create" else self._database.run
        return run("snapshot_records", arguments, action=action, **times, **options)

    def create(self, record: SnapshotRecord, cap: int) -> Snapshot:
        """Stores a snapshot, and returns it with its times."""
        fields: Hash = {
            "format": FORMAT,
            "info": msgspec.json.encode(record.info),
            "request": msgspec.json.encode(record.request),
        }
        options = {"id": record.info.id, "owner": record.owner, "blobs": " ".join(record.blobs)}
        if not (made := self._change("create", *flatten(fields), cap=cap, **options)):
            problem = f"you have {cap} snapshots, which is the cap (max_snapshots_per_key)"
            raise Overloaded(problem, "too_many_snapshots")
        return _stored(dict(zip(made[::2], made[1::2], strict=True))).info

    def get(self, snapshot_id: str) -> SnapshotRecord | None:
        fields = self._redis.hgetall(redis_keys.SNAPSHOT + snapshot_id)
        return _stored(fields) if fields else None

    def of(self, owner: str) -> list[Snapshot]:
        """Newest first."""
        with self._redis.pipeline(transaction=False) as reads:
            for snapshot_id in self._redis.smembers(redis_keys.OWNER_SNAPSHOTS + owner):
                reads.hgetall(redis_keys.SNAPSHOT + snapshot_id.decode())
            found = [_stored(row).info for row in reads.execute() if row]
        return sorted(found, key=lambda info: info.created_at, reverse=True)

    def renew(self, snapshot_id: str) -> None:
        """Keeps it for snapshot_ttl_seconds from now."""
        self._change("renew", id=snapshot_id)

    def lend(self, blobs: list[str]) -> None:
        """Keeps these blobs for as long as a workspace that starts now can live."""
        self._change("lend", blobs=" ".join(blobs), lent_ms=self._lent_ms)

    def delete(self, snapshot_id: str) -> None:
        self._change("delete", id=snapshot_id)

    def sweep(self) -> None:
        """Removes some of those whose time is up."""
        self._change("sweep")
