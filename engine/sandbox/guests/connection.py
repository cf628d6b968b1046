"""The worker's end of the socket to a runner that is not trusted."""

import errno
import os
import socket
import threading
from collections.abc import Callable, Sequence

from nsjudge.errors import SandboxError
from nsjudge.sandbox.nsjail import protocol
from nsjudge.sandbox.nsjail.connection import Connection
from nsjudge.sandbox.nsjail.protocol import Reply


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

    def send(self, message: bytes, fds: Sequence[int] = ()) -> None:
        try:
            super().send(message, fds)
        except SandboxError:
            if not self.has_outgrown():
                raise

    def receive(self) -> tuple[Reply, Sequence[int]]:
        try:
            reply, _ = super().receive()
        except SandboxError:
            if self.has_outgrown():
                raise Outgrown from None
            raise
        is_known = reply.kind in (protocol.REPLY_DONE, protocol.REPLY_ENDED)
        if not is_known or reply.run >= protocol.MAX_RUNS or not 0 <= reply.wait_status <= 0xFFFF:
            self.hang_up()
            raise SandboxError("the guest sent a message that no runner sends")
        return reply, ()

    def transfer(self, request: bytes) -> Reply:
        """Like `ask`, for a request about a handle. Several threads may call this."""
        with self._transferring:
            self.send(request)
            reply, _ = self.next_reply()
        if reply.error:
            raise OSError(reply.error, os.strerror(reply.error))
        return reply
