import json
import os
import textwrap

import pytest
import yaml

from nsjudge.judging import Judge
from nsjudge.settings import load_settings
from tests.support import cli


class Operator:
    """Someone with folders of their own: for language files, toolchains, the cache and programs."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.bin = folder, folder / "tools/bin"
        self.languages, self.toolchains = folder / "languages", folder / "toolchains"
        self.bin.mkdir(parents=True)
        self.languages.mkdir()
        monkeypatch.setenv("NSJUDGE_LANGUAGES_DIR", str(self.languages))
        monkeypatch.setenv("NSJUDGE_TOOLCHAINS_DIR", str(self.toolchains))
        monkeypatch.setenv("PATH", f"{self.bin}:{os.environ['PATH']}")

    def write(self, name, text):
        (self.languages / f"{name}.yaml").write_text(textwrap.dedent(text))

    def define(self, name="parrot", **changes):
        """A language whose tool is a shell, under the name `parrot`."""
        definition = {
            "title": "Parrot",
            "extensions": [".parrot"],
            "source_file": "main.parrot",
            "tools": {"parrot": {"names": ["parrot"]}},
            "version": {"ask": ["{parrot}", "--version"]},
            "run": {"command": ["{parrot}", "{entry}"], "mounts": {"/bin": "sh", "/usr/bin": "sh"}},
            "self_test": {"source": "cat"},
        }
        self.write(name, yaml.safe_dump(definition | changes))

    def program(self, name, script):
        (self.bin / name).write_text(f"#!/bin/sh\n{textwrap.dedent(script)}\n")
        (self.bin / name).chmod(0o755)

    def add_tool(self, version="1.0"):
        self.program("parrot", f'[ "$1" = --version ] && echo {version} || exec /bin/sh "$@"')

    def judge(self, **settings):
        return Judge(load_settings(**settings))

    def json(self, *arguments, status=0, **options):
        done = cli("languages", *arguments, "--json", **options)
        assert done.returncode == status, done.stdout + done.stderr
        return json.loads(done.stdout)


@pytest.fixture
def operator(tmp_path, monkeypatch):
    return Operator(tmp_path, monkeypatch)
