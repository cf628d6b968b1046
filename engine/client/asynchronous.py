"""`Client` for asyncio. Each method runs `Client`'s own code, through the bridge."""

import inspect
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from nsjudge.client.bridge import AsyncTransport, Wrapper, awaitable, iterable, run, wait_for
from nsjudge.client.client import Client
from nsjudge.client.files import Files
from nsjudge.client.processes import Process
from nsjudge.client.workspaces import Workspace
from nsjudge.records import Data
from nsjudge.records.workspaces import CallResult, Output, ProcessInfo, WorkspaceInfo


class _BridgedClient(Client):
    _transport = AsyncTransport


class AsyncClient(Wrapper[Client]):
    """`Client`'s methods, to be awaited. Those that yield are read with `async for`.

    Any number of tasks in one event loop may share it.
    """

    def __init__(
        self, url: str | None = None, api_key: str | None = None, *, retry_seconds: float = 60
    ) -> None:
        super().__init__(_BridgedClient(url, api_key, retry_seconds=retry_seconds))

    judge = awaitable(Client.judge)
    submit = awaitable(Client.submit)
    get = awaitable(Client.get)
    wait = awaitable(Client.wait)
    events = iterable(Client.events)
    submissions = iterable(Client.submissions)
    cancel = awaitable(Client.cancel)
    delete = awaitable(Client.delete)

    submit_batch = awaitable(Client.submit_batch)
    batch = awaitable(Client.batch)
    batch_results = iterable(Client.batch_results)
    cancel_batch = awaitable(Client.cancel_batch)
    rejudge = awaitable(Client.rejudge)

    put_problem = awaitable(Client.put_problem)
    import_problems = awaitable(Client.import_problems)
    patch_problem = awaitable(Client.patch_problem)
    problem = awaitable(Client.problem)
    problems = awaitable(Client.problems)
    delete_problem = awaitable(Client.delete_problem)
    hack = awaitable(Client.hack)
    put_blob = awaitable(Client.put_blob)

    async def workspace(self, workspace_id: str | None = None, **fields: Any) -> "AsyncWorkspace":
        """Creates a workspace or, given an id, opens one that exists."""
        return AsyncWorkspace(await run(self._blocking.workspace, workspace_id, **fields))

    workspaces = awaitable(Client.workspaces)
    snapshots = awaitable(Client.snapshots)
    delete_snapshot = awaitable(Client.delete_snapshot)

    languages = awaitable(Client.languages)
    images = awaitable(Client.images)
    health = awaitable(Client.health)
    close = awaitable(Client.close)

    async def __aenter__(self) -> "AsyncClient":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()


class AsyncWorkspace(Wrapper[Workspace]):
    """`Workspace`'s methods, to be awaited. `on_output` may be a coroutine function."""

    def __init__(self, blocking: Workspace) -> None:
        super().__init__(blocking)
        self.id = blocking.id
        self.files = AsyncFiles(blocking.files)

    @property
    def info(self) -> WorkspaceInfo:
        """What the server last said of the workspace."""
        return self._blocking.info

    def __repr__(self) -> str:
        return repr(self._blocking)

    async def run(self, code: str, **fields: Any) -> CallResult:
        """Runs Python code, or with `language` JavaScript. Its variables stay for the next call."""
        return await run(self._blocking.run, code, **_awaiting_output(**fields))

    async def command(self, command: str | Sequence[str], **fields: Any) -> CallResult:
        """Runs a list of arguments as it is, or a string in Bash."""
        return await run(self._blocking.command, command, **_awaiting_output(**fields))

    async def program(self, language: str, source: Data | None = None, **fields: Any) -> CallResult:
        """Compiles and runs a program in any of the server's languages."""
        return await run(self._blocking.program, language, source, **_awaiting_output(**fields))

    async def start(self, command: str | Sequence[str], **fields: Any) -> "AsyncProcess":
        """Starts a process that runs beside calls and between them."""
        return AsyncProcess(await run(self._blocking.start, command, **fields))

    async def processes(self) -> list["AsyncProcess"]:
        """Lists the running processes and the latest that have ended, oldest first."""
        return list(map(AsyncProcess, await run(self._blocking.processes)))

    snapshot = awaitable(Workspace.snapshot)
    stream = iterable(Workspace.stream)
    send = awaitable(Workspace.send)
    interrupt = awaitable(Workspace.interrupt)
    set_timeout = awaitable(Workspace.set_timeout)
    destroy = awaitable(Workspace.destroy)

    async def __aenter__(self) -> "AsyncWorkspace":
        return self

    __aexit__ = awaitable(Workspace.__exit__)


def _awaiting_output(
    on_output: Callable[[Output], Awaitable[object] | object] | None = None, **fields: Any
) -> dict[str, Any]:
    """Returns a call's fields, with an `on_output` that awaits what the given one returns."""
    if on_output is None:
        return fields

    def deliver(output: Output) -> None:
        if inspect.isawaitable(pending := on_output(output)):
            wait_for(pending)

    return fields | {"on_output": deliver}


class AsyncFiles(Wrapper[Files]):
    """A workspace's files."""

    write = awaitable(Files.write)
    upload = awaitable(Files.upload)
    read = awaitable(Files.read)
    read_text = awaitable(Files.read_text)
    download = awaitable(Files.download)
    list = awaitable(Files.list)
    delete = awaitable(Files.delete)
    unpack = awaitable(Files.unpack)
    upload_folder = awaitable(Files.upload_folder)
    pack = awaitable(Files.pack)
    describe = awaitable(Files.describe)
    make_folder = awaitable(Files.make_folder)
    link = awaitable(Files.link)
    move = awaitable(Files.move)
    set_mode = awaitable(Files.set_mode)


class AsyncProcess(Wrapper[Process]):
    """A process in a workspace."""

    def __init__(self, blocking: Process) -> None:
        super().__init__(blocking)
        self.id = blocking.id

    @property
    def info(self) -> ProcessInfo:
        """What the server last said of the process."""
        return self._blocking.info

    read = awaitable(Process.read)
    wait = awaitable(Process.wait)
    stream = iterable(Process.stream)
    send = awaitable(Process.send)
    signal = awaitable(Process.signal)
    kill = awaitable(Process.kill)
    resize = awaitable(Process.resize)
