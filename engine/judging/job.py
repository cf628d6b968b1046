"""What all the tests of one submission share."""

from collections.abc import Callable, Mapping

from msgspec import Struct

from nsjudge.judging.bench import Bench
from nsjudge.judging.build import Build
from nsjudge.judging.program import Program
from nsjudge.judging.reporting import Reporter
from nsjudge.records import Content, Data, Limits, Problem

SOLUTION = "solution"


class Job(Struct, kw_only=True):
    bench: Bench
    plan: Problem
    limits: Limits
    merge_stderr: bool
    reporter: Reporter
    content: Callable[[Data], Content]
    build: Callable[[Program], Build]

    def contents(self, files: Mapping[str, Data]) -> dict[str, Content]:
        return {name: self.content(value) for name, value in files.items()}
