"""Works out the limits of one test from its own, its groups', the problem's and the language's."""

from collections.abc import Iterable
from typing import Any

from msgspec import UNSET
from msgspec.structs import asdict, astuple, replace

from nsjudge.errors import InvalidInput
from nsjudge.records.ceilings import check_limits, filled
from nsjudge.records.requests import Factors, Limits, PartialLimits, Rules, Test
from nsjudge.settings import Settings


def as_partial(limits: Limits) -> PartialLimits:
    """Returns the limits in the form that a test has them, with nothing left to inherit."""
    return PartialLimits(**asdict(limits) | {"fuel": limits.fuel or None})


def _given(limits: PartialLimits | None) -> dict[str, Any]:
    return {n: value for n, value in asdict(limits).items() if value is not None} if limits else {}


def inheriting_from_groups(rules: Rules) -> list[Test]:
    """Returns the tests, each with what its groups add to its own limits.

    A test runs only once, so it is refused if two of its groups would give it different limits.
    """
    if not any(group.limits for group in rules.groups):
        return rules.tests
    of_group: dict[str | None, dict[str, Any]] = {None: {}}
    above: dict[str | None, set[str | None]] = {None: set()}
    for group in rules.groups:  # parents come first
        of_group[group.name] = of_group[group.parent] | _given(group.limits)
        above[group.name] = above[group.parent] | {group.parent}
    tests = []
    for index, test in enumerate(rules.tests):
        outer = set().union(*(above[name] for name in test.groups))
        inner: list[str | None] = [name for name in test.groups if name not in outer]
        first, *others = inner or [None]
        own = _given(test.limits)
        limits = of_group[first] | own
        for other in others:
            if of_group[other] | own != limits:
                problem = f"{first!r} and {other!r} have different limits, and the test runs once"
                cure = "give it limits of its own, or give each group a copy"
                raise InvalidInput.at(f"tests[{index}].groups", f"{problem}: {cure}")
        tests.append(replace(test, limits=PartialLimits(**limits) if limits else None))
    return tests


def unreached_warnings(rules: Rules, names: Iterable[str]) -> list[str]:
    """Returns a warning for each of these limits that some tests do not take from the problem."""
    own = [_given(test.limits) for test in inheriting_from_groups(rules)]
    counts = {name: sum(name in each for each in own) for name in names}
    return [
        f"{name} does not apply to {count} of the {len(own)} tests, which have their own"
        for name, count in counts.items()
        if count
    ]


def resolved(
    rules: Rules, factors: Factors | None, field: str, settings: Settings
) -> tuple[Limits, list[Test]]:
    """Returns the usual limits, and the tests with any limits of their own filled in.

    The tests have already inherited from their groups. `field` is blamed for passing a ceiling.
    """
    num_processes = rules.interactor.num_processes if rules.interactor else 1

    def applied(own: PartialLimits | None) -> Limits:
        limits = filled(replace(rules.limits or Limits(), **_given(own)), settings)
        if factors:
            limits = _multiplied(limits, factors, settings)
            check_limits(as_partial(limits), field, settings)
        if (
            num_processes > 1
            and (total := num_processes * limits.memory_mb) > settings.max_memory_mb
        ):
            problem = f"{num_processes} processes of {limits.memory_mb:g} MB take {total:g} MB"
            problem += f", which is over the limit of {settings.max_memory_mb} (max_memory_mb)"
            raise InvalidInput.at(f"{field}.memory_mb", problem, "limit_too_large")
        return limits

    distinct = {astuple(test.limits): test.limits for test in rules.tests if test.limits}
    whole = {key: as_partial(applied(own)) for key, own in distinct.items()}
    tests = [replace(t, limits=whole[astuple(t.limits)]) if t.limits else t for t in rules.tests]
    return applied(None), tests


def _multiplied(limits: Limits, factors: Factors, settings: Settings) -> Limits:
    wall_seconds = round(limits.applied_wall_seconds * factors.time, 6)
    return replace(
        limits,
        cpu_seconds=max(round(limits.cpu_seconds * factors.time, 6), 0.001),
        wall_seconds=min(max(wall_seconds, 0.001), settings.max_wall_seconds),
        fuel=max(round(limits.fuel * factors.time), 1) if limits.fuel else UNSET,
        memory_mb=max(round(limits.memory_mb * factors.memory, 6), 1),
    )
