"""inspect_ai and Harbor themselves, on workspaces."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from nsjudge.local import shared_judge
from nsjudge.toolchains import ToolchainId
from tests.support import install, wait_until
from tests.support.images import image

pytestmark = pytest.mark.extended
NEED_SEVERAL_USERS = ["test_exec_as_user", "test_read_file_as_user", "test_write_file_as_user"]


def run(*command, server, cwd):
    variables = {**os.environ, "NSJUDGE_URL": server.url, "HOME": str(cwd)}
    # Neither framework may call home.
    variables |= {"HARBOR_TELEMETRY": "0", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    done = subprocess.run(
        command, cwd=cwd, env=variables, capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stdout + done.stderr
    wait_until(lambda: not server.client.workspaces(), what="the end of its workspaces")
    return done.stdout


def test_inspects_self_check_passes_but_for_several_users(with_extra, agents_server, tmp_path):
    script = Path(__file__).with_name("inspect_checks.py")

    said = json.loads(
        run(with_extra("inspect") / "python", script, server=agents_server, cwd=tmp_path)
    )

    failed = {name: failure for name, failure in said["checks"].items() if failure}
    assert sorted(failed) == NEED_SEVERAL_USERS, failed
    assert all("one user" in failure for failure in failed.values())
    assert said["score"] == "C" and len(said["checks"]) >= 50


def test_harbor_gives_the_oracle_its_reward_and_none_for_doing_nothing(
    with_extra, agents_server, tmp_path
):
    install("python3.12")
    harbor = with_extra(
        "harbor", shared_judge().toolchains.get(ToolchainId("python3.12")).tools["python"]
    )
    files = {
        "task.toml": f'[environment]\ndocker_image = "{image("shell")}"\nworkdir = "/app"\n',
        "instruction.md": "Copy given to answer.",
        "environment/given": "42\n",
        "solution/solve.sh": "#!/bin/bash\ncat given >answer",
        "tests/test.sh": '#!/bin/bash\n[ "$(cat answer)" = 42 ]; echo $((! $?)) >/logs/verifier/reward.txt',
    }
    for name, text in files.items():
        (tmp_path / "task" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "task" / name).write_text(text)

    def reward_of(agent):
        own = ["--env", "nsjudge.integrations.harbor:NsjudgeEnvironment", "--jobs-dir", agent]
        run(
            harbor / "harbor",
            "run",
            "--path",
            "task",
            "--agent",
            agent,
            *own,
            server=agents_server,
            cwd=tmp_path,
        )
        (result,) = (
            json.loads(path.read_text()) for path in (tmp_path / agent).glob("*/*/result.json")
        )
        assert result["exception_info"] is None
        return result["verifier_result"]["rewards"]["reward"]

    assert (reward_of("oracle"), reward_of("nop")) == (1, 0)
