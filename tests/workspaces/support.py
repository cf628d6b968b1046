"""Ways to see from outside what a server's workspaces hold on the machine."""

import contextlib
import io
import os
import zipfile
from pathlib import Path

import psutil

from nsjudge.linux import mount_table
from nsjudge.records.workspaces import Output

MEMORY_MB, DISK_MB = 96, 8


def host_process(server):
    (found,) = server.processes("--workspace-host")
    return found


def marked(name):
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):
            if process.name() == name and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


class Traces:
    """The processes and cgroups of one workspace. Its files are in memory, and end with them."""

    def __init__(self, workspace):
        self.name = f"ws{os.urandom(5).hex()}"
        done = workspace.run(f"import ctypes; ctypes.CDLL(None).prctl(15, b'{self.name}')")
        assert done.verdict == "completed", done
        (self.interpreter,) = marked(self.name)
        self.runner = self.interpreter.parent()
        self.host = next(p for p in self.runner.parents() if "--workspace-host" in p.cmdline())
        self.cgroups = _own_cgroups(self.interpreter.pid)

    def left(self):
        processes = [self.interpreter, self.runner]
        alive = [p for p in processes if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]
        return [*alive, *marked(self.name), *filter(Path.exists, self.cgroups)]


def _own_cgroups(pid):
    """On v1 only the memory cgroup: the other two are emptied and used again."""
    found = []
    for line in Path(f"/proc/{pid}/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers in ("", "memory") and Path(path).parent.name.startswith("nsjudge-"):
            for mount in mount_table():
                if "memory" in mount.options if controllers else mount.filesystem == "cgroup2":
                    found.append(Path(mount.point, os.path.relpath(path, mount.root)))
    return [path for path in found if path.exists()]


def read_until(events, wanted):
    """Reads a stream until its text since the last reading ends with this."""
    text = ""
    while not text.endswith(wanted):
        event = next(events)
        assert isinstance(event, Output), (text, event)
        text += event.text
    return text


def result_of(events):
    return list(events)[-1]


def wheel():
    """The package `tiny`, with a command of that name."""
    files = {
        "tiny.py": "ANSWER = 42\ndef main(): print(ANSWER)",
        "tiny-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n",
        "tiny-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "tiny-1.0.dist-info/entry_points.txt": "[console_scripts]\ntiny = tiny:main\n",
        "tiny-1.0.dist-info/RECORD": "",
    }
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return packed.getvalue()
