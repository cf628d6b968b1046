"""The parts of the service, put together for one API process."""

import contextlib
import time

from nsjudge.images import Images
from nsjudge.logs import log
from nsjudge.service import audit
from nsjudge.service.admission import Admission
from nsjudge.service.batches import BatchService
from nsjudge.service.blobs import BlobService
from nsjudge.service.callbacks import CallbackSender
from nsjudge.service.hacks import HackService
from nsjudge.service.keys import KeyService
from nsjudge.service.languages import AvailableLanguages
from nsjudge.service.monitoring import Monitoring
from nsjudge.service.problems import ProblemService
from nsjudge.service.rates import Rates
from nsjudge.service.submissions import SubmissionService
from nsjudge.service.trials import Trials
from nsjudge.service.waiting import Waiting
from nsjudge.service.webhooks import Destinations
from nsjudge.service.workspace_links import WorkspaceLinks
from nsjudge.service.workspaces import WorkspaceService
from nsjudge.settings import Settings
from nsjudge.store import Store
from nsjudge.store.listener import Listener
from nsjudge.store.notifier import Notifier
from nsjudge.store.periodic import every
from nsjudge.worker import reaper
from nsjudge.workspaces.rpc import RpcEndpoint


class Service:
    """Making one opens no connection and starts no thread, so it can be done before a fork."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        store = self._store = Store(settings)
        listener = Listener(store.database)
        notifier = Notifier(listener)
        self.keys = KeyService(store)
        self.rates = Rates(store)
        self.blobs = BlobService(store)
        self.languages = AvailableLanguages(store)
        self.images = Images(settings)
        destinations = Destinations(settings)
        admission = Admission(store, self.languages, self.blobs, destinations)
        self.submissions = SubmissionService(store, admission, notifier)
        self.batches = BatchService(store, admission, self.languages)
        self.waiting = Waiting(store, notifier)
        trials = Trials(store, self.batches, self.waiting)
        self.problems = ProblemService(store, self.languages, self.blobs, trials)
        self.hacks = HackService(store, self.blobs, self.submissions, trials)
        self.callbacks = CallbackSender(store, destinations, notifier)
        self.workspaces = WorkspaceService(
            store, WorkspaceLinks(store, RpcEndpoint(listener), self.waiting.has_caller_left)
        )
        self.monitoring = Monitoring(store)
        self._is_store_prepared = self._has_tried_store = False

    def start_background_tasks(self) -> None:
        """Starts the threads that recover lost work, write the audit log, clean up and call back."""
        store = self._store
        every(0.5, self._prepare_store, "marking the blob store")
        every(reaper.INTERVAL_SECONDS, reaper.Reaper(store).sweep, "sweeping")
        every(0.5, lambda: audit.drain(store), "writing the audit log")
        every(5, self._look_for_trouble, "trying the blob store")
        every(2, self._collect_blobs, "collecting blobs")
        every(
            0.01 if self.settings.callback_hosts else 5,
            self.callbacks.send_due,
            "sending callbacks",
        )

    def _prepare_store(self) -> None:
        if not self._is_store_prepared:
            for warning in self._store.database.durability_warnings():
                log.warning(warning)
        if not self._is_store_prepared or not self._store.blobs.is_marked():
            self._store.blobs.mark()
        self._is_store_prepared = True

    def _look_for_trouble(self) -> None:
        if self._has_tried_store:
            self.monitoring.look_for_trouble()
        self._has_tried_store = True  # The first round is left to `_prepare_store`.

    def _collect_blobs(self) -> None:
        deadline = time.monotonic() + 1
        while self._store.blobs.collect() and time.monotonic() < deadline:
            pass

    def close(self) -> None:
        """Deletes discarded results and writes the audit lines that still wait, if it can."""
        with contextlib.suppress(Exception):
            self.submissions.delete_discarded()
            audit.drain(self._store)
