"""Scoring as a function of verdicts and numbers."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from nsjudge import Checker, Group, InvalidInput, Problem, Test, Verdict
from nsjudge.records import rules
from nsjudge.scoring import Mark, Scoreboard, summarise
from nsjudge.settings import Settings

LETTERS = {
    "A": Verdict.ACCEPTED,
    "W": Verdict.WRONG_ANSWER,
    "T": Verdict.TIME_LIMIT_EXCEEDED,
    "R": Verdict.RUNTIME_ERROR,
    "P": Verdict.PARTIALLY_ACCEPTED,
    "J": Verdict.JUDGE_ERROR,
    "-": Verdict.SKIPPED,
}


def mark(test, letter):
    score = {"A": test.points, "P": test.points / 2, "-": 0}.get(letter, test.failure_points)
    return Mark(LETTERS[letter], score, test.points)


def play(problem, letters, grader=None):
    """The summary, and the letters with a dash for each test that was not run."""
    board, ran = Scoreboard(problem, grader), ""
    for test, letter in zip(problem.tests, letters, strict=True):
        ran += letter if board.wants_next() else "-"
        board.record(mark(test, ran[-1]))
    return board.summary(), ran


def problem_of(homes, *groups, **fields):
    """Each word of `homes` is a test, and its letters are its groups."""
    tests = [Test(groups=[name for name in word if name != "."]) for word in homes.split()]
    return Problem(tests=tests, groups=list(groups), **fields)


def by_group(summary):
    return {group.name: (group.verdict, group.score) for group in summary.groups}


@pytest.mark.parametrize(
    ("letters", "verdict", "score", "culprit"),
    [
        ("AAA", "accepted", 3, None),
        ("ATW", "time_limit_exceeded", 1, 1),
        ("APA", "partially_accepted", 2.5, 1),
        ("WAJ", "judge_error", None, 2),
    ],
)
def test_without_groups_the_first_failure_decides(letters, verdict, score, culprit):
    summary = play(problem_of(". . ."), letters)[0]
    assert summary == (verdict, score, 3, [], culprit)


@pytest.mark.parametrize(
    ("scoring", "letters", "verdict", "score"),
    [
        ("sum", "AAW", "partially_accepted", 40),
        ("sum", "WWW", "wrong_answer", 0),
        ("min", "APA", "partially_accepted", 30),
        ("min", "APT", "time_limit_exceeded", 0),
        ("all", "AAA", "accepted", 60),
        ("all", "APA", "wrong_answer", 0),
        ("max", "WAW", "accepted", 60),
        ("average", "APW", "partially_accepted", 30),
        ("product", "PPA", "partially_accepted", 15),
    ],
)
def test_each_way_of_scoring(scoring, letters, verdict, score):
    summary = play(problem_of("a a a", Group(name="a", points=60, scoring=scoring)), letters)[0]
    assert summary[:3] == (verdict, score, 60)
    assert by_group(summary) == {"a": (verdict, score)}


def test_thirds_come_to_a_whole():
    problem = Problem(tests=[Test(points=100 / 7)] * 7, scoring=Group(name="total"))
    assert repr(play(problem, "A" * 7)[0][:3]) == "('accepted', 100, 100)"


@pytest.mark.parametrize("scoring", ["all", "min"])
def test_a_group_that_is_cut_short_with_nothing_is_skipped(scoring):
    groups = Group(name="a", scoring=scoring), Group(name="b")
    summary, ran = play(problem_of("a b a", *groups, stop_on_failure=True), "AWA")
    assert ran == "AW-"
    assert by_group(summary) == {"a": ("skipped", 0), "b": ("wrong_answer", 0)}
    assert summary.verdict == "wrong_answer"


def test_a_stopped_group_makes_no_use_of_a_test_that_ran_for_another():
    groups = Group(name="a", stop_on_failure=True), Group(name="b")
    summary, ran = play(problem_of("a a a ab", *groups), "AWAA")
    assert (ran, summary.score) == ("AW-A", 2)


def test_a_dependency_is_applied_even_if_its_tests_come_later():
    groups = Group(name="a"), Group(name="p"), Group(name="b", parent="p", depends_on=["a"])
    summary, ran = play(problem_of("b a b", *groups), "AWA")
    assert (ran, summary.verdict, summary.score) == ("AW-", "wrong_answer", 0)
    assert by_group(summary)["p"] == ("skipped", 0)


def test_dependencies_carry_through():
    groups = Group(name="a"), Group(name="b", depends_on=["a"]), Group(name="c", depends_on=["b"])
    assert play(problem_of("a b c", *groups), "PAA")[1] == "P--"


def test_an_unscored_group_counts_only_if_it_stops_the_rest():
    groups = Group(name="s", unscored=True), Group(name="a")
    assert play(problem_of("s a", *groups), "WA")[0][:3] == ("accepted", 1, 1)
    stopping = problem_of("s a", *groups, scoring=Group(name="total", stop_on_failure=True))
    assert play(stopping, "TA")[0][:3] == ("time_limit_exceeded", 0, 1)


@pytest.mark.parametrize(
    ("letters", "expected"),
    [("AA", ("accepted", 2, None)), ("AW", ("partially_accepted", 101, None))],
)
def test_a_low_score_may_be_the_best(letters, expected):
    total = Group(name="total", accepts="always", min_score=2)
    problem = Problem(tests=[Test(failure_points=100)] * 2, scoring=total, objective="min")
    assert play(problem, letters)[0][:3] == expected


def test_valid_outputs_that_are_worth_nothing_are_not_wrong():
    problem = problem_of(".", scoring=Group(name="total", max_score=100))
    summary = summarise(problem, [Mark(Verdict.ACCEPTED, 0, float("inf"))])
    assert summary[:3] == ("partially_accepted", 0, 100)


def test_a_score_out_of_range_is_a_judge_error():
    summary, ran = play(problem_of("a a b", Group(name="a", max_score=1), Group(name="b")), "AAA")
    assert (summary.verdict, summary.score, ran) == ("judge_error", None, "AA-")


def test_each_grader_runs_once_on_what_its_group_reached():
    calls = []

    def grader(group, marks):
        calls.append((group.name, [each.verdict for each in marks]))
        return Verdict.ACCEPTED, 7

    graded = {"grader": Checker(), "points": 10, "stop_on_failure": True}
    groups = Group(name="a", **graded), Group(name="b", parent="a", **graded)
    summary = play(problem_of("b b b", *groups), "AWA", grader)[0]
    assert calls == [("b", ["accepted", "wrong_answer"]), ("a", ["accepted"])]
    assert summary[:3] == ("partially_accepted", 7, 10)


@pytest.mark.parametrize(
    ("groups", "cause"),
    [
        ([Group(name="a"), Group(name="a")], "used twice"),
        ([Group(name="a", depends_on=["a"])], "not an earlier group"),
        ([Group(name="b")], "no group 'a'"),
        ([Group(name="a", min_score=2, max_score=1)], "more than max_score"),
        (
            [
                Group(name="a"),
                Group(name="b", depends_on=["a"]),
                Group(name="c", parent="a", depends_on=["b"]),
            ],
            "depend on each other",
        ),
    ],
)
def test_groups_that_make_no_sense_are_refused(groups, cause):
    with pytest.raises(InvalidInput, match=cause):
        rules.check_problem(problem_of("a", *groups), Settings())


@st.composite
def contests(draw):
    """Flat groups with dependencies and shared tests, and how a solution would do on each test."""
    groups = []
    for name in "abcd"[: draw(st.integers(1, 4))]:
        earlier = [group.name for group in groups]
        groups.append(
            Group(
                name=name,
                points=draw(st.integers(1, 50)),
                scoring=draw(st.sampled_from(["sum", "min", "all"])),
                depends_on=[each for each in earlier if draw(st.integers(0, 3)) == 0],
                stop_on_failure=draw(st.booleans()),
            )
        )
    names = [group.name for group in groups]
    shared = draw(st.lists(st.sets(st.sampled_from(names), min_size=1), max_size=5))
    homes = draw(st.permutations([*names, *("".join(sorted(each)) for each in shared)]))
    letters = draw(st.lists(st.sampled_from("AAAAWTP"), min_size=len(homes), max_size=len(homes)))
    return problem_of(" ".join(homes), *groups), "".join(letters)


def reference_score(problem, letters):
    total, passed = 0, {}
    for group in problem.groups:
        own = [
            x for test, x in zip(problem.tests, letters, strict=True) if group.name in test.groups
        ]
        shares = [{"A": 1, "P": 0.5}.get(letter, 0) for letter in own]
        if group.stop_on_failure and 0 in shares:
            shares[shares.index(0) :] = [0] * (len(shares) - shares.index(0))
        is_open = all(passed[name] for name in group.depends_on)
        passed[group.name] = is_open and min(shares) == 1
        share = {"sum": sum(shares) / len(shares), "min": min(shares), "all": min(shares) == 1}
        total += group.points * share[group.scoring] * is_open
    return total


@given(contests())
def test_scores_agree_with_the_reference_whether_or_not_tests_are_skipped(contest):
    problem, letters = contest
    summary = play(problem, letters)[0]
    unskipped = summarise(problem, map(mark, problem.tests, letters))

    assert summary.score == unskipped.score == pytest.approx(reference_score(problem, letters))
    assert (summary.verdict == "accepted") == (set(letters) == {"A"})
    assert summary.verdict != "skipped"
    for each in (summary, *summary.groups):
        assert (each.verdict == "partially_accepted") == (0 < each.score < each.max_score)


@given(contests())
def test_a_group_around_all_the_others_changes_nothing(contest):
    problem, letters = contest
    inner = [replace(group, parent="all") for group in problem.groups]
    wrapped = replace(problem, groups=[Group(name="all"), *inner])
    assert play(wrapped, letters)[0][:3] == play(problem, letters)[0][:3]


def test_a_group_keeps_what_it_earned_beside_a_skipped_part():
    parts = Group(name="a", parent="p", depends_on=["s"]), Group(name="b", parent="p")
    summary = play(
        problem_of("s a b", Group(name="s", unscored=True), Group(name="p"), *parts), "WAA"
    )[0]
    assert (*summary[:3], summary.culprit) == ("partially_accepted", 1, 2, 0)


graded_settings = st.fixed_dictionaries(
    {
        "scoring": st.sampled_from(["sum", "average", "min", "max"]),
        "accepts": st.sampled_from(["all", "any", "always"]),
        "failure": st.sampled_from(["first", "worst"]),
        "stop_on_failure": st.booleans(),
    }
)
leaves = st.tuples(st.sampled_from("AAAWTR"), st.integers(1, 9), st.integers(0, 1))
trees = st.recursive(
    leaves,
    lambda inner: st.tuples(graded_settings, st.lists(inner, min_size=1, max_size=3)),
    max_leaves=8,
)


def kattis_grade(tree):
    """The default grader, as the legacy format describes it."""
    if len(tree) == 3:
        return tree[0], tree[1] if tree[0] == "A" else tree[2]
    options, results = tree[0], []
    for member in tree[1]:
        results.append(kattis_grade(member))
        if options["stop_on_failure"] and results[-1][0] != "A":
            break
    letters, scores = zip(*results, strict=True)
    errors = [letter for letter in letters if letter != "A"]
    if (
        errors
        and options["accepts"] != "always"
        and not (options["accepts"] == "any" and "A" in letters)
    ):
        return (errors[0] if options["failure"] == "first" else min(errors, key="RTW".index)), 0
    ways = {
        "sum": sum(scores),
        "average": sum(scores) / len(scores),
        "min": min(scores),
        "max": max(scores),
    }
    return "A", ways[options["scoring"]]


@given(graded_settings, st.lists(trees, min_size=1, max_size=3))
def test_nested_groups_agree_with_the_default_grader(options, members):
    problem, letters = Problem(scoring=Group(name="total", **options)), []

    def add(tree, parent):
        if len(tree) == 3:
            problem.tests.append(
                Test(points=tree[1], failure_points=tree[2], groups=[parent] if parent else [])
            )
            letters.append(tree[0])
            return
        problem.groups.append(
            Group(name=(name := f"g{len(problem.groups)}"), parent=parent, **tree[0])
        )
        for member in tree[1]:
            add(member, name)

    for member in members:
        add(member, None)
    letter, score = kattis_grade((options, members))

    summary = play(problem, letters)[0]

    assert summary.score == pytest.approx(score)
    if letter != "A":
        assert summary.verdict == LETTERS[letter]
    elif score:
        assert summary.verdict in ("accepted", "partially_accepted")
