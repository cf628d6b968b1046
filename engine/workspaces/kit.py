"""The read-only folder that gives a workspace its helper, its interpreters and a Python with pip.

It is a virtual environment, so the libraries are found whatever PYTHONPATH a command sets.
"""

import functools
import os
import re
import shutil
import subprocess
from pathlib import Path

from nsjudge import diskcache, jails, locks
from nsjudge.errors import SandboxError
from nsjudge.sandbox.streams import write_shared_file
from nsjudge.settings import Settings
from nsjudge.toolchains import Toolchain
from nsjudge.toolchains.definition import LIBRARIES

HARNESS = jails.HARNESSES / "workspace"
# Where it appears in a workspace.
KIT = "/nsjudge"
HELPER = f"{KIT}/helper"
PYTHON = f"{KIT}/bin/python"
# Where pip installs, since the kit is read-only.
USER_BASE = "/tmp/.local"
_FILES = {
    "fonts.conf": "<fontconfig/>\n",  # Without one, the first plot comes with a complaint.
    "gitconfig": "[user]\nname = Workspace\nemail = workspace@localhost\n[include]\npath = /etc/gitconfig\n",
}
# Run by the toolchain's Python, in the new kit: unpacks the pip that came with it, and compiles all.
_FINISH = """
import compileall, glob, os, shutil, sys, sysconfig, zipfile
packages, own = sys.argv[1:]
folders = [sysconfig.get_path("stdlib") + "/ensurepip/_bundled", sysconfig.get_config_var("WHEEL_PKG_DIR")]
for wheel in [w for folder in folders if folder for w in glob.glob(folder + "/pip-*.whl")][:1]:
    zipfile.ZipFile(wheel).extractall(packages)
os.makedirs(packages + "/pip", exist_ok=True)
shutil.copy("nsjudge_pip.py", packages + "/pip/__main__.py")
compileall.compile_dir(".", maxlevels=20, ddir=own, quiet=2)
"""


@functools.cache
def _own_files() -> tuple[dict[str, bytes], str]:
    """Returns the files that every kit has, and a hash of them and of how a kit is made."""
    own = {path.name: path.read_bytes() for path in HARNESS.glob("nsjudge_*.[pj][ys]")}
    own |= {name: text.encode() for name, text in _FILES.items()}
    own["helper"] = (jails.BINARIES / "helper").read_bytes()
    return own, diskcache.key_of([sorted(own.items()), Path(__file__).read_bytes()])


def kit_folder(python: Toolchain | None, settings: Settings) -> Path:
    """Returns the kit's folder on the host, and makes it the first time. An image's has no Python."""
    own, made_from = _own_files()
    key = diskcache.key_of([made_from, python and [python.fingerprint, python.definition.run.env]])
    folder = (settings.cache_path / "prepared").resolve() / f"workspace-{key[:24]}"
    folder.parent.mkdir(0o700, parents=True, exist_ok=True)
    with locks.holding(folder.with_name(".lock"), int(key[:15], 16)):
        if not folder.is_dir():
            partial = folder.with_suffix(".partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            partial.chmod(0o755)
            for name, content in own.items():
                write_shared_file(partial, name, content)
            if python:
                _add_python(partial, python)
            partial.rename(folder)
    return folder


def _add_python(folder: Path, python: Toolchain) -> None:
    program, version = python.definition.run.command[0], ".".join(python.version.split(".")[:2])
    packages = f"lib/python{version}/site-packages"
    libraries = python.definition.run.env.get("PYTHONPATH", "").split(":")
    # What pip installs comes before the environment's own, also in an interpreter that started earlier.
    paths = [f"import sys; sys.path.append('{USER_BASE}/{packages}')", *filter(None, libraries)]
    lines = [*paths, KIT, "import nsjudge_streams; nsjudge_streams.finish_short_writes()"]
    files = {
        "pyvenv.cfg": f"home = {os.path.dirname(program)}\ninclude-system-site-packages = true\n",
        f"{packages}/nsjudge.pth": "".join(f"{line}\n" for line in lines),
        **dict.fromkeys(["bin/pip", "bin/pip3"], f'#!/bin/sh\nexec {PYTHON} -m pip "$@"\n'),
    }
    for name, text in (_commands_of_libraries(python) | files).items():
        write_shared_file(folder, name, text.encode())
    for name in ("python", "python3", f"python{version}"):
        (folder / "bin" / name).symlink_to(program)
    command = [program, "-I", "-c", _FINISH, packages, KIT]
    done = subprocess.run(command, cwd=folder, umask=0o022, capture_output=True, check=False)
    if done.returncode:
        raise SandboxError(f"preparing Python for workspaces failed: {done.stderr[-500:]!r}")


def _commands_of_libraries(python: Toolchain) -> dict[str, str]:
    """Such as pytest. As installed, they would start a Python that does not have the libraries."""
    commands = {}
    for mount in python.run_spec.mounts:
        for path in Path(mount.source).glob("bin/*") if mount.target == LIBRARIES else ():
            text = path.read_text(errors="replace") if path.is_file() else ""
            if first_lines := re.match(r"#!.*python.*|#!/bin/sh\n'''exec'.*\n' '''", text):
                commands[f"bin/{path.name}"] = f"#!{PYTHON}{text[first_lines.end() :]}"
    return commands
