"""/v1/workspaces/{id}/files and /archive"""

import contextlib
import socket
from collections.abc import Iterable, Iterator
from typing import Any

from flask import Blueprint, Response, request
from marshmallow import fields, validate

from nsjudge.api import bodies, queries
from nsjudge.api.bodies import json_body
from nsjudge.api.routes.workspaces import find_alive
from nsjudge.api.routing import no_content, reply, route, service
from nsjudge.errors import NsjudgeError
from nsjudge.records import schemas
from nsjudge.records.workspaces import FileChange, FileInfo, FileList

routes = Blueprint("workspace_files", __name__, url_prefix="/v1/workspaces/<id>")
BYTES = "application/octet-stream"
_ARCHIVE_TYPES = {
    "tar": "application/x-tar",
    "tar.gz": "application/gzip",
    "zip": "application/zip",
}


class Place(queries.Query):
    path = fields.String(
        load_default="", metadata={"description": "Absolute, or relative to the working folder"}
    )


class Writing(queries.Query):
    mode = fields.String(
        validate=validate.Regexp(r"0?[0-7]{3}\Z", error="must be in octal, such as 755"),
        metadata={"description": "By default 644, or what the file had"},
    )


class WritingAt(Place, Writing):
    pass


class Packing(Place):
    format = fields.String(load_default="tar.gz", validate=validate.OneOf(_ARCHIVE_TYPES))


def sent_in_parts(
    parts: Iterable[object],
    held: contextlib.ExitStack,
    media_type: str,
    size_bytes: int | None = None,
) -> Response:
    """Returns a reply of those parts that are bytes, which releases `held` when it is closed."""
    connection = request.environ.get("gunicorn.socket")

    def content() -> Iterator[bytes]:
        try:
            yield from (part for part in parts if isinstance(part, bytes))
        except NsjudgeError:  # The status has been sent, so only a short body can tell.
            if connection is None:
                raise
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    headers = {} if size_bytes is None else {"Content-Length": str(size_bytes)}
    response = Response(content(), headers=headers, content_type=media_type)
    response.call_on_close(held.pop_all().close)
    return response


def _upload(workspace_id: str, path: str, **options: Any) -> Response:
    record = find_alive(workspace_id)
    is_packed = request.headers.get("Content-Encoding", "identity").lower() != "identity"
    chunks, size_bytes = bodies.chunks("max_blob_mb"), None if is_packed else request.content_length
    with service().waiting.slot():
        return reply(
            service().workspaces.files.upload(record, path, chunks, size_bytes, **options), 201
        )


@route(routes, "GET", "/files", query=Place, replies={200: (FileList, BYTES)})
def list_files(query: dict[str, Any], id: str) -> Response:
    """Lists the working folder. With `path`, it reads the file or lists the folder that is there."""
    return read_file(id=id, path=query["path"])


@route(routes, "GET", "/files/<path:path>", replies={200: (BYTES, FileList)})
def read_file(id: str, path: str) -> Response:
    """Downloads a file, or lists a folder as JSON."""
    record = find_alive(id)
    with contextlib.ExitStack() as held:
        held.enter_context(service().waiting.slot())
        parts = service().workspaces.files.download(record, path)
        held.callback(parts.close)
        if isinstance(first := next(parts), list):
            return reply(FileList(first))
        assert isinstance(first, FileInfo)
        return sent_in_parts(parts, held, BYTES, first.size_bytes)


routes.add_url_rule("/files/", "list_files_too", read_file, defaults={"path": ""})


@route(routes, "PUT", "/files/<path:path>", query=Writing, body=BYTES, replies={201: FileInfo})
def write_file(query: dict[str, Any], id: str, path: str) -> Response:
    """Uploads a file, and makes the folders above it. One that fails changes nothing."""
    return _upload(id, path, mode=query.get("mode"))


@route(routes, "PUT", "/files", query=WritingAt, body=BYTES, replies={201: FileInfo})
def write_file_at(query: dict[str, Any], id: str) -> Response:
    """Uploads a file to a path that may be absolute."""
    return _upload(id, query["path"], mode=query.get("mode"))


@route(routes, "DELETE", "/files/<path:path>", replies={204: None})
def delete_file(id: str, path: str) -> Response:
    """Deletes a file, or a folder with all that it holds."""
    record = find_alive(id)
    with service().waiting.slot():
        service().workspaces.files.remove(record, path)
    return no_content()


@route(routes, "DELETE", "/files", query=Place, replies={204: None})
def delete_file_at(query: dict[str, Any], id: str) -> Response:
    """Deletes a file or a folder at a path that may be absolute."""
    return delete_file(id=id, path=query["path"])


@route(routes, "POST", "/files", body=FileChange, replies={200: FileInfo})
def change_file(id: str) -> Response:
    """Makes a folder or a link, moves a file or sets its mode, and describes the file."""
    record = find_alive(id)
    with json_body() as body:
        change = schemas.load(FileChange, body.value)
    with service().waiting.slot():
        return reply(service().workspaces.files.change(record, change))


@route(routes, "GET", "/archive", query=Packing, replies={200: tuple(_ARCHIVE_TYPES.values())})
def read_archive(query: dict[str, Any], id: str) -> Response:
    """Downloads all that a folder holds, with its modes and links."""
    record = find_alive(id)
    with contextlib.ExitStack() as held:
        held.enter_context(service().waiting.slot())
        parts = service().workspaces.files.pack(record, query["path"], query["format"])
        held.callback(parts.close)
        next(parts)
        return sent_in_parts(parts, held, _ARCHIVE_TYPES[query["format"]])


@route(routes, "PUT", "/archive", query=Place, body=BYTES, replies={201: FileInfo})
def write_archive(query: dict[str, Any], id: str) -> Response:
    """Unpacks a zip, or a tar that may be compressed, in a folder."""
    return _upload(id, query["path"], unpack=True)
