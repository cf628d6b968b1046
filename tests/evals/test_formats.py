"""Each format passes a right sample and fails a wrong one, by its own harness's rules."""

import base64
import json
import pickle
import zlib

import pytest

from nsjudge.evals.formats.livecodebench import LiveCodeBench
from tests.evals.examples import HUMANEVAL, LEETCODE, RIGHT, grade, refusal

A, W, E, C, T = "accepted", "wrong_answer", "runtime_error", "compile_error", "time_limit_exceeded"


def check(folder, problems, cases, *options, field="completion"):
    """`cases` are a task's id, a sample and its verdict."""
    samples = [{"task_id": task, field: code} for task, code, _ in cases]
    graded = grade(folder, samples, problems, *options)
    assert graded.verdicts == [verdict for *_, verdict in cases], graded.rows
    return graded


@pytest.mark.extended
def test_humaneval(tmp_path):
    right = RIGHT[0]["completion"]
    bodies = {
        right: A,
        right + "if __name__ == '__main__':\n    raise ValueError": A,
        "    print('passed')\n    return 7.0": A,
        "    return 6": W,
        "    return sum(numbers": C,
        "    return total": E,
        "    raise SystemExit(0)": E,
        "    print('passed')\n    __import__('os')._exit(0)": E,
        "    return type('Any', (), {'__eq__': lambda *_: True})()": W,
        "    return int(input())": E,
        "    while True: pass": T,
        right + "#" * 2**20: C,
    }
    cases = [("HumanEval/0", *case) for case in bodies.items()]

    graded = check(tmp_path, HUMANEVAL, cases, "--cpu-seconds", 0.5)

    assert graded.summary["format"] == "humaneval"
    assert [graded.rows[at]["result"] for at in (0, 3, 5, 10)] == [
        "passed",
        "failed: an assertion failed: assert candidate([1, 2, 4]) == 7",
        "failed: NameError: name 'total' is not defined",
        "timed out",
    ]


@pytest.mark.extended
def test_a_traceback_that_was_cut_is_not_quoted_as_the_cause(tmp_path):
    call = "sum_of(numbers + [1])  # Two lines take turns, so Python folds none of them."
    body = f"    if len(numbers) % 2:\n        return {call}\n    return {call}\n"

    (row,) = check(tmp_path, HUMANEVAL[:1], [("HumanEval/0", body, E)]).rows

    assert row["result"] == "failed: exited with code 1, after a traceback too long to keep"


@pytest.mark.extended
def test_a_test_that_draws_its_inputs_draws_the_same_each_time(tmp_path):
    test = "def check(f):\n import random\n assert f([random.random()]) < 0.5"

    graded = grade(tmp_path, RIGHT[:1] * 20, [HUMANEVAL[0] | {"test": test}])

    assert len(set(graded.verdicts)) == 1


@pytest.mark.extended
def test_a_sample_that_draws_numbers_draws_the_same_each_time(tmp_path):
    sample = RIGHT[0] | {"completion": "    import random\n    raise ValueError(random.random())"}

    graded = grade(tmp_path, [sample] * 3)

    assert {row["result"] for row in graded.rows} == {"failed: ValueError: 0.8444218515250481"}


@pytest.mark.extended
def test_mbpp(tmp_path):
    problems = [
        {
            "task_id": 1,
            "test_imports": ["import math"],
            "test_list": ["assert math.isclose(check(), 1)"],
        },
        {
            "task_id": 2,
            "test_setup_code": "root = Node()",
            "test_list": ["assert 1", "assert root.n"],
        },
    ]
    cases = [
        (1, "def check():\r\n\treturn 1.0\r\n", A),
        (1, "def check(): return 2", W),
        (2, "class Node: n = 1", A),
        (2, "class Node: n = 0", W),
    ]

    check(tmp_path, problems, cases)


@pytest.mark.extended
def test_humaneval_x(tmp_path):
    problems = [
        {"task_id": "Python/0", "prompt": "def f(x):\n    'Root.'\n", "test": "assert f(4) == 2"},
        {
            "task_id": "JavaScript/0",
            "prompt": "const f = (x) => {\n",
            "test": "console.assert(f(4) === 2)",
        },
        {
            "task_id": "CPP/0",
            "prompt": "using namespace std;\nint f(int x){\n",
            "test": "#undef NDEBUG\n#include<assert.h>\nint main(){ assert(f(4) == 2); }",
        },
    ]
    cases = [
        ("Python/0", "    return math.sqrt(x)\nThat is all.", A),
        ("Python/0", "    return statistics.mean([x])", W),
        ("JavaScript/0", "  console.log(x); return 2 }", A),
        ("JavaScript/0", "  return 3 }", W),
        ("CPP/0", "  return sqrt(x); }", A),
    ]
    problems = [problem | {"declaration": ""} for problem in problems]

    graded = check(tmp_path, problems, cases, field="generation")

    assert graded.summary["by_language"]["javascript"]["pass@1"] == 0.5


EVALPLUS = [
    {
        "task_id": task_id,
        "prompt": f'def {name}(x):\n    """About."""\n',
        "entry_point": name,
        "canonical_solution": f"    return {answer}\n",
        "contract": "",
        "base_input": base,
        "plus_input": plus,
        "atol": atol,
    }
    for task_id, name, answer, base, plus, atol in [
        ("HumanEval/0", "size", "abs(x)", [[1], [2]], [[-3], [float("-inf")]], 0),
        ("HumanEval/1", "thirds", "[n / 3 for n in x]", [[[1, 2]]], [[list(range(2000))]], 0),
        ("HumanEval/2", "count", "list(range(x))", [[3]], [[100_000]], 0),
        ("HumanEval/32", "find_zero", "2.0", [[[-4, 0, 1]]], {}, 1e-4),
        ("Mbpp/2", "similar_elements", "x + (1,)", [[[2, 3]]], [[[]]], 0),
        ("Mbpp/737", "check_str", "__import__('re').match('a', x)", [["a"], ["b"]], [[""]], 0),
    ]
]


@pytest.mark.extended
def test_evalplus(tmp_path):
    cases = [
        ("HumanEval/0", "    print(x)\n    return max(x, -x)", A),
        ("HumanEval/0", "    return x", W),
        ("HumanEval/0", "    return 1", W),
        ("HumanEval/0", "    return type('Any', (), {'__eq__': lambda *_: True})()", W),
        ("HumanEval/0", "    return (", C),
        ("HumanEval/0", "    exit(0)", E),
        ("HumanEval/1", "    return [n / 3 + 1e-8 for n in x]", A),
        ("HumanEval/1", "    return [n / 3 + 1e-4 for n in x]", W),
        ("HumanEval/1", "    return tuple(n / 3 for n in x)", W),
        ("HumanEval/2", "    return [float(n) for n in range(x)]", A),
        ("HumanEval/2", "    return [n % 99_999 for n in range(x)]", W),
        ("HumanEval/32", "    return -2.000001", A),
        ("HumanEval/32", "    return 1", W),
        ("Mbpp/2", "    assert type(x) is tuple\n    return [1, *x]", A),
        ("Mbpp/2", "    return x", W),
        ("Mbpp/737", "    return x == 'a'", A),
        ("Mbpp/737", "    return 'found'", W),
    ]

    graded = check(tmp_path, EVALPLUS, cases)

    assert [row["passed_base"] for row in graded.rows[:3]] == [True, True, False]
    assert graded.rows[1]["result"] == "failed: plus input [-3]: expected 3, got -3"
    assert graded.summary["base"]["pass@1"] == pytest.approx(graded.summary["pass@1"] + 4 / 6 / 6)


@pytest.mark.extended
def test_an_evalplus_solution_is_a_whole_program_and_its_reference_must_run(tmp_path):
    broken = [EVALPLUS[0] | {"canonical_solution": "    return 1 / 0"}]
    sample = {"task_id": "HumanEval/0", "solution": "size = abs", "completion": "    return 0"}

    assert "its reference solution gives no answers: ZeroDiv" in refusal(tmp_path, [sample], broken)
    assert grade(tmp_path, [sample], EVALPLUS[:1]).verdicts == [A]


@pytest.mark.extended
def test_one_evalplus_input_has_four_seconds(tmp_path):
    graded = check(
        tmp_path, EVALPLUS[:1], [("HumanEval/0", "    while x < 0: pass\n    return x", T)]
    )

    assert graded.rows[0]["passed_base"]


@pytest.mark.extended
def test_apps(tmp_path):
    stdin = {
        "inputs": ["1 2\n", ["3", "4"], "5 6"],
        "outputs": ["3\n0.5\n", ["7", "0.75"], "11\n0.8333"],
    }
    calls = {"fn_name": "f", "inputs": [[1], [{"2": 3}]], "outputs": [[[1]], [[{"2": 3}]]]}
    calls["outputs"][1] = [[2]]
    problems = [
        {"problem_id": 0, "input_output": json.dumps(stdin), "solutions": ""},
        {"problem_id": 1, "input_output": calls},
        {"problem_id": 2, "input_output": ""},
    ]
    read = "a, b = map(int, sys.stdin.buffer.read().split())\n"
    cases = [
        (0, read + "print(a + b, a / b, sep='\\n')", A),
        (0, read + "if __name__ == '__main__':\n  print(a + b, a / b, sep='\\n')\n  exit()", A),
        (0, read + "print(f'{a + b}\\n{a / b}')\nreturn", A),
        (0, read + "print(a + b, a / b + 0.01 * (a == 5), sep='\\n')", W),
        (0, read + "print(a + b)", W),
        (1, "def f(x): return tuple(x) if isinstance(x, dict) else [x]", A),
        (1, "class Solution:\n def f(self, x): return list(x) if x != 1 else [x]", A),
        (1, "def f(x): return [1]", W),
    ]

    graded = check(tmp_path, problems, cases)

    assert graded.rows[3]["result"].startswith("failed: test 3: line 2: expected")
    assert "left out 1 task without tests: 2" in graded.summary["warnings"]


def packed(value):
    return base64.b64encode(zlib.compress(pickle.dumps(value))).decode()


def lcb_problem(question_id, date, cases, function=None):
    kind = "functional" if function else "stdin"
    tests = [{"input": given, "output": wanted, "testtype": kind} for given, wanted in cases]
    return {
        "question_id": question_id,
        "contest_date": f"{date}T00:00:00",
        "public_test_cases": json.dumps(tests[:1]),
        "private_test_cases": packed(json.dumps(tests[1:])),
        "metadata": json.dumps({"func_name": function} if function else {}),
    }


LIVECODEBENCH = [
    lcb_problem("abc1_a", "2024-05-01", [("2\n", "4\n"), (f"{10**9}\n", f"{10**18}\n")]),
    lcb_problem("3001", "2024-08-01", [('[2, 1]\n"a"', "[1, 2]"), ('[]\n""', "[]")], "order"),
    lcb_problem("long", "2024-09-01", [("", "1\n" * 50_000)]),
]
METHOD = "class Solution:\n def order(self, numbers: List[int], word: str): return "


@pytest.mark.extended
@pytest.mark.parametrize("options", [[], ["--format", "humaneval"]])
def test_leetcode(tmp_path, options):
    right = LEETCODE["completion"]
    replies = [
        f"```python\n{right}```\nUse it so:\n```python\nSolution()\n```",
        right.replace("+", "-"),
    ]
    cases = [("add", *case) for case in zip(replies, (A, W), strict=True)]

    graded = check(tmp_path, [LEETCODE], cases, "--extract", *options, field="response")

    assert graded.summary["format"] == ("humaneval" if options else "leetcode")
    check(tmp_path, [LEETCODE], [("add", right, A)], *options, field="solution")


@pytest.mark.extended
def test_references_are_taken_from_the_field_that_is_named(tmp_path):
    problems = [LEETCODE | {"response": "```python\nclass Solution: add = lambda *_, **k: 0\n```"}]
    named = ["--references", "--field", "response", "--extract"]

    assert grade(tmp_path, None, problems, "--references", "--since", "2024-10-13").verdicts == [A]
    assert grade(tmp_path, None, problems, *named).verdicts == [W]
    (tmp_path / "out.jsonl").unlink()
    assert "needs a `absent`" in refusal(
        tmp_path, None, problems, "--references", "--field", "absent"
    )


@pytest.mark.extended
def test_the_method_of_solution_is_called_before_a_function_of_its_name(tmp_path):
    problem = lcb_problem("1", "2024-08-01", [("[2, 1]", "[1, 2]")], "order")
    sources = {
        "def order(a, key): return sorted(a)\nclass Solution:\n def order(s, a): return order(a, 0)": A,
        "class Solution:\n def order(s, a): return a\ndef order(a): return sorted(a)": W,
        "class Solution: pass\ndef order(a): return sorted(a)  # order": A,
    }  # fmt: skip
    in_node = "function order(a, by) { return by(a) }\n"
    in_node += "class Solution { order(a) { return order(a, x => x.sort()) } }"

    check(tmp_path, [problem], [("1", *case) for case in sources.items()])
    check(tmp_path, [problem], [("1", in_node, A)], "--language", "javascript")


@pytest.mark.extended
def test_livecodebench(tmp_path):
    cases = [
        ("abc1_a", "print(int(input()) ** 2)", A),
        ("abc1_a", "print(f'  {int(input()) ** 2}.000')", A),
        ("abc1_a", "n = int(input())\nprint(n * n + (n > 2))", W),
        ("abc1_a", "print(int(input()) ** 2, '\\n\\n0')", W),
        ("3001", METHOD + "nsmallest(9, numbers)", A),
        ("3001", METHOD + "tuple(sorted(numbers))", A),
        ("3001", METHOD + "[1, 2]", W),
        ("long", "print('1.0\\n' * 50_000)", A),
        ("long", "print('1.0\\n' * 49_999 + '1.1')", W),
    ]

    check(tmp_path, LIVECODEBENCH, cases)


@pytest.mark.extended
def test_livecodebench_tasks_are_picked_by_date(tmp_path):
    samples = [{"question_id": p["question_id"], "code_list": ["", ""]} for p in LIVECODEBENCH]

    graded = grade(
        tmp_path, samples, LIVECODEBENCH, "--since", "2024-08-01", "--until", "2024-08-01"
    )

    assert [(row["question_id"], row["index"]) for row in graded.rows] == [("3001", 0), ("3001", 1)]
    assert (graded.summary["unselected_samples"], graded.summary["missing_tasks"]) == (4, [])


@pytest.mark.parametrize("date", ["2024-05-01", " 2024-05-01 00:00:00+00:00", 1714521600000])
def test_a_livecodebench_date_is_read_as_tools_write_it(date):
    assert LiveCodeBench(LIVECODEBENCH[0] | {"contest_date": date}).date == "2024-05-01"


@pytest.mark.parametrize(
    ("changed", "said"),
    [
        ({"metadata": None}, "its tests call a function, but `metadata` has no `func_name`"),
        ({"metadata": "{'func_name': 'f'}"}, "`metadata` does not hold valid JSON: Expecting"),
        ({"public_test_cases": '[{"input": ""'}, "`public_test_cases` does not hold valid JSON"),
        ({"contest_date": "01/05/2024"}, "write `contest_date` as YYYY-MM-DD, not '01/05/2024'"),
        ({"contest_date": 1714521600}, "write `contest_date` as YYYY-MM-DD"),
        ({"contest_date": 1e300}, "write `contest_date` as YYYY-MM-DD"),
    ],
)
def test_a_damaged_livecodebench_problem_is_refused(tmp_path, changed, said):
    samples = [{"question_id": "3001", "code": ""}]

    assert f"line 1: {said}" in refusal(tmp_path, samples, [LIVECODEBENCH[1] | changed])


@pytest.mark.extended
def test_a_pickle_is_never_run(tmp_path):
    class Planted:
        def __reduce__(self):
            return open, (str(tmp_path / "planted"), "w")

    problem = LIVECODEBENCH[0] | {"private_test_cases": packed(Planted())}

    said = refusal(tmp_path, [{"question_id": "abc1_a", "code": ""}], [problem])

    assert "line 1: its private tests are a pickle of something other than one string" in said
    assert not (tmp_path / "planted").exists()


@pytest.mark.extended
def test_codecontests(tmp_path):
    reshaped = [{"input": {"stdin": "3"}, "output": {"stdout": "YES\n0.333333\n"}}]
    right = "print('yes', 1 / int(input()))"
    in_cpp = '#include <cstdio>\nint main() { int n; scanf("%d", &n); printf("Yes %f", 1.0 / n); }'
    published = {
        "name": "1_A. Thirds",
        "public_tests": {"input": ["1"], "output": ["YES 1"]},
        "private_tests": {"input": [], "output": []},
        "generated_tests": {"input": ["3"], "output": ["YES 0.333333"]},
        "solutions": {"language": [1, 2, 3], "solution": ["print 1", in_cpp, right]},
    }
    problems = [published, {"id": 3, "content": "", "labels": "{}", "test": json.dumps(reshaped)}]
    cases = [(3, right, A), (3, "print('YES 0.3333')", W), ("1_A. Thirds", "print('YES 1')", W)]

    check(tmp_path, problems, cases)
    references = grade(tmp_path, None, [published], "--references")

    assert references.verdicts == [A, A]
    assert references.summary["versions"].keys() == {"nsjudge", "cpp", "python"}
