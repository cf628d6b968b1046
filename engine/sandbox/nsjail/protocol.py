"""The messages between a worker and a jail's runner. jails/runner/runner.h is the other side."""

import struct
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from nsjudge.errors import SandboxError
from nsjudge.sandbox.spec import Command, RunLimits
from nsjudge.sandbox.streams import Stream, UnopenedInput

TEXT_BYTES = 160 * 1024 - 2
ANSWER_BYTES = 64 * 1024
MAX_RUNS = 64
EVERY_RUN = 0xFFFFFFFF
RUN_ALONE = 1
RUN_FORK = 2
RUN_OPEN_STDIN = 4
IN_PROGRAM = 0x100
FOLLOW_LINK = 1
WITH_HOME = 1
AS_MACHINE = 2
AS_TEMPLATE = 1
IN_MICROVM = 2
ON_GVISOR = 4
RENAME_USER = 8
DISOWN_DEVICES = 16
REPLY_DONE = 1
REPLY_ENDED = 2

# operation, run, option, counts of arguments, variables and streams; four limits; a number
REQUEST = struct.Struct("=6I5Q")
REPLY = struct.Struct("=2I4i2I4Q")
FILE_ENTRY = struct.Struct("=2I3Q2q3I2H")
SPACE = struct.Struct("=4Q")
SURVEY = struct.Struct("=3I")
# The kernel's inotify_event: watch, mask, cookie, and the size of the name that follows
EVENT = struct.Struct("=i3I")


class Operation(IntEnum):
    FILTER = 1
    RUN = 2
    SIGNAL = 3
    OPEN = 4
    REMOVE = 5
    RESET = 6
    PUT = 7
    FORK = 8
    DESCRIBE = 9
    LIST = 10
    SPACE = 11
    MOVE = 12
    LINK = 13
    SET_MODE = 14
    WATCH = 15
    UNWATCH = 16
    EVENTS = 17
    PID = 18
    KILL_MARKED = 19
    HOLD = 20
    READ = 21
    WRITE = 22
    RELEASE = 23
    SURVEY = 24
    KILL_LARGEST = 25
    LIMIT = 26
    USAGE = 27


class OpenMode(IntEnum):
    READ = 0
    OVERWRITE = 1
    CREATE = 2
    CREATE_EXECUTABLE = 3
    MAKE_FOLDER = 4


class Reply(NamedTuple):
    kind: int
    run: int
    error: int
    exec_error: int
    wait_status: int
    refused_call: int
    untouched: int
    was_at_process_limit: int
    wall_ns: int
    cpu_ns: int
    peak_resident_kb: int
    number: int
    text: bytes

    def figures(self, layout: struct.Struct) -> tuple[int, ...]:
        """Returns the numbers that its text holds."""
        if len(self.text) != layout.size:
            raise SandboxError("the jail's answer has the wrong size")
        return layout.unpack(self.text)


def request(
    operation: Operation, text: bytes = b"", *, run: int = 0, option: int = 0, number: int = 0
) -> bytes:
    """Returns any request but one that starts a run."""
    return REQUEST.pack(operation, run, option, 0, 0, 0, 0, 0, 0, 0, number) + text


def run_request(
    run: int,
    command: Command,
    limits: RunLimits,
    streams: Sequence[Stream],
    is_alone: bool,
    join_fds: Sequence[int],
) -> bytes:
    """Returns the request that starts a run. The streams and `join_fds` are sent with it."""
    variables = [f"{name}={value}" for name, value in command.variables.items()]
    option = (RUN_ALONE if is_alone else 0) | (RUN_FORK if command.fork else 0)
    if streams and isinstance(streams[0], UnopenedInput):
        option |= RUN_OPEN_STDIN
    header = REQUEST.pack(
        Operation.RUN,
        run,
        option,
        len(command.arguments),
        len(variables),
        len(streams),
        limits.memory_bytes,  # the stack may take all of it
        limits.file_bytes,
        # A backstop for when the worker is not watching. The kernel counts this limit by samples,
        # which on a busy host run well ahead of the true time, so it must stay far from ours.
        4 * int(limits.cpu_seconds) + 10,
        # One over where there is a cgroup, so that it refuses first and records that it did.
        limits.processes + (1 if join_fds else 0),
        command.mark,
    )
    return header + "\0".join([*command.arguments, *variables, ""]).encode(errors="surrogateescape")
