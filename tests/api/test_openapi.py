"""schemathesis against our own OpenAPI document. FUZZ_SECONDS makes it a long run."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.server import Server

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


@pytest.mark.extended
@pytest.mark.timeout(3600)
def test_no_request_gets_a_server_error_or_a_reply_outside_the_schema(tmp_path):
    deadline = time.monotonic() + float(os.environ.get("FUZZ_SECONDS", 0))
    with Server(
        languages=["bash", "python", "text"], max_wall_seconds=2, max_cpu_seconds=1
    ) as server:
        for seed in range(1, 10_000):
            command = [
                *(
                    Path(sys.executable).with_name("schemathesis"),
                    "run",
                    f"{server.url}/v1/openapi.json",
                ),
                *(
                    "--checks",
                    CHECKS,
                    "--seed",
                    str(seed),
                    "--max-examples",
                    "25",
                    "--request-timeout",
                    "60",
                ),
                *("--generation-database", "none", "--suppress-health-check", "all", "--no-color"),
            ]
            done = subprocess.run(
                command, cwd=tmp_path, capture_output=True, text=True, check=False
            )
            assert done.returncode == 0, done.stdout[-8000:] + done.stderr
            print(done.stdout[-400:])
            if time.monotonic() > deadline:
                break
        assert '"level": "error"' not in server.log
        assert server.client.health()["queue"]["running"] >= 0 and list(server.client.submissions())
