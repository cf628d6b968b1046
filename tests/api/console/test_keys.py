"""A server that wants a key, and has given its root to another protocol."""

import pytest
from playwright.sync_api import expect

from tests.api.console.support import (
    HELD,
    SCORED_PACKAGE,
    enter,
    expect_row,
    expect_verdict,
    press,
    release,
    upload,
)
from tests.problems import packages
from tests.support import cli, wait_until
from tests.support.server import Server

pytestmark = pytest.mark.extended


@pytest.fixture(scope="module")
def locked():
    with Server(languages=["bash"], root_protocol="judge0") as server:
        server.user_key = server.create_key("ann")
        server.admin_key = server.create_key("root", "--role", "admin")
        yield server


def send(server, key, method, path, body):
    headers = {"Authorization": f"Bearer {key}"}
    return server.http.request(method, path, json=body, headers=headers).raise_for_status().json()


def test_a_key_is_asked_for_checked_used_and_forgotten(visit, locked):
    page = visit(locked, "/console", refusals=True)
    dialog = page.get_by_role("dialog")
    enter(page, "ключ")
    expect(dialog).to_contain_text("A key is nsj_")
    enter(page, locked.user_key[:-1])
    expect(dialog).to_contain_text("This key is not valid")
    enter(page, locked.user_key)

    with page.expect_request("**/events") as stream:
        press(page, "Run")
    expect_verdict(page, "Accepted")
    assert stream.value.headers["authorization"] == f"Bearer {locked.user_key}"
    assert locked.user_key not in page.content() + str(page.context.storage_state())

    page.reload()
    expect(page.get_by_label("Source code")).to_be_visible()
    press(page, "Key ✓")
    press(page, "Forget my key")
    expect(page.get_by_role("heading", name="A key is needed")).to_be_attached()


def test_uploading_takes_an_admin_and_a_key_can_be_remembered(visit, locked, tmp_path):
    package = packages.zipped(tmp_path / "double.zip", SCORED_PACKAGE)
    page = visit(locked, "/console#/problems", refusals=True)
    enter(page, locked.user_key)
    expect(page.get_by_role("heading", name="Problems", exact=True)).to_be_visible()
    expect(page.get_by_text("Upload a problem")).to_have_count(0)

    press(page, "Key ✓")
    page.get_by_label("Remember it").check()
    enter(page, locked.admin_key)
    upload(page, package)
    expect(page.get_by_role("heading", name="Groups")).to_be_visible()

    other_tab = page.context.new_page()
    other_tab.goto("/console#/problems")
    expect(other_tab.get_by_role("link", name="double")).to_be_visible()


def test_a_revoked_key_is_said_to_be_no_longer_valid(visit, locked):
    key = locked.create_key("leaver")
    page = visit(locked, "/console", refusals=True)
    page.get_by_label("Remember it").check()
    enter(page, key)
    expect(page.get_by_label("Source code")).to_be_visible()
    listed = cli("keys", "list", "--redis-url", locked.redis_url).stdout.splitlines()
    key_id = next(line for line in listed if "leaver" in line).split()[0]
    assert cli("keys", "revoke", "--redis-url", locked.redis_url, key_id).returncode == 0

    page.reload()
    expect(page.locator("main h1")).to_have_text("This key is no longer valid")
    expect(page.get_by_role("dialog")).to_contain_text("This key is no longer valid")
    expect(page.locator("#key")).to_have_text("Key ✗")


@pytest.mark.parametrize("is_remembered", [True, False])
def test_forgetting_the_key_signs_every_tab_out(visit, locked, is_remembered):
    tabs = [visit(locked, "/console#/submissions", refusals=True) for _ in range(2)]
    for tab in tabs[: 1 if is_remembered else 2]:
        tab.get_by_label("Remember it").set_checked(is_remembered)
        enter(tab, locked.user_key)
    for tab in tabs:
        expect(tab.get_by_label("Go to an id")).to_be_visible()

    press(tabs[0], "Key ✓")
    press(tabs[0], "Forget my key")
    for tab in tabs:
        expect(tab.locator("main h1")).to_have_text("A key is needed")
    tabs[1].reload()
    expect(tabs[1].locator("main h1")).to_have_text("A key is needed")


def test_only_an_admin_sees_admin_buttons_owners_and_their_shares(visit, locked):
    problem = {"tests": [{"expected": "1", "hidden": True}]}
    send(locked, locked.admin_key, "PUT", "/v1/problems/roles", problem)
    solution = {"language": "bash", "source": "echo 1", "problem": "roles"}
    result = send(locked, locked.user_key, "POST", "/v1/submissions?wait=120", solution)
    page = visit(locked, "/console#/problems/roles", refusals=True)
    buttons = page.locator(".heading").get_by_role("button")
    enter(page, locked.user_key)
    expect(buttons).to_have_text(["Rejudge"])
    page.goto(f"/console#/submissions/{result['id']}")
    expect(buttons).to_have_text(["Rejudge", "Delete"])

    press(page, "Key ✓")
    enter(page, locked.admin_key)
    expect(buttons).to_have_text(["Show hidden tests", "Rejudge", "Delete"])
    page.goto("/console#/submissions?problem=roles")
    expect_row(page, "Accepted", "ann")

    send(locked, locked.user_key, "POST", "/v1/submissions", {**HELD, "tests": [{"stdin": "1"}]})
    wait_until(lambda: locked.processes("sleep 76541"))
    send(locked, locked.admin_key, "POST", "/v1/submissions", solution)
    page.goto("/console#/status")
    expect_row(page, "ann", "1 of 1", "0")
    expect_row(page, "root", "0 of 1", "1")
    release(locked, 1)


def test_the_curl_command_names_the_keys_variable_and_is_copied(visit, locked):
    page = visit(locked, "/console", refusals=True)
    enter(page, locked.user_key)
    page.get_by_text("The same with curl").click()
    expect(page.get_by_text("export NSJUDGE_API_KEY")).to_be_visible()
    command = page.locator("details pre").inner_text()
    press(page, "Copy")
    expect(page.get_by_text("Copied")).to_be_visible()

    box = page.get_by_label("Input of test 1")
    box.fill("")
    box.press("Control+v")
    expect(box).to_have_value(command)
