"""Small programs that run into each limit, through the same path as any submission."""

import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from nsjudge.doctor.check import Check
from nsjudge.records import Limits, Result, Submission, Test, Verdict

Judging = Callable[[Submission], Result]
# Every host that runs nsjudge has it.
LANGUAGE = "python"
_COST_TESTS = 200
_COST_PROGRAMS = {"c": "int main(void) { return 0; }", "python": "pass"}
_OUR_BUG = (
    "Judge no untrusted code here, and report this with the output of `nsjudge doctor --json`."
)


class Proof(NamedTuple):
    """Each program ends by itself, with another verdict, if the limit does not hold."""

    name: str
    claim: str
    source: str
    verdict: Verdict
    limits: dict[str, float] = {}  # noqa: RUF012
    cure: str = _OUR_BUG
    runs: int = 1


PROOFS = (
    Proof(
        "CPU time",
        "a busy loop is stopped",
        "import time\nwhile time.process_time() < 3: pass",
        Verdict.TIME_LIMIT_EXCEEDED,
        {"cpu_seconds": 0.2, "wall_seconds": 10},
    ),
    Proof(
        "wall time",
        "a sleeper is stopped",
        "import time\ntime.sleep(10)",
        Verdict.TIME_LIMIT_EXCEEDED,
        {"wall_seconds": 0.2},
    ),
    Proof(
        "memory",
        "a program that keeps allocating is stopped",
        "held = [b'x' * (1 << 20) for _ in range(128)]",
        Verdict.MEMORY_LIMIT_EXCEEDED,
        {"memory_mb": 32},
        "Turn swap off, or boot without swapaccount=0 and cgroup_disable=memory.",
    ),
    Proof(
        "scratch files",
        "they count as memory",
        "import time\n"
        "for name in range(64): open(str(name), 'wb').write(b'x' * (1 << 20))\n"
        "time.sleep(2)",
        Verdict.MEMORY_LIMIT_EXCEEDED,
        {"memory_mb": 32},
        "Turn swap off, and keep scratch_mb at 64 or more.",
    ),
    Proof(
        "stack",
        "it may grow to the memory limit",
        "import resource\nprint(resource.getrlimit(resource.RLIMIT_STACK)[0] >= 64 << 20)",
        Verdict.ACCEPTED,
        {"memory_mb": 64},
        "Lift the hard limit that nsjudge starts with: `ulimit -Hs`, or LimitSTACK=infinity.",
    ),
    Proof(
        "output",
        "a program that keeps printing is stopped",
        "print('x' * (4 << 20))",
        Verdict.OUTPUT_LIMIT_EXCEEDED,
        {"output_mb": 1},
    ),
    Proof(
        "processes",
        "a fork past the limit fails",
        "import os, signal\n"
        "for count in range(1, 20):\n"
        "    try: os.fork() or signal.pause()\n"
        "    except BlockingIOError: break\n"
        "print(1 < count < 19)",
        Verdict.ACCEPTED,
        {"processes": 4},
    ),
    Proof(
        "network",
        "asking for a socket ends the run",
        "import socket\nsocket.socket()",
        Verdict.FORBIDDEN_SYSCALL,
        cure="Take `socket` out of the `syscalls` in your own language files.",
    ),
    Proof(
        "system calls",
        "one that is not on the allow-list ends the run",
        "import os\nos.chroot('.')",
        Verdict.FORBIDDEN_SYSCALL,
    ),
    Proof(
        "files",
        "only the scratch folders are writable, and the host's own files are absent",
        "import os\n"
        "options = dict(line.split()[1:4:2] for line in open('/proc/self/mounts'))\n"
        "writable = {point for point in options if not options[point].startswith('ro')} - {'/dev/shm'}\n"
        # A box's kernel may have these of its own, which the program does not own.
        "writable -= {point for point in ('/dev', '/dev/pts', '/sys') if not os.access(point, os.W_OK)}\n"
        "print(writable == {'/work', '/tmp'} and not os.path.exists('/etc/shadow'))",
        Verdict.ACCEPTED,
        cure="Look for a folder such as / or /etc under `mounts` in your own language files.",
    ),
    Proof(
        "privileges",
        "a program is not root and has no capabilities",
        "import ctypes, os\n"
        "status = dict(line.split(':', 1) for line in open('/proc/self/status'))\n"
        "gains_none = ctypes.CDLL(None).prctl(39, *[ctypes.c_long(0)] * 4) == 1\n"
        "print(os.getuid() != 0 and int(status['CapEff'], 16) == 0 and gains_none)",
        Verdict.ACCEPTED,
    ),
    Proof(
        "clean slate",
        "a test finds no file or process of the one before",
        "import os, signal\n"
        "others = [p for p in os.listdir('/proc') if p.isdigit() and int(p) not in (1, os.getpid())]\n"
        "print(not (others or os.listdir('/tmp') or os.listdir('/work') != ['main.py']), flush=True)\n"
        "open('/tmp/left', 'w'), open('/work/left', 'w')\n"
        "os.fork() or signal.pause()",
        Verdict.ACCEPTED,
        runs=2,
    ),
)


def prove_limits(judge: Judging) -> Iterator[Check]:
    """Runs each proof, and yields whether it got the verdict that it should."""
    for proof in PROOFS:
        limits = Limits(**{"cpu_seconds": 10, **proof.limits})  # type: ignore[arg-type]
        tests = [Test(expected="True")] * proof.runs
        result = judge(
            Submission(language=LANGUAGE, source=proof.source, tests=tests, limits=limits)
        )
        if result.verdict == proof.verdict:
            yield Check(proof.name, "ok", proof.claim)
        else:
            detail = f"not so that {proof.claim}: {result.verdict}, {result.message}"
            yield Check(proof.name, "failed", detail, proof.cure)


def measure_cost(judge: Judging, available: list[str]) -> Iterator[Check]:
    """Measures what the judge adds to a program that does nothing."""
    for language, source in _COST_PROGRAMS.items():
        if language not in available:
            continue
        name = f"a test in {language}"
        # The first compiles the program and leaves a jail waiting.
        for count in (1, _COST_TESTS):
            tests = [Test(expected="")] * count
            started_at = time.perf_counter()
            result = judge(Submission(language=language, source=source, tests=tests))
            each_ms = round((time.perf_counter() - started_at) * 1000 / count, 2)
        if result.verdict == Verdict.ACCEPTED:
            detail = f"{each_ms:g} ms, the mean of {_COST_TESTS} tests of an empty program"
            yield Check(name, "ok", detail, milliseconds=each_ms)
        else:
            yield Check(name, "failed", f"{result.verdict}, {result.message}", _OUR_BUG)


def measure_spread(judge: Judging) -> Check:
    """Measures how far the CPU time of the same work varies, whatever the cause."""
    source, limits = "for number in range(1_000_000): pass", Limits(cpu_seconds=10)
    result = judge(Submission(language=LANGUAGE, source=source, tests=[Test()] * 7, limits=limits))
    if result.verdict != Verdict.COMPLETED:
        return Check("spread", "failed", f"{result.verdict}, {result.message}", _OUR_BUG)
    times_ms = [1000 * (test.cpu_seconds or 0) for test in result.tests]
    detail = f"the same loop took from {min(times_ms):.0f} to {max(times_ms):.0f} ms of CPU time"
    if max(times_ms) <= 1.2 * min(times_ms):
        return Check("spread", "ok", detail)
    return Check("spread", "note", detail, "Leave that much room in time limits.")
