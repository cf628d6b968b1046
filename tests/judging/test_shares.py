"""Shared tests give the serial result, whatever the helpers do. Most cases use the fake sandbox."""

import random
import threading
import time

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from nsjudge.errors import Cancelled, SandboxError
from nsjudge.execution import BoxSet
from nsjudge.judging import Judge, shares
from nsjudge.judging.helping import ThreadHelpers, conditions_of
from nsjudge.judging.run import EarlyRun, TestRunner
from nsjudge.local import shared_judge
from nsjudge.records import Blob, Group, Submission, Test, schemas
from nsjudge.sandbox import Exit
from nsjudge.settings import load_settings
from tests.judging.test_steps import COMPILED, INTERPRETED, LANGUAGE
from tests.support.fake_sandbox import FakeBackend


def behave(run):
    """A test's input is a word that says what to do, and how many kB to write to each place."""
    if run.arguments[0] == "compile":
        run.work["main"] = b""
    if b"broken" in (run.program | run.work).get("main.fake", b""):
        return Exit(1)
    if len(run.stdin.split()) != 4:  # a compiler, a syntax check or the self-test
        return run.stdout.add(run.stdin)
    word, *sizes_kb = run.stdin.split()
    out_bytes, error_bytes, file_bytes = (1024 * int(size) for size in sizes_kb)
    is_helper = threading.current_thread() is not threading.main_thread()
    if word == b"slow":
        time.sleep(0.03)
    if word == b"trap" and is_helper:
        raise RuntimeError("only the helper fails")
    if word == b"fault":
        raise SandboxError("the jail is gone")
    run.stdout.add((b"wrong" if word == b"wrong" else b"right") + b" " * out_bytes)
    run.stderr.add(b"e" * error_bytes)
    run.work["made"] = b"f" * file_bytes
    return Exit(3) if word == b"crash" else None


def open_judge(folder, language=LANGUAGE, **changed):
    folder.mkdir(exist_ok=True)
    (folder / "compiled.yaml").write_text(language + COMPILED)
    (folder / "interpreted.yaml").write_text(language + INTERPRETED)
    paths = {"languages_dir": str(folder), "cache_dir": str(folder / "cache")}
    chosen = load_settings(**paths, max_result_mb=1, **changed)
    return Judge(chosen, backend=FakeBackend(folder, behave))


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    with open_judge(tmp_path_factory.mktemp("languages")) as opened:
        yield opened


@pytest.fixture
def eager(monkeypatch):
    """Any work at all is worth a helper, and a failing sandbox is tried again without a pause."""
    monkeypatch.setattr(shares, "_SECONDS_FOR_A_HELPER", 1e-12)
    monkeypatch.setattr("nsjudge.execution.boxes._PAUSES_SECONDS", (0, 0))


class ErraticHelpers:
    """Helpers that deliver all of a share, a part or nothing; at once, turns later or never."""

    def __init__(self, seed):
        self._random, self._held, self.delivered = random.Random(seed), {}, 0

    def invite(self, tests):
        with BoxSet(tests.context.boxes.pool) as boxes:
            runner = TestRunner(tests.context.with_boxes(boxes), tests.artifact)
            for name in self._random.choices("abc", k=3):
                runs = self._held.pop(name, [])
                self.delivered += len(runs)
                if share := tests.exchange(name, runs):
                    some = share.indexes[: self._random.randint(0, len(share.indexes) + 3)]
                    runs = [runner.run_early(index, share.room_bytes) for index in some]
                    sent = msgspec.json.encode([run for run in runs if run])
                    self._held[name] = msgspec.json.decode(sent, type=list[EarlyRun])

    def dismiss(self):
        pass


def judged(judge, submission, helpers=None):
    """The events and the result, without what differs between any two runs."""
    events = []
    with judge.session() as session:
        result = session.judge(submission, on_event=events.append, helpers=helpers)
    times = dict.fromkeys(["created_at", "started_at", "finished_at"])
    report = result.compile and result.compile.ok
    shown = [event if hasattr(event, "verdict") else event.ok for event in events]
    return shown, replace(result, compile=report, **times)


def of_inputs(*inputs, **fields):
    tests = [Test(stdin=f"{word} 0 0 0", expected="right") for word in inputs]
    return Submission(language="compiled", source="right", tests=tests, **fields)


@st.composite
def submissions(draw):
    names = list("abc"[: draw(st.integers(0, 3))])
    groups = [
        Group(
            name=name,
            stop_on_failure=draw(st.booleans()),
            depends_on=[earlier for earlier in names[:number] if draw(st.booleans())],
        )
        for number, name in enumerate(names)
    ]
    words = st.sampled_from(["right"] * 30 + ["wrong"] * 3 + ["crash"] * 2 + ["fault"])
    sizes = st.sampled_from([0, 0, 1, 90, 300])
    inputs = draw(st.lists(st.tuples(words, sizes, sizes, sizes), min_size=3, max_size=10))
    tests = [
        Test(
            stdin=" ".join(map(str, draw(st.sampled_from(inputs)))),
            expected="right",
            hidden=draw(st.booleans()),
            points=draw(st.integers(1, 3)),
            groups=[name] if name else [],
        )
        for name in names or [None]
        for _ in range(draw(st.integers(3, 12)))
    ]
    return Submission(
        language=draw(st.sampled_from(["compiled", "interpreted"])),
        source=draw(st.sampled_from(["right"] * 9 + ["broken"])),
        tests=tests,
        groups=groups,
        stop_on_failure=draw(st.sampled_from([False, False, True])),
        keep_output_kb=draw(st.sampled_from([0, 64, 200])),
        collect=draw(st.sampled_from([[], ["made"]])),
    )


@pytest.mark.extended
def test_shared_equals_serial(judge, eager):
    delivered = []

    @settings(max_examples=150)
    @given(submissions(), st.integers())
    def check(submission, seed):
        serial, erratic = judged(judge, submission), ErraticHelpers(seed)

        assert judged(judge, submission, erratic) == serial
        assert judged(judge, submission, ThreadHelpers(3)) == serial
        delivered.append(erratic.delivered)
        judge.pool.backend.runs.clear()
        judge.pool.backend.boxes.clear()

    check()
    assert sum(delivered) > 200


CHECKER = "import sys; sys.exit(42 if int(input()) == int(open(sys.argv[2]).read()) else 43)"
INTERACTOR = "import sys; print(open(sys.argv[1]).read(), flush=True)\n" + CHECKER
DOUBLE = "def double(n): return 2 * n if n != 7 else 0\n"
SCRIPT = DOUBLE + "print(double(int(input())))"
WITH_STDIN = [{"stdin": str(n), "expected": str(2 * n)} for n in range(12)]
JURY = {"type": "program", "language": "python", "protocol": "kattis"}
KINDS = {
    "checker": {"source": SCRIPT, "tests": WITH_STDIN, "checker": {**JURY, "source": CHECKER}},
    "interactor": {
        "source": SCRIPT,
        "tests": WITH_STDIN,
        "interactor": {**JURY, "source": INTERACTOR},
    },
    "call": {"tests": [{"call": "double", "args": [n], "returns": 2 * n} for n in range(12)]},
    "code": {"tests": [{"code": f"assert double({n}) == {2 * n}"} for n in range(12)]},
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_is_shared_in_real_jails(kind, eager):
    fields = {"language": "python", "source": DOUBLE, "limits": {"cpu_seconds": 10}, **KINDS[kind]}
    submission, erratic = schemas.load(Submission, fields), ErraticHelpers(1)

    def tests(helpers):
        _, result = judged(shared_judge(), submission, helpers)
        assert (result.score, result.failed_test) == (11, "8")
        return [replace(test, cpu_seconds=0, wall_seconds=0, memory_mb=0) for test in result.tests]

    assert tests(erratic) == tests(ThreadHelpers(2)) == tests(None)
    assert erratic.delivered


class FailsLate:
    """Takes the third test, and delivers its failure while the owner is running the fourth."""

    def __init__(self):
        self._timer = None

    def invite(self, tests):
        if self._timer is None:
            share = tests.exchange("late", [])
            assert share.indexes == [2]
            with BoxSet(tests.context.boxes.pool) as boxes:
                runner = TestRunner(tests.context.with_boxes(boxes), tests.artifact)
                run = runner.run_early(2, share.room_bytes)
            self._timer = threading.Timer(2, tests.leave, ["late", [run]])
            self._timer.start()

    def dismiss(self):
        self._timer.join()


@pytest.mark.extended
def test_the_owner_gives_up_a_later_test_when_a_helper_finds_the_final_failure(monkeypatch):
    monkeypatch.setattr(shares, "_ROUND_TRIP_SECONDS", 600)
    ended, run_early = [], TestRunner.run_early

    def noting_the_end(runner, index, room_bytes):
        run = run_early(runner, index, room_bytes)
        ended.append(index)
        return run

    monkeypatch.setattr(TestRunner, "run_early", noting_the_end)
    inputs = ["0.1 yes", "0 yes", "0 no", "60 yes", "60 yes"]
    fields = {
        "language": "bash",
        "source": "read seconds word; sleep $seconds; echo $word",
        "tests": [{"stdin": each, "expected": "yes"} for each in inputs],
        "limits": {"wall_seconds": 100},
        "stop_on_failure": True,
    }

    _, result = judged(shared_judge(), schemas.load(Submission, fields), FailsLate())

    assert [test.verdict for test in result.tests[2:]] == ["wrong_answer", "skipped", "skipped"]
    assert ended == [2]


class Counting(ThreadHelpers):
    invitations = 0

    def invite(self, tests):
        self.invitations += 1
        super().invite(tests)


def test_each_test_runs_once_and_not_all_in_one_thread(judge, monkeypatch):
    monkeypatch.setattr(shares, "_ROUND_TRIP_SECONDS", 60)
    judged(judge, of_inputs("right"))
    threads = []

    def noting_the_thread(run):
        threads.append(threading.get_ident())
        return behave(run)

    monkeypatch.setattr(judge.pool.backend, "behave", noting_the_thread)

    _, result = judged(judge, of_inputs(*["slow"] * 20), ThreadHelpers(2))

    assert (result.verdict, result.tests_done) == ("accepted", 20)
    assert len(threads) == 20 and len(set(threads)) > 1


def test_a_small_submission_invites_nobody(judge):
    helpers = Counting(1)

    judged(judge, of_inputs("slow", "slow"), helpers)
    judged(judge, of_inputs("right", "right", "right"), helpers)

    assert helpers.invitations == 0


def test_the_setting_turns_sharing_off(tmp_path, eager):
    helpers = Counting(1)

    with open_judge(tmp_path, share_tests=False) as alone:
        judged(alone, of_inputs(*["slow"] * 5), helpers)

    assert helpers.invitations == 0


def test_a_helpers_own_failure_does_not_show(judge, eager):
    submission = of_inputs("slow", "slow", "slow", *["trap"] * 20)

    assert judged(judge, submission, ThreadHelpers(2)) == judged(judge, submission)


def test_a_test_that_is_skipped_cannot_fail_the_submission_by_running_early(judge, eager):
    submission = of_inputs("slow", "slow", "slow", "wrong", "right", stop_on_failure=True)
    submission.tests[-1].stdin = Blob("0" * 64)

    _, result = judged(judge, submission, ThreadHelpers(3))

    assert [test.verdict for test in result.tests[-2:]] == ["wrong_answer", "skipped"]


def test_cancelling_stops_the_threads(judge):
    cancel, before = threading.Event(), threading.active_count()
    helpers = Counting(2)

    def cancel_once_shared(event):
        if helpers.invitations:
            cancel.set()

    with pytest.raises(Cancelled), judge.session() as session:
        submission = of_inputs(*["slow"] * 500)
        session.judge(submission, cancel=cancel, on_event=cancel_once_shared, helpers=helpers)

    assert threading.active_count() <= before


def test_hosts_agree_only_if_toolchain_and_limits_do(tmp_path):
    def conditions(name, *language, **changed):
        with open_judge(tmp_path / name, *language, **changed) as host, host.session() as session:
            return conditions_of(session.context_for(of_inputs("right"), None, "", None))

    usual = conditions("usual")

    assert conditions("elsewhere") == usual
    assert conditions("newer", LANGUAGE.replace("1.0", "2.0")) != usual
    assert conditions("stricter", max_memory_mb=100) != usual
    assert conditions("smaller", scratch_mb=100) != usual
