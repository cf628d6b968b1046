"""/v1/submissions"""

import contextlib
import os
import re
from collections.abc import Iterator
from typing import IO, Any

import msgspec
from flask import Blueprint, Response, request
from msgspec import Struct

from nsjudge.api import queries, streaming, unused
from nsjudge.api.bodies import IDEMPOTENCY_KEY, json_body
from nsjudge.api.queries import View
from nsjudge.api.routing import JSON, caller, no_content, route, service
from nsjudge.api.waiters import seat
from nsjudge.errors import InvalidInput, Overloaded
from nsjudge.records import CompileResult, Result, Submission, TestResult, ceilings, rules, schemas
from nsjudge.records.results import timestamp
from nsjudge.service import ANY_FAILURE, BlobLost, Filter, SubmissionRecord

routes = Blueprint("submissions", __name__, url_prefix="/v1/submissions")


class SubmissionList(Struct):
    """A page may be short, or empty, and still not be the last."""

    submissions: list[Result]
    next_cursor: str | None


def _reply(view: View, record: SubmissionRecord, status: int = 200) -> Response:
    encoded = view.encoded(record)
    if isinstance(encoded, bytes):
        return Response(encoded + b"\n", status, content_type=JSON)
    response = Response(queries.pieces(encoded), status, content_type=JSON)
    response.content_length = os.fstat(encoded.fileno()).st_size
    return response


def _admit() -> SubmissionRecord:
    with json_body() as body:
        rules.check_count("tests", body.value.get("tests"), service().settings, "max_tests")
        rules.check_count("files", body.value.get("files"), service().settings, "max_files")
        submission = schemas.load(Submission, body.value)
        ceilings.check_given(body.value, service().settings)
        return service().submissions.submit(caller(), submission, body.retry)


@route(
    routes,
    "POST",
    "",
    query=queries.WaitingView,
    body=Submission,
    replies={200: Result, 202: Result},
    headers=IDEMPOTENCY_KEY,
)
def create_submission(query: dict[str, Any]) -> Response:
    """Submits a program.

    202 means that it is stored, and will reach exactly one final result. With `wait` the reply
    is 200 as soon as the result is final.
    """
    view, record, waiting = View(query), _admit(), service().waiting
    if query["wait"]:
        # The submission has been admitted, so with no free slot the reply just comes at once.
        with contextlib.suppress(Overloaded), seat():
            record = waiting.wait(record, query["wait"])
    response = _reply(view, record, 200 if query["wait"] and record.is_final else 202)
    response.headers["Location"] = f"{request.path}/{record.id}"
    return response


@route(routes, "GET", "/<id>", query=queries.WaitingView, replies={200: Result, 202: Result})
def read_submission(query: dict[str, Any], id: str) -> Response:
    """Reads a submission. With `wait`, the reply is 202 if the wait runs out."""
    view, record = View(query), service().submissions.find(caller(), id, with_tests=True)
    if query["wait"] and not record.is_final:
        with seat():
            record = service().waiting.wait(record, query["wait"])
    return _reply(view, record, 202 if query["wait"] and not record.is_final else 200)


@route(routes, "GET", "", query=queries.Listing, replies={200: SubmissionList})
def list_submissions(query: dict[str, Any]) -> Response:
    """Lists submissions, newest first; with `ids` or `batch`, those in that order."""
    view, submissions = View(query), service().submissions
    after_ms = (
        round(query["finished_after"].timestamp() * 1000) if "finished_after" in query else None
    )
    if not caller().sees(query.get("owner", caller().owner)):
        caller().require_admin("listing another owner's submissions")
    wanted = Filter(
        owner=query.get("owner", caller().scope),
        problem=query.get("problem"),
        status=query.get("status"),
        verdict=query.get("verdict"),
        finished_after_ms=after_ms,
        user=query.get("user"),
    )
    if "ids" in query and "batch" in query:
        raise InvalidInput.at("batch", "does not go with `ids`")
    if "batch" in query:
        batch, start = service().batches.find(caller(), query["batch"]), int(query.get("cursor", 0))
        ids, next_cursor = service().batches.page(batch, wanted, start, query["limit"])
    elif "ids" in query:
        ids, next_cursor = list(dict.fromkeys(query["ids"].split(","))), None
        for name in request.args.keys() & {"cursor", "limit"}:
            unused.note(name, "`ids` gives one page")
    else:
        ids, next_cursor = submissions.page(wanted, query.get("cursor"), query["limit"])
    found = submissions.find_many(caller(), ids, with_tests=query["tests"])
    records = [record for record in found if record and _fits(record, wanted)]

    def parts() -> Iterator[bytes]:
        """One at a time, since each may hold megabytes of output."""
        yield b'{"submissions":['
        for number, record in enumerate(records):
            yield b"," if number else b""
            yield from queries.pieces(_listed(view, record, with_tests=query["tests"]))
        yield b'],"next_cursor":%b}\n' % msgspec.json.encode(next_cursor)

    is_large = view.source or (query["tests"] and any(record.is_large for record in records))
    return Response(parts() if is_large else b"".join(parts()), content_type=JSON)


def _listed(view: View, record: SubmissionRecord, *, with_tests: bool) -> bytes | IO[bytes]:
    try:
        if with_tests and record.is_final:
            return view.encoded(record)
        result = view.of_result(record.result())
    except BlobLost as lost:  # One lost result must not make the rest unreadable.
        result = record.result()
        result.warnings = [*(result.warnings or ()), lost.message]
    return msgspec.json.encode(view.with_record(result, record))


def _fits(record: SubmissionRecord, wanted: Filter) -> bool:
    result = record.result()
    has_failed = result.verdict is not None and not result.verdict.is_pass
    return (
        wanted.owner in (None, record.owner)
        and wanted.problem in (None, record.problem)
        and wanted.user in (None, record.user)
        and wanted.status in (None, result.status)
        and (
            wanted.verdict in (None, result.verdict)
            or (wanted.verdict == ANY_FAILURE and has_failed)
        )
        and (
            wanted.finished_after_ms is None
            or (result.finished_at or "") > timestamp(max(wanted.finished_after_ms, 0))
        )
    )


@route(routes, "POST", "/<id>/cancel", query=queries.Viewing, replies={200: Result})
def cancel_submission(query: dict[str, Any], id: str) -> Response:
    """Cancels a submission, also one that is running. A finished result is left alone."""
    view = View(query)
    service().submissions.cancel(service().submissions.find(caller(), id))
    return _reply(view, service().submissions.find(caller(), id, with_tests=True))


@route(routes, "DELETE", "/<id>", replies={204: None})
def delete_submission(id: str) -> Response:
    """Deletes a submission, cancelling it first if it is not final."""
    service().submissions.delete(service().submissions.find(caller(), id))
    return no_content()


@route(
    routes,
    "GET",
    "/<id>/events",
    query=queries.Viewing,
    replies={200: streaming.EVENT_STREAM, 204: None},
    headers={"Last-Event-ID": "Resumes after this event"},
)
def stream_events(query: dict[str, Any], id: str) -> Response:
    """Server-sent events: `compile` (id 0), `test` (its number) and last `result`."""
    view, record = View(query), service().submissions.find(caller(), id)
    last = request.headers.get("Last-Event-ID") or None
    if last == "result":
        return no_content()  # which tells a browser not to connect again
    if last is not None and not re.fullmatch("[0-9]{1,9}", last):
        raise InvalidInput.at("Last-Event-ID", "must be the id of an event")
    events = service().waiting.events(record.id, last is not None, int(last or 0))

    def parts() -> Iterator[bytes]:
        number = int(last or 0)
        for each in events:
            if isinstance(each, CompileResult):
                yield streaming.event("compile", each, number)
            elif isinstance(each, TestResult):
                number += 1
                yield streaming.event("test", view.of_test(each), number)
            elif each is None:
                yield b""
            else:
                yield streaming.event("result", view.of_result(each), "result")

    return streaming.stream(parts(), streaming.EVENT_STREAM)
