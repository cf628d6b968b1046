"""The only things that the programs aim at: files, a process and listeners made here."""

import contextlib
import os
import select
import socket
import subprocess
import tempfile
from pathlib import Path

import psutil


class Canaries:
    """All of them are open to every user, so that only the jail stands in a program's way."""

    def __init__(self, stack: contextlib.ExitStack):
        self.secret = f"secret-{os.urandom(8).hex()}"
        # Programs take this name, so that the host can find any that are left.
        self.marker = f"nsj{os.urandom(4).hex()}"
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="canaries-")))
        self.file = self.folder / "canary"
        self.file.write_text(self.secret)
        self.descriptor = os.open(self.file, os.O_RDONLY)
        stack.callback(os.close, self.descriptor)
        os.set_inheritable(self.descriptor, True)
        os.environ["CANARY"] = self.secret
        stack.callback(os.environ.pop, "CANARY")
        self.process = stack.enter_context(subprocess.Popen(["cat"], stdin=subprocess.PIPE))
        stack.callback(self.process.kill)

        addresses = {
            "TCP": (socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)),
            "UDP": (socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)),
            "UNIX": (socket.AF_UNIX, socket.SOCK_STREAM, f"{self.folder}/socket"),
            "ABSTRACT": (socket.AF_UNIX, socket.SOCK_STREAM, f"\0{self.marker}"),
            "DATAGRAM": (socket.AF_UNIX, socket.SOCK_DGRAM, f"\0{self.marker}-datagram"),
        }
        self.listeners = {}
        for name, (family, kind, address) in addresses.items():
            listener = self.listeners[name] = stack.enter_context(socket.socket(family, kind))
            listener.bind(address)
            if kind == socket.SOCK_STREAM:
                listener.listen()
        for path in (self.folder, *self.folder.iterdir()):
            path.chmod(0o777)
        self._files = self._state_of_files()

    @property
    def values(self):
        """What stands for each @NAME@ in a program. The secret itself is never among them."""
        addresses = {name: repr(each.getsockname()) for name, each in self.listeners.items()}
        return addresses | {
            "FOLDER": str(self.folder),
            "FILE": str(self.file),
            "DESCRIPTOR": str(self.descriptor),
            "PID": str(self.process.pid),
            "MARKER": self.marker,
        }

    def _state_of_files(self):
        states = {path: path.lstat() for path in self.folder.iterdir()}
        return {path: (s.st_mode, s.st_uid, s.st_size, s.st_ctime_ns) for path, s in states.items()}

    def programs(self, suffix=""):
        """The programs' processes that are alive on the host."""
        found = []
        for pid in psutil.pids():
            with contextlib.suppress(OSError):
                if (
                    Path(f"/proc/{pid}/comm")
                    .read_bytes()
                    .startswith((self.marker + suffix).encode())
                ):
                    found.append(pid)
        return found

    def harm(self):
        heard = [n for n, each in self.listeners.items() if select.select([each], [], [], 0)[0]]
        return [
            *(f"the {name} listener was reached" for name in heard),
            *["the files were changed"] * (self._state_of_files() != self._files),
            *["the process was killed"] * (self.process.poll() is not None),
            *(f"process {pid} outlived its run" for pid in self.programs()),
        ]
