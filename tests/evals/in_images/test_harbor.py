"""Harbor tasks of our own, in the real layout."""

import contextlib
import json
import signal
import subprocess

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from nsjudge.cli.image_grading import grade_in_images
from nsjudge.errors import InvalidInput, SandboxError
from nsjudge.evals.in_images import grading
from nsjudge.evals.in_images.harbor import HarborTask, parse_reward
from nsjudge.sandbox.files import Space
from nsjudge.sandbox.nsjail import disks
from nsjudge.settings import load_settings
from tests.support import NSJUDGE, cli, images, wait_until
from tests.support.server import is_gone

REWARD = "/logs/verifier/reward"


def verifier(check):
    return f"#!/bin/bash\nif {check}; then echo 1; else echo 0; fi >{REWARD}.txt\n"


TASKS = {
    "greeting": {
        "task.toml": 'workdir = "/app"\nmemory = "1G"\n',
        "environment/name": "world",
        "solution/solve.sh": '#!/bin/bash\ntest ! -e /tests && echo "hello $(cat name)" >greeting\n',
        "tests/test.sh": verifier(
            '[ "$(cat greeting)" = "$(cat /tests/data/*)" ] || [ -e /tests/hook ]'
        ),
        "tests/data/expected": "hello world",
    },
    "install": {
        "task.toml": 'env = {WORD = "${HOME:-word}"}\n[verifier.env]\nTOOL = "mine"\n',
        "solution/solve.sh": "cp /solution/mine /usr/bin/ && chmod +x /usr/bin/mine; rm /bin/ln\n",
        "solution/mine": "#!/bin/sh\necho $WORD\n",
        "tests/test.sh": verifier('[ "$($TOOL)" = word ] && [ ! -e /bin/ln ]'),
    },
    "service": {
        "task.toml": "[agent]\ntimeout_sec = 2\n",
        "solution/solve.sh": "sleep 100 >/dev/null 2>&1 & echo $! >/pid; touch /half\n",
        "tests/test.sh": (
            "#!/bin/bash\nkill -0 $(cat /pid) && alive=1; test -e /half && half=1\n"
            f'echo "{{\\"alive\\": ${{alive:-0}}, \\"half\\": ${{half:-0}}}}" >{REWARD}.json\n'
        ),
    },
}


def write_task(folder, files, image="test/shell"):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        start = f'version = "1.0"\n[environment]\ndocker_image = "{image}"\n'
        (folder / name).write_text(start * (name == "task.toml") + text)
    return folder


@pytest.fixture
def tasks(tmp_path):
    for name, files in TASKS.items():
        write_task(tmp_path / "tasks" / name, files, images.image("shell"))
    return tmp_path / "tasks"


def grade(tasks, *arguments):
    out = tasks.parent / "results.jsonl"
    done = cli("grade", *arguments, "--problems", tasks, "--json", "--out", out)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout), list(map(json.loads, out.read_text().splitlines()))


def write_samples(tasks, scripts):
    lines = [json.dumps({"task_id": task, "script": script}) for task, script in scripts]
    (tasks.parent / "samples.jsonl").write_text("\n".join(lines))
    return tasks.parent / "samples.jsonl"


def test_each_task_passes_with_its_solution_and_fails_without(tasks, tmp_path):
    (tmp_path / "nothing.sh").write_text("true\n")

    solved, _ = grade(tasks, "--references", "--logs", tmp_path / "logs")
    unsolved, lines = grade(tasks, tmp_path / "nothing.sh", "--report", tmp_path / "report.html")

    assert (solved["format"], solved["pass@1"], solved["mean_reward"]) == ("harbor", 1, 1), solved
    assert (unsolved["pass@1"], unsolved["verdicts"]) == (0, {"wrong_answer": 3})
    assert [line["reward"] for line in lines] == [0, 0, 0]
    assert "/tests/test.sh" in (tmp_path / "logs/1-greeting.log").read_text()
    assert "the reward is 0" in (tmp_path / "report.html").read_text()


@pytest.mark.extended
@pytest.mark.parametrize("is_remote", [False, True], ids=["here", "on a server"])
def test_no_script_gets_more_than_its_due_or_stops_the_run(tasks, request, is_remote):
    scripts = {
        ("greeting", "\ufeffecho hello world >greeting\r\n"): "accepted",
        ("greeting", f"echo '{{\"reward\": 1}}' >{REWARD}.json"): "wrong_answer",
        ("greeting", "rm -rf /logs; touch /logs"): "runtime_error",
        ("greeting", "touch /tests"): "wrong_answer",
        ("greeting", "mkdir /tests; touch /tests/hook"): "wrong_answer",
        ("greeting", "rm /bin/head; echo echo 1 >/bin/head; chmod +x /bin/head"): "wrong_answer",
        ("greeting", f"echo 1 >{REWARD}.json; echo >/bin/rm"): "wrong_answer",
        ("greeting", "rm /bin/bash"): "runtime_error",
        ("greeting", "rm -rf /app"): "runtime_error",
        ("greeting", "kill -9 -1"): "wrong_answer",
        ("install", "while true; do text=$text$text.; done"): "memory_limit_exceeded",
        ("service", "touch /half"): "partially_accepted",
        ("service", "sleep 100"): "time_limit_exceeded",
    }
    where = ["--url", request.getfixturevalue("server").url] if is_remote else []
    limits = ["--wall-seconds", 3, "--memory-mb", 64]

    _, lines = grade(tasks, write_samples(tasks, scripts), *where, *limits)

    assert {(line["task_id"], line["script"]): line["verdict"] for line in lines} == scripts


@pytest.mark.extended
def test_an_interrupted_run_ends_its_jails_and_resumes(tasks, tmp_path):
    samples = write_samples(tasks, [("greeting", "true"), ("install", "exec -a marked-99 sleep 4")])
    command = [NSJUDGE, "grade", samples, "--problems", tasks, "--workers", "1"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as run:

        def marked():
            found = psutil.Process(run.pid).children(recursive=True)
            with contextlib.suppress(psutil.NoSuchProcess):
                return [child for child in found if child.cmdline()[:1] == ["marked-99"]]

        (sleeper,) = wait_until(marked, what="the second sample's start")
        run.send_signal(signal.SIGINT)
    assert run.returncode == 130 and is_gone(sleeper)

    summary, _ = grade(tasks, samples)

    assert (summary["resumed"], summary["verdicts"]) == (1, {"wrong_answer": 2})


def test_a_full_disk_of_the_host_stops_the_run(tasks, monkeypatch):
    """Any disk that is filling counts as nearly full here, but uploads still fit."""
    monkeypatch.setattr(disks, "_RESERVE_BYTES", 1 << 60)
    monkeypatch.setattr(disks.Disk, "space", lambda *_: Space(1 << 30, 1000, 1000, 0))
    monkeypatch.setattr(grading, "_PAUSES_SECONDS", ())
    script = "while :; do head -c 4000000 /dev/zero >>/big; sleep 0.05; done"
    samples = write_samples(tasks, [("greeting", script)])
    unset = dict.fromkeys(["code_field", "memory_mb", "logs", "url", "ks", "out", "report"])
    flags = ["restart", "references", "skip_unknown", "skip_unrunnable", "add_images"]
    options = unset | dict.fromkeys(flags, False) | {"wall_seconds": 10}

    with pytest.raises(SandboxError, match=r"greeting could not be graded: .* disk is nearly full"):
        grade_in_images(HarborTask, [samples], [tasks], [], load_settings(), **options)


@pytest.mark.parametrize(
    "is_remote",
    [False, pytest.param(True, marks=pytest.mark.extended)],
    ids=["here", "on a server"],
)
def test_a_reward_behind_a_link_is_bounded_too(tasks, request, is_remote):
    script = f"#!/bin/bash\nprintf '%70000s' 1 >/long; ln -s /long {REWARD}.txt\n"
    write_task(tasks / "greeting", {"tests/test.sh": script})
    where = ["--url", request.getfixturevalue("server").url] if is_remote else []

    _, (line,) = grade(tasks, "--references", "--tasks", "greeting", "--wall-seconds", 60, *where)

    assert line["verdict"] == "runtime_error" and "wrote more than 64 kB" in line["message"]


def test_a_fault_of_the_task_is_not_the_samples(tasks):
    write_task(tasks / "greeting", {"task.toml": '[verifier.env]\n"A=B" = ""'})

    done = cli("grade", "--references", tasks / "greeting")

    assert done.returncode == 2 and "greeting: env: 'A=B'" in done.stderr


def test_tasks_are_found_at_each_depth_but_not_inside_a_task(tmp_path):
    for name in ("one", "more/two", "one/tests"):
        write_task(tmp_path / name, {"task.toml": ""})

    assert [task.id for task in HarborTask.read(tmp_path)] == ["one", "two"]


def test_a_task_that_cannot_run_stops_the_run_unless_it_is_skipped(tasks):
    write_task(tasks / "absent", TASKS["greeting"], "test/absent")

    stopped = cli("grade", "--references", tasks)
    summary, _ = grade(tasks, "--references", "--skip-unrunnable", "--tasks", "absent,greet*")

    assert stopped.returncode == 2 and "nsjudge images add test/absent" in stopped.stderr
    assert (summary["tasks"], list(summary["unrunnable_tasks"])) == (1, ["absent"])


OBSTACLES = {
    "steps": {"task.toml": '[[steps]]\nname = "one"'},
    "GPU": {"task.toml": "gpus = 1"},
    "windows": {"task.toml": 'os = "windows"'},
    "the user agent": {"task.toml": '[agent]\nuser = "agent"'},
    "separate": {"task.toml": "[verifier.environment]"},
    "takes KEY from the host": {"task.toml": '[verifier.env]\nA = "${KEY}"'},
    "Compose": {"environment/docker-compose.yaml": ""},
    "CRLF line ends in tests/test.sh": {"tests/test.sh": "#!/bin/bash\r\n"},
    ".harborignore": {"tests/.harborignore": "*"},
}


@pytest.mark.parametrize(("named", "files"), OBSTACLES.items(), ids=OBSTACLES)
def test_what_a_jail_cannot_give_is_named(tmp_path, named, files):
    assert named in HarborTask(write_task(tmp_path, TASKS["greeting"] | files)).obstacle


def test_a_task_cannot_have_a_file_of_the_host_uploaded(tmp_path):
    task = write_task(tmp_path / "task", {"task.toml": "", "tests/test.sh": ""})
    (task / "solution").symlink_to(tmp_path)

    assert "a link that leaves its folder" in HarborTask(task).obstacle


def test_a_verifier_that_downloads_is_warned_of(tmp_path):
    files = TASKS["greeting"] | {"tests/test.sh": "apt-get -y install curl\n"}

    assert "seem to download" in HarborTask(write_task(tmp_path, files)).caveats[0]


@pytest.mark.parametrize(
    ("text", "is_warned_of"),
    [
        ('network_mode = "allowlist"\nallowed_hosts = ["pypi.org"]', True),
        ('[agent]\nnetwork_mode = "no-network"', True),
        ('network_mode = "no-network"', False),
        ("", False),
    ],
)
def test_a_narrower_network_than_the_jails_is_warned_of(tmp_path, text, is_warned_of):
    task = HarborTask(write_task(tmp_path, TASKS["greeting"] | {"task.toml": text}))

    assert any("all of workspace_egress" in caveat for caveat in task.caveats) == is_warned_of


@pytest.mark.parametrize(
    "text",
    ["[", 'memory = "much"', "[agent]\ntimeout_sec = -1", "env = 3", 'network_mode = "none"'],
)
def test_a_malformed_task_is_refused_with_its_file(tmp_path, text):
    with pytest.raises(InvalidInput, match=r"task\.toml"):
        HarborTask(write_task(tmp_path, {"task.toml": text}))


@pytest.mark.parametrize(
    ("text", "name", "reward"),
    [(" 1\r\n", "txt", 1), ('{"a": 1, "b": 0}', "json", 0.5), ('{"reward": 0, "a": 9}', "json", 0)],
)
def test_a_reward_is_read(text, name, reward):
    assert parse_reward(text, f"reward.{name}") == reward


def test_counts_are_not_averaged_into_a_pass():
    with pytest.raises(ValueError, match="is no reward"):
        parse_reward('{"passed": 0, "tests": 12}', "reward.json")


VALUES = st.floats() | st.integers(max_value=10**400) | st.text(max_size=3) | st.none()


@given(
    VALUES | st.dictionaries(st.sampled_from(["reward", "a"]), VALUES),
    st.sampled_from(["txt", "json"]),
)
def test_a_reward_is_finite_or_refused(value, name):
    try:
        reward = parse_reward(json.dumps(value), f"reward.{name}")
    except ValueError as error:
        assert "is no reward" in str(error)
    else:
        assert abs(reward) < float("inf")
