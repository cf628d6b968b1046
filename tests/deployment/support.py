"""The files in config/, and the commands that docs/deployment.md gives."""

import os
import re
import shutil

import pytest

from tests.support import ROOT

CONFIG = ROOT / "config"


def documented(word):
    """The one block of commands that has this word."""
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/deployment.md").read_text(), re.DOTALL)
    (block,) = (each for each in blocks if word in each)
    return block


def require_program(name):
    found = shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")
    return found or pytest.skip(f"needs {name}")
