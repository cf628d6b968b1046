"""A workspace whose root is an image."""

import time

import pytest

import nsjudge
from nsjudge.store import redis_keys
from tests.support.images import image


def test_it_is_root_in_a_private_copy_and_a_snapshot_keeps_what_changed(host):
    client, look = host.client, "echo $UID $FROM_IMAGE; cat /opt/made; ls /usr/bin/rm /bin/rm"
    with (
        client.workspace(image=image("shell")) as first,
        client.workspace(image=image("shell")) as other,
    ):
        first.files.write("/opt/made", "one\n")
        first.command("rm $(type -P rm)")
        earlier = first.snapshot()
        assert other.command(look).stdout.startswith("0 shell\n/") and earlier.size_bytes < 50_000

    with client.workspace(snapshot=earlier.id) as second:
        second.command("echo two >>/opt/made")
        later = second.snapshot()
    client.delete_snapshot(earlier.id)

    with client.workspace(snapshot=later.id) as third:
        assert (
            third.start(look, terminal={}).wait().stdout.startswith("0 shell\r\none\r\ntwo\r\nls: ")
        )
        assert third.info.image.startswith("test/shell@sha256:")
        with pytest.raises(nsjudge.InvalidInput, match="has no python"):
            third.run("1")


@pytest.mark.parametrize("make", ["touch", "mkdir", "ln -s sh"])
def test_a_snapshot_refuses_a_name_that_means_a_deletion_in_a_layer(host, make):
    with host.client.workspace(image=image("shell")) as workspace:
        workspace.command(f"mkdir -p /opt; touch /opt/x /opt/a.wh.x; {make} /opt/.wh.x")

        with pytest.raises(nsjudge.InvalidInput, match=r"cannot hold '/opt/\.wh\.x'"):
            workspace.snapshot()

        workspace.files.delete("/opt/.wh.x")
        with host.client.workspace(snapshot=workspace.snapshot().id) as copy:
            assert copy.command("ls -A /opt").stdout == "a.wh.x\nx\n"


@pytest.mark.extended
def test_code_runs_in_the_images_own_python(host):
    with host.client.workspace(image=image("python")) as workspace:
        workspace.run("import os; n = 21")

        assert workspace.run("2 * n, os.environ['FROM_IMAGE']").value == "(42, 'python')"


def test_a_deleted_snapshots_files_outlast_the_workspaces_that_build_on_them(host):
    with host.client.workspace(image=image("shell")) as first:
        first.files.write("/opt/kept", "one")
        earlier = first.snapshot()
    digest = host.redis.hget(redis_keys.SNAPSHOT + earlier.id, "blobs")

    with host.client.workspace(snapshot=earlier.id):
        host.client.delete_snapshot(earlier.id)

    kept_until_ms = host.redis.zscore(redis_keys.BLOB_DEADLINES, digest)
    assert kept_until_ms / 1000 > time.time() + 3000
