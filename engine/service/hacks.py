"""Tries a hack on a stored submission, and adds its test to the problem."""

import contextlib
import time
from functools import partial

from msgspec.structs import replace

from nsjudge.errors import Conflict, InvalidInput, NsjudgeError
from nsjudge.problems import hacks
from nsjudge.records import (
    Blob,
    Data,
    Problem,
    Result,
    Submission,
    Test,
    Verdict,
    data,
    rules,
    wire,
)
from nsjudge.records.hacks import Hack, HackRequest
from nsjudge.service.blobs import BlobService
from nsjudge.service.caller import Caller
from nsjudge.service.submissions import SubmissionService
from nsjudge.service.trials import Trials
from nsjudge.service.waiting import no_submission
from nsjudge.settings import strongest
from nsjudge.store import Store

# For all the runs that a hack takes, with their time in the queue.
MOST_SECONDS = 300
_MOST_TRIES_TO_ADD = 20


class HackService:
    def __init__(
        self, store: Store, blobs: BlobService, submissions: SubmissionService, trials: Trials
    ) -> None:
        self._problems, self._settings = store.problems, store.settings
        self._blobs, self._submissions, self._trials = blobs, submissions, trials

    def attempt(self, caller: Caller, name: str, request: HackRequest) -> Hack:
        """Validates the input, makes its answer, and judges the target on the latest version."""
        if request.add:
            caller.require_admin("add")
        info, digest = self._problems.get(name)
        problem = self._problems.definition(digest)
        hacks.check_hackable(problem)
        if request.add and problem.groups and not request.groups:
            raise InvalidInput.at("groups", "is required to add a test to a problem with groups")
        if isinstance(request.stdin, Blob):
            self._blobs.check_uploaded(caller, [request.stdin.blob])
        target = self._target(caller, name, request.submission)
        caller = replace(
            caller, min_isolation=strongest(caller.min_isolation, target.min_isolation)
        )
        test = hacks.hack_test(problem, request.stdin, request.groups)
        judge_all = partial(self._judge, caller, time.monotonic() + MOST_SECONDS)
        hack = partial(Hack, problem_version=info.version)
        try:
            if said := hacks.objection(problem, test, judge_all, self._settings):
                return hack(outcome="invalid_input", message=said)
            test = hacks.with_answer(problem, test, judge_all, self._settings)
        except InvalidInput as error:  # Its message may quote the jury's programs.
            message = error.message if caller.is_admin else "the jury's programs fail on this input"
            return hack(outcome="judge_error", message=message)
        result = hacks.judge_target(problem, target, test, judge_all)
        if result.verdict == Verdict.JUDGE_ERROR:
            return hack(outcome="judge_error", message="the target cannot be judged", test=result)
        if not result.verdict.is_failure:
            return hack(outcome="unsuccessful", test=result)
        successful = hack(outcome="successful", test=result)
        if request.add:
            successful.added_test, successful.problem_version = self._add(name, problem, test)
        return successful

    def _target(self, caller: Caller, name: str, submission_id: str) -> Submission:
        record = self._submissions.find(caller, submission_id)
        if record.problem != name:
            raise InvalidInput.at("submission", f"was not submitted to the problem {name!r}")
        if (submission := self._submissions.request(record.id)) is None:
            raise no_submission()
        return submission

    def _judge(
        self, caller: Caller, deadline: float, problem: Problem, submissions: list[Submission]
    ) -> list[Result | NsjudgeError]:
        # A submission may name only its owner's blobs, and these programs are other people's.
        whole = [wire.map_data(each, self._blobs.content) for each in submissions]
        return self._trials.judge_within(
            max(deadline - time.monotonic(), 0), caller, problem, whole
        )

    def _add(self, name: str, tried: Problem, test: Test) -> tuple[str, int]:
        """Returns the test's name and version. Other hacks may be added meanwhile."""
        for _ in range(_MOST_TRIES_TO_ADD):
            info, digest = self._problems.get(name)
            latest = self._problems.definition(digest)
            if replace(latest, tests=[]) != replace(tried, tests=[]):
                break
            if twin := _twin_of(test, latest):
                return twin, info.version
            problem, test_name = hacks.with_hack(latest, test)
            rules.check_problem(problem, self._settings)
            with contextlib.suppress(Conflict):
                stored = self._problems.put(name, problem, [], info.version, info.overrides or None)
                return test_name, stored.version
        raise Conflict(f"{name!r} was changed meanwhile; send the request again")


def _twin_of(test: Test, problem: Problem) -> str | None:
    """Returns the name of a test that has the same input, in the same groups."""
    digest = _digest(test.stdin)
    for number, other in enumerate(problem.tests, start=1):
        if set(test.groups) <= set(other.groups) and _digest(other.stdin) == digest:
            return other.name or str(number)
    return None


def _digest(value: Data) -> str:
    if isinstance(value, Blob):
        return value.blob
    return data.sha256(value.encode() if isinstance(value, str) else value)
