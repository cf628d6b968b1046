"""What a fresh root from a large image costs, beside a container from the same image."""

import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.context import Context, Http, output_of
from benchmarks.measuring import Row, alternate, back_to_back
from nsjudge.images.adding import Librarian
from nsjudge.settings import load_settings
from tests.support import images

NAME = "localhost/benchmark"
LAYERS, FILES, FILE_BYTES = 5, 4000, 56 << 10
SIZE_MB = LAYERS * FILES * FILE_BYTES >> 20
HELD = 10
WORK = f"A fresh root from an image of {SIZE_MB:,} MB, a command in it, and its removal"
BESIDE = "`podman run --rm`"
# It writes to the root, and reads from the image's top layer.
COMMAND = ["/bin/sh", "-c", f"echo fresh >/etc/mark && cat /etc/mark /data/{LAYERS - 1}/name"]
EXPECTED = f"fresh\n{LAYERS - 1}"


def _write_image(folder: Path) -> None:
    (folder / "root/etc").mkdir(parents=True)
    images.fill_with_shell(folder / "root")
    layers = [images.tar_of_folder(folder / "root")]
    for layer in range(LAYERS):
        content = os.urandom(64) * (FILE_BYTES // 64)
        files = (images.file(f"data/{layer}/{n // 100}/{n}", content) for n in range(FILES))
        layers.append(images.tar_of(*files, images.file(f"data/{layer}/name", str(layer))))
    images.write_layout(folder / "layout", layers, NAME)


def _used_mb(folder: Path) -> float:
    return int(output_of("du", "-sk", folder).split()[0]) / 1024


def fresh_roots(context: Context) -> Iterator[Row]:
    """Both sides have the image unpacked, make a root, run one command in it, and remove it."""
    if not shutil.which("podman"):
        yield Row.without(WORK, BESIDE, "podman on the PATH")
        return
    # Layers need a real disk, which the folder for temporary files may not be.
    with tempfile.TemporaryDirectory(dir=load_settings().cache_path) as name:
        folder = Path(name)
        places = {"image_url": str(folder / "store"), "cache_dir": str(folder / "cache")}
        _write_image(folder)
        Librarian(load_settings(**places)).add(folder / "layout")
        podman = ["podman", f"--root={folder}/podman", f"--runroot={context.folder}/podman"]
        pulled = output_of(*podman, "pull", "-q", "oci:layout", cwd=folder).split()[-1]
        try:
            with context.start(workers=1, languages=["bash"], **places) as server:
                yield from _measure(context, Http(server.url, server.key), podman, pulled, folder)
        finally:
            output_of(*podman, "rmi", "--all")


def _measure(
    context: Context, http: Http, podman: list[str], pulled: str, folder: Path
) -> Iterator[Row]:
    def opened() -> str:
        path = f"/v1/workspaces/{http.send('POST', '/v1/workspaces', {'image': NAME})['id']}"
        assert http.send("POST", f"{path}/exec", {"command": COMMAND})["stdout"] == EXPECTED
        return path

    def ours() -> None:
        http.send("DELETE", opened())

    def theirs() -> None:
        assert output_of(*podman, "run", "--rm", "--network=none", pulled, *COMMAND) == EXPECTED

    figures = alternate(back_to_back(ours, 10), back_to_back(theirs, 10), rounds=context.rounds)
    yield Row(WORK, BESIDE, *figures, most=0.2)

    time.sleep(1)  # The last root's files are removed.
    before_mb = _used_mb(folder / "cache")
    held = [opened() for _ in range(HELD)]
    each_mb = (_used_mb(folder / "cache") - before_mb) / HELD
    for path in held:
        http.send("DELETE", path)
    yield Row("Disk for each such root", "the image", [each_mb], [SIZE_MB], most=0.001, unit="MB")
