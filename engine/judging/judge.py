"""The entry point: it checks a submission, judges it, and cleans up after it."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec.structs import replace

from nsjudge import forks
from nsjudge.execution import BoxSet, Builder, ToolchainRegistry
from nsjudge.judging.blobs import LocalBlobs
from nsjudge.judging.context import Services, TestContext
from nsjudge.judging.evaluation import Event, evaluate
from nsjudge.judging.pausing import Paused, Pausing
from nsjudge.judging.shares import Helpers
from nsjudge.records import Blob, Content, Limits, Problem, Result, Submission, Test, Verdict
from nsjudge.records.planning import Language, initial_result, make_plan
from nsjudge.records.results import timestamp
from nsjudge.sandbox import Backend, BoxPool
from nsjudge.sandbox.backends import open_backend
from nsjudge.settings import Settings, reaches
from nsjudge.toolchains import Toolchain, ToolchainId, Unusable

# Generous, since a self-test asks whether a language works and not how fast.
_SELF_TEST_LIMITS = Limits(cpu_seconds=60)
_SELF_TEST_SETTINGS = Settings()


def _ignore(event: Event) -> None:
    pass


class Judge:
    """Safe to share between threads. Without `fetch_blob` and `store_blob`, blobs are local."""

    def __init__(
        self,
        settings: Settings,
        fetch_blob: Callable[[str], Path] | None = None,
        backend: Backend | None = None,
        store_blob: Callable[[Content], Blob] | None = None,
    ) -> None:
        self.settings = settings
        self.builder = Builder(settings)
        self.pool = BoxPool(backend or open_backend(settings))
        try:
            self.toolchains = ToolchainRegistry(settings, self.pool, self._self_test)
        except BaseException:
            self.pool.close()
            raise
        local = LocalBlobs(settings)
        self.services = Services(
            settings,
            self.toolchains,
            self.builder,
            fetch_blob or local.path,
            store_blob or local.put,
        )
        self.find_language = functools.lru_cache(self._find_language)

    def refresh(self) -> None:
        """Takes in changes to the language files and the installed toolchains."""
        self.toolchains.refresh()
        self.find_language.cache_clear()

    def _find_language(self, name: str) -> Language:
        catalog = self.toolchains.catalog
        language = catalog.find(name).language
        return Language(catalog.describe(language), catalog.lineage(language))

    @contextlib.contextmanager
    def session(self, *, restock: bool = True) -> Iterator["Session"]:
        """Opens a session, and destroys its boxes at the end of the `with` block.

        Deliver results inside the block, so that nobody waits for the clean-up. With `restock`,
        new boxes of the same kinds are then started, to be ready for the next session.
        """
        session = Session(self, BoxSet(self.pool), restock)
        with forks.held_off():
            try:
                yield session
            finally:
                session.boxes.close()
                self.pool.recycle(restock=session.restock)
                session.boxes.let_go_of_root()

    def judge(self, submission: Submission, problem: Problem | None = None) -> Result:
        """Judges one submission in a session of its own. See `Session.judge`."""
        with self.session() as session:
            return session.judge(submission, problem)

    def _self_test(self, name: ToolchainId, toolchain: Toolchain) -> None:
        test = toolchain.definition.self_test
        submission = Submission(
            language=name.language,
            source=test.source,
            tests=[Test(stdin=test.stdin, expected=test.expected)],
            limits=_SELF_TEST_LIMITS,
        )
        plan = make_plan(submission, None, self._find_language, _SELF_TEST_SETTINGS)
        with BoxSet(self.pool) as boxes:
            context = TestContext(self.services, boxes, plan, owner=None, toolchain=toolchain)
            result = evaluate(context, initial_result(plan), _ignore)
        self.pool.recycle(restock=False)
        if result.verdict != Verdict.ACCEPTED:
            raise Unusable(_why_self_test_failed(result))

    def close(self) -> None:
        """Destroys every box, and removes the judge's cgroups and folder."""
        self.pool.close()
        self.toolchains.images.close()

    def __enter__(self) -> "Judge":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Session:
    """Judges submissions one after another in the same boxes, as the items of one chunk are."""

    def __init__(self, judge: Judge, boxes: BoxSet, restock: bool) -> None:
        self._judge, self.boxes, self.restock = judge, boxes, restock
        # What the session's compilers and tests have used so far.
        self.cpu_seconds = 0.0

    def judge(
        self,
        submission: Submission,
        problem: Problem | None = None,
        *,
        owner: str = "",
        admitted: Result | None = None,
        cancel: threading.Event | None = None,
        on_event: Callable[[Event], None] = _ignore,
        helpers: Helpers | None = None,
        pausing: Pausing | None = None,
    ) -> Result:
        """Checks the submission and judges it. `Result.shown` then redacts its hidden tests.

        `owner` shares builds with nobody else. `admitted` is the result so far, if a server has
        made one. Raises InvalidInput if the request is at fault, and Cancelled soon after `cancel`
        is set. A failure of ours is the verdict judge_error. `helpers` run some of the tests, if
        there is enough work and the setting share_tests allows it. `pausing` can make it raise
        Paused between two tests.
        """
        context = self.context_for(submission, problem, owner, cancel)
        if admitted is None:
            now = timestamp()
            admitted = replace(initial_result(context.plan), created_at=now, started_at=now)
        if not self._judge.settings.share_tests:
            helpers = None
        try:
            result = evaluate(context, admitted, on_event, helpers, pausing)
        except Paused:
            raise
        except BaseException:
            self.boxes.close()
            raise
        self.cpu_seconds += sum(test.cpu_seconds or 0 for test in result.tests)
        if result.compile:
            self.cpu_seconds += result.compile.cpu_seconds
        return result

    def context_for(
        self,
        submission: Submission,
        problem: Problem | None,
        owner: str,
        cancel: threading.Event | None,
    ) -> TestContext:
        """Checks the submission, and returns what the steps of judging need to run it here."""
        judge = self._judge
        least, rung = submission.min_isolation, judge.settings.isolation
        if not reaches(rung, least):
            raise Unusable.at("min_isolation", f"is {least}, and the setting isolation is {rung}")
        plan = make_plan(submission, problem, judge.find_language, judge.settings)
        judge.toolchains.catalog.find(plan.language, plan.environment)
        self.boxes.cancel = cancel or threading.Event()
        return TestContext(judge.services, self.boxes, plan, owner)


def _why_self_test_failed(result: Result) -> str:
    run = result.tests[0] if result.tests else None
    if run is None and result.verdict == Verdict.JUDGE_ERROR:
        return result.message or ""
    if run is None:
        cause, said = "did not compile", result.compile and result.compile.output
    else:
        cause, said = run.message or "", run.stderr or run.stdout
    if said:
        cause += f": {said.strip()[-600:]}"
    return cause if result.verdict == Verdict.JUDGE_ERROR else f"its self-test {cause}"
