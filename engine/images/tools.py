"""Gets an image from a registry with skopeo, or from a Dockerfile with buildah."""

import contextlib
import os
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from nsjudge import locks
from nsjudge.errors import InvalidInput, TooLarge
from nsjudge.images.image import is_name, refusal
from nsjudge.images.layouts import (
    Found,
    Manifest,
    checked_digest,
    decode,
    digest_of,
    for_this_platform,
    read_layout,
)
from nsjudge.settings import Settings

# Downloads are kept up to this share of image_cache_mb, since the next image often has them too.
_DOWNLOADS_SHARE = 0.2
_STANDARD_ERROR = 2


def _program(name: str, purpose: str) -> str:
    if path := shutil.which(name):
        return path
    raise InvalidInput(
        f"{purpose} needs {name}, which is not on PATH; your distribution has a package of that name",
        "missing_tool",
    )


def _run(command: Sequence[str], *, shown: bool = False) -> bytes:
    """With `shown`, what the program prints goes to our stderr as it comes."""
    done = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        stdout=_STANDARD_ERROR if shown else subprocess.PIPE,
        stderr=None if shown else subprocess.PIPE,
    )
    if done.returncode:
        said = (done.stderr or b"").decode(errors="replace").strip()[-2000:]
        said = said.partition(' msg="')[2].removesuffix('"').replace('\\"', '"') or said
        failure = f"{os.path.basename(command[0])} {command[1]} failed"
        raise refusal(f"{failure}: {said}" if said else failure)
    return done.stdout


class Registry:
    """One image in a registry. skopeo reads the user's credentials, mirrors and signature policy."""

    def __init__(self, reference: str, settings: Settings, *, insecure: bool) -> None:
        if not is_name(reference):
            raise refusal(f"{reference!r} is neither a file, a folder nor an image's name")
        self._skopeo = _program("skopeo", f"{reference!r} is no file or folder, and a registry")
        self._insecure = insecure
        self._settings = settings
        self._downloads = settings.cache_path / "downloads"
        name, _, pinned = reference.partition("@")
        folder, slash, last = name.rpartition("/")
        self._repository = folder + slash + last.partition(":")[0]
        self._content = self._manifest(f"{self._repository}@{pinned}" if pinned else name)
        self.digest = digest_of(self._content)
        if pinned not in ("", self.digest):
            raise refusal(f"the registry sent {self.digest} for {reference}")

    def _manifest(self, reference: str) -> bytes:
        options = ["--tls-verify=false"] if self._insecure else []
        return _run([self._skopeo, "inspect", "--raw", *options, f"docker://{reference}"])

    @contextlib.contextmanager
    def pulled(self, scratch: Path, *, shown: bool) -> Iterator[Found]:
        """Each layer is kept as it arrives, so a pull that was interrupted goes on from there."""
        digest, manifest = self.digest, decode(self._content, Manifest, "the manifest")
        if manifest.manifests is not None:
            digest = checked_digest(for_this_platform(manifest.manifests)[0].digest)
            content = self._manifest(f"{self._repository}@{digest}")
            manifest = decode(content, Manifest, "the manifest")
        if sum(layer.size for layer in manifest.layers or []) > self._settings.max_image_mb << 20:
            raise TooLarge(f"the image is larger than max_image_mb, {self._settings.max_image_mb}")
        (self._downloads / "sha256").mkdir(0o700, parents=True, exist_ok=True)
        options = [
            "--remove-signatures",
            "--retry-times=2",
            "--dest-oci-accept-uncompressed-layers",
        ]
        options += ["--src-tls-verify=false"] if self._insecure else []
        options += [f"--dest-shared-blob-dir={self._downloads}"]
        ends = [f"docker://{self._repository}@{digest}", f"oci:{scratch / 'pulled'}"]
        try:
            with locks.sharing(self._downloads / "lock", [0]):
                _run([self._skopeo, "copy", *options, *ends], shown=shown)
                found = read_layout(scratch / "pulled", self._downloads)[0]
                with _using(found):
                    yield found._replace(digest=self.digest)
        finally:
            self._trim_downloads()

    def _trim_downloads(self) -> None:
        fd = locks.acquire(self._downloads / "lock", 0, wait=False)
        if fd is None:
            return
        try:
            room_bytes = _DOWNLOADS_SHARE * (self._settings.image_cache_mb << 20)
            paths = (self._downloads / "sha256").iterdir()
            for path in sorted(paths, key=os.path.getmtime, reverse=True):
                room_bytes -= path.stat().st_size
                if room_bytes < 0:
                    path.unlink()
        finally:
            locks.release(fd, 0)


@contextlib.contextmanager
def _using(found: Found) -> Iterator[None]:
    """skopeo trusts a download that it finds, so those of a refused image must not stay."""
    for layer in found.layers:
        os.utime(layer.archive)
    try:
        yield
    except InvalidInput as error:
        if error.code == "invalid_image":
            for layer in found.layers:
                layer.archive.unlink(missing_ok=True)
        raise


def built(context: Path, options: Sequence[str], scratch: Path, *, shown: bool) -> Found:
    """buildah keeps each step, so images whose Dockerfiles start alike share their layers."""
    buildah = _program("buildah", "building an image")
    command = [buildah, "build", "--layers", "--format=docker", f"--iidfile={scratch / 'id'}"]
    _run([*command, *options, str(context.absolute())], shown=shown)
    identifier = (scratch / "id").read_text().strip().removeprefix("sha256:")
    _run([buildah, "push", "--disable-compression", identifier, f"oci:{scratch / 'built'}"])
    return read_layout(scratch / "built")[0]
