"""The tests of one training example, in the shapes that reinforcement-learning data sets keep them."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from msgspec.structs import replace

from nsjudge.benchmarks import formats, series
from nsjudge.benchmarks.files import Record, parse_json
from nsjudge.benchmarks.formats import apps, livecodebench
from nsjudge.benchmarks.preludes import if_python
from nsjudge.benchmarks.restating import without_futures
from nsjudge.benchmarks.task import Outcome, Sample, Steps, Task, fields
from nsjudge.records import Submission, Test, schemas
from nsjudge.records.plan import compares

_TOLERANCE = Decimal("1e-6")
_LISTS_OF_TESTS = ("tests", "test_cases", "assert_case")
_SHAPES = (
    'expected {"inputs": [...], "outputs": [...]}, a list of {"input", "output"}, of assertions '
    "or of nsjudge tests, or a record of a benchmark that `nsjudge grade` knows"
)


def plain(value: Any) -> Any:
    """Parquet, read through pandas, gives arrays for lists, and None for each field that is absent."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [item if isinstance(item, str | int | float) else plain(item) for item in value]
    return value


def task_from(truth: Any) -> Task:
    """Raises ValueError, TypeError or KeyError."""
    if isinstance(truth, str):
        truth = (
            parse_json(truth) if truth.lstrip()[:1] in ("{", "[") else [truth] * bool(truth.strip())
        )
    truth = plain(truth)
    if isinstance(truth, list):
        truth = {"tests": truth}
    if not isinstance(truth, dict):
        raise ValueError(_SHAPES)
    truth = {key: value for key, value in truth.items() if value is not None}
    if "test_list" in truth:
        setup = "\n".join([*truth.get("test_imports", ()), truth.get("test_setup_code", ""), ""])
        return Tests({"tests": [setup + line for line in truth["test_list"]]})
    if kind := formats.recognise(truth):
        # Its own comparison accepts too much to train against.
        if kind is apps.Apps:
            return task_from(truth["input_output"])
        task = kind({"task_id": "task"} | truth)
        task.validate()
        return task
    return Tests(truth)


class Tests(Task):
    """For inputs and outputs, Python gets LiveCodeBench's imports, as from verl's own graders."""

    format = "tests"
    takes_any_language = True
    cpu_seconds = 6

    def __init__(self, record: Record) -> None:
        self.id, self.language = "", fields(record.get("language", "python"), str)
        self.function = fields(record.get("fn_name") or record.get("func_name") or "", str) or None
        self._tests: list[Test] = []
        # For each test, the answer as the data set has it, if a second look may help.
        self._answers: dict[int, Any] = {}
        listed = next((record[name] for name in _LISTS_OF_TESTS if record.get(name)), None)
        if listed is not None:
            listed = parse_json(listed) if isinstance(listed, str) else listed
            for case in fields(listed, list[str | dict[str, Any]]):
                self._add_case(case)
        elif "inputs" in record:
            cases = fields(record, apps.InputOutput)
            is_json = self.function and all(isinstance(given, str) for given in cases.inputs)
            for given, wanted in zip(cases.inputs, cases.outputs, strict=True):
                self._add(self.function, given, wanted, is_json=bool(is_json))
        if not self._tests:
            raise ValueError(f"it has no tests; {_SHAPES}")

    def _add_case(self, case: str | Record) -> None:
        if isinstance(case, str):
            self._tests.append(Test(code=case))
        elif "input" in case:
            function = case.get("fn_name") or (case.get("metadata") or {}).get("func_name")
            self.function = function = function or self.function
            if case.get("testtype") == "functional" and not function:
                raise ValueError("a functional test needs `fn_name`")
            self._add(
                function, case["input"], case["output"], is_json=isinstance(case["input"], str)
            )
        else:
            may_be_null = "returns" if case.get("call") else None
            test = schemas.load(
                Test, {k: v for k, v in case.items() if v is not None or k == may_be_null}
            )
            if test.kind == "suite" or not compares(test, Submission(language="")):
                raise ValueError("each test needs `expected`, `returns` or `code`")
            self.function = test.call or self.function
            self._tests.append(test)

    def _add(self, function: str | None, given: Any, wanted: Any, *, is_json: bool) -> None:
        answer: Any
        if not function:
            answer = apps.as_text(wanted)
            test = series.stdin_test(apps.as_text(given), answer)
        elif is_json:
            test, answer = livecodebench.call_test(function, given, wanted), [parse_json(wanted)]
        else:
            arguments, answer = apps.call_arguments(given), wanted
            test = series.call_test(function, arguments, apps.right_answers(wanted)[-1])
        self._answers[len(self._tests)] = answer
        self._tests.append(test)

    def program(self, sample: Sample) -> str:
        # The imports bring names such as `add`, which must not pass for the solution.
        if not self._answers or (self.function and self.function not in sample.code):
            return sample.code
        futures, code = without_futures(sample.code)
        return futures + if_python(livecodebench.PRELUDE, replace(sample, code=code))

    def examine(self, base: Submission, answers: bytes) -> Steps[Outcome]:
        return series.examine(base, self._tests, self._second_look)

    def _second_look(self, number: int, got: Any) -> bool:
        if number not in self._answers:
            return False
        if self._tests[number].kind == "call":
            return apps.is_right_value(got, self._answers[number])
        ours, theirs = got.split(), self._answers[number].split()
        return len(ours) == len(theirs) and all(map(_is_same_token, ours, theirs))


def _is_same_token(got: str, wanted: str) -> bool:
    """Only an answer with a decimal point has a tolerance."""
    try:
        bound = _TOLERANCE * abs(Decimal(wanted)).max(1) if "." in wanted else None
        return got == wanted or (bound is not None and abs(Decimal(got) - Decimal(wanted)) <= bound)
    except ArithmeticError:
        return got == wanted
