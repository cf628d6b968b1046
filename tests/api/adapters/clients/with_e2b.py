"""Uses E2B's Python SDKs. Usage, from test_e2b_clients.py only: python with_e2b.py FUNCTION"""

import asyncio
import base64
import contextlib
import io
import os
import sys
import zipfile
from pathlib import Path

import e2b
import e2b_code_interpreter as interpreter
from e2b import FilesystemEventType, PtySize, Sandbox, SandboxQuery


@contextlib.contextmanager
def raises(kind, words=""):
    try:
        yield
    except kind as error:
        assert words in str(error), error
    else:
        raise AssertionError(f"no {kind.__name__}")


def report():
    script = (
        "import docx; d = docx.Document(); d.add_heading('Sales'); d.save('/home/user/report.docx')"
    )
    with Sandbox.create(envs={"PIP_FIND_LINKS": "/tmp/wheels"}) as sandbox:
        wheels = Path(os.environ["PYTHONPATH"], "wheels").iterdir()
        sandbox.files.write_files(
            [{"path": f"/tmp/wheels/{each.name}", "data": each.read_bytes()} for each in wheels]
        )
        sandbox.files.write("make.py", script)
        assert "Successfully installed" in sandbox.commands.run("pip install python-docx").stdout
        sandbox.commands.run("python make.py")
        written = sandbox.files.read("/home/user/report.docx", format="bytes")
    assert b"Sales" in zipfile.ZipFile(io.BytesIO(written)).read("word/document.xml")


def commands():
    with Sandbox.create(envs={"A": "1"}) as sandbox:
        run = sandbox.commands.run
        done = run("echo $A $B ~ $PWD; echo é >&2", envs={"B": "2"})
        assert (done.stdout, done.stderr) == ("1 2 /home/user /home/user\n", "é\n"), done
        assert len(run("head -c 5000000 /dev/zero").stdout) == 5_000_000
        with raises(e2b.CommandExitException, "code 3"):
            run("exit 3")
        with raises(e2b.TimeoutException):
            run("sleep 60", timeout=0.3)
        with raises(e2b.SandboxException, "the user 'root'"):
            run("true", user="root")

        server = run("python -m http.server -b 127.0.0.1 8000", background=True, timeout=0)
        server.disconnect()
        run("until (: </dev/tcp/127.0.0.1/8000) 2>/dev/null; do sleep 0.05; done")
        assert server.pid in [each.pid for each in sandbox.commands.list()]
        with raises(e2b.SandboxException, "the option `stdin`"):
            sandbox.commands.send_stdin(server.pid, "a")
        assert sandbox.commands.kill(server.pid) and not sandbox.commands.kill(server.pid)

        counter = run("wc -c", background=True, stdin=True)
        counter.disconnect()
        counter = sandbox.commands.connect(counter.pid)
        counter.send_stdin("ab")
        sandbox.commands.stream_input(counter.pid, ["c", b"de"])
        counter.close_stdin()
        assert counter.wait().stdout == "5\n"

        terminal, screen = sandbox.pty.create(PtySize(rows=24, cols=80)), []
        sandbox.pty.resize(terminal.pid, PtySize(rows=30, cols=99))
        sandbox.pty.send_stdin(terminal.pid, b"stty size; exit\n")
        terminal.wait(on_pty=screen.append)
        assert b"30 99" in b"".join(screen), screen


def files():
    with Sandbox.create() as sandbox:
        files, content = sandbox.files, os.urandom(3 << 20)
        assert files.make_dir("a") and not files.make_dir("a")
        watch = files.watch_dir("a", recursive=True, include_entry=True)
        assert files.write("a/b/é 1", content).path == "/home/user/a/b/é 1"
        seen = {(each.name, each.type): each.entry for each in watch.get_new_events()}
        assert seen["b/é 1", FilesystemEventType.WRITE].size == len(content), seen
        watch.stop()

        files.write("/tmp/packed", io.BytesIO(content), gzip=True)
        assert files.rename("/tmp/packed", "a/c").permissions == "-rw-r--r--"
        assert files.read("a/b/é 1", "bytes") == b"".join(files.read("a/c", "stream")) == content
        assert [each.name for each in files.list("a", depth=2)] == ["b", "é 1", "c"]
        files.remove("a")
        assert not files.exists("a")
        with raises(e2b.FileNotFoundException):
            files.read("a")


def lifetime():
    metadata = {"a b": "c&d=%20"}
    first, other = Sandbox.create(timeout=60, metadata=metadata), Sandbox.create()
    found = Sandbox.list(SandboxQuery(metadata=metadata)).next_items()
    assert [each.sandbox_id for each in found] == [first.sandbox_id]
    pages = Sandbox.list(limit=1)
    assert [pages.next_items()[0].sandbox_id for _ in "12"] == [other.sandbox_id, first.sandbox_id]
    assert not pages.has_next

    end = first.get_info().end_at
    assert Sandbox.connect(first.sandbox_id, timeout=5).get_info().end_at == end
    first.set_timeout(600)
    assert first.get_info().end_at > end and first.get_metrics()[0].mem_used > 0
    with raises(e2b.SandboxException, "does not support pausing"):
        first.pause()

    first.files.write("state", "one")
    snapshot = first.create_snapshot(name="start")
    first.files.write("state", "two")
    copies = [Sandbox.create("start"), *first.fork(count=2)]
    assert [each.commands.run("cat ~/state").stdout for each in copies] == ["one", "two", "two"]
    assert Sandbox.list_snapshots().next_items() == [snapshot]
    assert Sandbox.delete_snapshot(snapshot.snapshot_id) and not Sandbox.delete_snapshot("start")

    assert all(each.kill() for each in (first, other, *copies))
    assert not first.is_running() and not first.kill()
    with raises(e2b.SandboxNotRunningException):
        first.commands.run("true")
    with raises(e2b.SandboxNotFoundException):
        Sandbox.connect(first.sandbox_id)


def code():
    with interpreter.Sandbox.create() as sandbox:
        run = sandbox.run_code
        first = run("import os; print(os.getcwd(), 'é'); os.chdir('/tmp'); x = 'hi'; x")
        assert (first.logs.stdout, first.text) == (["/home/user é\n"], "hi"), first
        failed = run("print(os.getcwd()); 1 / 0")
        assert (failed.logs.stdout, failed.logs.stderr) == (["/tmp\n"], []), failed
        assert (failed.error.name, failed.execution_count) == ("ZeroDivisionError", 2)

        figure, said, table = run("""
            import matplotlib.pyplot as plt, pandas
            plt.plot([1, 2])
            plt.show()
            display("then")
            pandas.DataFrame({"a": [1, None]})
        """).results
        assert base64.b64decode(figure.png).startswith(b"\x89PNG") and said.text == "then"
        assert table.is_main_result and table.data == {"a": [1, None]} and "<table" in table.html

        with raises(e2b.TimeoutException):
            run("import time; time.sleep(600)", timeout=0.5)
        assert run("x").text == "hi"

        context = sandbox.create_code_context(cwd="/tmp")
        assert run("x", context=context).error.name == "NameError"
        assert [each.cwd for each in sandbox.list_code_contexts()] == [*["/home/user"] * 2, "/tmp"]
        run("x = 1", context=context)
        sandbox.restart_code_context(context)
        assert run("x", context=context).error
        sandbox.remove_code_context(context)
        with raises(e2b.NotFoundException):
            run("1", context=context)

        assert run("[process.cwd()]", language="js").results[0].json == ["/home/user"]
        shell = run("echo $A; false", language="bash", envs={"A": "1"})
        assert shell.logs.stdout == ["1\n"] and "1" in shell.error.value, shell


def charts():
    with interpreter.Sandbox.create() as sandbox:
        drawn = sandbox.run_code("import matplotlib.pyplot as p; p.bar(['a', 'b'], [3, 4])")
    assert {bar.label: bar.value for bar in drawn.results[0].chart.elements} == {"a": 3, "b": 4}


async def _asynchronous():
    async with await interpreter.AsyncSandbox.create("base") as sandbox:
        events = asyncio.Queue()
        watch = await sandbox.files.watch_dir(".", events.put_nowait)
        await sandbox.files.write("a", "text")
        event = await asyncio.wait_for(events.get(), 30)
        assert (event.name, event.type) == ("a", FilesystemEventType.CREATE)
        await watch.stop()

        done = await asyncio.gather(*(sandbox.commands.run(f"echo {n}") for n in range(10)))
        assert [int(each.stdout) for each in done] == list(range(10))
        ran = await asyncio.gather(*(sandbox.run_code(f"open('a').read() * {n}") for n in (1, 2)))
        assert [each.text for each in ran] == ["text", "texttext"]

        sleeper = await sandbox.commands.run("sleep 600", background=True)
        await sandbox.kill()
        with raises(e2b.SandboxNotRunningException):
            await sleeper.wait()


def asynchronous():
    asyncio.run(_asynchronous())


globals()[sys.argv[1]]()
