"""Finds the mistakes in a language file when it is read, and names their keys."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec

from nsjudge import jails, languages
from nsjudge.errors import InvalidInput
from nsjudge.images.image import is_name
from nsjudge.records.rules import check_file_name, check_file_names
from nsjudge.sandbox import syscalls
from nsjudge.toolchains.definition import (
    LATE_PLACEHOLDERS,
    VERBATIM_KEYS,
    Definition,
    Probe,
    overlay,
    placeholders,
)
from nsjudge.toolchains.discovery import BUILT_IN_VALUES, syscall_actions


def check_definition(document: dict[str, Any]) -> None:
    try:
        definition = msgspec.convert(document, Definition)
    except msgspec.ValidationError as error:
        raise InvalidInput(_with_its_key(str(error), document)) from None
    check_file_name(definition.source_file, "source_file")
    _check_paths(definition)
    _check_placeholders(definition, document)
    _check_patterns(definition)
    _check_needs(definition)


def _check_placeholders(definition: Definition, document: dict[str, Any]) -> None:
    known = {*BUILT_IN_VALUES, *LATE_PLACEHOLDERS, *definition.variables}
    known |= {"installed"} if definition.install.from_registries() else set()
    known |= {name + suffix for name in definition.tools for suffix in ("", "_prefix")}
    for key, text in _texts(document, ""):
        if unknown := sorted(placeholders([text]) - known):
            raise InvalidInput(f"{key}: there is no placeholder {{{unknown[0]}}}")


def _check_patterns(definition: Definition) -> None:
    for key, pattern in _patterns(definition):
        try:
            re.compile(pattern)
        except re.error as error:
            raise InvalidInput(f"{key}: {pattern!r} is not a regular expression: {error}") from None
    rewrites = []
    if code := definition.code_tests:
        rewrites += [("code_tests", code.rewrite_source), ("code_tests", code.rewrite_code)]
    if definition.driver:
        rewrites.append(("driver", definition.driver.rewrite_source))
    for key, replacements in rewrites:
        for pattern, replacement in replacements.items():
            try:
                re.sub(pattern, replacement, "")
            except (re.error, IndexError) as error:
                raise InvalidInput(f"{key}: the replacement {replacement!r}: {error}") from None


def _check_needs(definition: Definition) -> None:
    """Checks the system calls, files and packages that the language asks for."""
    for key, step in (("compile", definition.compile), ("run", definition.run)):
        try:
            if step is not None and step.syscalls:
                syscalls.policy(syscall_actions(step))
        except InvalidInput as error:
            raise InvalidInput(f"{key}.{error}") from None
    for name, preparation in definition.prepare.items():
        check_file_names(preparation.files, f"prepare.{name}.files")
    if "pip" in definition.packages and "python" not in definition.tools:
        raise InvalidInput("packages.pip: these are installed for a tool named python")
    if "cargo" in definition.packages and not definition.tools.keys() >= {"cargo", "rustc"}:
        raise InvalidInput("packages.cargo: these are installed with tools named cargo and rustc")
    if definition.image is not None and not is_name(definition.image):
        raise InvalidInput(f"image: {definition.image!r} is no image's name")
    _check_support(definition)


def _check_support(definition: Definition) -> None:
    for name in definition.support:
        if not (jails.HARNESSES / name).is_file():
            raise InvalidInput(f"support: nsjudge has no helper file {name!r}")
    for name in definition.driver.support if definition.driver else ():
        if not (languages.FOLDER / name).is_file():
            raise InvalidInput(f"driver.support: nsjudge has no file {name!r}")


def _check_paths(definition: Definition) -> None:
    """These mistakes would otherwise just match nothing."""
    for extension in definition.extensions:
        if not extension.startswith("."):
            raise InvalidInput(f"extensions: {extension!r} must start with a dot")
    for key, step in (("compile", definition.compile), ("run", definition.run)):
        for name, paths in (("mounts", step.mounts), ("hide", step.hide)) if step else ():
            for path in paths:
                if not path.startswith(("/", "{")):
                    raise InvalidInput(f"{key}.{name}: {path!r} must start with / or a placeholder")


def _with_its_key(problem: str, document: dict[str, Any]) -> str:
    """msgspec writes [...] for a key of the operator's choosing, so each is tried alone."""
    problem = problem.replace("`$.", "`")
    if not (match := re.search(r"`([\w.]+)\[\.\.\.\]", problem)):
        return problem
    path, section = match[1].split("."), document
    for key in path:
        section = section[key]
    for name in section:
        changes: dict[str, Any] = {other: None for other in section if other != name}
        for key in reversed(path):
            changes = {key: changes}
        try:
            msgspec.convert(overlay(document, changes), Definition)
        except msgspec.ValidationError as error:
            if str(error).replace("`$.", "`") == problem:
                return problem.replace("[...]", f".{name}", 1)
    return problem


def _texts(value: Any, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item, key)
    elif isinstance(value, dict):
        for name, item in value.items():
            if name not in VERBATIM_KEYS:
                yield key, str(name)
                yield from _texts(item, f"{key}.{name}".lstrip("."))


def _patterns(definition: Definition) -> Iterator[tuple[str, str]]:
    groups = {
        "entry_recognised_by": [definition.entry_recognised_by or ""],
        "recognised_by": [definition.recognised_by or ""],
        "run.out_of_memory": definition.run.out_of_memory,
        "run.throws_out_of_memory": definition.run.throws_out_of_memory,
        "run.thread_exception": definition.run.thread_exception,
        "run.failed_assertion": definition.run.failed_assertion,
        "compile.flags": definition.compile.flags if definition.compile else [],
        "compile.flag_effects": list(definition.compile.flag_effects if definition.compile else ()),
    }
    for name, probe in {"version": definition.version, **definition.variables}.items():
        if isinstance(probe, Probe) and probe.pattern:
            groups[f"{name}.pattern"] = [probe.pattern]
    if code := definition.code_tests:
        groups["code_tests"] = [code.entry_pattern or "", *code.rewrite_source, *code.rewrite_code]
    if definition.driver:
        groups["driver.rewrite_source"] = list(definition.driver.rewrite_source)
    yield from ((key, pattern) for key, patterns in groups.items() for pattern in patterns)
