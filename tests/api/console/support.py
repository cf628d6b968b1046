"""What a user does in the console, and what the tests give it."""

from playwright.sync_api import expect

from tests.problems import packages
from tests.support import wait_until

# It runs until `release` ends its sleep, so that no test depends on time.
HELD = {
    "language": "bash",
    "source": "read number; sleep 7654$number; echo $number",
    "limits": {"wall_seconds": 120},
}
SCORED_PACKAGE = {
    "problem.yaml": packages.MODERN + packages.LIMIT + "type: scoring\ncolour: red\n",
    **packages.cases("data/sample/", 1),
    **packages.cases("data/secret/a/", 2, 3),
    **packages.cases("data/secret/b/", 4, 5, 6),
    "data/secret/a/test_group.yaml": "max_score: 30\n",
    "data/secret/b/test_group.yaml": "max_score: 70\n",
}


def release(server, number):
    wait_until(lambda: server.processes(f"sleep 7654{number}"))[0].kill()


def judged(server, **submission):
    return server.http.post("/v1/submissions?wait=120", json=submission).raise_for_status().json()


def store(server, name, **problem):
    server.http.put(f"/v1/problems/{name}", json=problem).raise_for_status()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def enter(page, key):
    page.get_by_role("dialog").locator("input[type=password]").fill(key)
    page.keyboard.press("Enter")


def run(page, source, language="python"):
    page.get_by_label("Language").select_option(language)
    page.get_by_label("Source code").fill(source)
    press(page, "Run")


def upload(page, path):
    page.get_by_label("Package", exact=True).set_input_files(path)
    press(page, "Upload")


def expect_verdict(page, words):
    expect(page.locator(".verdict")).to_have_text(words)


def expect_row(page, *cells):
    """That a table has one row with these cells, among others."""
    rows = page.get_by_role("row")
    for cell in cells:
        rows = rows.filter(has=page.get_by_role("cell", name=cell, exact=True))
    expect(rows).to_have_count(1)
