"""schemathesis against our own OpenAPI document. FUZZ_SECONDS makes it a long run."""

import itertools
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.server import Server

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
LANGUAGES = ["bash", "python", "text"]


def with_real_names(server):
    """The document, narrowed so that more of what is generated gets past the door and is judged."""
    document = server.http.get("/v1/openapi.json").json()
    submission = document["components"]["schemas"]["Submission"]
    submission["properties"] |= {"language": {"enum": LANGUAGES}, "source": {"type": "string"}}
    submission["required"] = ["language", "source"]
    for name in (
        "environment",
        "flags",
        "problem",
        "problem_version",
        "only",
        "callback_url",
        "interactor",
    ):
        del submission["properties"][name]
    return document


@pytest.mark.extended
@pytest.mark.timeout(3600)
def test_no_request_gets_a_server_error_or_a_reply_outside_the_schema(tmp_path):
    deadline = time.monotonic() + float(os.environ.get("FUZZ_SECONDS", 0))
    with Server(
        languages=LANGUAGES, max_wall_seconds=2, max_cpu_seconds=1, max_workspace_seconds=300
    ) as server:
        documents = [server.http.get("/v1/openapi.json").json(), with_real_names(server)]
        for seed, document in enumerate(itertools.cycle(documents), start=1):
            (tmp_path / "openapi.json").write_text(json.dumps(document))
            command = [
                *(
                    Path(sys.executable).with_name("schemathesis"),
                    "run",
                    "openapi.json",
                    "--url",
                    server.url,
                ),
                *(
                    "--checks",
                    CHECKS,
                    "--seed",
                    str(seed),
                    "--max-examples",
                    "20",
                    "--request-timeout",
                    "120",
                ),
                *("--generation-database", "none", "--suppress-health-check", "all", "--no-color"),
                *("--phases", "coverage,fuzzing,stateful" if seed == 1 else "fuzzing,stateful"),
            ]
            done = subprocess.run(
                command, cwd=tmp_path, capture_output=True, text=True, check=False
            )
            print("\n".join(line[:500] for line in done.stdout.splitlines()), done.stderr)
            assert done.returncode == 0
            if seed >= len(documents) and time.monotonic() > deadline:
                break
        assert '"level": "error"' not in server.log
        # Some requests got as far as a jail. The fuzzer deletes results, so the counters tell.
        assert 'verdict="completed"' in server.http.get("/metrics").text
