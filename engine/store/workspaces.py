"""Which workspaces exist, whose they are, and which server has each."""

from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from nsjudge.errors import Gone, InvalidInput, NotFound, Overloaded
from nsjudge.records.results import timestamp
from nsjudge.records.workspaces import WorkspaceInfo
from nsjudge.settings import Isolation
from nsjudge.store import redis_keys
from nsjudge.store.database import FORMAT, Database, Hash, NewerFormat, flatten

LEASE_MS = 8000
# A longer gap between two sweeps means that Redis, or everything else, was down.
_OUTAGE_MS = 4000


def no_workspace() -> NotFound:
    return NotFound("there is no such workspace; its time may have run out")


def lost_workspace(cause: str) -> Gone:
    return Gone(f"the workspace is gone: {cause}", "workspace_lost")


class Claim(msgspec.Struct, kw_only=True):
    """Who asks for a workspace, and how many they may have."""

    id: str
    owner: str
    account: str
    cap: int
    fingerprint: str
    # A secret that lets its holder use just this workspace.
    token: str = ""


class WorkspaceRecord(NamedTuple):
    info: WorkspaceInfo
    owner: str
    server: str
    fingerprint: str
    account: str
    token: str


class ServerState(msgspec.Struct, kw_only=True):
    format: int = FORMAT
    name: str
    host: str
    pid: int
    # The same for all processes whose pids mean the same.
    machine: str
    version: str
    workspaces: int
    capacity: int
    running_calls: int
    # Since the process started, by verdict.
    calls: dict[str, int]
    enforcement: dict[str, Any]
    isolation: Isolation = "nsjail"


def _stored(fields: dict[bytes, bytes] | list[bytes]) -> WorkspaceRecord:
    if isinstance(fields, list):
        fields = dict(zip(fields[::2], fields[1::2], strict=True))
    text = {name.decode(): value.decode() for name, value in fields.items()}
    if text["format"] != str(FORMAT):
        raise NewerFormat("the workspace", text["format"])
    info = replace(
        msgspec.json.decode(text["info"], type=WorkspaceInfo),
        status="lost" if "lost" in text else "ready",
        message=text.get("lost"),
        owner=text["owner"],
        created_at=timestamp(int(text["created_ms"])),
        expires_at=timestamp(int(text["expires_ms"])),
    )
    return WorkspaceRecord(
        info,
        text["owner"],
        text["host"],
        text["fingerprint"],
        text["account"],
        text.get("token", ""),
    )


class Workspaces:
    def __init__(self, database: Database) -> None:
        self._database, self._redis = database, database.redis

    def _change(self, action: str, *arguments: Any, **options: Any) -> Any:
        return self._database.run(
            "workspace_records", arguments, action=action, lease_ms=LEASE_MS, **options
        )

    def create(
        self, claim: Claim, info: WorkspaceInfo, server: str, life_seconds: float
    ) -> WorkspaceInfo | None:
        """None if there is one of this id already."""
        fields: Hash = {
            "format": FORMAT,
            "owner": claim.owner,
            "account": claim.account,
            "host": server,
            "fingerprint": claim.fingerprint,
            "token": claim.token,
            "info": msgspec.json.encode(info),
        }
        made = self._change(
            "create",
            *flatten(fields),
            id=claim.id,
            account=claim.account,
            cap=claim.cap,
            host=server,
            life_ms=round(life_seconds * 1000),
        )
        if made == b"over_cap":
            problem = f"you have {claim.cap} workspaces, which is the cap (max_workspaces_per_key)"
            raise Overloaded(problem, "too_many_workspaces")
        return None if made == b"exists" else _stored(made).info

    def get(self, workspace_id: str) -> WorkspaceRecord | None:
        fields = self._redis.hgetall(redis_keys.WORKSPACE + workspace_id)
        return _stored(fields) if fields else None

    def of(self, owner: str | None) -> list[WorkspaceInfo]:
        """Newest first; with None, everyone's."""
        index = redis_keys.ALL_WORKSPACES if owner is None else redis_keys.OWNER_WORKSPACES + owner
        with self._redis.pipeline(transaction=False) as reads:
            for workspace_id in self._redis.zrange(index, 0, -1):
                reads.hgetall(redis_keys.WORKSPACE + workspace_id.decode())
            rows = [row for row in reads.execute() if row.get(b"format") == b"%d" % FORMAT]
        found = [_stored(row).info for row in rows]
        return sorted(found, key=lambda info: info.created_at, reverse=True)

    def extend(
        self, workspace_id: str, life_seconds: float, whole_life_seconds: float
    ) -> WorkspaceInfo:
        changed = self._change(
            "extend",
            id=workspace_id,
            life_ms=round(life_seconds * 1000),
            whole_life_ms=round(whole_life_seconds * 1000),
        )
        if changed is None:
            raise no_workspace()
        if isinstance(changed, int):
            problem = (
                f"a workspace's whole life is at most {whole_life_seconds:g} s "
                f"(max_workspace_seconds), of which {changed // 1000} s are left"
            )
            raise InvalidInput.at("timeout_seconds", problem, "limit_too_large")
        return _stored(changed).info

    def lose(self, workspace_id: str, cause: str) -> None:
        """Its record stays until its time is up, to tell the cause."""
        self._change("lose", id=workspace_id, cause=cause)

    def delete(self, workspace_id: str) -> None:
        self._change("delete", id=workspace_id)

    # Servers

    def announce(self, state: ServerState) -> set[str]:
        """Returns the workspaces that this host should have."""
        ids = self._change("announce", msgspec.json.encode(state), host=state.name)
        return {workspace_id.decode() for workspace_id in ids}

    def retire(self, server: str, cause: str) -> None:
        self._change("retire", host=server, cause=cause)

    def sweep(self) -> None:
        """Gives up the hosts that have fallen silent, and their workspaces."""
        self._change("sweep", outage_ms=_OUTAGE_MS, cause="its host died, or was cut off")

    def servers(self) -> list[ServerState]:
        states = self._redis.hvals(redis_keys.WORKSPACE_HOSTS)
        readable = (s for s in map(msgspec.json.decode, states) if s["format"] == FORMAT)
        return sorted((msgspec.convert(s, ServerState) for s in readable), key=lambda s: s.name)
