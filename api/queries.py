"""Query strings, and the view of a result that they ask for."""

import datetime
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import IO, Any

import marshmallow
import msgspec
from marshmallow import fields, validate
from msgspec import UNSET
from msgspec.structs import replace

from nsjudge.api.routing import caller, service
from nsjudge.records import Blob, Data, Result, TestResult, Verdict, data, schemas
from nsjudge.records.requests import MAX_USER_CHARACTERS, PROBLEM_NAME
from nsjudge.service import ANY_FAILURE, SubmissionRecord, item_index

MAX_WAIT_SECONDS = 300
MAX_PAGE = 200
_LARGEST_INLINE_BYTES = 1 << 20
_encoders = ThreadPoolExecutor(2, "encoder")


def _about(description: str, **more: Any) -> dict[str, Any]:
    return {"description": description, **more}


def _list_of(pattern: str, most: int, error: str) -> validate.Regexp:
    return schemas.Pattern(f"^({pattern})(,({pattern})){{0,{most - 1}}}$", error=error)


def _including(*parts: str) -> fields.String:
    return fields.String(
        validate=_list_of(
            "|".join(parts), len(parts), f"must be a comma list of {', '.join(parts)}"
        ),
        metadata=_about("hidden (admins only): all of hidden tests; source: the program"),
    )


class Query(marshmallow.Schema):
    error_messages = {"unknown": "unknown field; this route has no such parameter"}  # noqa: RUF012


class Waiting(Query):
    wait = fields.Float(
        load_default=0,
        validate=validate.Range(0, MAX_WAIT_SECONDS, error="must be from {min} to {max} seconds"),
        metadata=_about("Seconds to wait for the result"),
    )


class Viewing(Query):
    include = _including("hidden", "source")
    encoding = fields.String(
        validate=validate.OneOf(["text", "base64"]), metadata=_about("Of stdout and stderr")
    )


class WaitingView(Waiting, Viewing):
    pass


class Rows(Viewing):
    start = fields.Integer(
        load_default=0, validate=validate.Range(0, 2**31), metadata=_about("The first index")
    )
    changed = fields.Boolean(
        load_default=False, metadata=_about("true gives only errors, and what a rejudge changed")
    )


class Page(Query):
    limit = fields.Integer(load_default=50, validate=validate.Range(1, MAX_PAGE))


class Listing(Viewing, Page):
    ids = fields.String(
        validate=_list_of("[^,]+", MAX_PAGE, f"must be at most {MAX_PAGE} ids with commas between")
    )
    status = fields.String(validate=validate.OneOf(["queued", "running", "finished", "cancelled"]))
    verdict = fields.String(
        validate=validate.OneOf([*(verdict.value for verdict in Verdict), ANY_FAILURE]),
        metadata=_about(f"{ANY_FAILURE} is every verdict but accepted and completed"),
    )
    batch = fields.String(
        validate=validate.Length(1, 100),
        metadata=_about("Its items, in input order. `cursor` is then the index to start at"),
    )
    owner = fields.String(
        validate=validate.Length(1, 255), metadata=_about("Only an admin may name another")
    )
    problem = fields.String(validate=schemas.Pattern(PROBLEM_NAME))
    user = fields.String(validate=validate.Length(1, MAX_USER_CHARACTERS))
    finished_after = fields.AwareDateTime(default_timezone=datetime.timezone.utc)
    cursor = fields.String(
        validate=schemas.Pattern(r"^[0-9]{1,15}$", error="must be a next_cursor")
    )
    tests = fields.Boolean(
        load_default=True, metadata=_about("false leaves out the results of tests")
    )


class Hidden(Query):
    include = _including("hidden")


class ProblemQuery(Hidden):
    version = fields.Integer(validate=validate.Range(1, 2**31))


class PackageOptions(Query):
    cpu_seconds = fields.Float(
        validate=validate.Range(0.001), metadata=_about("In place of the package's limit")
    )
    memory_mb = fields.Float(
        validate=validate.Range(1), metadata=_about("In place of the package's limit")
    )
    python = fields.String(
        validate=validate.Length(1, 255),
        metadata=_about("The language of the jury's Python programs"),
    )
    solutions = fields.String(
        validate=validate.Length(1, 1000),
        metadata=_about("Patterns of the jury solutions from which a time limit is derived"),
    )
    reset = fields.Boolean(metadata=_about("true forgets what earlier uploads gave"))


class ImportOptions(PackageOptions):
    name = fields.String(
        required=True,
        validate=schemas.Pattern(PROBLEM_NAME),
        metadata=_about("The problem's name, or the start of each name if there are several"),
    )


def pieces(encoded: bytes | IO[bytes]) -> Iterator[bytes]:
    """Yields what `View.encoded` has returned, and closes it if it is a file."""
    if isinstance(encoded, bytes):
        yield encoded
        return
    with encoded:
        yield from iter(lambda: encoded.read(data.CHUNK_BYTES), b"")


class View:
    """How much of a result the caller has asked for, and may have."""

    def __init__(self, query: dict[str, Any]) -> None:
        included = query.get("include", "").split(",")
        self.hidden, self.source = "hidden" in included, "source" in included
        self._as_base64 = query.get("encoding") == "base64"
        self._submissions, self._blobs = service().submissions, service().blobs
        self._most_bytes = service().settings.max_result_mb << 20
        self._shows_index = "batch" in query
        # Without keys, all work has the same owner.
        self._shows_owner = caller().is_admin and caller().key_id is not None
        if self.hidden:
            caller().require_admin("include=hidden")

    def of_test(self, test: TestResult) -> TestResult:
        """Returns a test's result as the caller may see it."""
        return test.shown(include_hidden=self.hidden, as_base64=self._as_base64)

    def of_result(self, result: Result) -> Result:
        """Returns a result as the caller may see it, with the source if that was asked for."""
        result = result.shown(include_hidden=self.hidden, as_base64=self._as_base64)
        if self.source and (submission := self._submissions.request(result.id or "")):
            inline = self.inlining()
            source = None if submission.source is None else inline(submission.source)
            files = {name: inline(value) for name, value in submission.files.items()}
            result = replace(result, source=source, files=files)
        return result

    def of_record(self, record: SubmissionRecord) -> Result:
        """Returns a record's result as the caller may see it."""
        return self.with_record(self.of_result(self._submissions.result(record)), record)

    def with_record(self, result: Result, record: SubmissionRecord) -> Result:
        """Adds what only the record knows, and the caller has a use for."""
        if self._shows_owner:
            result.owner = record.owner
        if self._shows_index:
            result.batch_index = item_index(record.id)
        return result

    def encoded(self, record: SubmissionRecord) -> bytes | IO[bytes]:
        """Returns a record's result as JSON. A large one is in a file, which a slow reader can hold."""
        if not record.is_large:
            result = self.of_record(record)
            if result.status == "queued":
                result.queue_position = self._submissions.queue_position(record) or UNSET
            return msgspec.json.encode(result)
        # Each thread would keep the memory that it has used, so a few threads do this for all.
        file = tempfile.TemporaryFile()  # noqa: SIM115
        _encoders.submit(lambda: file.write(msgspec.json.encode(self.of_record(record)))).result()
        file.seek(0)
        return file

    def inlining(self) -> Callable[[Data], Any]:
        """Gives blobs' contents, up to a total: a small request can name a large blob many times."""
        room_bytes = self._most_bytes

        def inline(value: Data) -> Any:
            nonlocal room_bytes
            if not isinstance(value, Blob):
                return data.to_json(value)
            size_bytes = self._blobs.size_bytes(value.blob)
            if size_bytes > min(room_bytes, _LARGEST_INLINE_BYTES):
                return {"blob": value.blob}
            room_bytes -= size_bytes
            return data.to_json(self._blobs.path(value.blob))

        return inline
