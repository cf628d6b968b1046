"""The manual stays true. `python -m tests.setup.test_docs` writes docs/settings.md anew."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import NSJUDGE, ROOT, holds
from tests.support.sdists import sdist
from tests.support.server import Server

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SETTINGS = ROOT / "docs/settings.md"
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```\n", re.DOTALL | re.MULTILINE)
USUAL_URL = "http://127.0.0.1:8080"
# What differs from one run to the next, in a reply that is shown whole.
VARYING = re.compile(r"id|.*_at|language_version|(cpu|wall)_seconds|memory_mb")


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", BLOCK.sub("", page.read_text()))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    found = re.findall(r"\]\(([^)\s]+)\)", BLOCK.sub("", page.read_text()))
    for path, _, anchor in (link.partition("#") for link in found if "://" not in link):
        yield (page.parent / path).resolve() if path else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    broken = [(p, a) for p, a in links(page) if not p.exists() or (a and a not in anchors(p))]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) - {path for path, _ in links(PAGES[0])} == set()


def settings_page():
    """The page's own opening, and then config/defaults.yaml as tables."""
    lines, comment = [SETTINGS.read_text().partition("\n## ")[0].rstrip()], ""
    for line in (ROOT / "config/defaults.yaml").read_text().splitlines():
        if line.startswith("## "):
            lines += ["", line, "", "| Setting | Default | Meaning |", "|---|---|---|"]
        elif line[:1].isalpha():
            name, _, value = line.partition(": ")
            shown = "" if value in ("null", "[]") else f"`{value}`"
            lines.append(f"| `{name}` | {shown} | {comment.strip()} |".replace("*", r"\*"))
        comment = comment + line[1:] if line.startswith("# ") else ""
    return "\n".join([*lines, ""])


def test_the_settings_page_is_current():
    assert SETTINGS.read_text() == settings_page(), "run: .venv/bin/python -m tests.setup.test_docs"


def steady(reply):
    if isinstance(reply, dict):
        return {name: steady(v) for name, v in reply.items() if not VARYING.fullmatch(name)}
    return list(map(steady, reply)) if isinstance(reply, list) else reply


def json_values(text):
    while text := text.strip():
        value, end = json.JSONDecoder().raw_decode(text)
        yield value
        text = text[end:]


def follow(text, url, folder):
    """Runs each example, and holds a command's output against the JSON that follows it."""
    variables = os.environ | {"PATH": f"{Path(NSJUDGE).parent}:{os.environ['PATH']}"}
    outputs = []
    for language, example in BLOCK.findall(text.replace(USUAL_URL, url)):
        if language == "json":
            assert holds(list(json_values(outputs[-1])), steady(list(json_values(example))))
            continue
        if language == "console":
            example = "\n".join(re.findall(r"(?m)^\$ (.*)", example))
        command = ["python", "-c"] if language == "python" else ["bash", "-ec"]
        done = subprocess.run(
            [*command, example], cwd=folder, env=variables, capture_output=True, text=True
        )
        assert done.returncode == 0, example + done.stdout + done.stderr
        outputs.append(done.stdout)
    assert outputs
    return outputs


def section(page, start, end="\n## "):
    return (ROOT / page).read_text().partition(start)[2].partition(end)[0]


@pytest.mark.extended
@pytest.mark.parametrize("page", ["api.md", "library.md"])
def test_the_examples_work(server, tmp_path, page):
    follow((ROOT / "docs" / page).read_text(), server.url, tmp_path)


def test_the_request_in_the_readme_gets_its_reply(server, tmp_path):
    follow(section("README.md", "then the tests\n```\n"), server.url, tmp_path)


@pytest.mark.extended
def test_the_commands_for_keys_work(tmp_path):
    examples = section("docs/security.md", "## Keys")
    with_an_id = examples.replace(" ID\n", ' "$(nsjudge keys create spare)"\n')
    assert "600/minute" in follow(with_an_id, "", tmp_path)[0]


@pytest.mark.extended
def test_each_kind_of_user_can_follow_their_example(tmp_path):
    package = sdist("problemtools") / "examples/oddecho"
    shutil.make_archive(tmp_path / "oddecho", "zip", shutil.copytree(package, tmp_path / "oddecho"))
    task = {"task_id": "HumanEval/0", "prompt": "def one():\n", "entry_point": "one"}
    task |= {"canonical_solution": "    return 1", "test": "def check(f):\n    assert f() == 1"}
    (tmp_path / "samples.jsonl").write_text('{"task_id": "HumanEval/0", "completion": " return 1"}')
    (tmp_path / "HumanEval.jsonl").write_text(json.dumps(task))
    subprocess.run(["gzip", tmp_path / "HumanEval.jsonl"], check=True)

    with Server() as server:
        contest = section("docs/contests.md", "## From a package", "\nPart of the reply")
        reply = json.loads(follow(contest, server.url, tmp_path)[-1])
        assert holds(reply, json.loads(section("docs/contests.md", "```json\n", "```")))
        assert "100.00%" in follow(section("README.md", "## Use it"), server.url, tmp_path)[1]


if __name__ == "__main__":
    SETTINGS.write_text(settings_page())
