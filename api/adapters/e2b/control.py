"""E2B's own API, which takes a key: sandboxes, their snapshots and their metrics."""

import contextlib
import math
import time
from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import parse_qsl, unquote

import msgspec
from flask import Blueprint, Response, request
from msgspec import Meta, Struct, field
from msgspec.structs import replace

from nsjudge.api.adapters.e2b import sandboxes, templates
from nsjudge.api.adapters.e2b.reading import Fields, body, read, unsupported
from nsjudge.api.errors import describe
from nsjudge.api.routing import caller, no_content, reply, service
from nsjudge.errors import InvalidInput, NotFound, NsjudgeError
from nsjudge.records import schemas
from nsjudge.records.results import timestamp
from nsjudge.records.workspaces import Snapshot, SnapshotRequest, WorkspaceInfo, WorkspaceRequest
from nsjudge.service import WorkspaceRecord

routes = Blueprint("control", __name__)
T = TypeVar("T", WorkspaceInfo, Snapshot)
Seconds = Annotated[int, Meta(ge=0, lt=2**31)]
Life = Annotated[int, Meta(ge=1, lt=2**31)]
# The SDKs switch features on by the version of E2B's server in the sandbox.
_ENVD_VERSION = "0.6.4"
# Without a domain, a client that lacks E2B_SANDBOX_URL would send its code to E2B's hosts.
_DOMAIN = "sandbox.invalid"
_EVERYWHERE = ["0.0.0.0/0"]
_SAMPLE_SECONDS = 0.1
# The SDKs give times in whole seconds, by their own clock.
_SLACK_SECONDS = 5


class NewSandbox(Fields):
    template: str = field(name="templateID")
    timeout: Life | None = None
    metadata: dict[str, str] = field(default_factory=dict)
    env_vars: dict[str, str] = field(default_factory=dict)
    cpu_count: int = 0
    memory_mb: int | None = field(default=None, name="memoryMB")
    allow_internet_access: bool = field(default=True, name="allow_internet_access")
    network: dict[str, Any] = field(default_factory=dict)
    # A sandbox always needs its token.
    secure: bool = True
    # It counts only with autoPause, which is refused.
    auto_pause_memory: bool = True


class Network(Fields):
    # No port is open to the outside.
    allow_public_traffic: bool = False
    deny_out: list[str] = field(default_factory=list)


class Connection(Fields):
    timeout: Seconds = 0


class Timeout(Fields):
    timeout: Seconds


class NewSnapshot(Fields):
    name: str | None = None


class Fork(Fields):
    count: Annotated[int, Meta(ge=1, le=100)] = 1
    timeout: Life | None = None


class Query(Struct, rename="camel"):
    limit: Annotated[int, Meta(ge=1)] = 100
    next_token: str = ""
    order: Literal["asc", "desc"] = "desc"
    metadata: str = ""
    state: str = ""
    template: str = ""
    started_after: Annotated[datetime, Meta(tz=True)] | None = None
    sandbox: str = field(default="", name="sandboxID")
    name: str = ""
    start: int = 0
    end: int | None = None


PARAMETERS = Query.__struct_encode_fields__


def _query() -> Query:
    given = {**request.args.to_dict(), "state": ",".join(request.args.getlist("state"))}
    try:
        return msgspec.convert(given, Query, strict=False)
    except msgspec.ValidationError as error:
        raise InvalidInput(str(error)[:500]) from None


def _find(sandbox_id: str) -> WorkspaceRecord:
    return service().workspaces.find_alive(caller(), sandbox_id)


def _seconds(time_text: str) -> float:
    return msgspec.convert(time_text, datetime).timestamp()


def _described(info: WorkspaceInfo) -> dict[str, Any]:
    return {
        "sandboxID": info.id,
        "templateID": templates.name_of(info),
        "clientID": "nsjudge",
        "envdVersion": _ENVD_VERSION,
        "domain": _DOMAIN,
        "state": "running",
        "startedAt": info.created_at,
        "endAt": info.expires_at,
        "cpuCount": math.ceil(info.limits.cores),
        "memoryMB": info.limits.memory_mb,
        "diskSizeMB": info.limits.disk_mb,
        "metadata": _metadata(info),
        "pausedRetentionSeconds": None,
        "expiresAt": None,
    }


def _metadata(info: WorkspaceInfo) -> dict[str, Any]:
    """A workspace that was made through /v1 may have any JSON there."""
    return info.metadata if isinstance(info.metadata, dict) else {}


def _opened(record: WorkspaceRecord) -> dict[str, Any]:
    token = sandboxes.token(record.token, caller().key_id)
    return {**_described(record.info), "envdAccessToken": token, "trafficAccessToken": token}


def _create(asked: WorkspaceRequest) -> dict[str, Any]:
    info = service().workspaces.create(caller(), schemas.load(WorkspaceRequest, asked), None)
    return _opened(_find(info.id))


@routes.post("/sandboxes")
@routes.post("/v2/sandboxes")
def create() -> Response:
    asked, cores = body(NewSandbox), math.ceil(service().settings.workspace_cores)
    network = read(Network, asked.network, "network.")
    if network.deny_out not in ([], _EVERYWHERE):
        raise unsupported("network rules", "the operator lists hosts in workspace_egress")
    if asked.cpu_count > cores:
        raise InvalidInput.at("cpuCount", f"is over the limit of {cores} (workspace_cores)")
    if (template := templates.find(asked.template)) is None:
        raise templates.not_found(asked.template)
    # A snapshot brings the variables that its sandbox had.
    home = {} if template.image or template.snapshot else {"HOME": sandboxes.HOME}
    workspace = replace(
        template,
        timeout_seconds=asked.timeout,
        metadata=asked.metadata,
        env=home | asked.env_vars,
        memory_mb=asked.memory_mb,
        egress=asked.allow_internet_access and not network.deny_out,
    )
    with service().waiting.slot():
        return reply(_create(workspace), 201)


@routes.post("/sandboxes/<sandbox_id>/connect")
@routes.post("/v2/sandboxes/<sandbox_id>/connect")
def reconnect(sandbox_id: str) -> Response:
    """Gives the tokens again. Its timeout can only lengthen the sandbox's life."""
    record, asked = _find(sandbox_id), body(Connection)
    if time.time() + asked.timeout > _seconds(record.info.expires_at) and asked.timeout:
        with service().waiting.slot():
            record = record._replace(info=service().workspaces.extend(record, asked.timeout))
    return reply(_opened(record))


@routes.get("/sandboxes/<sandbox_id>")
def describe_sandbox(sandbox_id: str) -> Response:
    return reply(_opened(_find(sandbox_id)))


def _page(items: list[T], query: Query, show: Callable[[T], Any]) -> Response:
    """The token is the last item's place, so it holds while others come and go."""
    is_falling, after = query.order == "desc", query.next_token
    by_place = {f"{item.created_at}_{item.id}": item for item in items}
    places = sorted(by_place, reverse=is_falling)
    if after:
        places = [place for place in places if (place < after if is_falling else place > after)]
    headers = {"X-Next-Token": places[query.limit - 1]} if len(places) > query.limit else {}
    return reply([show(by_place[place]) for place in places[: query.limit]], headers=headers)


@routes.get("/sandboxes")
@routes.get("/v2/sandboxes")
def list_sandboxes() -> Response:
    query = _query()
    # The SDKs quote each name and value once more than a query needs.
    wanted = [map(unquote, pair) for pair in parse_qsl(query.metadata, keep_blank_values=True)]
    found = [each for each in service().workspaces.list_for(caller()) if each.status == "ready"]
    for name, value in wanted:
        found = [info for info in found if _metadata(info).get(name) == value]
    if query.state and "running" not in query.state.split(","):
        found = []
    if query.template:
        template = templates.find(query.template)
        name = templates.name_of(template) if template else query.template
        found = [info for info in found if templates.name_of(info) == name]
    if after := query.started_after:
        found = [info for info in found if _seconds(info.created_at) >= after.timestamp()]
    return _page(found, query, _described)


@routes.delete("/sandboxes/<sandbox_id>")
def kill(sandbox_id: str) -> Response:
    service().workspaces.destroy(service().workspaces.find(caller(), sandbox_id))
    return no_content()


@routes.post("/sandboxes/<sandbox_id>/timeout")
def set_timeout(sandbox_id: str) -> Response:
    record, asked = _find(sandbox_id), body(Timeout)
    if asked.timeout == 0:
        return kill(sandbox_id)
    with service().waiting.slot():
        service().workspaces.extend(record, asked.timeout)
    return no_content()


@routes.post("/sandboxes/<sandbox_id>/pause")
@routes.post("/sandboxes/<sandbox_id>/resume")
def pause(sandbox_id: str) -> Response:
    _find(sandbox_id)
    raise unsupported("pausing", "an idle sandbox uses no CPU, and a snapshot keeps its files")


@routes.get("/sandboxes/<sandbox_id>/metrics")
def measure(sandbox_id: str) -> Response:
    """No history is kept, so there is one sample, of the present, if the range includes that."""
    record, query, now = _find(sandbox_id), _query(), int(time.time())
    if query.start > now + _SLACK_SECONDS or (query.end or now) < now - _SLACK_SECONDS:
        return reply([])
    workspaces, limits = service().workspaces, record.info.limits
    with service().waiting.slot():
        before, began = workspaces.usage(record), time.monotonic()
        time.sleep(_SAMPLE_SECONDS)
        usage = workspaces.usage(record)
    share = (usage.cpu_seconds - before.cpu_seconds) / (time.monotonic() - began) / limits.cores
    sample = {
        "timestamp": timestamp(now * 1000),
        "timestampUnix": now,
        "cpuCount": math.ceil(limits.cores),
        "cpuUsedPct": round(100 * min(share, 1), 2),
        "memUsed": usage.memory_bytes,
        "memTotal": limits.memory_mb << 20,
        "memCache": 0,
        "diskUsed": usage.disk_bytes,
        "diskTotal": limits.disk_mb << 20,
    }
    return reply([sample])


# Snapshots


def _described_snapshot(snapshot: Snapshot) -> dict[str, Any]:
    return {"snapshotID": snapshot.id, "names": [snapshot.name] if snapshot.name else []}


@routes.post("/sandboxes/<sandbox_id>/snapshots")
def take_snapshot(sandbox_id: str) -> Response:
    record = _find(sandbox_id)
    asked = schemas.load(SnapshotRequest, {"name": body(NewSnapshot).name or None})
    templates.check_snapshot_name(asked.name)
    with service().waiting.slot():
        snapshot = service().workspaces.snapshots.take(caller(), record, asked.name)
    return reply(_described_snapshot(snapshot), 201)


@routes.get("/snapshots")
def list_snapshots() -> Response:
    query = _query()
    found = [
        each
        for each in service().workspaces.snapshots.list_for(caller())
        if query.sandbox in ("", each.workspace) and query.name in ("", each.name, each.id)
    ]
    return _page(found, query, _described_snapshot)


@routes.delete("/templates/<path:name>")
def delete_snapshot(name: str) -> Response:
    """A name takes all its snapshots with it, or an older one would answer to it afterwards."""
    if not (found := templates.find_snapshots(name)):
        raise NotFound(f"there is no snapshot {name[:100]!r}", "snapshot_not_found")
    for snapshot in found:
        service().workspaces.snapshots.delete(caller(), snapshot.id)
    return no_content()


def _fork(asked: WorkspaceRequest) -> dict[str, Any]:
    try:
        return {"sandbox": _create(asked)}
    except NsjudgeError as failure:
        error, status, _ = describe(failure)
        return {"error": {"code": status, "message": error.message}}


@routes.post("/sandboxes/<sandbox_id>/fork")
def fork(sandbox_id: str) -> Response:
    """Starts copies of the files, from a snapshot that is deleted afterwards."""
    record, asked, snapshots = _find(sandbox_id), body(Fork), service().workspaces.snapshots
    with service().waiting.slot():
        snapshot = snapshots.take(caller(), record)
        copy = WorkspaceRequest(
            snapshot=snapshot.id, timeout_seconds=asked.timeout, metadata=record.info.metadata
        )
        try:
            return reply([_fork(copy) for _ in range(asked.count)], 201)
        finally:
            with contextlib.suppress(NotFound):
                snapshots.delete(caller(), snapshot.id)
