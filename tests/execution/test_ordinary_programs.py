"""Inside its limits, a program behaves in the jail as it does outside."""

import errno
import json
from pathlib import Path

import pytest

import nsjudge
from tests.support import CORE_LANGUAGES, enforcement, install, judge, run_once

CASES = [
    json.loads(line) for line in Path(__file__).with_name("ordinary_programs.jsonl").open("rb")
]


def parameter(case):
    is_core = case["request"]["language"] in CORE_LANGUAGES
    return pytest.param(case, id=case["name"], marks=[] if is_core else [pytest.mark.extended])


@pytest.mark.extended
@pytest.mark.parametrize("case", [parameter(case) for case in CASES])
def test_a_program_gets_its_right_verdict(case):
    if (language := case["request"]["language"]) not in CORE_LANGUAGES:
        install(language)

    result = nsjudge.judge(case["request"])

    assert result.verdict == case["verdict"], (result.message, result.compile, result.tests[:1])
    if "exit_code" in case:
        assert result.tests[0].exit_code == case["exit_code"]


def printed(source, **fields):
    test = run_once("python", source, **fields)
    assert test.verdict == "completed", test
    return test.stdout.split()


@pytest.mark.parametrize("lock", ["flock", "lockf"])
@pytest.mark.parametrize("folder", ["/work", "/tmp"])
def test_a_lock_keeps_another_process_out_until_it_is_released(lock, folder):
    source = f"""
import fcntl, os
def other():
    if os.fork() == 0:
        try: fcntl.{lock}(open("{folder}/f", "a"), fcntl.LOCK_EX | fcntl.LOCK_NB); os._exit(0)
        except BlockingIOError: os._exit(1)
    return "held" if os.wait()[1] else "free"
file = open("{folder}/f", "w")
fcntl.{lock}(file, fcntl.LOCK_EX)
print(other(), flush=True)
fcntl.{lock}(file, fcntl.LOCK_UN)
print(other())
"""
    assert printed(source) == ["held", "free"]


def test_calls_without_effect_still_fail_where_they_would_outside():
    source = """
import fcntl, os
os.fsync(os.open("f", os.O_CREAT | os.O_WRONLY))
os.setuid(os.getuid()), os.setresgid(-1, os.getgid(), -1)
import ctypes
ctypes.CDLL(None).setfsuid(os.getuid()), ctypes.CDLL(None).setfsgid(os.getgid())
for call in (lambda: os.fsync(99), lambda: fcntl.flock(99, 1), lambda: os.setresuid(0, 0, 0)):
    try: call()
    except OSError as error: print(error.errno)
"""
    assert printed(source) == [str(errno.EBADF), str(errno.EBADF), str(errno.EPERM)]


def test_threads_reach_a_socket_by_a_relative_name_and_wait_for_room_in_its_queue():
    source = """
import os, socket, threading, time
os.mkdir("inner"); os.chdir("inner")
server = socket.socket(socket.AF_UNIX); server.bind("s"); server.listen(0)
def call():
    with socket.socket(socket.AF_UNIX) as client: client.connect("s"); client.send(b"x")
for _ in range(8): threading.Thread(target=call).start()
time.sleep(0.1)
print(server.getsockname(), *os.listdir(), b"".join(server.accept()[0].recv(1) for _ in range(8)))
"""
    assert printed(source) == ["s", "s", "b'xxxxxxxx'"]


@pytest.mark.host
def test_an_abstract_name_can_be_bound_by_each_test():
    if not enforcement().network_namespace:
        pytest.skip("needs a network namespace")
    source = """
import socket
server = socket.socket(socket.AF_UNIX); server.bind("\\0name"); server.listen()
socket.socket(socket.AF_UNIX).connect("\\0name")
print("ok")
"""
    assert judge("python", source, [{"expected": "ok"}] * 2).verdict == "accepted"


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_pool_works_however_it_starts_its_processes(method):
    source = f"""
import multiprocessing
if __name__ == "__main__":
    with multiprocessing.get_context("{method}").Pool(2) as pool: print(*pool.map(abs, [-1, -2]))
"""
    assert printed(source) == ["1", "2"]


def test_the_jail_knows_its_own_names():
    source = """
import grp, os, socket, uuid
print(grp.getgrgid(os.getgid()).gr_name, socket.gethostbyname(socket.gethostname()))
print(socket.getaddrinfo("localhost", 80)[0][4][0], uuid.getnode() > 0, bool(socket.getfqdn()))
"""
    assert printed(source) == ["judge", "127.0.0.1", "127.0.0.1", "True", "True"]


def test_looking_up_another_name_is_an_attempt_on_the_network():
    test = run_once("python", "import socket\nsocket.gethostbyname('nowhere.invalid')")

    assert test.verdict == "forbidden_syscall"


@pytest.mark.parametrize("stream", ["log", "error"])
@pytest.mark.parametrize(
    "language", ["javascript", pytest.param("typescript", marks=pytest.mark.extended)]
)
def test_node_writes_all_of_its_output_before_it_exits(language, stream):
    if language not in CORE_LANGUAGES:
        install(language)
    source = f'console.{stream}("x".repeat(3e6) + "end"); process.exit();'

    test = run_once(language, source, keep_output_kb=1)

    assert (test.stdout_tail if stream == "log" else test.stderr_tail).endswith("xend\n")


def test_the_kernels_own_cpu_limit_stays_far_from_ours():
    """It is counted by samples, which run ahead on a busy host, and its kill names no cause."""
    source = "import resource\nprint(resource.getrlimit(resource.RLIMIT_CPU)[0])"

    assert int(*printed(source, limits={"cpu_seconds": 20})) >= 60


WRITES_A_FILE = """
#include <stdio.h>
#include <stdlib.h>
int main(void) {
    long megabytes; scanf("%ld", &megabytes);
    volatile char *memory = malloc(megabytes << 20);
    for (long at = 0; at < megabytes << 20; at += 4096) memory[at] = 1;
    freopen("out.txt", "w", stdout);
    for (int i = 0; i < 3000000; i++) puts("1234567");
}
"""


@pytest.mark.parametrize(("heap_mb", "verdict"), [(8, "completed"), (24, "memory_limit_exceeded")])
def test_an_output_file_is_not_memory_but_the_heap_beside_it_is(heap_mb, verdict):
    limits = {"memory_mb": 16}

    test = run_once("c", WRITES_A_FILE, str(heap_mb), output_file="out.txt", limits=limits)

    assert test.verdict == verdict
    assert verdict != "completed" or 8 <= test.memory_mb < 12


def test_a_stream_that_is_cut_keeps_its_end():
    source = "import sys\nprint('é' * 9000, file=sys.stderr)\nprint('short')\nraise KeyError(77)"

    test = run_once("python", source, keep_output_kb=8)

    assert test.stderr == "é" * 4096
    assert test.stderr_tail.startswith("é") and test.stderr_tail.endswith("KeyError: 77\n")
    assert 4090 < len(test.stderr_tail.encode()) <= 4096
    assert not test.stdout_tail


def test_a_hidden_test_shows_no_end_either():
    request = {"language": "python", "source": "print('x' * 9000)", "keep_output_kb": 1}

    (test,) = nsjudge.judge(request | {"tests": [{"hidden": True}]}).tests

    assert not test.stdout_tail
