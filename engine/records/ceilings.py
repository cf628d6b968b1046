"""The operator's ceilings: a limit that is asked for is refused above one, a default is lowered."""

from collections.abc import Iterator, Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from nsjudge.errors import InvalidInput
from nsjudge.records.requests import Checker, Group, Limits, PartialLimits, Problem
from nsjudge.settings import Settings

JURY_LIMITS = Limits(cpu_seconds=30, memory_mb=1024)
_DEFAULTS = msgspec.structs.asdict(Limits())


def stated(limits: Limits) -> dict[str, Any]:
    """A record does not remember what it was given, so a default value counts as not given."""
    return {n: value for n, usual in _DEFAULTS.items() if (value := getattr(limits, n)) != usual}


def _refuse_excess(limits: Mapping[str, Any], field: str, settings: Settings) -> None:
    for name in _DEFAULTS:
        value, ceiling = limits.get(name), getattr(settings, f"max_{name}")
        if value is not None and not value <= ceiling:
            problem = f"{value} is over the limit of {ceiling:g} (max_{name})"
            raise InvalidInput.at(f"{field}.{name}", problem, "limit_too_large")


def check_limits(limits: Limits | PartialLimits | None, field: str, settings: Settings) -> None:
    """Refuses a limit above its ceiling, unless it is the default."""
    if isinstance(limits, PartialLimits):
        _refuse_excess(msgspec.structs.asdict(limits), field, settings)
    elif limits is not None:
        _refuse_excess(stated(limits), field, settings)


def check_given(form: Any, settings: Settings) -> None:
    """Also refuses a default that is spelt out, in the valid JSON form of a submission or problem."""
    for field, limits in _limits_in(form, ""):
        _refuse_excess(limits, field, settings)


def _limits_in(form: Any, prefix: str) -> Iterator[tuple[str, Mapping[str, Any]]]:
    if not isinstance(form, Mapping):
        return
    found = {f"language_limits.{name}": v for name, v in form.get("language_limits", {}).items()}
    for field, limits in {"limits": form.get("limits"), **found}.items():
        if isinstance(limits, Mapping):
            yield prefix + field, limits
    for name in ("checker", "interactor", "scoring", "grader"):
        yield from _limits_in(form.get(name), f"{prefix}{name}.")
    for index, group in enumerate(form.get("groups", ())):
        yield from _limits_in(group, f"groups[{index}].")


def _lowered(limits: Limits, settings: Settings, keep: Mapping[str, Any]) -> Limits:
    held = {
        name: min(value, getattr(settings, f"max_{name}"))
        for name in _DEFAULTS
        if name not in keep and (value := getattr(limits, name))
    }
    limits = replace(limits, **held)
    if "wall_seconds" in keep:
        return limits
    return replace(limits, wall_seconds=min(limits.applied_wall_seconds, settings.max_wall_seconds))


def filled(limits: Limits | None, settings: Settings, usual: Limits | None = None) -> Limits:
    """The limits that apply: what is stated, and for the rest the default or a lower ceiling."""
    if limits is None:
        return _lowered(usual or Limits(), settings, {})
    return _lowered(limits, settings, stated(limits))


def with_limits(plan: Problem, settings: Settings) -> Problem:
    """The plan with every limit filled in, of the solution and of each of the problem's programs."""

    def filled_in(program: Checker) -> Checker:
        return replace(program, limits=filled(program.limits, settings, JURY_LIMITS))

    def graded(group: Group) -> Group:
        return replace(group, grader=filled_in(group.grader)) if group.grader else group

    checker = plan.checker
    return replace(
        plan,
        limits=filled(plan.limits, settings),
        checker=filled_in(checker) if checker and checker.type == "program" else checker,
        interactor=plan.interactor and filled_in(plan.interactor),
        groups=list(map(graded, plan.groups)),
        scoring=plan.scoring and graded(plan.scoring),
    )
