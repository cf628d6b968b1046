"""`call` tests with a signature, in each language that has a driver."""

import re

import pytest
from msgspec.structs import replace

import nsjudge
from nsjudge import jails, languages
from nsjudge.records import signatures
from tests.support import ROOT, judge, typed
from tests.support.languages import OURS

pytest_plugins = ["tests.support.languages"]

LANGUAGES = list(typed.STYLES)
COMPILED = [name for name in LANGUAGES if name not in ("python", "javascript")]
# Each type takes a build. An array's items take the same path through a driver as a lone value.
ARRAYS = [f"{kind}[]" for kind in signatures.BASIC_TYPES]
KINDS = dict.fromkeys(LANGUAGES, (*ARRAYS, "void")) | {
    "python": (*typed.VALUES, "void"),
    "kotlin": ("TreeNode[]",),  # It has Java's driver.
    "typescript": ("long[]", "ListNode[]", "void"),  # It has JavaScript's harness.
}
OWN_NODES = {
    "cpp": "struct ListNode { int val; ListNode *next; ListNode(int x) : val(x), next(NULL) {} };",
    "java": "public class ListNode { int val; ListNode next; ListNode(int x) { val = x; } }",
    "csharp": "public class ListNode { public int val { get; set; } public ListNode next; }",
    "go": "package list\ntype ListNode struct { Next *ListNode; Val int }",
    "rust": "pub struct ListNode { val: i32, next: Option<Box<ListNode>> }\nstruct Solution;",
    "typescript": "class ListNode { constructor(public val: number, public next = null) {} }",
    "javascript": "function ListNode(val) { this.val = val; this.next = null; }",
    "python": "class ListNode:\n def __init__(self, x): self.val, self.next = x, None",
}


def call(language, source, parameters, returns, args, answer, name="pickFirst", **fields):
    signature = {"parameters": parameters, "returns": returns}
    tests = [{"call": name, "args": args, "returns": answer}]
    return judge(language, source, tests, signature=signature, **fields)


def test_these_are_the_languages_with_a_driver():
    distinct = [name for name in OURS.names() if not OURS.variant_of(name)]

    assert {n for n in distinct if "typed_call" in OURS.describe(n).test_kinds} == set(LANGUAGES)
    assert "typed_call" not in OURS.describe("python2").test_kinds


@pytest.mark.extended
@pytest.mark.parametrize(("language", "kind"), [(n, k) for n in LANGUAGES for k in KINDS[n]])
def test_each_type_is_judged_right_and_wrong(installed, language, kind):
    problem = typed.problem(kind)
    first, *_, last = problem.tests
    problem.tests.append(replace(last, returns=first.returns))

    result = judge(language, typed.solution(language, kind), problem=problem)

    verdicts = [test.verdict for test in result.tests]
    assert verdicts == ["accepted"] * (len(problem.tests) - 1) + ["wrong_answer"], result.compile


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_solution_gets_native_values_and_the_usual_imports(installed, language):
    path = ROOT / f"tests/programs/typed/describe.{typed.STYLES[language].extension}"
    parameters = [*signatures.BASIC_TYPES[:6], "int[][]", "string[]", "ListNode", "TreeNode"]
    args = [-5, 2**60, 2.25, True, "a", "é😀", [[1], [2, 3]], ["z", "y"], [4, 5], [6, None, 7, 8]]
    answer = ["-4", str(2**60 - 1), "9", "yes", "é😀b", "2", "y", "5", "8"]

    result = call(language, path.read_text(), parameters, "string[]", args, answer, "describe")

    assert result.verdict == "accepted", result
    assert (result.tests[0].stdout.strip(), result.tests[0].returned) == ("printed", answer)
    assert result.compile.output == ""


@pytest.mark.parametrize("language", OWN_NODES)
def test_a_solution_may_define_the_nodes(installed, language):
    source = f"{OWN_NODES[language]}\n{typed.solution(language, 'ListNode')}"

    result = call(language, source, ["ListNode"] * 2, "ListNode", [[1, 2], None], [1, 2])

    assert result.verdict == "accepted", result


@pytest.mark.parametrize("language", [*COMPILED, "python"])
def test_a_solution_that_does_not_fit_is_a_compile_error_about_itself(installed, language):
    text = typed.type_name(language, "string")
    source = typed.function(language, [text] * (1 if language == "python" else 2), text, "return a")

    result = judge(language, source, problem=typed.problem("int"))

    assert (result.verdict, result.compile.ok) == ("compile_error", False), result
    first, quoted, _, *declaration = result.compile.output.splitlines()
    assert re.fullmatch(r"(?i)main\.\w+:2: error: pick_?first does not fit the signature", first)
    assert quoted.strip() == source.splitlines()[1].strip()
    assert "arg1" in "".join(declaration)
    assert "nsjudge" not in result.compile.output.lower()


@pytest.mark.parametrize("language", ["go", "javascript", "python"])
def test_a_missing_function_is_a_compile_error(installed, language):
    # Python's implied names include `add`.
    result = call(language, typed.solution(language, "int"), ["int"] * 2, "int", [1, 2], 3, "add")

    assert result.verdict == "compile_error"
    assert "error: the solution has no function add\n" in result.compile.output


@pytest.mark.parametrize("language", ["cpp", "go", "rust", "java", "typescript"])
def test_the_solutions_own_mistake_is_shown_on_its_own_line(installed, language):
    number = typed.type_name(language, "int")
    source = typed.function(language, [number] * 2, number, "return absent")

    result = judge(language, source, problem=typed.problem("int"))

    assert result.verdict == "compile_error"
    assert re.search(r"(?i)main\.\w+[:(]3\b", result.compile.output), result.compile.output
    assert "absent" in result.compile.output
    assert "nsjudge" not in result.compile.output.lower()


@pytest.mark.parametrize("language", ["cpp", "go", "java", "csharp", "javascript", "python"])
def test_a_cycle_is_a_wrong_answer(installed, language):
    link = {"cpp": "a->next", "go": "a.Next"}.get(language, "a.next")
    node = typed.type_name(language, "ListNode")
    source = typed.function(language, [node], node, f"{link} = a; return a")

    result = call(language, source, ["ListNode"], "ListNode", [[1]], [1])

    assert result.verdict == "wrong_answer", result
    assert "got <ListNode with a cycle" in result.tests[0].message


def test_the_drivers_that_are_no_templates_have_the_same_limit_on_nodes():
    paths = [
        *languages.FOLDER.glob("drivers/*/NsjudgeCall.*"),
        *jails.HARNESSES.glob("*/*_typed.*"),
    ]
    limits = [re.search(r"(?i)max_?nodes = ([\d_]+)", path.read_text())[1] for path in paths]

    assert list(map(int, limits)) == [signatures.MAX_NODES] * 4


@pytest.mark.parametrize(
    ("language", "body", "kind", "verdict"),
    [
        ("python", "return [1]", "ListNode", "wrong_answer"),
        ("javascript", "return [1]", "ListNode", "wrong_answer"),
        ("python", "return len(5)", "int[]", "runtime_error"),
        ("python", "exit(0)", "int[]", "runtime_error"),
        ("java", "return null", "int[]", "wrong_answer"),
    ],
)
def test_what_is_no_answer_does_not_pass(installed, language, body, kind, verdict):
    name = typed.type_name(language, kind)

    result = call(language, typed.function(language, [name], name, body), [kind], kind, [[1]], [1])

    assert result.verdict == verdict, result


def test_bytes_that_are_no_text_are_a_wrong_answer():
    source = "func f(text string) string { return text[:1] }"

    result = call("go", source, ["string"], "string", ["é"], "\ufffd", "f")

    assert result.verdict == "wrong_answer"
    assert result.tests[0].message == "returned text that is not UTF-8"


def test_cpp_calls_the_overload_with_the_signatures_own_types():
    source = "int f(long long) { return 1; }\nint f(int) { return 2; }"

    assert call("cpp", source, ["int"], "int", [0], 2, "f").verdict == "accepted"


def test_a_float_has_the_checkers_tolerance():
    asked = ("python", "def f(x): return x + 1e-7", ["float"], "float", [1], 1, "f")

    assert call(*asked).verdict == "wrong_answer"
    assert call(*asked, checker={"type": "float", "absolute": 1e-5}).verdict == "accepted"


def test_a_stored_problem_keeps_its_signature(server):
    problem, source = typed.problem("void"), typed.solution("python", "void")
    own = {"call": "pickFirst", "args": [5, [0, 0]]}
    with nsjudge.Client(server.url) as client:
        client.put_problem("typed", problem)

        whole = client.judge(language="python", source=source, problem="typed")
        tried = client.judge(language="python", source=source, problem="typed", tests=[own])
        with pytest.raises(nsjudge.InvalidInput, match=r"tests\[0\]\.args\[1\]: must be an array"):
            client.judge(
                language="python", source=source, problem="typed", tests=[own | {"args": [5, 0]}]
            )

    assert whole.verdict == "accepted"
    assert (tried.verdict, tried.tests[0].returned) == ("completed", [5, 0])
