"""What a back end provides. tests/sandbox/test_contract.py holds every back end to this."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from threading import Event
from typing import Any, BinaryIO, NamedTuple

from msgspec import Struct

from nsjudge.sandbox.files import BoxFiles
from nsjudge.sandbox.process import Outcome, Process, Usage
from nsjudge.sandbox.spec import BoxSpec, Command, RunLimits
from nsjudge.sandbox.streams import Stream


class Enforcement(Struct, kw_only=True):
    """How the limits are enforced on one host."""

    cgroup: str | None
    network_namespace: bool
    seccomp: bool = True
    own_uid: bool
    weaker: list[str]


class Note(NamedTuple):
    """A fact about a back end on this host, with advice if it could be better."""

    subject: str
    fact: str
    advice: str | None = None


class Box(ABC):
    """An isolated place for one request: its files, and the processes that run on them.

    One thread uses a box at a time, but any thread may call `kill`.
    """

    spec: BoxSpec
    files: BoxFiles

    @abstractmethod
    def wait_ready(self) -> None:
        """Waits until the box is built. Raises SandboxError, with the cure, if it cannot be."""

    @abstractmethod
    def start(
        self, command: Command, streams: Sequence[Stream], limits: RunLimits | None = None
    ) -> Process:
        """Starts a command, with `streams` as its descriptors from 0 on.

        With `limits` the command has the box to itself: its usage starts from zero, and whatever
        is still alive when it ends is killed. Without, it runs beside others, under `share_limits`.
        """

    def run(
        self,
        command: Command,
        streams: Sequence[Stream],
        limits: RunLimits,
        cancel: Event | None = None,
    ) -> Outcome:
        """Runs a command to its end, under its limits."""
        with self.start(command, streams, limits) as process:
            return process.wait(cancel)

    @abstractmethod
    def share_limits(self, limits: RunLimits) -> None:
        """Sets the limits that commands started from now on share. Usage starts from zero."""

    @abstractmethod
    def usage(self) -> Usage:
        """Returns what has been used under the current limits."""

    @abstractmethod
    def resident_bytes(self) -> int:
        """Returns the memory that the processes and the scratch files hold now."""

    @abstractmethod
    def signal(self, number: int) -> None:
        """Sends a signal to every process in the box."""

    @abstractmethod
    def set_paused(self, is_paused: bool) -> None:
        """Stops every process, or lets them all run again."""

    @abstractmethod
    def kill_marked(self, marks: range) -> None:
        """Kills all that commands with these marks have started, but not the commands themselves."""

    @abstractmethod
    def process_count(self) -> int:
        """Returns how many processes there are in the box."""

    @abstractmethod
    def pid_of(self, process: Process) -> int:
        """Returns the id that the latest command has inside the box."""

    @abstractmethod
    def pack_changes(self, target: BinaryIO) -> None:
        """Writes what has changed in a writable root, as a tar archive that is an OCI layer."""

    @abstractmethod
    def fileno(self) -> int:
        """Returns a descriptor that is readable when `listen` has something to take."""

    @abstractmethod
    def listen(self) -> None:
        """Takes one piece of news, such as a process's end. Raises SandboxError if the box died."""

    @abstractmethod
    def reset(self) -> bool:
        """Empties the scratch folders. True only if the box is then provably as it was when new."""

    @abstractmethod
    def is_alive(self) -> bool:
        """False once the box and all its processes are gone."""

    @abstractmethod
    def kill(self, *, wait: bool = False) -> None:
        """Ends the box and all its processes. Safe to repeat."""

    @abstractmethod
    def close(self) -> None:
        """Kills the box, and releases all that it holds."""

    @abstractmethod
    def abandon(self) -> None:
        """For a forked child: lets go of its parent's box without harming it."""


class Backend(ABC):
    """One way of isolating programs. Safe to share between threads."""

    enforcement: Enforcement
    # A private folder on the host for temporary files. It is removed even after a kill.
    folder: Path
    # How often usage must be read for the limits to hold.
    sample_seconds: float
    # Whether a box may have a `Root`. If not, `open` refuses one by name.
    takes_roots = True
    # How many boxes of each kind to keep started. With one, every request in a row waits for a start.
    spare_boxes = 1

    @abstractmethod
    def open(self, spec: BoxSpec) -> Box:
        """Starts to build a new box in the background."""

    @abstractmethod
    def describe(self, spec: BoxSpec) -> dict[str, Any]:
        """Returns the configuration that a box would get, for a person to read."""

    @abstractmethod
    def notes(self) -> list[Note]:
        """Returns what `nsjudge doctor` should say, such as which program does the isolating."""

    @abstractmethod
    def drop_prepared(self) -> None:
        """Forgets what it has prepared for later boxes, since a folder that they mount has changed."""

    @abstractmethod
    def tidy(self) -> None:
        """Does clean-up that had to wait. Called when no caller is waiting for a result."""

    @abstractmethod
    def close(self) -> None:
        """Releases all that it holds. Its boxes are closed first."""

    @abstractmethod
    def abandon(self) -> None:
        """For a forked child: lets go of its parent's resources without harming them."""
