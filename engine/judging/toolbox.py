"""Gets toolchains ready: finds them, prepares them, proves them, and remembers that."""

import contextlib
import os
import shutil
import stat
import threading
import time
from collections.abc import Callable
from pathlib import Path

import msgspec

from nsjudge import diskcache, locks
from nsjudge.judging.bench import Bench, place
from nsjudge.judging.build import matching_entries, run_steps
from nsjudge.records import LanguageInfo, data
from nsjudge.sandbox import Command, Sandbox
from nsjudge.sandbox.config import BINARIES, JAILS
from nsjudge.settings import Settings
from nsjudge.toolchains import Catalog, Choice, Toolchain, Unusable
from nsjudge.toolchains.definition import SUPPORT, Prepare, StepLimits
from nsjudge.version import VERSION

_PREPARE_LIMITS = StepLimits(cpu_seconds=1800, memory_mb=4096, output_mb=1024, processes=512)
_UNUSED_SECONDS = 14 * 86_400
_RETRY_SECONDS = 10


class Toolbox:
    """`prove` runs a toolchain's self-test, and raises Unusable if it fails."""

    def __init__(
        self, settings: Settings, sandbox: Sandbox, prove: Callable[[Choice, Toolchain], None]
    ) -> None:
        self.catalog = Catalog(settings)
        self._settings, self._sandbox, self._prove = settings, sandbox, prove
        self._folder = settings.cache_path / "languages"
        self._ready: dict[Choice, Toolchain] = {}
        self._failed: dict[Choice, tuple[Unusable, float]] = {}
        self._lock = threading.RLock()
        # Called before the slow part, so that a person can be told what the wait is for.
        self.on_prepare: Callable[[Choice], None] = lambda choice: None

    def get(self, choice: Choice, *, retest: bool = False) -> Toolchain:
        if not retest and (toolchain := self._ready.get(choice)):
            return toolchain
        with self._lock:
            failure, since = self._failed.get(choice, (None, 0.0))
            if retest or failure is None or time.monotonic() - since > _RETRY_SECONDS:
                try:
                    self._ready[choice] = self._make_ready(choice, retest)
                    self._failed.pop(choice, None)
                    return self._ready[choice]
                except Unusable as error:
                    self._ready.pop(choice, None)
                    failure, _ = self._failed[choice] = error, time.monotonic()
        reason = failure.message
        raise Unusable(f"{choice} is not available: {reason}", failure.code, {"language": [reason]})

    def describe(self, language: str, *, retest: bool = False) -> LanguageInfo:
        info = self.catalog.describe(language)
        try:
            info.version, info.available = self.get(Choice(language), retest=retest).version, True
        except Unusable as error:
            info.reason = error.fields["language"][0]
            return info
        for environment in self.catalog.environments(language):
            if self._may_be_installed(environment):
                with contextlib.suppress(Unusable):
                    self.get(Choice(language, environment), retest=retest)
                    info.environments.append(environment)
        return info

    def _may_be_installed(self, environment: str) -> bool:
        folder = self._settings.toolchains_path / "environments"
        return any(folder.glob(f"{environment}-*"))

    def refresh(self) -> None:
        """Forgets what has changed on the host, so that it is found and tested again."""
        with self._lock:
            self.catalog.refresh()
            names = self.catalog.names()
            self._ready = {
                choice: toolchain
                for choice, toolchain in self._ready.items()
                if choice.language in names and self._remembered(choice) == toolchain
            }

    def _memo(self, choice: Choice) -> Path:
        ours = (BINARIES / "runner", JAILS / "seccomp.yaml", JAILS / "base.cfg", Path(__file__))
        definition = self.catalog.document(choice)
        harnesses = (JAILS / "harness" / name for name in definition.get("support", ()))
        settings = self._settings
        depends_on: list[object] = [
            VERSION,
            definition,
            os.environ.get("PATH"),
            str(settings.toolchains_path),
        ]
        depends_on += [
            settings.scratch_mb,
            os.geteuid(),
            [*map(diskcache.stamp, (*ours, *harnesses))],
        ]
        return self._folder / f"{choice}-{diskcache.key_of(depends_on)[:24]}"

    def _remembered(self, choice: Choice) -> Toolchain | None:
        try:
            memo = self._memo(choice)
            toolchain = msgspec.msgpack.decode(memo.read_bytes(), type=Toolchain)
            if not toolchain.is_current():
                return None
            for path in (memo, toolchain.support_folder):  # What is in use is not pruned.
                os.utime(path)
        except (OSError, KeyError, msgspec.DecodeError):
            return None
        return toolchain

    def _make_ready(self, choice: Choice, retest: bool) -> Toolchain:
        if not retest and (toolchain := self._remembered(choice)):
            return toolchain
        from nsjudge.toolchains.discovery import Discovery

        toolchain = Discovery(choice, self.catalog.definition(choice), self._settings).toolchain()
        self._folder.mkdir(0o700, parents=True, exist_ok=True)
        support = Path(toolchain.support_folder)
        with locks.holding(self._folder / ".lock", int(support.name[:15], 16)):
            if not retest and (proved := self._remembered(choice)):  # by another worker, meanwhile
                return proved
            if not support.is_dir():
                self.on_prepare(choice)
                self._prepare(toolchain, support)
            memo = self._memo(choice)
            memo.unlink(missing_ok=True)
            self._prove(choice, toolchain)
            diskcache.write_atomically(memo, msgspec.msgpack.encode(toolchain))
        return toolchain

    def _prepare(self, toolchain: Toolchain, support: Path) -> None:
        from nsjudge.toolchains.discovery import support_files

        support.parent.mkdir(0o700, parents=True, exist_ok=True)
        _prune(self._folder, support.parent)
        partial = support.with_suffix(".partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        partial.chmod(0o755)
        for name, path in support_files(toolchain.definition).items():
            place(partial, name, path)
        for name, step in toolchain.definition.prepare.items():
            with Bench(self._sandbox) as bench:
                _run_preparation(bench, toolchain, name, step, partial)
        partial.rename(support)


def _run_preparation(
    bench: Bench, toolchain: Toolchain, name: str, step: Prepare, folder: Path
) -> None:
    """Each step sees in SUPPORT what the earlier ones made."""
    profile = toolchain.compile_profile
    mounts = [
        msgspec.structs.replace(m, source=str(folder)) if m.target == SUPPORT else m
        for m in profile.mounts
    ]
    jail = bench.jail("compiler", msgspec.structs.replace(profile, mounts=tuple(mounts)), {})
    for path, text in step.files.items():
        jail.put(path, text.encode())
    variables = (toolchain.definition.compile or toolchain.definition.run).env | step.env
    commands = [Command(command, variables) for command in step.commands]
    report = run_steps(bench, jail, commands, _PREPARE_LIMITS)[0] if commands else None
    if report and not report.ok:
        raise Unusable(f"preparing its {name} failed: {report.output.strip()[-1000:]}")
    for path, status in matching_entries(jail, step.outputs):
        if stat.S_ISDIR(status.st_mode):
            (folder / path).mkdir(parents=True, exist_ok=True)
            (folder / path).chmod(0o755)
            continue
        with open(jail.open(path), "rb") as file:
            place(folder, path, iter(lambda: file.read(16 * data.CHUNK_BYTES), b""))


def _prune(*folders: Path) -> None:
    for path in (path for folder in folders for path in folder.iterdir()):
        with contextlib.suppress(OSError):
            if time.time() - path.stat().st_mtime > _UNUSED_SECONDS and path.name != ".lock":
                shutil.rmtree(path) if path.is_dir() else path.unlink()
