"""Checks a submission, sets its large data aside, and makes the record that is queued."""

import msgspec
from msgspec import UNSET

from nsjudge.errors import Forbidden, InvalidInput, NotFound
from nsjudge.images import Images
from nsjudge.records import (
    PRIORITIES,
    Blob,
    Callback,
    Data,
    Result,
    Submission,
    data,
    requirements,
    wire,
)
from nsjudge.records.plan import Plan
from nsjudge.records.planning import Language, initial_result, make_plan
from nsjudge.records.results import timestamp
from nsjudge.service.blobs import BlobService
from nsjudge.service.caller import Caller
from nsjudge.service.languages import AvailableLanguages
from nsjudge.service.webhooks import Destinations
from nsjudge.settings import reaches
from nsjudge.store import Store, abilities
from nsjudge.store.database import now_ms
from nsjudge.store.jobs import QueueName
from nsjudge.store.packing import INLINE_BYTES
from nsjudge.store.problems import StoredProblem
from nsjudge.store.submission_record import SubmissionRecord


class Admission:
    """Single submissions, items of batches and rejudges all pass through `prepare`."""

    def __init__(
        self,
        store: Store,
        languages: AvailableLanguages,
        blobs: BlobService,
        destinations: Destinations,
    ) -> None:
        self._store, self._settings = store, store.settings
        self._languages, self._blobs, self._destinations = languages, blobs, destinations
        self._images = Images(store.settings)

    def prepare(
        self,
        caller: Caller,
        submission: Submission,
        submission_id: str,
        *,
        problem_blob: str | None = None,
        rejudge_of: SubmissionRecord | None = None,
    ) -> SubmissionRecord:
        """Checks a submission and returns its record. Caps are checked when that is stored.

        `problem_blob` is the definition of a problem that is not published yet.
        """
        problem = None if submission.problem is None else self._problem(submission)
        problem_blob = problem.definition_blob if problem else problem_blob
        if PRIORITIES.index(submission.priority) < PRIORITIES.index(caller.max_priority):
            if submission.priority != "normal":
                raise Forbidden.at("priority", f"the highest for this key is {caller.max_priority}")
            submission = msgspec.structs.replace(submission, priority=caller.max_priority)
        # The stored request keeps the key's rung, so rejudges and hacks are held to it as well.
        if not reaches(submission.min_isolation, caller.min_isolation):
            submission = msgspec.structs.replace(submission, min_isolation=caller.min_isolation)
        if submission.callback_url is not None:
            self._destinations.check(submission.callback_url)
        definition = self._store.problems.definition(problem_blob) if problem_blob else None
        plan = make_plan(submission, definition, self._find_language, self._settings)
        needs, result = self._toolchains_for(plan), initial_result(plan)
        for ability in abilities.needed_for(submission.min_isolation):
            cure = f"start one with the setting isolation: {submission.min_isolation}"
            needs.append(self._languages.need_ability(ability, needs, "min_isolation", cure))
        result.priority = submission.priority
        result.callback = Callback() if submission.callback_url else UNSET
        created_ms, owner = now_ms(), rejudge_of.owner if rejudge_of else caller.owner
        result.id, result.created_at = submission_id, timestamp(created_ms)
        if problem:
            result.problem, result.problem_version = problem.info.name, problem.info.version
        submitted_ms = None
        if rejudge_of:
            submitted_ms = self._store.submissions.first_submitted_ms(rejudge_of)
            old = rejudge_of.result()
            result.rejudge_of = old.id or UNSET
            result.previous_verdict = old.verdict or old.previous_verdict or None
            # An old one without a verdict of its own hands on the score that came before it.
            unjudged = old.verdict is None and old.previous_score is not UNSET
            result.previous_score = old.previous_score if unjudged else old.score
        request, blobs = self._set_aside(submission, None if rejudge_of else caller)
        request_blob = self._store.blobs.put(request).blob if len(request) > INLINE_BYTES else None
        summary = msgspec.json.encode(result)
        return SubmissionRecord(
            id=submission_id,
            owner=owner,
            fingerprint="-",
            created_ms=created_ms,
            summary=summary,
            stored_bytes=len(summary) + len(request),
            queue=str(QueueName.of(submission.priority, needs)),
            lane=submission.priority,
            counter=caller.account,
            request=None if request_blob else request,
            request_blob=request_blob,
            blobs=" ".join([*blobs, *filter(None, (request_blob, problem_blob))]) or None,
            problem=submission.problem,
            problem_blob=problem_blob,
            user=submission.user,
            rejudge_of=rejudge_of.id if rejudge_of else None,
            submitted_ms=submitted_ms,
            callback_url=submission.callback_url,
            audit=self._audit(caller, owner, submission, result),
        )

    def _problem(self, submission: Submission) -> StoredProblem:
        try:
            return self._store.problems.get(submission.problem or "", submission.problem_version)
        except NotFound as error:
            raise InvalidInput.at("problem", error.message, error.code) from None

    def _find_language(self, name: str) -> Language:
        language = self._languages.find(name)
        return Language(language, self._languages.lineage(language))

    def _toolchains_for(self, plan: Plan) -> list[str]:
        languages = self._languages
        image, needs = plan.submission.image, []
        if image is None:
            needs.append(languages.need(languages.find(plan.language), plan.environment))
        for role, program in requirements.jury_programs(plan):
            field = f"{role}.language"
            language = languages.find(program.language or "", field)
            needs.append(languages.need(language, program.environment, field))
        if image is not None:
            self._images.find(image)
            cure = "start one of this release"
            needs.append(languages.need_ability(abilities.IMAGES, needs, "image", cure))
        return needs

    def _set_aside(self, submission: Submission, caller: Caller | None) -> tuple[bytes, set[str]]:
        """The request as JSON, with large data replaced by blobs; and all the blobs that it names."""
        given: set[str] = set()
        made: set[str] = set()

        def place(value: Data) -> object:
            if isinstance(value, Blob):
                given.add(value.blob)
            elif data.size_bytes(value) > INLINE_BYTES:
                content = value.encode() if isinstance(value, str) else value
                if caller:
                    self._blobs.check_room(caller)
                value = self._store.blobs.put(content, caller.owner if caller else None)
                made.add(value.blob)
            return data.to_json(value)

        request = msgspec.json.encode(wire.map_data(submission, place))
        if caller is not None:
            self._blobs.check_uploaded(caller, given)
        if isinstance(submission.source, Blob):
            size_kb = self._blobs.size_bytes(submission.source.blob) >> 10
            most_kb = self._settings.max_source_kb
            if size_kb > most_kb:
                problem = f"{size_kb} kB is over the limit of {most_kb} kB (max_source_kb)"
                raise InvalidInput.at("source", problem, "limit_too_large")
        return request, given | made

    def _audit(self, caller: Caller, owner: str, submission: Submission, result: Result) -> bytes:
        entry: dict[str, object] = {
            "id": result.id,
            "created_at": result.created_at,
            "owner": owner,
            "key": caller.key_id,
            "address": caller.address,
            "language": result.language,
            "problem": submission.problem,
            "source_sha256": None if submission.source is None else _digest(submission.source),
        }
        if submission.image:
            entry["image"] = submission.image
        if submission.files:
            entry["files_sha256"] = {
                name: _digest(value) for name, value in submission.files.items()
            }
        if self._settings.audit_source:
            entry["source"] = None if submission.source is None else data.to_json(submission.source)
            entry["files"] = {name: data.to_json(value) for name, value in submission.files.items()}
        return msgspec.json.encode(entry)


def _digest(value: Data) -> str:
    if isinstance(value, Blob):
        return value.blob
    return data.sha256(value.encode() if isinstance(value, str) else value)
