"""A full disk of the host is our fault, and never passes for the workspace's quota."""

import contextlib
import errno
import os
from pathlib import Path

import pytest

import nsjudge
from nsjudge.errors import TooLarge
from nsjudge.local_workspaces import LocalWorkspaces
from nsjudge.sandbox.nsjail import disks
from nsjudge.settings import load_settings
from nsjudge.workspaces.files import Files
from tests.support.images import image
from tests.support.server import Server


@pytest.fixture(scope="module")
def local():
    with LocalWorkspaces(load_settings(languages=["python", "bash"], workspace_disk_mb=4)) as made:
        yield made


@contextlib.contextmanager
def refused_for_the_host():
    with pytest.raises(nsjudge.Unavailable, match="the host's disk") as caught:
        yield
    assert caught.value.code == "host_disk_full"


def test_an_upload_that_is_within_its_quota_blames_the_host(local, monkeypatch, tmp_path):
    (tmp_path / "file").write_text("new")
    with local.workspace(disk_mb=8) as on_disk, local.workspace() as in_memory:
        on_disk.files.write("file", "old")
        with monkeypatch.context() as patch:
            patch.setattr(disks, "_RESERVE_BYTES", 1 << 60)

            with refused_for_the_host():
                on_disk.files.write("file", bytes(1 << 20))
            with refused_for_the_host():
                on_disk.files.upload_folder(tmp_path)
            for workspace in (on_disk, in_memory):
                with pytest.raises(TooLarge, match="workspace's quota"):
                    workspace.files.write("file", bytes(9 << 20))
            assert on_disk.files.read("file") == b"old"

        assert on_disk.files.write("file", bytes(1 << 20)).size_bytes == 1 << 20


def test_a_programs_files_that_the_host_cannot_keep_are_a_judge_error(local, monkeypatch):
    def write(files, path, source, size_bytes):
        monkeypatch.setattr(disks, "_RESERVE_BYTES", 1 << 60)
        with files.explained(path, is_new=True):
            raise OSError(errno.ENOSPC, "No space left on device")

    with local.workspace(disk_mb=8) as workspace:
        monkeypatch.setattr(Files, "write", write)
        result = workspace.program("bash", "echo ran | tee made")

    assert (result.verdict, result.score, result.stdout) == ("judge_error", None, "ran\n")
    assert "not all of its files were kept: the host's disk" in result.message


@pytest.mark.extended
@pytest.mark.host
@pytest.mark.skipif(os.geteuid() != 0, reason="mounting a small disk needs root")
@pytest.mark.parametrize("lacking", ["bytes", "inodes"])
def test_a_disk_that_is_really_full(tmp_path, lacking):
    shell, cache = image("shell"), load_settings().cache_path
    mount = (
        f"mount -t tmpfs -o size=64m,nr_inodes=999 disk {tmp_path} && "
        f'ln -s {cache}/prepared {cache}/languages {tmp_path} && exec "$@"'
    )
    prefix = ["unshare", "--mount", "sh", "-c", mount, "-"]
    with Server(languages=["python"], cache_dir=tmp_path, prefix=prefix) as server:
        client = nsjudge.Client(server.url, retry_seconds=0)
        workspace = client.workspace(image=shell)
        fillers = Path(f"/proc/{server.process.pid}/root{tmp_path}/fillers")
        fillers.mkdir()
        with pytest.raises(OSError, match="No space"):
            for number in range(1000):
                (fillers / str(number)).write_bytes(bytes(1 << 20 if lacking == "bytes" else 0))
        workspace.command("true")  # It may be stopped for the disk's filling.

        with refused_for_the_host():
            workspace.snapshot()
        with refused_for_the_host():
            workspace.files.write("/made", "text")
        if lacking == "inodes":
            with refused_for_the_host():
                workspace.files.make_folder("/folder")
        failed = workspace.command("echo text >/made")
        assert failed.verdict == "judge_error" and "the host's disk" in failed.message
        assert workspace.command("true").verdict == "completed"

        for filler in fillers.iterdir():
            filler.unlink()
        assert workspace.command("echo text >/made; false").verdict == "runtime_error"


def test_what_a_neighbour_writes_does_not_keep_out_a_file_that_fits(local):
    with local.workspace(disk_mb=16) as workspace, local.workspace(disk_mb=16) as neighbour:
        assert neighbour.command("head -c 7M /dev/zero >file; sync file").verdict == "completed"

        assert workspace.files.write("file", bytes(12 << 20)).size_bytes == 12 << 20
