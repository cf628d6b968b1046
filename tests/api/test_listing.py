"""Finding work: a batch's items, failures and owners, and what the workers are busy with."""

import httpx
import pytest

from tests.support import wait_until
from tests.support.server import Server


def item(source):
    return {"language": "bash", "source": source, "tests": [{"expected": "1"}]}


def listed(http, **query):
    return http.get("/v1/submissions", params=query).raise_for_status().json()


@pytest.mark.extended
def test_a_batch_is_listed_in_order_and_by_any_failure(server):
    invalid = [{"language": "klingon"}] * 250
    items = [item("echo 2"), item("echo 1"), *invalid, item("exit 1"), item("echo 1")]
    batch = server.http.post("/v1/batches", json={"submissions": items}).json()["id"]
    server.http.get(f"/v1/batches/{batch}?wait=120")

    def pages(**query):
        page = listed(server.http, batch=batch, **query)
        rest = pages(**query | {"cursor": page["next_cursor"]}) if page["next_cursor"] else []
        return [[row["batch_index"] for row in page["submissions"]], *rest]

    assert pages() == [[0, 1, 252, 253]]
    assert pages(limit=3, tests=False) == [[0, 1, 252], [253]]
    assert pages(verdict="any_failure", limit=1) == [[0], [252]]
    assert pages(verdict="accepted", cursor=2) == [[253]]
    assert pages(cursor=999) == [[]]
    failures = listed(server.http, verdict="any_failure", limit=2)["submissions"]
    assert [row["verdict"] for row in failures] == ["runtime_error", "wrong_answer"]
    assert server.http.get("/v1/submissions?batch=none").status_code == 404
    assert server.http.get(f"/v1/submissions?batch={batch}&ids=a").status_code == 400


def test_a_result_says_that_its_own_tests_replaced_the_problems(server):
    server.client.put_problem("replaced", {"tests": [{"expected": "2"}]})
    assert server.client.judge(**item("echo 1"), problem="replaced").own_tests
    assert not server.client.judge(language="bash", source="", problem="replaced").own_tests
    assert not server.client.judge(**item("echo 1")).own_tests


def test_every_field_of_a_checker_is_described(server):
    checker = server.http.get("/v1/openapi.json").json()["components"]["schemas"]["Checker"]
    assert [
        name for name, field in checker["properties"].items() if not field.get("description")
    ] == []


@pytest.mark.extended
def test_an_admin_sees_owners_and_a_worker_runs_one_item_at_a_time():
    with Server(languages=["bash"], max_workspaces=0) as server:
        ann, root = (
            httpx.Client(base_url=server.url, headers={"Authorization": f"Bearer {key}"})
            for key in (server.create_key("ann"), server.create_key("root", "--role", "admin"))
        )
        assert ann.get("/v1/caller").json() == {"owner": "ann", "role": "submit"}
        assert root.get("/v1/caller").json() == {"owner": "root", "role": "admin"}
        sleeper = {"language": "bash", "source": "sleep 100", "limits": {"wall_seconds": 120}}
        ann.post("/v1/batches", json={"submissions": [sleeper] * 20}).raise_for_status()
        wait_until(lambda: root.get("/v1/health").json()["queue"]["running"])
        batch = root.post("/v1/batches", json={"submissions": [sleeper]}).json()["id"]

        wait_until(lambda: len(root.get("/v1/health").json()["queue"]["owners"]) == 2)
        queue = root.get("/v1/health").json()["queue"]
        assert (queue["running"], queue["held"]) == (1, 5)
        assert queue["owners"] == [
            {"owner": "ann", "workers": 1, "waiting_jobs": 3},
            {"owner": "root", "workers": 0, "waiting_jobs": 1},
        ]
        assert "owners" not in ann.get("/v1/health").json()["queue"]

        assert [row["owner"] for row in listed(root, limit=2)["submissions"]] == ["root", "ann"]
        assert {row["owner"] for row in listed(root, owner="ann")["submissions"]} == {"ann"}
        assert "owner" not in listed(ann, owner="ann")["submissions"][0]
        assert ann.get("/v1/submissions?owner=root").status_code == 403
        assert ann.get(f"/v1/submissions?batch={batch}").status_code == 404
