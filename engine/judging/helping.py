"""A helper's side of shared tests, and the helpers that are threads of the owner's process."""

import contextlib
import threading
import time
from collections.abc import Callable

from nsjudge import diskcache
from nsjudge.cores import default_worker_count
from nsjudge.execution import BoxSet
from nsjudge.judging.compile import Artifact
from nsjudge.judging.context import TestContext
from nsjudge.judging.run import EarlyRun, TestRunner
from nsjudge.judging.shares import Share, SharedTests
from nsjudge.toolchains import ToolchainId
from nsjudge.version import VERSION

# A helper delivers as soon as it holds this much output.
_MOST_HELD_BYTES = 1 << 20

# Delivers runs to the owner, and returns the next share.
Exchange = Callable[[list[EarlyRun]], Share | None]


def run_shares(context: TestContext, artifact: Artifact, exchange: Exchange) -> bool:
    """Runs shares until there are none. Returns False at a test that must be left to the owner."""
    # The jury is compiled before a share is taken, so that the owner never waits for that.
    _ = context.checker
    if context.plan.interactor:
        context.jury_program("interactor", context.plan.interactor)
    runner = TestRunner(context, artifact)
    runs: list[EarlyRun] = []
    while share := exchange(runs):
        runs, held_bytes = [], 0
        ends_at = time.monotonic() + share.seconds
        for index in share.indexes:
            if (run := runner.run_early(index, share.room_bytes)) is None:
                return False
            runs.append(run)
            held_bytes += run.spending.spent_bytes
            if (
                time.monotonic() > ends_at
                or held_bytes > _MOST_HELD_BYTES
                or run.ends(context.plan)
            ):
                break
    return True


def conditions_of(context: TestContext) -> str:
    """Returns a digest of all that two hosts must have in common to judge the plan alike."""
    plan, services = context.plan, context.services
    catalog, enforcement = services.toolchains.catalog, context.boxes.pool.backend.enforcement
    jury = [each for each in (plan.checker, plan.interactor) if each and each.type == "program"]
    names = [catalog.find(each.language or "", each.environment) for each in jury]
    toolchains = [(name, services.toolchains.get(name)) for name in names]
    if not plan.output_only:
        toolchains.append((ToolchainId(plan.language, plan.environment), context.toolchain))
    parts: list[object] = [VERSION, services.settings.scratch_mb, enforcement.weaker, plan.limits]
    parts.append(services.settings.isolation)
    parts += [program.limits for program in jury if program.limits]
    parts += [test.limits for test in plan.tests if test.limits]
    parts += [float(services.settings.near_limit_percent), services.settings.near_limit_reruns]
    for name, toolchain in toolchains:
        # An environment's libraries have no version of their own, so they must be the same files.
        libraries = toolchain.fingerprint if name.environment else None
        parts += [toolchain.version, catalog.definition(name), toolchain.image or libraries]
    return diskcache.key_of(parts)


class ThreadHelpers:
    """Up to `count` threads, by default one for each other core. They use the owner's build."""

    def __init__(self, count: int | None = None) -> None:
        self._count = count
        self._threads: list[threading.Thread] = []
        self._has_failed = False
        self._cancel = threading.Event()

    def invite(self, tests: SharedTests) -> None:
        """Starts as many threads as there are work and cores for."""
        if self._count is None:
            self._count = default_worker_count() - 1
        if self._has_failed:
            return
        self._threads = [thread for thread in self._threads if thread.is_alive()]
        for _ in range(min(self._count, tests.helpers_wanted()) - len(self._threads)):
            thread = threading.Thread(target=self._help, args=[tests], daemon=True)
            thread.start()
            self._threads.append(thread)

    def _help(self, tests: SharedTests) -> None:
        name, is_sound = str(threading.get_ident()), False
        # If the fault is not this thread's alone, the owner meets it in its turn, and reports it.
        with contextlib.suppress(Exception), BoxSet(tests.context.boxes.pool) as boxes:
            boxes.cancel = self._cancel
            context = tests.context.with_boxes(boxes)
            is_sound = run_shares(context, tests.artifact, lambda runs: tests.exchange(name, runs))
        if not is_sound:
            self._has_failed = True
        tests.leave(name)

    def dismiss(self) -> None:
        """Stops the threads, and waits until they have given their boxes back."""
        self._cancel.set()
        for thread in self._threads:
            thread.join()
