"""HTTP for the client: keys, errors as exceptions, and patience with a busy or restarting server."""

import contextlib
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeVar

import httpx
import msgspec

from nsjudge import errors
from nsjudge.version import VERSION

T = TypeVar("T")
_ERRORS_BY_STATUS: dict[int, type[errors.NsjudgeError]] = {
    401: errors.Unauthorized,
    403: errors.Forbidden,
    404: errors.NotFound,
    409: errors.Conflict,
    410: errors.Gone,
    413: errors.TooLarge,
    429: errors.Overloaded,
    502: errors.Unavailable,
    503: errors.Unavailable,
    504: errors.Unavailable,
}
_STATUSES_BY_CODE = {
    "not_found": 404,
    "workspace_lost": 410,
    "blob_lost": 410,
    "quota_exceeded": 413,
}
# A waiting request lasts up to 300 s.
_TIMEOUT = httpx.Timeout(360, connect=10)

# A body that is streamed is given as a function, so that it can be sent again.
Body = bytes | Callable[[], Iterable[bytes]] | None


class Transport:
    """The connections to one server, with its key and the rules for trying again."""

    _connections: Callable[..., Any] = httpx.Client

    def __init__(self, url: str, api_key: str | None, retry_seconds: float) -> None:
        if not url.startswith(("http://", "https://")):
            raise errors.InvalidInput(f"the URL {url!r} must start with http:// or https://")
        headers = {"User-Agent": f"nsjudge/{VERSION}", "Content-Type": "application/json"}
        if api_key:
            headers["Authorization"] = f"Bearer {api_key.strip()}"
        self.url = url.rstrip("/")
        self.retry_seconds = retry_seconds
        limits = httpx.Limits(max_connections=None)
        try:
            self._http = self._connections(
                base_url=self.url, headers=headers, timeout=_TIMEOUT, limits=limits
            )
        except (httpx.InvalidURL, UnicodeError) as error:
            raise errors.InvalidInput(f"the URL or the key is not valid: {error}") from None
        self._has_answered = False

    @contextlib.contextmanager
    def stream(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, Any] | None = None,
        body: Body = None,
        headers: Mapping[str, str] | None = None,
        also_fine: int | None = None,
        repeatable: bool = True,
        timeout: httpx.Timeout = _TIMEOUT,
        whole: bool = False,
    ) -> Iterator[httpx.Response]:
        """Sends a request, and gives the response before its body is read, unless it is wanted `whole`.

        A request that is not `repeatable` is sent again only after a 429, which did nothing.
        """
        params = {name: value for name, value in (query or {}).items() if value is not None}
        deadline, pause_seconds = time.monotonic() + self.retry_seconds, 0.1
        while True:
            content = body() if callable(body) else body
            request = self._http.build_request(
                method, path, params=params, content=content, headers=headers, timeout=timeout
            )
            try:
                response = self._send(request, also_fine)
                if whole:  # A reply that is cut short is as lost as one that never began.
                    with self._reading(response):
                        response.read()
                break
            except errors.Unavailable as error:
                if not (repeatable or isinstance(error, errors.Overloaded)):
                    raise
                pause_seconds = max(
                    min(2 * pause_seconds, 2), getattr(error, "retry_after_seconds", 0)
                )
                # A server that has never answered is more likely a wrong URL than a restart.
                if time.monotonic() + pause_seconds > deadline or not self._has_answered:
                    raise
                self.pause(pause_seconds)
        with self._reading(response):
            yield response

    @contextlib.contextmanager
    def _reading(self, response: httpx.Response) -> Iterator[None]:
        try:
            yield
        except httpx.HTTPError as error:
            raise errors.Unavailable(f"{self.url}: {error}", "connection_lost") from None
        finally:
            response.close()

    def _send(self, request: httpx.Request, also_fine: int | None) -> httpx.Response:
        try:
            response = self._exchange(request)
            self._has_answered = True
            if response.is_success or response.status_code == also_fine:
                return response
            response.read()
        except httpx.HTTPError as error:
            raise errors.Unavailable(f"cannot reach {self.url}: {error}", "unreachable") from None
        raise _error_of(response)

    def _exchange(self, request: httpx.Request) -> httpx.Response:
        response: httpx.Response = self._http.send(request, stream=True)
        return response

    def pause(self, seconds: float) -> None:
        """Waits before a request is sent again."""
        time.sleep(seconds)

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        """Sends a request as `stream` does, and reads the whole response."""
        with self.stream(method, path, whole=True, **options) as response:
            return response

    def close(self) -> None:
        """Closes the connections."""
        self._http.close()


def decode(content: bytes, kind: type[T]) -> T:
    """Parses a JSON reply as `kind`. Raises NsjudgeError if it is something else."""
    try:
        return msgspec.json.decode(content, type=kind)
    except msgspec.DecodeError as error:
        raise errors.NsjudgeError(
            f"the server's reply is not nsjudge's: {error}", "bad_reply"
        ) from None


def error_in(event: bytes) -> errors.NsjudgeError:
    """Makes the exception for an `error` event. That has no status, so its code gives the kind."""
    said = decode(event, dict[str, Any])["error"]
    return _ERRORS_BY_STATUS[_STATUSES_BY_CODE.get(said["code"], 503)](
        said["message"], said["code"]
    )


def _error_of(response: httpx.Response) -> errors.NsjudgeError:
    usual = errors.InvalidInput if response.is_client_error else errors.NsjudgeError
    kind = _ERRORS_BY_STATUS.get(response.status_code, usual)
    try:
        said = response.json()["error"]
        error = kind(said["message"], said["code"], said.get("fields"))
    except (ValueError, KeyError, TypeError):
        error = kind(f"{response.url} answered {response.status_code}: {response.text[:200]}")
    if (
        isinstance(error, errors.Overloaded)
        and (wait := response.headers.get("Retry-After", "")).isdigit()
    ):
        error.retry_after_seconds = int(wait)
    return error


def lines(response: httpx.Response) -> Iterator[bytes]:
    """httpx's own splitter also breaks at U+2028 and others, which JSON strings may hold."""
    parts: list[bytes] = []
    for chunk in response.iter_bytes():
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            yield b"".join([*parts, end])
            parts = []
        parts.append(rest)


def server_events(response: httpx.Response) -> Iterator[dict[str, bytes]]:
    """Yields the fields of each server-sent event."""
    event: dict[str, bytes] = {}
    for line in lines(response):
        if line:
            name, _, value = line.partition(b": ")
            event[name.decode()] = value
        else:
            if "data" in event:
                yield event
            event = {}
