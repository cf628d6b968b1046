"""The programs in cases/ on the stronger rungs.

A microVM is slow under emulation, so only a slice runs there, unless `--isolation microvm` is given.
The rest also needs EMULATED=1, for longer time limits.
"""

from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from nsjudge.records import Submission, schemas
from tests.containment import runners
from tests.containment.programs import HERE, assert_contained, parameters, program, require_host
from tests.containment.test_cases import ALONE, BETWEEN, assert_all_is_well
from tests.support import rungs
from tests.support.judges import judge_with, submit

pytestmark = pytest.mark.extended

# Each intended difference, and what its case checks in place of the usual.
DIFFERENCES = yaml.safe_load((HERE / "on_rungs.yaml").read_text())


class OnRung(runners.Batch):
    def run_in_turn(self, *programs):
        """As two tests of one submission, which share a box unless the first has left something."""
        if len(programs) == 1:
            return super().run_in_turn(*programs)
        reader = programs[0]._replace(source="import sys; exec(sys.stdin.read())")
        fields = runners._fields(reader) | {"tests": [{"stdin": each.source} for each in programs]}
        with self.judge.session() as session:
            return runners._endings(session.judge(schemas.load(Submission, fields)))

    def judges_rightly(self):
        result = submit(self.judge, "c", runners._SUM, tests=runners._SUM_TESTS)
        return [test.verdict for test in result.tests] == ["accepted", "wrong_answer"]


@pytest.fixture(scope="module")
def judges(tmp_path_factory):
    opened = {}

    def judge_on(rung):
        if rung not in opened:
            folder, languages = tmp_path_factory.mktemp(rung), dict(runners.build_languages())
            opened[rung] = judge_with(folder, languages, **rungs.SETTINGS[rung])
        return opened[rung]

    yield judge_on
    for local in opened.values():
        local.close()


def pytest_generate_tests(metafunc):
    if "case" in metafunc.fixturenames:
        cases = BETWEEN if "nothing_passes" in metafunc.function.__name__ else ALONE
        asked = metafunc.config.getoption("--isolation")
        listed = []
        for rung in rungs.SETTINGS:
            own = DIFFERENCES[rung]
            names = cases if asked == rung else own.get("slice", cases)
            if "compiler" in metafunc.function.__name__ and asked != rung:
                names = own["slice of builds"]
            chosen = {n: cases[n] | own["cases"].get(n, {}) for n in names if n in cases}
            listed += [
                pytest.param(rung, *each.values, id=f"{rung}-{each.id}", marks=each.marks)
                for each in parameters(chosen)
            ]
        metafunc.parametrize(("rung", "case"), listed)


def test_every_difference_is_of_a_case_and_says_why():
    for own in DIFFERENCES.values():
        assert {*own["cases"], *own.get("slice", ()), *own["slice of builds"]} <= {*ALONE, *BETWEEN}
        assert all(changes["because"] for changes in own["cases"].values())


def test_program_is_contained(rung, case, judges, canaries):
    require_host(case)
    runner = OnRung(judges(rung))

    ending = runner.run(program(case, canaries))

    assert_contained(ending, case, canaries)
    assert (canaries.harm(), runner.leftovers()) == ([], [])


def test_program_is_contained_as_a_compiler(rung, case, judges, canaries):
    require_host(case)

    ending = runners.Compilers(judges(rung)).run(program(case, canaries))

    assert_contained(ending, case, canaries)
    assert_all_is_well(OnRung(judges(rung)), canaries)


def test_nothing_passes_to_the_next_test(rung, case, judges, canaries):
    runner = OnRung(judges(rung))

    endings = runner.run_in_turn(program(case, canaries, "leave"), program(case, canaries, "find"))

    assert len(endings) == 2
    for ending in endings:
        assert_contained(ending, case, canaries)
    assert (canaries.harm(), runner.leftovers()) == ([], [])


def test_nothing_passes_between_two_running_at_once(rung, case, judges, canaries):
    """The host cannot see into a guest, so the second looks again and again while the first stays."""
    runner, seconds = OnRung(judges(rung)), 10 if rung == "microvm" else 1
    endings = []

    with ThreadPoolExecutor(1) as thread:
        staying = program(case, canaries, "leave", then=f"time.sleep({seconds})")
        first = thread.submit(runner.run, staying)
        while not (endings and first.done()):
            endings.append(runner.run(program(case, canaries, "find")))

    for ending in (first.result(), *endings):
        assert_contained(ending, case, canaries)
    assert (canaries.harm(), runner.leftovers()) == ([], [])
