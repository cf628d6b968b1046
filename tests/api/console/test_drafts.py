"""Nothing that the user has written is lost, and nothing is sent twice."""

import uuid

import pytest
from playwright.sync_api import expect

from tests.api.console.support import expect_verdict, judged, press, run, store

pytestmark = pytest.mark.extended


def test_a_copy_asks_before_it_replaces_a_draft_and_keeps_its_files(visit, site):
    store(site, "copied", tests=[{"expected": "7"}])
    files = {"helper.py": "value = 7"}
    source = "from helper import value\nprint(value)"
    old = judged(site, problem="copied", language="python", source=source, files=files)
    page = visit(site)
    editor = page.get_by_label("Source code")
    editor.fill("print('mine')")

    for answer, text in (("Go back", "print('mine')"), ("Replace it", source)):
        page.goto(f"/#/submissions/{old['id']}")
        page.get_by_role("link", name="Edit a copy").click()
        press(page, answer)
        expect(editor).to_have_value(text)
    press(page, "Run")
    expect_verdict(page, "Accepted")
    press(page, "Remove helper.py")
    press(page, "Run")
    expect_verdict(page, "Runtime error")


def test_a_copy_never_runs_against_other_tests_without_a_word(visit, site):
    store(site, "gone", tests=[{"expected": "1"}])
    program = {"language": "bash", "source": "echo 1"}
    old, own = judged(site, problem="gone", **program), judged(site, **program)
    site.http.delete("/v1/problems/gone").raise_for_status()
    page = visit(site, f"/#/?from={old['id']}", refusals=True)
    expect(page.get_by_text("The problem gone is not stored any more")).to_be_visible()
    press(page, "Run")
    expect_verdict(page, "Not submitted")

    page.goto(f"/#/?from={own['id']}")
    expect(page.get_by_text("Its tests cannot be copied")).to_be_visible()


def test_each_tab_keeps_its_own_draft(visit, site):
    first, second = visit(site), visit(site, "/#/submissions")
    expect(second.get_by_label("Go to an id")).to_be_visible()
    first.get_by_label("Source code").fill("print('first')")
    first.wait_for_function("() => localStorage.getItem('nsjudge.draft')?.includes('first')")
    second.get_by_role("link", name="Try", exact=True).click()
    expect(second.get_by_label("Source code")).to_be_visible()
    for tab in (first, visit(site)):
        tab.reload()
        expect(tab.get_by_label("Source code")).to_have_value("print('first')")

    second.get_by_label("Source code").fill("print('second')")
    for tab, text in ((second, "print('second')"), (first, "print('first')")):
        tab.reload()
        expect(tab.get_by_label("Source code")).to_have_value(text)


@pytest.fixture
def trying(visit, site):
    """The Try page on a new problem, and a function that counts that problem's submissions."""
    name = uuid.uuid4().hex
    store(site, name, tests=[{"expected": "1"}])
    page = visit(site, f"/#/?problem={name}", refusals=True)
    return page, lambda: len(list(site.client.submissions(problem=name)))


def lose_reply(route):
    route.fetch()
    route.abort()


def test_a_lost_reply_makes_one_submission(trying):
    page, stored = trying
    page.route("**/v1/submissions", lose_reply, times=1)
    run(page, "print(1)")
    expect_verdict(page, "Accepted")
    assert stored() == 1

    page.route("**/v1/submissions", lose_reply)
    run(page, "print(2)")
    expect_verdict(page, "No reply")
    page.unroute("**/v1/submissions")
    press(page, "Run")
    expect_verdict(page, "Wrong answer")
    assert stored() == 2


def test_a_double_click_makes_one_submission(trying):
    page, stored = trying
    page.get_by_label("Source code").fill("print(1)")
    page.get_by_role("button", name="Run").hover()
    for clicks in (1, 2):
        page.mouse.down(click_count=clicks)
        page.mouse.up(click_count=clicks)
        expect_verdict(page, "Accepted")
    assert stored() == 1
