"""nsjudge grade: its scores, its files, what it refuses, and how it comes through failures."""

import html.parser
import json
import os
import pty
import signal
import subprocess

import psutil
import pytest

from nsjudge import Result, Submission, Verdict
from nsjudge.errors import SandboxError
from nsjudge.evals import report
from nsjudge.evals.judges import complete, with_retries
from nsjudge.settings import load_settings
from tests.evals.examples import HUMANEVAL, RIGHT, WRONG, command, grade, refusal, write
from tests.evals.test_formats import EVALPLUS
from tests.support import NSJUDGE, cli, install, wait_until

MIXED = [RIGHT[0], WRONG[1], WRONG[0], WRONG[1], WRONG[0], WRONG[1], RIGHT[0], WRONG[1]]
MANY = [
    sample | {"n": n, "completion": f"    __import__('time').sleep(0.004)\n{sample['completion']}"}
    for n, sample in enumerate(MIXED * 40)
]


@pytest.fixture
def journals(tmp_path, monkeypatch):
    """The folder of a cache in which no other test has left a journal."""
    usual, own = load_settings().cache_path, tmp_path / "cache"
    own.mkdir()
    for name in ("prepared", "languages"):
        (own / name).symlink_to((usual / name).resolve())
    monkeypatch.setenv("NSJUDGE_CACHE_DIR", str(own))
    return own / "grading"


@pytest.mark.extended
def test_the_summary_and_the_lines(tmp_path):
    samples = [sample | {"n": n, "passed": "stale"} for n, sample in enumerate(MIXED)]

    summary, rows, said = grade(tmp_path, samples, HUMANEVAL, "--k", "1,2,5")

    assert [summary[f"pass@{k}"] for k in (1, 2, 5)] == [0.25, pytest.approx(5 / 12), None]
    assert "pass@5 needs 5 samples of each task, and HumanEval/0 has 4" in said
    assert summary["confidence_intervals"].keys() == {"pass@1", "pass@2"}
    assert summary["verdicts"] == {"wrong_answer": 6, "accepted": 2}
    assert summary["limits"].keys() == {"cpu_seconds", "memory_mb"}
    assert summary["versions"].keys() == {"nsjudge", "python"}
    assert [(row["n"], row["passed"]) for row in rows] == [(n, n in (0, 6)) for n in range(8)]
    assert rows[0] == samples[0] | {"result": "passed", "passed": True, "verdict": "accepted"}


def test_a_person_gets_a_table_and_a_progress_bar(tmp_path):
    arguments = [str(word) for word in command(tmp_path, MIXED) if word != "--json"]
    screen, terminal = pty.openpty()
    env = os.environ | {"TERM": "xterm"}

    done = subprocess.run([NSJUDGE, *arguments], stdout=subprocess.PIPE, stderr=terminal, env=env)

    assert done.returncode == 0
    assert b"pass@1  25.00%" in done.stdout
    assert b"8/8" in (shown := os.read(screen, 1 << 16))
    assert b"pass@1 " in shown


@pytest.mark.extended
def test_missing_and_unknown_tasks_are_reported(tmp_path):
    samples = [RIGHT[0], {"task_id": "HumanEval/7", "completion": ""}]

    assert "line 2: the problems have no task 'HumanEval/7'" in refusal(tmp_path, samples)
    summary, _, said = grade(tmp_path, samples, HUMANEVAL, "--skip-unknown")

    assert (summary["missing_tasks"], summary["unknown_tasks"]) == (
        ["HumanEval/1"],
        {"HumanEval/7": 1},
    )
    assert "the score is over 1 of 2 tasks; no samples for HumanEval/1" in said


@pytest.mark.extended
def test_references_that_fail_are_listed(tmp_path):
    problems = [HUMANEVAL[0], HUMANEVAL[1] | {"test": "def check(f): assert f([1]) == 2"}]

    assert grade(tmp_path, None, problems, "--references").summary["failing_references"] == [
        "HumanEval/1"
    ]


@pytest.mark.extended
def test_extraction_records_what_ran(tmp_path):
    replies = [
        "Sure:\n```python\ndef sum_of(numbers: List[int]):\n    return sum(numbers)\n```\nEnjoy.",
        "```python\nfrom __future__ import annotations\ndef sum_of(n: Later): return sum(n)",
        "return sum(numbers)",
        "    return sum(numbers)\n```",
        "I cannot help with that.",
    ]
    samples = [{"task_id": "HumanEval/0", "completion": reply} for reply in replies]

    rows = grade(tmp_path, samples, HUMANEVAL, "--extract").rows

    assert [row["passed"] for row in rows] == [True, True, True, True, False]
    assert rows[2]["program"] == HUMANEVAL[0]["prompt"] + "    return sum(numbers)"


@pytest.mark.extended
def test_no_input_is_overwritten(tmp_path):
    samples = write(tmp_path / "samples.jsonl", RIGHT)
    before = samples.read_text()

    assert "would be overwritten" in refusal(tmp_path, samples, HUMANEVAL, "--out", samples)
    assert "cannot be written" in refusal(
        tmp_path, samples, HUMANEVAL, "--report", tmp_path / "a/b"
    )
    assert "would be read as input" in refusal(tmp_path, tmp_path)
    assert samples.read_text() == before


@pytest.mark.extended
def test_a_missing_library_never_lowers_a_score_in_silence(tmp_path):
    bare = {"NSJUDGE_TOOLCHAINS_DIR": tmp_path / "none"}
    needs_numpy = [HUMANEVAL[0] | {"test": "import numpy\n" + HUMANEVAL[0]["test"]}]
    uses_numpy = [RIGHT[0] | {"completion": "    import numpy\n    return numpy.sum(numbers)"}]

    assert "nsjudge languages install python+numpy" in refusal(
        tmp_path, RIGHT[:1], needs_numpy, env=bare
    )
    warnings = grade(tmp_path, uses_numpy, HUMANEVAL[:1], env=bare).summary["warnings"]
    assert "1 sample will fail for want of a library" in warnings[0]


@pytest.mark.extended
def test_an_installed_library_is_used(tmp_path):
    install("python+numpy")
    uses_numpy = RIGHT[0] | {"completion": "    import numpy\n    return numpy.sum(numbers)"}

    assert grade(tmp_path, [uses_numpy, RIGHT[1]]).summary["pass@1"] == 1


def start(folder, journals):
    """A run of MANY that has judged some of them."""
    arguments = map(str, command(folder, MANY, HUMANEVAL, "--workers", 2))
    process = subprocess.Popen(
        [NSJUDGE, *arguments],
        stdout=subprocess.PIPE,
        start_new_session=True,
        # A shell's background job ignores Ctrl-C, and passes that on.
    )
    wait_until(lambda: any(path.stat().st_size for path in journals.glob("*")), what="an outcome")
    return process, psutil.Process(process.pid).children()


def assert_whole(rows):
    assert [(row["n"], row["passed"]) for row in rows] == [(n, n % 8 in (0, 6)) for n in range(320)]


@pytest.mark.extended
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_an_interrupted_run_resumes(tmp_path, journals, how):
    process, workers = start(tmp_path, journals)
    os.kill(process.pid, how) if how == signal.SIGKILL else os.killpg(process.pid, how)
    assert process.wait() != 0
    wait_until(lambda: not any(w.is_running() and w.status() != "zombie" for w in workers))
    (journal,) = journals.iterdir()
    with journal.open("ab") as file:
        file.write(b'[319,{"verdict":"acc')

    summary, rows, _ = grade(tmp_path, MANY)

    assert 0 < summary["resumed"] < len(MANY)
    assert_whole(rows)
    assert not journal.exists()


@pytest.mark.extended
def test_changed_samples_do_not_resume(tmp_path, journals):
    process, _ = start(tmp_path, journals)
    process.terminate()
    process.wait()
    (journal,) = journals.iterdir()

    assert grade(tmp_path, MANY[:3]).summary["resumed"] == 0
    assert list(journals.iterdir()) == [journal]


@pytest.mark.extended
def test_a_dead_worker_or_jail_fails_no_sample(tmp_path, journals):
    process, workers = start(tmp_path, journals)
    workers[0].kill()
    for jail in workers[1].children():
        jail.kill()

    summary = json.loads(process.communicate()[0])

    assert summary["verdicts"] == {"wrong_answer": 240, "accepted": 80}
    assert_whole(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))


def test_our_failure_is_retried_and_in_the_end_raised():
    def steps():
        return (yield Submission(language="python")).verdict

    def judging(*verdicts):
        results = (Result(language="python", verdict=verdict) for verdict in verdicts)
        return complete(with_retries(steps(), "sample 7", [0, 0]), lambda _: next(results))

    assert judging(Verdict.JUDGE_ERROR, None, Verdict.ACCEPTED) == "accepted"
    with pytest.raises(SandboxError, match="sample 7 could not be judged"):
        judging(*[Verdict.JUDGE_ERROR] * 3)


@pytest.mark.extended
def test_without_a_sandbox_there_is_no_score(tmp_path):
    done = cli(*command(tmp_path, RIGHT), env={"NSJUDGE_NSJAIL": "/bin/false"})

    assert done.returncode == 3, done.stderr
    assert "pass@1" not in done.stdout


@pytest.mark.extended
def test_a_server_gives_the_same_lines(tmp_path, server):
    plus = [
        {"task_id": "HumanEval/0", "completion": f"    return {x}"} for x in ("abs(x)", "x", "(")
    ]
    for samples, problems in ((MIXED, HUMANEVAL), (plus, EVALPLUS[:1])):
        there = grade(tmp_path, samples, problems, "--url", server.url)

        assert there.rows == grade(tmp_path, samples, problems).rows
        assert 0 < there.summary["pass@1"] < 1


@pytest.mark.extended
def test_a_servers_refusal_is_not_a_failed_sample(tmp_path, journals, server):
    done = cli(*command(tmp_path, RIGHT, HUMANEVAL, "--url", server.url, "--cpu-seconds", 999))

    assert done.returncode == 2
    assert "max_cpu_seconds" in done.stderr
    assert not list(journals.iterdir())


class Page(html.parser.HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, text):
        self.text += text


@pytest.mark.extended
def test_the_report_shows_failures_as_text(tmp_path):
    markup = "</pre></code><script>alert(1)</script><img src=x onerror='y'>"
    problems = [HUMANEVAL[0] | {"task_id": markup}, HUMANEVAL[1] | {"task_id": "<iframe>"}]
    bodies = [RIGHT[0]["completion"], f"    raise ValueError({markup!r})", "    return 0"]
    samples = [{"task_id": markup, "completion": body} for body in bodies]

    grade(tmp_path, samples, problems, "--report", tmp_path / "report.html")
    page = Page((tmp_path / "report.html").read_text())

    assert not page.tags & {"script", "img", "iframe", "link"}
    assert not page.attributes & {"src", "onerror"}
    for shown in ("33.3%", "Runtime error 1", f"ValueError: {markup}", bodies[1], "<iframe>"):
        assert shown in page.text
    assert bodies[0] not in page.text


def test_the_report_is_bounded_and_has_room_for_each_kind():
    verdicts = {"wrong_answer": 90_000, "runtime_error": 9000, "compile_error": 3, "accepted": 1}
    summary = {"format": "x", "samples": 99_004, "tasks": 1, "verdicts": verdicts, "warnings": []}
    summary |= {
        "limits": {"cpu_seconds": 1, "memory_mb": 1},
        "evidence": "in_process",
        "versions": {},
    }
    shares = report.shares(verdicts)

    text = report.page(
        "", summary, (report.Failure(1, "t", v, "", '"' * 10**5) for v in shares.elements())
    )

    assert shares == {"compile_error": 3, "runtime_error": 498, "wrong_answer": 499}
    assert len(text) < 4_100_000
    assert "And 90,000 more" in text
