"""The worker's end of the socket to a jail's runner."""

import array
import contextlib
import os
import socket
import struct
from collections.abc import Callable, Mapping, Sequence

from nsjudge.errors import SandboxError
from nsjudge.sandbox.nsjail import protocol
from nsjudge.sandbox.nsjail.protocol import Operation, Reply

_PATIENCE = struct.pack("ll", 120, 0)  # seconds and microseconds


class Connection:
    """`read_log` gives what the jail itself has printed, to explain its end."""

    _room_for_descriptors = socket.CMSG_SPACE(8)

    def __init__(self, ours: socket.socket, read_log: Callable[[], str]) -> None:
        # Reports of runs that have ended and that no process has taken yet, by run number.
        self.ended: dict[int, Reply] = {}
        # False from the first change to the scratch folders until the runner has found them empty.
        self.untouched = True
        self._socket, self._read_log = ours, read_log
        for option in (socket.SO_RCVTIMEO, socket.SO_SNDTIMEO):
            ours.setsockopt(socket.SOL_SOCKET, option, _PATIENCE)

    def fileno(self) -> int:
        return self._socket.fileno()

    def send(self, message: bytes, fds: Sequence[int] = ()) -> None:
        """Sends a request that has no immediate reply."""
        if len(message) > protocol.REQUEST.size + protocol.TEXT_BYTES:
            raise SandboxError("the command line is too long for the runner")
        rights = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", fds))] if fds else []
        try:
            self._socket.sendmsg([message], rights, socket.MSG_NOSIGNAL)
        except OSError as error:
            problem = f"the jail is gone ({error.strerror}) {self._read_log()}"
            raise SandboxError(problem.strip()) from None

    def receive(self) -> tuple[Reply, Sequence[int]]:
        """Returns the next message and its descriptors. A report also goes into `ended`."""
        try:
            data, rights, _, _ = self._socket.recvmsg(
                protocol.REPLY.size + protocol.ANSWER_BYTES,
                self._room_for_descriptors,
                socket.MSG_CMSG_CLOEXEC,
            )
        except OSError:
            data = b""
        if len(data) < protocol.REPLY.size:
            raise SandboxError(f"the jail ended unexpectedly {self._read_log()}".strip())
        reply = Reply._make((*protocol.REPLY.unpack_from(data), data[protocol.REPLY.size :]))
        if reply.kind == protocol.REPLY_ENDED:
            self.ended[reply.run] = reply
        return reply, array.array("i", rights[0][2]) if rights else ()

    def next_reply(self) -> tuple[Reply, Sequence[int]]:
        """Waits for the reply to a request, and its descriptors."""
        for _ in range(protocol.MAX_RUNS + 1):  # Each run ends once.
            if (message := self.receive())[0].kind == protocol.REPLY_DONE:
                return message
        raise SandboxError("the jail does not answer what it is asked")

    def ask(self, operation: Operation, *paths: str, **fields: int) -> Reply:
        """Has the runner do something. Returns its reply, or raises its OSError."""
        return self._exchange(operation, paths, fields)[0]

    def open(self, path: str, mode: int) -> int:
        """Has the runner open a file, and returns the descriptor."""
        return self._exchange(Operation.OPEN, [path], {"option": mode})[1][0]

    def _exchange(
        self, operation: Operation, paths: Sequence[str], fields: Mapping[str, int]
    ) -> tuple[Reply, Sequence[int]]:
        self.send(protocol.request(operation, b"\0".join(map(os.fsencode, paths)), **fields))
        reply, fds = self.next_reply()
        if reply.error:
            raise OSError(reply.error, os.strerror(reply.error), *paths[:1])
        return reply, fds

    def signal(self, number: int, run: int = protocol.EVERY_RUN) -> None:
        """Signals one run's processes, or by default all."""
        self.send(protocol.request(Operation.SIGNAL, run=run, option=number))

    def hang_up(self) -> None:
        """Makes the runner exit. The kernel then kills all that is left in the jail."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._socket.close()
