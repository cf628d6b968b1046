"""What a result claims is true."""

import pytest
from playwright.sync_api import expect

from tests.api.console.support import HELD, expect_verdict, judged, press, release, run, store

pytestmark = pytest.mark.extended
NUMBERS = " ".join(map(str, range(500)))


def show(page, site, output, expected, **checker):
    test = {"stdin": output, "expected": expected}
    result = judged(site, language="bash", source="cat", tests=[test], checker=checker)
    page.goto(f"/#/submissions/{result['id']}")


def test_a_run_on_samples_is_marked_everywhere(visit, site):
    tests = [{"expected": "2", "hidden": True}, {"stdin": "sample", "expected": "1"}]
    for name in ("half", "other"):
        store(site, name, tests=tests)
    page = visit(site, "/#/?problem=half")
    tick, mark = page.get_by_label("Only the tests"), page.get_by_text("Samples only")
    tick.check()
    run(page, "print(1)")
    expect(mark).to_be_visible()
    expect(page.locator(".test .output pre")).to_have_text(["sample", "1"])
    page.get_by_label("Judge against").select_option("other")
    expect(tick).not_to_be_checked()

    page.get_by_role("link", name="Open this submission's page").click()
    expect(page.get_by_role("button", name="Rejudge")).to_be_visible()
    expect(mark).to_be_visible()
    press(page, "Rejudge")
    expect(page.locator("tbody .badge")).to_have_text(["Accepted", "Samples only"])
    judged(site, problem="half", language="bash", source="", tests=[{"stdin": "mine"}])
    page.goto("/#/submissions?problem=half")
    expect(page.locator(".partial")).to_have_text(["Own tests", "Samples only", "Samples only"])


def test_the_real_difference_and_its_lines_are_shown(visit, site):
    page = visit(site)
    captions, texts = page.locator(".difference figcaption"), page.locator(".difference pre")
    show(page, site, "1\n3", "1\n3\n", type="exact")
    expect(texts).to_have_text(["3↵", "3"])
    expect(captions).to_have_text(["Expected, line 2", "Got, line 2"])
    expect(page.locator(".difference .bad small")).to_have_text("No line break at its end")

    show(page, site, "\n\n1\n2\n4\n", "1\n2\n3\n")
    expect(captions).to_have_text(["Expected, line 3", "Got, line 5"])


def test_only_the_wrong_token_is_marked(visit, site):
    page = visit(site)
    marks = page.locator(".difference mark")
    for kind, number in (("tokens", "250"), ("lines", "300")):
        show(page, site, NUMBERS.replace(f" {number} ", " 7 "), NUMBERS, type=kind)
        expect(marks).to_have_text([number, "7"])
    show(page, site, "😀 1.0000001 2.5 3.0000001", "😀 1 2 3", type="float")
    expect(marks).to_have_text(["2", "2.5"])


def test_passed_limits_get_true_words(visit, site):
    page = visit(site)
    run(page, "yes", "bash")
    expect_verdict(page, "Output limit exceeded")
    expect(page.get_by_text("Stopped at the limit, and not compared")).to_be_visible()

    page.get_by_label("Memory in MB").fill("2")
    run(page, "import os\nos.write(1, b'3')\nos._exit(0)")
    expect(page.locator(".test .badge")).to_have_text(["Memory limit exceeded"] * 3)


def test_an_admin_sees_a_large_hidden_test_and_the_input_of_a_failed_one(visit, site):
    large = "123456789 " * 240 + "end"
    store(site, "large", tests=[{"stdin": large, "expected": "1", "hidden": True}])
    result = judged(site, problem="large", language="bash", source="echo 2")
    store(site, "large", tests=[{"stdin": "newer", "expected": "1", "hidden": True}])
    page = visit(site, "/#/problems/large?version=1")
    given = page.locator("figure:has(figcaption:text-is('Input')) pre")
    press(page, "Show hidden tests")
    expect(page.get_by_role("button", name="Show hidden tests")).to_be_hidden()
    page.get_by_text("Test 1").click()
    expect(given).to_have_text(large)

    page.goto(f"/#/submissions/{result['id']}")
    expect(page.get_by_text("This test is hidden")).to_be_visible()
    press(page, "Show hidden tests")
    expect(given).to_have_text(large)


def test_the_place_in_the_queue_the_tests_done_and_the_rung_are_shown(visit, site):
    held = site.client.submit(**HELD, tests=[{"stdin": "7"}, {"stdin": "8"}], user="watched")
    release(site, 7)
    ahead, behind = (site.client.submit(language="bash", source="") for _ in range(2))
    page = visit(site, "/#/submissions?user=watched")
    expect(page.locator("tbody .marks")).to_have_text("Running1 / 2")

    page.goto(f"/#/submissions/{behind.id}")
    expect(page.get_by_text("at about place 2 in the queue")).to_be_visible()
    site.client.cancel(ahead)
    expect(page.get_by_text("at about place 1 in the queue")).to_be_visible()
    site.client.cancel(held)
    expect_verdict(page, "Completed")
    expect(page.locator(".facts div", has_text="Isolation")).to_contain_text("nsjail")
