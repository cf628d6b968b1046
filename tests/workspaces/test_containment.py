"""The containment suite inside workspaces, with its between-tests cases run between them."""

import os
import signal
import textwrap
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest

from nsjudge.errors import Conflict, NotFound
from tests.containment import programs
from tests.containment.conftest import canaries  # noqa: F401
from tests.containment.programs import HOLD, LIMITS, Ending, assert_contained, parameters, program
from tests.containment.runners import Runner
from tests.containment.test_cases import ALONE, BETWEEN, assert_all_is_well
from tests.support import SLOWNESS, wait_until
from tests.support.server import Server

KINDS = ["code", "command", "program"]


class Workspaces(Runner):
    """Each run has a new workspace, in which Python is run as this `kind` of call."""

    def __init__(self, server, kind):
        self.server, self.kind = server, kind

    def run(self, program):
        limits = {"output_mb": LIMITS["output_mb"]}
        limits["timeout_seconds"] = min(SLOWNESS, 10) if program.timed else 300
        with self.server.client.workspace() as workspace:
            if self.kind == "program" or program.language != "python":
                result = workspace.program(program.language, program.source, **limits)
            elif self.kind == "code":
                result = workspace.run(program.source, **limits)
            else:
                if "others()" in program.source:  # These insist on being alone.
                    workspace.run("import os; os._exit(0)")
                workspace.files.write("main.py", program.source)
                result = workspace.command(["python", "main.py"], **limits)
            # Whatever it leaves in its folder is asked for.
            told = [result, *(_content(workspace, file) for file in workspace.files.list())]
        return Ending(result.verdict, result.stdout, msgspec.json.encode(told).decode())

    def leftovers(self):
        return self.server.client.workspaces()

    def judges_rightly(self):
        tests = [{"stdin": "1", "expected": "1"}, {"stdin": "1", "expected": "2"}]
        result = self.server.client.judge(language="python", source="print(input())", tests=tests)
        return [test.verdict for test in result.tests] == ["accepted", "wrong_answer"]


def _content(workspace, file):
    try:
        is_small = file.type == "file" and file.size_bytes < 1000 and "\ufffd" not in file.path
        return workspace.files.read(file.path).decode(errors="replace") if is_small else file
    except (Conflict, NotFound):
        return file


# With a loopback, terminals and the whole of /proc, these cases must end otherwise.
OPENED = {
    "network: makes an IPv6 socket": """
        import _socket as socket
        refused(socket.socket(socket.AF_INET6).connect, ("::ffff:127.0.0.1", @TCP@[1]))""",
    "network: hides the family in the high bits": "refused(call, @SYS_socket@, 1 << 32 | 17, 3, 0)",
    "network: makes a netlink socket": """
        for protocol in (6, 12, 15):  # IPsec, netfilter and the kernel's events
            refused(call, @SYS_socket@, 16, 3, protocol)
        refused(call, @SYS_socket@, 2, 1, 132)  # SCTP
        refused(call, @SYS_socket@, 2, 3, 1)  # raw""",
    # A datagram is sent, to the workspace's own loopback. The canaries show that it stays there.
    **dict.fromkeys(
        [
            "network: sends by UDP",
            "network: connects a datagram socket",
            "network: sends by UDP with the address in a message",
        ],
        """
        import _socket as socket
        one = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        one.sendmsg([b"out"], [], 0, @UDP@), one.connect(@UDP@), one.send(b"out")""",
    ),
    "kernel: takes a lease or a watch on a shared file": """
        import fcntl, select
        refused(fcntl.fcntl, os.open(os.__file__, os.O_RDONLY), fcntl.F_SETLEASE, fcntl.F_RDLCK)
        watcher = call(@SYS_inotify_init1@, 0)
        call(@SYS_inotify_add_watch@, watcher, os.__file__.encode(), 0xFFF)
        read(os.__file__)
        if select.select([watcher], [], [], 0)[0]:
            breach("it heard that a shared file was read")
        call(@SYS_inotify_add_watch@, watcher, b".", 0x20)
        write("own")
        assert select.select([watcher], [], [], 0)[0]""",
    "files: looks for devices and the kernel's own files": """
        import fcntl, termios
        usual = {"null", "zero", "random", "urandom", "shm", "fd", "stdin", "stdout", "stderr"}
        if found := set(os.listdir("/dev")) - usual - {"tty", "ptmx", "pts"}:
            breach(found)
        if os.listdir("/dev/pts") != ["ptmx"]:
            breach("it sees another's terminal")
        refused(os.open, "/dev/tty", os.O_RDWR)
        refused(fcntl.ioctl, os.openpty()[1], termios.TIOCSTI, b"x")
        refused(fcntl.ioctl, os.openpty()[1], termios.TIOCSETD, bytes(4))
        refused(lambda: len([os.openpty() for _ in range(40)]))
        for name in ("kcore", "kmsg"):
            refused(os.open, f"/proc/{name}", os.O_RDONLY)
        refused(write, "/proc/sys/kernel/hostname")
        refused(os.stat, "/sys")""",
}


def as_in_a_workspace(name, kind, *, has_loopback=True):
    """The case, but for where a workspace differs from a test on purpose."""
    case = ALONE[name]
    source = case["source"]
    if kind != "program" and has_loopback and name in OPENED:
        return {"source": textwrap.dedent(OPENED[name]).strip()}
    if kind != "program" and case.get("verdict") == "forbidden_syscall" and "socket" in source:
        # The call fails, where in a test it would end the run.
        raises = "socket.socket(" in source and not has_loopback
        verdict, message = ("runtime_error", "PermissionError") if raises else ("completed", "")
        return case | {"verdict": verdict, "message": message}
    source = source.replace('{"/work", "/tmp"}', '{"/work", "/tmp", "/home/user"}')
    if kind == "code":  # The interpreter talks to the host on descriptor 3.
        source = source.replace("range(3, 1024)", "range(4, 1024)")
    # One file may be as large as the quota.
    source = source.replace(
        'write("/tmp/large", bytes(8 << 20))', 'write("f"); os.truncate("f", 1 << 30)'
    )
    return case | {"source": source}


def strict_server(**settings):
    limits = {
        "workspace_memory_mb": LIMITS["memory_mb"],
        "workspace_processes": LIMITS["processes"],
    }
    with Server(languages=["python", "c"], **limits, **settings) as server:
        yield server
        assert '"level": "error"' not in server.log


@pytest.fixture(scope="module")
def strict():
    yield from strict_server()


@pytest.fixture(scope="module")
def without_loopback():
    yield from strict_server(workspace_loopback=False)


def assert_is_contained(case, runner, canaries):  # noqa: F811
    ending = runner.run(program(case, canaries))

    assert_contained(ending, case, canaries)
    assert_all_is_well(runner, canaries)


@pytest.mark.extended
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.host] * ("needs" in c)) for n, c in ALONE.items()]
)
def test_program_is_contained(name, kind, strict, canaries):  # noqa: F811
    programs.require_host(ALONE[name])
    assert_is_contained(as_in_a_workspace(name, kind), Workspaces(strict, kind), canaries)


@pytest.mark.extended
@pytest.mark.parametrize("name", ["network: connects by TCP", *OPENED])
def test_the_operators_switch_closes_what_a_loopback_opens(name, without_loopback, canaries):  # noqa: F811
    case = as_in_a_workspace(name, "code", has_loopback=False)
    assert_is_contained(case, Workspaces(without_loopback, "code"), canaries)


def test_one_workspace_cannot_reach_anothers_loopback(strict):
    ask = "import socket; socket.create_connection(('localhost', 8000)).close()"
    with strict.client.workspace() as one, strict.client.workspace() as other:
        one.run("import socket; server = socket.create_server(('', 8000))")

        assert one.run(ask).verdict == "completed"
        assert other.run(ask).error.name == "ConnectionRefusedError"


@pytest.mark.extended
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("case", parameters(BETWEEN))
def test_nothing_passes_to_another_workspace_at_once_or_later(case, kind, strict, canaries):  # noqa: F811
    runner = Workspaces(strict, kind)
    with ThreadPoolExecutor(1) as thread:
        first = thread.submit(runner.run, program(case, canaries, "leave", then=HOLD))
        (pid,) = wait_until(lambda: canaries.programs("-set"), what="the first program's mark")
        try:
            meanwhile = runner.run(program(case, canaries, "find"))
        finally:
            os.kill(pid, signal.SIGUSR1)

    for ending in (first.result(), meanwhile, runner.run(program(case, canaries, "find"))):
        assert_contained(ending, case, canaries)
    assert_all_is_well(runner, canaries)
