"""What all the tests of one submission share."""

import functools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from nsjudge.errors import InvalidInput, Unavailable
from nsjudge.execution import (
    SOLUTION,
    BoxSet,
    Build,
    Builder,
    NotAProgram,
    Program,
    ToolchainRegistry,
    assemble,
)
from nsjudge.execution.registry import is_lost, support_of
from nsjudge.judging.jury import JuryFailed, JuryProgram
from nsjudge.judging.results import ResultBuilder
from nsjudge.judging.storing import OutputStore
from nsjudge.records import Blob, Checker, Content, Data, Submission, TestResult, data
from nsjudge.records.plan import Plan
from nsjudge.settings import Settings
from nsjudge.toolchains import Toolchain, ToolchainId, Unusable

# Only admins store problems, so every owner may use their builds. No owner's name has a NUL.
_PROBLEMS_SCOPE = "\0problems"


class Services(NamedTuple):
    """What outlives any one submission."""

    settings: Settings
    toolchains: ToolchainRegistry
    builder: Builder
    fetch_blob: Callable[[str], Path]
    store_blob: Callable[[Content], Blob]


class TestContext:
    """With no `owner` nothing is cached. A self-test gives the `toolchain` that it is testing."""

    __test__ = False  # not a case for pytest to collect

    def __init__(
        self,
        services: Services,
        boxes: BoxSet,
        plan: Plan,
        owner: str | None,
        toolchain: Toolchain | None = None,
    ) -> None:
        self.boxes, self.plan = boxes, plan
        self.services, self._owner, self._toolchain = services, owner, toolchain
        room_bytes = services.settings.max_result_mb << 20
        self.results = ResultBuilder(plan, room_bytes)
        # The results of the first tests, if the submission goes on after a pause.
        self.earlier_results: Sequence[list[TestResult]] = ()
        self._supports = dict([support_of(toolchain)] if toolchain else ())

    def with_boxes(self, boxes: BoxSet) -> "TestContext":
        """Returns a context for the same submission, which another thread can use."""
        return TestContext(self.services, boxes, self.plan, self._owner, self._toolchain)

    @property
    def toolchain(self) -> Toolchain:
        """The solution's toolchain. Raises Unusable if this host lacks it."""
        if self._toolchain is None:
            name = ToolchainId(self.plan.language, self.plan.environment)
            self._toolchain = self._take(name, self.plan.submission.image)
        return self._toolchain

    def _take(self, name: ToolchainId, image_name: str | None = None) -> Toolchain:
        registry = self.services.toolchains
        if image_name is None:
            toolchain = registry.get(name)
        else:
            image = registry.images.find(image_name)
            self.boxes.hold_root(image.layers, registry.images.using(image))
            try:
                toolchain = registry.within(image).get(name)
            except Unusable as error:  # No other host would find more in the same image.
                raise InvalidInput.at("image", error.message, "language_not_in_image") from None
        self._supports.setdefault(*support_of(toolchain))
        return toolchain

    def require_intact_cache(self) -> None:
        """Raises Unavailable if a toolchain has lost its prepared files, which may have failed a test."""
        if any(map(is_lost, self._supports.items())):
            raise Unavailable("the cache was deleted while it was in use; try again")

    def content(self, value: Data) -> Content:
        """Returns the data as bytes or as a local file."""
        if isinstance(value, str):
            return value.encode()
        return self.services.fetch_blob(value.blob) if isinstance(value, Blob) else value

    def contents(self, files: Mapping[str, Data]) -> dict[str, Content]:
        """Returns each file as bytes or as a local file."""
        return {name: self.content(value) for name, value in files.items()}

    def program_files(self, files: Mapping[str, Data]) -> dict[str, bytes]:
        """Reads the files of a program into memory, if they fit."""
        contents = self.contents(files)
        most_mb = self.services.settings.scratch_mb // 2
        if sum(map(data.size_bytes, contents.values())) > most_mb << 20:
            problem = f"a program's files may take {most_mb} MB, which is half of scratch_mb"
            raise NotAProgram.at("files", problem, "limit_too_large")
        return {name: data.read(content) for name, content in contents.items()}

    def assemble(self, toolchain: Toolchain, given: Submission | Checker) -> Program:
        """Returns the program that a submission's or a checker's source and files make."""
        source = None if given.source is None else self.program_files({"": given.source})[""]
        flags = given.flags if isinstance(given, Submission) else ()
        return assemble(toolchain, source, self.program_files(given.files), given.entry, flags)

    def build(self, program: Program) -> Build:
        """Builds the solution, alone or joined to a test."""
        memory_mb = self.plan.limits.memory_mb
        return self.services.builder.build(self.boxes, program, SOLUTION, self._owner, memory_mb)

    @functools.cached_property
    def outputs(self) -> OutputStore:
        """Where output goes, if the problem stores it."""
        settings = self.services.settings
        return OutputStore(self.services.store_blob, settings.cache_path, settings.max_package_mb)

    @functools.cached_property
    def checker(self) -> JuryProgram | None:
        """The problem's checker, if that is a program."""
        checker = self.plan.checker
        if checker is None or checker.type != "program":
            return None
        return self.jury_program("checker", checker)

    def jury_program(self, role: str, given: Checker) -> JuryProgram:
        """Builds a checker, an interactor or a grader. Raises JuryFailed if it cannot be used."""
        toolchains, field = self.services.toolchains, f"{role}.language"
        name = toolchains.catalog.find(given.language or "", given.environment, field)
        try:
            program = self.assemble(self._take(name), given)
        except Unusable as error:  # It is not the submission's language that is lacking.
            raise Unusable.at(field, error.message, error.code) from None
        except NotAProgram as error:
            raise JuryFailed(f"the {role} cannot be used: {error.message}") from None
        scope = self._owner if self.plan.problem is None else _PROBLEMS_SCOPE
        build = self.services.builder.build(self.boxes, program, role, scope)
        return JuryProgram(self.boxes, role, given, build, self._submitted_source)

    def _submitted_source(self) -> Content:
        """The submission's source or entry file, or else its first file."""
        given = self.plan.submission
        if given.source is not None:
            return self.content(given.source)
        return self.content(given.files[given.entry or next(iter(given.files))])
