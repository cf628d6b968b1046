"""The routes of the HTTP API, as methods."""

import os
import uuid
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
import msgspec

from nsjudge import errors
from nsjudge.client.bodies import Bodies
from nsjudge.client.transport import Transport, decode, error_in, lines, server_events
from nsjudge.client.workspaces import Workspace, encode_request
from nsjudge.records import (
    Batch,
    Blob,
    CompileResult,
    Content,
    Data,
    LanguageInfo,
    Problem,
    ProblemInfo,
    Result,
    Submission,
    TestResult,
    data,
    schemas,
)
from nsjudge.records.hacks import Hack, HackRequest
from nsjudge.records.results import ImageInfo, ProblemImport
from nsjudge.records.workspaces import Snapshot, SnapshotList, WorkspaceInfo

T = TypeVar("T")
DEFAULT_URL = "http://127.0.0.1:8080"
_WAIT_SECONDS = 60
# The server may have to build a package's tests before it replies.
_IMPORT_TIMEOUT = httpx.Timeout(3600, connect=10)
_IDS_AT_A_TIME = 100
_EVENTS: dict[bytes, type[CompileResult | TestResult | Result]] = {
    b"compile": CompileResult,
    b"test": TestResult,
    b"result": Result,
}


def _id(item: str | Result | Batch) -> str:
    return quote(item if isinstance(item, str) else item.id or "", safe="")


def _include(**wanted: bool) -> str | None:
    return ",".join(name for name, is_wanted in wanted.items() if is_wanted) or None


def _upload(package: Path) -> dict[str, Any]:
    """The server tells an FPS file from a zip file by its content."""
    headers = {"Content-Type": "application/zip", "Content-Length": str(package.stat().st_size)}
    return {"body": lambda: data.chunks(package), "headers": headers}


class Client:
    """Safe to share between threads.

    `url` and `api_key` default to NSJUDGE_URL and NSJUDGE_API_KEY. A request that meets a busy or
    restarting server is repeated, harmlessly, for up to `retry_seconds`.
    """

    _transport = Transport

    def __init__(
        self, url: str | None = None, api_key: str | None = None, *, retry_seconds: float = 60
    ) -> None:
        url = url or os.environ.get("NSJUDGE_URL") or DEFAULT_URL
        api_key = api_key or os.environ.get("NSJUDGE_API_KEY")
        self._http = self._transport(url, api_key, retry_seconds)

    def _ask(self, kind: type[T], method: str, path: str, **options: Any) -> T:
        return decode(self._http.request(method, f"/v1/{path}", **options).content, kind)

    def _create(self, kind: type[T], path: str, body: bytes, key: str | None, **query: Any) -> T:
        headers = {"Idempotency-Key": key or str(uuid.uuid4())}
        return self._ask(kind, "POST", path, body=body, query=query, headers=headers)

    # Submissions

    def judge(
        self,
        /,
        submission: Submission | dict[str, Any] | None = None,
        *,
        include_hidden: bool = False,
        **fields: Any,
    ) -> Result:
        """Submits, and waits for the result."""
        body = Bodies(self.put_blob).record(schemas.submission_from(submission, fields))
        include = _include(hidden=include_hidden)
        result = self._create(
            Result, "submissions", body, None, wait=_WAIT_SECONDS, include=include
        )
        return result if result.is_final else self.wait(result, include_hidden=include_hidden)

    def submit(
        self,
        /,
        submission: Submission | dict[str, Any] | None = None,
        *,
        idempotency_key: str | None = None,
        **fields: Any,
    ) -> Result:
        """Returns as soon as the server has the submission safe."""
        body = Bodies(self.put_blob).record(schemas.submission_from(submission, fields))
        return self._create(Result, "submissions", body, idempotency_key)

    def get(
        self,
        submission: str | Result,
        *,
        wait_seconds: float | None = None,
        include_hidden: bool = False,
        include_source: bool = False,
    ) -> Result:
        """Returns a submission's result so far, after up to `wait_seconds` for it to be final."""
        query = {
            "wait": wait_seconds,
            "include": _include(hidden=include_hidden, source=include_source),
        }
        return self._ask(Result, "GET", f"submissions/{_id(submission)}", query=query)

    def wait(self, submission: str | Result, *, include_hidden: bool = False) -> Result:
        """Waits for a submission's final result, however long that takes."""
        while True:
            result = self.get(submission, wait_seconds=_WAIT_SECONDS, include_hidden=include_hidden)
            if result.is_final:
                return result

    def events(
        self, submission: str | Result, *, include_hidden: bool = False
    ) -> Iterator[CompileResult | TestResult | Result]:
        """Yields a submission's progress.

        The compiler's report, each test as it ends, and last the result. It resumes by itself.
        """
        path, query = (
            f"/v1/submissions/{_id(submission)}/events",
            {"include": _include(hidden=include_hidden)},
        )
        headers: dict[str, str] = {}
        while True:
            try:
                with self._http.stream("GET", path, query=query, headers=headers) as response:
                    for event in server_events(response):
                        if event["event"] == b"error":
                            raise error_in(event["data"])
                        headers["Last-Event-ID"] = event["id"].decode()
                        if kind := _EVENTS.get(event["event"]):
                            yield decode(event["data"], kind)
                        if kind is Result:
                            return
            except errors.Unavailable as error:
                if error.code != "connection_lost":
                    raise
            self._http.pause(0.1)

    def submissions(
        self,
        *,
        ids: Sequence[str] | None = None,
        status: str | None = None,
        verdict: str | None = None,
        problem: str | None = None,
        user: str | None = None,
        finished_after: str | None = None,
    ) -> Iterator[Result]:
        """Yields submissions, newest first. With `ids`, it yields those in that order."""
        query = {
            "status": status,
            "verdict": verdict,
            "problem": problem,
            "user": user,
            "finished_after": finished_after,
        }
        if ids is None:
            yield from self._pages(query)
        wanted = list(dict.fromkeys(ids or ()))
        for start in range(0, len(wanted), _IDS_AT_A_TIME):
            yield from self._pages(
                query | {"ids": ",".join(wanted[start : start + _IDS_AT_A_TIME])}
            )

    def _pages(self, query: dict[str, str | None]) -> Iterator[Result]:
        while True:
            page = self._ask(dict[str, Any], "GET", "submissions", query=query)
            yield from msgspec.convert(page["submissions"], list[Result])
            if not page["next_cursor"]:
                return
            query["cursor"] = page["next_cursor"]

    def cancel(self, submission: str | Result) -> Result:
        """Cancels a submission, and returns its result so far."""
        return self._ask(Result, "POST", f"submissions/{_id(submission)}/cancel")

    def delete(self, submission: str | Result) -> None:
        """Deletes a submission and its result."""
        self._http.request("DELETE", f"/v1/submissions/{_id(submission)}")

    # Batches

    def submit_batch(
        self,
        submissions: Iterable[Submission | dict[str, Any]],
        *,
        idempotency_key: str | None = None,
    ) -> Batch:
        """Submits many at once, and returns the batch.

        A record is checked here; for an invalid item in JSON form, its row is an error.
        """
        items = map(Bodies(self.put_blob).item, submissions)
        return self._create(
            Batch, "batches", b'{"submissions":[%b]}' % b",".join(items), idempotency_key
        )

    def batch(self, batch: str | Batch, *, wait_seconds: float | None = None) -> Batch:
        """Returns a batch's progress, after up to `wait_seconds` for it to finish."""
        return self._ask(Batch, "GET", f"batches/{_id(batch)}", query={"wait": wait_seconds})

    def batch_results(
        self, batch: str | Batch, *, start: int = 0, include_hidden: bool = False
    ) -> Iterator[Result | errors.NsjudgeError]:
        """Yields a batch's results.

        In input order, each as soon as it is final. An item that was invalid gives its error.
        """
        total, path = self.batch(batch).total, f"/v1/batches/{_id(batch)}/results"
        while start < total:
            query = {"start": start, "include": _include(hidden=include_hidden)}
            try:
                with self._http.stream("GET", path, query=query) as response:
                    for line in filter(None, lines(response)):
                        start += 1
                        yield _row(line)
            except errors.Unavailable as error:
                if error.code != "connection_lost":
                    raise
            if start < total:
                self._http.pause(0.1)

    def cancel_batch(self, batch: str | Batch) -> Batch:
        """Cancels the unfinished submissions of a batch."""
        return self._ask(Batch, "POST", f"batches/{_id(batch)}/cancel")

    def rejudge(
        self,
        *,
        problem: str | None = None,
        submissions: Sequence[str] | None = None,
        verdicts: Sequence[str] | None = None,
        languages: Sequence[str] | None = None,
        users: Sequence[str] | None = None,
        submitted_from: datetime | str | None = None,
        submitted_before: datetime | str | None = None,
        full_runs_only: bool = False,
    ) -> Batch:
        """Judges these submissions again, or else a problem's, as a new batch.

        It takes those that pass every filter. A time without a zone is in UTC.
        """
        chosen = {"problem": problem} if submissions is None else {"submissions": list(submissions)}
        filters = {
            "verdicts": verdicts,
            "languages": languages,
            "users": users,
            "submitted_from": submitted_from,
            "submitted_before": submitted_before,
            "full_runs_only": full_runs_only or None,
        }
        # A server from before the filters refuses their names.
        given = {name: value for name, value in filters.items() if value is not None}
        return self._create(Batch, "rejudges", msgspec.json.encode({**chosen, **given}), None)

    # Problems and blobs

    def put_problem(
        self, /, name: str, problem: Problem | dict[str, Any] | Path, **options: Any
    ) -> ProblemInfo:
        """Stores a new version: a Problem, or the path of a zipped package.

        A package's options are `cpu_seconds`, `memory_mb`, `python`, `solutions` and `reset`.
        """
        if isinstance(problem, Path):
            request = _upload(problem)
        else:
            request = {"body": Bodies(self.put_blob).record(schemas.load(Problem, problem))}
        path = f"problems/{_id(name)}"
        return self._ask(
            ProblemInfo, "PUT", path, query=options, timeout=_IMPORT_TIMEOUT, **request
        )

    def import_problems(self, /, name: str, path: Path, **options: Any) -> ProblemImport:
        """Stores every problem in a zip file or an FPS file, with the options of `put_problem`.

        One alone is stored as `name`, and each of several as NAME-FOLDER or NAME-NUMBER.
        """
        request = _upload(path) | {"query": {"name": name, **options}, "timeout": _IMPORT_TIMEOUT}
        return self._ask(ProblemImport, "POST", "problems", **request)

    def patch_problem(
        self, /, name: str, changes: dict[str, Any] | None = None, **fields: Any
    ) -> ProblemInfo:
        """Stores a new version with the same tests and these changes to its rules.

        A dict is merged into what is there, a record sets all its fields, and None restores the default.
        """
        body = Bodies(self.put_blob).patch({**(changes or {}), **fields})
        return self._ask(ProblemInfo, "PATCH", f"problems/{_id(name)}", body=body)

    def problem(
        self, name: str, version: int | None = None, *, include_hidden: bool = False
    ) -> ProblemInfo:
        """Describes a stored problem, by default its latest version."""
        query = {"version": version, "include": _include(hidden=include_hidden)}
        return self._ask(ProblemInfo, "GET", f"problems/{_id(name)}", query=query)

    def problems(self) -> list[ProblemInfo]:
        """Lists the stored problems."""
        return msgspec.convert(
            self._ask(dict[str, Any], "GET", "problems")["problems"], list[ProblemInfo]
        )

    def delete_problem(self, name: str) -> None:
        """Deletes a stored problem."""
        self._http.request("DELETE", f"/v1/problems/{_id(name)}")

    def hack(
        self,
        problem: str,
        submission: str | Result,
        stdin: Data,
        *,
        add: bool = False,
        groups: Sequence[str] = (),
        include_hidden: bool = False,
    ) -> Hack:
        """Tries to make a submission fail on an input. With `add`, a test that does so is kept."""
        stdin = Bodies(self.put_blob).placed(stdin)
        target = submission if isinstance(submission, str) else submission.id or ""
        asked = HackRequest(
            submission=target, stdin=data.to_json(stdin), add=add, groups=list(groups)
        )
        path, query = f"problems/{_id(problem)}/hacks", {"include": _include(hidden=include_hidden)}
        return self._ask(Hack, "POST", path, body=msgspec.json.encode(asked), query=query)

    def put_blob(self, content: Content) -> Blob:
        """Uploads the data, unless the server already has it from this owner."""
        digest = data.sha256(content)
        path = f"/v1/blobs/{digest}"
        if self._http.request("HEAD", path, also_fine=404).status_code == 404:
            headers = {
                "Content-Type": "application/octet-stream",
                "Content-Length": str(data.size_bytes(content)),
            }
            self._http.request("PUT", path, body=lambda: data.chunks(content), headers=headers)
        return Blob(digest)

    # Workspaces

    def workspace(self, workspace_id: str | None = None, **fields: Any) -> Workspace:
        """Creates a workspace or, given an id, opens one that exists.

        The fields include `environment`, `timeout_seconds`, `env`, `files`, `image` and `snapshot`.
        """
        if workspace_id is None:
            body = encode_request(fields)
            return Workspace(self._http, self._create(WorkspaceInfo, "workspaces", body, None))
        if fields:
            raise TypeError("give a workspace's id or keyword arguments, not both")
        info = self._ask(WorkspaceInfo, "GET", f"workspaces/{_id(workspace_id)}")
        return Workspace(self._http, info)

    def workspaces(self) -> list[WorkspaceInfo]:
        """Lists the workspaces, newest first."""
        return msgspec.convert(
            self._ask(dict[str, Any], "GET", "workspaces")["workspaces"], list[WorkspaceInfo]
        )

    def snapshots(self) -> list[Snapshot]:
        """Lists the snapshots of workspaces, newest first."""
        return self._ask(SnapshotList, "GET", "snapshots").snapshots

    def delete_snapshot(self, snapshot_id: str) -> None:
        """Deletes a snapshot. Workspaces that have started from it go on."""
        self._http.request("DELETE", f"/v1/snapshots/{_id(snapshot_id)}")

    # The server itself

    def languages(self) -> list[LanguageInfo]:
        """Lists the server's languages, and says which are available."""
        return msgspec.convert(
            self._ask(dict[str, Any], "GET", "languages")["languages"], list[LanguageInfo]
        )

    def images(self) -> list[ImageInfo]:
        """Lists the container images that the server's operator has added."""
        return msgspec.convert(
            self._ask(dict[str, Any], "GET", "images")["images"], list[ImageInfo]
        )

    def health(self) -> dict[str, Any]:
        """Returns the server's health. Its `status` is "ok" when a worker can take work."""
        return self._ask(dict[str, Any], "GET", "health", also_fine=503)

    def close(self) -> None:
        """Closes the connections to the server."""
        self._http.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class _ErrorRow(msgspec.Struct):
    error: dict[str, Any] | None = None


def _row(line: bytes) -> Result | errors.NsjudgeError:
    if said := decode(line, _ErrorRow).error:
        return errors.InvalidInput(said["message"], said["code"], said.get("fields"))
    return decode(line, Result)
