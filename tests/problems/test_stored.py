"""Reading, changing and storing problems on a real server."""

import uuid

import pytest

import nsjudge
from nsjudge import Checker, InvalidInput
from nsjudge.errors import Conflict
from nsjudge.settings import load_settings
from nsjudge.store import Store
from tests.problems.packages import RIGHT, kattis, write, wrong_on, zipped
from tests.problems.test_polygon import polygon
from tests.support import cli
from tests.support.server import Server

SAMPLE = {"name": "sample", "stdin": "1", "expected": "2"}
SECRET = {"name": "large", "stdin": "21" + "\n" * 2000, "expected": "42", "hidden": True}
DOUBLE = {"tests": [SAMPLE, SECRET], "limits": {"cpu_seconds": 3, "memory_mb": 100}}
BROKEN = {"type": "program", "language": "c", "source": "int main() { return 42 }"}
ACCEPTING = {"type": "program", "language": "python", "files": {"a.py": ""}, "entry": "a.py"}


@pytest.fixture
def name():
    return f"problem-{uuid.uuid4()}"


def verdict(client, name, source):
    return client.judge(language="python", source=source, problem=name).verdict


@pytest.mark.parametrize(
    "problem",
    [
        DOUBLE,
        {"tests": [SAMPLE], "files": {"library.py": ""}},
        {"tests": [SAMPLE], "language_files": {"python": {"library.py": ""}}},
        {"tests": [{"call": "f", "returns": 1, "hidden": True}]},
    ],
)
def test_what_was_read_without_its_hidden_parts_cannot_be_stored(server, name, problem):
    server.client.put_problem(name, problem)
    reply = server.http.put(f"/v1/problems/{name}", json=server.client.problem(name).definition)
    assert (reply.status_code, reply.json()["error"]["code"]) == (400, "redacted_problem")
    assert server.client.problem(name).version == 1


def test_nor_can_its_tests_alone_but_the_whole_can(server, name):
    client = server.client
    client.put_problem(name, DOUBLE)
    with pytest.raises(InvalidInput, match=r"tests\[1\]: is hidden and has no data"):
        client.put_problem(name, {"tests": client.problem(name).definition["tests"]})

    client.put_problem(name, client.problem(name, include_hidden=True).definition)

    assert verdict(client, name, wrong_on(21)) == "wrong_answer"


def test_patch_changes_what_it_names_and_keeps_the_rest(server, name):
    client = server.client
    client.put_problem(
        name, DOUBLE | {"title": "Double", "checker": {"type": "float", "absolute": 50}}
    )
    before = client.problem(name, include_hidden=True).definition

    info = client.patch_problem(
        name, limits={"cpu_seconds": 5}, checker={"type": "lines"}, title=None
    )

    assert (info.version, info.tests_total, info.title) == (2, 2, None)
    assert client.problem(name, include_hidden=True).definition == {
        "tests": before["tests"],
        "limits": before["limits"] | {"cpu_seconds": 5},
        "checker": {"type": "lines"},
    }
    assert client.problem(name, 1, include_hidden=True).definition == before
    assert [verdict(client, name, s) for s in (RIGHT, wrong_on(21))] == ["accepted", "wrong_answer"]


def test_a_change_to_an_outdated_version_is_not_stored(server, name):
    problems = Store(
        load_settings(data_dir=str(server.data_dir), redis_url=server.redis_url)
    ).problems
    for _ in range(2):
        server.client.put_problem(name, DOUBLE)
    with pytest.raises(Conflict):
        problems.put(name, nsjudge.Problem(tests=[nsjudge.Test()]), [], after=1)
    assert server.client.problem(name).version == 2


def test_patch_replaces_a_checkers_program(server, name):
    client = server.client
    client.put_problem(name, DOUBLE | {"checker": ACCEPTING})
    client.patch_problem(name, checker={"source": b"exit(1)"})
    assert verdict(client, name, RIGHT) == "wrong_answer"
    client.patch_problem(name, checker=Checker())
    assert verdict(client, name, RIGHT) == "accepted"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"tests": []}, "PATCH keeps the tests"),
        ({"limit": None}, "did you mean limits"),
        ({"limits": {"cpu": 1}}, "limits.cpu: unknown field"),
        ({"limits": {"memory_mb": 10**9}}, "max_memory_mb"),
        ({"files": {"a": {"blob": "0" * 64}}}, "there is no blob"),
        ({"checker": BROKEN}, "did not compile"),
    ],
)
def test_a_faulty_patch_changes_nothing(server, name, changes, cause):
    with pytest.raises(InvalidInput, match="there is no problem"):
        server.client.patch_problem(name, changes)
    server.client.put_problem(name, DOUBLE)
    with pytest.raises(InvalidInput, match=cause):
        server.client.patch_problem(name, changes)
    assert server.client.problem(name).version == 1


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ({"interactor": BROKEN}, "(?s)interactor: did not compile.*expected"),
        ({"scoring": {"name": "all", "grader": BROKEN}}, "(?s)grader: did not compile.*expected"),
        (
            {"checker": ACCEPTING | {"protocol": "kattis", "files": {"a.py": "if"}}},
            "(?s)checker: did not compile.*SyntaxError",
        ),
    ],
)
def test_a_program_that_does_not_compile_is_refused(server, name, rules, cause):
    before = [result.id for result in server.client.submissions()]
    with pytest.raises(InvalidInput, match=cause):
        server.client.put_problem(name, DOUBLE | rules)
    assert {result.id for result in server.client.submissions()} <= set(before)


def test_a_package_with_a_broken_checker_is_refused_at_import(server, tmp_path, name):
    write(tmp_path, kattis() | {"output_validator/v.c": BROKEN["source"]})
    done = cli("problem", "import", tmp_path, "--name", name, "--url", server.url)
    assert (done.returncode, "v.c:1:" in done.stderr) == (2, True), done.stderr
    assert name not in [info.name for info in server.client.problems()]


def test_a_checker_finds_the_packages_header_in_angle_brackets(server, tmp_path, name):
    assets = '<checker><source path="files/check.cpp" type="cpp.g++17"/></checker>'
    files = polygon(assets=assets) | {
        "files/check.cpp": "#include <testlib.h>\nint main() { return OK; }",
        "files/testlib.h": "const int OK = 0;",
    }
    assert server.client.put_problem(name, zipped(tmp_path / "p.zip", files)).warnings[1:] == []
    assert verdict(server.client, name, "print(2)") == "accepted"


@pytest.mark.extended
def test_without_a_worker_it_is_stored_with_a_warning_that_only_admins_see():
    with Server(workers=0) as server:
        root = nsjudge.Client(server.url, server.create_key("root", "--role", "admin"))
        ann = nsjudge.Client(server.url, server.create_key("ann"))
        (warning,) = root.put_problem("a", DOUBLE | {"checker": BROKEN}).warnings
        assert "the checker has not been compiled" in warning
        assert [client.problems()[0].warnings for client in (root, ann)] == [[warning], []]
        with pytest.raises(InvalidInput, match="admin"):
            ann.patch_problem("a", title="Mine")


@pytest.mark.extended
def test_a_default_that_is_asked_for_above_its_ceiling_is_refused():
    with Server(workers=0, max_memory_mb=128) as server:
        server.client.put_problem("a", DOUBLE)
        with pytest.raises(InvalidInput, match="max_memory_mb"):
            server.client.patch_problem("a", limits={"memory_mb": 256}, groups=None)
        reply = server.http.put("/v1/problems/a", json=DOUBLE | {"limits": {"memory_mb": 256}})
        assert reply.json()["error"]["code"] == "limit_too_large"


def all_that_is_shown(server, name):
    result = server.client.judge(language="python", source=wrong_on(77, 918273645), problem=name)
    paths = [f"submissions/{result.id}", f"submissions/{result.id}/events", f"problems/{name}"]
    paths += [f"submissions?problem={name}", f"submissions?problem={name}&tests=false"]
    return result, "".join(server.http.get(f"/v1/{path}").text for path in paths)


def test_a_name_that_holds_the_input_is_shown_nowhere(server, tmp_path, name):
    secret = "secret/overflow_918273645"
    files = kattis() | {f"data/{secret}.in": "918273645\n", f"data/{secret}.ans": "1\n"}
    server.client.put_problem(name, zipped(tmp_path / "p.zip", files))

    result, shown = all_that_is_shown(server, name)

    assert "918273645" not in shown
    assert [test.name for test in result.tests] == ["sample/1", "secret/2", "secret/3", "4"]
    assert (result.failed_test, result.message) == ("4", "test 4: wrong answer")
    whole = server.client.get(result, include_hidden=True)
    assert (whole.failed_test, whole.tests[3].name, whole.tests[3].shown_as) == (
        secret,
        secret,
        "4",
    )


def test_also_where_the_input_came_as_a_blob(server, name):
    test = SECRET | {"name": "n_918273645", "stdin": server.client.put_blob(b"918273645")}
    server.client.put_problem(name, {"tests": [test]})
    assert "918273645" not in all_that_is_shown(server, name)[1]


def test_hide_test_names_hides_every_hidden_one(server, name):
    server.client.put_problem(name, {"tests": [SAMPLE, SECRET | {"name": "tricky", "stdin": "77"}]})
    server.client.patch_problem(name, hide_test_names=True)

    result, shown = all_that_is_shown(server, name)

    assert ("tricky" in shown, [test.name for test in result.tests]) == (False, ["sample", "2"])
    assert "tricky" in str(server.client.problem(name, include_hidden=True))
