"""The official MCP client, with `nsjudge mcp` as its server."""

import asyncio
import base64
import contextlib
import functools
import json
import os
import signal
import subprocess

import mcp
import psutil
import pytest

from tests.support import NSJUDGE, wait_until
from tests.support.server import is_gone, leftovers

PICTURE = "class Picture: _repr_png_ = lambda self: b'PNG'\ndisplay(Picture())"
VARIABLES = {**os.environ, "NSJUDGE_LANGUAGES": "python"}
ENDLESS = "touch begun; sleep 9876"


def connected(*arguments):
    command = mcp.StdioServerParameters(command=NSJUDGE, args=["mcp", *arguments], env=VARIABLES)
    return mcp.Client(command)


async def said(client, name, fails=False, **given):
    result = await client.call_tool(name, given)
    assert result.is_error == fails, result
    return result.content[0].text


def below(process):
    """The descendants of a process, by the last word of their command lines."""
    found = {}
    for child in process.children(recursive=True):
        with contextlib.suppress(psutil.Error, IndexError):
            found[child.cmdline()[-1]] = child
    return found


@pytest.fixture(params=["alone", pytest.param("on a server", marks=pytest.mark.extended)])
def server(request):
    return request.getfixturevalue("agents_server") if request.param != "alone" else None


def arguments_for(server):
    return ["--url", server.url] if server else []


async def use_every_tool(*arguments):
    async with connected(*arguments) as client:
        used = set()

        async def call(name, fails=False, **given):
            used.add(name)
            result = await client.call_tool(name, given)
            assert result.is_error == fails, result
            return [
                part.text if part.type == "text" else base64.b64decode(part.data)
                for part in result.content
            ]

        assert await call("write_file", path="in/n.txt", content="21") == [
            "Wrote 2 bytes to in/n.txt"
        ]
        assert await call("run_code", code="n = int(open('in/n.txt').read())") == ["[no output]"]
        assert await call("run_code", code=f"{PICTURE}\nprint('twice'); 2 * n") == [
            "twice\n42",
            b"PNG",
        ]
        assert "ZeroDivisionError" in (await call("run_code", fails=True, code="1 / 0"))[0]
        at_once = [
            call("run_command", command=f"echo {n} >{n}.png; echo $PWD", cwd="in") for n in "12"
        ]
        assert (await asyncio.gather(*at_once))[0] == ["/work/in\n[1 files changed: in/1.png]"]
        assert await call("read_file", path="/home/user/in/n.txt") == ["21"]
        assert await call("read_file", path="in/2.png") == ["2\n"]
        await call("write_file", path="in/p", content="iVBO\nRw0K", encoding="base64")
        assert await call("read_file", path="in/p") == [b"\x89PNG\r\n"]
        assert (
            "there is no file 'absent'" in (await call("read_file", fails=True, path="absent"))[0]
        )
        assert await call("list_files") == ["in/"]
        tests = [{"stdin": "1", "expected": "1"}, {"stdin": "2", "expected": "3"}]
        (judged,) = map(
            json.loads, await call("judge", language="python", source="print(input())", tests=tests)
        )
        assert (judged["verdict"], judged["accepted"], judged["first_others"][0]["name"]) == (
            "wrong_answer",
            1,
            "2",
        )
        assert "no language" in (await call("judge", fails=True, language="klingon", source=""))[0]
        assert used == {tool.name for tool in (await client.list_tools()).tools}


def test_every_tool_works_with_no_server():
    asyncio.run(use_every_tool())


@pytest.mark.extended
def test_every_tool_works_on_a_server_and_the_workspace_ends_with_the_connection(agents_server):
    asyncio.run(use_every_tool("--url", agents_server.url))

    wait_until(lambda: not agents_server.client.workspaces())


@pytest.mark.extended
def test_nothing_is_ignored_or_cut_in_silence(server):
    async def use():
        async with connected(*arguments_for(server)) as client:
            ask = functools.partial(said, client)
            assert "no argument 'env'" in await ask("run_command", True, command="touch a", env={})
            program = {"language": "python", "source": "print(1)"}
            assert "no argument 'checker'" in await ask("judge", True, **program, checker="float")
            assert "points is not used" in await ask("judge", **program, tests=[{"points": 2}])
            for content in ("hello, world!!!!==", "aGk=aGk="):
                given = {"path": "a", "content": content, "encoding": "base64"}
                assert "not valid base64" in await ask("write_file", True, **given)
            assert await ask("list_files") == "[empty]"

            for code in ("'a' * 10**5", "for _ in range(50): display('a' * 1000)"):
                text = await ask("run_code", code=code)
                assert len(text) < 17_000 and text.endswith("a\n[not all is shown]")
            await ask("run_command", command="truncate -s 17M large; ln -s large link")
            assert "over 16 MB" in await ask("read_file", True, path="link")

    asyncio.run(use())


@pytest.mark.extended
def test_a_cancelled_call_stops_and_one_that_waited_never_starts(server):
    async def use():
        async with connected(*arguments_for(server)) as client:
            run = functools.partial(said, client, "run_command", timeout_seconds=3600)
            running = asyncio.create_task(run(command=ENDLESS))
            await asyncio.to_thread(wait_until, lambda: "9876" in below(psutil.Process()))
            waiting = asyncio.create_task(run(command="touch waited"))
            for task in (waiting, running):
                await client.list_tools()  # The server has then read all that came before.
                task.cancel()
                await asyncio.wait([task])
            assert await run(command="ls") == "begun"

    asyncio.run(use())


@pytest.mark.extended
def test_a_workspace_whose_jail_has_failed_is_replaced():
    async def use():
        async with connected() as client:
            for name, given in (("run_command", {"command": "true"}), ("list_files", {})):
                await said(client, "write_file", path="a", content="")
                (own,) = (p for p in psutil.Process().children() if p.cmdline()[-1:] == ["mcp"])
                processes = own.children(recursive=True)
                for process in processes:
                    with contextlib.suppress(psutil.NoSuchProcess):
                        process.kill()
                wait_until(lambda processes=processes: all(map(is_gone, processes)))
                assert "a new, empty one" in await said(client, name, True, **given)
                assert await said(client, "list_files") == "[empty]"

    asyncio.run(use())


@pytest.mark.extended
@pytest.mark.parametrize("ending", [None, signal.SIGTERM])
def test_it_ends_in_the_middle_of_a_call_and_leaves_nothing(server, ending):
    me = {"name": "test", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": me}
    call = {"name": "run_command", "arguments": {"command": ENDLESS, "timeout_seconds": 3600}}
    command, pipes = [NSJUDGE, "mcp", *arguments_for(server)], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipes, stdout=pipes, env=VARIABLES, text=True) as process:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=process.stdin, flush=True)

        try:
            send(id=1, method="initialize", params=hello)
            process.stdout.readline()
            send(method="notifications/initialized")
            send(id=2, method="tools/call", params=call)
            sleeper = wait_until(lambda: below(psutil.Process()).get("9876"))
            process.send_signal(ending) if ending else process.stdin.close()
            wait_until(lambda: process.poll() is not None)
        finally:
            process.kill()

    assert process.returncode == (128 + ending if ending else 0)
    assert is_gone(sleeper) and not leftovers(process.pid)
    assert not (server and server.client.workspaces())
