"""A workspace on a server."""

import contextlib
from collections.abc import Callable, Generator, Sequence
from typing import Any
from urllib.parse import quote

import httpx
import msgspec
from msgspec.structs import replace

from nsjudge import errors
from nsjudge.client.files import Files, local_files
from nsjudge.client.processes import Process
from nsjudge.client.transport import Transport, decode, error_in, server_events
from nsjudge.records import Data, data, schemas
from nsjudge.records.workspaces import (
    CallInput,
    CallRequest,
    CallResult,
    Output,
    ProcessInfo,
    ProcessList,
    ProcessRequest,
    Snapshot,
    WorkspaceInfo,
    WorkspaceRequest,
    as_arguments,
)

# How long a reply may take beyond the call's own time limit, as when a compiler is slow.
_SPARE_SECONDS = 900


def _encode(record: CallRequest | CallInput) -> bytes:
    given = {name: getattr(record, name, None) for name in ("source", "stdin")}
    with local_files():
        plain = {name: data.to_json(value) for name, value in given.items() if value is not None}
    return msgspec.json.encode(replace(record, **plain))


def encode_request(fields: dict[str, Any]) -> bytes:
    """Checks the fields of a new workspace, and returns them as JSON."""
    asked = schemas.load(WorkspaceRequest, fields)
    with local_files():
        files: Any = {path: data.to_json(content) for path, content in asked.files.items()}
    return msgspec.json.encode(replace(asked, files=files))


class Workspace:
    """A private jail that keeps its files and variables. Leaving its `with` block destroys it.

    `run`, `command` and `program` take the fields of a call as keywords, such as `cwd` and
    `timeout_seconds`, and `on_output`, which is given each Output as it is written.
    """

    def __init__(self, http: Transport, info: WorkspaceInfo) -> None:
        self.id = info.id
        self.info = info
        self._http, self._path = http, f"/v1/workspaces/{quote(info.id, safe='')}"
        self.files = Files(http, self._path)

    def __repr__(self) -> str:
        return f"<Workspace {self.id} until {self.info.expires_at}>"

    def run(self, code: str, **fields: Any) -> CallResult:
        """Runs Python code, or with `language` JavaScript. Its variables stay for the next call."""
        return self._call(code=code, **fields)

    def command(self, command: str | Sequence[str], **fields: Any) -> CallResult:
        """Runs a list of arguments as it is, or a string in Bash."""
        return self._call(command=as_arguments(command), **fields)

    def program(self, language: str, source: Data | None = None, **fields: Any) -> CallResult:
        """Compiles and runs a program in any of the server's languages."""
        return self._call(language=language, source=source, **fields)

    def _call(
        self, on_output: Callable[[Output], object] | None = None, **fields: Any
    ) -> CallResult:
        if on_output is None:
            with self._start(fields, {}) as response:
                return decode(response.read(), CallResult)
        with contextlib.closing(self.stream(**{"interactive": False, **fields})) as events:
            while isinstance(event := next(events), Output):
                on_output(event)
        return event

    def _start(
        self, fields: dict[str, Any], headers: dict[str, str]
    ) -> contextlib.AbstractContextManager[httpx.Response]:
        call = schemas.load(CallRequest, fields)
        seconds = min(call.timeout_seconds or 0, 1e9) + _SPARE_SECONDS
        return self._http.stream(
            "POST",
            f"{self._path}/exec",
            body=_encode(call),
            headers=headers,
            repeatable=False,
            timeout=httpx.Timeout(seconds, connect=10),
        )

    def stream(self, /, **fields: Any) -> Generator[Output | CallResult, None, None]:
        """Yields a call's output as it is written, then its result. Closing it interrupts the call.

        It takes `code`, `command`, or `language` and `source`. Without `stdin`, `send` feeds it.
        """
        result = None
        with self._start(fields, {"Accept": "text/event-stream"}) as response:
            try:
                for event in server_events(response):
                    match event["event"].decode():
                        case "stdout" | "stderr" as name:
                            text = decode(event["data"], dict[str, Any])["text"]
                            yield Output("stdout" if name == "stdout" else "stderr", text)
                        case "result":
                            result = decode(event["data"], CallResult)
                        case "error":
                            raise error_in(event["data"])
            except BaseException as error:
                if result is None and not isinstance(error, errors.NsjudgeError | httpx.HTTPError):
                    with contextlib.suppress(errors.NsjudgeError):
                        self.interrupt()
                raise
        if result is None:
            raise errors.Unavailable(
                "the call's stream ended without its result", "connection_lost"
            )
        yield result

    def send(self, stdin: Data = "", *, close: bool = False) -> None:
        """Gives input to the running call. With `close`, its input then ends."""
        body = _encode(schemas.load(CallInput, {"stdin": stdin, "close": close}))
        self._http.request("POST", f"{self._path}/stdin", body=body, repeatable=False)

    def interrupt(self) -> bool:
        """Stops the running call as Ctrl-C would. Returns whether there was one."""
        response = self._http.request(
            "POST", f"{self._path}/interrupt", also_fine=409, repeatable=False
        )
        return response.status_code != 409

    def start(self, command: str | Sequence[str], **fields: Any) -> Process:
        """Starts a process that runs beside calls and between them. Fields such as `terminal` may follow."""
        asked = schemas.load(ProcessRequest, {"command": as_arguments(command), **fields})
        path, body = f"{self._path}/processes", msgspec.json.encode(asked)
        response = self._http.request("POST", path, body=body, repeatable=False)
        return Process(self._http, path, decode(response.content, ProcessInfo))

    def processes(self) -> list[Process]:
        """Lists the running processes and the latest that have ended, oldest first."""
        path = f"{self._path}/processes"
        listed = decode(self._http.request("GET", path).content, ProcessList)
        return [Process(self._http, path, info) for info in listed.processes]

    def snapshot(self, name: str | None = None) -> Snapshot:
        """Stores the files. `Client.workspace(snapshot=ID)` starts another workspace from them."""
        body = msgspec.json.encode({"name": name})
        response = self._http.request(
            "POST", f"{self._path}/snapshots", body=body, repeatable=False
        )
        return decode(response.content, Snapshot)

    def set_timeout(self, timeout_seconds: float) -> WorkspaceInfo:
        """Makes the workspace live for this long from now."""
        body = msgspec.json.encode({"timeout_seconds": timeout_seconds})
        response = self._http.request("PATCH", self._path, body=body)
        self.info = decode(response.content, WorkspaceInfo)
        return self.info

    def destroy(self) -> None:
        """Destroys the workspace. That is harmless if it has gone already."""
        self._http.request("DELETE", self._path, also_fine=404)

    def __enter__(self) -> "Workspace":
        return self

    def __exit__(self, kind: object, *_: object) -> None:
        try:
            self.destroy()
        except errors.NsjudgeError:
            # The block's own exception says more, and the workspace will time out anyway.
            if kind is None:
                raise
