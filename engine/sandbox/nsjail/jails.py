"""The two ways to get a new jail: as a copy of a template, or by launching nsjail for it."""

import itertools
import os
import shutil
import socket
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

from nsjudge.errors import SandboxError
from nsjudge.sandbox.nsjail.config import JailConfig, lent_id_inside
from nsjudge.sandbox.nsjail.connection import Connection
from nsjudge.sandbox.nsjail.disks import Disk
from nsjudge.sandbox.nsjail.launch import Identity, Nsjail
from nsjudge.sandbox.nsjail.procfs import ProcessView

# A template's copies share its memory layout, so it is replaced after this many, or this long.
MOST_COPIES = 1000
MOST_SECONDS = 600


class Jail(ABC):
    """A runner in namespaces of its own, and what the host holds for it."""

    connection: Connection
    # The host's folder that it sees as /program, if there is one.
    program_folder: Path | None = None
    disk: Disk | None = None
    _config: JailConfig
    _nsjail: Nsjail

    def failure_to_start(self) -> SandboxError:
        """Returns the error for a runner that ended before it was ready."""
        return self._nsjail.failure_to_start()

    def check_mounts(self, view: ProcessView) -> None:
        """Refuses a jail in which a file system that the host has just mounted is writable."""
        if writable := view.writable_mounts() - self._config.writable:
            raise SandboxError(f"{min(writable)} was mounted while the jail was being built")

    def hang_up(self) -> None:
        """Tells the runner to end, and takes the program off the host's disk."""
        self.connection.hang_up()
        if self.program_folder:
            shutil.rmtree(self.program_folder, ignore_errors=True)

    @abstractmethod
    def close(self) -> None:
        """Releases what the host holds for it, once its runner has been told to end."""

    @abstractmethod
    def abandon(self) -> None:
        """Closes our descriptors and nothing else."""


def make_program_folder(folder: Path, identity: Identity) -> None:
    """Makes a folder that only we can write, and only one jail can read."""
    folder.mkdir(0o700)
    if identity.uid != os.geteuid():
        os.chown(folder, -1, identity.gid)
        folder.chmod(0o750)


class LaunchedJail(Jail):
    """A jail that an nsjail process of its own builds."""

    def __init__(
        self,
        binary: str,
        config: JailConfig,
        folder: Path,
        identity: Identity,
        disk: Disk | None = None,
        layers: Sequence[str] = (),
    ) -> None:
        self.program_folder, self._identity, self._config, self.disk = (
            folder,
            identity,
            config,
            disk,
        )
        make_program_folder(folder, identity)
        rendered = config.for_jail(
            str(folder), identity.uid, identity.gid, disk.folder if disk else None, layers
        )
        self._nsjail = Nsjail(binary, rendered, config.filters, as_template=False)
        self.connection = self._nsjail.connection

    def close(self) -> None:
        self._nsjail.close()
        if self.disk:
            self.disk.remove()
        self._identity.release()

    def abandon(self) -> None:
        self._nsjail.abandon()
        self._identity.release()


class Template:
    """A jailed process that makes a copy of itself for each request, and sees none of their data.

    `lent_ids` are the host's uids that its copies may get. If there are none, all have its own.
    """

    def __init__(
        self, binary: str, config: JailConfig, identity: Identity, lent_ids: range
    ) -> None:
        self.config, self._identity, self._lent_ids = config, identity, lent_ids
        rendered = config.for_template(identity.uid, identity.gid, lent_ids)
        self.nsjail = Nsjail(binary, rendered, config.filters, as_template=True)
        self._copies = itertools.count(1)
        self._made_at = self.used_at = time.monotonic()
        self.is_spent = self.has_checked_mounts = False
        # Its copies that have not been closed. It must outlive them.
        self.jails: set[CopiedJail] = set()

    def is_usable(self) -> bool:
        """False once it should make no more copies."""
        is_young = time.monotonic() - self._made_at < MOST_SECONDS
        return is_young and not self.is_spent and self.nsjail.is_alive()

    def copy(self, identity: Identity) -> "CopiedJail":
        """Starts a new jail, which is built in the background."""
        ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        request = self.config.copy_request(lent_id_inside(identity.uid, self._lent_ids))
        with theirs:
            try:
                self.nsjail.connection.send(request, [theirs.fileno()])
            except SandboxError:
                self.is_spent = True  # The jail's first reply will be the cause.
        self.used_at = time.monotonic()
        self.is_spent |= next(self._copies) >= MOST_COPIES
        jail = CopiedJail(self, ours, identity)
        self.jails.add(jail)
        return jail

    def close(self) -> None:
        """Ends it. Call this once its jails are closed."""
        self.nsjail.close()
        self._identity.release()

    def abandon(self) -> None:
        """Closes our descriptors and nothing else."""
        self.nsjail.abandon()
        self._identity.release()


class CopiedJail(Jail):
    """A jail that a template has made of itself."""

    def __init__(self, template: Template, ours: socket.socket, identity: Identity) -> None:
        self._template, self._nsjail, self._identity = template, template.nsjail, identity
        self._config = template.config
        self.connection = Connection(ours, self._nsjail.log)

    def failure_to_start(self) -> SandboxError:
        self._template.is_spent = True
        return super().failure_to_start()

    def check_mounts(self, view: ProcessView) -> None:
        """Every copy has the template's mounts, so checking the first checks them all."""
        if self._template.has_checked_mounts:
            return
        try:
            super().check_mounts(view)
        except SandboxError:
            self._template.is_spent = True
            raise
        self._template.has_checked_mounts = True

    def close(self) -> None:
        self.abandon()
        self._template.jails.discard(self)

    def abandon(self) -> None:
        self.connection.close()
        self._identity.release()
