"""With workspace_egress, a workspace reaches the listed hosts and nothing else. All of them are our own."""

import contextlib
import functools
import http.server
import json
import select
import socket
import threading
from unittest import mock

import pytest

from nsjudge.errors import Forbidden, InvalidInput
from nsjudge.workspaces.egress import Allowed
from tests.support import wait_until
from tests.support.server import Server
from tests.workspaces.support import wheel

# Not 127.0.0.1, which inside a workspace is the workspace itself.
ADDRESS = "127.0.0.2"
TUNNEL = """
import http.client
def ask(host, port):
    connection = http.client.HTTPConnection("127.0.0.1", 3128)
    connection.set_tunnel(host, port)
    connection.request("GET", "/tiny/")
    return connection.getresponse().status
"""


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    """The port of a package index."""
    folder = tmp_path_factory.mktemp("index")
    (folder / "tiny").mkdir()
    (folder / "tiny/tiny-1.0-py3-none-any.whl").write_bytes(wheel())
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer((ADDRESS, 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.server_port
        server.shutdown()


@pytest.fixture(scope="module")
def open_host(index):
    variables = [f"PIP_INDEX_URL=http://{ADDRESS}:{index}"]
    with Server(
        languages=["python"], workspace_egress=[f"{ADDRESS}:{index}"], workspace_env=variables
    ) as server:
        yield server
        assert '"level": "error"' not in server.log


@pytest.mark.extended
def test_pip_installs_from_the_operators_index_and_each_connection_is_logged(open_host, index):
    with open_host.client.workspace() as workspace:
        result = workspace.command("pip install -q tiny && tiny")

        assert (result.stdout, workspace.info.egress) == ("42\n", [f"{ADDRESS}:{index}"]), result

    def connections():
        text = log.read_text() if (log := open_host.data_dir / "audit.jsonl").exists() else ""
        lines = map(json.loads, text.split("\n")[:-1])
        return [
            (line["host"], line["port"])
            for line in lines
            if line["id"] == workspace.id and "host" in line
        ]

    wait_until(lambda: connections() == [(ADDRESS, index)] * 2)


@pytest.mark.extended
def test_only_the_listed_host_and_port_are_reached(open_host, index):
    with contextlib.ExitStack() as stack:
        places = [(ADDRESS, 0), ("127.0.0.1", index), ("127.0.0.3", index)]
        others = [stack.enter_context(socket.create_server(place)) for place in places]
        workspace = stack.enter_context(open_host.client.workspace())
        workspace.run(f"{TUNNEL}\nimport socket, urllib.request")

        assert workspace.run(f"ask({ADDRESS!r}, {index})").value == "200"
        for host, port in [*(other.getsockname() for other in others), ("localhost", index)]:
            assert "403" in workspace.run(f"ask({host!r}, {port})").error.message
            assert workspace.run(f"urllib.request.urlopen('http://{host}:{port}')").error
        direct = workspace.run(f"socket.create_connection(({ADDRESS!r}, {index}))")

        assert direct.error.name == "ConnectionRefusedError"
        assert not select.select(others, [], [], 0)[0]


def test_a_workspace_can_do_without_and_a_killed_proxy_comes_back(open_host, index):
    code = f"{TUNNEL}\nask({ADDRESS!r}, {index})"
    with open_host.client.workspace(egress=False) as shut, open_host.client.workspace() as usual:
        assert shut.run(code).error.name == "ConnectionRefusedError"
        usual.command("kill -KILL -1")

        wait_until(lambda: usual.run(code).value == "200")


def test_a_listed_name_may_not_lead_to_a_private_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        found = socket.getaddrinfo("127.0.0.1", port, type=socket.SOCK_STREAM)
        with mock.patch.object(socket, "getaddrinfo", return_value=found):
            with pytest.raises(Forbidden, match="private address"):
                Allowed([f"*.example.invalid:{port}"]).connect("a.example.invalid", port)
            assert not select.select([listener], [], [], 0)[0]
            Allowed([f"a.invalid:{port}", f"127.0.0.0/8:{port}"]).connect("a.invalid", port).close()


@pytest.mark.extended
def test_a_bad_entry_is_named():
    with pytest.raises(InvalidInput, match=r"workspace_egress: 'http://a\.invalid'"):
        Allowed(["http://a.invalid"])
