"""The proxy through which a workspace reaches the hosts of workspace_egress, and nothing else.

The box has only its loopback. A helper in it listens there, and asks us for a socket for each
connection. So the box never holds a socket of the host's network.
"""

import contextlib
import http.client
import io
import re
import socket
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from urllib.parse import urlsplit

from nsjudge.errors import Forbidden, InvalidInput
from nsjudge.hosts import ListedHosts
from nsjudge.sandbox import Command
from nsjudge.workspaces.kit import HELPER
from nsjudge.workspaces.session import Session

PORT = 3128
VARIABLES = {
    spelt: value
    for name, value in {
        "HTTP_PROXY": f"http://127.0.0.1:{PORT}",
        "HTTPS_PROXY": f"http://127.0.0.1:{PORT}",
        "NO_PROXY": "localhost,127.0.0.1,::1",
    }.items()
    for spelt in (name, name.lower())
}
MOST_CONNECTIONS = 64
# Each takes a thread and a line of the audit log, so after a burst they are made to wait.
CONNECTIONS_A_SECOND = 20
_BURST_SECONDS = 10
_USUAL_PORTS = (80, 443)
_MOST_HEAD_BYTES = 32 * 1024
_CONNECT_SECONDS = 10
_SILENCE_SECONDS = 300
_HOST = re.compile(r"[a-z0-9_.:-]{1,253}")
_OURS_TO_SAY = ("host", "connection", "proxy-connection", "proxy-authorization", "keep-alive")


class Allowed:
    """The setting workspace_egress."""

    def __init__(self, entries: Iterable[str]) -> None:
        by_port = defaultdict(list)
        for entry in entries:
            given = re.fullmatch(r"(?:\[(.+)\]|([^:]+)):(\d{1,5})", entry)
            for port in [int(given[3])] if given else _USUAL_PORTS:
                by_port[port].append(given[1] or given[2] if given else entry)
        self._hosts = {p: ListedHosts(hosts, "workspace_egress") for p, hosts in by_port.items()}

    def connect(self, host: str, port: int) -> socket.socket:
        """Connects to the very address that was checked. Raises Forbidden or OSError."""
        listed = self._hosts.get(port)
        if not (listed and _HOST.fullmatch(host) and listed.has(host)):
            raise Forbidden(f"{host[:253]!r}, port {port}, is not in workspace_egress")
        *others, last = listed.resolve(host)
        for address in others:
            with contextlib.suppress(OSError):
                return socket.create_connection((str(address), port), _CONNECT_SECONDS)
        return socket.create_connection((str(last), port), _CONNECT_SECONDS)


class Proxy:
    """One workspace's. `note` is told of each connection, also of one that is refused."""

    def __init__(self, session: Session, allowed: Allowed, note: Callable[..., None]) -> None:
        self._session, self._allowed, self._note = session, allowed, note
        self._starting = threading.Lock()
        self._is_listening = False
        self._free = threading.Semaphore(MOST_CONNECTIONS)

    def keep_listening(self) -> None:
        """Starts the helper, unless it runs. A program may have killed it."""
        with self._starting:
            if self._is_listening:
                return
            ours, theirs = socket.socketpair()
            with theirs:
                command = Command([HELPER, "forward", str(PORT)])
                self._session.start(command, [b"", b"", b"", theirs], waits=True)
            ours.settimeout(_CONNECT_SECONDS)
            with contextlib.suppress(OSError):
                ours.recv(1)  # It listens, or a program has taken its port.
            ours.settimeout(None)
            self._is_listening = True
            threading.Thread(target=self._accept, args=[ours], name="egress", daemon=True).start()

    def _accept(self, control: socket.socket) -> None:
        due_at = 0.0
        with control, contextlib.suppress(OSError):
            while control.recv(1):
                due_at = max(due_at, time.monotonic() - _BURST_SECONDS) + 1 / CONNECTIONS_A_SECOND
                time.sleep(max(due_at - time.monotonic(), 0))
                if not self._free.acquire(blocking=False):
                    control.send(b"-")
                    continue
                ours, theirs = socket.socketpair()
                threading.Thread(
                    target=self._serve, args=[ours], name="egress", daemon=True
                ).start()
                with theirs:
                    socket.send_fds(control, [b"+"], [theirs.fileno()])
        self._is_listening = False

    def _serve(self, caller: socket.socket) -> None:
        try:
            with caller, contextlib.suppress(OSError):
                caller.settimeout(_SILENCE_SECONDS)
                self._answer(caller)
        finally:
            self._free.release()

    def _answer(self, caller: socket.socket) -> None:
        host, port = "", 0
        try:
            host, port, is_tunnel, first_bytes = _read_request(caller)
            remote = self._allowed.connect(host, port)
        except (InvalidInput, OSError, UnicodeError) as error:
            if host:
                self._note("connection", host=host[:253], port=port, refused=str(error))
            status = "403 Forbidden" if isinstance(error, InvalidInput) else "502 Bad Gateway"
            caller.sendall(f"HTTP/1.1 {status}\r\nConnection: close\r\n\r\n{error}\n".encode())
            return
        with remote:
            self._note("connection", host=host, port=port, address=remote.getpeername()[0])
            remote.settimeout(_SILENCE_SECONDS)
            if is_tunnel:
                caller.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            remote.sendall(first_bytes)
            _Tunnel(caller, remote).carry()


class _Tunnel:
    """Carries bytes both ways, until the remote end closes or both have been silent for too long."""

    def __init__(self, caller: socket.socket, remote: socket.socket) -> None:
        self._caller, self._remote = caller, remote
        self._heard_at = time.monotonic()

    def carry(self) -> None:
        ends = [self._caller, self._remote]
        sender = threading.Thread(target=self._copy, args=ends, name="egress", daemon=True)
        sender.start()
        self._copy(self._remote, self._caller)
        for end in ends:
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)
        sender.join()

    def _copy(self, source: socket.socket, target: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while time.monotonic() - self._heard_at < _SILENCE_SECONDS:
                try:
                    chunk = source.recv(1 << 16)
                except TimeoutError:
                    continue
                if not chunk:
                    break
                target.sendall(chunk)
                self._heard_at = time.monotonic()
            target.shutdown(socket.SHUT_WR)


def _read_request(caller: socket.socket) -> tuple[str, int, bool, bytes]:
    """Returns the host, the port, whether a tunnel is asked for, and what to send there first."""
    received = b""
    while b"\r\n\r\n" not in received:
        if len(received) > _MOST_HEAD_BYTES or not (chunk := caller.recv(4096)):
            raise InvalidInput("the request's head is cut short, or too long")
        received += chunk
    head, _, rest = received.partition(b"\r\n\r\n")
    line, _, fields = head.partition(b"\r\n")
    try:
        method, target, version = line.decode("ascii").split(" ")
        url = urlsplit(f"//{target}" if method == "CONNECT" else target)
        host, port = url.hostname or "", url.port or 80
        headers = http.client.parse_headers(io.BytesIO(fields + b"\r\n\r\n"))
    except (ValueError, http.client.HTTPException):
        raise InvalidInput("this is no request to an HTTP proxy") from None
    if method == "CONNECT":
        return host, port, True, rest
    if url.scheme != "http":
        raise InvalidInput("a request to this proxy needs CONNECT, or a whole http:// URL")
    lines = [
        f"{method} {url.path or '/'}{'?' * bool(url.query)}{url.query} {version}",
        f"Host: {url.netloc.rpartition('@')[2]}",
        "Connection: close",  # The next request may be for another host.
        *(
            f"{name}: {value}"
            for name, value in headers.items()
            if name.lower() not in _OURS_TO_SAY
        ),
    ]
    return host, port, False, "\r\n".join([*lines, "", ""]).encode("latin-1") + rest
