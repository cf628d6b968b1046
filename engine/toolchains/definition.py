"""The keys of a language file. docs/languages.md describes them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Struct, field

# Where the language's helper files and an environment's libraries appear in a jail.
SUPPORT = "/judge"
LIBRARIES = "/libraries"
# Filled in for each submission or run. All others are filled in when the toolchain is found.
LATE_PLACEHOLDERS = frozenset(
    {
        "entry",
        "entry_stem",
        "entry_base",
        "entry_folder",
        "script_folder",
        "main_class",
        "sources",
        "other_sources",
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
    | {"recognised_by", "entry_recognised_by", "types", "method", "declaration", "parameter"}
)
_PLACEHOLDER = re.compile(r"(?<!\$)\{([a-z][a-z0-9_]*)(:hex)?\}")

Values = Mapping[str, str | Sequence[str]]
Size = Annotated[int, Meta(ge=1, le=1 << 20)]
Allowance = Annotated[int, Meta(ge=0, le=1 << 20)]
# A command or a list of names, which cannot be empty.
Words = Annotated[list[str], Meta(min_length=1)]


class Section(Struct, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Install(Section, kw_only=True):
    """The tools come from `apt` or else `conda`. The makers' own packages go in {installed}."""

    apt: list[str] = []
    conda: list[str] = []
    pip: list[str] = []
    npm: list[str] = []
    maven: list[str] = []
    # The size of the makers' own packages, which cannot be asked for beforehand.
    download_mb: int = 0

    def from_registries(self) -> dict[str, list[str]]:
        listed = {"pip": self.pip, "npm": self.npm, "maven": self.maven}
        return {source: names for source, names in listed.items() if names}


class Tool(Section, kw_only=True):
    names: Words
    # Arguments that make it print its real path, for when it is found behind a version manager.
    ask: list[str] = []
    # The tool's place below that path, if it is a folder that is printed. It may hold a *.
    within: str = ""
    # What to call it when it is missing, if not by its names.
    title: str = ""


class Probe(Section, kw_only=True):
    """A command that runs on the host or in the image, and whose output is the answer."""

    ask: Words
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
    cpu_seconds: Annotated[float, Meta(gt=0, le=86_400)] = 30
    memory_mb: Size = 1024
    output_mb: Size = 128
    processes: Size = 128


class FlagEffect(Section, kw_only=True):
    """What else must change in the compiler's commands when a submission passes some flag."""

    adds: list[str] = []
    removes: list[str] = []


class Compile(Step, kw_only=True):
    commands: Annotated[list[Words], Meta(min_length=1)]
    outputs: list[str]
    # The outputs are put in each run's working folder, in place of the submitted files.
    outputs_in_work: bool = False
    limits: StepLimits = field(default_factory=StepLimits)
    flags: list[str] = []
    flag_effects: dict[str, FlagEffect] = {}


class Execute(Step, kw_only=True):
    command: Words
    host: list[str] = []
    preload: list[str] = []
    memory_allowance_mb: Allowance = 0
    extra_processes: Allowance = 0
    counts_fuel: bool = False
    out_of_memory: list[str] = []
    throws_out_of_memory: list[str] = []
    thread_exception: list[str] = []
    failed_assertion: list[str] = []


class SyntaxCheck(Section, kw_only=True):
    command: Words
    when: Literal["first", "on_failure"] = "on_failure"


class Prepare(Section, kw_only=True):
    """Work done once for each toolchain, in a jail. What it makes appears in SUPPORT."""

    files: dict[str, str] = {}
    commands: list[Words] = []
    outputs: list[str]
    env: dict[str, str] = {}


class Harness(Section, kw_only=True):
    """A program that is told its test when it starts."""

    command: Words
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


class Driver(Section, kw_only=True):
    """How the function of a `signature` is called. Paths are below the language files' folder."""

    # For the entry file. `templates` go beside it, and each of `given` if the solution lacks its type.
    template: str = "{source}"
    templates: list[str] = []
    given: list[str] = []
    rewrite_source: dict[str, str] = {}
    # Each implied package, with any one of its members.
    go_imports: dict[str, str] = {}
    flags: list[str] = []
    # For a driver that is built once, by `prepare`, and finds the function by reflection.
    support: list[str] = []
    command: list[str] = []
    check: list[str] = []
    naming: Literal["as_given", "snake_case", "PascalCase"] = "as_given"
    types: dict[str, str] = {}
    method: str = "{function}"
    # These show the submitter what was expected.
    declaration: str
    parameter: str = "{type} {name}"


class Suite(Section, kw_only=True):
    command: Words


class SelfTest(Section, kw_only=True):
    source: str
    stdin: str = "héllo wörld ✓\n"
    expected: str = "héllo wörld ✓\n"


class Definition(Section, kw_only=True):
    title: str
    aliases: list[str] = []
    extensions: list[str]
    recognised_by: str | None = None
    entry_recognised_by: str | None = None
    source_file: str
    naming: Literal["fixed", "java"] = "fixed"
    finds_main_class: bool = False
    converts_crlf: bool = False
    # Where its tools are, if not on the host.
    image: str | None = None
    install: Install = field(default_factory=Install)
    packages: dict[Literal["pip", "npm", "maven", "cargo", "apt", "conda"], list[str]] = {}
    tools: dict[str, Tool] = {}
    variables: dict[str, str | list[str] | Probe] = {}
    version: Probe
    support: list[str] = []
    prepare: dict[str, Prepare] = {}
    compile: Compile | None = None
    syntax_check: SyntaxCheck | None = None
    run: Execute
    harness: Harness | None = None
    code_tests: CodeTemplate | None = None
    driver: Driver | None = None
    suites: dict[str, Suite] = {}
    self_test: SelfTest

    def test_kinds(self) -> list[str]:
        """Returns the kinds of test that the language can run. `Catalog.describe` adds "suite"."""
        kinds = ["stdin", *(self.harness.kinds if self.harness else ())]
        if self.code_tests and "code" not in kinds:
            kinds.append("code")
        if self.driver:
            kinds.append("typed_call")
        return kinds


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
    return {name for text in texts for name, _ in _PLACEHOLDER.findall(text)}


def fill(text: str, values: Values) -> str:
    """In one pass, so that a value is never taken for a placeholder. Unknown names stay."""

    def value_of(match: re.Match[str]) -> str:
        value = values.get(match[1], match[0])
        text = value if isinstance(value, str) else " ".join(value)
        return f"{int(text):x}" if match[2] and text.isdecimal() else text

    return _PLACEHOLDER.sub(value_of, text) if "{" in text else text


def fill_command(command: Iterable[str], values: Values) -> list[str]:
    """An argument that is just the name of a list becomes that list's items."""
    filled: list[str] = []
    for argument in command:
        value = values.get(argument[1:-1]) if argument[:1] + argument[-1:] == "{}" else None
        filled += [fill(argument, values)] if value is None or isinstance(value, str) else value
    return filled


class ToolchainId(NamedTuple):
    """A language, and the set of libraries that it runs with."""

    language: str
    environment: str | None = None

    def __str__(self) -> str:
        return f"{self.language}+{self.environment}" if self.environment else self.language

    @classmethod
    def parse(cls, text: str) -> "ToolchainId":
        language, _, environment = text.partition("+")
        return cls(language, environment or None)
