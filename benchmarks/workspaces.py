"""What a workspace costs: to create, to call, and to keep idle."""

import contextlib
import itertools
import time
from collections.abc import Callable, Iterator
from statistics import mean
from typing import Any

import psutil

import nsjudge
from benchmarks.context import Context, Http, tool, unique
from benchmarks.measuring import Row, alternate, back_to_back, rates
from benchmarks.per_test import DOUBLE_PY, doubling, launches

# Sends a request (method, path, JSON body) to a real server, and returns the parsed reply.
Send = Callable[..., Any]
IDLE_COUNT = 100
SUBMISSIONS = 100
MANY_FILES = 16_000
_numbers = itertools.count()


def _run(send: Send, workspace_id: str, code: str) -> str:
    result = send("POST", f"/v1/workspaces/{workspace_id}/exec", {"code": code})
    assert (result["verdict"], result["variables_kept"]) == ("completed", True), result
    return result["stdout"]


@contextlib.contextmanager
def workspace(send: Send) -> Iterator[str]:
    """Creates a workspace for the length of the `with` block, and gives its id."""
    workspace_id = send("POST", "/v1/workspaces", {"timeout_seconds": 3600})["id"]
    try:
        yield workspace_id
    finally:
        send("DELETE", f"/v1/workspaces/{workspace_id}")


def call_seconds(send: Send, workspace_id: str) -> float:
    """Times one `print`, from the request to its checked output."""
    number, began = next(_numbers), time.perf_counter()
    assert _run(send, workspace_id, f"print(2 * {number})") == f"{2 * number}\n"
    return time.perf_counter() - began


def first_print_seconds(send: Send) -> float:
    """Times a new workspace and its first `print`, but not its end."""
    began = time.perf_counter()
    with workspace(send) as workspace_id:
        call_seconds(send, workspace_id)
        return time.perf_counter() - began


@contextlib.contextmanager
def idle_workspaces(send: Send, count: int = IDLE_COUNT) -> Iterator[None]:
    """Keeps `count` workspaces. Each runs code before the block, and must keep its variable."""
    with contextlib.ExitStack() as stack:
        ids = [stack.enter_context(workspace(send)) for _ in range(count)]
        for number, workspace_id in enumerate(ids):
            _run(send, workspace_id, f"squares = [n * n for n in range({number} + 1)]")
        yield
        for number, workspace_id in enumerate(ids):
            assert _run(send, workspace_id, "print(squares[-1])") == f"{number * number}\n"


def service_mb(server_pid: int) -> float:
    """Returns the PSS of `serve` and all that it has started, jails included."""
    server, total = psutil.Process(server_pid), 0
    for process in (server, *server.children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 2**20


def kernel_mb() -> float:
    """Returns the kernel's memory, where namespaces and cgroups are and PSS does not look."""
    with open("/proc/meminfo") as lines:
        sizes_kb = {line.split(":")[0]: int(line.split()[1]) for line in lines}
    return sum(sizes_kb[name] for name in ("Slab", "KernelStack", "PageTables", "Percpu")) / 1024


def beside_idle_workspaces(
    send: Send, server_pid: int, judge: Callable[[], object], rounds: int
) -> tuple[list[float], list[float], list[float]]:
    """The seconds that `judge` takes with 100 idle workspaces and with none, and the memory in MB.

    That memory is all of the service's, and what the kernel has taken since there were none.
    """

    def judging_seconds() -> float:
        time.sleep(1)  # The pool refills, and the kernel frees what has ended.
        began = time.perf_counter()
        judge()
        return time.perf_counter() - began

    judge()
    beside, alone, sizes_mb = [], [], []
    for _ in range(rounds):
        alone.append(judging_seconds())
        earlier_kernel_mb = kernel_mb()
        with idle_workspaces(send):
            sizes_mb.append(service_mb(server_pid) + max(kernel_mb() - earlier_kernel_mb, 0))
            beside.append(judging_seconds())
    return beside, alone, sizes_mb


def calls(context: Context) -> Iterator[Row]:
    """Measures a workspace's first call and a later one, beside a plain nsjail launch."""
    # -I -S is the quickest that a Python can start.
    command, send = (
        (tool("python"), "-I", "-S", context.write("double.py", DOUBLE_PY)),
        context.http.send,
    )
    with workspace(send) as lasting, workspace(send) as full:
        _run(send, full, f"for n in range({MANY_FILES}): open(str(n), 'w').close()")
        _run(send, full, "pass")
        first, whole, later, among_files, cold = alternate(
            lambda: mean(first_print_seconds(send) for _ in range(20)),
            back_to_back(lambda: first_print_seconds(send)),
            back_to_back(lambda: call_seconds(send, lasting)),
            back_to_back(lambda: call_seconds(send, full)),
            back_to_back(lambda: launches(context, *command, count=1)),
            rounds=2 * context.rounds,
        )
    beside = "a bare nsjail launch of Python"
    yield Row("Creating a workspace, and its first `print`", beside, first, cold, most=1)
    yield Row("The same, with its end", beside, whole, cold)
    yield Row("A later call to a workspace", beside, later, cold, most=0.5)
    yield Row(f"A call among {MANY_FILES:,} files", "among none", among_files, later, most=1.5)


def snapshots(context: Context) -> Iterator[Row]:
    """Measures ten workspaces that start from a snapshot, beside ten uploads of its files."""
    with context.start(workers=1) as server, nsjudge.Client(server.url, server.key) as client:
        archive = context.folder / "files.tar"
        with client.workspace() as first:
            first.run(
                f"import os\nfor n in range(500): open(str(n), 'wb').write(os.urandom({2**20 // 10}))"
            )
            first.files.pack(archive)
            snapshot = first.snapshot().id

        def started_seconds() -> float:
            began = time.perf_counter()
            for _ in range(10):
                with client.workspace(snapshot=snapshot) as copy:
                    assert copy.files.describe("499").size_bytes
            return time.perf_counter() - began

        def uploaded_seconds() -> float:
            """As one file, which is the quickest upload, into a workspace that is there already."""
            with client.workspace() as empty:
                began = time.perf_counter()
                for _ in range(10):
                    empty.files.upload(archive)
                return time.perf_counter() - began

        figures = alternate(started_seconds, uploaded_seconds, rounds=context.rounds)
    yield Row("Ten workspaces from a snapshot of 50 MB", "ten uploads of it", *figures, most=1)


def idle(context: Context) -> Iterator[Row]:
    """Measures judging beside idle workspaces, with enough queued to keep both workers busy."""

    def judge() -> None:
        tests = doubling(10)
        items = [
            {"language": "python", "source": unique(DOUBLE_PY, "#"), "tests": tests}
            for _ in range(SUBMISSIONS)
        ]
        batch = http.send("POST", "/v1/batches", {"submissions": items})
        verdicts = http.send("GET", f"/v1/batches/{batch['id']}?wait=300")["verdicts"]
        assert verdicts == {"accepted": SUBMISSIONS}

    with context.start(workers=2, max_workspaces_per_key=IDLE_COUNT) as server:
        http = Http(server.url, server.key)
        *seconds, sizes_mb = beside_idle_workspaces(
            http.send, server.process.pid, judge, context.rounds
        )
    work = f"{IDLE_COUNT} idle workspaces"
    yield Row(f"Memory of `serve` with {work}", "2 GB", sizes_mb, [2000], most=1, unit="MB")
    figures = (rates(SUBMISSIONS, each) for each in seconds)
    yield Row(f"Judging beside {work}", "with none", *figures, least=0.9, unit="/s")
