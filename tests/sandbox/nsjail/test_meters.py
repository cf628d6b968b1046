"""The ways of measuring that this host would not choose by itself."""

import types

import pytest

from nsjudge.sandbox.nsjail import backend, meters
from nsjudge.sandbox.nsjail.meters import SampledMeters
from tests.sandbox.test_measurement import SCALE, WORK, work
from tests.support import enforcement
from tests.support.judges import judge_with, submit


def assert_measures_truly(local):
    tests = [work(mb=20), work(), work(mb=15, ms=100, children=1), work(mb=96), work(ms=2000)]
    limits = {"memory_mb": 48, "cpu_seconds": 0.6 * SCALE}

    brief, empty, shared, hog, loop = submit(local, "c", WORK, tests=tests, limits=limits).tests

    assert 20 <= brief.memory_mb < 24
    assert empty.memory_mb < 3
    assert 15 <= shared.memory_mb < 20
    assert shared.cpu_seconds >= 0.19 * SCALE
    assert (hog.verdict, loop.verdict) == ("memory_limit_exceeded", "time_limit_exceeded")


@pytest.mark.extended
def test_without_a_cgroup(tmp_path, monkeypatch):
    monkeypatch.setattr(backend, "best_meters", lambda name: meters.SampledMeters())

    with judge_with(tmp_path) as local:
        assert "sampled" in local.pool.backend.enforcement.weaker[0]
        assert_measures_truly(local)


@pytest.mark.host
def test_without_memory_peak(tmp_path, monkeypatch):
    """As on Linux 5.15 to 5.18."""
    if enforcement().cgroup != "v2":
        pytest.skip("needs cgroup v2")
    exists, read_text = meters.os.path.exists, meters.read_text

    def renamed(path):
        return str(path).replace("memory.peak", "memory.absent")

    monkeypatch.setattr(meters.os.path, "exists", lambda path: exists(renamed(path)))
    monkeypatch.setattr(meters, "read_text", lambda path: read_text(renamed(path)))

    with judge_with(tmp_path) as local:
        assert local.pool.backend.enforcement.cgroup == "v2"
        assert_measures_truly(local)


def test_cpu_time_that_was_seen_stays_when_its_processes_have_gone():
    readings = iter([1.0, 3.5, 1.25])
    view = types.SimpleNamespace(cpu_seconds=lambda: next(readings), memory_bytes=lambda: 0)
    meter = SampledMeters().new(1 << 20, 1, view)

    assert [meter.usage().cpu_seconds for _ in range(2)] == [2.5, 2.5]
