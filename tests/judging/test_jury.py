"""Checker programs, in each protocol."""

import msgspec
import pytest

import nsjudge
from nsjudge import Checker, InvalidInput, Problem, Test
from tests.support import judge
from tests.support.judges import judge_with, submit

ECHO = "print(input())"
# Each does what the test's input says, so that one program can give every answer of its protocol.
OBEDIENT = {
    "testlib": "import sys\nexec(open(sys.argv[1]).read())",
    "cms": "import sys\nexec(open(sys.argv[1]).read())",
    "kattis": (
        "import sys\n"
        "def write(name, text): open(sys.argv[3] + name + '.txt', 'w').write(str(text))\n"
        "exec(open(sys.argv[1]).read())"
    ),
}


def program(protocol, source, language="python", **fields):
    return Checker(type="program", language=language, protocol=protocol, source=source, **fields)


def checked(protocol, action, test=None, **fields):
    test = Test(stdin=action, **{"points": 10, **(test or {})})
    return judge("python", "", [test], checker=program(protocol, OBEDIENT[protocol], **fields))


@pytest.mark.parametrize(
    ("protocol", "reading", "accept", "reject"),
    [
        ("testlib", "i, o, a = (open(p).read() for p in sys.argv[1:4])", "exit(0)", "exit(1)"),
        ("cms", "i, a, o = (open(p).read() for p in sys.argv[1:4])", "print(1)", "print(0)"),
        (
            "kattis",
            "i, a, o = open(sys.argv[1]).read(), open(sys.argv[2]).read(), sys.stdin.read()",
            "exit(42)",
            "exit(43)",
        ),
    ],
)
def test_any_of_several_valid_answers_is_accepted(protocol, reading, accept, reject):
    source = (
        f"import sys\n{reading}\nassert a == 'answer' and sys.argv[4:] == ['all', 'own']\n"
        f"if int(i) % int(o) == 0: {accept}\nelse: {reject}"
    )
    tests = [Test(stdin=n, expected="answer", checker_args=["own"]) for n in ("6", "7", "9")]

    result = judge("python", "print(3)", tests, checker=program(protocol, source, args=["all"]))

    assert [test.verdict for test in result.tests] == ["accepted", "wrong_answer", "accepted"]


def test_a_compiled_checker_reads_a_large_output():
    source = (
        '#include <stdio.h>\nint main(int n, char **v) { FILE *f = fopen(v[2], "r"); long sum = 0, x;'
        ' while (fscanf(f, "%ld", &x) == 1) sum += x; return sum != 2000000; }'
    )
    checker = program("testlib", source, "c")
    assert judge("python", "print('2 ' * 10**6)", [{}], checker=checker).verdict == "accepted"


def say(text, code):
    return f"sys.stderr.write({text!r}); exit({code})"


@pytest.mark.parametrize(
    ("protocol", "action", "fields", "verdict", "score"),
    [
        ("testlib", "exit(2)", {}, "wrong_answer", 0),
        ("testlib", say("points 2.5 half way", 7), {}, "partially_accepted", 2.5),
        ("testlib", say("points 10", 7), {}, "accepted", 10),
        ("testlib", say("points 0", 7), {}, "wrong_answer", 0),
        ("testlib", say("points 0.3", 7), {"score_scale": "fraction"}, "partially_accepted", 3),
        ("testlib", say("points 40", 7), {"score_scale": "percent"}, "partially_accepted", 4),
        ("testlib", say("partially correct (3) hm", 3), {}, "partially_accepted", 0.3),
        ("testlib", say("partially correct (100) quoted", 1), {}, "wrong_answer", 0),
        ("kattis", "write('score', 4); exit(42)", {}, "partially_accepted", 4),
        ("kattis", "write('score_multiplier', 0.25); exit(42)", {}, "partially_accepted", 2.5),
        ("kattis", "write('score', 10.0000004); exit(42)", {}, "accepted", 10),
        ("cms", "print(0.7)", {}, "partially_accepted", 7),
    ],
)
def test_partial_scores(protocol, action, fields, verdict, score):
    result = checked(protocol, action, **fields)
    assert (result.verdict, result.score, result.max_score) == (verdict, score, 10)


@pytest.mark.parametrize(
    ("action", "test", "expected"),
    [
        ("write('score', 1234.5)", {"checker_score": "unbounded"}, ("accepted", 1234.5, None)),
        ("pass", {"checker_score": "unbounded"}, ("accepted", 10, None)),
        ("pass", {"checker_score": "unbounded", "points": 0}, ("judge_error", None, None)),
        ("write('score', 99)", {"checker_score": "ignored"}, ("accepted", 10, 10)),
        ("write('score', 1)", {"checker_score": "forbidden"}, ("judge_error", None, 10)),
    ],
)
def test_a_test_says_what_becomes_of_a_score(action, test, expected):
    result = checked("kattis", f"{action}; exit(42)", test)
    assert (result.verdict, result.score, result.max_score) == expected


@pytest.mark.parametrize(
    ("protocol", "action", "cause"),
    [
        ("testlib", "exit(3)", "exit code 3"),
        ("testlib", "import os; os.abort()", "SIGABRT"),
        ("testlib", "while True: pass", "CPU time"),
        ("testlib", "x = bytearray(200 << 20)", "memory"),
        ("testlib", say("points 11", 7), "outside 0 to 10"),
        ("testlib", say("points nan", 7), "not a number"),
        ("kattis", "exit(0)", "not 42 or 43"),
        ("kattis", "write('score', 1); exit(43)", "rejected"),
        ("kattis", "write('score', 1); write('score_multiplier', 1); exit(42)", "both"),
        ("kattis", "write('score_multiplier', -1); exit(42)", "outside 0 to 1"),
        ("cms", "print(1); exit(1)", "exit code 1"),
        ("cms", "print('fine')", "not a number"),
    ],
)
def test_a_checker_that_fails_is_a_judge_error(protocol, action, cause):
    result = checked(protocol, action, limits={"cpu_seconds": 0.4, "memory_mb": 64})
    assert (result.verdict, result.score, result.tests[0].score) == ("judge_error", None, None)
    assert result.message.startswith("test 1: the checker")
    assert cause in result.message


def test_a_checker_that_does_not_compile_is_a_judge_error():
    result = judge("python", "", [{}, {}], checker=program("testlib", "oops", "c"))
    assert [test.verdict for test in result.tests] == ["judge_error", "skipped"]
    assert "oops" in result.tests[0].judge_message
    assert "oops" not in msgspec.json.encode(result.shown()).decode()


@pytest.mark.parametrize("role", ["checker", "interactor"])
@pytest.mark.parametrize(
    ("language", "source", "cause"),
    [
        ("python", "def oops(", "did not compile"),
        ("bash", "if then oops", "did not compile"),
        ("java", "class Oops {}", "did not compile"),
        ("python", "oops", "crashed"),
        ("javascript", "oops", "crashed"),
        ("javascript", "require('fs').readFileSync('oops')", "crashed"),
        ("java", "class A { public static void main(String[] a) { a[9] = null; } }", "crashed"),
        ("go", 'package main\nfunc main() { panic("oops") }', "crashed"),
    ],
)
def test_a_broken_testlib_program_does_not_reject(role, language, source, cause):
    result = judge("python", "", [{}], **{role: program("testlib", source, language)})
    assert (result.verdict, result.score) == ("judge_error", None)
    assert result.message.startswith(f"test 1: the {role} {cause}")
    assert result.tests[0].judge_message


def test_a_rejection_may_quote_a_traceback():
    source = "import sys\nsys.exit('got:\\n' + open(sys.argv[2]).read())"
    checker = program("testlib", source, files={"unused.py": "print 'old'"})
    result = judge("python", "print('Traceback (most recent call last):')", [{}], checker=checker)
    assert result.verdict == "wrong_answer"


def test_no_checker_runs_after_a_crash():
    result = judge("python", "exit(5)", [{}], checker=program("testlib", "exit(3)"))
    assert result.verdict == "runtime_error"


@pytest.mark.parametrize(
    ("protocol", "action", "message"),
    [
        (
            "kattis",
            "write('teammessage', 'hint'); write('judgemessage', 'notes'); exit(43)",
            "hint",
        ),
        (
            "cms",
            r"print(0); sys.stderr.write('translate:wrong\nADMIN_MESSAGE: notes')",
            "Output isn't correct",
        ),
    ],
)
def test_notes_for_the_judges_need_include_hidden(protocol, action, message):
    result = checked(protocol, action)
    assert (result.tests[0].message, result.tests[0].judge_message) == (message, "notes")
    assert "notes" not in msgspec.json.encode(result.shown()).decode()


@pytest.mark.parametrize(
    ("solution", "checker"),
    [
        (ECHO, None),
        ("import sys; sys.exit(input())", None),
        ("exit(int(input()) % 256)", None),
        ("open(input(), 'w')", None),
        (ECHO, program("testlib", "import sys; sys.exit(open(sys.argv[2]).read())")),
        (ECHO, program("cms", "import sys; print(open(sys.argv[3]).read())")),
        (ECHO, program("kattis", "exit(int(input()) % 256)")),
    ],
)
def test_nothing_of_a_hidden_test_gets_out(solution, checker):
    """Whatever the secret is, the results differ in nothing but their measurements."""

    def visible(secret):
        problem = Problem(tests=[Test(stdin=secret, expected="x", hidden=True)], checker=checker)
        result = nsjudge.judge(
            {"language": "python", "source": solution, "collect": ["*"]}, problem
        )
        document = msgspec.to_builtins(result)
        for part in (document, document["compile"], *document["tests"]):
            for key in [key for key in part if key.endswith(("_at", "_seconds", "_mb"))]:
                del part[key]
        return document

    assert visible("31337") == visible("4243")


MULTI_PASS = """
import os, sys
given, feedback, output = open(sys.argv[1]).read(), sys.argv[3], input()
with open(feedback + "judgemessage.txt", "a") as notes:
    notes.write(output + ";")
if int(output) != 2 * int(given):
    exit(43)
if int(output) < 8:
    open(feedback + "nextpass.in", "w").write(output)
exit(42)
"""


@pytest.mark.parametrize(
    ("source", "passes", "verdict", "notes"),
    [
        ("print(2 * int(input()))", 3, "accepted", "2;4;8;"),
        ("print(int(input()) + 1)", 3, "wrong_answer", "2;3;"),
        ("print(2 * int(input()))", 2, "judge_error", msgspec.UNSET),
        # Nothing that it leaves in one pass is there in the next.
        ("open('f', 'x'); open('/tmp/f', 'x'); print(2 * int(input()))", 3, "accepted", "2;4;8;"),
    ],
)
def test_several_passes(source, passes, verdict, notes):
    checker = program("kattis", MULTI_PASS, max_passes=passes)
    result = judge("python", source, [{"stdin": "1"}] * 2, checker=checker)
    assert (result.verdict, result.tests[0].judge_message) == (verdict, notes)
    assert result.tests[1].judge_message == notes


def test_a_callers_own_input_is_checked_only_if_it_has_an_answer():
    problem = Problem(tests=[Test()], checker=program("testlib", "exit(1)"))
    result = judge(
        "python", ECHO, [{"stdin": "1"}, {"stdin": "1", "expected": "1"}], problem=problem
    )
    assert [(t.verdict, t.max_score) for t in result.tests] == [
        ("completed", 0),
        ("wrong_answer", 1),
    ]


@pytest.mark.parametrize(
    ("checker", "cause"),
    [
        ({"type": "program", "source": ""}, "checker.language: is required"),
        ({"type": "program", "language": "python"}, "checker.source: is required"),
        ({"type": "program", "language": "cobol9", "source": ""}, "checker.language: there is no"),
        ({"source": ""}, 'needs "type": "program"'),
        ({"absolute": 1}, 'needs "type": "float"'),
        (program("cms", "", max_passes=2), "checker.max_passes"),
    ],
)
def test_a_checker_that_makes_no_sense_is_refused(checker, cause):
    with pytest.raises(InvalidInput, match=cause):
        judge("python", "", [{}], checker=checker)


@pytest.mark.parametrize(
    "debug", ["n = 5\n", "ok so far\npoints 9 left\n", "n = 5 is ok n = 6", "x\n" * 20_000], ids=len
)
@pytest.mark.parametrize(
    ("report", "code", "verdict", "score"),
    [
        ("partially correct (0) nothing", 0, "wrong_answer", 0),
        ("partially correct (1) little", 1, "partially_accepted", 0.1),
        ("partially correct (7) some", 7, "partially_accepted", 0.7),
        ("partially correct (50) half", 100, "partially_accepted", 5),
        ("points 2.5 of points 10", 7, "partially_accepted", 2.5),
        ("wrong answer found\npartially correct (1)", 1, "wrong_answer", 0),
        ("ok fine", 0, "accepted", 10),
    ],
    ids=lambda value: str(value)[:12],
)
def test_testlibs_report_counts_whatever_was_printed_before(debug, report, code, verdict, score):
    answer = checked("testlib", say(f"{debug}{report}\n", code))
    assert (answer.verdict, answer.score) == (verdict, score)
    assert report in answer.tests[0].message


def test_a_negative_kattis_score_is_a_judge_error_even_without_a_bound():
    result = checked("kattis", "write('score', -5); exit(42)", {"checker_score": "unbounded"})
    assert (result.verdict, "negative" in result.message) == ("judge_error", True)


@pytest.mark.extended
def test_a_checkers_build_is_shared_between_owners_only_for_a_stored_problem(tmp_path):
    checker = program("testlib", "int main() { return 0; }", "c")
    builds = tmp_path / "builds"

    def build_count():
        return sum(path.is_file() and path.stat().st_size > 0 for path in builds.rglob("*"))

    with judge_with(tmp_path / "languages", cache_dir=str(tmp_path)) as local:
        counts = []
        for owner in ("ann", "ann", "bob"):
            submit(local, "bash", "true", scope=owner, checker=checker)
            counts.append(build_count())
        problem = Problem(tests=[Test()], checker=checker)
        for owner in ("ann", "bob"):
            with local.session() as session:
                session.judge(nsjudge.Submission(language="bash", source=""), problem, owner=owner)
            counts.append(build_count())

    assert [count - counts[0] for count in counts] == [0, 0, 1, 2, 2]
