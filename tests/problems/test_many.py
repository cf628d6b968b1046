"""An upload with several problems stores them all, and names those that it refuses."""

import json

import pytest

from nsjudge.problems.opening import named, open_packages
from nsjudge.settings import load_settings
from tests.problems.packages import RIGHT, cases, kattis, write, wrong_on, zipped
from tests.problems.site_packages import DMOJ, FPS_ITEM, HYDRO_EXPORT, element, fps, inside
from tests.support import cli

REMOTE = FPS_ITEM + element("remote_oj", "hdu")


@pytest.mark.extended
def test_the_command_stores_what_it_can(server, tmp_path):
    write(tmp_path, {"week1.xml": fps(FPS_ITEM, REMOTE, FPS_ITEM)})
    done = cli("problem", "import", tmp_path / "week1.xml", "--url", server.url)
    assert (done.returncode, done.stdout.splitlines()) == (
        1,
        [
            "Stored week1-1 (Double), version 1, with 3 tests",
            "Stored week1-3 (Double), version 1, with 3 tests",
            "Refused week1-2: remote_oj: a problem that is judged on hdu is not supported",
        ],
    )
    assert server.client.judge(language="python", source=wrong_on(2), problem="week1-3").score == 2


def test_an_export_over_http(server, tmp_path):
    path = zipped(
        tmp_path / "p.zip", inside("all/P1", HYDRO_EXPORT) | inside("all/P2", HYDRO_EXPORT)
    )
    reply = server.http.post("/v1/problems?name=club", content=path.read_bytes())
    names = [info["name"] for info in reply.json()["problems"]]
    assert (reply.status_code, names, reply.json()["refused"]) == (201, ["club-P1", "club-P2"], [])
    assert server.client.judge(language="python", source=wrong_on(2), problem="club-P2").score == 87


def test_put_takes_one_problem(server):
    def put(*items):
        headers = {"Content-Type": "application/xml"}
        return server.http.put("/v1/problems/single", content=fps(*items), headers=headers).json()

    assert put(FPS_ITEM)["tests_total"] == 3
    assert "POST /v1/problems" in put(FPS_ITEM, FPS_ITEM)["error"]["message"]


def test_if_all_are_refused_it_is_an_error(server):
    reply = server.http.post("/v1/problems?name=none", content=fps(REMOTE, REMOTE))
    assert reply.status_code == 400
    assert "all 2 problems are refused; none-1: remote_oj" in json.dumps(reply.json())


def test_none_is_left_out_whatever_its_format_depth_or_name(tmp_path):
    parts = {"a": kattis(), "b/deep": DMOJ, "b deep": cases("", 1), "题": {"x.xml": fps(FPS_ITEM)}}
    for folder, files in parts.items():
        write(tmp_path / folder, files)
    with open_packages(tmp_path, load_settings()) as entries:
        formats = {name: entry.read().format[:5] for name, entry in named("x", entries).items()}
    assert formats == {"x-a": "Katti", "x-b-deep": "plain", "x-b-deep-3": "DMOJ", "x-4": "FPS"}


@pytest.mark.extended
def test_verify_goes_through_them_all(tmp_path):
    right, wrong = (element("solution", s, language="Python") for s in (RIGHT, wrong_on(2)))
    write(tmp_path, {"week1.xml": fps(FPS_ITEM + right, REMOTE, FPS_ITEM + wrong)})

    done = cli("problem", "verify", tmp_path / "week1.xml")
    reply = json.loads(cli("problem", "verify", tmp_path / "week1.xml", "--json").stdout)

    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "failed  1 of 3 problems")
    assert {key: each["ok"] for key, each in reply["problems"].items()} == {"1": True, "3": False}
    assert (reply["ok"], list(reply["refused"])) == (False, ["2"])
