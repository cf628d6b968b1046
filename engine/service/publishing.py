"""Stores problems, once they have been checked."""

import tempfile
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from nsjudge.errors import InvalidInput, NsjudgeError
from nsjudge.judging import requirements
from nsjudge.problems import finished_problem, open_package
from nsjudge.records import Problem, ProblemInfo, Result, Submission, rules, wire
from nsjudge.records.plan import encoding_warnings
from nsjudge.service.batching import Batching
from nsjudge.service.caller import Caller
from nsjudge.service.directory import Directory
from nsjudge.service.intake import Intake
from nsjudge.service.watching import Watching
from nsjudge.store import Store


class Publishing:
    def __init__(
        self,
        store: Store,
        directory: Directory,
        intake: Intake,
        batching: Batching,
        watching: Watching,
    ) -> None:
        self._store, self._directory, self._intake = store, directory, intake
        self._batching, self._watching = batching, watching

    def from_record(self, caller: Caller, name: str, problem: Problem) -> ProblemInfo:
        self._check(problem)
        self._intake.check_blobs(wire.blobs_of(problem), caller)
        warnings = [*encoding_warnings(problem.tests), *self._unknown_languages(problem)]
        return self._store.problems.put(name, problem, warnings)

    def _unknown_languages(self, problem: Problem) -> Iterator[str]:
        """Only a warning, since the language may yet be added."""
        for field in ("languages", "language_limits", "language_files", "language_entry"):
            for language in getattr(problem, field) or ():
                try:
                    if (field, language) != ("language_files", "default"):
                        self._directory.find(language, field)
                except InvalidInput as error:
                    yield error.message

    def from_package(self, caller: Caller, name: str, archive: Iterable[bytes]) -> ProblemInfo:
        """Where the package gives no time limit, its jury solutions are judged to derive one."""
        settings = self._store.settings
        settings.cache_path.mkdir(0o700, parents=True, exist_ok=True)
        # A file with no name leaves nothing behind if we are killed.
        with tempfile.TemporaryFile(dir=settings.cache_path) as file:
            file.writelines(archive)
            file.flush()
            with open_package(Path(f"/proc/self/fd/{file.fileno()}"), settings) as package:
                self._check(package.problem)
                problem = finished_problem(package, partial(self._judge_all, caller))
                return self._store.problems.put(name, problem, package.warnings)

    def _check(self, problem: Problem) -> None:
        rules.check_problem(problem, self._store.settings)
        for role, program in requirements.referees(problem):
            self._directory.find(program.language or "", f"{role}.language")

    def _judge_all(
        self, caller: Caller, problem: Problem, submissions: list[Submission]
    ) -> Iterator[Result | NsjudgeError]:
        definition_blob, _ = self._store.problems.set_aside(problem)
        batch = self._batching.submit(caller, submissions, problem_blob=definition_blob)
        for rows in self._watching.batch_rows(batch, 0):
            for _, row in rows:
                yield row if isinstance(row, Result) else InvalidInput(row["message"], row["code"])
