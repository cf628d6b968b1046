"""The language files, ours and the operator's, with their variants and environments."""

import contextlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from nsjudge import diskcache, languages
from nsjudge.errors import InvalidInput
from nsjudge.records import LanguageInfo
from nsjudge.settings import Settings
from nsjudge.toolchains.definition import Definition, ToolchainId
from nsjudge.toolchains.files import Document, Entry, read_documents, read_entries

T = TypeVar("T")
_PACKAGED = Path(languages.__file__).parent
_USUAL = ("bash", "c", "cpp", "go", "java", "javascript", "python", "rust", "script", "text")
_READERS = [Path(__file__).with_name(name) for name in ("files.py", "definition.py")]
_RECOGNISED_WITHIN_BYTES = 64 * 1024


class Catalog:
    def __init__(self, settings: Settings) -> None:
        self._folders = (_PACKAGED, settings.languages_path)
        self._cache = settings.cache_path / "languages"
        self._offered = settings.languages
        self._stamp: list[str] = []
        self._entries: dict[str, Entry] = {}
        self._by_alias: dict[str, str] = {}
        self._definitions: dict[ToolchainId, Definition] = {}
        self._mistake: tuple[list[str], str, str] | None = None
        self.refresh()

    def refresh(self) -> None:
        """Reads the files again if any has changed. After a mistake, the old ones stay in use."""
        ours, theirs = map(_language_files, self._folders)
        stamp = [str(self._folders), *map(diskcache.stamp, ours + theirs)]
        if stamp == self._stamp:
            return
        if self._mistake and self._mistake[0] == stamp:
            raise InvalidInput(*self._mistake[1:])
        try:
            entries = self._read(ours, theirs)
        except InvalidInput as error:
            self._mistake = stamp, error.message, error.code
            raise
        for name in self._offered or ():
            if name not in entries:
                raise InvalidInput(f"the setting languages names {name!r}, which is no language")
        self._entries = {n: e for n, e in entries.items() if n in (self._offered or entries)}
        # Where two claim an alias, the operator's language gets it.
        ranked = sorted(self._entries.items(), key=lambda item: not _is_packaged(item[1]))
        self._by_alias = {
            alias.lower(): name for name, e in ranked for alias in e.document.get("aliases", ())
        } | {name: name for name in self._entries}
        self._stamp, self._definitions = stamp, {}

    def _read(self, ours: list[Path], theirs: list[Path]) -> dict[str, Entry]:
        def entries() -> dict[str, Entry]:
            documents = self._kept(
                "documents", ours, dict[str, Document], lambda: read_documents(ours)
            )
            return read_entries(documents, theirs)

        return self._kept("catalog", ours + theirs, dict[str, Entry], entries)

    def _kept(self, name: str, paths: list[Path], kind: type[T], make: Callable[[], T]) -> T:
        """Parsing YAML is slow, so what is made from it is kept."""
        key = diskcache.key_of([diskcache.stamp(path) for path in (*paths, *_READERS)])
        kept = self._cache / f"{name}-{key}.json"
        with contextlib.suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(kept.read_bytes(), type=kind)
        made = make()
        with contextlib.suppress(OSError):
            diskcache.write_atomically(kept, msgspec.json.encode(made))
        return made

    def names(self) -> list[str]:
        return list(self._entries)

    def environments(self, language: str) -> list[str]:
        return list(self._entries[language].environments)

    def variant_of(self, language: str) -> str | None:
        return self._entries[language].variant_of

    def is_usual(self, language: str) -> bool:
        """One of those that need no installing, or one that the operator has named or written."""
        entry = self._entries[language]
        return bool(self._offered) or language in _USUAL or not _is_packaged(entry)

    def lineage(self, language: str) -> list[str]:
        """The names that a problem may use for the language, the most exact first."""
        names = [language, *filter(None, [self._entries[language].variant_of])]
        known = [self._entries[name] for name in names if name in self._entries]
        return names + [alias for entry in known for alias in entry.document.get("aliases", ())]

    def find(
        self, name: str, environment: str | None = None, field: str = "language"
    ) -> ToolchainId:
        language = self._by_alias.get(name.lower())
        if language is None:
            from difflib import get_close_matches

            near = get_close_matches(name.lower()[:100], self._by_alias, 1, 0.75)
            hint = f" (did you mean {self._by_alias[near[0]]}?)" if near else ""
            choices = ", ".join(self._entries)
            problem = f"there is no language {name[:100]!r}{hint}; the languages are {choices}"
            raise InvalidInput.at(field, problem, "unknown_language")
        if environment is not None and environment not in self._entries[language].environments:
            choices = ", ".join(self.environments(language)) or "none"
            problem = f"{language} has no environment {environment[:100]!r}; it has {choices}"
            raise InvalidInput.at("environment", problem, "unknown_environment")
        return ToolchainId(language, environment)

    def for_file(self, name: str, content: bytes = b"") -> str | None:
        """The language that a file's extension suggests.

        Where several have it, the file's `content` decides, and then whose list has it earliest.
        """
        suffix = Path(name).suffix
        text = content[:_RECOGNISED_WITHIN_BYTES].decode(errors="replace")
        for extension in (suffix, suffix.lower()):
            ranked = []
            for language, entry in self._entries.items():
                if extension in (listed := entry.document["extensions"]):
                    pattern = entry.document.get("recognised_by")
                    recognised = bool(pattern and re.search(pattern, text, re.MULTILINE))
                    if recognised or entry.variant_of is None:
                        ranked.append((not recognised, listed.index(extension), language))
            if ranked:
                return min(ranked)[-1]
        return None

    def document(self, toolchain_id: ToolchainId) -> dict[str, Any]:
        return self._entries[toolchain_id.language].with_environment(toolchain_id.environment)

    def definition(self, toolchain_id: ToolchainId) -> Definition:
        known = self._definitions
        if toolchain_id not in known:
            known[toolchain_id] = msgspec.convert(self.document(toolchain_id), Definition)
        return known[toolchain_id]

    def describe(self, language: str) -> LanguageInfo:
        """What the files say. Whether the language works here is for its self-test to say."""
        entry, definition = self._entries[language], self.definition(ToolchainId(language))
        test_kinds = definition.test_kinds()
        if any("suites" in changes for changes in entry.environments.values()):
            test_kinds.append("suite")
        return LanguageInfo(
            name=language,
            title=definition.title,
            aliases=definition.aliases,
            extensions=definition.extensions,
            variant_of=entry.variant_of,
            compiled=definition.compile is not None,
            counts_fuel=definition.run.counts_fuel,
            test_kinds=test_kinds,
            flags=definition.compile.flags if definition.compile else [],
        )


def _language_files(folder: Path) -> list[Path]:
    """Without the hidden files that editors leave."""
    paths = folder.glob("*.y*ml")
    return sorted(p for p in paths if p.suffix in (".yaml", ".yml") and p.name[0] not in ".#")


def _is_packaged(entry: Entry) -> bool:
    return entry.origin.startswith(f"{_PACKAGED}/")
