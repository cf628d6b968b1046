"""A layer is hostile data."""

import bz2
import contextlib
import gzip
import lzma
import os
import stat
import tarfile
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nsjudge.errors import InvalidInput, TooLarge
from nsjudge.images import unpack_layer
from nsjudge.images.unpacking import is_opaque, zstd_module
from tests.support.images import digest_of, entry, file, folder, hard_link, link, tar_of


def unpack(place, content, most_bytes=1 << 20):
    (place / "layer").write_bytes(content)
    return unpack_layer(place / "layer", place / "root", most_bytes)


@pytest.fixture
def outside(tmp_path):
    """A folder beside the layer's, which must stay as it is."""
    (tmp_path / "outside").mkdir()
    (secret := tmp_path / "outside/secret").write_text("secret")
    before = secret.stat()
    yield secret.parent
    assert os.listdir(secret.parent) == ["secret"]
    after = secret.stat()
    assert (after.st_ctime_ns, after.st_nlink) == (before.st_ctime_ns, 1)


@pytest.mark.parametrize(
    "compress", [bytes, gzip.compress, bz2.compress, lzma.compress, zstd_module().compress]
)
def test_files_links_modes_and_times_are_kept(tmp_path, compress):
    tar = tar_of(
        folder("./bin", mtime=5),
        file("./bin/tool", "text", mode=0o750, mtime=1_000_000),
        link("bin/alias", "/bin/tool"),
        hard_link("/é/same", "./bin/tool"),
    )

    found = unpack(tmp_path, compress(tar))

    tool = tmp_path / "root/bin/tool"
    assert (tool.read_text(), tool.stat().st_mode & 0o7777) == ("text", 0o750)
    assert (tool.stat().st_mtime, tool.parent.stat().st_mtime) == (1_000_000, 5)
    assert os.readlink(tmp_path / "root/bin/alias") == "/bin/tool"
    assert tool.samefile(tmp_path / "root/é/same")
    assert found.digest == digest_of(tar)


def test_whiteouts_hide_only_what_lower_layers_have(tmp_path):
    names = [".wh.gone", "a/.wh..wh..opq", "a/kept", "new", ".wh.new", ".wh.b", "b/kept", "c/kept"]

    unpack(tmp_path, tar_of(*map(file, names)))

    root = tmp_path / "root"
    assert sorted(os.listdir(root)) == ["a", "b", "c", "gone", "new"]
    assert (root / "gone").is_char_device() and (root / "gone").stat().st_rdev == 0
    assert (root / "new").is_file()
    assert [is_opaque(root / name) for name in "abc"] == [True, True, False]


ESCAPES = {
    "dot-dot": lambda to: [file("../outside/new")],
    "dot-dot further in": lambda to: [folder("a"), file("a/../../outside/secret")],
    "through a link": lambda to: [link("a", to), file("a/new")],
    "through a link further up": lambda to: [link("a", to.parent), file("a/outside/new")],
    "a folder through a link": lambda to: [link("a", to), folder("a/new")],
    "a link in place of a folder": lambda to: [file("a/x"), link("a", to), file("a/new")],
    "a hard link": lambda to: [hard_link("a", to / "secret")],
    "a hard link with dot-dot": lambda to: [hard_link("a", "../outside/secret")],
    "a hard link through a link": lambda to: [link("a", to), hard_link("b", "a/secret")],
    "a whiteout through a link": lambda to: [link("a", to), file("a/.wh.new")],
    "a whiteout of the parent": lambda to: [file(".wh...")],
    "a link as the root": lambda to: [link(".", to)],
}


@pytest.mark.parametrize("entries", ESCAPES.values(), ids=ESCAPES)
def test_an_escape_is_refused(tmp_path, outside, entries):
    with pytest.raises(InvalidInput) as refused:
        unpack(tmp_path, tar_of(*entries(outside)))

    assert refused.value.code == "invalid_image"


def test_a_later_entry_replaces_a_link_and_is_not_written_through_it(tmp_path, outside):
    entries = [link("a", outside / "secret"), file("a", "mine")]
    entries += [link("b", outside), folder("b", mode=0o777), file("b/new")]
    entries += [file("c/.wh.new"), link("c", outside), file(f"{outside}/secret", "mine")]

    unpack(tmp_path, tar_of(*entries))

    assert (tmp_path / "root/a").read_text() == "mine"
    assert not (tmp_path / "root/b").is_symlink()
    assert Path(f"{tmp_path}/root{outside}/secret").read_text() == "mine"


def test_devices_privileges_and_attributes_are_dropped(tmp_path):
    attributes = {
        "SCHILY.xattr.user.overlay.redirect": "/etc",
        "SCHILY.xattr.user.overlay.opaque": "y",
    }
    entries = [
        entry("disk", tarfile.BLKTYPE, devmajor=8),
        entry("memory", tarfile.CHRTYPE, devmajor=1, devminor=1),
        entry("pipe", tarfile.FIFOTYPE),
        hard_link("same-disk", "disk"),
        file("su", mode=0o6755, uid=7, gid=7),
        file("closed", mode=0),
        folder("locked", mode=0o2000, pax_headers=attributes),
    ]

    unpack(tmp_path, tar_of(*entries))

    found = {path.name: path.lstat() for path in (tmp_path / "root").iterdir()}
    modes = {name: stat.S_IMODE(status.st_mode) for name, status in found.items()}
    assert modes == {"su": 0o755, "closed": 0o400, "locked": 0o700}
    assert found["su"].st_uid == os.geteuid()
    assert not [name for name in os.listxattr(tmp_path / "root/locked") if "overlay" in name]


SPARSE = {"GNU.sparse.map": "0,1", "GNU.sparse.size": str(1 << 40)}
FLOODS = {
    "one large file": [file("a", bytes(2 << 20))],
    "many empty files": [file(f"{number}") for number in range(300)],
    "many implied folders": [file(f"{number}/" + "a/" * 100 + "b") for number in range(3)],
    "a sparse file": [file("a", "x", pax_headers=SPARSE)],
}


@pytest.mark.parametrize("entries", FLOODS.values(), ids=FLOODS)
def test_a_layer_past_the_limit_is_refused(tmp_path, entries):
    with pytest.raises(TooLarge, match="more than 1 MB"):
        unpack(tmp_path, gzip.compress(tar_of(*entries), 1))


WHOLE = tar_of(file("a", "x" * 2000), file("b", "y"), file("c", "z"))
DAMAGED = {
    "a huge header": (tar_of(file("a", pax_headers={"comment": "x" * (3 << 20)})), "header"),
    "a deep path": (tar_of(file("a/" * 300 + "b")), "256 parts"),
    "a long name": (tar_of(file("a" * 300)), "too long"),
    "cut short": (WHOLE[:1500], "not a whole tar"),
    "cut gzip": (gzip.compress(WHOLE)[:-20], "damaged"),
    "cut zstd": (zstd_module().compress(WHOLE)[:-20], "damaged"),
    "a damaged header": (WHOLE[:2560] + b"!" + WHOLE[2561:], "not a whole tar"),
    "no tar": (b"some text\n" * 100, "not a whole tar"),
}


@pytest.mark.parametrize(("content", "cause"), DAMAGED.values(), ids=DAMAGED)
def test_a_damaged_layer_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(InvalidInput, match=cause):
        unpack(tmp_path, content)


PATHS = st.lists(st.sampled_from(["a", "b", ".", ".wh.a", ".wh..wh..opq"]), min_size=1, max_size=3)
TARGETS = st.sampled_from(["a", "a/b", "a/secret", "..", "../outside", "../outside/secret"])
ENTRIES = st.one_of(
    *(st.builds(make, PATHS.map("/".join)) for make in (file, folder)),
    *(st.builds(make, PATHS.map("/".join), TARGETS) for make in (link, hard_link)),
)


@settings(max_examples=150)
@given(
    st.lists(ENTRIES, max_size=6),
    st.lists(st.tuples(st.integers(0, 2000), st.binary(max_size=2)), max_size=1),
)
def test_any_archive_is_unpacked_inside_its_folder_or_refused(entries, damage):
    content = bytearray(tar_of(*entries))
    for at, replacement in damage:
        content[at : at + len(replacement)] = replacement
    with tempfile.TemporaryDirectory() as name:
        place = Path(name)
        (place / "outside").mkdir()
        (place / "outside/secret").touch()
        watched = [place / "outside", place / "outside/secret"]
        before = [path.stat() for path in watched]

        with contextlib.suppress(InvalidInput):
            unpack(place, content)

        assert sorted(os.listdir(place)) == ["layer", "outside", "root"]
        assert os.listdir(place / "outside") == ["secret"]
        for path, old in zip(watched, before, strict=True):
            new = path.stat()
            assert (new.st_ctime_ns, new.st_nlink) == (old.st_ctime_ns, old.st_nlink)


def test_global_headers_do_not_pile_up_in_memory(tmp_path):
    def header(number):
        return tarfile.TarInfo.create_pax_global_header({f"key{number}": "x" * 600_000})

    pieces = [header(number) + file(str(number))[0].tobuf() for number in range(3)]

    with pytest.raises(InvalidInput, match="header of more than 1 MB"):
        unpack(tmp_path, b"".join(pieces) + bytes(1024))
