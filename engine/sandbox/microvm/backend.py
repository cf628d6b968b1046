"""Opens microVM boxes. A guest is booted once, and each box wakes from its saved state."""

import contextlib
import os
import re
import shutil
import socket
import time
from pathlib import Path
from typing import Any

from nsjudge import diskcache, jails, locks
from nsjudge.errors import SandboxError
from nsjudge.linux import sysctl
from nsjudge.sandbox.guests.backend import GuestBackend
from nsjudge.sandbox.guests.box import Site
from nsjudge.sandbox.guests.config import MonitorConfig
from nsjudge.sandbox.guests.monitor import Monitor
from nsjudge.sandbox.interface import Box, Note
from nsjudge.sandbox.microvm import frames, kernel, qemu
from nsjudge.sandbox.microvm.box import MachineMeters, MicrovmBox
from nsjudge.sandbox.microvm.inside import jail_config
from nsjudge.sandbox.nsjail import seccomp
from nsjudge.sandbox.nsjail.config import JailConfig
from nsjudge.sandbox.nsjail.host import Features
from nsjudge.sandbox.spec import BoxSpec

KVM_BOOT_SECONDS = 20
_EMULATED_BOOT_SECONDS = 300
_UNUSED_SECONDS = 7 * 86_400
_MOST_THREADS = 256
_IN_GUEST = Features(network_namespace=True, seccomp_listener=True, nested_namespaces=False)
_WITHOUT_KVM = (
    "Use a host with hardware virtualisation, or the isolation gvisor. For tests only, the setting "
    "microvm_emulation does without it."
)


class MicrovmBackend(GuestBackend):
    name = "microvm"
    takes_roots = False

    def _prepare(self) -> None:
        settings = self._settings
        self.sample_seconds = MachineMeters.sample_seconds
        self._monitor = qemu.Qemu(settings)
        self._kernel = kernel.find(settings.microvm_kernel)
        if not (settings.microvm_emulation or os.access(qemu.KVM, os.R_OK | os.W_OK)):
            raise SandboxError(f"{qemu.KVM} is missing, or closed to this user. {_WITHOUT_KVM}")
        relay = str(jails.BINARIES / "relay")
        self._programs = {"/init": relay, "/runner": self._runner, "/nsjail": self._nsjail}
        processor = re.findall(r"(?m)^(?:model name|flags)\s.*", Path("/proc/cpuinfo").read_text())
        made_from = [
            [
                diskcache.stamp(path)
                for path in (self._monitor.path, self._kernel.image, self._nsjail)
            ],
            [diskcache.key_of(Path(path).read_bytes()) for path in (relay, self._runner)],
            [self._monitor.machine(), processor[:2], os.uname().release],
        ]
        self._saved = settings.cache_path / "microvm" / diskcache.key_of(made_from)[:24]
        self._files = self._saved / "files"
        self._have_state()

    def _have_state(self) -> None:
        try:
            self._save_once()
        except OSError as error:
            raise SandboxError(f"the microVM could not be prepared: {error}") from error

    def _save_once(self) -> None:
        """Boots a guest and saves it, unless that has been done. A failure lasts until a reboot."""
        self._saved.parent.mkdir(0o700, parents=True, exist_ok=True)
        failure = self._saved / f"failure-{sysctl('kernel.random.boot_id')}"
        with locks.holding(self._saved.parent / ".lock"):
            if failure.exists():
                raise SandboxError(f"{failure.read_text()} To try again, delete {self._saved}.")
            if (self._saved / "state").exists():
                os.utime(self._saved)
                return
            self._remove_unused()
            self._write_files()
            try:
                self._boot()
            except TimeoutError:
                if self._settings.microvm_emulation:
                    raise SandboxError("the emulated microVM did not boot") from None
                failure.write_text(
                    f"{qemu.KVM} opens, but no guest has booted on it within {KVM_BOOT_SECONDS} s. "
                    + _WITHOUT_KVM
                )
                raise SandboxError(failure.read_text()) from None

    def _remove_unused(self) -> None:
        for folder in self._saved.parent.glob("[0-9a-f]*"):
            if time.time() - folder.stat().st_mtime > _UNUSED_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)

    def _write_files(self) -> None:
        self._files.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(self._kernel.image, self._files / "kernel")
        (self._files / "initramfs").write_bytes(kernel.first_files(self._kernel, self._programs))
        for path in (self._files, *self._files.iterdir()):
            path.chmod(0o755)

    def _boot(self) -> None:
        """Nothing of any request is in this guest, and it has mounted nothing of the host's."""
        config = self._monitor_config(BoxSpec(mounts=(), scratch_mb=1), [], boots=True)
        is_emulated = self._settings.microvm_emulation
        controls, theirs = socket.socketpair()
        with controls, contextlib.ExitStack() as undo:
            with theirs:
                monitor = self._launch(self._new_site(config, undo), theirs.fileno())
            undo.callback(monitor.close)
            for line in (monitor.line, controls):
                line.settimeout(_EMULATED_BOOT_SECONDS if is_emulated else KVM_BOOT_SECONDS)
            if monitor.line.recv(frames.HEADER.size) != frames.frame(frames.Kind.BOOTED):
                cure = "" if is_emulated else _WITHOUT_KVM
                raise SandboxError(f"{monitor.failure_to_start().message} {cure}".strip())
            with diskcache.replacing(self._saved / "state") as state:
                self._monitor.save(controls, state)

    def _monitor_config(self, spec: BoxSpec, private: list[str], *, boots: bool) -> JailConfig:
        filters = seccomp.cached(spec, _IN_GUEST, self._settings.cache_path)
        program = self._monitor.program(self._files, boots=boots)
        return MonitorConfig(spec, filters, program, self.folder, private, self._features)

    def _new_config(self, spec: BoxSpec, private: list[str]) -> JailConfig:
        lacks = {"an image": spec.root, "a workspace": spec.is_machine or spec.on_disk}
        for name in filter(lacks.get, lacks):
            raise SandboxError(f"the isolation microvm cannot run {name}: use gvisor or nsjail")
        return self._monitor_config(spec, private, boots=False)

    def _launch(self, site: Site, fd: int) -> Monitor:
        memory_bytes = (self._settings.microvm_memory_mb << 20) + self._monitor.own_bytes
        site.enclosure.limit(memory_bytes, _MOST_THREADS)
        config = site.config._replace(text=site.config.text.replace(qemu.DESCRIPTOR, str(fd)))
        return Monitor(self._nsjail, config, site.enclosure, socket.SOCK_STREAM, [fd])

    def open(self, spec: BoxSpec) -> Box:
        if not (self._saved / "state").exists():  # The cache has been emptied.
            with self._lock:
                self._have_state()
        return super().open(spec)

    def _start(self, spec: BoxSpec, site: Site) -> Box:
        with (self._saved / "state").open("rb") as state:
            monitor = self._launch(site, state.fileno())
        return MicrovmBox(spec, monitor, site, jail_config(spec, site.filters))

    def describe(self, spec: BoxSpec) -> dict[str, Any]:
        inside = jail_config(spec, seccomp.cached(spec, _IN_GUEST, self._settings.cache_path))
        described = super().describe(spec)
        described["nsjail_config"] += f"\n# Inside the guest\n{inside}"
        return described

    def notes(self) -> list[Note]:
        guest = f"Linux {self._kernel.release} with {self._settings.microvm_memory_mb} MB"
        notes = [super().notes()[0], Note("microvm", f"{guest}, on {self._monitor.version()}")]
        if not self._settings.microvm_emulation:
            return [*notes, Note("processor", "KVM, on which a guest has booted")]
        advice = (
            "Emulation is for tests only: times are many times too long, and QEMU does not count it "
            "as a security boundary. Turn the setting microvm_emulation off."
        )
        return [*notes, Note("processor", "emulated in software", advice)]
