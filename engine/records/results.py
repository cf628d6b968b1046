"""What a caller gets back."""

import binascii
import time
from enum import Enum
from typing import Annotated, Any, Literal

from msgspec import UNSET, Struct, UnsetType
from msgspec.structs import replace

from nsjudge.records.data import base64
from nsjudge.records.requests import Limits, Number, Priority, about

Status = Literal["queued", "running", "finished", "cancelled"]
# Text, or {"base64": ...} for other bytes.
FileContents = dict[str, str | dict[str, str]]
Span = Annotated[list[int] | UnsetType, about("Start and end of what differs, in characters")]
MaxScore = Annotated[Number | None, about("Null where scores have no bound")]


class Verdict(str, Enum):
    ACCEPTED = "accepted"
    WRONG_ANSWER = "wrong_answer"
    TIME_LIMIT_EXCEEDED = "time_limit_exceeded"
    MEMORY_LIMIT_EXCEEDED = "memory_limit_exceeded"
    OUTPUT_LIMIT_EXCEEDED = "output_limit_exceeded"
    RUNTIME_ERROR = "runtime_error"
    FORBIDDEN_SYSCALL = "forbidden_syscall"
    COMPILE_ERROR = "compile_error"
    JUDGE_ERROR = "judge_error"
    PARTIALLY_ACCEPTED = "partially_accepted"
    COMPLETED = "completed"
    SKIPPED = "skipped"

    def __str__(self) -> str:
        return str(self.value)

    def __repr__(self) -> str:
        return repr(self.value)

    @classmethod
    def _missing_(cls, value: object) -> "Verdict | None":
        """A newer server may give verdicts that this version has no name for."""
        if not isinstance(value, str):
            return None
        verdict = str.__new__(cls, value)
        verdict._name_, verdict._value_ = value.upper(), value
        return verdict

    @property
    def is_pass(self) -> bool:
        return self in ("accepted", "completed")

    @property
    def is_failure(self) -> bool:
        return self not in ("accepted", "completed", "partially_accepted", "skipped")


def timestamp(epoch_ms: int | None = None) -> str:
    """Returns a time, by default now, in ISO 8601 with milliseconds."""
    seconds, ms = divmod(time.time_ns() // 1_000_000 if epoch_ms is None else epoch_ms, 1000)
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(seconds)) + f".{ms:03d}Z"


class CompileResult(Struct, kw_only=True, repr_omit_defaults=True):
    ok: bool
    output: str = ""
    cached: bool = False
    cpu_seconds: float = 0
    wall_seconds: float = 0
    memory_mb: float = 0
    exit_code: int | None = None
    exceeded: Annotated[str | None, about("The limit that stopped the compiler")] = None


class Difference(Struct, kw_only=True):
    """Where output and answer first part. A side that has ended is null."""

    line: Annotated[int, about("Of the output, or of the answer if the output has ended")]
    expected: str | None
    got: str | None
    expected_line: Annotated[int | UnsetType, about("Of the answer")] = UNSET
    expected_span: Span = UNSET
    got_span: Span = UNSET


class StoredOutput(Struct, kw_only=True):
    """A test's whole output."""

    data: Annotated[str | dict[str, str], about("Text or base64 up to 1 kB, and otherwise a blob")]
    size_bytes: int


class TestResult(Struct, kw_only=True, repr_omit_defaults=True):
    __test__ = False  # not a case for pytest to collect

    name: str
    hidden: bool = False
    verdict: Verdict
    score: Number | None = 0
    max_score: MaxScore = 0
    cpu_seconds: float | None = None
    wall_seconds: float | None = None
    memory_mb: float | None = None
    fuel: Annotated[int | UnsetType, about("WebAssembly instructions")] = UNSET
    exit_code: int | None = None
    signal: str | None = None
    stdout: str | None = None
    stderr: str | None = None
    truncated: bool = False
    message: str | None = None
    stdout_base64: Annotated[str | UnsetType, about("The bytes, if they are not UTF-8")] = UNSET
    stderr_base64: str | UnsetType = UNSET
    stdout_tail: Annotated[str | UnsetType, about("The end of stdout, if that was cut")] = UNSET
    stderr_tail: Annotated[str | UnsetType, about("The end of stderr, if that was cut")] = UNSET
    stored_output: Annotated[StoredOutput | UnsetType, about("With `store_output`")] = UNSET
    transcript: Annotated[
        str | UnsetType, about("Lines to the solution after `< `, and lines from it after `> `")
    ] = UNSET
    limits: Annotated[Limits | UnsetType, about("If the test or a group has its own")] = UNSET
    difference: Difference | UnsetType = UNSET
    returned: Any = UNSET
    files: Annotated[FileContents | UnsetType, about("What `collect` asked for")] = UNSET
    evidence: Annotated[
        Literal["in_process", "isolated"] | UnsetType,
        about("For code and suite tests: whether the test shared a process with the solution"),
    ] = UNSET
    judge_message: Annotated[str | UnsetType, about("Only with include=hidden")] = UNSET
    shown_as: Annotated[
        str | UnsetType, about("With include=hidden: the number that others see as its name")
    ] = UNSET

    @property
    def stdout_bytes(self) -> bytes:
        return _raw(self.stdout, self.stdout_base64)

    @property
    def stderr_bytes(self) -> bytes:
        return _raw(self.stderr, self.stderr_base64)

    def without_output(self) -> "TestResult":
        """Returns the result without its streams and files, marked as truncated."""
        bulky = "stdout_base64 stderr_base64 stdout_tail stderr_tail files transcript"
        emptied = replace(self, stdout="", stderr="", truncated=True)
        return replace(emptied, **dict.fromkeys(bulky.split(), UNSET))

    def shown(self, *, include_hidden: bool = False, as_base64: bool = False) -> "TestResult":
        """Returns the result as a caller may see it: without a hidden test's data."""
        if self.hidden and not include_hidden:
            return TestResult(
                name=self.shown_as or self.name,
                hidden=True,
                verdict=self.verdict,
                score=self.score,
                max_score=self.max_score,
                cpu_seconds=self.cpu_seconds,
                wall_seconds=self.wall_seconds,
                memory_mb=self.memory_mb,
                fuel=self.fuel,
                limits=self.limits,
            )
        test = self
        if not include_hidden and test.judge_message is not UNSET:
            test = replace(test, judge_message=UNSET)
        if as_base64 and test.stdout is not None:
            streams = {"stdout": base64(test.stdout_bytes), "stderr": base64(test.stderr_bytes)}
            test = replace(test, stdout_base64=UNSET, stderr_base64=UNSET, **streams)
        return test


def _raw(text: str | None, encoded: str | UnsetType) -> bytes:
    return (text or "").encode() if encoded is UNSET else binascii.a2b_base64(encoded)


class GroupResult(Struct, kw_only=True):
    name: str
    verdict: Verdict
    score: Number | None
    max_score: MaxScore


class Callback(Struct, kw_only=True):
    state: Literal["pending", "delivered", "failed"] = "pending"
    attempts: int = 0
    last_error: str | None = None


class Result(Struct, kw_only=True, repr_omit_defaults=True):
    """A submission and, once it is finished, its verdict."""

    id: str | None = None
    status: Status = "finished"
    verdict: Verdict | None = None
    score: Annotated[Number | None, about("Null for a judge_error")] = None
    max_score: MaxScore = None
    message: str | None = None
    language: str
    language_version: str | None = None
    isolation: Annotated[str | None, about("What it ran in: nsjail, gvisor or microvm")] = None
    limits: Limits | None = None
    created_at: str | None = None
    started_at: str | None = None
    finished_at: str | None = None
    expires_at: str | None = None
    cpu_seconds: Annotated[float | None, about("The largest of any test")] = None
    memory_mb: float | None = None
    failed_test: str | None = None
    failed_test_shown_as: Annotated[str | UnsetType, about("With include=hidden")] = UNSET
    tests_total: int = 0
    tests_done: Annotated[int, about("How many have their result so far, in order")] = 0
    queue_position: Annotated[int | UnsetType, about("An estimate, from 1, while queued")] = UNSET
    compile: CompileResult | None = None
    tests: list[TestResult] = []
    metadata: Any = None
    owner: Annotated[str | UnsetType, about("When an admin's key reads or lists it")] = UNSET
    user: str | UnsetType = UNSET
    only: Annotated[Literal["samples"] | list[str] | UnsetType, about("As it was asked")] = UNSET
    own_tests: Annotated[bool | UnsetType, about("They took the place of its problem's")] = UNSET
    priority: Priority | UnsetType = UNSET
    environment: str | UnsetType = UNSET
    image: Annotated[str | UnsetType, about("The submission's, or its language's")] = UNSET
    image_digest: Annotated[str | UnsetType, about("What the name stood for when it ran")] = UNSET
    problem: str | UnsetType = UNSET
    problem_version: int | UnsetType = UNSET
    groups: list[GroupResult] | UnsetType = UNSET
    warnings: list[str] | UnsetType = UNSET
    batch: str | UnsetType = UNSET
    batch_index: Annotated[int | UnsetType, about("In a list of one batch's items")] = UNSET
    rejudge_of: str | UnsetType = UNSET
    previous_verdict: Verdict | UnsetType | None = UNSET
    previous_score: Number | UnsetType | None = UNSET
    changed: Annotated[bool | UnsetType, about("A rejudge gave another verdict or score")] = UNSET
    callback: Callback | UnsetType = UNSET
    source: Annotated[str | dict[str, str] | UnsetType | None, about("With include=source")] = UNSET
    files: Annotated[FileContents | UnsetType, about("With include=source")] = UNSET

    @property
    def is_final(self) -> bool:
        return self.status in ("finished", "cancelled")

    def shown(self, *, include_hidden: bool = False, as_base64: bool = False) -> "Result":
        """As a caller may see it. Everything that leaves the engine passes through here."""
        tests = [t.shown(include_hidden=include_hidden, as_base64=as_base64) for t in self.tests]
        result = replace(self, tests=tests)
        if (number := self.failed_test_shown_as) and not include_hidden:
            result.failed_test, result.failed_test_shown_as = number, UNSET
            said = (self.message or "").removeprefix(f"test {self.failed_test}: ")
            result.message = f"test {number}: {said}"
        return result


class LanguageInfo(Struct, kw_only=True):
    name: str
    title: str = ""
    version: str | None = None
    aliases: list[str] = []
    extensions: list[str] = []
    variant_of: str | None = None
    compiled: bool = False
    counts_fuel: Annotated[bool, about("Whether `limits.fuel` applies")] = False
    available: bool = False
    reason: Annotated[str | None, about("Why it is not available")] = None
    environments: Annotated[list[str], about("The installed sets of libraries")] = []
    test_kinds: list[str] = []
    flags: Annotated[list[str], about("Patterns of the compiler flags that are allowed")] = []


class ImageInfo(Struct, kw_only=True):
    name: str
    digest: str
    size_mb: Annotated[int, about("Of all its layers, unpacked")] = 0
    folder: Annotated[str, about("Its working folder")] = "/"
    ignored: Annotated[list[str], about("What it asks for that a jail does not do")] = []


class Batch(Struct, kw_only=True):
    """Submissions that were admitted together."""

    id: str
    status: Status
    total: int
    finished: Annotated[int, about("Items that have their row in the results")]
    invalid: Annotated[int, about("Items whose row is an error")] = 0
    expired: Annotated[int, about("For a rejudge: submissions that were no longer stored")] = 0
    changed: Annotated[int, about("For a rejudge: items with another verdict or score")] = 0
    verdicts: dict[str, int] = {}
    created_at: str
    finished_at: str | None = None

    @property
    def is_final(self) -> bool:
        return self.status in ("finished", "cancelled")


class Overrides(Struct, kw_only=True, frozen=True, repr_omit_defaults=True):
    """What the setter gave beside a package. The next upload of that package keeps it."""

    cpu_seconds: Number | None = None
    memory_mb: Number | None = None
    python: Annotated[str | None, about("The language of the jury's Python programs")] = None
    solutions: Annotated[str | None, about("Patterns of the jury solutions that count")] = None


class RefusedProblem(Struct, kw_only=True):
    """One of an upload's problems that was not stored, with the error that it alone would get."""

    name: str
    code: str
    message: str


class ProblemInfo(Struct, kw_only=True):
    """One version of a stored problem."""

    name: str
    version: int
    title: str | None = None
    created_at: str
    tests_total: int
    warnings: list[str] = []
    overrides: Annotated[Overrides | UnsetType, about("Only for admins")] = UNSET
    definition: Annotated[
        dict[str, Any] | UnsetType, about("The Problem; what is hidden needs include=hidden")
    ] = UNSET


class ProblemImport(Struct, kw_only=True):
    """What became of the problems in one upload."""

    problems: list[ProblemInfo]
    refused: list[RefusedProblem]
