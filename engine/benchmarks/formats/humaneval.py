"""HumanEval: a Python function to complete, and a `check` that is given it."""

from msgspec import Struct

from nsjudge.benchmarks.files import Record
from nsjudge.benchmarks.task import Sample, Task, fields, identifier


class _Problem(Struct):
    task_id: str | int | float
    prompt: str
    test: str
    entry_point: str
    canonical_solution: str | None = None


def with_check(test: str, function: str) -> str:
    return f"{test}\ncheck({function})\n"


def is_from_evalplus(test: str) -> bool:
    """EvalPlus also publishes its inputs as one long test, which is given a minute."""
    return "def assertion(out, exp" in test


class HumanEval(Task):
    format = "humaneval"

    @classmethod
    def recognises(cls, record: Record) -> bool:
        return record.keys() >= {"prompt", "test", "entry_point"}

    def __init__(self, record: Record) -> None:
        problem = fields(record, _Problem)
        self.id, self.prompt = identifier(problem.task_id), problem.prompt
        self.function = problem.entry_point
        self.test = with_check(problem.test, problem.entry_point)
        if is_from_evalplus(problem.test):
            self.cpu_seconds, self.memory_mb = 60, 4096
        if problem.canonical_solution is not None:
            self.references = [Sample(self.id, problem.canonical_solution)]
