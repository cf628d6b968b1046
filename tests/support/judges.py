"""A judge of a test's own, for settings and language files that an operator might write."""

import glob
from pathlib import Path

import yaml

from nsjudge.judging import Judge
from nsjudge.records import Submission, schemas
from nsjudge.settings import load_settings
from tests.support import SLOWNESS


def judge_with(folder, languages=None, **settings):
    folder.mkdir(exist_ok=True)
    for name, document in (languages or {}).items():
        (folder / f"{name}.yaml").write_text(yaml.safe_dump(document))
    return Judge(load_settings(languages_dir=str(folder), **settings))


def submit(local, language, source, *, bench=None, scope="", **fields):
    fields["limits"] = {"cpu_seconds": min(10 * SLOWNESS, 60), **fields.get("limits", {})}
    submission = schemas.load(Submission, {"language": language, "source": source, **fields})
    try:
        return local.judge(submission, bench=bench, cache_scope=scope)
    finally:
        local.sandbox.settle(restock=False)


def leftovers(sandbox):
    """Waiting jails have empty folders, and no cgroup holds a process between runs."""
    # Unlike Path.glob, this bears a used jail's folder being removed meanwhile.
    found = glob.glob(f"{sandbox.folder}/jail-*/*") + glob.glob(f"{sandbox.folder}/jail-*/.*")
    for parent in sandbox.cgroups:
        for members in Path(parent).glob("*/cgroup.procs"):
            if members.read_text() or (members.parent / "memory.stat").exists():
                found.append(str(members.parent))
    mounts = Path("/proc/self/mountinfo").read_text().splitlines()
    return found + [mount for mount in mounts if str(sandbox.folder) in mount]
