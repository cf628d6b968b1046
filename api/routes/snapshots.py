"""/v1/snapshots, and the route that takes one"""

from flask import Blueprint, Response

from nsjudge.api.bodies import has_body, json_body
from nsjudge.api.routes.workspaces import find_alive
from nsjudge.api.routing import caller, no_content, reply, route, service
from nsjudge.records import schemas
from nsjudge.records.workspaces import Snapshot, SnapshotList, SnapshotRequest

routes = Blueprint("snapshots", __name__, url_prefix="/v1")


@route(routes, "POST", "/workspaces/<id>/snapshots", body=SnapshotRequest, replies={201: Snapshot})
def take_snapshot(id: str) -> Response:
    """Stores a workspace's files, so that others can start from them on any host."""
    record, asked = find_alive(id), SnapshotRequest()
    if has_body():
        with json_body() as body:
            asked = schemas.load(SnapshotRequest, body.value)
    with service().waiting.slot():
        return reply(service().workspaces.snapshots.take(caller(), record, asked.name), 201)


@route(routes, "GET", "/snapshots", replies={200: SnapshotList})
def list_snapshots() -> Response:
    """Lists one's snapshots, newest first."""
    return reply(SnapshotList(service().workspaces.snapshots.list_for(caller())))


@route(routes, "DELETE", "/snapshots/<id>", replies={204: None})
def delete_snapshot(id: str) -> Response:
    """Deletes a snapshot. Workspaces that have started from it go on."""
    service().workspaces.snapshots.delete(caller(), id)
    return no_content()
