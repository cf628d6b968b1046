"""Opens boxes that are guests. Their monitors get uids, folders and disks as plain jails do."""

import contextlib
import os
import shutil
from abc import abstractmethod

from nsjudge.errors import SandboxError
from nsjudge.sandbox.guests.box import Site
from nsjudge.sandbox.guests.enclosure import Enclosure
from nsjudge.sandbox.interface import Box
from nsjudge.sandbox.nsjail import host
from nsjudge.sandbox.nsjail.backend import NsjailBackend
from nsjudge.sandbox.nsjail.config import JailConfig
from nsjudge.sandbox.nsjail.jails import make_program_folder
from nsjudge.sandbox.spec import BoxSpec
from nsjudge.settings import Settings


class GuestBackend(NsjailBackend):
    # The rung's name, for messages.
    name: str

    def __init__(self, settings: Settings) -> None:
        if (machine := os.uname().machine) != "x86_64":
            raise SandboxError(f"the isolation {self.name} runs only on x86_64, and not {machine}")
        super().__init__(settings)
        try:
            if not self._meters.version:
                raise SandboxError(
                    f"the isolation {self.name} takes its measurements from a cgroup, and there is "
                    f"none of our own. {host.NO_CGROUP.rpartition('counted. ')[2]}"
                )
            self._prepare()
        except BaseException:
            self.close()
            raise
        # The listener that matters is the guest's.
        self.enforcement.weaker = [
            each for each in self.enforcement.weaker if each != host.NO_SECCOMP_LISTENER
        ]

    @abstractmethod
    def _prepare(self) -> None:
        """Finds the monitor. Raises SandboxError, with the cure, if it cannot work here."""

    @abstractmethod
    def _start(self, spec: BoxSpec, site: Site) -> Box:
        """Starts a monitor. The box then owns the site."""

    def open(self, spec: BoxSpec) -> Box:
        try:
            with self._lock, contextlib.ExitStack() as undo:
                box = self._start(spec, self._new_site(self._config(spec), undo))
                undo.pop_all()
        except OSError as error:
            raise SandboxError(f"the jail could not start: {error}") from error
        return box

    def _new_site(self, config: JailConfig, undo: contextlib.ExitStack) -> Site:
        spec, folder = config.spec, self.folder / f"jail-{next(self._numbers)}"
        identity = self._identity()
        undo.callback(identity.release)
        enclosure = Enclosure(self._meters, folder.name, may_slow=spec.is_machine)
        undo.callback(enclosure.remove)
        make_program_folder(folder, identity)
        undo.callback(shutil.rmtree, folder)
        # A guest has users of its own, so the folder that it sees is open to all.
        (program := folder / "program").mkdir()
        program.chmod(0o755)
        if disk := self._roots.disk_for(spec, identity):
            undo.callback(disk.remove)
        layers, disk_folder = self._roots.layers_of(spec), disk.folder if disk else None
        rendered = config.for_jail(str(program), identity.uid, identity.gid, disk_folder, layers)
        return Site(rendered, config.filters, identity, enclosure, program, disk)


def find_program(name: str, setting: str, chosen: str | None, cure: str) -> str:
    """Returns the real path of a monitor: the one that a setting names, or the one on the PATH."""
    found = shutil.which(chosen or name)
    if found is None and chosen:
        raise SandboxError(f"the {setting} setting names {chosen}, which is not a program")
    if found is None:
        raise SandboxError(f"{name} was not found. {cure}")
    return os.path.realpath(found)
