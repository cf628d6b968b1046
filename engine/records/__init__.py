"""The records that go in and come out, the same for the library, the client and the HTTP API."""

from nsjudge.records.data import Blob, Content, Data
from nsjudge.records.requests import (
    PRIORITIES,
    Checker,
    Group,
    Limits,
    Priority,
    Problem,
    Submission,
    Test,
)
from nsjudge.records.results import (
    Batch,
    Callback,
    CompileResult,
    Difference,
    GroupResult,
    LanguageInfo,
    ProblemInfo,
    Result,
    Status,
    TestResult,
    Verdict,
)

__all__ = [
    "PRIORITIES",
    "Batch",
    "Blob",
    "Callback",
    "Checker",
    "CompileResult",
    "Content",
    "Data",
    "Difference",
    "Group",
    "GroupResult",
    "LanguageInfo",
    "Limits",
    "Priority",
    "Problem",
    "ProblemInfo",
    "Result",
    "Status",
    "Submission",
    "Test",
    "TestResult",
    "Verdict",
]
