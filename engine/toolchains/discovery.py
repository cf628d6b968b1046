"""Finds a language's tools on this host, and works out the jails that they need."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from nsjudge import diskcache, jails
from nsjudge.sandbox import PROGRAM, WORK, BoxSpec, Mount, show
from nsjudge.sandbox.spec import is_below
from nsjudge.settings import Settings
from nsjudge.toolchains import paths
from nsjudge.toolchains.definition import (
    LIBRARIES,
    SUPPORT,
    VERBATIM_KEYS,
    Definition,
    Probe,
    Step,
    Tool,
    ToolchainId,
    Values,
    fill,
    fill_command,
    placeholders,
)
from nsjudge.toolchains.places import Place, ThisHost
from nsjudge.toolchains.toolchain import NOT_INSTALLED, Toolchain, Unusable

BUILT_IN_VALUES = {"program": PROGRAM, "work": WORK, "support": SUPPORT, "libraries": LIBRARIES}
_COMPILER_MOUNTS = ("/bin", "/usr/bin", "/usr/libexec", "/usr/include")
_TIME_ZONES = "/usr/share/zoneinfo"
# A jail that shows /usr/bin shows these too: programs look for the shell in /bin, and Debian's
# `awk` and `which` are links through /etc/alternatives.
_WAYS_TO_COMMANDS = ("/bin", "/etc/alternatives")
COMPILER_SCRATCH_MB = 2048
COMPILER_SCRATCH_FILES = 65_536
# The same locale and time zone, whatever the host uses.
BASE_ENV = {"LANG": "C.UTF-8", "LC_ALL": "C.UTF-8", "TZ": "UTC", "HOME": "/tmp"}


def support_files(definition: Definition) -> dict[str, Path]:
    files = {path.name: path for path in paths.support_files(definition)}
    return files | (
        {"librunner.so": jails.BINARIES / "librunner.so"} if definition.run.host else {}
    )


def syscall_actions(step: Step) -> dict[str, str]:
    return {n: "allow" if isinstance(s, str) else s.action for n, s in step.syscalls.items()}


class Discovery:
    """The tools, values and version of one language. These need no jail and no libraries."""

    def __init__(
        self,
        toolchain_id: ToolchainId,
        definition: Definition,
        settings: Settings,
        place: Place | None = None,
    ) -> None:
        self._choice, self._definition, self._settings = toolchain_id, definition, settings
        self._conda = paths.installed_conda_folder(definition.install.conda, settings)
        self._place = place or ThisHost(self._conda)
        self._installed = paths.packages_folder(definition.install, settings)
        if self._installed and not self._installed.is_dir():
            raise Unusable(f"it is not installed{self._cure()}", NOT_INSTALLED)
        try:
            self.tools = find_tools(definition, settings, self._place)
        except Unusable as error:
            raise Unusable(error.message + self._cure(), error.code) from None
        self.values: dict[str, str | list[str]] = {**BUILT_IN_VALUES, **self.tools}
        self.values |= {f"{name}_prefix": _prefix(path) for name, path in self.tools.items()}
        self.values |= {"installed": str(self._installed)} if self._installed else {}
        for name, value in definition.variables.items():
            if isinstance(value, Probe):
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
        folder = paths.environments_folder(self._settings)
        return folder / f"{self._choice.environment}-{key[:12]}"

    def _cure(self) -> str:
        install = self._definition.install
        can = install.apt or install.conda or install.from_registries()
        return f": run `nsjudge languages install {self._choice}`" if can else ""

    def _answer(self, probe: Probe) -> str:
        command = fill_command(probe.ask, self.values)
        output = self._place.output(command, {"PATH": self._search_path(), "LC_ALL": "C.UTF-8"})
        if probe.pattern is None:
            return output
        if not (match := re.search(probe.pattern, output)):
            raise Unusable(f"{' '.join(command)} printed {output[:200]!r}, not {probe.pattern}")
        return match[1] if match.groups() else match[0]

    def toolchain(self) -> Toolchain:
        libraries = self.libraries_folder
        if libraries is not None and not libraries.is_dir():
            raise Unusable(
                f"its libraries are not installed: run `nsjudge languages install {self._choice}`",
                NOT_INSTALLED,
            )
        definition = self._filled({"PATH": self._search_path(), **BASE_ENV})
        # Before the profiles are made, so that whatever appears meanwhile counts as a change.
        wanted = {p: paths.matching([p]) for p in _wanted_paths(definition)}
        own = [str(folder) for folder in (self._conda, self._installed) if folder]
        tools = [diskcache.stamp(os.path.realpath(path)) for path in self.tools.values()]
        watched = [os.path.realpath(path) for path in self.tools.values()]
        if libraries:
            watched.append(str(libraries))
        stamps = {path: diskcache.stamp(path) for path in watched}
        support = [
            (name, diskcache.key_of(path.read_bytes()))
            for name, path in support_files(definition).items()
        ]
        # Without a compiler, the jail that prepares needs what the interpreter needs.
        building: Step = definition.compile or definition.run
        recipe = [definition.prepare, building.env]
        # The libraries are in the key only if `prepare` uses them. Otherwise an environment shares
        # what was prepared for its language, such as a precompiled header.
        uses_libraries = LIBRARIES.encode() in msgspec.json.encode(recipe)
        made_from = [recipe, support, tools, own, self.version, uses_libraries and str(libraries)]
        prepared = (self._settings.cache_path / "prepared").resolve()
        folder = prepared / diskcache.key_of(made_from)[:24]
        shared = [Mount("bind", SUPPORT, str(folder))]
        shared += [Mount("bind", LIBRARIES, str(libraries))] if libraries else []
        run_tools = [self.tools[name] for name in self._tools_that_run()]
        return Toolchain(
            version=self.version,
            tools=self.tools,
            definition=definition,
            compile_spec=msgspec.structs.replace(
                _box_spec(
                    building,
                    self.tools.values(),
                    [*_COMPILER_MOUNTS, *own],
                    shared,
                    COMPILER_SCRATCH_MB,
                ),
                scratch_files=COMPILER_SCRATCH_FILES,
            ),
            run_spec=msgspec.structs.replace(
                _box_spec(definition.run, run_tools, own, shared, self._settings.scratch_mb),
                fork_server=tuple(definition.run.host),
                fork_server_variables=tuple(
                    f"{k}={v}" for k, v in definition.run.env.items() if definition.run.host
                ),
            ),
            support_folder=str(folder),
            fingerprint=diskcache.key_of(
                [made_from, definition.compile, stamps.get(str(libraries))]
            ),
            stamps=stamps,
            wanted=wanted,
        )

    def _filled(self, variables: Mapping[str, str]) -> Definition:
        """Returns the definition with the values in it, and with `variables` under each step's own."""
        document = _filled(msgspec.to_builtins(self._definition), self.values)
        for step in filter(None, [document.get("compile"), document["run"]]):
            step["env"] = {**variables, **step.get("env", {})}
        return msgspec.convert(document, Definition)

    def _search_path(self) -> str:
        folders = [*map(os.path.dirname, self.tools.values()), "/usr/bin", "/bin"]
        folders = [f"{self._conda}/bin", *folders] if self._conda else folders
        return ":".join(dict.fromkeys(folders))

    def _tools_that_run(self) -> set[str]:
        """A compiled program's jail does not show the compiler."""
        definition = self._definition
        if definition.compile is None:
            return set(self.tools)
        named = placeholders([*definition.run.command, *definition.run.host]) & set(self.tools)
        # A runtime may be found through another tool, as java is beside javac.
        runtime = fill_command(definition.run.command, self.values)[0]
        return named | {
            name for name, path in self.tools.items() if is_below(runtime, [_prefix(path)])
        }


def find_tools(
    definition: Definition, settings: Settings, place: Place | None = None
) -> dict[str, str]:
    place = place or ThisHost(paths.installed_conda_folder(definition.install.conda, settings))
    return {name: _locate(tool, place) for name, tool in definition.tools.items()}


def _locate(tool: Tool, place: Place) -> str:
    for found in place.candidates(tool):
        if not tool.ask:
            return _by_its_name(found, place)
        try:
            told = os.path.join(place.output([found, *tool.ask], {}), tool.within).rstrip("/")
        except Unusable:  # a version manager's stand-in for something that it lacks
            continue
        if os.path.isabs(told) and "\0" not in told and (files := place.files_matching(told)):
            return place.real_path(files[0])
    raise Unusable(f"{tool.title or ' or '.join(tool.names)} was not found", NOT_INSTALLED)


def _by_its_name(found: str, place: Place) -> str:
    """The real file. But some tools are one program that acts on the name that it is called by."""
    folder, name = os.path.split(found)
    real = place.real_path(found)
    for home in (place.real_path(folder), os.path.dirname(real)):
        named = os.path.join(home, name)
        if _prefix(named) == _prefix(real) and place.real_path(named) == real:
            return named
    return real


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


def _box_spec(
    step: Step, tools: Iterable[str], extra: Iterable[str], shared: list[Mount], scratch_mb: int
) -> BoxSpec:
    shown = [
        *extra,
        *(path for tool in tools for path in _folders_of(tool)),
        *paths.matching(step.mounts),
        _TIME_ZONES,
    ]
    shown += _WAYS_TO_COMMANDS if "/usr/bin" in shown else ()
    return BoxSpec(
        mounts=(*show(shown, paths.matching(step.hide)), *shared),
        syscalls=tuple(syscall_actions(step).items()),
        scratch_mb=scratch_mb,
        whole_proc=step.whole_proc,
    )


def _wanted_paths(definition: Definition) -> list[str]:
    steps = filter(None, [definition.compile, definition.run])
    return [_TIME_ZONES, *(path for step in steps for path in (*step.mounts, *step.hide))]
