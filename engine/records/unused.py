"""Names the fields of a request that are valid, but that nothing in it would use.

Callers send such fields, so they are warnings and not refusals. A field at its default asks for
nothing, and is never named.
"""

import functools
import math
from collections import Counter
from collections.abc import Iterable, Iterator

import msgspec
from msgspec import Struct

from nsjudge.records import isolation
from nsjudge.records.ceilings import filled, stated, with_limits
from nsjudge.records.encoding import encoding_warnings
from nsjudge.records.plan import Plan, compares, manager_feeds_checker, stores_output
from nsjudge.records.requests import Checker, Group, Limits, Problem, Rules, Submission, Test
from nsjudge.settings import Settings

# A field's path, and why it is not used.
Unused = Iterator[tuple[str, str]]
_MOST_WARNINGS = 20
_OF_A_PROGRAM = (
    "language", "environment", "source", "files", "entry", "protocol", "args", "limits",
    "score_scale", "max_passes",
)  # fmt: skip
# For each option of a comparison, the types that take it on stdin tests and on call tests.
_EVERY_TYPE = ("tokens", "lines", "exact", "float")
_OPTIONS: dict[str, dict[str, tuple[str, ...]]] = {
    "absolute": {"stdin": ("float",), "call": ("float",)},
    "relative": {"stdin": ("float",), "call": ("float",)},
    "exact_integers": {"stdin": ("float",), "call": ("float",)},
    "ignore_case": {"stdin": ("tokens", "lines", "float")},
    "space_sensitive": {"stdin": ("tokens", "float")},
    "by_line": {"stdin": ("tokens", "float")},
    "ignore_blank_lines": {"stdin": ("tokens", "float")},
    "tuples_as_lists": {"call": _EVERY_TYPE},
    "booleans_as_numbers": {"call": _EVERY_TYPE},
}
_ALWAYS_APART = "only code and suite tests could share the solution's process"
_NOTHING_RUNS = "in an output-only problem no solution runs"


def submission_warnings(plan: Plan) -> list[str]:
    """Returns what its author should know about the submission that the plan was made from."""
    submission = plan.submission
    unused = [*_of_submission(submission, plan), *_of_rules(submission, plan)]
    unused += [*_of_isolation(plan), *_of_fuel(submission, plan)]
    return [*encoding_warnings(submission.tests), *_told(unused)]


def problem_warnings(problem: Problem, settings: Settings) -> list[str]:
    """The fields of a problem that no submission would use."""
    plan = with_limits(problem, settings)
    unused = list(_of_rules(problem, plan))
    if problem.scoring and plan.scoring:
        unused += _of_group(problem.scoring, plan.scoring, "scoring.")
    if problem.output_only:
        unused += _given(problem, "", ("language_prefix", "language_suffix"), _NOTHING_RUNS)
    for language, limits in problem.language_limits.items():
        unused += _of_limits(limits, filled(limits, settings), f"language_limits.{language}.")
        unused += _dropped_limits(problem.limits, limits, language)
    return _told(unused)


def _dropped_limits(usual: Limits | None, own: Limits, language: str) -> Unused:
    """A language's limits replace all of the problem's, also those that they do not name."""
    for name in stated(usual) if usual else ():
        if name not in stated(own):
            reason = f"for {language} it is the default, as language_limits.{language} has no other"
            yield f"limits.{name}", reason


def library_warnings(submission: Submission) -> list[str]:
    """The fields that only a server uses."""
    reason = "only a server has a queue and callbacks"
    return _told(_given(submission, "", ("priority", "callback_url"), reason))


def _told(unused: Iterable[tuple[str, str]]) -> list[str]:
    """A field that many tests or groups have is named once."""
    first: dict[tuple[str, str], str] = {}
    counts: Counter[tuple[str, str]] = Counter()
    for path, reason in unused:
        kind = path.rpartition("]")[2], reason
        first.setdefault(kind, path)
        counts[kind] += 1
    return [
        f"{path} is not used: {kind[1]}{_and_more(counts[kind] - 1)}"
        for kind, path in first.items()
    ][:_MOST_WARNINGS]


def _and_more(count: int) -> str:
    return f" (and {count} more)" if count else ""


@functools.cache
def _defaults(kind: type[Struct]) -> dict[str, object]:
    return {
        f.name: f.default if f.default_factory is msgspec.NODEFAULT else f.default_factory()
        for f in msgspec.structs.fields(kind)
    }


def _given(record: Struct, prefix: str, names: Iterable[str], reason: str) -> Unused:
    defaults = _defaults(type(record))
    return ((prefix + name, reason) for name in names if getattr(record, name) != defaults[name])


def _of_fuel(submission: Submission, plan: Plan) -> Unused:
    if plan.ignores_fuel:
        yield "limits.fuel", f"{plan.language} counts no fuel, so the problem's clocks apply"
    given = stated(submission.limits) if submission.limits else {}
    if plan.limits.fuel and all(plan.limits_of(test).fuel for test in plan.tests):
        for name in ("cpu_seconds", "wall_seconds"):
            if given.get(name, math.inf) < (backstop := getattr(plan.limits, name)):
                yield f"limits.{name}", f"with fuel it is raised to {backstop:g}, as a backstop"


def _of_submission(submission: Submission, plan: Plan) -> Unused:
    given = functools.partial(_given, submission, "")
    if submission.only == []:
        yield "only", "there is no problem to choose tests from"
    if plan.output_only:
        of_a_run = (
            "entry",
            "environment",
            "image",
            "flags",
            "collect",
            "merge_stderr",
            "keep_output_kb",
        )
        yield from given(of_a_run, _NOTHING_RUNS)
    elif plan.interactor:
        yield from given(["merge_stderr"], "stdout goes to the interactor")
    if not plan.interactor:
        yield from given(["transcript"], "there is no interactor")
    elif not submission.keep_output_kb:
        yield from given(["transcript"], "keep_output_kb is 0")
    if plan.added_entry and submission.source is None:
        yield from given(["entry"], "one of the problem's files starts")


def _of_isolation(plan: Plan) -> Unused:
    if not any(test.kind in isolation.KINDS for test in plan.tests):
        yield from _given(plan.submission, "", ["isolate"], _ALWAYS_APART)
    for index, test in enumerate(plan.tests):
        if isolation.wanted(test, plan) and (reason := isolation.obstacle(test, plan.language)):
            path = f"tests[{index}].isolate" if test.isolate else "isolate"
            yield path, f"a test shares the solution's process, since {reason}"


def _of_rules(rules: Rules, plan: Plan | Problem) -> Unused:
    """`rules` has what the caller wrote, and `plan` all that applies."""
    yield from _of_limits(rules.limits, plan.limits, "limits.")
    for role in ("checker", "interactor"):
        if program := getattr(rules, role):
            yield from _of_limits(program.limits, getattr(plan, role).limits, f"{role}.limits.")
    files = ("input_file", "output_file")
    if plan.output_only:
        yield from _given(rules, "", files, _NOTHING_RUNS)
    elif kind := next((test.kind for test in plan.tests if test.kind != "stdin"), None):
        yield from _given(rules, "", files, f"{kind} tests do not take it")
    if rules.checker:
        tests = [test for test in plan.tests if not test.checker]
        yield from _of_checker(rules.checker, "checker.", tests, plan)
    if rules.interactor:
        yield from _of_program(rules.interactor, "interactor.")
    for index, test in enumerate(rules.tests):
        yield from _of_test(test, f"tests[{index}].", plan)
    yield from _of_groups(rules, plan)


def _of_groups(rules: Rules, plan: Plan | Problem) -> Unused:
    with_members = {name for test in plan.tests for name in test.groups}
    with_members |= {group.parent for group in rules.groups if group.parent}
    for index, group in enumerate(rules.groups):
        prefix = f"groups[{index}]."
        if plan.output_only:
            yield from _given(group, prefix, ["limits"], _NOTHING_RUNS)
        if group.name in with_members:
            yield from _of_group(group, plan.groups[index], prefix)
        else:
            names = [name for name in Group.__struct_fields__ if name != "name"]
            yield from _given(group, prefix, names, "the group has no tests")


def _of_limits(given: Limits | None, applied: Limits | None, prefix: str) -> Unused:
    """A record cannot tell a default from the same value given on purpose, so this is said."""
    for name in Limits.__struct_fields__ if given and applied else ():
        value, lower = getattr(given, name), getattr(applied, name)
        if value and lower and lower < value:
            yield prefix + name, f"max_{name} lowers the default of {value:g} to {lower:g}"


def _is_checked(test: Test, plan: Plan | Problem) -> bool:
    """Whether its output or returned value goes to its own checker, or else the plan's."""
    if stores_output(plan):
        return False
    if test.kind != "stdin":
        return test.kind == "call" and compares(test, plan)
    # Of other interactors only testlib's leave an output, and only the plan's checker asks for it.
    interactor = None if manager_feeds_checker(plan) else plan.interactor
    if interactor and (interactor.protocol != "testlib" or not plan.checker):
        return False
    checker = test.checker or plan.checker
    return test.expected is not None or bool(checker and checker.type == "program")


def _of_checker(checker: Checker, prefix: str, tests: list[Test], plan: Plan | Problem) -> Unused:
    given = functools.partial(_given, checker, prefix)
    kinds = {test.kind for test in tests if _is_checked(test, plan)}
    if not kinds:
        reason = "no test has an output or a returned value for this checker"
        fields = list(given(Checker.__struct_fields__, reason))
        yield from [(prefix.removesuffix("."), reason)] if fields else ()
    elif checker.type == "program":
        yield from _of_program(checker, prefix)
        if plan.interactor:
            yield from given(["max_passes"], "the interactor decides on further passes")
    else:
        yield from given(_OF_A_PROGRAM, 'it needs "type": "program"')
        if checker.type == "lines" and kinds == {"call"}:
            yield f"{prefix}type", "a returned value has no lines"
        if plan.signature:
            yield from given(["tuples_as_lists"], "a signature has no tuples")
        where = f"the type {checker.type} does not take it on {' or '.join(sorted(kinds))} tests"
        for name, types in _OPTIONS.items():
            if not any(checker.type in types.get(kind, ()) for kind in kinds):
                yield from given([name], where)
        if checker.space_sensitive:
            yield from given(["by_line", "ignore_blank_lines"], "space_sensitive is stricter")
        elif not checker.by_line:
            yield from given(["ignore_blank_lines"], "it needs by_line")


def _of_program(program: Checker, prefix: str) -> Unused:
    names = list(_OPTIONS) if program.type == "program" else ["type", *_OPTIONS]
    yield from _given(program, prefix, names, "a program makes its own comparison")
    if program.protocol == "cms":
        yield from _given(program, prefix, ["score_scale"], "a cms score is always a fraction")
    elif program.protocol not in ("testlib", "kattis"):
        reason = f"the protocol {program.protocol} fixes what a score means"
        yield from _given(program, prefix, ["score_scale"], reason)


def _of_test(test: Test, prefix: str, plan: Plan | Problem) -> Unused:
    given = functools.partial(_given, test, prefix)
    is_checked = _is_checked(test, plan)
    has_program = (
        is_checked and not test.checker and plan.checker and plan.checker.type == "program"
    )
    if not (has_program or plan.interactor):
        yield from given(["checker_args", "checker_score"], "no program checks this test")
    if test.checker:
        yield from _of_checker(test.checker, f"{prefix}checker.", [test], plan)
    if test.kind not in isolation.KINDS:
        yield from given(["isolate"], _ALWAYS_APART)
    if test.suite == "pytest":
        yield from given(["stdin"], "pytest gives its tests no input")
    if test.points and not compares(test, plan):
        yield from given(["points"], "a test with nothing to compare has no points")
    if plan.interactor and plan.interactor.protocol == "cms" and not is_checked:
        yield from given(["expected"], "a cms interactor is given no answer")
    if has_program and plan.checker and plan.checker.protocol == "qduoj":
        yield from given(["expected"], "a qduoj checker is given no answer")
    if stores_output(plan) and not plan.interactor:
        yield from given(["expected"], "with store_output nothing is compared")
    if plan.output_only:
        yield from given(["argv", "files", "limits"], _NOTHING_RUNS)
    else:
        yield from given(["output_name"], "the problem is not output-only")


def _of_group(group: Group, applied: Group, prefix: str) -> Unused:
    if (grader := group.grader) and applied.grader:
        yield from _of_limits(grader.limits, applied.grader.limits, f"{prefix}grader.limits.")
        reason = "the grader gives the verdict and the score"
        yield from _given(group, prefix, ["scoring", "accepts", "failure"], reason)
        yield from _of_program(grader, f"{prefix}grader.")
        names = ["score_scale", "max_passes"]
        if grader.protocol != "kattis":
            names.append("protocol")
        yield from _given(grader, f"{prefix}grader.", names, "all graders are called in one way")
