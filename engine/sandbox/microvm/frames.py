"""What crosses a microVM's serial port. jails/runner/relay.h is the other side, and says more."""

import struct
from collections.abc import Iterator
from enum import IntEnum

from nsjudge.errors import SandboxError
from nsjudge.sandbox.nsjail import protocol

CHUNK_BYTES = 64 * 1024
HEADER = struct.Struct("=3I")
START = struct.Struct("=2q32s")
COUNT = struct.Struct("=I")
# peak, current and cached bytes; kills; times at the limit; refused forks
USAGE = struct.Struct("=6Q")


class Kind(IntEnum):
    BOOTED = 1
    START = 2
    MESSAGE = 3
    FILE = 4
    INPUT = 5
    OUTPUT = 6
    DATA = 7
    TAKEN = 8
    END = 9


# The kinds that a guest may send, and the sizes of their content.
_FROM_GUEST = {
    Kind.MESSAGE: range(protocol.REPLY.size, protocol.REPLY.size + protocol.ANSWER_BYTES + 1),
    Kind.DATA: range(1, CHUNK_BYTES + 1),
    Kind.TAKEN: range(COUNT.size, COUNT.size + 1),
    Kind.END: range(1),
}


def frame(kind: Kind, channel: int = 0, content: bytes = b"") -> bytes:
    return HEADER.pack(kind, channel, len(content)) + content


def take_whole(received: bytearray) -> Iterator[tuple[Kind, int, bytes]]:
    """Takes the whole frames off the start of what a guest has sent."""
    while len(received) >= HEADER.size:
        kind, channel, size = HEADER.unpack_from(received)
        if size not in _FROM_GUEST.get(kind, ()):
            raise SandboxError(f"the guest sent a frame of the kind {kind}, with {size} bytes")
        if len(received) < (end := HEADER.size + size):
            return
        content = bytes(received[HEADER.size : end])
        del received[:end]
        yield Kind(kind), channel, content
