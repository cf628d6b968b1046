"""What the providers of both frameworks are built on."""

import asyncio

import pytest

from nsjudge.integrations.machine import Machine, Ran


@pytest.mark.extended
def test_the_end_of_each_stream_is_kept(agents_server):
    async def run(script):
        machine = await Machine.create(agents_server.url)
        try:
            return await machine.run(["bash", "-c", script], keep_characters=9)
        finally:
            await machine.destroy()

    ran = asyncio.run(run(r"seq 100000; printf '\r\n'; echo no >&2; exit 3"))

    assert ran == Ran(3, "100000\n\r\n", "no\n", timed_out=False)
