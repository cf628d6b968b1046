"""Opens gVisor boxes, with Debian's build of runsc or a later one."""

import os
import re
import shutil
import subprocess

from msgspec.structs import replace

from nsjudge.errors import SandboxError
from nsjudge.sandbox.guests.backend import GuestBackend, find_program
from nsjudge.sandbox.guests.box import Site
from nsjudge.sandbox.guests.config import MonitorConfig, Program
from nsjudge.sandbox.gvisor import bundle
from nsjudge.sandbox.gvisor.box import GvisorBox
from nsjudge.sandbox.gvisor.meters import GvisorMeters
from nsjudge.sandbox.interface import Box, Note
from nsjudge.sandbox.nsjail import seccomp
from nsjudge.sandbox.nsjail.config import JailConfig
from nsjudge.sandbox.spec import WORK, BoxSpec, Mount, show

_BUNDLE = "/bundle"
_FLAGS = (f"--root={WORK}", "--rootless", "--network=none", "--ignore-cgroups", "--overlay2=none")
# Later builds would let gVisor's kernel open the host's files itself.
_LATER_FLAGS = ("--directfs=false",)


class GvisorBackend(GuestBackend):
    name = "gvisor"
    # A start takes ten times as long as a small request, so two overlap.
    spare_boxes = 2

    def _prepare(self) -> None:
        cure = "Install gVisor, as with `apt install runsc`, or name it in the setting runsc."
        self._runsc = find_program("runsc", "runsc", self._settings.runsc, cure)
        if not (self._features.nested_namespaces and self._features.network_namespace):
            raise SandboxError(
                "gVisor needs a network namespace, and user namespaces inside each other. Raise "
                "the sysctls user.max_net_namespaces and user.max_user_namespaces."
            )
        known_flags = set(re.findall(r"^\s+-([\w-]+)", self._ask("flags"), re.MULTILINE))
        if "overlay2" not in known_flags:
            raise SandboxError(f"{self._runsc} is no runsc from December 2022 or later. {cure}")
        self._is_old = "directfs" not in known_flags
        self.sample_seconds = GvisorMeters.sample_seconds
        folder = self.folder / "gvisor"
        folder.mkdir()
        shutil.copyfile(self._runner, folder / "runner")
        for path in (folder, folder / "runner"):
            path.chmod(0o755)
        self._runner_mount = Mount("bind", bundle.RUNNER_FOLDER, str(folder))

    def _ask(self, question: str) -> str:
        try:
            done = subprocess.run([self._runsc, question], capture_output=True, check=False)
        except OSError as error:
            raise SandboxError(f"{self._runsc}: {error.strerror}") from None
        return (done.stdout + done.stderr).decode(errors="replace")

    def _new_config(self, spec: BoxSpec, private: list[str]) -> JailConfig:
        inside = self._features._replace(seccomp_listener=True, nested_namespaces=False)
        profiles = ["gvisor", *["old_gvisor"] * self._is_old]
        filters = seccomp.cached(spec, inside, self._settings.cache_path, profiles)
        later = () if self._is_old else _LATER_FLAGS
        program = Program(
            "runsc",
            [self._runsc, *_FLAGS, *later, "run", f"--bundle={_BUNDLE}", "box"],
            # Later releases have helper programs in a folder beside runsc.
            show([self._runsc, f"{os.path.dirname(self._runsc)}/gvisor-bin"]),
            {f"{_BUNDLE}/config.json": bundle.config_json(spec)},
        )
        spec = replace(spec, mounts=(*spec.mounts, self._runner_mount))
        return MonitorConfig(spec, filters, program, self.folder, private, self._features)

    def _start(self, spec: BoxSpec, site: Site) -> Box:
        return GvisorBox(self._nsjail, spec, site)

    def notes(self) -> list[Note]:
        version = self._ask("--version").partition("\n")[0].removeprefix("runsc version ")
        advice = None
        if self._is_old:
            advice = "This build is old and slow, and lacks years of fixes. Install gVisor's own release."
        return [super().notes()[0], Note("gvisor", f"{self._runsc}, version {version}", advice)]
