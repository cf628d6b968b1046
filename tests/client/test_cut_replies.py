"""A server may die between a reply's headers and the end of its body."""

import asyncio
import http.server
import threading

import pytest

import nsjudge
from nsjudge.client.transport import Transport

REPLY = b'{"id": "one", "status": "finished", "verdict": "completed", "language": "bash"}'
SUBMISSION = {"language": "bash", "source": "true"}


class CutsItsFirstReply(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.keys.append(self.headers["Idempotency-Key"])
        self.send_response(200)
        self.send_header("Content-Length", len(REPLY))
        self.end_headers()
        self.wfile.write(REPLY if len(self.server.keys) > 1 else REPLY[:10])


@pytest.fixture
def dying():
    with http.server.HTTPServer(("127.0.0.1", 0), CutsItsFirstReply) as server:
        server.keys, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def judge(url):
    with nsjudge.Client(url) as client:
        return client.judge(SUBMISSION)


def judge_asynchronously(url):
    async def ask():
        async with nsjudge.AsyncClient(url) as client:
            return await client.judge(SUBMISSION)

    return asyncio.run(ask())


@pytest.mark.parametrize("ask", [judge, judge_asynchronously])
def test_a_submission_is_asked_for_again_under_the_same_key(dying, ask):
    assert ask(dying.url).verdict == "completed"

    first, second = dying.keys
    assert first and first == second


def test_a_request_that_cannot_be_repeated_is_not(dying):
    transport = Transport(dying.url, None, 10)

    with pytest.raises(nsjudge.Unavailable) as failure:
        transport.request("POST", "/", body=b"{}", repeatable=False)

    assert (failure.value.code, len(dying.keys)) == ("connection_lost", 1)
    transport.close()
