"""A monitor in its jail, below a launcher that ends it when we hang up or die."""

import contextlib
import os
import re
import socket
import subprocess
from collections.abc import Sequence

from nsjudge.errors import SandboxError
from nsjudge.sandbox.guests.enclosure import Enclosure
from nsjudge.sandbox.nsjail import host
from nsjudge.sandbox.nsjail.config import Rendered
from nsjudge.sandbox.nsjail.descriptors import sealed_copy
from nsjudge.sandbox.nsjail.launch import EXIT_PATIENCE_SECONDS

_LOG_BYTES = 4096


class Monitor:
    """`line` is our end of its stdin. It also gets `descriptors`, by their own numbers."""

    def __init__(
        self,
        nsjail: str,
        config: Rendered,
        enclosure: Enclosure,
        kind: socket.SocketKind,
        descriptors: Sequence[int] = (),
    ) -> None:
        self._nsjail = nsjail
        with contextlib.ExitStack() as undo, contextlib.ExitStack() as given:

            def giving(fd: int) -> int:
                given.callback(os.close, fd)
                return fd

            self._log_fd = os.memfd_create("monitor-log")
            undo.callback(os.close, self._log_fd)
            self.line, theirs = socket.socketpair(socket.AF_UNIX, kind)
            undo.callback(self.line.close)
            given.callback(theirs.close)
            text = config.text + "".join(f"pass_fd: {fd}\n" for fd in descriptors)
            config_fd = giving(sealed_copy(text.encode()))
            cgroup_fds = [giving(os.open(path, os.O_WRONLY)) for path in enclosure.entrances()]
            launcher = [host.LAUNCHER, "--monitor", ",".join(map(str, cgroup_fds)), *config.staged]
            self._process = subprocess.Popen(
                [*launcher, "--", nsjail, "--config", f"/proc/self/fd/{config_fd}"],
                stdin=theirs.fileno(),
                stdout=self._log_fd,
                stderr=self._log_fd,
                pass_fds=[config_fd, *cgroup_fds, *descriptors],
                env={},
                start_new_session=True,
            )
            undo.pop_all()

    def log(self) -> str:
        """Returns the start of what it has printed, less whatever a terminal would act on."""
        text = os.pread(self._log_fd, _LOG_BYTES, 0).decode(errors="replace")
        text = re.sub(r"\x1b\[[\d;]*m", "", text)
        lines = ("".join(filter(str.isprintable, line)) for line in text.splitlines())
        return "\n".join(line for line in lines if "logParams()" not in line)

    def failure_to_start(self) -> SandboxError:
        self.wait(1)
        return SandboxError(host.explain_failed_start(self.log(), self._nsjail))

    def is_alive(self) -> bool:
        """False once all that was in its jail is gone."""
        return self._process.poll() is None

    def hang_up(self) -> None:
        with contextlib.suppress(OSError):
            self.line.shutdown(socket.SHUT_RDWR)

    def wait(self, seconds: float = EXIT_PATIENCE_SECONDS) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)

    def close(self) -> None:
        """Ends it, waits for that, and closes our descriptors."""
        self.hang_up()
        self.wait()
        self._process.kill()
        self._process.wait()
        self.abandon()

    def abandon(self) -> None:
        self.line.close()
        os.close(self._log_fd)
