"""With all languages installed."""

import shutil

import pytest
from msgspec.structs import replace

import nsjudge
from nsjudge.problems import open_package
from nsjudge.records import Limits
from nsjudge.settings import load_settings
from tests.support import cli
from tests.support.languages import DISTINCT
from tests.support.sdists import example
from tests.support.server import Server

pytest_plugins = ["tests.support.languages"]
pytestmark = pytest.mark.extended


def test_a_server_offers_them_all_and_starts_without_testing_any(everything, tmp_path):
    assert cli("languages").returncode == 0  # Variants and environments too have been seen.
    # A copy of the proofs, which no other test writes to.
    usual, memos = load_settings().cache_path, tmp_path / "languages"
    shutil.copytree(usual / "languages", memos, ignore=shutil.ignore_patterns(".*"))
    (tmp_path / "prepared").symlink_to((usual / "prepared").resolve())

    def proofs():
        return {
            path: path.stat().st_ino
            for name in DISTINCT
            for path in memos.glob(f"{name}-{'?' * 24}")
        }

    before = proofs()
    with Server(cache_dir=tmp_path) as server:
        listed = server.http.get("/v1/languages").json()["languages"]
        result = server.client.judge(
            language="RB", source="puts gets", tests=[{"stdin": "é\n", "expected": "é"}]
        )
    offered = [row["name"] for row in listed if row["available"] and not row["variant_of"]]
    assert set(DISTINCT) <= set(offered)
    assert len(DISTINCT) >= 40
    assert (result.verdict, result.language) == ("accepted", "ruby")
    # A self-test would have written its proof anew.
    assert proofs() == before


@pytest.mark.parametrize("language", ["python2"])
@pytest.mark.parametrize(("name", "count"), [("hello", 6), ("different", 17)])
def test_problemtools_accepted_submissions_are_accepted(
    everything, installed, language, name, count
):
    with open_package(example("problemtools", name), load_settings()) as package:
        accepted = [s for s in package.solutions if s.name.startswith("accepted/")]
        assert [s.obstacle for s in accepted] == [None] * count
        problem = replace(package.problem, limits=Limits())
        results = {s.name: nsjudge.judge(s.submission, problem) for s in accepted}
    assert {name: r.message for name, r in results.items() if r.verdict != "accepted"} == {}
