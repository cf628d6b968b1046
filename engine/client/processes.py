"""A process in a workspace on a server."""

import time
from collections.abc import Generator
from typing import Any

import msgspec

from nsjudge import errors
from nsjudge.client.files import local_files
from nsjudge.client.transport import Transport, decode, error_in, server_events
from nsjudge.records import Data, data
from nsjudge.records.workspaces import Output, ProcessInfo

_LONGEST_WAIT_SECONDS = 300


class Process:
    """It runs beside calls and between them. `info` is what the server last said of it."""

    def __init__(self, http: Transport, processes_path: str, info: ProcessInfo) -> None:
        self.id, self.info = info.id, info
        self._http, self._path = http, f"{processes_path}/{info.id}"

    def __repr__(self) -> str:
        return f"<Process {self.id}: {self.info.status}>"

    def read(self) -> ProcessInfo:
        """Returns its state now, with the last megabyte of its output."""
        return self.wait(0)

    def wait(self, timeout_seconds: float = float("inf")) -> ProcessInfo:
        """Returns its state once it has ended, or the time is up."""
        deadline = time.monotonic() + timeout_seconds
        while True:
            seconds = round(min(max(deadline - time.monotonic(), 0), _LONGEST_WAIT_SECONDS), 3)
            response = self._http.request("GET", self._path, query={"wait": seconds})
            self.info = decode(response.content, ProcessInfo)
            if self.info.status != "running" or seconds < _LONGEST_WAIT_SECONDS:
                return self.info

    def stream(self, after: int = 0) -> Generator[Output | ProcessInfo, None, None]:
        """Yields its output from that many bytes on, and then its final state. It resumes by itself."""
        while True:
            try:
                with self._http.stream(
                    "GET", f"{self._path}/events", query={"after": after}
                ) as response:
                    for event in server_events(response):
                        after = int(event.get("id", after))
                        match event["event"].decode():
                            case "stdout" | "stderr" as name:
                                text = decode(event["data"], dict[str, Any])["text"]
                                yield Output("stdout" if name == "stdout" else "stderr", text)
                            case "exit":
                                self.info = decode(event["data"], ProcessInfo)
                                yield self.info
                                return
                            case "error":
                                raise error_in(event["data"])
            except errors.Unavailable as error:
                if error.code != "connection_lost":
                    raise
            self._http.pause(0.1)

    def _tell(self, method: str, route: str, **fields: Any) -> None:
        body = msgspec.json.encode(fields)
        self._http.request(method, f"{self._path}/{route}", body=body, repeatable=False)

    def send(self, stdin: Data = "", *, close: bool = False) -> None:
        """Gives it input, or types on its terminal. With `close`, its input then ends."""
        with local_files():
            self._tell("POST", "stdin", stdin=data.to_json(stdin), close=close)

    def signal(self, name: str = "SIGTERM") -> None:
        """Sends a signal to its process group."""
        self._tell("POST", "signal", signal=name)

    def kill(self) -> ProcessInfo:
        """Kills it and all that it has started, and waits for its end."""
        self.signal("SIGKILL")
        return self.wait()

    def resize(self, columns: int, rows: int) -> None:
        """Sets the size of its terminal."""
        self._tell("PUT", "terminal", columns=columns, rows=rows)
