"""A ceiling lowers the defaults above it, and refuses only what the caller asked for."""

import json

import pytest

import nsjudge
from tests.support import cli
from tests.support.server import Server, variables

CEILINGS = {
    "max_cpu_seconds": 1.5,
    "max_wall_seconds": 3.5,
    "max_memory_mb": 128,
    "max_output_mb": 8,
    "max_processes": 32,
}
APPLIED = {name.removeprefix("max_"): value for name, value in CEILINGS.items()}
GREEDY = "held = b'x' * (200 << 20)\n"
HELLO = {"language": "python", "source": "print(1)", "tests": [{"expected": "1", "groups": ["g"]}]}


@pytest.fixture(scope="module")
def low():
    with Server(languages=["python", "bash"], max_workspaces=0, **CEILINGS) as server:
        yield server


def post(server, body):
    return server.http.post("/v1/submissions?wait=60&include=hidden", json=body).json()


def with_referee(role, source="", **fields):
    if role == "grader":
        source += "print('AC 1')"
    program = {"type": "program", "language": "python", "source": source, **fields}
    if role == "grader":
        return HELLO | {"groups": [{"name": "g", "grader": program}]}
    return HELLO | {"groups": [{"name": "g"}], role: program}


@pytest.mark.extended
@pytest.mark.parametrize("limits", [None, {}, {"cpu_seconds": 1.5}, {"processes": 32}])
def test_a_program_gets_the_ceilings_in_place_of_higher_defaults(low, limits):
    body = {"language": "python", "source": GREEDY, "limits": limits}

    result, by_client = post(low, body), low.client.judge(body)
    (in_batch,) = low.client.batch_results(low.client.submit_batch([body]))

    assert (result["verdict"], result["limits"]) == ("memory_limit_exceeded", APPLIED)
    for each in (by_client, in_batch):
        assert (each.verdict, each.limits) == ("memory_limit_exceeded", nsjudge.Limits(**APPLIED))


@pytest.mark.parametrize("role", ["checker", "interactor", "grader"])
@pytest.mark.parametrize("limits", [None, {"cpu_seconds": 1.5}])
def test_a_referee_gets_the_ceilings_too(low, role, limits):
    assert low.client.judge(with_referee(role, limits=limits)).verdict == "accepted"

    result = post(low, with_referee(role, GREEDY, limits=limits))

    assert result["verdict"] == "judge_error"
    assert f"the {role}" in result["message"]
    assert "128 MB" in result["message"]


def test_a_stored_problem_may_have_partial_limits(low):
    problem = {"tests": [{"expected": ""}], "language_limits": {"python": {"cpu_seconds": 1.5}}}
    low.client.put_problem("partial", problem | {"limits": {"cpu_seconds": 1}})

    result = post(low, {"language": "python", "source": GREEDY, "problem": "partial"})

    assert (result["verdict"], result["limits"]) == ("memory_limit_exceeded", APPLIED)


@pytest.mark.parametrize("memory_mb", [129, 256])
def test_asking_for_more_is_refused_even_if_it_is_the_default(low, memory_mb):
    limits = {"memory_mb": memory_mb}
    bodies = {
        "limits": {"language": "python", "source": "", "limits": limits},
        "checker.limits": with_referee("checker", limits=limits),
        "groups[0].grader.limits": with_referee("grader", limits=limits),
    }

    batch = low.http.post("/v1/batches", json={"submissions": list(bodies.values())}).json()

    for (field, body), row in zip(
        bodies.items(), low.client.batch_results(batch["id"]), strict=True
    ):
        assert (
            list(post(low, body)["error"]["fields"]) == list(row.fields) == [f"{field}.memory_mb"]
        )


def test_a_record_whose_default_is_lowered_is_told_so(low):
    result = low.client.judge(language="bash", source="", limits=nsjudge.Limits(memory_mb=256))

    said = "limits.memory_mb is not used: max_memory_mb lowers the default of 256 to 128"
    assert said in result.warnings


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/judge0/submissions?wait=true", {"language_id": 46, "source_code": "echo hi"}),
        (
            "/piston/api/v2/execute",
            {"language": "bash", "version": "*", "files": [{"content": "echo hi"}]},
        ),
        ("/sandboxfusion/run_code", {"language": "bash", "code": "echo hi"}),
    ],
)
def test_other_protocols_defaults_are_not_refused(low, path, body):
    assert '"stdout":"hi\\n"' in low.http.post(path, json=body).text


@pytest.mark.extended
def test_the_command_holds_defaults_and_refuses_flags(tmp_path):
    (tmp_path / "a.py").write_text(GREEDY)

    def run(*flags):
        return json.loads(
            cli("run", tmp_path / "a.py", "--json", *flags, env=variables(CEILINGS)).stdout
        )

    result = run("--cpu-seconds", 1.5)

    assert (result["verdict"], result["limits"]) == ("memory_limit_exceeded", APPLIED)
    assert run("--memory-mb", 256)["error"]["code"] == "limit_too_large"
