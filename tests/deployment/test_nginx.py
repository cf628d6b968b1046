"""Real nginx with config/nginx.conf, in front of a real server."""

import contextlib
import hashlib
import json
import re
import socket
import ssl
import subprocess
from pathlib import Path
from typing import NamedTuple

import httpx
import pytest

from nsjudge.api.queries import MAX_WAIT_SECONDS
from nsjudge.settings import Settings, load_settings
from tests.deployment.support import CONFIG, require_program
from tests.support import wait_until
from tests.support.server import Server

pytestmark = pytest.mark.extended

EXAMPLE = (CONFIG / "nginx.conf").read_text()
PROXIES = load_settings(CONFIG / "production.yaml").trusted_proxies
# Nothing can be spooled, since the folder for that is a file.
MAIN = """
daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
http {
    access_log off;
    client_body_temp_path main.conf; proxy_temp_path main.conf;
    fastcgi_temp_path main.conf; scgi_temp_path main.conf; uwsgi_temp_path main.conf;
    include nsjudge.conf;
}
"""
SLEEPER = {"language": "bash", "source": "sleep $(cat)", "limits": {"wall_seconds": 200}}


class Proxy(NamedTuple):
    http: httpx.Client
    tls: ssl.SSLContext
    access_log: Path
    server: Server


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextlib.contextmanager
def proxied(folder, changes=()):
    nginx, openssl = require_program("nginx"), require_program("openssl")
    certify = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    certify += " -addext subjectAltName=IP:127.0.0.1 -out nsjudge.pem -keyout nsjudge.key"
    subprocess.run([openssl, *certify.split()], cwd=folder, check=True, capture_output=True)
    tls = ssl.create_default_context(cafile=folder / "nsjudge.pem")
    with Server(trusted_proxies=PROXIES, languages=["bash"], max_workspaces=0) as server:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        text = EXAMPLE
        for theirs, ours in {
            "127.0.0.1:8080": server.url.removeprefix("http://"),
            "listen 443": f"listen 127.0.0.1:{port}",
            "listen [::]:443 ssl;": "",
            "/etc/ssl/certs": folder,
            "/etc/ssl/private": folder,
            "/var/log/nginx": folder,
            **dict(changes),
        }.items():
            assert theirs in text
            text = text.replace(theirs, str(ours))
        (folder / "nsjudge.conf").write_text(text)
        (folder / "main.conf").write_text(MAIN)
        with (
            subprocess.Popen([nginx, "-p", folder, "-c", "main.conf"]) as process,
            httpx.Client(base_url=f"https://127.0.0.1:{port}", verify=tls, timeout=100) as http,
        ):
            try:
                wait_until(lambda: process.poll() is not None or is_listening(port))
                assert process.poll() is None
                yield Proxy(http, tls, folder / "nsjudge.log", server)
            finally:
                process.terminate()


@pytest.fixture(scope="module")
def proxy(tmp_path_factory):
    with proxied(tmp_path_factory.mktemp("nginx")) as running:
        running.http.headers["Authorization"] = f"Bearer {running.server.create_key()}"
        yield running


def test_each_event_arrives_before_the_next_exists(proxy):
    tests = [{"stdin": seconds} for seconds in ("0", "100", "100", "100")]
    url = proxy.http.post("/v1/submissions", json=SLEEPER | {"tests": tests}).headers["Location"]
    ended = set()

    def end_one_test():
        (sleeper,) = wait_until(lambda: set(proxy.server.processes("sleep 100")) - ended)
        ended.add(sleeper)
        sleeper.terminate()

    with proxy.http.stream("GET", f"{url}/events") as reply:
        names = (line[7:] for line in reply.iter_lines() if line.startswith("event: "))
        assert [next(names), next(names)] == ["compile", "test"]
        for _ in tests[1:-1]:
            end_one_test()
            assert next(names) == "test"
            assert proxy.http.get(url).json()["status"] == "running"
        end_one_test()
        assert list(names) == ["test", "result"]


def test_a_batchs_first_line_arrives_while_the_rest_runs(proxy):
    items = [SLEEPER | {"tests": [{"stdin": seconds}]} for seconds in ("0", "100")]
    url = "/v1/batches/" + proxy.http.post("/v1/batches", json={"submissions": items}).json()["id"]

    with proxy.http.stream("GET", f"{url}/results") as reply:
        rows = map(json.loads, reply.iter_lines())
        assert next(rows)["verdict"] == "completed"
        proxy.http.post(f"{url}/cancel").raise_for_status()
        assert [row["status"] for row in rows] == ["cancelled"]


def test_nginx_outwaits_the_api():
    (seconds,) = re.findall(r"proxy_read_timeout (\d+)s;", EXAMPLE)
    usual = Settings()

    assert int(seconds) > max(MAX_WAIT_SECONDS, usual.max_hold_seconds, usual.max_wall_seconds)


@pytest.mark.parametrize("is_chunked", [False, True])
def test_large_data_streams_through_both_ways(proxy, is_chunked):
    content = bytes([is_chunked]) * (20 << 20)
    url = f"/v1/blobs/{hashlib.sha256(content).hexdigest()}"

    proxy.http.put(url, content=iter([content]) if is_chunked else content).raise_for_status()

    assert hashlib.sha256(proxy.http.get(url).content).hexdigest() in url


def test_an_oversized_upload_gets_the_apis_refusal_before_it_is_sent(proxy):
    head = (
        f"PUT /v1/blobs/{'0' * 64} HTTP/1.1\r\nHost: judge.example.org\r\n"
        f"Authorization: {proxy.http.headers['Authorization']}\r\n"
        f"Content-Length: {10 << 30}\r\n\r\n"
    )
    plain = socket.create_connection(("127.0.0.1", proxy.http.base_url.port), timeout=20)

    with proxy.tls.wrap_socket(plain, server_hostname="127.0.0.1") as connection:
        connection.sendall(head.encode())
        lines = iter(connection.makefile("rb"))

        assert b" 413 " in next(lines)
        assert any(b"too_large" in line for line in lines)


def test_the_audit_log_has_the_clients_address_and_not_one_that_it_claims(proxy):
    elsewhere = httpx.HTTPTransport(verify=proxy.tls, local_address="127.0.0.2")
    headers = {**proxy.http.headers, "X-Forwarded-For": "127.0.0.3"}
    with httpx.Client(base_url=proxy.http.base_url, transport=elsewhere, headers=headers) as http:
        made = http.post("/v1/submissions", json={"language": "bash", "source": ":"}).json()
    audit = proxy.server.data_dir / "audit.jsonl"

    wait_until(lambda: audit.exists() and made["id"] in audit.read_text())

    (line,) = (each for each in audit.read_text().splitlines() if made["id"] in each)
    assert json.loads(line)["address"] == "127.0.0.2"


def test_a_key_in_the_url_stays_out_of_the_access_log(proxy):
    key = proxy.http.headers["Authorization"].split()[1]

    proxy.http.get(f"/judge0/statuses?X-Auth-Token={key}").raise_for_status()
    proxy.http.get(f"/piston/{key}/api/v2/runtimes").raise_for_status()

    wait_until(lambda: "GET /piston/KEY/api/v2/runtimes" in proxy.access_log.read_text())
    assert "GET /judge0/statuses" in proxy.access_log.read_text()
    assert key not in proxy.access_log.read_text()


def test_a_server_without_keys_is_not_opened_by_the_proxy(tmp_path):
    with proxied(tmp_path) as keyless:
        assert keyless.server.http.get("/v1/submissions").status_code == 200
        for host in ("localhost", "127.0.0.1", "judge.example.org"):
            reply = keyless.http.get("/v1/submissions", headers={"Host": host})
            assert reply.json()["error"]["code"] == "host_not_allowed"
