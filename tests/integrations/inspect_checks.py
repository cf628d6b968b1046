"""Run by a Python that has inspect_ai: prints how its self-check and a small evaluation end."""

import asyncio
import json

from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.scorer import includes
from inspect_ai.solver import solver
from inspect_ai.util import sandbox
from inspect_ai.util._sandbox import self_check
from inspect_ai.util._sandbox.registry import registry_find_sandboxenv


async def failure_of(check):
    provider = registry_find_sandboxenv("nsjudge")
    environments = await provider.sample_init("self-check", None, {})
    try:
        await check(environments["default"])
    except Exception as error:
        return f"{type(error).__name__}: {error}"[:300]
    finally:
        await provider.sample_cleanup("self-check", None, environments, False)


async def checked():
    checks = {name: check for name, check in vars(self_check).items() if name.startswith("test_")}
    return dict(zip(checks, await asyncio.gather(*map(failure_of, checks.values())), strict=True))


@solver
def reads_its_files():
    async def solve(state, generate):
        state.output.completion = (await sandbox().exec(["cat", "given", "made"])).stdout
        return state

    return solve


sample = Sample(
    input="", target="in out", files={"given": "in "}, setup="#!/bin/sh\necho out >made"
)
task = Task(dataset=[sample], solver=reads_its_files(), scorer=includes(), sandbox="nsjudge")
(log,) = eval(task, model="mockllm/model", display="none")
score = log.samples[0].scores["includes"].value if log.status == "success" else str(log.error)
print(json.dumps({"score": score, "checks": asyncio.run(checked())}))
