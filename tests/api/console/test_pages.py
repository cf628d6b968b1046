"""Problems, submissions, the status and the reference."""

import re

import pytest
from playwright.sync_api import expect

from tests.api.console.support import (
    HELD,
    SCORED_PACKAGE,
    expect_row,
    expect_verdict,
    judged,
    press,
    release,
    run,
    store,
    upload,
)
from tests.problems import packages

pytestmark = pytest.mark.extended


def test_a_package_is_uploaded_solved_rejudged_and_deleted(visit, site, tmp_path):
    page = visit(site, "/#/problems")
    upload(page, packages.zipped(tmp_path / "double it.zip", SCORED_PACKAGE))
    expect(page.get_by_role("heading", level=1)).to_have_text("Double")
    expect(page.locator(".notice")).to_contain_text("colour")
    expect_row(page, "secret/a", "All or nothing", "2", "30")
    expect_row(page, "secret/b", "All or nothing", "3", "70")

    page.get_by_role("link", name="Solve").click()
    run(page, packages.wrong_on(5))
    expect_verdict(page, "Partially accepted")
    expect_row(page, "secret", "30 / 100")
    expect(page.get_by_text("This test is hidden")).to_be_visible()

    page.get_by_role("link", name="Open this submission's page").click()
    press(page, "Show hidden tests")
    expect(page.locator(".difference pre")).to_have_text(["10", "0"])
    press(page, "Rejudge")
    expect_row(page, "Partially accepted", "double-it")

    page.get_by_role("link", name="double-it").click()
    press(page, "Delete")
    press(page, "Go back")
    assert site.http.get("/v1/problems/double-it").status_code == 200
    press(page, "Delete")
    press(page, "Delete")
    expect(page.get_by_role("heading", level=1)).to_have_text("Problems")
    assert site.http.get("/v1/problems/double-it").status_code == 404


def test_a_broken_package_is_explained(visit, site, tmp_path):
    page = visit(site, "/#/problems", refusals=True)
    upload(page, packages.zipped(tmp_path / "broken.zip", {"1.in": "1"}))
    expect(page.get_by_role("alert")).to_contain_text("1.in: has no answer")


def test_submissions_are_filtered_paged_and_kept_up_to_date(visit, site):
    store(site, "listed", tests=[{"expected": "1"}])
    right, wrong = ({"problem": "listed", "language": "bash", "source": f"echo {n}"} for n in "12")
    first = judged(site, **wrong)
    list(site.client.batch_results(site.client.submit_batch([right] * 50)))
    page = visit(site, "/#/submissions?problem=listed")
    verdicts = page.locator("tbody .badge")

    expect(verdicts).to_have_text(["Accepted"] * 50)
    page.get_by_role("link", name="Older").click()
    expect(verdicts).to_have_text(["Wrong answer"])
    page.get_by_label("Verdict").select_option("runtime_error")
    expect(page.get_by_text("No submission matches")).to_be_visible()
    page.get_by_label("Verdict").select_option("wrong_answer")
    page.reload()
    expect(verdicts).to_have_text(["Wrong answer"])
    judged(site, **wrong)
    expect(verdicts).to_have_text(["Wrong answer"] * 2)

    page.get_by_label("Go to an id").fill(first["id"])
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Edit a copy").click()
    expect(page.get_by_label("Source code")).to_have_value("echo 2")
    expect(page.get_by_label("Judge against")).to_have_value("listed")


def test_the_queue_the_workers_and_a_batch_are_watched(visit, site):
    page = visit(site, "/#/status")
    expect_row(page, "Idle")
    site.http.post("/v1/submissions", json={**HELD, "tests": [{"stdin": "6"}]})
    expect_row(page, "Busy")
    items = [{"language": "bash", "source": "true"}] * 2 + [
        {"language": "klingon", "source": ""}
    ] * 99
    site.http.post("/v1/batches", json={"submissions": items})
    expect(page.locator(".tile", has_text="Queued").first.locator("b")).to_have_text("2")

    page.get_by_role("row").filter(has_text="/ 101").get_by_role("link").click()
    expect_row(page, "0", "Queued")
    release(site, 6)
    expect(page.get_by_text("101 / 101")).to_be_visible()
    expect(page.locator("tbody tr")).to_have_count(100)
    expect_row(page, "1", "Completed")
    page.get_by_role("link", name="Next").click()
    expect(page.locator("tbody tr")).to_have_text([re.compile("^100.*klingon")])


def test_the_reference_has_every_route_and_its_fields(visit, site):
    paths = site.http.get("/v1/openapi.json").json()["paths"]
    page = visit(site, "/#/api")
    routes = page.locator(".operation > summary > code")
    expect(routes).to_have_count(sum(map(len, paths.values())))
    assert set(routes.all_text_contents()) == set(paths)
    routes.evaluate_all("all => all.forEach(each => each.click())")
    expect(page.get_by_role("heading", name="Replies")).to_have_count(routes.count())
    assert not re.search(r"undefined|\[object", page.inner_text("main"))

    page.get_by_label("Search routes and fields").fill("submits a program")
    routes.first.click()
    page.get_by_text("Fields of Limits").first.click()
    expect(page.get_by_text("Summed over all threads")).to_be_visible()


def test_what_is_missing_or_out_of_reach_is_said(visit, site):
    page = visit(site, "/#/nowhere", refusals=True)
    expect(page.get_by_text("There is no such page")).to_be_visible()
    page.goto("/#/submissions/none")
    expect(page.get_by_role("alert")).to_contain_text("no such submission")
    page.context.set_offline(True)
    page.get_by_role("link", name="Problems").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    page.context.set_offline(False)
    press(page, "Try again")
    expect(page.get_by_text("Upload a problem")).to_be_visible()


def test_every_page_fits_a_narrow_screen(visit, site):
    long = "w" * 120
    tests = [{"name": long, "stdin": long, "expected": long, "groups": [long]}]
    store(site, long, title=long, tests=tests, groups=[{"name": long}])
    result = judged(site, problem=long, language="bash", source=f"echo x{long}")
    batch = site.http.post("/v1/rejudges", json={"problem": long}).json()
    page = visit(site)
    page.set_viewport_size({"width": 340, "height": 700})
    named = [f"submissions/{result['id']}", f"problems/{long}", f"batches/{batch['id']}"]
    for address in [
        "submissions",
        "problems",
        "workspaces",
        "status",
        "api",
        *named,
        f"?problem={long}",
    ]:
        old = page.wait_for_selector(".page")
        page.goto(f"/#/{address}")
        old.wait_for_element_state("hidden")
        page.locator(".card").first.wait_for()
        # Cards clip what they hold, so each is measured too.
        too_wide = page.locator("html, .card").evaluate_all(
            "all => all.filter(each => each.scrollWidth > each.clientWidth).map(each => each.className)"
        )
        assert not too_wide, address


def test_the_theme_follows_the_system_until_it_is_changed(visit, site):
    def is_dark():
        colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
        return max(map(int, re.findall(r"\d+", colour))) < 64

    page = visit(site)
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    press(page, "Light")
    page.reload()
    assert not is_dark()
