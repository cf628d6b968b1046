"""The worker's end of the socket to a runner that is not trusted."""

import errno
import os
import socket
import threading
import time
from collections.abc import Callable, Sequence

from nsjudge.errors import SandboxError
from nsjudge.sandbox.nsjail import protocol
from nsjudge.sandbox.nsjail.connection import Connection
from nsjudge.sandbox.nsjail.protocol import Operation, Reply

# Each answer may take this long. What they take beyond that adds up, until the next run starts.
_ANSWER_SECONDS = 1
_PATIENCE_SECONDS = 120
# The requests that are not about files, and the errors that a runner can give for them.
_ERRORS = {
    Operation.USAGE: (),
    Operation.SURVEY: (),
    Operation.PID: (),
    Operation.KILL_MARKED: (),
    Operation.KILL_LARGEST: (errno.ESRCH,),
}


class Outgrown(OSError):
    """The program's memory has cost it its whole box. That is its verdict, and its files are gone."""

    def __init__(self) -> None:
        super().__init__(errno.ENOENT, "The box was ended for its memory")


class GuestConnection(Connection):
    # The kernel closes descriptors for which the receiver has no room.
    _room_for_descriptors = 0

    def __init__(self, ours: socket.socket, read_log: Callable[[], str]) -> None:
        super().__init__(ours, read_log)
        # Asked when the guest has gone.
        self.has_outgrown: Callable[[], bool] = lambda: False
        self._transferring = threading.Lock()
        self._patience_seconds: float = _PATIENCE_SECONDS

    def send(self, message: bytes, fds: Sequence[int] = ()) -> None:
        if protocol.REQUEST.unpack_from(message)[0] == Operation.RUN:
            self._patience_seconds = _PATIENCE_SECONDS
        try:
            super().send(message, fds)
        except SandboxError:
            if not self.has_outgrown():
                raise

    def receive(self) -> tuple[Reply, Sequence[int]]:
        try:
            return self._checked_reply(), ()
        except SandboxError:
            self.hang_up()  # A late answer would be taken for that of the next request.
            if self.has_outgrown():
                raise Outgrown from None
            raise

    def _checked_reply(self) -> Reply:
        began_at = time.monotonic()
        reply, _ = super().receive()
        left_seconds = self._patience_seconds - (time.monotonic() - began_at)
        self._patience_seconds = min(left_seconds + _ANSWER_SECONDS, _PATIENCE_SECONDS)
        if self._patience_seconds < 0:
            raise SandboxError("the guest answers too slowly")
        if (
            reply.kind not in (protocol.REPLY_DONE, protocol.REPLY_ENDED)
            or reply.run >= protocol.MAX_RUNS
            or not 0 <= reply.wait_status <= 0xFFFF
            or reply.error == errno.EINTR  # Python's buffered files would try again without end.
        ):
            raise SandboxError("the guest sent a message that no runner sends")
        return reply

    def ask(self, operation: Operation, *paths: str, **fields: int) -> Reply:
        try:
            return super().ask(operation, *paths, **fields)
        except Outgrown:
            raise
        except OSError as error:
            if operation not in _ERRORS or error.errno in _ERRORS[operation]:
                raise
            raise SandboxError(f"the guest failed at {operation.name}: {error.strerror}") from None

    def transfer(self, request: bytes) -> Reply:
        """Like `ask`, for a request about a handle. Several threads may call this."""
        with self._transferring:
            self.send(request)
            reply, _ = self.next_reply()
        if reply.error:
            raise OSError(reply.error, os.strerror(reply.error))
        return reply
