"""Judging in the caller's own process, with no server and no Redis."""

import atexit
import os
import threading
from typing import Any

from msgspec import UNSET

from nsjudge import forks
from nsjudge.errors import InvalidInput
from nsjudge.judging import Judge
from nsjudge.records import Problem, Result, Submission, ceilings, hiding, rules, schemas, unused
from nsjudge.settings import load_settings

_lock = threading.Lock()
_judge: Judge | None = None


def shared_judge() -> Judge:
    """Returns this process's judge, set up from the NSJUDGE_* variables and the settings file."""
    global _judge
    with _lock:
        if _judge is None:
            _judge = Judge(load_settings())
        return _judge


def _close() -> None:
    if _judge is not None:
        _judge.close()


def _forget_in_child() -> None:
    global _judge, _lock
    if _judge is not None:
        _judge.pool.abandon()
    _judge, _lock = None, threading.Lock()


atexit.register(_close)
os.register_at_fork(after_in_child=_forget_in_child)


def judge(
    submission: Submission | dict[str, Any] | None = None,
    problem: Problem | None = None,
    *,
    include_hidden: bool = False,
    **fields: Any,
) -> Result:
    """Judges a submission on this machine. It is a record, its JSON form, or keyword arguments.

    Raises InvalidInput if the request is at fault. A failure of ours is the verdict judge_error.
    """
    return judge_on(None, submission, problem, fields, include_hidden=include_hidden)


def judge_on(
    local: Judge | None,
    submission: Submission | dict[str, Any] | None,
    problem: Problem | None = None,
    fields: dict[str, Any] | None = None,
    *,
    include_hidden: bool = False,
) -> Result:
    """Does what `judge` does, with a judge of the caller's own if one is given."""
    checked = schemas.submission_from(submission, fields or {})
    if checked.problem is not None:
        raise InvalidInput.at("problem", "stored problems are on a server; here, pass a Problem")
    with forks.held_off():
        local = local or shared_judge()
    ceilings.check_given(fields or submission, local.settings)
    warnings = unused.library_warnings(checked)
    if problem is not None:
        given, problem = problem, schemas.load(Problem, problem)
        ceilings.check_given(given, local.settings)
        hiding.check_whole(problem)
        rules.check_problem(problem, local.settings)
        warnings += unused.problem_warnings(problem, local.settings)
    result = local.judge(checked, problem)
    result.warnings = [*(result.warnings or ()), *warnings] or UNSET
    return result.shown(include_hidden=include_hidden)
