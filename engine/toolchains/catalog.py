"""The language files, ours and the operator's, with their variants and environments."""

import contextlib
import re
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from nsjudge import diskcache, languages
from nsjudge.errors import InvalidInput
from nsjudge.records import LanguageInfo
from nsjudge.settings import Settings
from nsjudge.toolchains.definition import Definition, overlay

_PACKAGED = Path(languages.__file__).parent
_NAME = re.compile(r"[a-z0-9][a-z0-9_.-]*")
# A variant or an environment goes by its own name only.
_NOT_INHERITED = {"aliases": None}


class Choice(NamedTuple):
    """A language, and the set of libraries that it runs with."""

    language: str
    environment: str | None = None

    def __str__(self) -> str:
        return f"{self.language}+{self.environment}" if self.environment else self.language

    @classmethod
    def parse(cls, text: str) -> "Choice":
        language, _, environment = text.partition("+")
        return cls(language, environment or None)


class _Entry(msgspec.Struct):
    origin: str
    variant_of: str | None
    document: dict[str, Any]
    environments: dict[str, dict[str, Any]]


class Catalog:
    def __init__(self, settings: Settings) -> None:
        self._folders = (_PACKAGED, settings.languages_path)
        self._cache = settings.cache_path / "languages"
        self._offered = settings.languages
        self._stamp: list[str] = []
        self._entries: dict[str, _Entry] = {}
        self._by_alias: dict[str, str] = {}
        self.refresh()

    def refresh(self) -> None:
        """Reads the files again if any has changed. Parsing YAML is slow, so the result is kept."""
        paths = [p for folder in self._folders for p in sorted(folder.glob("*.y*ml"))]
        stamp = [diskcache.stamp(path) for path in (*paths, Path(__file__))]
        if stamp == self._stamp:
            return
        kept = self._cache / f"catalog-{diskcache.key_of(stamp)}.json"
        try:
            entries = msgspec.json.decode(kept.read_bytes(), type=dict[str, _Entry])
        except (OSError, msgspec.DecodeError):
            entries = _read(paths)
            with contextlib.suppress(OSError):
                diskcache.write_atomically(kept, msgspec.json.encode(entries))
        for name in self._offered or ():
            if name not in entries:
                raise InvalidInput(f"the setting languages names {name!r}, which is no language")
        self._entries = {n: e for n, e in entries.items() if n in (self._offered or entries)}
        self._by_alias = {
            alias.lower(): name
            for name, entry in self._entries.items()
            for alias in entry.document.get("aliases", ())
        } | {name: name for name in self._entries}
        self._stamp = stamp

    def names(self) -> list[str]:
        return list(self._entries)

    def environments(self, language: str) -> list[str]:
        return list(self._entries[language].environments)

    def lineage(self, language: str) -> list[str]:
        """The names that a problem may use for the language, the most exact first."""
        names = [language, *filter(None, [self._entries[language].variant_of])]
        known = [self._entries[name] for name in names if name in self._entries]
        return names + [alias for entry in known for alias in entry.document.get("aliases", ())]

    def find(self, name: str, environment: str | None = None, field: str = "language") -> Choice:
        language = self._by_alias.get(name.lower())
        if language is None:
            problem = (
                f"there is no language {name[:100]!r}; the languages are {', '.join(self._entries)}"
            )
            raise InvalidInput.at(field, problem, "unknown_language")
        if environment is not None and environment not in self._entries[language].environments:
            choices = ", ".join(self.environments(language)) or "none"
            problem = f"{language} has no environment {environment[:100]!r}; it has {choices}"
            raise InvalidInput.at("environment", problem, "unknown_environment")
        return Choice(language, environment)

    def for_file(self, name: str) -> str | None:
        """The language that a file's extension suggests. The first in its `extensions` counts most."""
        extension = Path(name).suffix
        ranked = [
            (listed.index(candidate), language)
            for candidate in dict.fromkeys([extension, extension.lower()])
            for language, entry in self._entries.items()
            if entry.variant_of is None and candidate in (listed := entry.document["extensions"])
            if candidate == extension or not self._claims(extension)
        ]
        return min(ranked)[1] if ranked else None

    def _claims(self, extension: str) -> bool:
        return any(extension in entry.document["extensions"] for entry in self._entries.values())

    def document(self, choice: Choice) -> dict[str, Any]:
        return _document(self._entries[choice.language], choice.environment)

    def definition(self, choice: Choice) -> Definition:
        return msgspec.convert(self.document(choice), Definition)

    def describe(self, language: str) -> LanguageInfo:
        """What the files say. Whether the language works here is for its self-test to say."""
        entry, definition = self._entries[language], self.definition(Choice(language))
        has_suite = any("suites" in changes for changes in entry.environments.values())
        return LanguageInfo(
            name=language,
            title=definition.title,
            aliases=definition.aliases,
            extensions=definition.extensions,
            variant_of=entry.variant_of,
            compiled=definition.compile is not None,
            test_kinds=definition.test_kinds() + ["suite"] * has_suite,
            flags=definition.compile.flags if definition.compile else [],
        )


def _document(entry: _Entry, environment: str | None) -> dict[str, Any]:
    return (
        overlay(entry.document, entry.environments[environment]) if environment else entry.document
    )


def _read(paths: list[Path]) -> dict[str, _Entry]:
    from nsjudge.toolchains.validation import check_definition
    from nsjudge.yamlfile import read_mapping

    files: dict[str, tuple[str, dict[str, Any]]] = {}
    for path in paths:  # The operator's file lies over ours of the same name.
        ours = files.get(path.stem, ("", {}))[1]
        files[path.stem] = str(path), overlay(ours, read_mapping(path))
    entries: dict[str, _Entry] = {}
    for name, (origin, document) in files.items():
        variants = _sections(document, "variants", origin)
        for variant, changes in {name: {}, **variants}.items():
            if variant in entries or not _NAME.fullmatch(variant):
                raise _mistake(
                    origin, f"the name {variant!r} is taken, or is not like `python3.11`"
                )
            merged = overlay(document, changes if variant == name else _NOT_INHERITED | changes)
            environments = _sections(merged, "environments", origin)
            entries[variant] = _Entry(
                origin, None if variant == name else name, merged, environments
            )
    for name, entry in entries.items():
        for environment in (None, *entry.environments):
            try:
                check_definition(_document(entry, environment))
            except InvalidInput as error:
                raise _mistake(entry.origin, f"in {Choice(name, environment)}: {error}") from None
    return entries


def _sections(document: dict[str, Any], key: str, origin: str) -> dict[str, dict[str, Any]]:
    """Takes the variants or the environments out of a document."""
    sections = document.pop(key, {})
    if not isinstance(sections, dict) or not all(
        isinstance(name, str) and _NAME.fullmatch(name) and isinstance(changes, dict)
        for name, changes in sections.items()
    ):
        raise _mistake(origin, f"{key}: expected lower-case names, each with the keys it changes")
    return sections


def _mistake(origin: str, problem: str) -> InvalidInput:
    return InvalidInput(f"{origin}: {problem}", "invalid_language_file")
