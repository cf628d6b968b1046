"""The launcher as a monitor's guard. A shell plays nsjail."""

import os
import signal
import socket
import subprocess

from nsjudge.sandbox.nsjail import host


def test_the_guard_ends_its_monitor_though_the_service_blocks_signals():
    ours, theirs = socket.socketpair()
    monitor = ["/bin/bash", "-c", "echo up; exec sleep 60"]
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    with ours, theirs, open(os.devnull, "wb") as cgroup:
        command = [host.LAUNCHER, "--monitor", str(cgroup.fileno()), "--", *monitor]
        try:
            guard = subprocess.Popen(
                command, stdin=theirs, stdout=subprocess.PIPE, pass_fds=[cgroup.fileno()]
            )
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)
        with guard:
            assert guard.stdout.readline() == b"up\n"
            ours.close()
            try:
                assert guard.wait(20) == 0
            finally:
                guard.kill()
