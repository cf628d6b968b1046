"""/files, which carries the content of files, and /health."""

import contextlib
import itertools
import posixpath
from collections.abc import Iterable, Iterator

from flask import Blueprint, Response, request
from werkzeug.exceptions import RequestEntityTooLarge
from werkzeug.sansio import multipart

from nsjudge.api import bodies
from nsjudge.api.adapters.e2b import sandboxes
from nsjudge.api.adapters.e2b.reading import unsupported
from nsjudge.api.routes.workspace_files import BYTES, sent_in_parts
from nsjudge.api.routing import no_content, reply, service
from nsjudge.errors import InvalidInput
from nsjudge.records.workspaces import FileInfo
from nsjudge.service import WorkspaceRecord

routes = Blueprint("files", __name__)
PARAMETERS = ("path", "username")
MOST_PARTS = 10_000
_MOST_HELD_BYTES = 1 << 20


@routes.get("/health")
def health() -> Response:
    sandboxes.current()
    return no_content()


def _given_path() -> str:
    if not (path := request.args.get("path")):
        raise InvalidInput.at("path", "is required")
    return path


@routes.get("/files")
def download() -> Response:
    record = sandboxes.current()
    path = sandboxes.absolute(record.info, _given_path())
    with contextlib.ExitStack() as held:
        held.enter_context(service().waiting.slot())
        parts = service().workspaces.files.download(record, path)
        held.callback(parts.close)
        if not isinstance(first := next(parts), FileInfo):
            raise InvalidInput(f"{path!r} is a folder")
        return sent_in_parts(parts, held, BYTES, first.size_bytes)


def _not_split_in_dashes(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Werkzeug adds a CR to the last file if a chunk ends between the form's two closing dashes."""
    held = b""
    for chunk in chunks:
        joined = held + chunk
        end = max(len(joined.rstrip(b"-")), len(joined) - 2)
        held = joined[end:]
        yield joined[:end]
    yield held


def _form_events(chunks: Iterable[bytes], boundary: str) -> Iterator[multipart.Event]:
    decoder = multipart.MultipartDecoder(boundary.encode(), _MOST_HELD_BYTES, max_parts=MOST_PARTS)
    try:
        for chunk in itertools.chain(_not_split_in_dashes(chunks), [None]):
            decoder.receive_data(chunk)
            while not isinstance(event := decoder.next_event(), multipart.NeedData):
                if isinstance(event, multipart.Epilogue):
                    return
                yield event
    except RequestEntityTooLarge:
        raise InvalidInput(f"the form has over {MOST_PARTS} files, or 1 MB of headers") from None
    except ValueError as error:
        raise InvalidInput(f"the body is not a whole multipart form: {error}") from None


def _content(events: Iterator[multipart.Event]) -> Iterator[bytes]:
    for event in events:
        assert isinstance(event, multipart.Data)
        yield event.data
        if not event.more_data:
            return


def form_files(chunks: Iterable[bytes], boundary: str) -> Iterator[tuple[str, Iterator[bytes]]]:
    """Yields each file's name and content, which must be read before the next. Nothing is spooled."""
    events = _form_events(chunks, boundary)
    for event in events:
        if isinstance(event, multipart.File | multipart.Field):
            if event.name != "file":
                raise InvalidInput("each part of the form must have the name `file`")
            yield getattr(event, "filename", ""), _content(events)


def _write(record: WorkspaceRecord, given: str, chunks: Iterable[bytes]) -> dict[str, str]:
    path = sandboxes.absolute(record.info, given)
    service().workspaces.files.upload(record, path, chunks, None)
    return {"name": posixpath.basename(path), "type": "file", "path": path}


@routes.post("/files")
def upload() -> Response:
    """Writes the body as one file, or each file of a form."""
    record, chunks = sandboxes.current(), bodies.chunks("max_blob_mb")
    if any(name.lower().startswith("x-metadata-") for name, _ in request.headers):
        raise unsupported("metadata on files")
    with service().waiting.slot():
        if request.mimetype != "multipart/form-data":
            return reply([_write(record, _given_path(), chunks)])
        written: list[dict[str, str]] = []
        path = request.args.get("path")
        for name, content in form_files(chunks, request.mimetype_params.get("boundary", "")):
            if path and written:
                raise InvalidInput.at("path", "names one file, but the form has more")
            written.append(_write(record, path or name, content))
        return reply(written)
