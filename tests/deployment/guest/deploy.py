"""deploy.py PLAN: what an operator does in the guest of test_booted.py. Prints what it finds."""

import hashlib
import json
import os
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

plan = json.loads(Path(sys.argv[1]).read_text())
SOURCE = """
import os
order = input()
if order == "hog": held = b"x" * (100 << 20)
if order == "call": __import__("_socket").socket()
print(os.getuid())
"""


def shell(script):
    return subprocess.check_output(["bash", "-ec", script], text=True).strip()


def ask(path, body=None, method=None):
    headers = {"Authorization": f"Bearer {key}"}
    request = urllib.request.Request(
        f"http://127.0.0.1:8080/v1/{path}", body, headers, method=method
    )
    with urllib.request.urlopen(request) as reply:
        return json.loads(reply.read() or "null")


def the_worker(other_than=None):
    for attempt in range(1, 600):
        # Asking is costly here, so only when it is taking long.
        assert attempt % 30 or unit_property("NRestarts", "redis", "api", "worker") == ["0"] * 3
        try:
            return next(each for each in ask("health")["workers"] if each["name"] != other_than)
        except (urllib.error.URLError, StopIteration):
            time.sleep(1)
    sys.exit("no worker came")


def privileges(pid):
    status = dict(line.split(":") for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    user = shell(f"id -un {status['Uid'].split()[1]}")
    return [user, int(status["CapPrm"], 16), int(status["NoNewPrivs"])]


def examine(worker, pids):
    """The source goes as a blob, which the API writes and the worker reads."""
    digest = hashlib.sha256(SOURCE.encode()).hexdigest()
    ask(f"blobs/{digest}", SOURCE.encode(), "PUT")
    submission = {
        "language": "python",
        "source": {"blob": digest},
        "tests": [{"stdin": order, "expected": "1000"} for order in ("plain", "hog", "call")],
        "limits": {"cpu_seconds": 60, "memory_mb": 32},
    }
    result = ask("submissions?wait=300", json.dumps(submission).encode())
    return {
        "verdicts": [test["verdict"] for test in result["tests"]],
        "enforcement": worker["enforcement"],
        "privileges": list(map(privileges, pids)),
    }


def unit_property(name, *parts):
    units = " ".join(f"nsjudge-{part}" for part in parts)
    return shell(f"systemctl show --value -p {name} {units}").split()


shell(plan["start"])
key = shell(plan["make_key"])
first = the_worker()
facts = {"systemd": examine(first, unit_property("MainPID", "redis", "api", "worker"))}
shell("systemctl stop nsjudge-worker")

container = subprocess.Popen([Path(__file__).with_name("container"), *plan["container"]])
second = the_worker(other_than=first["name"])
init = int(Path(f"/proc/{container.pid}/task/{container.pid}/children").read_text())
facts["container"] = examine(second, [init])
os.kill(init, signal.SIGTERM)
facts["container_status"] = container.wait()

facts["restarts"] = unit_property("NRestarts", "redis", "api")
shell("systemctl stop nsjudge.target 'nsjudge-*'")
facts["endings"] = unit_property("Result", "redis", "api", "worker")
facts["audited"] = len(Path("/var/lib/nsjudge/server/audit.jsonl").read_text().splitlines())
print("FACTS", json.dumps(facts))
