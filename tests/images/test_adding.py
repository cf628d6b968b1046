"""Adding images from files, the catalog, and each host's cache."""

import gzip
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from msgspec.structs import replace

from nsjudge.errors import InvalidInput, SandboxError, TooLarge
from nsjudge.images import Images
from nsjudge.images.adding import Changes, Librarian
from nsjudge.settings import Settings
from tests.support import cli
from tests.support.images import config_of, digest_of, file, link, tar_of, write_layout

LOW, HIGH = tar_of(file("etc/low", "low")), tar_of(file("etc/high", "high"))


def add(settings, tmp_path, name, *layers, **run):
    write_layout(tmp_path / f"layout-{name}", layers, **run)
    return Librarian(settings).add(tmp_path / f"layout-{name}", name)[0]


def files_in(folders):
    return [sorted(p.name for p in Path(folder).rglob("*") if p.is_file()) for folder in folders]


def saved(path, *images):
    """As `docker save` wrote it before it took up the OCI layout."""
    entries, manifest = [], []
    for tag, layers in images:
        config = config_of(layers)
        names = [f"{digest_of(layer)[7:]}/layer.tar" for layer in layers]
        entries += [*map(file, names, layers), file(f"{digest_of(config)[7:]}.json", config)]
        manifest.append({"Config": entries[-1][0].name, "RepoTags": [tag], "Layers": names})
    path.write_bytes(gzip.compress(tar_of(*entries, file("manifest.json", json.dumps(manifest)))))
    return path


def test_a_layout_is_pinned_by_its_digest_and_keeps_its_settings(settings, tmp_path):
    run = {"Env": ["PATH=/opt/bin", "A=b=c"], "WorkingDir": "app/", "User": "agent"}
    digest = write_layout(tmp_path / "layout", [LOW, HIGH], "docker.io/library/gcc:15", **run)

    Librarian(settings).add(tmp_path / "layout")

    images = Images(replace(settings, cache_dir=str(tmp_path / "another host")))
    image = images.find("gcc:15")
    assert (image.digest, image.folder, image.ignored) == (digest, "/app", ("USER agent",))
    assert image.variables == {"PATH": "/opt/bin", "HOME": "/root", "A": "b=c"}
    assert images.find(f"docker.io/gcc:15@{digest}") == image
    with images.unpacked(image) as folders:
        assert files_in(folders) == [["low"], ["high"]]
    with pytest.raises(InvalidInput, match=f"is now {digest}"):
        images.find(f"gcc:15@{digest_of(b'older')}")


@pytest.mark.parametrize("name", ["absent", "../store/names/one", "one\0", "*", "x" * 500])
def test_an_unknown_name_is_refused(settings, tmp_path, name):
    add(settings, tmp_path, "one", LOW)

    with pytest.raises(InvalidInput) as refused:
        Images(settings).find(name)

    assert refused.value.code == "unknown_image"


def test_a_layer_is_stored_once_however_it_came_and_goes_with_its_last_image(settings, tmp_path):
    librarian, catalog = Librarian(settings), Images(settings).catalog
    add(settings, tmp_path, "one", LOW)
    librarian.add(saved(tmp_path / "saved.tgz", ("two:latest", [LOW, HIGH]), ("three:1", [LOW])))
    assert catalog.names() == ["one", "three:1", "two"]
    assert set(catalog.layer_sizes()) == {digest_of(LOW), digest_of(HIGH)}

    librarian.remove("two")
    assert set(catalog.layer_sizes()) == {digest_of(LOW)}

    librarian.remove("three:1")
    add(settings, tmp_path, "one", HIGH)
    assert set(catalog.layer_sizes()) == {digest_of(HIGH)}


def test_a_root_folder_or_tar_goes_on_top_of_a_base(settings, tmp_path):
    (tmp_path / "root.tar").write_bytes(LOW)
    (tmp_path / "more").mkdir()
    (tmp_path / "more/extra").write_text("extra")
    (tmp_path / "more/host").symlink_to("/etc")
    librarian = Librarian(settings)
    librarian.add(tmp_path / "root.tar", "base", Changes(variables={"A": "1"}, folder="/app"))

    first, again, other = (
        librarian.add(tmp_path / "more", "more", Changes(base="base", variables={"B": value}))[0]
        for value in "223"
    )

    assert first.digest == again.digest != other.digest
    assert (other.variables["A"], other.variables["B"], other.folder) == ("1", "3", "/app")
    with Images(settings).unpacked(other) as (low, high):
        assert os.listdir(low) == ["etc"] and os.readlink(f"{high}/host") == "/etc"


def swap_a_layer(layout):
    packed = gzip.compress(LOW, 1, mtime=0)
    (layout / "blobs" / digest_of(packed).replace(":", "/")).write_bytes(gzip.compress(HIGH))


def link_a_blob_to_the_host(layout):
    blob = next((layout / "blobs/sha256").iterdir())
    blob.rename(layout.parent / "elsewhere")
    blob.symlink_to(layout.parent / "elsewhere")


WRONG = {
    "does not match its digest": swap_a_layer,
    "the layer .* does not match": lambda at: write_layout(at, [LOW], config=config_of([HIGH])),
    "digests for 2": lambda at: write_layout(at, [LOW], config=config_of([LOW, HIGH])),
    "is for linux/s390x": lambda at: write_layout(at, [LOW], architecture="s390x"),
    "is not NAME=VALUE": lambda at: write_layout(at, [LOW], Env=["A\0=b"]),
    "'sha256/.*' leaves the image": link_a_blob_to_the_host,
    "leaves the image": lambda at: write_layout(at, [LOW, tar_of(file("../x"))]),
    "index.json cannot be read": lambda at: (at / "index.json").write_text("[]"),
    "not a SHA-256": lambda at: (at / "index.json").write_text('{"manifests":[{"digest":"../x"}]}'),
    "from 1 to 256 layers": lambda at: write_layout(at, [LOW] * 257),
    "max_image_mb": lambda at: write_layout(at, [tar_of(file(n, bytes(600_000))) for n in "ab"]),
}


@pytest.mark.parametrize(("cause", "spoil"), WRONG.items(), ids=WRONG)
def test_a_wrong_image_is_refused_and_leaves_nothing(settings, tmp_path, cause, spoil):
    write_layout(tmp_path / "layout", [LOW])
    spoil(tmp_path / "layout")

    with pytest.raises(InvalidInput, match=cause):
        Librarian(replace(settings, max_image_mb=1)).add(tmp_path / "layout", "wrong")

    assert not (tmp_path / "store").exists()
    assert os.listdir(tmp_path / "cache/layers/.partial") == []


def test_a_saved_image_cannot_name_a_file_of_the_host(settings, tmp_path):
    (tmp_path / "private.tar").write_bytes(LOW)
    manifest = json.dumps([{"Config": "config", "Layers": ["layer"]}])
    entries = [file("manifest.json", manifest), file("config", config_of([LOW]))]
    (tmp_path / "saved.tar").write_bytes(tar_of(*entries, link("layer", tmp_path / "private.tar")))

    with pytest.raises(InvalidInput, match="'layer' leaves the image"):
        Librarian(settings).add(tmp_path / "saved.tar", "thief")


def test_the_store_is_bounded(settings, tmp_path):
    small = replace(settings, image_store_mb=1)
    add(small, tmp_path, "one", tar_of(file("a", os.urandom(600_000))))

    with pytest.raises(TooLarge, match="image_store_mb"):
        add(small, tmp_path, "two", tar_of(file("a", os.urandom(600_000))))

    assert Images(small).catalog.names() == ["one"]


def test_what_an_interrupted_add_left_makes_room_after_a_day(settings, tmp_path):
    small = replace(settings, image_store_mb=1)
    add(small, tmp_path, "kept", LOW)
    add(small, tmp_path, "interrupted", tar_of(file("a", os.urandom(600_000))))
    Images(small).catalog.forget("interrupted")
    large = tar_of(file("a", os.urandom(600_000)))
    with pytest.raises(TooLarge):  # Another host may be about to name that layer.
        add(small, tmp_path, "two", large)
    for path in (tmp_path / "store/layers").iterdir():
        os.utime(path, (0, 0))

    add(small, tmp_path, "two", large)

    assert set(Images(small).catalog.layer_sizes()) == {digest_of(LOW), digest_of(large)}


def test_nothing_goes_on_a_base_that_has_lost_a_layer(settings, tmp_path):
    add(settings, tmp_path, "base", LOW)
    (tmp_path / "store/layers" / digest_of(LOW)[7:]).unlink()
    (tmp_path / "more.tar").write_bytes(HIGH)

    with pytest.raises(InvalidInput, match="is no longer in the store"):
        Librarian(settings).add(tmp_path / "more.tar", "more", Changes(base="base"))


@pytest.mark.parametrize("length", [1024, 1100])
def test_a_tar_that_is_cut_between_files_needs_a_digest_to_vouch_for_it(settings, tmp_path, length):
    cut = tar_of(file("a", "a"), file("b", "b"))[:length]
    (tmp_path / "root.tar").write_bytes(cut)

    with pytest.raises(InvalidInput, match="cut short"):
        Librarian(settings).add(tmp_path / "root.tar", "cut")
    assert add(settings, tmp_path, "whole", cut).layers == (digest_of(cut),)


def test_a_host_fetches_from_a_url_and_notices_damage(settings, tmp_path):
    remote = replace(settings, image_url=f"memory://{tmp_path.name}")
    image = add(remote, tmp_path, "one", LOW)
    first, second = (Images(replace(remote, cache_dir=str(tmp_path / name))) for name in "ab")
    with first.unpacked(first.find("one")) as folders:
        assert files_in(folders) == [["low"]]

    (tmp_path / "other").write_bytes(HIGH)
    second.catalog.store_layer(image.layers[0], tmp_path / "other")

    with pytest.raises(SandboxError, match="damaged in the store"), second.unpacked(image):
        pass


HOLD = """
import sys
from nsjudge.images import Images
from nsjudge.settings import Settings
images = Images(Settings(image_url=sys.argv[1], cache_dir=sys.argv[2]))
with images.unpacked(images.find("held")) as (folder,):
    print(folder, flush=True)
    sys.stdin.read()
"""


def test_the_cache_is_bounded_but_keeps_what_a_live_process_holds(settings, tmp_path):
    small = replace(settings, image_cache_mb=1)
    layers = (tar_of(file(name, bytes(700_000))) for name in "abc")
    held = add(small, tmp_path, "held", next(layers))
    command = [sys.executable, "-c", HOLD, small.image_url, small.cache_dir]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as user:
        folder = Path(user.stdout.readline().strip())
        add(small, tmp_path, "second", next(layers))
        assert (folder / "a").exists()
        user.kill()

    add(small, tmp_path, "third", next(layers))

    assert [path.name for path in folder.parents[1].glob("*/root/*")] == ["c"]
    with Images(small).unpacked(held) as folders:
        assert files_in(folders) == [["a"]]


def test_an_extra_layer_goes_on_top_and_an_opaque_root_hides_all_below(settings, tmp_path):
    image = add(settings, tmp_path, "one", LOW, tar_of(file(".wh..wh..opq"), file("only")))
    (tmp_path / "snapshot").write_bytes(HIGH)

    with Images(settings).unpacked(image, [("any name", tmp_path / "snapshot")]) as folders:
        assert files_in(folders) == [["only"], ["high"]]


@pytest.mark.extended
def test_the_command_adds_lists_and_removes(tmp_path):
    env = {"NSJUDGE_IMAGE_URL": tmp_path / "store"}
    write_layout(tmp_path / "layout", [LOW], "latest", Entrypoint=["/start"])

    nameless = cli("images", "add", tmp_path / "layout", env=env)
    added = cli("images", "add", tmp_path / "layout", "--name", "mine:1", env=env)
    listed = json.loads(cli("images", "list", "--json", env=env).stdout)["images"]
    removed = cli("images", "remove", "mine:1", env=env)

    assert nameless.returncode == 2 and "give --name" in nameless.stderr
    assert "ENTRYPOINT /start, which a jail ignores" in added.stderr
    assert [image["name"] for image in listed] == ["mine:1"]
    assert removed.returncode == 0 and os.listdir(tmp_path / "store/layers") == []


def test_the_store_lies_with_what_a_server_shares():
    assert Settings(data_dir="/data").image_location == "/data/images"
    assert Settings(data_dir="/data", blob_url="s3://all/").image_location == "s3://all/images"
