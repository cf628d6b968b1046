"""A submission joined with its problem: exactly what will be run, and how it will be scored."""

from msgspec import UNSET
from msgspec.structs import asdict

from nsjudge.records.requests import (
    Files,
    Group,
    Limits,
    Number,
    Objective,
    Problem,
    Rules,
    Submission,
    Test,
)


class Plan(Rules, kw_only=True):
    """Every test has a name, every limit is filled in and held to its ceiling, and nothing is
    left to choose by language. `planning.make_plan` makes one.
    """

    submission: Submission
    # The stored problem as a whole, of which `tests` may be a part.
    problem: Problem | None
    # The language's own name, whatever alias the submission used.
    language: str
    environment: str | None
    limits: Limits
    scoring: Group | None
    objective: Objective
    output_only: bool
    store_output: bool
    two_steps: bool
    max_source_kb: Number | None
    # The problem's files for this language, and which of them starts the program.
    added_files: Files
    added_entry: str | None
    added_flags: list[str]
    # The problem's text for this language, to go before and after the submitted source.
    added_prefix: str
    added_suffix: str
    source_name: str | None
    # The problem limits fuel, and this language counts none.
    ignores_fuel: bool = False

    def limits_of(self, test: Test) -> Limits:
        """Returns the limits that one of the plan's tests runs under."""
        if test.limits is None:
            return self.limits
        given = asdict(test.limits)
        return Limits(fuel=given.pop("fuel") or UNSET, **given)

    @property
    def keeps_transcript(self) -> bool:
        """True if it was asked for, or the tests are a caller's own input to a problem."""
        submission = self.submission
        is_custom = bool(self.problem and submission.tests) and not self.store_output
        return (submission.transcript or is_custom) and submission.keep_output_kb > 0


def manager_feeds_checker(rules: Rules) -> bool:
    """True if the manager of a communication task leaves the verdict to a checker program."""
    has_program = rules.checker is not None and rules.checker.type == "program"
    return has_program and rules.interactor is not None and rules.interactor.user_io is not None


def is_open(test: Test) -> bool:
    """True for a test that has input but no answer."""
    return test.kind == "stdin" and test.expected is None


def stores_output(rules: Rules) -> bool:
    """True if output is kept, and not judged."""
    return isinstance(rules, Plan | Problem) and rules.store_output


def compares(test: Test, rules: Rules) -> bool:
    """True if the test can be right or wrong, rather than just run."""
    if stores_output(rules):
        return bool(rules.interactor)
    if test.kind == "call":
        return test.returns is not UNSET
    checker = test.checker or rules.checker
    return not is_open(test) or bool(rules.interactor or (checker and checker.type == "program"))


def max_score(test: Test, rules: Rules) -> Number:
    """Returns the points that the test gives when it is accepted."""
    return test.points if compares(test, rules) else 0
