"""What a coding agent does in a workspace: tools, a server, git, snapshots and large files."""

import json
import zipfile

import pytest

import nsjudge
from nsjudge.errors import NotFound
from nsjudge.local_workspaces import LocalWorkspaces
from nsjudge.settings import load_settings
from tests.support import install, wait_until
from tests.support.server import Server
from tests.workspaces.support import DISK_MB, MEMORY_MB, wheel

SERVER = """
from http.server import BaseHTTPRequestHandler, HTTPServer

class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200), self.end_headers()
        self.wfile.write(b"helo")

server = HTTPServer(("localhost", 8000), Handler)
print("up")
server.serve_forever()
"""
TEST = """
import unittest, urllib.request

class Site(unittest.TestCase):
    def test_greets(self):
        self.assertEqual(urllib.request.urlopen("http://localhost:8000").read(), b"hello")
"""


def said(workspace, script, **fields):
    result = workspace.command(script, **fields)
    assert result.verdict == "completed", result
    return result.stdout


def passes_against_its_server(workspace):
    server = workspace.start(["python", "server.py"], cwd="site")
    assert next(server.stream()).text.startswith("up")
    tested = workspace.command("python -m unittest", cwd="site")
    assert '"GET / HTTP/1.1" 200' in server.kill().stderr
    return tested.exit_code == 0


def test_an_agent_mends_a_web_server_and_goes_on_in_two_copies(host, tmp_path):
    client = host.client
    with zipfile.ZipFile(tmp_path / "site.zip", "w") as archive:
        archive.writestr("server.py", SERVER)
        archive.writestr("test_site.py", TEST)

    with client.workspace(env={"TASK": "greet"}) as workspace:
        workspace.files.unpack(tmp_path / "site.zip", "site")
        said(workspace, "git init -q && git add . && git commit -qm start", cwd="site")
        assert not passes_against_its_server(workspace)
        said(workspace, "sed -i s/helo/hello/ site/server.py; echo note >/tmp/note")
        assert passes_against_its_server(workspace)
        said(workspace, "git commit -qam mend", cwd="site")
        snapshot = workspace.snapshot("mended")

    with (
        client.workspace(snapshot=snapshot.id) as one,
        client.workspace(snapshot=snapshot.id) as two,
    ):
        said(one, "git revert --no-edit HEAD", cwd="site")
        one.start(["python", "server.py"], cwd="site")

        assert passes_against_its_server(two)
        log = (
            "git -C site log --format=%s -1; git -C site status --short; echo $TASK; cat /tmp/note"
        )
        assert (said(one, log), said(two, log)) == (
            'Revert "mend"\ngreet\nnote\n',
            "mend\ngreet\nnote\n",
        )
    assert (snapshot.id, "mended") in [(each.id, each.name) for each in client.snapshots()]
    client.delete_snapshot(snapshot.id)
    with pytest.raises(NotFound, match="no such snapshot"):
        client.workspace(snapshot=snapshot.id)


@pytest.mark.extended
def test_pip_installs_a_local_wheel_for_commands_and_the_running_interpreter(workspace):
    workspace.files.write("tiny-1.0-py3-none-any.whl", wheel())

    said(workspace, "pip install ./tiny-1.0-py3-none-any.whl && pip install tiny")

    assert "tiny" in said(workspace, "pip list")
    assert workspace.run("import tiny; tiny.ANSWER").value == "42"
    assert said(workspace, "PYTHONPATH=. tiny") == "42\n"


def test_large_files_are_on_disk_and_are_no_memory(host):
    disk_mb = 2 * MEMORY_MB
    fill = "for n in $(seq {}); do head -c 8M /dev/zero >$RANDOM$n; done"
    with host.client.workspace(disk_mb=disk_mb) as workspace:
        workspace.run("kept = 1")

        said(workspace, fill.format(MEMORY_MB // 8 + 2))
        assert workspace.run("kept").value == "1"
        over = workspace.command(fill.format(disk_mb // 4))

        assert over.verdict == "output_limit_exceeded" and f"quota of {disk_mb} MB" in over.message
        said(workspace, "rm /home/user/*")
        assert workspace.files.write("again", bytes((DISK_MB + 1) << 20)).size_bytes


@pytest.mark.parametrize(
    ("fields", "told"),
    [
        ({"memory_mb": 10**6}, "max_workspace_memory_mb"),
        ({"disk_mb": 10**6}, "max_workspace_disk_mb"),
        ({"image": "absent"}, "no image 'absent'"),
        ({"files": {"/usr/bin/x": ""}}, "read-only"),
    ],
)
def test_a_workspace_that_cannot_be_made_is_refused_by_name(host, fields, told):
    before = len(host.client.workspaces())

    with pytest.raises(nsjudge.InvalidInput, match=told):
        host.client.workspace(**fields)

    assert len(host.client.workspaces()) == before


def test_calls_and_processes_are_in_the_audit_log(workspace, host):
    workspace.run("1 / 0")
    workspace.start("true")

    def lines():
        text = log.read_text() if (log := host.data_dir / "audit.jsonl").exists() else ""
        own = [json.loads(line) for line in text.split("\n")[:-1] if workspace.id in line]
        return len(own) == 2 and own

    call, process = wait_until(lines)
    assert (call["event"], call["kind"], call["verdict"]) == (
        "workspace_call",
        "code",
        "runtime_error",
    )
    assert (process["event"], process["owner"], "source" in process) == (
        "workspace_process",
        "local",
        False,
    )


def test_a_workspace_needs_no_server(tmp_path):
    (tmp_path / "run").write_text("echo $A")
    with (
        LocalWorkspaces(load_settings(languages=["python"])) as local,
        local.workspace(env={"A": "a"}) as w,
    ):
        w.files.upload_folder(tmp_path, "/tmp/in")

        assert said(w, "sh run >/work/out; cat /work/out", cwd="/tmp/in") == "a\n"
        assert (w.run("open('out').read()").value, w.files.read("out")) == ("'a\\n'", b"a\n")


@pytest.fixture(scope="module")
def whole():
    install("python+pytest")
    with Server(languages=["python", "c", "cpp", "go", "java", "javascript", "rust"]) as server:
        yield server


@pytest.mark.extended
@pytest.mark.parametrize(
    ("script", "printed"),
    [
        (
            "mkdir t; touch own.py; echo 'import own\ndef test(): pass' >t/test_a.py; "
            "PYTHONPATH=. python -m pytest -q t && PYTHONPATH=. pytest -q t",
            "1 passed",
        ),
        (
            "go mod init m; echo 'package main; func main() { println(42) }' >m.go; go run . 2>&1",
            "42",
        ),
        ("cargo new -q app && cd app && cargo run -q", "Hello, world!"),
        ("echo 'int main() { return 42; }' >a.c; make -s a; ./a; echo $?", "42"),
        (
            "echo 'class A { public static void main(String[] a) { System.out.println(42); } }' "
            ">A.java; java A.java",
            "42",
        ),
        (
            """node -e 'const s = http.createServer((q, r) => r.end("42")).listen(3000, async () => {
            fs.watch("."); os.networkInterfaces();
            console.log(await (await fetch("http://127.0.0.1:3000")).text()); process.exit() })'""",
            "42",
        ),
        ("python -m venv v && v/bin/pip --version", "/work/v/"),
    ],
    ids=["pytest", "go", "cargo", "make", "java", "node", "venv"],
)
def test_what_agents_type_works(whole, script, printed):
    with whole.client.workspace(environment="pytest") as workspace:
        assert printed in said(workspace, script, timeout_seconds=400)
