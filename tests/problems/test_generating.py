"""Packages whose tests are made by their own programs, and whose inputs are validated."""

import hashlib
import json

import pytest

from nsjudge import Blob, InvalidInput, Limits, Problem, Submission, Test
from nsjudge.cli.jury import on_this_machine
from nsjudge.local import shared_judge
from nsjudge.problems import Package, Solution, finished_problem
from nsjudge.problems.package import Generation
from nsjudge.settings import load_settings
from tests.problems.packages import RIGHT, kattis, opened, refusal, verified, write, wrong_on
from tests.problems.test_polygon import OWN_CHECKER, polygon
from tests.support import cli, install, judge

# A number, and after it as many spaces as are asked for.
GENERATOR = "import sys\nprint(sys.argv[1] + ' ' * int(sys.argv[2]))"
MANY = "for n in (3, 4): open(str(n), 'w').write(f'{n}0\\n')"
VALIDATOR = """import sys
most = 5 if sys.argv[1:] == ["--testset", "tests", "--group", "small"] else 99
sys.exit(0 if int(input()) <= most else f"over {most}")
"""
LARGE = b"7" + b" " * (20 << 20) + b"\n"


def python(path):
    return f'<source path="{path}" type="python.3"/>'


def standard(second='gen "7" 2000', group="", main=RIGHT):
    """A Polygon package with only its first input."""
    tests = f'<test sample="true"/><test cmd=\'{second}\' group="{group}"/>'
    tests += '<test cmd="many" from-file="3"/><test cmd="many" from-file="4"/>'
    assets = f"""{OWN_CHECKER}<validators><validator>{python("files/val.py")}</validator></validators>
      <solutions><solution tag="main">{python("solutions/main.py")}</solution></solutions>"""
    files = {n: text for n, text in polygon(tests, assets=assets).items() if "tests/" not in n}
    programs = "".join(
        f"<executable>{python(f'files/{n}.py')}</executable>" for n in ("gen", "many")
    )
    files["problem.xml"] = files["problem.xml"].replace(
        "</files>", f"<executables>{programs}</executables></files>"
    )
    sources = {"files/gen.py": GENERATOR, "files/many.py": MANY, "files/val.py": VALIDATOR}
    return files | sources | {"tests/01": "1\n", "solutions/main.py": main}


def finished(package):
    return finished_problem(package, on_this_machine(shared_judge()))


def built(folder, files, **settings):
    with opened(write(folder, files), **settings) as package:
        return finished(package)


def test_a_standard_polygon_package_is_built_with_large_output_as_a_blob(tmp_path):
    problem = built(tmp_path, standard(f"gen 7 {20 << 20}"))

    large = Blob(hashlib.sha256(LARGE).hexdigest())
    assert [test.stdin for test in problem.tests[1:]] == [large, b"30\n", b"40\n"]
    assert [test.expected for test in problem.tests] == [b"2\n", b"14\n", b"60\n", b"80\n"]
    assert judge("python", wrong_on(7), problem=problem).failed_test == "2"


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (standard("gen 7 many"), "the generator `gen 7 many`: runtime_error.*ValueError"),
        (standard() | {"files/gen.py": "def"}, "gen: did not compile"),
        (standard(main="assert int(input()) != 30"), "main.py: made no answer for test 3: runtime"),
        (standard(f"gen 7 {2 << 20}"), "more than 1 MB .max_package_mb"),
    ],
)
def test_a_program_that_fails_is_named_with_its_test(tmp_path, files, cause):
    with pytest.raises(InvalidInput, match=cause):
        built(tmp_path, files, max_package_mb=1)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (standard("other 1"), "tests/02: its generator other is not among the executables"),
        (standard('gen "7'), "tests/02: its command cannot be read"),
        (standard() | {"solutions/main.py": None}, "main.py cannot be run: it is not in the"),
    ],
)
def test_a_package_that_cannot_be_built_is_refused(tmp_path, files, cause):
    assert cause in refusal(write(tmp_path, files))


def test_an_empty_input_is_pointed_out(tmp_path):
    write(tmp_path, standard(main="print(1)") | {"files/gen.py": ""})
    with opened(tmp_path) as package:
        finished(package)
    assert package.warnings == ["test 2 is empty, since `gen 7 2000` wrote nothing"]


def package_of(problem, generator, model=None, **how):
    generator = Submission(language="python", source=generator)
    return Package(
        format="test",
        problem=problem,
        generations={"a": Generation(name="gen", generator=generator, **how)},
        unanswered=["a"] if model else [],
        solutions=[Solution(name="m", expected="", submission=model)],
        model_solution="m",
        settings=load_settings(),
    )


def test_an_answer_may_come_on_stderr_and_an_input_between_a_header_and_a_footer():
    generator = "import sys\nprint(input())\nsys.stderr.write('9' * 100_000)"
    how = {"stdin": "5", "answers_on_stderr": True, "header": b"<\n", "footer": b">\n"}

    (test,) = finished(package_of(Problem(tests=[Test(name="a")]), generator, **how)).tests

    assert test.stdin == b"<\n5\n>\n"
    assert test.expected == Blob(hashlib.sha256(b"9" * 100_000).hexdigest())


def test_answers_are_made_with_the_problems_files_and_get_room_in_its_output_limit():
    problem = Problem(
        tests=[Test(name="a")],
        input_file="in",
        output_file="out",
        files={"grader.py": "def twice(text): return text * (1 << 20)"},
        limits=Limits(output_mb=1),
        languages=["c"],
    )
    source = "import grader\nopen('out', 'w').write(grader.twice(open('in').read()))"
    model = Submission(language="python", source=source)

    problem = finished(package_of(problem, "print(1)", model))

    assert problem.tests[0].expected == Blob(hashlib.sha256(b"1\n" * (1 << 20)).hexdigest())
    assert problem.limits.output_mb == 5


def test_the_answer_of_an_interactive_problem_is_what_the_interactor_writes(tmp_path):
    interactor = "import sys\nprint(open(sys.argv[1]).read(), flush=True)\n"
    interactor += "open(sys.argv[2], 'w').write(input() + '0')"
    files = standard() | {"files/talk.py": interactor}
    files["problem.xml"] = files["problem.xml"].replace(
        "<assets>", f"<assets><interactor>{python('files/talk.py')}</interactor>"
    )

    problem = built(tmp_path, files)

    assert [test.expected for test in problem.tests] == [b"20", b"140", b"600", b"800"]


def test_verify_gives_polygons_validator_each_tests_group(tmp_path):
    assert verified(write(tmp_path / "any", standard())).ok
    report = verified(write(tmp_path / "small", standard(group="small")))
    assert (report.ok, report.validators[0].invalid) == (False, {"2": "over 5"})
    assert report.solutions[0].status == "ok"


KATTIS = kattis() | {
    "submissions/accepted/a.py": RIGHT,
    "input_validators/range.py": "import sys\nassert int(input()) <= int([9, *sys.argv[1:]][-1])\nexit(42)",
}


@pytest.mark.parametrize(
    ("files", "invalid"),
    [
        ({}, []),
        ({"data/secret/test_group.yaml": "input_validator_args: ['2']"}, ["secret/3"]),
        ({"data/secret/2.yaml": "input_validator_args: {range: ['1']}"}, ["secret/2"]),
        ({"data/secret/2.yaml": "input_validator_args: {other: ['1']}"}, []),
        ({"data/testdata.yaml": "input_validator_flags: 1"}, ["secret/2", "secret/3"]),
        ({"data/testdata.yaml": "input_validator_flags: {name: range, flags: 2}"}, ["secret/3"]),
        ({"input_validators/range.py": "exit(0)"}, ["sample/1", "secret/2", "secret/3"]),
    ],
)
def test_verify_runs_kattis_validators_with_their_arguments(tmp_path, files, invalid):
    report = verified(write(tmp_path, KATTIS | files))
    (outcome,) = report.validators
    assert (report.ok, list(outcome.invalid), outcome.tests_checked) == (not invalid, invalid, 3)


def test_verify_names_validators_that_do_not_run(tmp_path):
    files = {"input_validators/broken.py": "def", "input_validators/format.viva": "<n>;"}

    done = cli("problem", "verify", write(tmp_path, KATTIS | files))

    assert (done.returncode, "a validator failed" in done.stdout) == (1, True)
    assert "input_validators/broken.py: did not compile" in done.stdout
    assert "input_validators/range.py accepts 3 of 3 inputs" in done.stdout
    assert "format.viva: cannot be run: there is no language VIVA" in done.stderr


@pytest.mark.extended
@pytest.mark.parametrize(("most", "invalid"), [(9, 0), (2, 1)])
def test_a_checktestdata_validator_is_run(tmp_path, most, invalid):
    install("python+checktestdata")
    files = {"input_validators/format.ctd": f"INT(1, {most}) NEWLINE"}

    report = verified(write(tmp_path, KATTIS | files))

    (outcome,) = [each for each in report.validators if each.validator.endswith(".ctd")]
    assert (len(outcome.invalid), outcome.tests_checked) == (invalid, 3)


def test_run_builds_a_package_once_until_it_changes(tmp_path):
    at_random = "import random\nprint(random.randrange(10**12), ' ' * 2000)"
    package = write(tmp_path / "package", standard() | {"files/gen.py": at_random})
    solution = write(tmp_path, {"a.py": RIGHT}) / "a.py"

    def second_output():
        result = json.loads(cli("run", solution, package, "--json").stdout)
        assert result["verdict"] == "accepted"
        return result["tests"][1]["stdout"]

    assert (first := second_output()) == second_output()
    write(package, {"files/gen.py": at_random + "\n"})
    assert second_output() != first


@pytest.mark.extended
def test_a_server_builds_at_import_and_lists_none_of_its_runs(server, tmp_path):
    write(tmp_path, standard(f"gen 7 {20 << 20}"))
    listed = [each.id for each in server.client.submissions()]

    done = cli("problem", "import", tmp_path, "--name", "built", "--url", server.url)

    assert done.returncode == 0, done.stderr
    assert [each.id for each in server.client.submissions()] == listed
    tests = server.client.problem("built", include_hidden=True).definition["tests"]
    assert tests[1]["stdin"] == {"blob": hashlib.sha256(LARGE).hexdigest()}
    assert server.client.judge(language="python", source=RIGHT, problem="built").score == 1
    assert cli("problem", "verify", tmp_path, "--url", server.url).returncode == 0
