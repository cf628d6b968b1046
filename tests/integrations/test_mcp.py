"""The official MCP client, with `nsjudge mcp` as its server."""

import asyncio
import base64
import json
import os

import mcp
import pytest

from tests.support import NSJUDGE, wait_until

PICTURE = "class Picture: _repr_png_ = lambda self: b'PNG'\ndisplay(Picture())"


async def use_every_tool(*arguments):
    variables = {**os.environ, "NSJUDGE_LANGUAGES": "python"}
    server = mcp.StdioServerParameters(command=NSJUDGE, args=["mcp", *arguments], env=variables)
    async with mcp.Client(server) as client:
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
        assert await call("read_file", path="in/2.png") == [b"2\n"]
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
