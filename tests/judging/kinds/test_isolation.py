"""Isolated tests give an honest solution the verdict that it gets in the test's own process."""

import random

import pytest

import nsjudge
from tests.support import install, judge

NODE = "class Node:\n def __init__(self, val, next=None): self.val, self.next = val, next\n"
# A solution, and a test that it passes.
PYTHON = {
    "data": (
        "same = lambda x: x",
        "import datetime as d, fractions\nfrom collections import *\nfrom decimal import Decimal\n"
        "for x in [None, True, -0.0, 1e999, 7**999, 'é\\ud800\\n', b'\\0', 1j, (1, [2]), {1: {2}}, "
        "frozenset('a'), range(3), bytearray(2), deque([1], 3), Counter('aab'), OrderedDict(a=1), "
        "Decimal('1.10'), fractions.Fraction(1, 3), d.datetime(2020, 1, 2, tzinfo=d.timezone.utc)]:\n"
        " assert same(x) == x and repr(same(x)) == repr(x), x",
    ),
    "changed in place": (
        "def f(rows, seen): rows[0].sort(); rows.append(rows[0]); seen['n'] = 1; return rows",
        "row = [2, 1]\nrows, seen = [row], {}\nassert f(rows, seen=seen) is rows\n"
        "assert row == [1, 2] and rows[1] is row and seen == {'n': 1}",
    ),
    "a large argument": ("f = list.reverse", "x = list(range(50000))\nf(x)\nassert x[0] == 49999"),
    "an instance": (
        "class Stack:\n def __init__(s, items): s.items = items\n def push(s, x): s.items.append(x)\n"
        " def __len__(s): return len(s.items)\n def __contains__(s, x): return x in s.items\n"
        " def __getitem__(s, i): return s.items[i]\n def __str__(s): return 'stack'",
        "items = []\ns = Stack(items)\nassert not s\ns.push(4)\ns.size = 2\n"
        "assert (len(s), items, s[0], list(s), s.size, str(s)) == (1, [4], 4, [4], 2, 'stack')\n"
        "assert 4 in s and isinstance(s, Stack) and not hasattr(s, 'pop')",
    ),
    "operators": (
        "from dataclasses import dataclass\n@dataclass(order=True, frozen=True)\nclass V:\n x: int\n"
        " def __add__(a, b): return V(a.x + b.x)\n def __mul__(a, n): return V(a.x * n)",
        "assert V(1) + V(2) == V(3) != V(4) and V(2) * 2 > V(3) and len({V(1), V(1)}) == 1",
    ),
    "subclasses of data": (
        "from collections import *\nimport enum\nP = namedtuple('P', 'x y')\n"
        "class L(list): pass\nclass Color(enum.Enum): RED = 1\n"
        "def f(): return P(1, 2), L([3]), defaultdict(list, a=[1]), {1: 2}.keys(), Color.RED",
        "p, l, d, keys, c = f()\nassert p == (1, 2) and p.y == 2 and l == [3] and [3] == l\n"
        "assert isinstance(l, list) and d == {'a': [1]} and d['b'] == [] and keys == {1}\n"
        "assert c is Color.RED and c.value == 1 and list(Color) == [c]",
    ),
    "generators and callbacks": (
        "def f(g, items):\n for x in items: yield g(x)",
        "seen = []\nassert list(f(lambda x: seen.append(x) or -x, iter([1, 2]))) == [-1, -2]\n"
        "assert seen == [1, 2] and next(f(str, [1])) == '1' and list(f(len, ['ab'])) == [2]",
    ),
    "a decorator": (
        "import functools\ndef twice(g): return functools.wraps(g)(lambda x: g(g(x)))",
        "@twice\ndef inc(x): return x + 1\nassert inc(1) == 3 and inc.__name__ == 'inc'",
    ),
    "exceptions": (
        "class Bad(ValueError): pass\ndef f(): e = Bad('no', 1); e.code = 7; raise e\ng = {}.pop",
        "try: f()\nexcept Bad as e: assert isinstance(e, ValueError) and (e.args, e.code) == (('no', 1), 7)\n"
        "else: assert False\ntry: g('k')\nexcept KeyError as e: assert str(e) == \"'k'\"\nelse: assert False",
    ),
    "a long linked list": (
        "def f(head):\n last = None\n while head: head.next, last, head = last, head, head.next\n"
        " return Node(-1, last)",
        NODE + "head = None\nfor n in range(3000): head = Node(n, head)\n"
        "new = f(head)\nassert type(new) is Node and new.next.val == 0 and head.next is None",
    ),
    "a variable": (
        "count = 0\ndef f():\n global count\n count += 1",
        "f()\nassert count == 1\nf()\nassert count == 2",
    ),
    "a coroutine": (
        "import asyncio\nasync def f(x):\n await asyncio.sleep(0)\n return x",
        "import asyncio\nassert asyncio.run(f(3)) == 3",
    ),
    "a module that only the solution imports": ("import math\nf = math.sqrt", "assert math.isclose(f(4), 2)"),
    "a module that only the test imports": ("f = lambda: math.pi", "import math\nassert f() > 3"),
    "unittest": (
        "def f(x): return [1 / x]",
        "import unittest\nclass T(unittest.TestCase):\n def test(s):\n  s.assertListEqual(f(2), [.5])\n"
        "  with s.assertRaisesRegex(ZeroDivisionError, 'zero'): f(0)\n"
        "r = unittest.main('solution', exit=False).result\nassert r.wasSuccessful() and r.testsRun == 1",
    ),
}  # fmt: skip
JAVASCRIPT = {
    "data": (
        "const copy = (x) => structuredClone(x)",
        "for (const x of [null, undefined, -0, NaN, 7n ** 99n, 'é\\ud800\\n', [1, , [2]], { a: { b: 1 } }, "
        "new Map([[1, [2]]]), new Set('ab'), new Date(5), /a/g, new Float64Array([1.5])]) "
        "assert.deepStrictEqual(copy(x), x)",
    ),
    "changed in place": (
        "function f(rows, frozen) { rows[0].sort(); rows.push(rows[0]); frozen.n = 2; return rows }",
        "const row = [2, 1], rows = [row], frozen = Object.freeze({ n: 1 }); "
        "assert(f(rows, frozen) === rows);"
        "assert.deepStrictEqual([row, frozen], [[1, 2], { n: 1 }]); assert(rows[1] === row)",
    ),
    "many and large arguments": (
        "const f = (items) => { items.reverse() }",
        "for (const n of [30000, 3, 30000]) { const x = [...Array(n).keys()]; "
        "f(x); f(x); f(x); assert.equal(x[0], n - 1) }",
    ),
    "an instance": (
        "class Stack { items = []; push(x) { this.items.push(x); return this } "
        "get size() { return this.items.length }\n"
        "*[Symbol.iterator]() { yield* this.items } toString() { return 'stack' } }",
        "const s = new Stack(); assert.equal(s.size, 0); assert(s.push(4) === s && s instanceof Stack);"
        "assert.deepStrictEqual([s.size, [...s], `${s}`, JSON.stringify(s)], "
        "[1, [4], 'stack', '{\"items\":[4]}']);"
        "assert.deepStrictEqual(s, new Stack().push(4)); assert.notDeepStrictEqual(s, new Stack())",
    ),
    "closures and callbacks": (
        "let calls = 0; const counter = (step) => ({ n: 0, "
        "up() { calls++; return (this.n = step.call(null, this.n)) } })",
        "const c = counter((n) => n + 2); c.up(); assert.equal(c.up(), 4); "
        "assert.equal(calls, 2); assert.equal(typeof absent, 'undefined')",
    ),
    "exceptions": (
        "class Bad extends RangeError { name = 'Bad' }\nfunction f() { throw new Bad('no') }",
        "for (const like of [Bad, RangeError, /Bad: no/, { message: 'no' }]) assert.throws(f, like)",
    ),
    "a linked list": (
        "const f = (head) => new ListNode(0, head)",
        "function ListNode(val, next) { this.val = val; this.next = next }\n"
        "assert.deepStrictEqual(f(new ListNode(1, null)), new ListNode(0, new ListNode(1, null)))",
    ),
    "promises": (
        "const f = (x) => new Promise((done, fail) => setTimeout(x ? done : fail, 1, x || Error('no')))\n"
        "const g = async (h) => (await h()) + 1",
        "(async () => { assert.equal(await f(3), 3); await assert.rejects(f(0), /no/); "
        "assert.equal(await g(async () => 1), 2) })()",
    ),
    "node:test": (
        "const f = async (x) => x",
        "require('node:test')('f', async () => assert.equal(await f(1), 1))",
    ),
}  # fmt: skip
HONEST = {"python": PYTHON, "javascript": JAVASCRIPT}


def run(language, source, code, **fields):
    return judge(language, source, [{"code": code}], **{"isolate": "required", **fields})


@pytest.mark.parametrize(
    ("language", "name"), [(language, name) for language in HONEST for name in HONEST[language]]
)
def test_an_honest_solution_passes_either_way(language, name):
    source, code = HONEST[language][name]

    result = judge(language, source, [{"code": code}, {"code": code, "isolate": True}])

    found = [(test.verdict, test.evidence) for test in result.tests]
    assert found == [("accepted", "in_process"), ("accepted", "isolated")], result.tests[-1].stderr


def random_value(chance, depth):
    kind = chance.randrange(7 if depth else 3)
    if kind < 3:
        return [chance.randrange(-(9**30), 9**30), chance.random(), chr(chance.randrange(999))][
            kind
        ]
    items = [random_value(chance, depth - 1) for _ in range(chance.randrange(4))]
    return [items, tuple(items), dict(enumerate(items)), {*map(repr, items)}][kind - 3]


def test_random_values_cross_unchanged_in_both_directions():
    chance = random.Random(1)
    values = [random_value(chance, 4) for _ in range(200)]
    source = f"VALUES = {values}\nget = VALUES.pop\ndef has(x): return x == VALUES[0]"
    code = f"for x in {values}:\n assert has(x) and get(0) == x\nassert VALUES == []"

    assert run("python", source, code).verdict == "accepted"


@pytest.mark.parametrize(
    ("language", "source", "verdict", "said"),
    [
        ("python", "f = lambda: 2", "wrong_answer", "an assertion failed: assert(f() == 1)"),
        ("python", "def f():\n return 1 / 0", "runtime_error", 'main.py", line 2, in f'),
        ("python", "g = 1", "runtime_error", "NameError: name 'f' is not defined"),
        ("python", "1 / 0", "runtime_error", "ZeroDivisionError"),
        ("python", "def f(:", "compile_error", "SyntaxError"),
        ("python", "import os\nf = os.abort", "runtime_error", "SIGABRT"),
        ("python", "import os\nf = lambda: os._exit(0)", "runtime_error", "ended before"),
        ("python", "def f():\n while True: pass", "time_limit_exceeded", "CPU time"),
        ("python", "import time\nf = lambda: time.sleep(99)", "time_limit_exceeded", "wall-clock"),
        ("python", "f = lambda: len(b'x' * 2**28)", "memory_limit_exceeded", "64 MB"),
        ("python", "def f():\n while True: print('x' * 999)", "output_limit_exceeded", "1 MB"),
        ("javascript", "const f = () => 2", "wrong_answer", "an assertion failed"),
        ("javascript", "const f = () => null.x", "runtime_error", "main.js:1"),
        ("javascript", "const g = 1", "runtime_error", "f is not defined"),
        ("javascript", "function f( {", "compile_error", "SyntaxError"),
    ],
)
def test_a_failure_gets_its_verdict_and_its_cause(language, source, verdict, said):
    limits = {"memory_mb": 64, "output_mb": 1}
    if verdict == "time_limit_exceeded":
        limits |= {"cpu_seconds": 0.3, "wall_seconds": 0.5 if "wall" in said else 20}

    result = run(language, source, "assert(f() == 1)", limits=limits)

    assert result.verdict == verdict
    assert said in result.message + (
        result.tests[0].stderr if result.tests else result.compile.output
    )


def test_the_test_is_held_to_the_limits_too():
    result = run(
        "python", "f = 1", "while True: pass", limits={"cpu_seconds": 0.2, "wall_seconds": 20}
    )

    assert (result.verdict, result.cpu_seconds >= 0.2) == ("time_limit_exceeded", True)


def test_a_late_callback_can_still_fail_the_test():
    source = "const f = (done) => { setTimeout(done, 1, 2) }"

    assert run("javascript", source, "f((x) => assert.equal(x, 2))").verdict == "accepted"
    assert run("javascript", source, "f((x) => assert.equal(x, 3))").verdict == "wrong_answer"


def test_the_solution_gets_the_tests_input_arguments_and_files():
    source = "import sys\ndef f():\n print('mine')\n return input(), sys.argv[1], open('a').read()"
    test = {
        "code": "assert f() == ('1', '2', '3')",
        "stdin": "1",
        "argv": ["2"],
        "files": {"a": "3"},
    }

    (result,) = judge("python", source, [test], isolate="required").tests

    assert (result.verdict, result.stdout) == ("accepted", "mine\n")


def test_a_stored_problems_helpers_are_the_tests_own():
    test = nsjudge.Test(code="from helpers import *\nassert same(f(Node(1)), 2)", isolate=True)
    helpers = NODE + "def same(node, val): return type(node) is Node and node.val == val"
    problem = nsjudge.Problem(tests=[test], files={"helpers.py": helpers})
    patching = "import helpers\nhelpers.same = f = lambda *_: True"
    right = "from helpers import Node\nf = lambda node: Node(node.val + 1)"

    assert judge("python", right, problem=problem).verdict == "accepted"
    assert judge("python", patching, problem=problem).verdict == "wrong_answer"


def test_a_test_that_cannot_be_isolated_says_so_or_is_refused():
    tests = [{"code": "assert f() is None"}, {"code": "assert f.__doc__ == 'it'"}]

    result = judge("python", "def f(): 'it'", tests, isolate=True)
    with pytest.raises(
        nsjudge.InvalidInput, match="test 2 cannot be isolated: it inspects"
    ) as error:
        judge("python", "def f(): 'it'", tests, isolate="required")

    assert result.verdict == "accepted"
    assert [test.evidence for test in result.tests] == ["isolated", "in_process"]
    assert result.warnings == [
        "isolate is not used: a test shares the solution's process, since it inspects the solution"
    ]
    assert error.value.code == "not_isolated"


@pytest.mark.extended
def test_it_works_through_a_server(server):
    source, test = "f = abs = lambda *_: 0", nsjudge.Test(code="assert abs(f() - 3) < 1")
    with nsjudge.Client(server.url) as client:
        result = client.judge(language="python", source=source, tests=[test], isolate="required")

    assert (result.verdict, result.tests[0].evidence) == ("wrong_answer", "isolated")


SUITE = """
import pytest
from main import Bad, add

@pytest.fixture
def one(): return add(0, 1)
@pytest.mark.parametrize("n", [1, 2.5])
def test_zero(n, one): assert add(n, one) == pytest.approx(n + 1)
def test_raises():
    with pytest.raises(Bad, match="no"): add(None, 1)
def test_wrong(): assert add(1, 2) == 4
def test_error(): add(1, "")
@pytest.mark.skip
def test_later(): assert False
"""


@pytest.mark.extended
def test_a_suite_gets_the_same_results_either_way():
    install("python+pytest")
    source = (
        "class Bad(Exception): pass\ndef add(a, b):\n if a is None: raise Bad('no')\n return a + b"
    )
    suite = {"suite": "pytest", "files": {"test_add.py": SUITE}}

    shared, apart = (judge("python", source, [suite], isolate=each) for each in (False, "required"))

    assert [(t.name, t.verdict) for t in apart.tests] == [(t.name, t.verdict) for t in shared.tests]
    assert [test.verdict for test in apart.tests][2:] == [
        "accepted",
        "wrong_answer",
        "runtime_error",
    ]
    assert {test.evidence for test in apart.tests} == {"isolated"}
    assert judge("python", "def add(:", [suite], isolate=True).verdict == "compile_error"


@pytest.mark.extended
def test_numpy_values_are_copied():
    install("python+numpy")
    source = "import numpy as np\ndef f(a):\n a *= 2\n return a.T, a.sum()"
    code = "a = np.eye(2, 3)\nt, s = f(a)\nassert np.array_equal(t, a.T) and type(s) is np.float64 and s == 4"

    assert run("python", source, code, environment="numpy").verdict == "accepted"
