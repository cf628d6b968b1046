"""More workers, more work, true clocks and a quick command."""

import resource
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import Row, alternate, rates
from benchmarks.per_test import DOUBLE_C, DOUBLE_PY, doubling
from benchmarks.rig import Http, Rig, new, output_of
from tests.support import NSJUDGE

SPIN = """#include <stdio.h>
int main(void) {
    unsigned long long rounds, state = 1;
    scanf("%llu", &rounds);
    while (rounds--) { state ^= state << 13; state ^= state >> 7; state ^= state << 17; }
    printf("%d\\n", state != 0);
}"""
PRINT = """#include <stdio.h>
int main(void) { int n; scanf("%d", &n); for (int i = 0; i < n; i++) printf("%09d\\n", i); }"""


def _spin_seconds(program: Path, rounds: int) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output_of(program, stdin=str(rounds))
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _spin_test(program: Path, seconds: float) -> dict[str, str]:
    return {"stdin": str(int(seconds * 10**8 / _spin_seconds(program, 10**8))), "expected": "1"}


def _batch(http: Http, submissions: list[dict]) -> None:
    batch = http.send("POST", "/v1/batches", {"submissions": submissions})
    assert http.send("GET", f"/v1/batches/{batch['id']}?wait=300")["verdicts"] == {
        "accepted": len(submissions)
    }


def two_workers(rig: Rig) -> Iterator[Row]:
    test, count = _spin_test(rig.compile_c("spin", SPIN), 0.3), 12

    def judge_all(http: Http) -> None:
        posted = [
            http.send(
                "POST", "/v1/submissions", {"language": "c", "source": new(SPIN), "tests": [test]}
            )
            for _ in range(count)
        ]
        for each in posted:
            assert (
                http.send("GET", f"/v1/submissions/{each['id']}?wait=300")["verdict"] == "accepted"
            )

    with rig.start(workers=1) as single:
        one = Http(single.url, single.key)
        figures = alternate(
            lambda: judge_all(rig.http), lambda: judge_all(one), rounds=min(rig.rounds, 5)
        )
    yield Row(
        "CPU-bound submissions, two workers",
        "one worker",
        *(rates(count, f) for f in figures),
        least=1.8,
        unit="/s",
    )


def ten_times(rig: Rig) -> Iterator[Row]:
    def tests(scale: int) -> None:
        rig.http.judge(language="c", source=new(DOUBLE_C), tests=doubling(500 * scale))

    answers = {scale: "".join(f"{n:09d}\n" for n in range(500_000 * scale)) for scale in (1, 10)}

    def output(scale: int) -> None:
        test = {"stdin": str(500_000 * scale), "expected": answers[scale]}
        rig.http.judge(language="c", source=new(PRINT), tests=[test])

    def batch(scale: int) -> None:
        _batch(
            rig.http,
            [
                {"language": "python", "source": new(DOUBLE_PY, "#"), "tests": doubling(1)}
                for _ in range(500 * scale)
            ],
        )

    for work, usual, step in (
        ("5,000 tests", "500", tests),
        ("50 MB of output", "5 MB", output),
        ("A batch of 5,000", "one of 500", batch),
    ):
        figures = alternate(
            lambda step=step: step(10), lambda step=step: step(1), rounds=min(rig.rounds, 5)
        )
        yield Row(work, usual, *figures, most=11)


def reported_time(rig: Rig) -> Iterator[Row]:
    program = rig.compile_c("spin", SPIN)
    test = _spin_test(program, 1)
    figures = alternate(
        lambda: rig.http.judge(language="c", source=SPIN, tests=[test])["cpu_seconds"],
        lambda: _spin_seconds(program, int(test["stdin"])),
        rounds=rig.rounds,
    )
    yield Row(
        "Reported CPU time of a 1 s program",
        "the same outside the jail",
        *figures,
        most=1.03,
        least=0.97,
    )


def command_line(rig: Rig) -> Iterator[Row]:
    source, test = rig.write("double.py", DOUBLE_PY), rig.write("1.in", "21\n")
    rig.write("1.ans", "42\n")
    # As after any installation, the modules are compiled already.
    output_of(
        sys.executable,
        "-m",
        "compileall",
        "-q",
        *(Path(__file__).parents[1] / name for name in ("engine", "jails", "languages")),
    )

    def run() -> None:
        assert "accepted" in output_of(NSJUDGE, "run", source, test)

    def import_flask() -> None:
        output_of(sys.executable, "-c", "import flask")

    figures = alternate(run, import_flask, rounds=3 * rig.rounds)
    yield Row(
        "`nsjudge run` on a Python file and one test",
        '`python -c "import flask"`',
        *figures,
        most=1.5,
    )
