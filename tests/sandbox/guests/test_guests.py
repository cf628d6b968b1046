"""gVisor and the microVM as a user meets them. tests/sandbox/test_contract.py has their contract."""

import os
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import psutil
import pytest
from msgspec.structs import replace

from nsjudge import workdir
from nsjudge.doctor import proofs
from nsjudge.errors import SandboxError
from nsjudge.sandbox import BoxPool, Root
from nsjudge.sandbox.backends import open_backend
from nsjudge.sandbox.guests.enclosure import Enclosure
from nsjudge.sandbox.microvm import backend as microvm
from nsjudge.sandbox.microvm import frames, link
from nsjudge.sandbox.nsjail import backend as nsjail
from nsjudge.sandbox.nsjail.meters import SampledMeters
from nsjudge.settings import load_settings
from tests.sandbox.nsjail.test_cleanup import is_gone
from tests.sandbox.test_contract import SPEC, run
from tests.support import ROOT, rungs, wait_until
from tests.support.judges import judge_with, submit

pytestmark = pytest.mark.extended

WORKER = """
from nsjudge.sandbox import BoxPool, Capture
from nsjudge.sandbox.backends import open_backend
from nsjudge.settings import load_settings
from tests.sandbox.test_contract import LIMITS, SPEC, shell
pool = BoxPool(open_backend(load_settings()))
box = pool.take(SPEC)
pool.prefetch(SPEC)
box.start(shell("echo up; while :; do :; done"), [b"", open(1, "wb", 0), Capture(0)], LIMITS).wait()
"""
RECURSION = """
#include <stdio.h>
int down(int n) { volatile char frame[1000]; frame[0] = 1; return n ? down(n - 1) + frame[0] : 0; }
int main(void) { int n; scanf("%d", &n); printf("%d", down(n)); }
"""


def opened(rung, **settings):
    return open_backend(load_settings(**rungs.SETTINGS[rung] | settings))


@pytest.fixture(scope="module")
def on_gvisor(tmp_path_factory):
    with judge_with(tmp_path_factory.mktemp("languages"), isolation="gvisor") as local:
        yield local


@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    ("rung", "path", "chosen"),
    [
        ("gvisor", "execution/test_matrix.py", "not pypy and not python2 and not wasm"),
        ("gvisor", "judging/kinds/test_interactive.py", "first_decides or too_slow"),
        ("gvisor", "execution/test_warm_python.py", "memory_limit_is_the_same"),
        ("gvisor", "workspaces/test_streams.py", "slow_reader or input or both_streams"),
        ("gvisor", "workspaces/test_files.py", "moved_linked"),
        ("gvisor", "workspaces/test_agents.py", "mends_a_web_server"),
        (
            "microvm",
            "execution/test_matrix.py",
            "([c- or [python-) and (accepted] or memory_limit_exceeded])",
        ),
        ("microvm", "judging/kinds/test_interactive.py", "first_decides and accepted"),
    ],
)
def test_programs_get_the_same_verdicts(rung, path, chosen):
    command = [sys.executable, "-m", "pytest", "-q", "--isolation", rung, "-k", chosen]

    done = subprocess.run(
        [*command, f"tests/{path}"], cwd=ROOT, capture_output=True, text=True, check=False
    )

    assert done.returncode == 0, done.stdout[-5000:]


@pytest.mark.parametrize("rung", rungs.SETTINGS)
def test_a_killed_worker_leaves_no_monitor_mount_or_cgroup(rung, tmp_path):
    variables = os.environ | rungs.variables(rung) | {"NSJUDGE_WORK_DIR": str(tmp_path / "work")}
    command = [sys.executable, "-c", WORKER]
    with subprocess.Popen(command, cwd=ROOT, env=variables, stdout=subprocess.PIPE) as worker:
        try:
            assert worker.stdout.readline() == b"up\n"
            family = psutil.Process(worker.pid).children(recursive=True)
            (folder,) = (tmp_path / "work").glob("nsjudge-*")
            cgroups = (folder / "cgroups").read_text().splitlines()
            assert any(each.name().startswith(("runsc", "qemu")) for each in family) and cgroups
        finally:
            worker.kill()

    wait_until(lambda: all(map(is_gone, family)), what="the end of the monitors")
    wait_until(lambda: workdir.sweep(tmp_path / "work") or not folder.exists(), what="the sweep")
    assert not any(map(os.path.exists, cgroups))
    assert str(tmp_path) not in Path("/proc/self/mountinfo").read_text()


@pytest.mark.parametrize("rung", rungs.SETTINGS)
def test_a_monitor_is_jailed_itself(rung):
    with BoxPool(opened(rung)) as pool, pool.box(SPEC):
        family = psutil.Process().children(recursive=True)
        monitor = next(each for each in family if each.name().startswith(("runsc", "qemu")))
        seen = Path(f"/proc/{monitor.pid}")

        assert monitor.uids().real != 0 and "\nSeccomp:\t2" in (seen / "status").read_text()
        assert os.readlink(seen / "ns/net") != os.readlink("/proc/self/ns/net")
        assert (seen / "root/rootfs").is_dir() and not (seen / "root/etc/passwd").exists()


@pytest.mark.parametrize("rung", rungs.SETTINGS)
def test_without_a_cgroup_the_rung_is_refused_with_the_cure(rung):
    with (
        mock.patch.object(nsjail, "best_meters", return_value=SampledMeters()),
        pytest.raises(SandboxError, match=r"cgroup.*Start nsjudge with"),
    ):
        opened(rung)


@pytest.mark.parametrize(
    ("rung", "setting"), [("gvisor", "runsc"), ("microvm", "qemu"), ("microvm", "microvm_kernel")]
)
def test_what_is_missing_is_named(rung, setting):
    with pytest.raises(SandboxError, match="/no/such") as refusal:
        opened(rung, **{setting: "/no/such"})

    assert setting in refusal.value.message


def test_doctors_proofs_hold_on_gvisor(on_gvisor):
    assert [check for check in proofs.prove_limits(on_gvisor.judge) if check.status != "ok"] == []


def test_a_stack_on_gvisor_may_take_all_of_the_memory(on_gvisor):
    tests = [{"stdin": depth, "expected": depth} for depth in ("200000", "900000")]

    result = submit(on_gvisor, "c", RECURSION, tests=tests, limits={"memory_mb": 256})

    assert result.tests[0].verdict == "accepted" and 190 < result.tests[0].memory_mb < 215
    assert result.tests[1].verdict == "memory_limit_exceeded"


@pytest.mark.parametrize("memory_mb", [32, 128, 160])
def test_a_stack_that_ends_on_gvisor_has_passed_the_memory_limit(on_gvisor, memory_mb):
    tests = [{"stdin": "900000"}] * 3

    result = submit(on_gvisor, "c", RECURSION, tests=tests, limits={"memory_mb": memory_mb})

    assert [test.verdict for test in result.tests] == ["memory_limit_exceeded"] * 3


def test_memory_that_was_freed_on_gvisor_does_not_add_up(on_gvisor):
    source = "for _ in range(int(input())): len(b'x' * (40 << 20))"

    result = submit(on_gvisor, "python", source, tests=[{"stdin": n} for n in ("1", "20", "0")])

    assert [40 < test.memory_mb < 90 for test in result.tests] == [True, True, False]


def test_a_gvisor_that_the_host_ends_is_the_programs_verdict(on_gvisor):
    source = "print('up', flush=True); len(b'x' * (int(input()) << 20))"
    tests = [{"stdin": size} for size in ("400", "1")]

    # With no samples, only the host's limit is left.
    with mock.patch("nsjudge.sandbox.gvisor.meters._LASTING_SECONDS", 1000):
        result = submit(
            on_gvisor, "python", source, tests=tests, limits={"memory_mb": 64}, collect=["*"]
        )

    assert [(test.verdict, test.stdout) for test in result.tests] == [
        ("memory_limit_exceeded", "up\n"),
        ("completed", "up\n"),
    ]


def test_each_microvm_has_its_own_random_numbers_and_the_right_time():
    with BoxPool(opened("microvm")) as pool, pool.box(SPEC) as one, pool.box(SPEC) as other:
        began = time.time()
        said = [
            run(box, "od -An -N16 -tx8 /dev/urandom; date +%s")[1].split() for box in (one, other)
        ]

        assert said[0][:2] != said[1][:2]
        assert all(began - 10 < int(words[2]) < time.time() + 10 for words in said)
        assert "for tests only" in pool.backend.notes()[-1].advice


def test_carrying_input_into_a_microvm_is_not_the_programs_time():
    def pieces_sent(_=None):
        return sum(call.args[0] == frames.Kind.DATA for call in framed.call_args_list)

    with (
        BoxPool(opened("microvm")) as pool,
        pool.box(SPEC) as box,
        mock.patch.object(link, "frame", wraps=link.frame) as framed,
        mock.patch.object(Enclosure, "cpu_seconds", pieces_sent),
    ):
        runs = [run(box, "wc -c", bytes(4 << 20)) for _ in range(2)]

    assert [(outcome.cpu_seconds, said) for outcome, said in runs] == [(0, "4194304\n")] * 2
    assert pieces_sent() == 128


@pytest.mark.parametrize(
    ("changes", "name"),
    [({"is_machine": True}, "a workspace"), ({"root": Root(("/",))}, "an image")],
)
def test_what_a_microvm_cannot_do_is_refused_by_name(changes, name):
    with (
        BoxPool(opened("microvm")) as pool,
        pytest.raises(SandboxError, match=f"cannot run {name}"),
    ):
        pool.take(replace(SPEC, **changes))


def test_a_guest_that_cannot_be_saved_is_our_error(tmp_path):
    (tmp_path / "microvm").touch()

    with pytest.raises(SandboxError, match=r"could not be prepared.*File exists"):
        opened("microvm", cache_dir=str(tmp_path))


@pytest.mark.host
def test_kvm_that_boots_nothing_in_time_is_refused_and_remembered(tmp_path):
    if not os.access("/dev/kvm", os.W_OK):
        pytest.skip("needs /dev/kvm")
    settings = {"microvm_emulation": False, "cache_dir": str(tmp_path)}

    with (
        mock.patch.object(microvm, "KVM_BOOT_SECONDS", 0.001),
        pytest.raises(SandboxError, match=r"no guest has booted.*hardware virtualisation"),
    ):
        opened("microvm", **settings)
    with pytest.raises(SandboxError, match="To try again, delete"):
        opened("microvm", **settings)
