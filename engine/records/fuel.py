"""What a limit on fuel does to a plan."""

from msgspec import UNSET
from msgspec.structs import replace

from nsjudge.errors import InvalidInput
from nsjudge.records.limits import as_partial
from nsjudge.records.plan import Plan
from nsjudge.records.requests import Limits, Rules
from nsjudge.records.requirements import jury_programs
from nsjudge.records.results import LanguageInfo
from nsjudge.settings import Settings

# The backstop allows for a program that misses the cache at every few instructions.
_SPARE_SECONDS = 10
_SLOWEST_FUEL_PER_SECOND = 50_000_000


def with_fuel_applied(plan: Plan, language: LanguageInfo, settings: Settings) -> Plan:
    """Where fuel is the limit, the clocks become a backstop. Without fuel, the clocks apply.

    A problem may have both for its different languages. A submission's own fuel must count.
    """
    for role, program in jury_programs(plan):
        if program.limits and program.limits.fuel:
            raise InvalidInput.at(f"{role}.limits.fuel", "only a solution has fuel")
    if not (plan.limits.fuel or any(test.limits and test.limits.fuel for test in plan.tests)):
        return plan
    if not language.counts_fuel and (field := _field_with_fuel(plan.submission)):
        problem = f"{language.name} counts no fuel, as only the WebAssembly languages do"
        raise InvalidInput.at(field, problem)

    def applied(limits: Limits) -> Limits:
        return (
            _backstopped(limits, settings) if language.counts_fuel else replace(limits, fuel=UNSET)
        )

    tests = [
        replace(test, limits=as_partial(applied(plan.limits_of(test)))) if test.limits else test
        for test in plan.tests
    ]
    ignores_fuel = not language.counts_fuel
    return replace(plan, limits=applied(plan.limits), tests=tests, ignores_fuel=ignores_fuel)


def _field_with_fuel(rules: Rules) -> str | None:
    given = [("limits", rules.limits)]
    own = [(f"tests[{index}].limits", test.limits) for index, test in enumerate(rules.tests)]
    own += [(f"groups[{index}].limits", group.limits) for index, group in enumerate(rules.groups)]
    return next((f"{field}.fuel" for field, each in [*given, *own] if each and each.fuel), None)


def _backstopped(limits: Limits, settings: Settings) -> Limits:
    if not limits.fuel:
        return limits
    ample_seconds = _SPARE_SECONDS + limits.fuel // _SLOWEST_FUEL_PER_SECOND
    cpu_seconds = max(limits.cpu_seconds, min(ample_seconds, settings.max_cpu_seconds))
    wall_seconds = min(2 * cpu_seconds + 1, settings.max_wall_seconds)
    return replace(
        limits, cpu_seconds=cpu_seconds, wall_seconds=max(limits.applied_wall_seconds, wall_seconds)
    )
