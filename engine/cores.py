"""How many workers this process has room for: by CPU affinity, CPU quota and memory."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

from nsjudge.sandbox.kernel import own_cgroup

# Enough for a compiler, or for a test at the default limit with room to spare.
MEMORY_PER_WORKER_BYTES = 1 << 30


def default_worker_count() -> int:
    counts = [len(os.sched_getaffinity(0))]
    counts += [math.floor(quota) for quota in _cpu_quotas()]
    counts += [size // MEMORY_PER_WORKER_BYTES for size in _memory_sizes()]
    return max(min(counts), 1)


def _words(controller: str, *files: str) -> Iterator[list[str]]:
    """The content of these files in our cgroup and in each one above it."""
    own = own_cgroup(controller)
    for folder in [Path(own), *Path(own).parents] if own else ():
        try:
            yield [word for name in files for word in (folder / name).read_text().split()]
        except OSError:
            continue


def _cpu_quotas() -> Iterator[float]:
    for quota, period in (
        *_words("", "cpu.max"),
        *_words("cpu", "cpu.cfs_quota_us", "cpu.cfs_period_us"),
    ):
        if quota.isdigit():
            yield int(quota) / int(period)


def _memory_sizes() -> Iterator[int]:
    yield os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    for (size,) in (*_words("", "memory.max"), *_words("memory", "memory.limit_in_bytes")):
        if size.isdigit():
            yield int(size)
