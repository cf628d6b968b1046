"""No field of a submission, test, group or checker is accepted and then ignored in silence.

Each field has a probe: a value, and what else makes that value matter. In any situation, a request
with the value must be refused, or warned about by name, or judged otherwise than one without it.
"""

import copy
import functools
import itertools
import json
import random
import re
from typing import Any, NamedTuple

import msgspec
import pytest

import nsjudge
from tests.support import install, judge

# It shows all that it is given, whichever kind of test runs it.
SOLUTION = """
import os, sys
def f(*arguments):
    assert "crash" not in sys.argv
    held = b"x" * (150 << 20) if "grow" in sys.argv else None
    names = sorted(name for name in os.listdir() if name.endswith(".txt"))
    print("seen", arguments, sys.argv, names, os.read(0, 99), file=sys.stderr)
    open("made", "w").close()
    print("Ab  1.0\\n2.0000001", flush=True)
    return [(True, "Ab"), 2.0000001]
if __name__ == "__main__":
    f()
"""
OUTPUT, RETURNED = "Ab  1.0\n2.0000001\n", [{"$tuple": [True, "Ab"]}, 2.0000001]
# It speaks each protocol, says what it was given, and awards half a point.
REFEREE = """
import os, sys
seen = [sys.argv, sorted(os.listdir(sys.path[0])), sys.executable]
seen += [open(a).read() for a in sys.argv[1:] if "/.test/" in a]
seen += [sys.stdin.read()] if ROLE == "checker" else []
if PROTOCOL == "grader":
    print("AC", len(repr(seen)) / 1000)
elif PROTOCOL == "kattis":
    if not os.path.exists("feedback/again") and "again" in sys.argv:
        open("feedback/again", "w"), open("feedback/nextpass.in", "w")
    open("feedback/teammessage.txt", "w").write(repr(seen))
    open("feedback/score.txt", "w").write("0.5")
    sys.exit(42)
elif PROTOCOL == "cms":
    print(seen, os.read(0, 99), file=sys.stderr)
    print(0.5)
elif ROLE == "interactor" and "scores" not in sys.argv:
    open(sys.argv[2], "w").write(OUTPUT + " " * len(repr(seen)))
    print(seen, file=sys.stderr)
else:
    print("points 0.5", seen, file=sys.stderr)
    sys.exit(7)
"""
SUITE = "import main\ndef test_it(capfd):\n    with capfd.disabled():\n        main.f()\n"
KINDS = {
    "stdin": {"expected": OUTPUT},
    "open": {},
    "call": {"call": "f", "returns": RETURNED},
    "code": {"code": "f()"},
    "suite": {"suite": "pytest", "files": {"test_it.py": SUITE}},
}
CORE_KINDS = [kind for kind in KINDS if kind != "suite"]
PROTOCOLS = ("testlib", "kattis", "cms")


class Probe(NamedTuple):
    value: Any
    # Further fields of the same record; and the answers of a stdin test and of a call test.
    beside: dict = {}  # noqa: RUF012
    answers: tuple | None = None
    # It matters only once a test has failed.
    needs_failure: bool = False


_FLOAT, _OFF_BY_A_TENTH = {"type": "float"}, ("Ab 1.0 2.1", [RETURNED[0], 2.1])
PROBES = {
    nsjudge.Submission: {
        "language": Probe("bash"),
        "source": Probe("raise SystemExit(3)"),
        "files": Probe({"more.txt": ""}),
        "entry": Probe("other.py"),
        "environment": Probe("absent"),
        "image": Probe("absent"),
        "flags": Probe(["-O2"]),
        "tests": Probe([{"name": "other"}]),
        "groups": Probe([{"name": "g"}, {"name": "other"}]),
        "limits": Probe({"memory_mb": 200}),
        "checker": Probe({"space_sensitive": True}, answers=("Ab 1.0 2.0000001", RETURNED)),
        "interactor": Probe({"language": "bash", "source": "exit 1"}),
        "signature": Probe({"parameters": [], "returns": "int"}),
        "input_file": Probe("in.txt"),
        "output_file": Probe("out.txt"),
        "stop_on_failure": Probe(True, needs_failure=True),
        "problem": Probe("stored"),
        "problem_version": Probe(1),
        "only": Probe([]),
        "use_checker": Probe(True),
        "transcript": Probe(True),
        "collect": Probe(["made"]),
        "isolate": Probe(True),
        "merge_stderr": Probe(True),
        "keep_output_kb": Probe(0),
        "min_isolation": Probe("microvm"),
        "priority": Probe("low"),
        "callback_url": Probe("https://example.org/"),
        "metadata": Probe(7),
        "user": Probe("team 7"),
    },
    nsjudge.Test: {
        "name": Probe("other"),
        "points": Probe(3),
        "failure_points": Probe(-1, needs_failure=True),
        "groups": Probe([], needs_failure=True),
        "hidden": Probe(True),
        "stdin": Probe("input"),
        "expected": Probe("other"),
        "argv": Probe(["argument"]),
        "files": Probe({"more.txt": "", "test_it.py": SUITE + "def test_more(): pass"}),
        "checker": Probe({"ignore_case": True}, answers=(OUTPUT.lower(), RETURNED)),
        "limits": Probe({"memory_mb": 200}),
        "checker_args": Probe(["argument"]),
        "checker_score": Probe("forbidden", {"checker_args": ["scores"]}),
        "output_name": Probe("other"),
        "call": Probe("other"),
        "args": Probe([1]),
        "returns": Probe(1),
        "code": Probe("assert False"),
        "suite": Probe("junit"),
        "isolate": Probe(True),
    },
    nsjudge.Group: {
        "name": Probe("other"),
        "points": Probe(7),
        "scoring": Probe("min"),
        "depends_on": Probe(["first"], needs_failure=True),
        "parent": Probe("first"),
        "stop_on_failure": Probe(True, needs_failure=True),
        "grader": Probe({"language": "bash", "source": "echo AC 0.25"}),
        "limits": Probe({"memory_mb": 200}),
        "accepts": Probe("all", needs_failure=True),
        "failure": Probe("worst", {"accepts": "all"}, needs_failure=True),
        "unscored": Probe(True),
        "min_score": Probe(100),
        "max_score": Probe(-1),
    },
    nsjudge.Checker: {
        "type": Probe("lines", answers=("Ab 1.0 2.0000001", RETURNED)),
        "absolute": Probe(0.5, _FLOAT, _OFF_BY_A_TENTH),
        "relative": Probe(0.5, _FLOAT, _OFF_BY_A_TENTH),
        "exact_integers": Probe(True, _FLOAT, ("Ab 1.0 2", [RETURNED[0], 2])),
        "ignore_case": Probe(True, answers=(OUTPUT.lower(), [{"$tuple": [True, "ab"]}, 2.0000001])),
        "space_sensitive": Probe(True, answers=("Ab 1.0 2.0000001", RETURNED)),
        "by_line": Probe(True, answers=("Ab 1.0 2.0000001", RETURNED)),
        "ignore_blank_lines": Probe(True, {"by_line": True}, ("\n" + OUTPUT, RETURNED)),
        "tuples_as_lists": Probe(True, answers=(OUTPUT, [[True, "Ab"], 2.0000001])),
        "booleans_as_numbers": Probe(True, answers=(OUTPUT, [{"$tuple": [1, "Ab"]}, 2.0000001])),
        "language": Probe("bash"),
        "environment": Probe("absent"),
        "source": Probe("raise SystemExit(9)"),
        "files": Probe({"more.txt": ""}),
        "entry": Probe("other.py"),
        "protocol": Probe("cms"),
        "args": Probe(["argument"]),
        "limits": Probe({"wall_seconds": 0.001, "cpu_seconds": 0.001, "output_mb": 1e-6}),
        "score_scale": Probe("percent", {"args": ["scores"]}),
        "max_passes": Probe(2, {"args": ["again"]}),
        "user_io": Probe("std_io"),
        "num_processes": Probe(2),
        "pass_index": Probe(True),
    },
}
FIELDS = [(record, name) for record, probes in PROBES.items() for name in probes]
VARYING = (
    "created_at", "started_at", "finished_at", "cpu_seconds", "wall_seconds", "memory_mb", "cached",
)  # fmt: skip


class Situation(NamedTuple):
    kind: str
    checker: str | None
    interactor: str | None
    has_grader: bool
    # Which checker a probe of a Checker's field goes to.
    role: str


def referee(role, protocol):
    source = f"ROLE, PROTOCOL, OUTPUT = {role, protocol, OUTPUT!r}" + REFEREE
    chosen = {} if protocol == "grader" else {"protocol": protocol}
    return {"type": "program", "language": "python", "source": source, **chosen}


def situations(record, kinds):
    roles = ["checker", "interactor", "groups[0].grader", "tests[0].checker"]
    choices = (kinds, [None, *PROTOCOLS], [None, *PROTOCOLS], [False, True], roles)
    for each in itertools.starmap(Situation, itertools.product(*choices)):
        is_valid = each.kind in ("stdin", "open") or not each.interactor
        is_valid &= not (each.kind == "call" and each.checker)
        if record is nsjudge.Checker:
            is_valid &= each.role != "interactor" or bool(each.interactor)
            is_valid &= each.role != "groups[0].grader" or each.has_grader
        if is_valid and (record is nsjudge.Checker or each.role == "checker"):
            yield each


def sample(record, name, kinds, further=0):
    """Seeded. It has every kind of test, protocol and role, and `further` more situations."""
    shuffled, seen, chosen = list(situations(record, kinds)), set(), []
    random.Random(f"{record.__name__}.{name}").shuffle(shuffled)
    for each in shuffled:
        if not seen.issuperset(traits := {each.kind, each.role, each.interactor or each.checker}):
            seen |= traits
            chosen.append(each)
    return chosen + [each for each in shuffled if each not in chosen][:further]


def request_for(situation, record, probe):
    """The request without the probe's value, and the path and form of the record to get it."""
    test = KINDS[situation.kind] | {"groups": ["g"]}
    for name, answer in zip(("expected", "returns"), probe.answers or (), strict=False):
        test |= {name: answer} if name in test else {}
    group = {"name": "g", "grader": referee("grader", "grader") if situation.has_grader else None}
    body = {"language": "python", "source": SOLUTION, "tests": [test], "groups": [group]}
    body["limits"] = {"cpu_seconds": 20, "memory_mb": 100}
    for role in ("checker", "interactor"):
        if protocol := getattr(situation, role):
            body[role] = referee(role, protocol)

    def another(group, failure):
        return {"expected": OUTPUT, "groups": [group], "argv": [failure] * probe.needs_failure}

    if record is nsjudge.Test:
        body["source"] = "raise SystemExit(3)" if probe.needs_failure else SOLUTION
        return body, "tests[0].", test
    if record is nsjudge.Group or probe.needs_failure:
        body["groups"] = [{"name": "first"}, group]
        body["tests"] = [another("first", "crash"), test, another("g", "grow")]
        body["tests"] += [another("g", "crash")] * probe.needs_failure
    if record is not nsjudge.Checker:
        return (body, "groups[1].", group) if record is nsjudge.Group else (body, "", body)
    path, _, name = situation.role.rpartition(".")
    owner = {"": body, "tests[0]": test, "groups[0]": group}[path]
    return body, f"{situation.role}.", owner.setdefault(name, {})


def outcome(body):
    """What a caller sees but for measurements, and the fields that it is warned about."""
    result = msgspec.to_builtins(nsjudge.judge(body, include_hidden=True))
    warned = [warning.split()[0] for warning in result.pop("warnings", ())]
    for part in (result, result["compile"] or {}, *result["tests"]):
        for name in VARYING:
            part.pop(name, None)
    return re.sub(r"\d+\.\d+ ?(s|MB)\b", "", repr(result)), warned


@functools.cache
def usual_outcome(text):
    """Most fields are compared with the same few requests."""
    return outcome(json.loads(text))[0]


def silent_situations(record, name, chosen):
    probe, silent = PROBES[record][name], []
    for situation in chosen:
        body, prefix, target = request_for(situation, record, probe)
        if target.get("type") != "program" or "type" not in probe.beside:
            target |= probe.beside
        without, target[name] = copy.deepcopy(body), probe.value
        if body == without:
            continue
        try:
            changed, warned = outcome(body)
        except nsjudge.InvalidInput:
            continue
        path = f"{prefix}{name}."
        is_named = any(f"{w}.".startswith(path) or path.startswith(f"{w}.") for w in warned)
        if not is_named and changed == usual_outcome(json.dumps(without)):
            silent.append(situation)
    return silent


def test_every_field_has_a_probe():
    for record, probes in PROBES.items():
        assert set(probes) == set(record.__struct_fields__)


@pytest.mark.parametrize(("record", "name"), FIELDS)
def test_a_field_is_applied_refused_or_named(record, name):
    assert silent_situations(record, name, sample(record, name, CORE_KINDS)) == []


@pytest.mark.extended
@pytest.mark.parametrize(("record", "name"), FIELDS)
def test_the_same_holds_for_suites_and_in_further_situations(record, name):
    install("python+pytest")
    assert silent_situations(record, name, sample(record, name, KINDS, further=6)) == []


def test_a_request_without_a_probe_has_no_warning_and_the_same_outcome_each_time():
    for situation in sample(nsjudge.Test, "", CORE_KINDS):
        body = request_for(situation, nsjudge.Submission, Probe(None))[0]
        first, warned = outcome(body)
        assert (first, "judge_error" in first) == (outcome(body)[0], False), situation
        if situation.kind == "stdin" and not situation.interactor:
            assert warned == [], situation


@pytest.mark.parametrize(
    ("test", "verdict"),
    [
        ({"call": "f", "returns": 1}, "accepted"),
        ({"code": "assert f() == 1"}, "accepted"),
        ({"code": "assert f() == 2"}, "wrong_answer"),
    ],
)
@pytest.mark.parametrize(
    ("language", "source"),
    [
        ("python", "import os\ndef f():\n os.write(2, b'a'); os.write(1, b'b'); return 1"),
        ("javascript", "function f() { console.error('a'); console.log('b'); return 1 }"),
    ],
)
def test_merge_stderr_holds_for_call_and_code_tests(language, source, test, verdict):
    if language == "javascript" and "code" in test:
        test = {"code": f"require('assert')({test['code'].removeprefix('assert ')})"}

    (result,) = judge(language, source, [test], merge_stderr=True).tests

    assert (result.verdict, result.stderr) == (verdict, "")
    assert "".join(result.stdout.split()).startswith("ab")


def test_what_an_output_only_problem_cannot_use_is_named():
    problem = nsjudge.Problem(tests=[nsjudge.Test(expected="1", argv=["a"])], output_only=True)

    result = judge("text", "1", problem=problem, collect=["a"], merge_stderr=True)

    assert result.verdict == "accepted"
    assert [each.split()[0] for each in result.warnings] == [
        "collect",
        "merge_stderr",
        "tests[0].argv",
    ]
