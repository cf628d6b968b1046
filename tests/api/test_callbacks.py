"""Callbacks go only where the operator allows, signed, and are tried again."""

import base64
import hmac
import http.server
import json
import socket
import threading
import time
from email.utils import formatdate

import pytest

from nsjudge.errors import InvalidInput
from nsjudge.service.webhooks import Destinations, Message, Undeliverable
from nsjudge.settings import Settings
from tests.support import wait_until
from tests.support.server import Server

SECRET = b"a secret of more than 24 bytes"
SETTING = "whsec_" + base64.b64encode(SECRET).decode()


class Receiver(http.server.ThreadingHTTPServer):
    """Answers with `statuses` in turn, then with 200."""

    def __init__(self):
        self.requests, self.statuses, self.release = [], [], threading.Event()
        self.release.set()
        self.retry_after = "soon"
        receiver = self

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                body = self.rfile.read(int(self.headers["Content-Length"]))
                receiver.requests.append((self.path, self.headers, body))
                receiver.release.wait(60)
                self.send_response(receiver.statuses.pop(0) if receiver.statuses else 200)
                self.send_header("Location", f"{receiver.url}/redirected")
                self.send_header("Retry-After", receiver.retry_after)
                self.end_headers()

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()


@pytest.fixture
def receiver():
    with Receiver() as running:
        yield running
        running.release.set()
        running.shutdown()


@pytest.fixture(scope="module")
def calling():
    with Server(
        languages=["bash"], callback_hosts=["127.0.0.1"], callback_secret=SETTING
    ) as server:
        yield server


def destinations(*hosts):
    return Destinations(Settings(callback_hosts=list(hosts), callback_secret=SETTING))


@pytest.mark.extended
def test_callback_is_signed_redacted_and_shown_as_delivered(calling, receiver):
    tests = [{"stdin": "SECRET", "hidden": True}, {"stdin": {"base64": "/w=="}}]
    result = calling.client.judge(
        language="bash", source="cat", tests=tests, callback_url=f"{receiver.url}/done?a=1"
    )

    wait_until(lambda: calling.client.get(result).callback.state == "delivered")

    ((path, headers, body),) = receiver.requests
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    assert (
        headers["webhook-signature"]
        == "v1," + base64.b64encode(hmac.digest(SECRET, signed, "sha256")).decode()
    )
    assert (path, headers["webhook-id"]) == ("/done?a=1", result.id)
    assert (
        json.loads(body)["tests"]
        == calling.http.get(f"/v1/submissions/{result.id}").json()["tests"]
    )
    assert b"SECRET" not in body


@pytest.mark.extended
@pytest.mark.parametrize("status", [503, 307])
def test_failure_is_shown_and_tried_again_and_no_redirect_is_followed(calling, receiver, status):
    receiver.statuses = [status, status]
    result = calling.client.judge(language="bash", source="true", callback_url=receiver.url)

    state = wait_until(
        lambda: (found := calling.client.get(result).callback).attempts == 2 and found
    )

    assert (state.state, state.last_error) == ("pending", f"the receiver answered {status}")
    assert [path for path, _, _ in receiver.requests] == ["/", "/"]
    calling.client.delete(result)


@pytest.mark.extended
def test_a_receiver_that_is_gone_is_not_tried_again(calling, receiver):
    receiver.statuses = [410]
    result = calling.client.judge(language="bash", source="true", callback_url=receiver.url)

    state = wait_until(lambda: (found := calling.client.get(result).callback).attempts and found)

    assert (state.state, calling.redis.zscore("nsjudge:callbacks", result.id)) == ("failed", None)


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_obeyed_with_jitter(calling, receiver, as_date):
    receiver.statuses, asked_at = [429] * 4, time.time()
    receiver.retry_after = formatdate(asked_at + 1000, usegmt=True) if as_date else "1000"
    request = {"language": "bash", "source": "true", "callback_url": receiver.url}
    results = [calling.client.judge(request) for _ in range(4)]

    wait_until(lambda: all(calling.client.get(each).callback.attempts for each in results))

    due = [calling.redis.zscore("nsjudge:callbacks", each.id) / 1000 - asked_at for each in results]
    assert 998 < min(due) < max(due) - 2 < 1300


@pytest.mark.extended
def test_a_silent_receiver_holds_up_no_other(calling, receiver):
    receiver.release.clear()
    request = {"language": "bash", "source": "true"}
    batch = calling.client.submit_batch([request | {"callback_url": receiver.url}] * 40)
    silenced = list(calling.client.batch_results(batch))

    with Receiver() as other:
        result = calling.client.judge(**request, callback_url=other.url)
        wait_until(lambda: calling.client.get(result).callback.state == "delivered")
        other.shutdown()

    # None of the silent one's has even timed out yet.
    assert (len(receiver.requests), calling.client.get(silenced[0]).callback.attempts) == (8, 0)
    receiver.release.set()
    wait_until(lambda: len(receiver.requests) == 40)


def test_receiver_that_hangs_holds_up_no_judging(calling, receiver):
    receiver.release.clear()
    results = [
        calling.client.judge(language="bash", source="true", callback_url=receiver.url)
        for _ in range(3)
    ]
    wait_until(lambda: len(receiver.requests) == 3)

    assert calling.client.judge(language="bash", source="true").verdict == "completed"

    receiver.release.set()
    wait_until(
        lambda: all(calling.client.get(each).callback.state == "delivered" for each in results)
    )


@pytest.mark.parametrize(
    "url",
    [
        "http://other.example/",
        "http://site.example.other.example/",
        "http://evilhooks.example/",
        "http://site.example@other.example/",
        "http://127.0.0.1/",
        "http://2130706433/",
        "file:///etc/passwd",
        "gopher://site.example/",
        "http://site.example:99999/",
        "http://[",
    ],
)
def test_url_must_name_a_listed_host(url):
    allowed = destinations("site.example", "*.hooks.example", "192.0.2.0/24")
    for fine in ("https://SITE.example/x", "http://a.hooks.example:81/", "http://192.0.2.7/"):
        allowed.check(fine)
    with pytest.raises(InvalidInput, match="callback_url"):
        allowed.check(url)


def test_listed_name_that_leads_to_a_private_address_is_refused_unless_that_is_listed(
    monkeypatch, receiver
):
    real, lookups = socket.getaddrinfo, []

    def resolver(host, *arguments, **options):
        lookups.append(host)
        return real("127.0.0.1", *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolver)
    url, message = f"http://site.example:{receiver.server_port}/", Message("POST", b"{}")

    with pytest.raises(Undeliverable, match="private address"):
        destinations("site.example").send(url, "id", message)
    assert receiver.requests == []

    lookups.clear()
    destinations("site.example", "127.0.0.1").send(url, "id", message)
    assert lookups.count("site.example") == 1  # A second look-up could give another address.
    assert receiver.requests[0][1]["Host"] == f"site.example:{receiver.server_port}"


@pytest.mark.extended
def test_callbacks_need_a_secret():
    with pytest.raises(InvalidInput, match="callback_secret"):
        Destinations(Settings(callback_hosts=["site.example"]))
