"""All that is particular to QEMU: its command line, and how it is told to save a guest."""

import json
import os
import re
import socket
import subprocess
import time
from pathlib import Path
from typing import Any, BinaryIO

from nsjudge.errors import SandboxError
from nsjudge.sandbox.guests.backend import find_program
from nsjudge.sandbox.guests.config import BOX_ROOT, Program
from nsjudge.sandbox.spec import Mount, show
from nsjudge.settings import Settings

# The name of the one descriptor that it gets: the saved state, or while it boots, its controls.
DESCRIPTOR = "@DESCRIPTOR@"
KVM = "/dev/kvm"
_KERNEL_OPTIONS = "console=ttyS0 loglevel=1 reboot=t panic=-1 LD_LIBRARY_PATH=/lib"
_SANDBOX = "on,obsolete=deny,elevateprivileges=deny,spawn=deny,resourcecontrol=deny"


class Qemu:
    # Its own memory, beside the guest's.
    own_bytes = 512 << 20

    def __init__(self, settings: Settings) -> None:
        cure = "Install it, as with `apt install qemu-system-x86`, or name it in the setting qemu."
        self.path = find_program("qemu-system-x86_64", "qemu", settings.qemu, cure)
        self._is_emulated, self._memory_mb = settings.microvm_emulation, settings.microvm_memory_mb
        self._firmware = [os.path.normpath(path) for path in self._ask("-L", "help").splitlines()]

    def _ask(self, *question: str) -> str:
        done = subprocess.run([self.path, *question], capture_output=True, text=True, check=False)
        return done.stdout

    def version(self) -> str:
        return self._ask("--version").partition("\n")[0]

    def _processor(self) -> list[str]:
        if not self._is_emulated:
            return ["-accel", "kvm", "-cpu", "host", "-append", _KERNEL_OPTIONS]
        # An emulated guest has the host's counter, and is too slow to measure its rate.
        found = re.search(r"bogomips\s*: ([\d.]+)", Path("/proc/cpuinfo").read_text())
        khz = round(float(found[1]) * 500) if found else 2_000_000
        options = f"{_KERNEL_OPTIONS} tsc_early_khz={khz} tsc=reliable lpj={khz} mitigations=off"
        return ["-accel", "tcg,tb-size=128", "-cpu", "max", "-append", options]

    def machine(self) -> list[str]:
        """Returns the options that make the guest's hardware. A saved state fits only the same."""
        options = {
            "-M": "microvm,rtc=on",
            "-m": str(self._memory_mb),
            "-nic": "none",
            "-display": "none",
            "-sandbox": _SANDBOX,
            "-kernel": "/guest/kernel",
            "-initrd": "/guest/initramfs",
            "-serial": "chardev:log",
            "-fsdev": f"local,id=box,path={BOX_ROOT},security_model=none,readonly=on,multidevs=remap",
        }
        return [
            *("-nodefaults", "-no-user-config", "-no-reboot"),
            *(word for pair in options.items() for word in pair),
            *(
                "-chardev",
                "file,id=log,path=/proc/self/fd/2,append=on",
                "-chardev",
                "socket,id=line,fd=0",
            ),
            *("-device", "virtio-serial-device", "-device", "virtserialport,chardev=line"),
            *("-device", "virtio-9p-device,fsdev=box,mount_tag=box"),
            *self._processor(),
        ]

    def program(self, files: Path, *, boots: bool) -> Program:
        """`files` is the folder with the kernel and the initramfs."""
        controls = ["-chardev", f"socket,id=qmp,fd={DESCRIPTOR}", "-mon", "qmp,mode=control"]
        return Program(
            "qemu",
            [
                self.path,
                *self.machine(),
                *(controls if boots else ["-incoming", f"fd:{DESCRIPTOR}"]),
            ],
            [*show([self.path, *self._firmware]), Mount("bind", "/guest", str(files))],
            devices=() if self._is_emulated else [KVM],
        )

    def save(self, controls: socket.socket, target: BinaryIO) -> None:
        """Has a guest that is idle written to a file. It will wake from there as running."""
        with controls.makefile("rb") as replies:

            def command(name: str, fds: list[int], **arguments: Any) -> Any:
                request = json.dumps({"execute": name, "arguments": arguments})
                socket.send_fds(controls, [request.encode()], fds)
                for reply in map(json.loads, replies):
                    if "error" in reply:
                        raise SandboxError(f"QEMU could not {name}: {reply['error']['desc']}")
                    if "return" in reply:
                        return reply["return"]
                raise SandboxError("QEMU ended while it saved the guest")

            command("qmp_capabilities", [])
            command("migrate-set-parameters", [], **{"max-bandwidth": 1 << 40})
            command("getfd", [target.fileno()], fdname="state")
            command("migrate", [], uri="fd:state")
            while (progress := command("query-migrate", []))["status"] != "completed":
                if progress["status"] == "failed":
                    raise SandboxError(
                        f"QEMU could not save the guest: {progress.get('error-desc')}"
                    )
                time.sleep(0.02)
