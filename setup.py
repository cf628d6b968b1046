"""Builds the C programs in jails/runner. Everything else is in setup.cfg."""

import os
import shlex
import subprocess
from pathlib import Path

from setuptools import Extension, find_namespace_packages, setup
from setuptools.command.build_ext import build_ext

FOLDERS = {"engine": "nsjudge"} | {
    name: f"nsjudge.{name}" for name in ("api", "config", "jails", "languages")
}
RUNNER = ["serve.c", "process.c", "files.c", "listing.c", "calls.c", "template.c"]
RUNNER += ["guest.c", "tracing.c", "stack.c", "writing.c", "walking.c"]
PROGRAMS = {
    "runner": [*RUNNER, "main.c"],
    "librunner": RUNNER,
    "launcher": ["launcher.c"],
    "helper": ["helper.c"],
    "relay": ["relay.c", "relay_channels.c", "relay_system.c"],
}
FLAGS = ["-std=gnu11", "-O2", "-s", "-Wall", "-Wextra", "-D_GNU_SOURCE", "-fstack-protector-strong"]


class BuildPrograms(build_ext):
    """Links plain programs and one plain library: none of them may depend on this Python."""

    def get_ext_filename(self, fullname):
        *package, name = fullname.split(".")
        return os.path.join(*package, name + (".so" if name.startswith("lib") else ""))

    def copy_extensions_to_source(self):
        Path("jails/bin").mkdir(exist_ok=True)
        super().copy_extensions_to_source()

    def build_extension(self, ext):
        target = Path(self.get_ext_fullpath(ext.name))
        target.parent.mkdir(parents=True, exist_ok=True)
        command = [*shlex.split(os.environ.get("CC", "cc")), *FLAGS, *ext.sources, "-o", target]
        try:
            if target.suffix == ".so":
                shared = ["-shared", "-fPIC", "-fvisibility=hidden", "-pthread", "-Wl,-z,now"]
                subprocess.run([*command, *shared, "-DHOSTED"], check=True)
            # A static program starts sooner, but not every distribution has a static libc.
            elif subprocess.run([*command, "-static"], check=False).returncode:
                subprocess.run(command, check=True)
        except FileNotFoundError:
            raise SystemExit(f"nsjudge needs a C compiler: {command[0]} was not found") from None


setup(
    packages=[
        package + inner
        for folder, package in FOLDERS.items()
        for inner in ["", *(f".{name}" for name in find_namespace_packages(folder, ["bin"]))]
    ],
    ext_modules=[
        Extension(f"nsjudge.jails.bin.{name}", [f"jails/runner/{file}" for file in files])
        for name, files in PROGRAMS.items()
    ],
    cmdclass={"build_ext": BuildPrograms},
)
