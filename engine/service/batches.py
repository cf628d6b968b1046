"""Admits batches and rejudges, whole or not at all, and cancels them."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from nsjudge.errors import InvalidInput, NotFound, Overloaded, Unavailable, error_object
from nsjudge.records import Batch, Submission, ceilings, rules, schemas
from nsjudge.service.admission import Admission
from nsjudge.service.blobs import no_room
from nsjudge.service.caller import Caller
from nsjudge.service.idempotency import Retry, identity, key_reused
from nsjudge.service.languages import AvailableLanguages
from nsjudge.service.rejudges import RejudgeRequest, Selection
from nsjudge.store import Store
from nsjudge.store.batches import Opening, batch_id_from, in_parts, item_id
from nsjudge.store.database import now_ms
from nsjudge.store.submission_record import SubmissionRecord
from nsjudge.store.submissions import Filter

# A worker gives back what it has not reached after a second, so this only bounds a claim.
_LARGEST_CHUNK = 100
_CHUNKS_PER_WORKER = 4
# A batch's jobs are all queued in one call to Redis, which must not grow with the workers.
_MOST_CHUNKS = 1000

# Makes the record of an item, given its id.
Item = Callable[[str], SubmissionRecord]


class BatchService:
    def __init__(self, store: Store, admission: Admission, languages: AvailableLanguages) -> None:
        self._languages = languages
        self._store, self._admission, self._settings = store, admission, store.settings

    def submit(
        self,
        caller: Caller,
        items: Sequence[Any],
        retry: Retry | None = None,
        *,
        problem_blob: str | None = None,
    ) -> Batch:
        """Queues a batch. Each item is a Submission or its JSON form."""
        self.check_size(len(items))

        def item(given: Any) -> Item:
            def prepare(new_id: str) -> SubmissionRecord:
                if isinstance(given, dict):
                    rules.check_count("tests", given.get("tests"), self._settings, "max_tests")
                submission = (
                    given if isinstance(given, Submission) else schemas.load(Submission, given)
                )
                ceilings.check_given(given, self._settings)
                return self._admission.prepare(
                    caller, submission, new_id, problem_blob=problem_blob
                )

            return prepare

        return self._admit(caller, map(item, items), retry, expired=0)

    def check_size(self, count: int) -> None:
        """Refuses a batch of more than max_batch_size items."""
        if count > (most := self._settings.max_batch_size):
            problem = f"a count of {count} is over the limit of {most} (max_batch_size)"
            raise InvalidInput.at("submissions", problem, "limit_too_large")

    def rejudge(self, caller: Caller, asked: RejudgeRequest, retry: Retry | None) -> Batch:
        """Queues submissions again as a batch. Of a problem's, only each one's latest judging is taken."""
        store = self._store
        olds, expired = Selection(store, self._languages, caller, asked).read()
        self.check_size(len(olds))

        def item(old: SubmissionRecord) -> Item:
            def prepare(new_id: str) -> SubmissionRecord:
                whole = store.submissions.get(old.id, "request", "adapter_data")
                if whole is None:
                    raise NotFound(f"the submission {old.id} has expired")
                submission = replace(
                    store.submissions.request(whole), priority="low", problem_version=None
                )
                record = self._admission.prepare(caller, submission, new_id, rejudge_of=old)
                record.adapter, record.adapter_data = whole.adapter, whole.adapter_data
                return record

            return prepare

        return self._admit(caller, map(item, olds), retry, expired)

    def _admit(
        self, caller: Caller, items: Iterator[Item], retry: Retry | None, expired: int
    ) -> Batch:
        random_id, fingerprint = identity(caller, "batch", retry)
        batch_id, counter = batch_id_from(random_id), f"batch:{caller.account}"
        records, errors = [], {}
        for index, item in enumerate(items):
            time.sleep(
                0
            )  # Python would otherwise make other requests wait 5 ms at each of their steps.
            try:
                record = item(item_id(batch_id, index))
            except InvalidInput as error:
                errors[index] = msgspec.json.encode(error_object(error))
                continue
            record.batch, record.counter, record.lane = batch_id, counter, f"{record.lane}:batch"
            records.append(record)
        workers = max(self._store.workers.count(), 1)
        chunk_size = math.ceil(len(records) / min(workers * _CHUNKS_PER_WORKER, _MOST_CHUNKS))
        chunk_size = max(min(chunk_size, _LARGEST_CHUNK), 1)
        cap = caller.cap(self._settings.max_batched_per_key)
        opening = Opening(batch_id, caller.owner, fingerprint, counter, now_ms(), expired)
        match self._store.batches.create(opening, records, errors, cap, chunk_size):
            case "conflict":
                raise key_reused()
            case "filling":
                raise Unavailable("a request with this Idempotency-Key is still being admitted")
            case "no_room":
                raise no_room(self._settings)
            case "over_cap":
                problem = (
                    f"with this batch you would have more than {cap} unfinished items in batches"
                )
                raise Overloaded(problem, "too_much_unfinished_work")
        return self.find(caller, batch_id)

    def find(self, caller: Caller, batch_id: str) -> Batch:
        """Returns a batch. Raises NotFound, also if it is another owner's."""
        found = self._store.batches.get(batch_id)
        if found is None or not caller.sees(found[1]):
            raise NotFound("there is no such batch; it may have expired")
        return found[0]

    def page(
        self, batch: Batch, wanted: Filter, start: int, limit: int
    ) -> tuple[list[str], str | None]:
        """Returns the ids of a batch's items that match, in order, and the next page's cursor."""
        return self._store.batches.page(batch, wanted, start, limit)

    def recent(self, caller: Caller, limit: int) -> list[Batch]:
        """Lists the latest batches that the caller may see."""
        return self._store.batches.recent(caller.scope, limit)

    def cancel(self, caller: Caller, batch_id: str) -> Batch:
        """Cancels every unfinished item of a batch, and returns the batch."""
        batch = self.find(caller, batch_id)
        if not batch.is_final:
            self._store.batches.note_cancelled(batch_id)
            # From the end, so that workers do not keep starting what is about to be cancelled.
            for indexes in in_parts(range(batch.total - 1, -1, -1)):
                records = self._store.submissions.get_many([item_id(batch_id, i) for i in indexes])
                self._store.submissions.cancel([record for record in records if record])
        return self.find(caller, batch_id)
