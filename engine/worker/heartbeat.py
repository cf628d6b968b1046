"""What a worker tells the service about itself each second, and what it learns in return."""

import contextlib
import hashlib
import logging
import os
import re
import socket
import time

import msgspec

from nsjudge.disks import full_disks
from nsjudge.errors import InvalidInput
from nsjudge.judging import Judge
from nsjudge.linux import read_text
from nsjudge.logs import log
from nsjudge.records import PRIORITIES, LanguageInfo
from nsjudge.store import Store, abilities
from nsjudge.store.database import Hash
from nsjudge.store.jobs import QueueName
from nsjudge.store.workers import WorkerNews, WorkerState
from nsjudge.version import VERSION

_REPEAT_OFFERS_SECONDS = 30
_NOT_SHARED = "the blob store {} is not the one that the API uses: give both the same blob_url"
_SANDBOX_WORDS = re.compile("jail|sandbox|gvisor|runsc|microvm|qemu|kvm", re.IGNORECASE)
_NO_API = "no API has started on this Redis yet"


class Heartbeat:
    """Announces one worker and its languages, and works out which queues it can serve."""

    def __init__(self, store: Store, judge: Judge) -> None:
        self.name = os.urandom(4).hex()
        self.queues: list[QueueName] = []
        # True between `rq suspend` and `rq resume`.
        self.is_suspended = False
        self._store, self._judge = store, judge
        self._languages: list[LanguageInfo] = []
        self._languages_digest = ""
        # What Redis holds of this worker, and so need not be sent again.
        self._stored = WorkerNews()
        self._offers_sent_at = 0.0
        self._existing_queues: list[QueueName] = []
        # Those of `queues` that have ever held a job, which are the ones that RQ lists.
        self._used_queues: list[QueueName] = []
        self._shares_blobs = False
        self._logged: set[str] = set()

    def test_languages(self, *, only_usual: bool = False) -> None:
        """Runs the self-tests of new or changed toolchains, and offers each once it has passed."""
        try:
            self._judge.refresh()
        except InvalidInput as mistake:
            self._log_once(f"keeping the languages as they were: {mistake.message}")
        for languages in self._judge.toolchains.survey():
            self._languages = languages
            if only_usual:
                break

    def send(self, rq_record: Hash, *, busy: bool, owner: str | None = None) -> None:
        """Stores the worker's state and RQ's record of it. Updates `queues` and `is_suspended`."""
        languages, trouble = self._languages, self._trouble()
        offers = [] if trouble else _offers(languages) + self._abilities()
        stored = self._stored
        if languages != stored.languages:
            self._languages_digest = hashlib.sha256(msgspec.json.encode(languages)).hexdigest()[:16]
        is_due = (
            offers != stored.offers
            or time.monotonic() - self._offers_sent_at > _REPEAT_OFFERS_SECONDS
        )
        news = WorkerNews(
            languages=languages if languages != stored.languages else None,
            offers=offers if is_due else None,
            queues=self._used_queues if self._used_queues != stored.queues else None,
        )
        self._stored = WorkerNews()  # If the reply is lost, it is not known what Redis holds.
        reply = self._store.workers.heartbeat(
            self._state(offers, trouble, busy, owner),
            rq_record,
            news,
            known_queues=None if is_due else len(self._existing_queues),
        )
        if reply.is_known:
            self._stored = WorkerNews(languages, offers, self._used_queues)
        if is_due:
            self._offers_sent_at = time.monotonic()
        self.is_suspended = reply.is_suspended
        if reply.queues is not None:
            self._existing_queues = reply.queues
            self._choose_queues(offers, reply.queues)
        if not trouble:
            with contextlib.suppress(OSError):  # A readiness probe looks at the file's age.
                (self._store.settings.work_path / "ready").touch()
        else:
            # On a first start a worker is often ready before the API, which is no cause for alarm.
            level = logging.INFO if trouble == _NO_API else logging.WARNING
            self._log_once(f"taking no work: {trouble}", level)

    def _abilities(self) -> list[str]:
        """Returns what the worker offers beside its toolchains."""
        images = [abilities.IMAGES] * self._judge.pool.backend.takes_roots
        return [*abilities.offered_on(self._judge.settings.isolation), *images]

    def _trouble(self) -> str | None:
        """Returns why the worker can take no work, if it cannot."""
        if not any(language.available for language in self._languages):
            reasons = [language.reason for language in self._languages if language.reason]
            of_the_sandbox = (reason for reason in reasons if _SANDBOX_WORDS.search(reason))
            return next(of_the_sandbox, "no language passes its self-test")
        blobs = self._store.blobs
        if not self._shares_blobs:
            if not blobs.is_marked():
                return _NO_API
            self._shares_blobs = blobs.is_shared()
        return None if self._shares_blobs else _NOT_SHARED.format(blobs.url)

    def _state(
        self, offers: list[str], trouble: str | None, busy: bool, owner: str | None
    ) -> WorkerState:
        settings = self._store.settings
        resident_pages = int(read_text("/proc/self/statm").split()[1])
        return WorkerState(
            name=self.name,
            host=socket.gethostname(),
            pid=os.getpid(),
            version=VERSION,
            busy=busy,
            owner=owner,
            offers=offers,
            trouble=trouble,
            full_disks=full_disks(
                "a worker's", work_dir=settings.work_path, cache_dir=settings.cache_path
            ),
            isolation=self._judge.settings.isolation,
            enforcement=msgspec.structs.asdict(self._judge.pool.backend.enforcement),
            resident_bytes=resident_pages * os.sysconf("SC_PAGE_SIZE"),
            languages_digest=self._languages_digest,
        )

    def _choose_queues(self, offers: list[str], existing: list[QueueName]) -> None:
        self._used_queues = sorted(q for q in existing if q.is_readable and q.is_served_by(offers))
        # Listening before a queue exists saves its first job the wait for a heartbeat.
        toolchains = [offer for offer in offers if not abilities.is_ability(offer)]
        toolchains += [abilities.IMAGES] if abilities.IMAGES in offers else []
        single = [QueueName.of(priority, [each]) for priority in PRIORITIES for each in toolchains]
        self.queues = single + self._used_queues
        for queue in existing:
            if not queue.is_readable:
                self._log_once(f"leaving records of format {queue.format} to newer workers")

    def _log_once(self, text: str, level: int = logging.WARNING) -> None:
        if text not in self._logged:
            self._logged.add(text)
            log.log(level, text)


def _offers(languages: list[LanguageInfo]) -> list[str]:
    offers = []
    for language in languages:
        if language.available:
            offers.append(language.name)
            offers += [f"{language.name}+{name}" for name in language.environments]
    return offers
