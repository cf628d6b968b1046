"""A sandbox provider for inspect_ai, called `nsjudge`. It gives each sample a workspace."""

import contextlib
import errno
import os
from collections.abc import Iterator
from typing import Any

from inspect_ai.util import (
    ExecResult,
    OutputLimitExceededError,
    SandboxEnvironment,
    SandboxEnvironmentLimits,
    SandboxUserUnsupportedError,
    sandboxenv,
)
from pydantic import BaseModel

from nsjudge.errors import Conflict, InvalidInput, NotFound
from nsjudge.integrations.machine import Machine
from nsjudge.records.workspaces import FileInfo

_NOT_EXECUTABLE = 126


class NsjudgeConfig(BaseModel, frozen=True, extra="forbid"):
    """The fields of a workspace, and the server's URL if that is not NSJUDGE_URL."""

    url: str | None = None
    image: str | None = None
    environment: str | None = None
    snapshot: str | None = None
    memory_mb: int | None = None
    disk_mb: int | None = None
    egress: bool = True


def _os_error(number: int, file: str) -> OSError:
    return OSError(number, os.strerror(number), file)


@contextlib.contextmanager
def _as_os_errors(file: str) -> Iterator[None]:
    try:
        yield
    except NotFound as error:
        if error.code != "file_not_found":
            raise
        raise _os_error(errno.ENOENT, file) from None
    except InvalidInput as error:
        if isinstance(error, Conflict) or error.code == "invalid_file_name":
            raise PermissionError(errno.EACCES, error.message, file) from None
        raise


@sandboxenv(name="nsjudge")
class NsjudgeSandbox(SandboxEnvironment):  # type: ignore[misc]
    def __init__(self, machine: Machine) -> None:
        super().__init__()
        self._machine = machine

    @classmethod
    def config_deserialize(cls, config: dict[str, Any]) -> NsjudgeConfig:
        return NsjudgeConfig(**config)

    @classmethod
    def default_concurrency(cls) -> int:
        """Within the usual max_workspaces_per_key."""
        return 16

    @classmethod
    async def sample_init(
        cls, task_name: str, config: NsjudgeConfig | str | None, metadata: dict[str, str]
    ) -> dict[str, "NsjudgeSandbox"]:
        """A config that is text is the name of an image."""
        if isinstance(config, str) and os.path.isfile(config):
            raise InvalidInput(
                f"{config} is not read: add its image with `nsjudge images`, and name that"
            )
        fields = (
            config if isinstance(config, NsjudgeConfig) else NsjudgeConfig(image=config)
        ).model_dump()
        return {"default": cls(await Machine.create(**fields, metadata={"task": task_name[:1000]}))}

    @classmethod
    async def sample_cleanup(
        cls, task_name: str, config: object, environments: dict[str, Any], interrupted: bool
    ) -> None:
        for environment in environments.values():
            await environment.as_type(cls)._machine.destroy()

    def _check_user(self, user: str | None) -> None:
        if not self._machine.is_user(user):
            raise SandboxUserUnsupportedError(f"a workspace has one user, and it is not {user!r}")

    async def exec(
        self,
        cmd: list[str],
        input: str | bytes | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        user: str | None = None,
        timeout: int | None = None,
        timeout_retry: bool = True,
        concurrency: bool = True,
    ) -> Any:
        self._check_user(user)
        try:
            ran = await self._machine.run(
                cmd,
                stdin=input.encode() if isinstance(input, str) else input or b"",
                cwd=cwd,
                env=env,
                timeout_seconds=timeout,
                keep_characters=SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE,
            )
        except InvalidInput as error:
            if error.code != "not_a_folder":
                raise
            return ExecResult(False, _NOT_EXECUTABLE, "", error.message)
        if ran.timed_out:
            raise TimeoutError(f"the command ran for more than {timeout} s")
        if (ran.status, ran.stderr) == (
            _NOT_EXECUTABLE,
            f"{cmd[0]}: {os.strerror(errno.EACCES)}\n",
        ):
            raise _os_error(errno.EACCES, cmd[0])
        return ExecResult(ran.status == 0, ran.status, ran.stdout, ran.stderr)

    async def _regular(self, file: str) -> FileInfo:
        with _as_os_errors(file):
            found = await self._machine.files.describe(self._machine.absolute(file))
        if found.type == "folder":
            raise _os_error(errno.EISDIR, file)
        return found

    async def write_file(
        self, file: str, contents: str | bytes, *, user: str | None = None
    ) -> None:
        self._check_user(user)
        with contextlib.suppress(FileNotFoundError):
            # The API would replace a read-only file, which only root may expect.
            is_writable = int((await self._regular(file)).mode, 8) & 0o200
            if not (is_writable or self._machine.is_user("root")):
                raise _os_error(errno.EACCES, file)
        with _as_os_errors(file):
            await self._machine.files.write(self._machine.absolute(file), contents)

    async def read_file(
        self, file: str, text: bool = True, *, user: str | None = None
    ) -> str | bytes:
        self._check_user(user)
        most_bytes, content = SandboxEnvironmentLimits.MAX_READ_FILE_SIZE, b""
        if (size_bytes := (await self._regular(file)).size_bytes) <= most_bytes:
            with _as_os_errors(file):
                content = await self._machine.files.read(self._machine.absolute(file))
        if max(size_bytes, len(content)) > most_bytes:
            raise OutputLimitExceededError(SandboxEnvironmentLimits.MAX_READ_FILE_SIZE_STR, None)
        return content.decode() if text else content
