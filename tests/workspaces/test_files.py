"""Files going in and out, their quota, and names that must lead nowhere."""

import contextlib
import gzip
import io
import os
import socket
import tarfile
import zipfile
from urllib.parse import urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

import nsjudge
from nsjudge.errors import Conflict, NotFound, TooLarge
from nsjudge.records.workspaces import check_path
from tests.workspaces.support import DISK_MB


def paths(files):
    return [file.path for file in files]


def test_files_go_in_and_out_unchanged(workspace, host, tmp_path):
    content = os.urandom(3_000_001)
    (tmp_path / "local.bin").write_bytes(content)
    (tmp_path / "back").mkdir()

    assert workspace.files.upload(tmp_path / "local.bin", "a/b/data.bin").size_bytes == len(content)
    workspace.files.write("empty", b"")
    host.http.put(
        f"/v1/workspaces/{workspace.id}/files/a/packed",
        content=gzip.compress(b"text"),
        headers={"Content-Encoding": "gzip"},
    ).raise_for_status()

    assert workspace.files.download("/work/a/b/data.bin", tmp_path / "back").read_bytes() == content
    assert os.listdir(tmp_path / "back") == ["data.bin"]
    assert (workspace.files.read("empty"), workspace.files.read_text("a/packed")) == (b"", "text")
    assert [(f.path, f.type) for f in workspace.files.list("a")] == [
        ("a/b", "folder"),
        ("a/packed", "file"),
    ]
    for ending in ("", "/"):
        listed = host.http.get(f"/v1/workspaces/{workspace.id}/files{ending}").json()["files"]
        assert [file["path"] for file in listed] == ["a", "empty"]
    head = host.http.head(f"/v1/workspaces/{workspace.id}/files/a/b/data.bin")
    assert head.headers["Content-Length"] == str(len(content))
    assert workspace.command("echo more >>a/packed && rm a/b/data.bin").verdict == "completed"
    workspace.files.delete("a")
    assert paths(workspace.files.list()) == ["empty"]


def test_odd_names_are_only_names(workspace):
    names = sorted(["-rf", "a b", "é✓", "100%", "what?#", "$(x)", "%2e%2e", "back\\slash", "..."])

    for name in names:
        workspace.files.write(name, name)

    assert paths(workspace.files.list()) == names
    assert [workspace.files.read_text(name) for name in names] == names
    made = workspace.run("import os; open(b'\\xff', 'w').close(); os.utime(b'\\xff', (1e17, 1e17))")
    assert paths(made.changed_files) == ["\ufffd"]


def test_the_reply_lists_what_the_call_made_changed_and_deleted(workspace):
    for name in ("same", "changed", "gone"):
        workspace.files.write(name, "old")

    result = workspace.command(
        "cat same; printf new >changed; rm gone; mkdir d; touch d/made /tmp/x"
    )

    assert (paths(result.changed_files), result.deleted_files) == (["changed", "d/made"], ["gone"])
    for digit in range(10):
        again = workspace.run(f"open('changed', 'w').write('{digit}')")
        assert paths(again.changed_files) == ["changed"]
    many = workspace.run("for n in range(1001): open(f'n{n}', 'w').close()")
    assert (len(many.changed_files), many.truncated) == (1000, True)


def test_links_lead_only_where_they_do_inside(workspace, tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("secret")
    for path in (tmp_path, secret):
        path.chmod(0o777)
    workspace.command(f"ln -s {secret} file; ln -s {tmp_path} folder; ln -s / top; mkfifo pipe")

    for path in ("file", "folder", "folder/secret", f"top{secret}", "pipe"):
        with pytest.raises(NotFound):
            workspace.files.read(path)
    with pytest.raises(Conflict, match="not a folder"):
        workspace.files.write("folder/new", "x")
    with pytest.raises(NotFound):
        workspace.files.delete("folder/secret")
    assert [(f.path, f.type, f.link_target) for f in workspace.files.list()] == [
        ("file", "file", str(secret)),
        ("folder", "file", str(tmp_path)),
        ("top", "folder", "/"),
    ]
    assert workspace.program("bash", "ls -A").stdout == "main.sh\n"
    workspace.files.write("file", "own")
    workspace.files.delete("folder")

    assert (os.listdir(tmp_path), secret.read_text()) == (["secret"], "secret")
    assert workspace.files.read("top/work/file") == b"own"


def test_files_are_moved_linked_and_given_modes(workspace):
    files = workspace.files
    files.write("run", "#!/bin/sh\necho old", mode="750")
    files.link("/tmp/short", "/work/run")
    files.write("/tmp/short", "#!/bin/sh\necho new")
    files.make_folder("/home/user/a/b")

    assert workspace.command(["./run"]).stdout == "new\n"
    assert files.move("run", "a/b/run").mode == "750"
    assert files.move("a", "/tmp/deep/a").path == "/tmp/deep/a"
    assert (files.list(), files.describe("/tmp/deep/a/b/run").mode) == ([], "750")
    assert files.set_mode("/tmp/deep/a/b/run", "444").mode == "444"
    assert files.write("/tmp/deep/a/b/run", "read-only").mode == "444"
    files.write("same", "kept")
    files.move("/work/same", "/home/user/same")
    assert files.read("same") == b"kept"
    files.write("a/b/b", "kept")
    for target, told in [("/home/user/a/b/c/d", "into itself"), ("/home/user/a", "is a folder")]:
        with pytest.raises(Conflict, match=told):
            files.move("a/b", target)
    assert files.read("a/b/b") == b"kept"


def test_an_archive_is_of_the_kind_that_its_name_says(workspace, tmp_path):
    assert zipfile.is_zipfile(workspace.files.pack(tmp_path / "OUT.ZIP"))
    with pytest.raises(nsjudge.errors.InvalidInput, match="must end in"):
        workspace.files.pack(tmp_path / "out.tar.xz")


def test_a_read_stops_at_its_bound_also_through_a_link(workspace):
    workspace.command("head -c 100000 /dev/zero >a; ln -s a b")

    assert len(workspace.files.read("b", most_bytes=100_000)) == 100_000
    with pytest.raises(TooLarge):
        workspace.files.read("b", most_bytes=99_999)


def test_input_from_a_missing_local_file_is_refused(workspace, tmp_path):
    with pytest.raises(nsjudge.errors.InvalidInput, match="absent"):
        workspace.start("cat").send(tmp_path / "absent")


@pytest.mark.parametrize("name", ["out.tar", "out.tar.gz", "out.zip"])
def test_an_archive_keeps_modes_links_and_empty_folders(workspace, tmp_path, name):
    describe = "find . -mindepth 1 -printf '%p %y %m %l\\n' | sort; cat d/é"
    workspace.command(
        "mkdir -p in/{d,empty}; cd in; echo text >d/é; chmod 700 d/é; ln -s d/é link; chmod 555 d"
    )

    workspace.files.unpack(workspace.files.pack(tmp_path / name, "in"), "/tmp/back")

    there, back = (workspace.command(describe, cwd=cwd).stdout for cwd in ("in", "/tmp/back"))
    assert there == back and back.endswith("./link l 777 d/é\ntext\n")


def zip_with_bzip2():
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("good", "x")
    return packed.getvalue()


def tar_of(*members):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as archive:
        for name, size_bytes, headers in members:
            info = tarfile.TarInfo(name)
            info.size, info.pax_headers = size_bytes, headers
            archive.addfile(info, io.BytesIO(bytes(size_bytes)))
    return packed.getvalue()


@pytest.mark.parametrize(
    ("make", "told"),
    [
        (lambda: b"text", "not a sound tar or zip"),
        (lambda: tar_of(("good", 50_000, {}))[:-60], "not a sound tar or zip"),
        (lambda: tar_of(("good", 1, {}), ("a/../../x", 1, {})), "leaves its folder"),
        (lambda: tar_of(("good", 1, {}), ("bomb", (DISK_MB + 1) << 20, {})), "quota"),
        (lambda: tar_of(("good", 1, {"comment": "x" * (17 << 20)})), "header"),
        (lambda: tar_of(*[("good", 1, {"comment": "x" * (15 << 20)})] * 9), "headers come to"),
        (lambda: zip_with_bzip2(), "neither stored nor deflated"),
    ],
)
def test_a_bad_archive_changes_nothing(workspace, make, told):
    with pytest.raises(nsjudge.InvalidInput, match=told):
        workspace.files.unpack(make())

    assert workspace.files.list() == []


def test_changes_among_many_files_are_found_without_listing_them(workspace):
    workspace.command("mkdir -p a/b quiet; touch a/b/{1,2} quiet/{1..300}")
    workspace.command("true")
    # Only a look at the folder could find a change that was made through a link elsewhere.
    workspace.command("ln quiet/1 alias")
    workspace.files.write("uploaded", "")

    moved = workspace.command("echo >>alias; mv a c; mkdir -p n/m; echo >n/m/new; rm quiet/2")
    inside = workspace.command("echo >>c/b/1; echo >>n/m/new; rm -r c/b/2")

    assert paths(moved.changed_files) == ["alias", "c/b/1", "c/b/2", "n/m/new"]
    assert moved.deleted_files == ["a/b/1", "a/b/2", "quiet/2"]
    assert (paths(inside.changed_files), inside.deleted_files) == (["c/b/1", "n/m/new"], ["c/b/2"])


def test_a_path_cannot_leave_the_workspace(workspace, host):
    for path in ("%2e%2e/tmp/x", "a/%2e%2e/%2e%2e/x", "a%00b", "x" * 256, "d/" * 32 + "x"):
        for method in ("GET", "PUT", "DELETE"):
            reply = host.http.request(method, f"/v1/workspaces/{workspace.id}/files/{path}")
            assert (reply.status_code, reply.json()["error"]["code"]) == (400, "invalid_file_name")
    for path in ("..", "", "/", "/work", "/etc/passwd"):
        with pytest.raises(nsjudge.InvalidInput, match="/work"):
            workspace.files.delete(path)
    assert workspace.run("1").value == "1"


@given(st.lists(st.sampled_from(["/", ".", "..", "work", "a", "\0", "é", "\ud800"])).map("".join))
def test_a_checked_path_is_plain_and_inside(path):
    try:
        plain = check_path(path)
    except nsjudge.InvalidInput:
        return
    assert os.path.normpath(plain) == plain and ".." not in plain.split("/") and "\0" not in plain
    assert check_path(plain) == plain


def test_the_wrong_kind_of_file_is_named(workspace):
    workspace.files.write("folder/file", "x")
    workspace.command("touch locked; chmod 0 locked")

    for action, told in [
        (lambda: workspace.files.write("folder", "x"), "is a folder"),
        (lambda: workspace.files.read("folder"), "is a folder"),
        (lambda: workspace.files.write("folder/file/inner", "x"), "is not a folder"),
        (lambda: workspace.files.list("folder/file"), "is not a folder"),
        (lambda: workspace.files.read("locked"), "permissions"),
    ]:
        with pytest.raises(Conflict, match=told):
            action()


def test_the_quota_binds_uploads_and_code_and_loses_nothing(workspace, host):
    most = bytes((DISK_MB - 1) << 20)
    workspace.files.write("big", most)
    workspace.files.write("big", b"1" + most)  # The file that it replaces makes room.
    workspace.files.write("small", "old")

    with pytest.raises(TooLarge, match=f"quota of {DISK_MB} MB"):
        workspace.files.write("small", bytes(2 << 20))
    for size_mb in (2, 2 * DISK_MB):  # with no Content-Length
        chunks = (bytes(1 << 20) for _ in range(size_mb))
        reply = host.http.put(f"/v1/workspaces/{workspace.id}/files/small", content=chunks)
        assert (reply.status_code, reply.json()["error"]["code"]) == (413, "quota_exceeded")

    assert workspace.files.read("small") == b"old"
    assert "No space left" in workspace.run("open('more', 'wb').write(bytes(2 << 20))").message


def test_holes_and_hard_links_cannot_swell_in_a_copy(workspace):
    swell = f"truncate -s {DISK_MB}M one; ln one two"

    back = workspace.program("bash", swell)
    workspace.command(swell)

    assert (back.verdict, back.changed_files) == ("output_limit_exceeded", [])
    with pytest.raises(TooLarge, match="a copy of the files"):
        workspace.program("bash", "true")
    with pytest.raises(TooLarge, match="each hole and hard link"):
        workspace.snapshot()


def test_an_upload_that_is_cut_short_changes_nothing(workspace, host):
    workspace.files.write("file", "old")
    address = urlsplit(host.url)

    with socket.create_connection((address.hostname, address.port)) as connection:
        head = f"PUT /v1/workspaces/{workspace.id}/files/file HTTP/1.1\r\nHost: localhost\r\n"
        connection.sendall(f"{head}Content-Length: 2000000\r\n\r\n".encode() + bytes(1_000_000))
        connection.shutdown(socket.SHUT_WR)
        assert connection.recv(12).endswith(b"400")

    assert workspace.files.read("file") == b"old"


@pytest.mark.parametrize("mode", ["000", "300", "600"])
def test_a_work_folder_that_its_user_has_shut_is_no_failure_of_ours(workspace, tmp_path, mode):
    files = workspace.files
    files.write("old", "x")
    archive = files.pack(tmp_path / "old.tar")
    files.set_mode("/work", mode)

    for use in (
        lambda: files.write("new", "x"),
        lambda: files.unpack(archive),
        lambda: files.pack(tmp_path / "new.tar"),
        lambda: files.move("old", "moved"),
        lambda: workspace.run("1"),
        lambda: workspace.command("true"),
        lambda: workspace.program("bash", "true"),
        lambda: workspace.start("true").wait(),
        files.list,
        workspace.snapshot,
    ):
        with contextlib.suppress(nsjudge.InvalidInput):
            use()

    files.set_mode("/work", "755")
    assert workspace.command("echo back >new; cat new").stdout == "back\n"


def test_a_file_that_may_not_be_read_is_named_before_its_archive_begins(workspace, tmp_path):
    workspace.files.write("shut", "x", mode="200")

    with pytest.raises(nsjudge.InvalidInput, match=r"permissions of .*shut"):
        workspace.files.pack(tmp_path / "all.tar")
