"""From a first program to a rejudge: in Chromium, also behind nginx below a path."""

import uuid

import pytest
from playwright.sync_api import expect

from tests.api.console.conftest import PATIENCE_MS
from tests.api.console.support import enter, expect_verdict, press, run
from tests.deployment.test_nginx import proxied

pytestmark = pytest.mark.extended

PROBLEM = '{"tests": [{"stdin": "2", "expected": "4"}, {"expected": "0", "hidden": true}]}'
BELOW_A_PATH = {"location / {": "location /judge/ {", "http://nsjudge;": "http://nsjudge/;"}


def go_through(page, folder):
    def follow(name):
        page.get_by_role("link", name=name, exact=True).click()

    run(page, "read a b; echo $((a + b))", "bash")
    expect(page.get_by_text("3 of 3 tests passed")).to_be_visible()
    run(page, "echo 4", "bash")
    expect(page.locator(".difference mark")).to_have_text(["3", "4"])
    page.reload()
    expect(page.get_by_label("Source code")).to_have_value("echo 4")

    follow("Problems")
    file = folder / f"{uuid.uuid4().hex}.json"
    file.write_text(PROBLEM)
    page.get_by_label("Package", exact=True).set_input_files(file)
    press(page, "Upload")
    follow("Solve")
    run(page, "read n; echo $((2 * n))", "bash")
    expect(page.get_by_text("2 of 2 tests passed")).to_be_visible()

    follow("Open this submission's page")
    expect(page.locator(".listing")).to_contain_text("2 * n")
    expect_verdict(page, "Accepted")
    press(page, "Rejudge")
    expect(page.get_by_role("cell", name="The same")).to_be_visible()
    follow("Status")
    expect(page.get_by_text("on 1 worker")).to_be_visible()


def test_in_chromium(visit, site, tmp_path):
    go_through(visit(site), tmp_path)


def test_behind_the_nginx_example_below_a_path(browser, tmp_path):
    with (
        proxied(tmp_path, BELOW_A_PATH) as proxy,
        browser.new_context(ignore_https_errors=True) as context,
    ):
        key = proxy.server.create_key("root", "--role", "admin")
        context.set_default_timeout(PATIENCE_MS)
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("response", lambda reply: reply.status > 401 and faults.append(reply.url))
        page.goto(str(proxy.http.base_url.join("/judge")))
        enter(page, key)
        go_through(page, tmp_path)
        paths = [line.split()[3] for line in proxy.access_log.read_text().splitlines()]
    assert not faults
    assert paths and all(path.startswith("/judge") for path in paths)
