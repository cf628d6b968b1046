"""POST /v1/problems/{name}/hacks, on a real server."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from nsjudge import Client, InvalidInput
from tests.problems.packages import MODERN, RIGHT, kattis, wrong_on, zipped
from tests.support.server import Server

pytestmark = pytest.mark.extended

# This comment makes blobs of the programs.
PADDING = "\n#" + "-" * 100_000
# It takes too much memory on 50, and crashes on 60.
MODEL = "n = int(input())\nassert n != 60, 'secret'\nheld = b'x' * (n == 50) * (200 << 20)\nprint(2 * n)"
PACKAGE = kattis(MODERN + "limits: {time_limit: 5, memory: 100}") | {
    "input_validators/v.py": "exit(42 if int(input()) < 100 else 'n is over 99')" + PADDING,
    "submissions/accepted/a.py": MODEL + PADDING,
}
PROGRAMS = {
    "input_validators": [{"language": "python", "source": "int(input())"}],
    "model_solution": {"language": "python", "source": RIGHT},
}


@pytest.fixture(scope="module")
def clients(tmp_path_factory):
    """An admin and a contestant, on a server that has the package as `double`."""
    with Server(workers=2) as server:
        keys = server.create_key("jury", "--role", "admin"), server.create_key("site")
        with Client(server.url, keys[0]) as admin, Client(server.url, keys[1]) as user:
            path = zipped(tmp_path_factory.mktemp("hacks") / "double.zip", PACKAGE)
            admin.put_problem("double", path)
            yield admin, user, path


def target(client, problem="double"):
    return client.judge(language="python", source=wrong_on(7, 8, 9) + PADDING, problem=problem)


def test_outcomes_show_a_contestant_nothing_of_the_jurys(clients):
    admin, user, _ = clients
    submission = target(user)

    hacks = [user.hack("double", submission, f"{n}\n") for n in (7, 6, 100, 50, 60)]

    assert [(each.outcome, each.test and each.test.verdict) for each in hacks] == [
        ("successful", "wrong_answer"),
        ("unsuccessful", "accepted"),
        ("invalid_input", None),
        ("judge_error", None),
        ("judge_error", None),
    ]
    assert hacks[2].message == "n is over 99"
    assert ("secret" in repr(hacks), hacks[0].test.stdout, hacks[0].test.message) == (
        False,
        None,
        None,
    )
    assert not {"input_validators", "model_solution"} & set(user.problem("double").definition)
    assert [each.id for each in admin.submissions()] == [submission.id]
    assert "secret" in admin.hack("double", submission, "60\n").message
    seen = admin.hack("double", submission, "7" + " " * 100_000, include_hidden=True)
    assert seen.test.difference.expected == "14"


def test_successful_hacks_are_added_once_each_and_their_loss_is_announced(clients):
    admin, user, path = clients
    admin.put_problem("growing", path, cpu_seconds=6)
    submission = target(user, "growing")
    assert submission.verdict == "accepted"

    with ThreadPoolExecutor() as threads:
        hacks = list(threads.map(lambda n: admin.hack("growing", submission, n, add=True), "6788"))

    assert sorted({each.added_test or "" for each in hacks}) == ["", "hacks/1", "hacks/2"]
    info = admin.problem("growing")
    assert (info.version, info.tests_total, info.overrides.cpu_seconds) == (3, 5, 6)
    assert target(user, "growing").verdict == "wrong_answer"
    assert user.judge(language="python", source=RIGHT, problem="growing").score == 1
    assert "the 2 tests that hacks added" in " ".join(admin.put_problem("growing", path).warnings)


def test_an_added_test_joins_the_groups_that_are_named(clients):
    admin, user, _ = clients
    tests = [{"stdin": "1", "expected": "2", "groups": [name]} for name in ("1", "2")]
    groups = [{"name": name, "scoring": "all", "points": 50} for name in ("1", "2")]
    admin.put_problem("subtasks", {"tests": tests, "groups": groups, **PROGRAMS})
    submission = target(user, "subtasks")

    for named, cause in (([], "groups: is required"), (["3"], "no test of the problem is in 3")):
        with pytest.raises(InvalidInput, match=cause):
            admin.hack("subtasks", submission, "7", add=True, groups=named)
    admin.hack("subtasks", submission, "7", add=True, groups=["1"])

    assert [group.score for group in target(user, "subtasks").groups] == [0, 50]


def test_refusals(clients):
    admin, user, _ = clients
    admin.put_problem("bare", {"tests": [{"stdin": "1", "expected": "2"}]})
    bare, theirs = target(user, "bare"), target(admin)
    broken = user.judge(language="python", source="def", problem="double")
    blob = admin.put_blob(b"7")

    for arguments, options, code in (
        (("bare", bare, "7"), {}, "not_hackable"),
        (("double", broken, "7"), {}, "not_hackable"),
        (("double", bare, "7"), {}, "invalid_request"),
        (("double", theirs, "7"), {}, "not_found"),
        (("absent", bare, "7"), {}, "unknown_problem"),
        (("double", broken, blob), {}, "unknown_blob"),
        (("double", broken, "7"), {"add": True}, "forbidden"),
        (("double", broken, "7"), {"include_hidden": True}, "forbidden"),
    ):
        with pytest.raises(InvalidInput) as caught:
            user.hack(*arguments, **options)
        assert caught.value.code == code, (arguments, options)
