"""A batch's failures, a rejudge's changes, the API's fields and what is in a workspace."""

import re

import pytest
from playwright.sync_api import expect

from tests.api.console.support import HELD, expect_row, judged, press, release, store

pytestmark = pytest.mark.extended


def item(source):
    return {"language": "bash", "source": source, "tests": [{"expected": "1"}]}


def choose(page, words):
    page.get_by_label("Items to show").get_by_role("link", name=words).click()


def test_a_batch_is_watched_and_its_failures_are_found(visit, site):
    held = {**HELD, "tests": [{"stdin": "9", "expected": "9"}]}
    items = [held, *[item("echo 1")] * 9, item("echo 2"), item("exit 1"), {"language": "klingon"}]
    batch = site.http.post("/v1/batches", json={"submissions": items}).json()
    page = visit(site, "/#/status")
    running = page.locator(".tile", has_text="on 1 worker")
    expect(running).to_contain_text("more taken")
    expect(running.locator("b")).to_have_text("1")
    expect_row(page, "Busy", "nsjail")

    page.goto("/#/submissions")
    page.get_by_label("Go to an id").fill(batch["id"])
    page.keyboard.press("Enter")
    indexes = page.locator("tbody td:first-child")
    expect(indexes).to_have_text(list(map(str, range(12))))
    release(site, 9)
    expect(indexes).to_have_count(13)
    for words, shown in [
        ("Any failure 2", ["10", "11"]),
        ("Runtime error 1", ["11"]),
        ("Invalid 1", ["12"]),
    ]:
        choose(page, words)
        expect(indexes).to_have_text(shown)

    judged(site, **item("echo 3"))
    page.goto("/#/submissions")
    page.get_by_label("Batch").select_option(batch["id"])
    page.get_by_label("Verdict").select_option("any_failure")
    expect(page.locator("tbody .badge")).to_have_text(["Wrong answer", "Runtime error"])


def test_a_rejudge_shows_what_changed(visit, site):
    store(site, "mended", tests=[{"expected": "1"}])
    for source in ("exit 1", "echo 2"):
        judged(site, problem="mended", language="bash", source=source)
    store(site, "mended", tests=[{"expected": "2"}])
    page = visit(site, "/#/problems/mended")
    press(page, "Rejudge")
    press(page, "Rejudge")
    expect_row(page, "Runtime error", "The same")
    choose(page, "Changed 1")
    expect(page.locator("tbody .marks")).to_have_text(["Accepted", "Wrong answerscore 0"])


def test_the_reference_finds_fields_and_explains_the_checker(visit, site):
    page = visit(site, "/#/api")
    search = page.get_by_label("Search routes and fields")
    search.fill("score_scale")
    expect(page.locator(".property")).to_have_text([re.compile("^Checker.score_scale.*quitp")])
    search.fill("finished_after")
    expect(page.locator(".operation > summary > code")).to_have_text(["/v1/submissions"])

    search.fill("Submission.checker")
    page.get_by_text("Fields of Checker").click()
    expect(page.get_by_text('{"type": "float", "absolute": 0.001}')).to_be_visible()
    expect(page.locator(".record .property:not(:has(p))")).to_have_count(0)


def test_a_workspace_shows_its_processes_and_files(visit, site):
    path = site.http.post("/v1/workspaces").raise_for_status().headers["Location"]
    for name, content in {"src/a #1.txt": "<b>text</b>", "big": "x" * 200_000}.items():
        site.http.put(f"{path}/files", params={"path": name}, content=content).raise_for_status()
    process = {"command": ["bash", "-c", "echo serving; sleep 600"], "name": "server"}
    site.http.post(f"{path}/processes", json=process).raise_for_status()
    page = visit(site, "/#/workspaces")
    expect_row(page, "Ready", "python", "nsjail")

    page.locator("tbody a").click()
    expect_row(page, "server", "Running")
    for name in ("server", "src/", "a #1.txt"):
        page.get_by_role("link", name=name, exact=True).click()
    expect(page.locator(".output pre")).to_have_text(["serving", "<b>text</b>"])
    page.get_by_role("link", name="/work").click()
    page.get_by_role("link", name="big").click()
    expect(page.get_by_text("The first 64 kB")).to_be_visible()
    press(page, "Stop")
    expect_row(page, "server", "SIGKILL")

    press(page, "Destroy")
    press(page, "Destroy")
    expect(page.get_by_text("No workspaces")).to_be_visible()
