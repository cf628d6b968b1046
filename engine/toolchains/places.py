"""Where a language's tools are looked for and asked: on this host, or in a jail of an image."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from nsjudge.images import Image
from nsjudge.sandbox import Box, BoxSpec, Capture, Command, Root, RunLimits
from nsjudge.toolchains import paths
from nsjudge.toolchains.definition import Tool
from nsjudge.toolchains.toolchain import NOT_INSTALLED, Unusable

_ASK_SECONDS = 120
_MOST_ANSWER_BYTES = 1 << 20
_ASK_LIMITS = RunLimits(
    cpu_seconds=60,
    wall_seconds=_ASK_SECONDS,
    memory_bytes=1 << 30,
    file_bytes=64 << 20,
    processes=256,
)
_SHELL = "/bin/sh"


class Place(Protocol):
    def candidates(self, tool: Tool) -> list[str]:
        """The programs that may be this tool, best first."""

    def real_path(self, path: str) -> str: ...

    def files_matching(self, pattern: str) -> list[str]:
        """In order of name. A * stands for any part of a name."""

    def output(self, command: list[str], variables: Mapping[str, str]) -> str:
        """Raises Unusable if the command fails."""


def _answer(command: list[str], succeeded: bool, stdout: bytes, stderr: bytes) -> str:
    output = (stdout.strip() or stderr.strip()).decode(errors="replace")
    if not succeeded:
        raise Unusable(f"{' '.join(command)} failed: {output[-300:]}")
    return output


class ThisHost:
    """`conda` is the folder that nsjudge installed for the language, if any."""

    def __init__(self, conda: Path | None) -> None:
        self._conda = conda

    def candidates(self, tool: Tool) -> list[str]:
        return paths.candidates(tool, self._conda)

    def real_path(self, path: str) -> str:
        return os.path.realpath(path)

    def files_matching(self, pattern: str) -> list[str]:
        return list(filter(os.path.isfile, paths.matching([pattern])))

    def output(self, command: list[str], variables: Mapping[str, str]) -> str:
        try:
            done = subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_ASK_SECONDS,
                cwd="/",
                env={**os.environ, **variables},
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise Unusable(f"{' '.join(command)}: {error}") from None
        return _answer(command, done.returncode == 0, done.stdout, done.stderr)


class ImageJail:
    """The host never looks at a path of the image. The image's own shell does, in `box`."""

    def __init__(self, image: Image, box: Box) -> None:
        self._image, self._box = image, box

    @staticmethod
    def spec(layers: tuple[str, ...], syscalls: Mapping[str, str]) -> BoxSpec:
        return BoxSpec(
            mounts=(),
            root=Root(layers),
            syscalls=tuple(syscalls.items()),
            scratch_mb=64,
            whole_proc=True,
        )

    def _shell(self, script: str, arguments: list[str], variables: Mapping[str, str]) -> str:
        stdout, stderr = (Capture(_MOST_ANSWER_BYTES, _MOST_ANSWER_BYTES) for _ in range(2))
        given = {**self._image.variables, "HOME": "/tmp", **variables}
        command = Command([_SHELL, "-c", script, "sh", *arguments], given)
        outcome = self._box.run(command, [b"", stdout, stderr], _ASK_LIMITS)
        if outcome.exec_errno:
            cause = os.strerror(outcome.exec_errno)
            raise Unusable(f"its tools are found with {_SHELL}: {cause}", NOT_INSTALLED)
        said = (stream.head(_MOST_ANSWER_BYTES) for stream in (stdout, stderr))
        return _answer(arguments, outcome.is_clean, *said)

    def candidates(self, tool: Tool) -> list[str]:
        folders = [
            folder for folder in self._image.variables["PATH"].split(":") if folder[:1] == "/"
        ]
        names = [name for name in tool.names if name[:1] == "/" or "/" not in name]
        places = [os.path.join(folder, name) for name in names for folder in folders]
        script = 'for path; do if [ -f "$path" ] && [ -x "$path" ]; then echo "$path"; fi; done'
        found = self._shell(script, places, {}).splitlines()
        return [path for path in dict.fromkeys(places) if path in found]

    def real_path(self, path: str) -> str:
        return self._shell('readlink -f "$1" 2>/dev/null || echo "$1"', [path], {})

    def files_matching(self, pattern: str) -> list[str]:
        script = 'IFS=; for path in $1; do if [ -f "$path" ]; then echo "$path"; fi; done'
        return self._shell(script, [pattern], {}).splitlines()

    def output(self, command: list[str], variables: Mapping[str, str]) -> str:
        return self._shell('exec "$@"', command, variables)
