"""Judges against a problem that no server holds yet: here, or on a server for the time being."""

import contextlib
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from msgspec.structs import replace

from nsjudge.cli.local import open_judge
from nsjudge.cli.output import collected
from nsjudge.errors import NsjudgeError
from nsjudge.problems import JudgeAll
from nsjudge.problems.judges import on_all_cores
from nsjudge.records import Problem, Result, Submission
from nsjudge.settings import Settings

if TYPE_CHECKING:
    from nsjudge.client import Client


@contextlib.contextmanager
def jury_judge(settings: Settings, url: str | None) -> Iterator[JudgeAll]:
    """On the server or on this machine, with a progress bar."""
    with contextlib.ExitStack() as stack:
        if url:
            from nsjudge.client import Client

            judge_all = _on_server(stack.enter_context(Client(url)))
        else:
            judge_all = on_all_cores(stack.enter_context(open_judge(settings)))

        def shown(problem: Problem, submissions: list[Submission]) -> list[Result | NsjudgeError]:
            results = judge_all(problem, submissions)
            return collected("Judging the jury's solutions", len(submissions), results)

        yield shown


@contextlib.contextmanager
def stored_for_now(client: "Client", problem: Problem) -> Iterator[str]:
    """The name of a problem that is deleted afterwards."""
    name = f"trial-{os.urandom(8).hex()}"
    client.put_problem(name, problem)
    try:
        yield name
    finally:
        with contextlib.suppress(NsjudgeError):
            client.delete_problem(name)


def _on_server(client: "Client") -> JudgeAll:
    def judge_all(
        problem: Problem, submissions: list[Submission]
    ) -> Iterator[Result | NsjudgeError]:
        with stored_for_now(client, problem) as name:
            batch = client.submit_batch(replace(each, problem=name) for each in submissions)
            try:
                yield from client.batch_results(batch, include_hidden=True)
            except BaseException:
                with contextlib.suppress(NsjudgeError):
                    client.cancel_batch(batch)
                raise

    return judge_all
