"""The packer runs on the host, over files that a program has made."""

import errno
import io
import os
import subprocess
import sys
import tarfile

from nsjudge.sandbox.nsjail import layer_packer

PACKER = [sys.executable, "-IS", layer_packer.__file__]


def test_a_link_is_packed_and_not_followed(tmp_path):
    (changes := tmp_path / "changes").mkdir()
    (closed := tmp_path / "closed").mkdir(0)
    (changes / "link").symlink_to(closed)

    # Without capabilities the link's target cannot be opened, as the host's /root cannot.
    command = ["unshare", "--user", *PACKER, changes, "99"]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)

    closed.rmdir()
    assert done.returncode == 0
    with tarfile.open(fileobj=io.BytesIO(done.stdout)) as archive:
        assert [(each.name, each.linkname) for each in archive] == [("./link", str(closed))]


def test_a_file_that_shrinks_meanwhile_is_a_failure(tmp_path):
    (tmp_path / "file").write_bytes(bytes(4 << 20))

    with subprocess.Popen([*PACKER, tmp_path, str(8 << 20)], stdout=subprocess.PIPE) as packer:
        packer.stdout.read(1)
        os.truncate(tmp_path / "file", 0)
        packer.stdout.read()

    assert packer.returncode == errno.EIO
