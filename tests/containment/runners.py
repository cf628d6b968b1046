"""The places where untrusted code runs. The same cases go through each of them."""

import os

import msgspec

import nsjudge
from nsjudge.local import shared_judge
from nsjudge.records import Limits, Submission, schemas
from nsjudge.toolchains import ToolchainId
from tests.containment.programs import LIMITS, SHORT_SECONDS, Ending, Program
from tests.support import images, judge
from tests.support.judges import leftovers

_SUM = (
    '#include <stdio.h>\nint main(void) { int a, b; scanf("%d %d", &a, &b); printf("%d", a + b); }'
)
_SUM_TESTS = [{"stdin": "1 2", "expected": "3"}, {"stdin": "2 2", "expected": "5"}]
_VERDICT_OF_LIMIT = {
    "cpu": "time_limit_exceeded",
    "wall": "time_limit_exceeded",
    "memory": "memory_limit_exceeded",
    "output": "output_limit_exceeded",
    "syscall": "forbidden_syscall",
}


class Runner:
    """To run the cases somewhere new, add a subclass to the fixtures in conftest.py."""

    def run(self, program: Program) -> Ending:
        """Under LIMITS, or SHORT_SECONDS if it is timed. Two threads may call this at once."""
        raise NotImplementedError

    def run_in_turn(self, first: Program, second: Program) -> list[Ending]:
        """As close together as two runs ever come that must share nothing."""
        return [self.run(first), self.run(second)]

    def leftovers(self) -> list[str]:
        return leftovers(shared_judge().pool.backend)

    def judges_rightly(self) -> bool:
        verdicts = [test.verdict for test in judge("c", _SUM, _SUM_TESTS).tests]
        return verdicts == ["accepted", "wrong_answer"]


def _fields(program):
    short = {"cpu_seconds": SHORT_SECONDS, "wall_seconds": 1.5 * SHORT_SECONDS}
    limits = LIMITS | (short if program.timed else {})
    # Whatever the program leaves in its folder is asked for.
    return {
        "language": program.language,
        "source": program.source,
        "limits": limits,
        "collect": ["*"],
    }


def _endings(result):
    assert result.tests, result
    return [Ending(test.verdict, test.stdout or "", _told(test)) for test in result.tests]


def _told(record):
    return msgspec.json.encode(record).decode()


class Submissions(Runner):
    def run(self, program):
        return _endings(nsjudge.judge(_fields(program)))[0]


class Tests(Submissions):
    """Two tests of one submission."""

    def run_in_turn(self, first, second):
        fields = _fields(first._replace(source="import sys; exec(sys.stdin.read())"))
        return _endings(
            nsjudge.judge(**fields, tests=[{"stdin": p.source} for p in (first, second)])
        )


class InImage(Runner):
    """In an image: as a submission's writable root, or as the root of a language."""

    def __init__(self, local, *, writable):
        self.judge, self._writable = local, writable

    def _judge(self, program, **more):
        image, fields = images.image("gcc"), _fields(program)
        where = {"image": image} if self._writable else {"language": f"{program.language}-image"}
        return _endings(self.judge.judge(schemas.load(Submission, fields | where | more)))

    def run(self, program):
        return self._judge(program)[0]

    def run_in_turn(self, first, second):
        reader = first._replace(source="import sys; exec(sys.stdin.read())")
        return self._judge(reader, tests=[{"stdin": p.source} for p in (first, second)])

    def leftovers(self):
        return leftovers(self.judge.pool.backend)


class Batch(Runner):
    """Submissions in one session, as a worker judges a chunk of a batch."""

    def __init__(self, local):
        self.judge = local

    def run(self, program):
        return self.run_in_turn(program)[0]

    def run_in_turn(self, *programs):
        with self.judge.session() as session:
            return [self._run(program, session) for program in programs]

    def _run(self, program, session):
        return _endings(session.judge(schemas.load(Submission, _fields(program))))[0]

    def leftovers(self):
        return leftovers(self.judge.pool.backend)


class Compilers(Batch):
    """As if the program had taken the compiler over: it runs as a step of its own build."""

    def _run(self, program, session):
        language = f"{program.language}-build" + "-timed" * program.timed
        # A compiler may write as much more as the program's memory limit, for initialised data.
        limits = Limits(memory_mb=4)
        result = session.judge(Submission(language=language, source=program.source, limits=limits))
        built = result.compile
        assert built, result
        usual = "completed" if built.ok else "runtime_error"
        return Ending(_VERDICT_OF_LIMIT.get(built.exceeded, usual), built.output, _told(result))


def build_languages():
    """Each run prints all that its build handed over, which shows whether a link was followed."""
    builds = {
        "python": ("python3", "main.py", [["{tool}", "-S", "main.py"]]),
        "c": ("gcc", "main.c", [["{tool}", "-w", "main.c", "-o", "/tmp/main"], ["/tmp/main"]]),
    }
    python = shared_judge().toolchains.get(ToolchainId("python"))
    for language, (tool, source_file, commands) in builds.items():
        found = python.definition.run.command[0] if language == "python" else tool
        timed = {"compile": {"limits": {"cpu_seconds": SHORT_SECONDS}}}
        yield (
            f"{language}-build",
            {
                "title": f"{language}, run by its build",
                "extensions": [os.path.splitext(source_file)[1]],
                "source_file": source_file,
                "tools": {"tool": {"names": [found]}},
                "version": {"ask": ["{tool}", "--version"], "pattern": r"\d+\.\d+"},
                "compile": {"commands": commands, "outputs": ["*"], "limits": LIMITS},
                "run": {
                    "command": ["/bin/grep", "-Rh", "secret-", "{program}"],
                    "mounts": {"/bin": "grep"},
                },
                "self_test": {
                    "source": "#define X /* secret- */" + "\nint main() {}" * (language == "c"),
                    "expected": "#define X /* secret- */",
                },
                "variants": {f"{language}-build-timed": timed},
            },
        )
