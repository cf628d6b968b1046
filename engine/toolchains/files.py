"""Reads the language files, and works out what each language, variant and environment says."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from nsjudge.errors import InvalidInput
from nsjudge.toolchains.definition import overlay

_NAME = re.compile(r"[a-z0-9][a-z0-9_.-]*")
# A file whose name starts with this holds keys for others to extend, and is no language.
_SHARED = "_"
# These say which language is meant, so a variant does not get its parent's.
_NOT_INHERITED = ("aliases", "recognised_by")

Document = dict[str, Any]


class Entry(msgspec.Struct):
    origin: str
    variant_of: str | None
    document: Document
    environments: dict[str, Document]

    def with_environment(self, name: str | None) -> Document:
        return overlay(self.document, self.environments[name]) if name else self.document


def read_entries(ours: dict[str, Document], theirs: list[Path]) -> dict[str, Entry]:
    """The operator's files lie over ours of the same name. Tests have checked ours."""
    if not theirs:
        return _Files(ours).entries()
    from nsjudge.toolchains.validation import check_definition

    entries = _Files(ours | read_documents(theirs)).entries()
    for name, entry in entries.items():
        for environment in () if entry.origin in ours else (None, *entry.environments):
            try:
                check_definition(entry.with_environment(environment))
            except InvalidInput as error:
                whole_name = f"{name}+{environment}" if environment else name
                raise _mistake(entry.origin, f"in {whole_name}: {error}") from None
    return entries


def read_documents(paths: list[Path]) -> dict[str, Document]:
    from nsjudge.yamlfile import read_mapping

    return {str(path): read_mapping(path) for path in paths}


class _Variant(NamedTuple):
    parent: str
    origin: str
    layers: list[Document]


class _Files:
    def __init__(self, documents: dict[str, Document]) -> None:
        self._layers: dict[str, list[Document]] = {}
        self._parents: dict[str, Any] = {}
        # The operator's file, if one has a part in the language: ours are known to be right.
        self._origins: dict[str, str] = {}
        self._variants: dict[str, _Variant] = {}
        self._folders = [Path(path).parent for path in documents]
        for path, document in documents.items():
            self._add(Path(path).stem, path, dict(document))
        for name, variant in self._variants.items():
            # A file of its own name changes a variant too.
            self._layers[name] = [*variant.layers, *self._layers.get(name, ())]
            self._parents.setdefault(name, variant.parent)
            self._origins.setdefault(name, variant.origin)

    def _add(self, name: str, origin: str, document: Document) -> None:
        if not _NAME.fullmatch(name.removeprefix(_SHARED)):
            raise _mistake(origin, f"the name {name!r} is not like `python3.11`")
        if "extends" in document:
            self._parents[name] = document.pop("extends")
        for variant, changes in _sections(document, "variants", origin).items():
            earlier = self._variants.pop(variant, _Variant(name, origin, []))
            if earlier.parent != name or variant == name:
                raise _mistake(origin, f"variants: the name {variant!r} is taken")
            if changes is not None:
                self._variants[variant] = _Variant(name, origin, [*earlier.layers, changes])
        self._layers.setdefault(name, []).append(document)
        self._origins[name] = origin

    def entries(self) -> dict[str, Entry]:
        made = {name: self._entry(name) for name in self._layers if not name.startswith(_SHARED)}
        order = sorted(made, key=lambda n: (made[n].variant_of or n, bool(made[n].variant_of), n))
        return {name: made[name] for name in order}

    def _ancestry(self, name: str) -> list[str]:
        """The oldest first."""
        names = [name]
        while (parent := self._parents.get(names[0])) is not None:
            origin = self._origins[names[0]]
            if not isinstance(parent, str) or parent not in self._layers:
                raise _mistake(origin, f"extends: there is no language {parent!r}")
            if parent in names:
                raise _mistake(origin, f"extends: {parent} leads back to {names[0]}")
            names.insert(0, parent)
        return names

    def _entry(self, name: str) -> Entry:
        ancestry, document = self._ancestry(name), Document()
        for ancestor in ancestry:
            document = {key: v for key, v in document.items() if key not in _NOT_INHERITED}
            for layer in self._layers[ancestor]:
                document = overlay(document, layer)
        origins = [self._origins[ancestor] for ancestor in ancestry]
        origin = max(reversed(origins), key=lambda path: self._folders.index(Path(path).parent))
        language = next(ancestor for ancestor in ancestry if not ancestor.startswith(_SHARED))
        environments = _sections(document, "environments", origin)
        return Entry(
            origin,
            None if language == name else language,
            document,
            {key: changes for key, changes in environments.items() if changes is not None},
        )


def _sections(document: Document, key: str, origin: str) -> dict[str, Any]:
    """Takes the variants or the environments out of a document. One that is null is removed."""
    sections = document.pop(key, None) or {}
    if not isinstance(sections, dict) or not all(
        isinstance(name, str) and _NAME.fullmatch(name) and isinstance(changes, dict | None)
        for name, changes in sections.items()
    ):
        raise _mistake(origin, f"{key}: expected lower-case names, each with the keys it changes")
    return sections


def _mistake(origin: str, problem: str) -> InvalidInput:
    return InvalidInput(f"{origin}: {problem}", "invalid_language_file")
