"""Many clients wait at once."""

import asyncio
import json
import socket
import time

import pytest

from tests.support import wait_until
from tests.support.server import Server

pytestmark = pytest.mark.extended

QUICK = {"language": "bash", "source": "read word; echo $word"}


async def exchange(port, request_line, body=b""):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(f"{request_line} HTTP/1.0\r\nContent-Length: {len(body)}\r\n\r\n".encode() + body)
    try:
        return (await reader.read()).decode()
    finally:
        writer.close()


def test_950_clients_wait_or_stream_while_health_answers():
    with Server(workers=0, languages=["bash"]) as server:
        port = server.http.base_url.port
        streamed = [
            server.client.submit(**QUICK, tests=[{"stdin": f"s{n}"}]).id for n in range(475)
        ]
        bodies = [json.dumps({**QUICK, "tests": [{"stdin": f"w{n}"}]}).encode() for n in range(475)]

        def once_all_wait():
            wait_until(lambda: server.client.health()["queue"]["queued"]["normal"] == 950, 120)
            assert server.processes("nsjudge api")[-1].num_threads() > 950
            assert server.http.get("/v1/health/live").status_code == 200
            return server.add_worker(languages=["bash"])

        async def everyone():
            return await asyncio.gather(
                asyncio.to_thread(once_all_wait),
                *(exchange(port, f"GET /v1/submissions/{each}/events") for each in streamed),
                *(exchange(port, "POST /v1/submissions?wait=300", body) for body in bodies),
            )

        worker, *replies = asyncio.run(everyone())
        worker.stop()

    for reply, word in zip(
        replies, (f"{kind}{n}" for kind in "sw" for n in range(475)), strict=True
    ):
        assert " 200 " in reply[:20]
        assert f'"stdout":"{word}\\n"' in reply
        assert '"status":"finished"' in reply


def test_waiters_past_their_cap_cannot_starve_the_api():
    with Server(workers=0, max_waiters=2) as server:
        url = f"/v1/submissions/{server.client.submit(QUICK).id}"
        with server.http.stream("GET", f"{url}/events"), server.http.stream("GET", f"{url}/events"):
            assert server.http.get(f"{url}?wait=60").json()["error"]["code"] == "too_many_waiters"
            assert server.http.get(f"{url}/events").status_code == 429
            assert server.http.post("/v1/submissions?wait=60", json=QUICK).status_code == 202
            assert server.http.post(f"{url}/cancel").status_code == 200
        wait_until(lambda: server.http.get(f"{url}/events").status_code == 200)


@pytest.mark.parametrize("path", ["submissions/{}?wait=300", "submissions/{}/events"])
def test_a_waiter_that_disconnects_gives_its_seat_up(path):
    with Server(workers=0, max_waiters=1) as server:
        url = "/v1/" + path.format(queued := server.client.submit(QUICK).id)

        def status():
            return server.http.get(f"/v1/submissions/{queued}?wait=0.01").status_code

        with socket.create_connection(("127.0.0.1", server.http.base_url.port)) as waiter:
            waiter.sendall(f"GET {url} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
            time.sleep(0.5)
            wait_until(lambda: status() == 429)

        wait_until(lambda: status() == 202, 8)
