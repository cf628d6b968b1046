"""The keys of a language file. docs/languages.md describes them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from msgspec import Struct, field

# Where the language's helper files and an environment's libraries appear in a jail.
SUPPORT = "/judge"
LIBRARIES = "/libraries"
# Filled in for each submission or run. All others are filled in when the toolchain is found.
LATE_PLACEHOLDERS = frozenset(
    {
        "entry",
        "entry_stem",
        "main_class",
        "sources",
        "flags",
        "suite_files",
        "memory_mb",
        "stack_mb",
        "stack_kb",
    }
)
# These hold source code or patterns, whose braces are their own.
VERBATIM_KEYS = frozenset(
    {"self_test", "files", "template", "wrap", "rewrite_source", "rewrite_code", "title"}
)
_PLACEHOLDER = re.compile(r"(?<!\$)\{([a-z][a-z0-9_]*)\}")

Values = Mapping[str, str | Sequence[str]]


class Section(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Tool(Section, kw_only=True):
    names: list[str]
    # Arguments that make it print its real path, for when it is found behind a version manager.
    ask: list[str] = []
    # The tool's place below that path, if it is a folder that is printed.
    within: str = ""


class Question(Section, kw_only=True):
    """A command that runs on the host, and whose output is the answer."""

    ask: list[str]
    pattern: str | None = None
    lines: bool = False


class Syscall(Section, kw_only=True):
    action: str
    reason: str


class Step(Section, kw_only=True):
    """What a jail needs. Each path and system call maps to the reason for it."""

    env: dict[str, str] = {}
    mounts: dict[str, str] = {}
    hide: dict[str, str] = {}
    syscalls: dict[str, str | Syscall] = {}
    whole_proc: bool = False


class StepLimits(Section, kw_only=True):
    cpu_seconds: float = 30
    memory_mb: int = 1024
    output_mb: int = 128
    processes: int = 128


class Compile(Step, kw_only=True):
    commands: list[list[str]]
    outputs: list[str]
    # The outputs are put in each run's working folder, in place of the submitted files.
    outputs_in_work: bool = False
    limits: StepLimits = field(default_factory=StepLimits)
    flags: list[str] = []


class Execute(Step, kw_only=True):
    command: list[str]
    host: list[str] = []
    memory_allowance_mb: int = 0
    extra_processes: int = 0
    out_of_memory: list[str] = []
    failed_assertion: list[str] = []


class SyntaxCheck(Section, kw_only=True):
    command: list[str]
    when: Literal["first", "on_failure"] = "on_failure"


class Prepare(Section, kw_only=True):
    """Work done once for each toolchain, in a jail. What it makes appears in SUPPORT."""

    files: dict[str, str] = {}
    commands: list[list[str]] = []
    outputs: list[str]
    env: dict[str, str] = {}


class Harness(Section, kw_only=True):
    """A program that is told its test when it starts."""

    command: list[str]
    kinds: list[Literal["call", "code"]]
    has_tuples: bool = True


class CodeTemplate(Section, kw_only=True):
    """How a `code` test is joined to the source, where there is no harness."""

    template: str = "{source}\n{code}\n"
    # Code that does not match `entry_pattern` is only statements, and goes inside `wrap`.
    entry_pattern: str | None = None
    wrap: str = "{code}"
    rewrite_source: dict[str, str] = {}
    rewrite_code: dict[str, str] = {}
    files: dict[str, str] = {}
    flags: list[str] = []
    command: list[str] = []


class Suite(Section, kw_only=True):
    command: list[str]


class SelfTest(Section, kw_only=True):
    source: str
    stdin: str = "héllo wörld ✓\n"
    expected: str = "héllo wörld ✓\n"


class Definition(Section, kw_only=True):
    title: str
    aliases: list[str] = []
    extensions: list[str]
    source_file: str
    naming: Literal["fixed", "java"] = "fixed"
    finds_main_class: bool = False
    converts_crlf: bool = False
    install: dict[str, list[str]] = {}
    packages: dict[Literal["pip", "npm", "maven", "apt"], list[str]] = {}
    tools: dict[str, Tool] = {}
    variables: dict[str, str | list[str] | Question] = {}
    version: Question
    support: list[str] = []
    prepare: dict[str, Prepare] = {}
    compile: Compile | None = None
    syntax_check: SyntaxCheck | None = None
    run: Execute
    harness: Harness | None = None
    code_tests: CodeTemplate | None = None
    suites: dict[str, Suite] = {}
    self_test: SelfTest

    def test_kinds(self) -> list[str]:
        kinds = ["stdin", *(self.harness.kinds if self.harness else ())]
        return kinds + ["code"] * bool(self.code_tests and "code" not in kinds)


def overlay(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Mappings merge, null removes a key, and anything else replaces."""
    merged = dict(base)
    for key, value in changes.items():
        if value is None:
            merged.pop(key, None)
        elif isinstance(value, dict) and isinstance(merged.get(key), dict):
            merged[key] = overlay(merged[key], value)
        else:
            merged[key] = value
    return merged


def placeholders(texts: Iterable[str]) -> set[str]:
    return {name for text in texts for name in _PLACEHOLDER.findall(text)}


def fill(text: str, values: Values) -> str:
    """In one pass, so that a value is never taken for a placeholder. Unknown names stay."""

    def value_of(match: re.Match[str]) -> str:
        value = values.get(match[1], match[0])
        return value if isinstance(value, str) else " ".join(value)

    return _PLACEHOLDER.sub(value_of, text) if "{" in text else text


def fill_command(command: Iterable[str], values: Values) -> list[str]:
    """An argument that is just the name of a list becomes that list's items."""
    filled: list[str] = []
    for argument in command:
        value = values.get(argument[1:-1]) if argument[:1] + argument[-1:] == "{}" else None
        filled += [fill(argument, values)] if value is None or isinstance(value, str) else value
    return filled
