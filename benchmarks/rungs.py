"""What each rung of isolation costs, and whether its clock agrees with nsjail's."""

import contextlib
import functools
import shutil
import time
from collections.abc import Iterator
from typing import Any

from benchmarks.context import Context, output_of, tool, unique
from benchmarks.measuring import Contender, Row, alternate, back_to_back, per
from benchmarks.per_test import DOUBLE_C, DOUBLE_PY, doubling
from nsjudge.errors import SandboxError
from nsjudge.judging import Judge
from nsjudge.records import Result, Submission, schemas
from nsjudge.settings import load_settings
from tests.support import busy_cores

TESTS = 50
# Enough requests that the boxes which wait at the start count for little.
IN_A_ROW = 40
# Long enough for the next box to be built, as between requests on a host with cores to spare.
REST_SECONDS = 1
EMULATED_REST_SECONDS = 10
SPIN = """#include <stdio.h>
int main(void) { long n; volatile long sum = 0; scanf("%ld", &n); while (n--) sum += n; }"""


def _judge(
    judge: Judge, language: str, source: str, tests: list[dict[str, str]]
) -> tuple[Result, float]:
    """Also returns the seconds until the result, after which the next box is started."""
    fields: dict[str, Any] = {"language": language, "source": source, "tests": tests}
    submission = schemas.load(Submission, fields | {"limits": {"cpu_seconds": 30}})
    with judge.session() as session:
        began = time.perf_counter()
        result = session.judge(submission)
        seconds = time.perf_counter() - began
    assert result.verdict in ("accepted", "completed"), result
    return result, seconds


def _request(judge: Judge) -> float:
    return _judge(judge, "python", unique(DOUBLE_PY, "#"), doubling(1))[1]


def _many_tests(judge: Judge) -> float:
    return _judge(judge, "c", DOUBLE_C, doubling(TESTS))[1]


def _compared(judges: list[Judge], work: Any, **options: Any) -> list[list[float]]:
    contenders: list[Contender] = [functools.partial(work, judge) for judge in judges]
    return alternate(*contenders, **options)


def _costs(context: Context, name: str, rung: Judge, plain: Judge) -> Iterator[Row]:
    is_emulated = name == "microvm" and rung.settings.microvm_emulation
    name += " (emulated)" * is_emulated
    rest_seconds = EMULATED_REST_SECONDS if is_emulated else REST_SECONDS
    options = {"rounds": context.rounds, "rest_seconds": rest_seconds}
    work = f"A one-test Python request on {name}"
    yield Row(f"{work}, after a rest", "nsjail", *_compared([rung, plain], _request, **options))
    count = 5 if is_emulated else IN_A_ROW
    in_a_row = (back_to_back(functools.partial(_request, each), count) for each in (rung, plain))
    yield Row(f"{work}, without a rest", "nsjail", *alternate(*in_a_row, **options))
    figures = [per(TESTS, each) for each in _compared([rung, plain], _many_tests, **options)]
    yield Row(f"One test of a trivial C program on {name}", "nsjail", *figures)


def _beside_cold_runsc(context: Context, gvisor: Judge) -> Iterator[Row]:
    runsc = [gvisor.settings.runsc or shutil.which("runsc"), "--rootless", "--network=none"]
    command = [*runsc, f"--root={context.folder}/runsc", "do", tool("python"), "-c", DOUBLE_PY]

    def cold() -> None:
        assert output_of(*command, stdin="21\n") == "42\n"

    warm = functools.partial(_request, gvisor)
    work, beside = "A one-test Python request on gvisor", "a cold `runsc do`"
    options = {"rounds": context.rounds, "rest_seconds": REST_SECONDS}
    yield Row(f"{work}, after a rest", beside, *alternate(warm, cold, **options), most=1)
    # The rest between the two keeps one's last starts out of the other's time.
    figures = alternate(back_to_back(warm, IN_A_ROW), back_to_back(cold, 10), **options)
    yield Row(f"{work}, without a rest", beside, *figures, most=1)


def _clocks(context: Context, gvisor: Judge, plain: Judge) -> Iterator[Row]:
    def reported(judge: Judge, steps: int) -> float:
        return _judge(judge, "c", SPIN, [{"stdin": str(steps)}])[0].cpu_seconds or 0

    work = functools.partial(reported, steps=int(10**8 / reported(plain, 10**8)))
    for load, where in ((contextlib.nullcontext, ""), (busy_cores, ", with every core busy")):
        with load():
            figures = _compared([gvisor, plain], work, rounds=context.rounds, rest_seconds=0.3)
        name = f"Reported CPU time of a 1 s program on gvisor{where}"
        yield Row(name, "nsjail", *figures, most=1.1, least=0.9)


def ladder(context: Context) -> Iterator[Row]:
    """Measures gVisor and the microVM beside nsjail, in this process and with the host's settings."""
    with Judge(load_settings(isolation="nsjail")) as plain:
        for name in ("gvisor", "microvm"):
            try:
                rung = Judge(load_settings(isolation=name))
            except SandboxError as error:
                yield Row(f"The costs of {name}", "nsjail", [], [], absent=error.message)
                continue
            with rung:
                yield from _costs(context, name, rung, plain)
                if name == "gvisor":
                    yield from _beside_cold_runsc(context, rung)
                    yield from _clocks(context, rung, plain)
