"""An environment for Harbor. It runs each trial in a workspace of the task's image."""

import asyncio
import tarfile
import tempfile
from pathlib import Path
from typing import Any

from harbor.environments.base import BaseEnvironment, ExecResult
from harbor.environments.capabilities import (
    EnvironmentCapabilities,
    EnvironmentResourceCapabilities,
)

from nsjudge.errors import InvalidInput
from nsjudge.integrations.machine import Machine

_KEEP_CHARACTERS = 16 << 20


class NsjudgeEnvironment(BaseEnvironment):  # type: ignore[misc]
    """The server is the one in NSJUDGE_URL. A task's network is at most its workspace_egress."""

    _machine: Machine | None = None

    @staticmethod
    def type() -> str:
        return "nsjudge"

    @property
    def capabilities(self) -> Any:
        return EnvironmentCapabilities(disable_internet=True)

    @classmethod
    def resource_capabilities(cls) -> Any:
        return EnvironmentResourceCapabilities(memory_limit=True)

    def _validate_definition(self) -> None:
        if any(self.environment_dir.glob("docker-compose.y*ml")):
            raise ValueError("the task has a Compose file, and a workspace is one container")

    @property
    def _running(self) -> Machine:
        if self._machine is None:
            raise RuntimeError("the environment has not been started")
        return self._machine

    async def start(self, force_build: bool) -> None:
        # The same name as `nsjudge grade --format harbor` looks for.
        own_name = f"harbor/{self.environment_dir.resolve().parent.name}"
        try:
            self._machine = await Machine.create(
                None,
                image=self.task_env_config.docker_image or own_name,
                memory_mb=self._effective_memory_mb,
                disk_mb=self._effective_storage_mb,
                egress=not self._network_disabled,
                metadata={"session": self.session_id},
            )
        except InvalidInput as error:
            if error.code == "unknown_image" and not self.task_env_config.docker_image:
                hint = f"Run `nsjudge images build {self.environment_dir} --name {own_name}`"
                error.add_note(hint)  # type: ignore[attr-defined, unused-ignore]
            raise
        if self._network_is_public and not self._machine.info.egress:
            self.logger.warning(
                "The task may use the network, and the server has no workspace_egress"
            )
        for folder in filter(
            None, [self.task_env_config.workdir, *self._mount_targets(writable_only=True)]
        ):
            await self._machine.files.make_folder(folder)
        await self._upload_environment_dir_after_start()

    async def stop(self, delete: bool) -> None:
        if machine := self._machine:
            self._machine = None
            await machine.destroy()

    async def exec(
        self,
        command: str,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        timeout_sec: int | None = None,
        user: str | int | None = None,
    ) -> Any:
        if not self._running.is_user(user := self._resolve_user(user)):
            raise ValueError(f"a workspace's one user is root, so nothing runs as {user!r}")
        ran = await self._running.run(
            ["bash", "-c", command],
            cwd=cwd or self.task_env_config.workdir,
            env=self._merge_env(env),
            timeout_seconds=timeout_sec,
            keep_characters=_KEEP_CHARACTERS,
        )
        if ran.timed_out:  # as Harbor's own environment for Docker says it
            raise RuntimeError(f"Command timed out after {timeout_sec} seconds")
        return ExecResult(stdout=ran.stdout, stderr=ran.stderr, return_code=ran.status)

    async def upload_file(self, source_path: Path | str, target_path: str) -> None:
        mode = f"{Path(source_path).stat().st_mode & 0o777:03o}"
        await self._running.files.write(
            self._running.absolute(target_path), Path(source_path), mode=mode
        )

    async def upload_dir(self, source_dir: Path | str, target_dir: str) -> None:
        await self._running.files.upload_folder(source_dir, self._running.absolute(target_dir))

    async def download_file(self, source_path: str, target_path: Path | str) -> None:
        Path(target_path).parent.mkdir(parents=True, exist_ok=True)
        await self._running.files.download(self._running.absolute(source_path), target_path)

    async def download_dir(self, source_dir: str, target_dir: Path | str) -> None:
        Path(target_dir).mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as folder:
            packed = await self._running.files.pack(
                Path(folder, "files.tar"), self._running.absolute(source_dir)
            )
            await asyncio.to_thread(_unpack, packed, Path(target_dir))


def _unpack(packed: Path, target: Path) -> None:
    """The agent has written these files, and Harbor reads them here, so no link comes along."""
    with tarfile.open(packed) as archive:
        plain = [member for member in archive if member.isreg() or member.isdir()]
        archive.extractall(target, plain, filter="data")
