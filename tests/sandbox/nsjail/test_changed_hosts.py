"""Hosts that differ in one thing, which each test sets up in a process of its own."""

import json
import subprocess
import sys

import pytest

from nsjudge.sandbox.nsjail import host
from tests.support import ROOT

pytestmark = pytest.mark.extended

# As WSL2 does with mirrored networking: a filter that allows everything, with a listener.
UNDER_A_LISTENER = """
import ctypes, json, struct
from nsjudge.sandbox import syscalls
from tests.support import enforcement, run_once

libc = ctypes.CDLL(None)
allow = ctypes.create_string_buffer(struct.pack("=HBBI", 6, 0, 0, 0x7FFF0000))
libc.prctl(38, 1, 0, 0, 0)
program = struct.pack("HP", 1, ctypes.addressof(allow))
assert libc.syscall(syscalls.call_numbers()["seccomp"], 1, 8, program) > 0
sources = [
    "import fcntl, uuid; fcntl.flock(open('f', 'w'), fcntl.LOCK_EX); uuid.uuid1()",
    "import multiprocessing; multiprocessing.Manager().list()",
    "import socket; socket.socket()",
]
print(json.dumps([[run_once("python", s).verdict for s in sources], enforcement().weaker]))
"""

MOUNTS_LATER = """
import json, pathlib, subprocess, sys
from tests.support.judges import judge_with, submit

folder = pathlib.Path(sys.argv[1])
(later := folder / "shown/later").mkdir(parents=True)
languages = {"python": {"run": {"mounts": {str(later.parent): "A test shows it."}}}}
with judge_with(folder / "languages", languages) as local:
    submit(local, "python", "pass")
    subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=777", "later", later], check=True)
    said = [submit(local, "python", f"open('{later}/f', 'w')").tests[0].stderr for _ in "12"]
print(json.dumps([said, [path.name for path in later.iterdir()]]))
"""


def report_of(*command):
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_under_another_seccomp_listener_jails_start_and_say_what_is_weaker():
    verdicts, weaker = report_of(sys.executable, "-c", UNDER_A_LISTENER)

    assert verdicts == ["completed", "completed", "forbidden_syscall"]
    assert host.NO_SECCOMP_LISTENER in weaker


@pytest.mark.host
def test_a_file_system_mounted_later_below_a_shown_folder_is_not_writable(tmp_path):
    if subprocess.call(["unshare", "--mount", "true"], stderr=subprocess.DEVNULL):
        pytest.skip("needs the right to mount")

    said, written = report_of("unshare", "--mount", sys.executable, "-c", MOUNTS_LATER, tmp_path)

    assert all("Read-only file system" in each for each in said), said
    assert written == []
