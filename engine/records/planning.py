"""Checks a submission and makes its plan. Admission and judging both start here."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, TypeVar

from msgspec import UNSET
from msgspec.structs import replace

from nsjudge.errors import InvalidInput
from nsjudge.records import isolation, requirements, rules
from nsjudge.records.ceilings import with_limits
from nsjudge.records.fuel import with_fuel_applied
from nsjudge.records.limits import inheriting_from_groups, resolved
from nsjudge.records.plan import Plan, is_open
from nsjudge.records.requests import Checker, Problem, Rules, Submission, Test
from nsjudge.records.results import LanguageInfo, Result
from nsjudge.records.signatures import check_signature
from nsjudge.records.unused import submission_warnings
from nsjudge.settings import Settings

T = TypeVar("T")


class Language(NamedTuple):
    info: LanguageInfo
    # The names that it goes by in a problem, the most exact first.
    lineage: list[str]


def make_plan(
    submission: Submission,
    problem: Problem | None,
    find_language: Callable[[str], Language],
    settings: Settings,
) -> Plan:
    """Returns the plan, or raises InvalidInput. `problem` has been checked when it was stored."""
    rules.check_submission(submission, settings, has_problem=problem is not None)
    language, names = find_language(submission.language)
    if problem is None:
        part = Problem(**{name: getattr(submission, name) for name in Rules.__struct_fields__})
        part.tests = inheriting_from_groups(part)
    else:
        _check_allowed(problem, names)
        if problem.signature and submission.tests:
            check_signature(problem.signature, submission.tests)
        part = _part_of(replace(problem, tests=_named(inheriting_from_groups(problem))), submission)
    part.limits = _for_language(part.language_limits, names) or part.limits
    limits, tests = resolved(part, _for_language(part.language_factors, names), "limits", settings)
    part = with_limits(part, settings)
    plan = Plan(
        submission=submission,
        problem=problem,
        language=language.name,
        environment=requirements.environment_for(submission, part),
        tests=_named(tests or [Test()]),
        groups=part.groups,
        scoring=part.scoring,
        objective=part.objective,
        limits=limits,
        checker=part.checker,
        interactor=part.interactor,
        signature=part.signature,
        input_file=part.input_file,
        output_file=part.output_file,
        output_only=part.output_only,
        store_output=part.store_output,
        two_steps=part.two_steps,
        stop_on_failure=part.stop_on_failure or submission.stop_on_failure,
        max_source_kb=part.max_source_kb,
        added_files=part.files | (_for_language(part.language_files, [*names, "default"]) or {}),
        added_entry=_for_language(part.language_entry, names),
        added_flags=_for_language(part.language_flags, names) or [],
        added_prefix=_for_language(part.language_prefix, names) or "",
        added_suffix=_for_language(part.language_suffix, names) or "",
        source_name=part.source_name,
    )
    requirements.check_test_kinds(plan, language)
    isolation.check_required(plan)
    requirements.check_flags([*plan.added_flags, *submission.flags], language)
    return with_fuel_applied(plan, language, settings)


def initial_result(plan: Plan) -> Result:
    """Returns all that is known of the result before anything has run."""
    return Result(
        status="queued",
        language=plan.language,
        limits=plan.limits,
        tests_total=len(plan.tests),
        metadata=plan.submission.metadata,
        user=plan.submission.user or UNSET,
        only=plan.submission.only or UNSET,
        own_tests=bool(plan.problem and plan.submission.tests) or UNSET,
        environment=plan.environment or UNSET,
        image=plan.submission.image or UNSET,
        warnings=submission_warnings(plan) or UNSET,
    )


def _check_allowed(problem: Problem, names: list[str]) -> None:
    if problem.languages is None:
        return
    if not _for_language(dict.fromkeys(problem.languages, True), names):
        allowed = f"this problem allows only {', '.join(problem.languages)}"
        raise InvalidInput.at("language", allowed, "language_not_allowed")


def _for_language(by_language: Mapping[str, T], names: list[str]) -> T | None:
    """Languages are named in any letter case."""
    lowered = {name.lower(): value for name, value in by_language.items()}
    return next((lowered[name] for name in map(str.lower, names) if name in lowered), None)


def _named(tests: list[Test]) -> list[Test]:
    return [t if t.name else replace(t, name=str(n)) for n, t in enumerate(tests, start=1)]


def _own_tests(problem: Problem, submission: Submission) -> list[Test]:
    tests, checker = submission.tests, problem.checker
    if submission.use_checker:
        if not (problem.interactor or (checker and checker.type == "program")):
            lack = "this problem has no checker program, so a test needs `expected` to be judged"
            raise InvalidInput.at("use_checker", lack)
    elif checker and checker.max_passes == 1 and not problem.interactor:
        # The problem's checker may read an answer, which a caller's own input need not have.
        return [replace(t, checker=t.checker or Checker()) if is_open(t) else t for t in tests]
    return tests


def _part_of(problem: Problem, submission: Submission) -> Problem:
    if submission.tests:
        return _unscored(problem, _own_tests(problem, submission))
    if submission.only is None:
        return problem
    if submission.only == "samples":
        tests = [test for test in problem.tests if not test.hidden]
    else:
        chosen = set(submission.only)
        known = {name for test in problem.tests for name in _ways_to_name(test)}
        known |= {group.name for group in problem.groups}
        if unknown := sorted(chosen - known):
            raise InvalidInput.at("only", f"the problem has no test or group {unknown[0][:100]!r}")
        for group in problem.groups:  # parents come first
            if group.parent in chosen:
                chosen.add(group.name)
        tests = [t for t in problem.tests if chosen.intersection(_ways_to_name(t))]
    if not tests:
        raise InvalidInput.at("only", "selects no test of this problem")
    return _unscored(problem, [replace(t, groups=[], points=t.points or 1) for t in tests])


def _ways_to_name(test: Test) -> list[str]:
    """Its name, the folders in that, and its groups."""
    parts = (test.name or "").split("/")
    return [*("/".join(parts[: count + 1]) for count in range(len(parts))), *test.groups]


def _unscored(problem: Problem, tests: list[Test]) -> Problem:
    """A part has no true score in the problem's own terms, so its tests are just added up."""
    return replace(problem, tests=tests, groups=[], scoring=None, objective="max")
