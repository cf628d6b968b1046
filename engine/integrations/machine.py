"""A workspace as frameworks use a container: commands at any time, of any size, with all their output."""

import asyncio
import contextlib
import io
import posixpath
import secrets
import shlex
import signal
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from nsjudge.client.asynchronous import AsyncClient, AsyncWorkspace
from nsjudge.errors import NsjudgeError
from nsjudge.integrations.leases import Lease
from nsjudge.records.workspaces import Output

# Larger arguments and input go through a file.
_MOST_INLINE_BYTES = 16 * 1024
_MOST_WORDS = 500
_SIGNALS = {each.name: each.value for each in signal.Signals}


class Ran(NamedTuple):
    # As a shell gives it: 128 and the number, for a signal.
    status: int
    stdout: str
    stderr: str
    timed_out: bool


class _Tail:
    """The end of a stream. It is cut only now and then, since that copies all of it."""

    def __init__(self, characters: int) -> None:
        self._characters, self._kept = characters, io.StringIO(newline="")

    def add(self, text: str) -> None:
        self._kept.write(text)
        if self._kept.tell() > 2 * self._characters:
            end, self._kept = self.text(), io.StringIO(newline="")
            self._kept.write(end)

    def text(self) -> str:
        return self._kept.getvalue()[-self._characters :]


class Machine:
    def __init__(self, client: AsyncClient, workspace: AsyncWorkspace, lease: Lease) -> None:
        self._client, self._workspace, self._lease = client, workspace, lease
        self.files, self.info = workspace.files, workspace.info

    @classmethod
    async def create(cls, url: str | None, **fields: Any) -> "Machine":
        """Creates a workspace, from those of its fields that are not None."""
        client = AsyncClient(url)
        try:
            workspace = await client.workspace(**{n: v for n, v in fields.items() if v is not None})
        except BaseException:
            await client.close()
            raise
        return cls(client, workspace, Lease(url, workspace.id))

    async def destroy(self) -> None:
        self._lease.end()
        async with self._client:
            await self._workspace.destroy()

    def is_user(self, user: str | int | None) -> bool:
        """True if this names the workspace's one user."""
        return user is None or str(user) in (
            ("root", "0") if self.info.image else ("judge", "1000")
        )

    def absolute(self, path: str) -> str:
        return posixpath.normpath(posixpath.join(self.info.folder, path))

    async def _through_file(self, content: bytes) -> str:
        return (await self.files.write(f"/tmp/.nsjudge-{secrets.token_hex(8)}", content)).path

    async def run(
        self,
        arguments: Sequence[str],
        *,
        stdin: bytes = b"",
        cwd: str | None = None,
        env: Mapping[str, str] | None = None,
        timeout_seconds: float | None = None,
        keep_characters: int,
    ) -> Ran:
        """Runs a command to its end, and keeps the end of each stream. Cancelling kills it."""
        script = f"exec {shlex.join(arguments)}".encode()
        if len(script) > _MOST_INLINE_BYTES or len(arguments) > _MOST_WORDS:
            arguments = ["/bin/sh", self.absolute(await self._through_file(b'rm "$0"; ' + script))]
        if stdin:
            given = self.absolute(await self._through_file(stdin))
            arguments = ["/bin/sh", "-c", 'exec <"$0"; rm "$0"; exec "$@"', given, *arguments]
        process = await self._workspace.start(
            arguments,
            cwd=cwd and self.absolute(cwd),
            env=dict(env or {}),
            timeout_seconds=timeout_seconds or None,
            interactive=False,
            lossless=True,
        )
        tails = {"stdout": _Tail(keep_characters), "stderr": _Tail(keep_characters)}
        try:
            async for event in process.stream():
                if isinstance(event, Output):
                    tails[event.stream].add(event.text)
        except asyncio.CancelledError:
            with contextlib.suppress(NsjudgeError):
                await asyncio.shield(process.signal("SIGKILL"))
            raise
        info = process.info
        status = info.exit_code
        if info.signal or status is None:  # It has neither if its workspace ended under it.
            status = 128 + _SIGNALS.get(info.signal or "SIGKILL", 0)
        stdout, stderr = (tail.text() for tail in tails.values())
        if info.message and not info.timed_out:
            stderr += f"\nnsjudge: {info.message}\n"
        return Ran(status, stdout, stderr, info.timed_out)
