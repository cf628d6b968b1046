"""Follows a submission test by test: says which tests are still worth running, and adds up."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from nsjudge.records import Group, GroupResult, Problem, Verdict
from nsjudge.scoring.marks import Grader, Mark, combine, first_failure, tidy


class Summary(NamedTuple):
    verdict: Verdict
    score: float | None
    max_score: float
    groups: list[GroupResult]


class _Node:
    """A group. Its members are tests, by index, and other groups, in the order that they run."""

    def __init__(self, group: Group, parent: "_Node | None", needs: "list[_Node]") -> None:
        self.group = group
        self.parent = parent
        self.needs = needs
        self.members: dict[int | _Node, None] = {}
        self.last_test = -1
        self.stopped = False
        self.mark: Mark | None = None

    def lineage(self) -> "Iterator[_Node]":
        node: _Node | None = self
        while node is not None:
            yield node
            node = node.parent

    def is_blocked(self) -> bool:
        return any(need.mark is not None and not need.mark.verdict.is_pass for need in self.needs)


class Scoreboard:
    def __init__(self, problem: Problem, grader: Grader | None = None) -> None:
        self._grader = grader
        self._stop_on_failure = problem.stop_on_failure
        self._has_rules = bool(problem.groups or problem.scoring)
        self._root = _Node(problem.scoring or Group(name=""), None, [])
        self._nodes: dict[str, _Node] = {}
        for group in problem.groups:
            parent = self._nodes[group.parent] if group.parent else self._root
            needs = [self._nodes[name] for name in group.depends_on]
            self._nodes[group.name] = _Node(group, parent, needs)
        self._homes = [
            [self._nodes[n] for n in test.groups] or [self._root] for test in problem.tests
        ]
        for index, homes in enumerate(self._homes):
            for home in homes:
                member: int | _Node = index
                for node in home.lineage():
                    node.members[member] = None
                    node.last_test, member = index, node
        self._ending_at: dict[int, list[_Node]] = {}
        for node in sorted(self._nodes.values(), key=lambda node: -len(list(node.lineage()))):
            self._ending_at.setdefault(node.last_test, []).append(node)
        self._marks: list[Mark] = []
        self._halted = False

    def wants_next(self) -> bool:
        """Whether the next test can still change the result. One in several groups runs once."""
        return not self._halted and any(
            not any(node.stopped or node.is_blocked() for node in home.lineage())
            for home in self._homes[len(self._marks)]
        )

    def record(self, mark: Mark) -> None:
        index = len(self._marks)
        self._marks.append(mark)
        if mark.verdict == Verdict.JUDGE_ERROR or (
            mark.verdict.is_failure and self._stop_on_failure
        ):
            self._halted = True
        for home in self._homes[index]:
            self._note(home, mark)
        for node in self._ending_at.get(index, ()):
            assert node.parent is not None
            self._note(node.parent, self._grade(node))

    @staticmethod
    def _note(node: _Node, member: Mark) -> None:
        node.stopped |= node.group.stop_on_failure and member.verdict.is_failure

    def _grade(self, node: _Node) -> Mark:
        """Graders are programs, so each group is graded once. Dependencies are applied later."""
        if node.mark is None:
            marks = [self._marks[m] if isinstance(m, int) else self._final(m) for m in node.members]
            node.mark = combine(node.group, marks, self._grader)
            if node.is_blocked() and not node.mark.verdict.is_failure:
                node.mark = Mark(Verdict.SKIPPED, 0, node.mark.max_score)
        return node.mark

    def _final(self, node: _Node) -> Mark:
        mark = self._grade(node)
        return (
            Mark(mark.verdict if mark.verdict.is_failure else Verdict.SKIPPED, 0, mark.max_score)
            if node.is_blocked()
            else mark
        )

    def summary(self) -> Summary:
        if any(need.last_test > n.last_test for n in self._nodes.values() for need in n.needs):
            self._grade_again()
        total = self._grade(self._root)
        groups = [_group_result(name, self._final(node)) for name, node in self._nodes.items()]
        verdict = self._verdict(total, self._marks)
        score = None if verdict == Verdict.JUDGE_ERROR else tidy(total.score)
        return Summary(verdict, score, tidy(total.max_score), groups)

    def _grade_again(self) -> None:
        """Some group ended before one that it depends on, so its parents saw too high a mark."""
        for node in self._nodes.values():
            if node.mark is not None:
                node.mark = self._final(node)
        for node in self._nodes.values():
            if any(isinstance(member, _Node) for member in node.members):
                node.mark = None

    def _verdict(self, total: Mark, tests: Sequence[Mark]) -> Verdict:
        plain = first_failure(tests)
        if Verdict.JUDGE_ERROR in (plain, total.verdict):
            return Verdict.JUDGE_ERROR
        has_grader = any(node.group.grader for node in (self._root, *self._nodes.values()))
        verdict = total.verdict if has_grader else plain
        gives_part = self._has_rules or any(t.verdict == Verdict.PARTIALLY_ACCEPTED for t in tests)
        if gives_part and 0 < tidy(total.score) < tidy(total.max_score):
            return Verdict.PARTIALLY_ACCEPTED
        return verdict


def _group_result(name: str, mark: Mark) -> GroupResult:
    score, max_score = tidy(mark.score), tidy(mark.max_score)
    if mark.verdict == Verdict.JUDGE_ERROR:
        return GroupResult(name=name, verdict=mark.verdict, score=None, max_score=max_score)
    verdict = Verdict.PARTIALLY_ACCEPTED if 0 < score < max_score else mark.verdict
    return GroupResult(name=name, verdict=verdict, score=score, max_score=max_score)
