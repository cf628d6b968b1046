"""The main flow in a stock Firefox. Playwright needs a build of its own, so this uses Marionette."""

import shutil
import socket

import pytest
from marionette_driver import By
from marionette_driver.marionette import Marionette

from tests.api.console.conftest import PATIENCE_MS
from tests.api.console.test_main_flow import PROBLEM

pytestmark = pytest.mark.extended
# Firefox then looks up no name, and so reaches nothing but the address that it is given.
QUIET_FIREFOX = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.normandy.enabled": False,
    "app.update.disabledForTesting": True,
    "browser.region.network.url": "",
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.enabled": False,
    "toolkit.telemetry.unified": False,
}
WATCH_ERRORS = """
    window.faults = [];
    window.addEventListener("error", (event) => faults.push(event.message));
    window.addEventListener("unhandledrejection", (event) => faults.push(`${event.reason}`));
"""


@pytest.fixture
def firefox(tmp_path, monkeypatch):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    if not program:
        pytest.skip("Firefox is not installed: apt-get install firefox-esr")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("MOZ_DISABLE_NONLOCAL_CONNECTIONS", "1")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    driver = Marionette(
        port=port,
        bin=program,
        headless=True,
        prefs=QUIET_FIREFOX,
        workspace=str(tmp_path),
        gecko_log=str(tmp_path / "firefox.log"),
    )
    try:
        driver.start_session()
        driver.timeout.implicit = PATIENCE_MS / 1000
        yield driver
    finally:
        driver.cleanup()


def test_the_main_flow(site, firefox, tmp_path):
    def find(selector):
        return firefox.find_element(By.CSS_SELECTOR, selector)

    def see(tag, text):
        return firefox.find_element(By.XPATH, f'//{tag}[normalize-space() = "{text}"]')

    def run(source):
        find("option[value=bash]").click()
        find(".editor textarea").clear()
        find(".editor textarea").send_keys(source)
        see("button", "Run").click()

    firefox.navigate(site.url)
    run("read a b; echo $((a + b))")
    see("p", "3 of 3 tests passed")
    firefox.refresh()
    assert find(".editor textarea").get_property("value") == "read a b; echo $((a + b))"
    firefox.execute_script(WATCH_ERRORS, sandbox=None)
    run("echo 4")
    assert [find(f".difference {side} mark").text for side in (".good", ".bad")] == ["3", "4"]

    see("a", "Problems").click()
    (tmp_path / "in-firefox.json").write_text(PROBLEM)
    find("input[aria-label=Package]").send_keys(str(tmp_path / "in-firefox.json"))
    see("button", "Upload").click()
    see("a", "Solve").click()
    run("read n; echo $((2 * n))")
    see("p", "2 of 2 tests passed")

    see("a", "Open this submission's page").click()
    assert "2 * n" in find(".listing").text
    see("button", "Rejudge").click()
    see("td", "The same")
    see("a", "Status").click()
    see("small", "on 1 worker")
    assert firefox.execute_script("return window.faults", sandbox=None) == []
