"""A judge of a test's own, for settings and language files that an operator might write."""

import glob
from pathlib import Path
from unittest import mock

import yaml

from nsjudge.judging import Judge
from nsjudge.records import Submission, schemas
from nsjudge.sandbox.guests.backend import GuestBackend
from nsjudge.sandbox.nsjail import host
from nsjudge.settings import load_settings
from tests.support import SLOWNESS


def judge_with(folder, languages=None, **settings):
    folder.mkdir(exist_ok=True)
    for name, document in (languages or {}).items():
        (folder / f"{name}.yaml").write_text(yaml.safe_dump(document))
    return Judge(load_settings(languages_dir=str(folder), **settings))


def without_templates():
    """A back end that is opened inside this finds a host that forbids nested namespaces."""
    features = host.probe_features()._replace(nested_namespaces=False)
    return mock.patch.object(host, "probe_features", return_value=features)


def submit(local, language, source, *, session=None, scope="", **fields):
    fields["limits"] = {"cpu_seconds": min(10 * SLOWNESS, 60), **fields.get("limits", {})}
    submission = schemas.load(Submission, {"language": language, "source": source, **fields})
    if session:
        return session.judge(submission, owner=scope)
    with local.session(restock=False) as own:
        return own.judge(submission, owner=scope)


def leftovers(backend):
    """Waiting jails have empty folders, and no cgroup holds a process between runs."""
    # Unlike Path.glob, this bears a used jail's folder being removed meanwhile.
    is_guest = isinstance(backend, GuestBackend)  # A waiting one has a cgroup, and a folder.
    folders = f"{backend.folder}/jail-*" + "/program" * is_guest
    found = glob.glob(f"{folders}/*") + glob.glob(f"{folders}/.*")
    for parent in () if is_guest else backend.cgroups:
        for members in Path(parent).glob("*/cgroup.procs"):
            if members.read_text() or (members.parent / "memory.stat").exists():
                found.append(str(members.parent))
    mounts = Path("/proc/self/mountinfo").read_text().splitlines()
    return found + [mount for mount in mounts if str(backend.folder) in mount]
