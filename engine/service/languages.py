"""The languages that the service has, by its own files and by what its workers announce."""

import time
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from nsjudge.errors import InvalidInput
from nsjudge.execution import jvm
from nsjudge.records import LanguageInfo
from nsjudge.store import Store
from nsjudge.store.abilities import together, with_pairs
from nsjudge.toolchains import Catalog, ToolchainId, Unusable

_FRESH_SECONDS = 2
_NO_WORKER = "no worker has reported on it"


class _Snapshot:
    def __init__(self, store: Store, defined: list[LanguageInfo]) -> None:
        self.taken_at = time.monotonic()
        workers = store.workers.alive()
        self.has_workers = any(worker.offers for worker in workers)
        self.offers = store.workers.offered_within(store.settings.unserved_seconds)
        self.offers.update(offer for worker in workers for offer in with_pairs(worker.offers))
        self.languages = {info.name: replace(info, reason=_NO_WORKER) for info in defined}
        for info in store.workers.languages(workers):
            known = self.languages.get(info.name)
            if known is None or not known.available:
                self.languages[info.name] = info
            else:
                known.environments = list(dict.fromkeys([*known.environments, *info.environments]))
        self.by_alias = {a.lower(): info for info in self.languages.values() for a in info.aliases}
        self.by_alias |= self.languages


class AvailableLanguages:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._catalog = Catalog(store.settings)
        self._defined = [self._catalog.describe(name) for name in self._catalog.names()]
        self._snapshot: _Snapshot | None = None

    def _current(self, is_enough: Callable[[_Snapshot], object] = bool) -> _Snapshot:
        """Nothing is refused on the word of an old snapshot."""
        snapshot = self._snapshot
        age_seconds = time.monotonic() - snapshot.taken_at if snapshot else 0
        if (
            not snapshot
            or age_seconds > _FRESH_SECONDS
            or (age_seconds > 0.1 and not is_enough(snapshot))
        ):
            snapshot = self._snapshot = _Snapshot(self._store, self._defined)
        return snapshot

    def languages(self) -> list[LanguageInfo]:
        """Lists every known language, whether a worker has it or not."""
        return list(self._current(lambda snapshot: False).languages.values())

    def find(self, name: str, field: str = "language") -> LanguageInfo:
        """Returns the language with this name or alias, or raises InvalidInput at `field`."""
        snapshot = self._current(lambda each: name.lower() in each.by_alias)
        if info := snapshot.by_alias.get(name.lower()):
            return info
        choices = [
            n for n, info in snapshot.languages.items() if info.available
        ] or snapshot.languages
        problem = f"there is no language {name[:100]!r}; the languages are {', '.join(choices)}"
        raise InvalidInput.at(field, problem, "unknown_language")

    def recent_offers(self) -> set[str]:
        """Returns the toolchains that any worker has offered within unserved_seconds."""
        return self._store.workers.offered_within(self._store.settings.unserved_seconds)

    def lineage(self, language: LanguageInfo) -> list[str]:
        """Returns the names and aliases of a language and of the one that it is a variant of."""
        base = self._current().languages.get(language.variant_of or "")
        family = [language, *filter(None, [base])]
        return [info.name for info in family] + [alias for info in family for alias in info.aliases]

    def need(self, language: LanguageInfo, environment: str | None, field: str = "language") -> str:
        """Returns the toolchain that a worker must offer, or refuses one that no worker has.

        While no worker is up, any toolchain that is defined is accepted.
        """
        offer = str(ToolchainId(language.name, environment))
        snapshot = self._current(lambda each: offer in each.offers)
        if offer in snapshot.offers:
            return offer
        if environment is not None and language.name in self._catalog.names():
            self._catalog.find(language.name, environment)
        if not snapshot.has_workers:
            return offer
        reason = snapshot.languages.get(language.name, language).reason
        reason = reason or f"run `nsjudge languages install {offer}` on a worker"
        raise Unusable.at(field, f"no worker has {offer}: {reason}")

    def need_ability(self, ability: str, beside: Sequence[str], field: str, cure: str) -> str:
        """Returns the ability, or refuses it if no worker has it together with the other needs.

        While no worker is up, it is accepted.
        """
        wanted = [ability, *(together(need, ability) for need in beside)]
        snapshot = self._current(lambda each: each.offers.issuperset(wanted))
        missing = [offer for offer in wanted if offer not in snapshot.offers]
        if missing and snapshot.has_workers:
            raise Unusable.at(field, f"no worker has {missing[0]}: {cure}")
        return ability


def java_file_name(source: str) -> str:
    """Returns the name that javac needs for a file: that of its public class, or else Main.java."""
    return f"{jvm.public_type(source) or 'Main'}.java"
