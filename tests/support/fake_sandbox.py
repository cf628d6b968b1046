"""A back end that runs nothing, so that judging can be tested without a jail.

Each command's outcome comes from a function of the test's own, which is given a `FakeRun`.
"""

import errno
import io
import os
from pathlib import Path
from typing import NamedTuple

from nsjudge.sandbox import (
    Backend,
    Box,
    BoxFiles,
    Capture,
    Chunks,
    Enforcement,
    Exit,
    FileStatus,
    Process,
    ReadOnce,
    Space,
    Usage,
)


def _as_bytes(content):
    if isinstance(content, Chunks):
        return b"".join(content.pieces)
    if isinstance(content, ReadOnce):
        return content.content
    return content.read_bytes() if isinstance(content, Path) else content


class FakeRun(NamedTuple):
    arguments: list[str]
    stdin: bytes
    stdout: Capture
    stderr: Capture
    program: dict[str, bytes]
    work: dict[str, bytes]


class _NewFile(io.BytesIO):
    def __init__(self, work, path):
        super().__init__()
        self._work, self._path = work, path

    def close(self):
        if not self.closed:
            self._work[self._path] = self.getvalue()
        super().close()


class FakeFiles(BoxFiles):
    def __init__(self):
        self.program, self.work = {}, {}

    def set_program(self, files):
        self.program = {name: _as_bytes(content) for name, content in files.items()}

    def open(self, path):
        if path not in self.work:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), path)
        return io.BytesIO(self.work[path])

    def create(self, path, *, executable=False):
        return _NewFile(self.work, path)

    def status(self, path, *, follow=True):
        size_bytes = len(self.open(path).getvalue())
        return FileStatus(path, False, False, size_bytes, size_bytes, 1, 0, 0, 0)

    def entries(self, folder=""):
        return [self.status(path) for path in sorted(self.work) if path.startswith(folder)]

    def make_folder(self, path):
        """Folders are only parts of names here."""

    def remove(self, path):
        del self.work[path]

    def space(self, folder="", wanted_bytes=0):
        return Space(1 << 30, 1000, 1000)

    def _only_for_workspaces(self, *arguments):
        raise NotImplementedError

    overwrite = move = make_link = set_mode = watch = unwatch = events = _only_for_workspaces


class FakeProcess(Process):
    """It has ended by the time that it is returned."""

    def __init__(self, streams, limits, ending):
        super().__init__(streams, limits, 1)
        self._finish(ending)

    def signal(self, number):
        pass

    def descriptors(self):
        return ()

    def advance(self, ready=()):
        return self.outcome

    def starved_seconds(self, cpu_seconds):
        return 0

    def is_asleep(self):
        return False

    def close(self):
        pass

    def _read_usage(self):
        return Usage()

    def _stored_bytes(self, path):
        return 0


class FakeBox(Box):
    def __init__(self, spec, backend):
        self.spec, self.files, self._backend = spec, FakeFiles(), backend
        self._is_alive = True

    def start(self, command, streams, limits=None):
        stdin, stdout, stderr = streams[:3]
        files = self.files
        run = FakeRun(
            command.arguments, _as_bytes(stdin), stdout, stderr, files.program, files.work
        )
        self._backend.runs.append(run)
        return FakeProcess(streams, limits, self._backend.behave(run) or Exit(0))

    def reset(self):
        self.files.work = {}
        return True

    def is_alive(self):
        return self._is_alive

    def kill(self, *, wait=False):
        self._is_alive = False

    def usage(self):
        return Usage()

    def _do_nothing(self, *arguments):
        return 0

    wait_ready = share_limits = resident_bytes = signal = fileno = listen = _do_nothing
    set_paused = kill_marked = process_count = pid_of = pack_changes = _do_nothing
    close = abandon = kill


class FakeBackend(Backend):
    """`behave` takes a FakeRun, may write to its streams and files, and returns an Exit or None."""

    enforcement = Enforcement(cgroup=None, network_namespace=False, own_uid=False, weaker=[])
    sample_seconds = 1

    def __init__(self, folder, behave):
        self.folder, self.behave = folder, behave
        self.boxes, self.runs = [], []

    def open(self, spec):
        self.boxes.append(FakeBox(spec, self))
        return self.boxes[-1]

    def describe(self, spec):
        return {}

    def notes(self):
        return []

    def drop_prepared(self):
        pass

    def tidy(self):
        pass

    close = abandon = tidy
