"""Finds a language's tools on this host, and works out the jails that they need."""

import os
import re
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from nsjudge import diskcache
from nsjudge.sandbox import PROGRAM, WORK, Mount, Profile, seccomp
from nsjudge.sandbox.config import BINARIES, JAILS, show
from nsjudge.settings import Settings
from nsjudge.toolchains.catalog import Choice
from nsjudge.toolchains.definition import (
    LIBRARIES,
    SUPPORT,
    VERBATIM_KEYS,
    Definition,
    Question,
    Step,
    Tool,
    Values,
    fill,
    fill_command,
    placeholders,
)
from nsjudge.toolchains.toolchain import NOT_INSTALLED, Toolchain, Unusable

HARNESSES = JAILS / "harness"
BUILT_IN_VALUES = {"program": PROGRAM, "work": WORK, "support": SUPPORT, "libraries": LIBRARIES}
_ASK_SECONDS = 120
_COMPILER_MOUNTS = ("/bin", "/usr/bin", "/usr/libexec", "/usr/include", "/etc/alternatives")
_COMPILER_SCRATCH_MB = 2048
# The same locale and time zone, whatever the host uses.
_BASE_ENV = {"LANG": "C.UTF-8", "LC_ALL": "C.UTF-8", "TZ": "UTC", "HOME": "/tmp"}


def support_files(definition: Definition) -> dict[str, Path]:
    files = {Path(name).name: HARNESSES / name for name in definition.support}
    return files | ({"librunner.so": BINARIES / "librunner.so"} if definition.run.host else {})


def syscall_actions(step: Step) -> dict[str, str]:
    return {n: "allow" if isinstance(s, str) else s.action for n, s in step.syscalls.items()}


class Discovery:
    """The tools, values and version of one language. These need no jail and no libraries."""

    def __init__(self, choice: Choice, definition: Definition, settings: Settings) -> None:
        self._choice, self._definition, self._settings = choice, definition, settings
        self._watched: list[str] = []
        self.tools = {name: self._locate(tool) for name, tool in definition.tools.items()}
        self.values: dict[str, str | list[str]] = {**BUILT_IN_VALUES, **self.tools}
        self.values |= {f"{name}_prefix": _prefix(path) for name, path in self.tools.items()}
        for name, value in definition.variables.items():
            if isinstance(value, Question):
                answer = self._answer(value)
                self.values[name] = answer.splitlines() if value.lines else answer
            elif isinstance(value, str):
                self.values[name] = fill(value, self.values)
            else:
                self.values[name] = fill_command(value, self.values)
        self.version = self._answer(definition.version)

    @property
    def libraries_folder(self) -> Path | None:
        """Libraries may be built for one version, so each version has its own."""
        if not self._definition.packages:
            return None
        key = diskcache.key_of([self._definition.packages, self.version.split(".")[:2]])
        return (
            self._settings.toolchains_path
            / "environments"
            / f"{self._choice.environment}-{key[:12]}"
        )

    def _locate(self, tool: Tool) -> str:
        for name in tool.names:
            for folder in [""] if os.path.isabs(name) else os.get_exec_path():
                found = os.path.join(folder, name)
                if not (
                    os.path.isabs(found) and os.path.isfile(found) and os.access(found, os.X_OK)
                ):
                    continue
                try:
                    told = _output([found, *tool.ask]) if tool.ask else found
                except Unusable:  # a version manager's stand-in for something that it lacks
                    continue
                real = os.path.realpath(os.path.join(told, tool.within))
                self._watched += [found, real]
                # Some tools are one program that acts on the name that it is called by.
                beside = _prefix(os.path.join(os.path.realpath(folder), name)) == _prefix(real)
                keeps_name = beside and not tool.ask and not os.path.isabs(name)
                return os.path.join(os.path.realpath(folder), name) if keeps_name else real
        packages = " ".join(self._definition.install.get("apt", ()))
        hint = f"; on Debian and Ubuntu it is in {packages}" if packages else ""
        raise Unusable(f"{' or '.join(tool.names)} was not found{hint}", NOT_INSTALLED)

    def _answer(self, question: Question) -> str:
        command = fill_command(question.ask, self.values)
        output = _output(command)
        if question.pattern is None:
            return output
        if not (match := re.search(question.pattern, output)):
            raise Unusable(f"{' '.join(command)} printed {output[:200]!r}, not {question.pattern}")
        return match[1] if match.groups() else match[0]

    def toolchain(self) -> Toolchain:
        libraries = self.libraries_folder
        if libraries is not None and not libraries.is_dir():
            raise Unusable(
                f"its libraries are not installed: run `nsjudge languages install {self._choice}`",
                NOT_INSTALLED,
            )
        document = _filled(msgspec.to_builtins(self._definition), self.values)
        for step in filter(None, [document.get("compile"), document["run"]]):
            step["env"] = {"PATH": self._search_path(), **_BASE_ENV, **step.get("env", {})}
        definition = msgspec.convert(document, Definition)
        stamps = {
            p: diskcache.stamp(p) for p in (*self._watched, *map(str, filter(None, [libraries])))
        }
        support = [
            (name, diskcache.key_of(path.read_bytes()))
            for name, path in support_files(definition).items()
        ]
        tools = [diskcache.stamp(os.path.realpath(path)) for path in self.tools.values()]
        made_from = [definition.prepare, support, tools, self.version, str(libraries)]
        folder = (self._settings.cache_path / "prepared").resolve() / diskcache.key_of(made_from)[
            :24
        ]
        shared = [Mount("bind", SUPPORT, str(folder))]
        shared += [Mount("bind", LIBRARIES, str(libraries))] if libraries else []
        # Without a compiler, the jail that prepares needs what the interpreter needs.
        building: Step = definition.compile or definition.run
        run_tools = [self.tools[name] for name in self._tools_that_run()]
        return Toolchain(
            version=self.version,
            definition=definition,
            compile_profile=msgspec.structs.replace(
                _profile(
                    building, self.tools.values(), _COMPILER_MOUNTS, shared, _COMPILER_SCRATCH_MB
                ),
                scratch_files=65_536,
            ),
            run_profile=msgspec.structs.replace(
                _profile(definition.run, run_tools, (), shared, self._settings.scratch_mb),
                host_command=tuple(definition.run.host),
                host_variables=tuple(
                    f"{k}={v}" for k, v in definition.run.env.items() if definition.run.host
                ),
            ),
            support_folder=str(folder),
            fingerprint=diskcache.key_of(
                [made_from, definition.compile, stamps.get(str(libraries))]
            ),
            stamps=stamps,
        )

    def _search_path(self) -> str:
        folders = [*map(os.path.dirname, self.tools.values()), "/usr/bin", "/bin"]
        return ":".join(dict.fromkeys(folders))

    def _tools_that_run(self) -> set[str]:
        """A compiled program's jail does not show the compiler."""
        definition = self._definition
        if definition.compile is None:
            return set(self.tools)
        return placeholders([*definition.run.command, *definition.run.host]) & set(self.tools)


def _output(command: list[str]) -> str:
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_ASK_SECONDS,
            cwd="/",
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Unusable(f"{' '.join(command)}: {error}") from None
    output = (done.stdout.strip() or done.stderr.strip()).decode(errors="replace")
    if done.returncode != 0:
        raise Unusable(f"{' '.join(command)} failed: {output[-300:]}")
    return output


def _filled(value: Any, values: Values) -> Any:
    if isinstance(value, str):
        return fill(value, values)
    if isinstance(value, dict):
        return {
            fill(key, values): item if key in VERBATIM_KEYS else _filled(item, values)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        is_command = all(isinstance(item, str) for item in value)
        return fill_command(value, values) if is_command else [_filled(i, values) for i in value]
    return value


def _prefix(tool: str) -> str:
    folder = os.path.dirname(tool)
    return os.path.dirname(folder) if os.path.basename(folder) in ("bin", "sbin") else folder


def _folders_of(tool: str) -> Iterator[str]:
    """A toolchain's own folder, or only the program folders of one that others share."""
    home = os.path.expanduser("~")
    for path in dict.fromkeys([tool, os.path.realpath(tool)]):
        prefix = _prefix(path)
        yield path
        if prefix in ("/", "/usr", "/usr/local", "/opt", home, f"{home}/.local"):
            yield from (os.path.join(prefix, name) for name in ("bin", "lib", "lib64", "libexec"))
        else:
            yield prefix


def _profile(
    step: Step, tools: Iterable[str], extra: Iterable[str], shared: list[Mount], scratch_mb: int
) -> Profile:
    paths = [
        *extra,
        *(path for tool in tools for path in _folders_of(tool)),
        *_matching(step.mounts),
    ]
    return Profile(
        mounts=(*show(paths, _matching(step.hide)), *shared),
        filters=seccomp.build(syscall_actions(step)),
        scratch_mb=scratch_mb,
        whole_proc=step.whole_proc,
    )


def _matching(patterns: Iterable[str]) -> list[str]:
    import glob

    return [
        path
        for pattern in patterns
        for path in (glob.glob(pattern) if "*" in pattern else [pattern])
    ]
