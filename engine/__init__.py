"""nsjudge runs untrusted code in nsjail and gives true verdicts.

>>> import nsjudge
>>> test = nsjudge.Test(stdin="1 2", expected="3")
>>> source = "print(sum(map(int, input().split())))"
>>> nsjudge.judge(language="python", source=source, tests=[test]).verdict
'accepted'

`Client` and `AsyncClient` do the same on a server. The names in `__all__` are the library's public
surface.
"""

import importlib
from typing import TYPE_CHECKING, Any

from nsjudge.version import VERSION as __version__

if TYPE_CHECKING:
    from nsjudge.client import Client, Workspace
    from nsjudge.client.asynchronous import AsyncClient, AsyncWorkspace
    from nsjudge.errors import Gone, InvalidInput, NsjudgeError, Unavailable
    from nsjudge.local import judge
    from nsjudge.records import (
        Batch,
        Blob,
        Checker,
        CompileResult,
        Factors,
        Group,
        GroupResult,
        LanguageInfo,
        Limits,
        PartialLimits,
        Problem,
        ProblemInfo,
        Result,
        Signature,
        Submission,
        Test,
        TestResult,
        Verdict,
    )
    from nsjudge.records.hacks import Hack
    from nsjudge.records.results import ProblemImport
    from nsjudge.records.workspaces import (
        CallResult,
        FileInfo,
        Output,
        ProcessInfo,
        Snapshot,
        WorkspaceInfo,
    )

__all__ = [
    "AsyncClient",
    "AsyncWorkspace",
    "Batch",
    "Blob",
    "CallResult",
    "Checker",
    "Client",
    "CompileResult",
    "Factors",
    "FileInfo",
    "Gone",
    "Group",
    "GroupResult",
    "Hack",
    "InvalidInput",
    "LanguageInfo",
    "Limits",
    "NsjudgeError",
    "Output",
    "PartialLimits",
    "Problem",
    "ProblemImport",
    "ProblemInfo",
    "ProcessInfo",
    "Result",
    "Signature",
    "Snapshot",
    "Submission",
    "Test",
    "TestResult",
    "Unavailable",
    "Verdict",
    "Workspace",
    "WorkspaceInfo",
    "__version__",
    "judge",
]

# Loaded on first use, so that a command pays only for what it needs. The rest are records.
_HOMES = {
    "AsyncClient": "client.asynchronous",
    "AsyncWorkspace": "client.asynchronous",
    "CallResult": "records.workspaces",
    "Client": "client",
    "FileInfo": "records.workspaces",
    "Gone": "errors",
    "Hack": "records.hacks",
    "InvalidInput": "errors",
    "NsjudgeError": "errors",
    "Output": "records.workspaces",
    "ProblemImport": "records.results",
    "ProcessInfo": "records.workspaces",
    "Snapshot": "records.workspaces",
    "Unavailable": "errors",
    "Workspace": "client",
    "WorkspaceInfo": "records.workspaces",
    "judge": "local",
    # RQ finds the function of our jobs by this name. It is not public.
    "judge_stored": "worker.worker",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in __all__ and name not in _HOMES:
            raise AttributeError(f"module 'nsjudge' has no attribute {name!r}")
        return getattr(importlib.import_module(f"nsjudge.{_HOMES.get(name, 'records')}"), name)

    def __dir__() -> list[str]:
        return __all__
