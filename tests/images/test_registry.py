"""Pulling from a real registry on loopback. tests/sandbox/nsjail/test_hosts.py does it as a user."""

import json
import os
import socket
import subprocess

import pytest
import yaml

from tests.support import cli, images, wait_until
from tests.support.images import digest_of, file, tar_of, write_layout

pytestmark = pytest.mark.extended

UPPER_LAYERS = [
    tar_of(file("data/deleted"), file("data/kept", "old"), file("replaced/old")),
    tar_of(file("data/.wh.deleted"), file("replaced/.wh..wh..opq"), file("replaced/new")),
    tar_of(file("data/kept", "new\n")),
]


class Registry:
    def __init__(self, folder, port):
        self.folder, self.address = folder, f"127.0.0.1:{port}"

    def is_up(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", int(self.address.partition(":")[2]))) == 0

    def push(self, layout, name, *options):
        """Returns the digest that the registry knows it by."""
        ends = [f"oci:{layout}", f"docker://{self.address}/{name}"]
        options = [*options, "--dest-tls-verify=false", f"--digestfile={layout}/digest"]
        subprocess.run(["skopeo", "copy", "-q", *options, *ends], check=True, env=self.variables())
        return (layout / "digest").read_text()

    def variables(self):
        """No credentials of whoever runs the tests are read."""
        return os.environ | {"REGISTRY_AUTH_FILE": str(self.folder / "auth.json")}

    def blob(self, digest):
        return next(self.folder.glob(f"docker/registry/v2/blobs/sha256/*/{digest[7:]}/data"))

    def layers_of(self, digest):
        return [
            self.blob(one["digest"]) for one in json.loads(self.blob(digest).read_text())["layers"]
        ]


@pytest.fixture
def registry(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        running = Registry(tmp_path / "registry", free.getsockname()[1])
    storage = {"filesystem": {"rootdirectory": str(running.folder)}}
    config = {"version": 0.1, "storage": storage, "http": {"addr": running.address}}
    (tmp_path / "registry.yaml").write_text(yaml.safe_dump(config))
    command = ["docker-registry", "serve", tmp_path / "registry.yaml"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(running.is_up, what="the registry's start")
            yield running
        finally:
            process.kill()


@pytest.fixture
def nsjudge(registry, tmp_path):
    own = {"NSJUDGE_IMAGE_URL": tmp_path / "store", "NSJUDGE_CACHE_DIR": tmp_path / "cache"}
    return lambda *words: cli(*words, env=registry.variables() | own)


@pytest.mark.parametrize("form", ["v2s2", "oci"])
def test_an_image_with_whiteouts_is_pulled_and_run_in(registry, nsjudge, tmp_path, form):
    (tmp_path / "root").mkdir()
    images.fill_with_shell(tmp_path / "root")
    write_layout(tmp_path / "layout", [images.tar_of_folder(tmp_path / "root"), *UPPER_LAYERS])
    digest = registry.push(tmp_path / "layout", "team/tool:1", f"--format={form}")
    name = f"{registry.address}/team/tool:1"
    script = (
        "ls /data /replaced; cat /data/kept; id -u; echo more >>/data/kept; cat /proc/self/uid_map"
    )
    (tmp_path / "main.sh").write_text(script)

    added = nsjudge("images", "add", "--insecure", name)
    result = json.loads(nsjudge("run", tmp_path / "main.sh", "--image", name, "--json").stdout)

    assert added.returncode == 0, added.stderr
    assert (result["verdict"], result["image_digest"]) == ("completed", digest), result
    *words, _, outer_uid, _ = result["tests"][0]["stdout"].split()
    assert words == ["/data:", "kept", "/replaced:", "new", "new", "0"]
    assert outer_uid != "0"


def test_an_interrupted_pull_goes_on_with_the_layers_that_it_lacks(registry, nsjudge, tmp_path):
    write_layout(tmp_path / "layout", UPPER_LAYERS)
    *first, last = registry.layers_of(registry.push(tmp_path / "layout", "tool"))
    adding = ["images", "add", "--insecure", f"docker://{registry.address}/tool", "--name", "tool"]

    whole = last.read_bytes()
    last.write_bytes(whole[:20])
    interrupted = nsjudge(*adding)
    assert "tool" not in nsjudge("images", "list").stdout
    last.write_bytes(whole)
    for path in first:
        path.unlink()
    resumed = nsjudge(*adding)

    assert (interrupted.returncode, resumed.returncode) == (2, 0), resumed.stderr


def test_of_several_platforms_ours_is_taken(registry, nsjudge, tmp_path):
    layout, entries = tmp_path / "layout", []
    for architecture, layer in zip(("s390x", images.ARCHITECTURE), UPPER_LAYERS, strict=False):
        write_layout(layout, [layer], architecture=architecture)
        (entry,) = json.loads((layout / "index.json").read_text())["manifests"]
        entries.append(entry | {"platform": {"os": "linux", "architecture": architecture}})
    kind = "application/vnd.oci.image.index.v1+json"
    index = json.dumps({"schemaVersion": 2, "mediaType": kind, "manifests": entries}).encode()
    (layout / "blobs" / digest_of(index).replace(":", "/")).write_bytes(index)
    listed = {"mediaType": kind, "digest": digest_of(index), "size": len(index)}
    (layout / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": [listed]}))
    digest = registry.push(layout, "tool", "--all")

    pulled = nsjudge("images", "add", "--insecure", "--json", f"{registry.address}/tool@{digest}")
    read = nsjudge("images", "add", "--json", layout, "--name", "tool")

    for done in (pulled, read):
        (image,) = json.loads(done.stdout)["images"]
        assert (image["digest"], image["layers"]) == (digest, [digest_of(UPPER_LAYERS[1])])


def test_a_registry_without_tls_or_without_the_image_is_refused(registry, nsjudge):
    plain = nsjudge("images", "add", f"{registry.address}/tool")
    absent = nsjudge("images", "add", "--insecure", f"{registry.address}/tool")

    assert plain.returncode == 2 and "HTTPS" in plain.stderr
    assert absent.returncode == 2 and "unknown" in absent.stderr
