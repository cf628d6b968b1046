"""Images for tests, made of this host's own programs so that no registry is needed."""

import functools
import gzip
import hashlib
import io
import json
import os
import platform
import re
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from nsjudge.images.adding import Changes, Librarian
from nsjudge.settings import load_settings

ARCHITECTURE = {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()]
COMMANDS = "sh bash cat chmod cp env head id ln ls mkdir mv readlink rm sed sleep touch xargs grep"
_PYTHON = "/usr/bin/python3"
_MANIFEST = "application/vnd.oci.image.manifest.v1+json"


def entry(name, kind=tarfile.REGTYPE, content=b"", **fields):
    member = tarfile.TarInfo(name)
    member.type, member.size = kind, len(content)
    member.mode = 0o755 if kind == tarfile.DIRTYPE else 0o644
    for field, value in fields.items():
        setattr(member, field, value)
    return member, content


def file(name, text="", **fields):
    return entry(name, content=text.encode() if isinstance(text, str) else text, **fields)


def folder(name, **fields):
    return entry(name, tarfile.DIRTYPE, **fields)


def link(name, target):
    return entry(name, tarfile.SYMTYPE, linkname=str(target))


def hard_link(name, target):
    return entry(name, tarfile.LNKTYPE, linkname=str(target))


def tar_of(*entries):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for member, content in entries:
            tar.addfile(member, io.BytesIO(content))
    return packed.getvalue()


def tar_of_folder(root):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        tar.add(root, ".")
    return packed.getvalue()


def digest_of(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def config_of(layers, architecture=ARCHITECTURE, **run):
    roots = {"type": "layers", "diff_ids": list(map(digest_of, layers))}
    config = {"architecture": architecture, "os": "linux", "config": run, "rootfs": roots}
    return json.dumps(config).encode()


def write_layout(path, layers, name=None, config=None, **run):
    """Writes an OCI layout of these tars, and returns its manifest's digest."""
    (path / "blobs/sha256").mkdir(parents=True, exist_ok=True)

    def blob(content, kind):
        (path / "blobs" / digest_of(content).replace(":", "/")).write_bytes(content)
        return {"mediaType": kind, "digest": digest_of(content), "size": len(content)}

    packed = [gzip.compress(layer, 1, mtime=0) for layer in layers]
    manifest = {
        "schemaVersion": 2,
        "mediaType": _MANIFEST,
        "config": blob(
            config or config_of(layers, **run), "application/vnd.oci.image.config.v1+json"
        ),
        "layers": [blob(one, "application/vnd.oci.image.layer.v1.tar+gzip") for one in packed],
    }
    listed = blob(json.dumps(manifest).encode(), _MANIFEST)
    listed["annotations"] = {"org.opencontainers.image.ref.name": name} if name else {}
    (path / "oci-layout").write_text('{"imageLayoutVersion": "1.0.0"}')
    (path / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": [listed]}))
    return listed["digest"]


def _said(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()


def copy_in(root, path):
    """Copies a file of the host, with each folder and link on the way. Returns its real path."""
    resolved = "/"
    for part in str(path).split("/"):
        step = os.path.normpath(os.path.join(resolved, part))
        inside = Path(f"{root}{step}")
        if os.path.islink(step):
            if not inside.is_symlink():
                inside.symlink_to(os.readlink(step))
            step = copy_in(root, os.path.join(resolved, os.readlink(step)))
        elif os.path.isdir(step):
            inside.mkdir(exist_ok=True)
        elif not inside.exists():
            shutil.copy2(step, inside)
        resolved = step
    return resolved


def copy_tree(root, path, skipped=()):
    real = copy_in(root, path)
    ignore = shutil.ignore_patterns(*skipped)
    shutil.copytree(
        real, f"{root}{real}", ignore=ignore, dirs_exist_ok=True, ignore_dangling_symlinks=True
    )


def copy_programs(root, programs):
    paths = [shutil.which(name, path="/usr/bin:/bin") or name for name in map(str, programs)]
    for path in {*paths, *re.findall(r"(/\S+) \(0x", _said("ldd", *paths))}:
        copy_in(root, path)


def fill_with_shell(root):
    copy_programs(root, COMMANDS.split())
    copy_in(root, "/bin/sh")
    copy_in(root, "/bin/bash")
    (root / "root").mkdir()


def _fill_with_python(root):
    library = _said(_PYTHON, "-c", "import os; print(os.path.dirname(os.__file__))")
    copy_programs(root, [_PYTHON, *Path(library).glob("lib-dynload/*.so")])
    copy_tree(root, library, ["test", "config-*", "site-packages", "ensurepip", "idlelib"])


def _fill_with_gcc(root):
    helpers = [_said("gcc", f"-print-prog-name={name}") for name in ("cc1", "collect2", "as", "ld")]
    gold = ["ld.gold"] if shutil.which("ld.gold", path="/usr/bin") else []
    copy_programs(root, ["gcc", "ld.bfd", *gold, *helpers])
    copy_tree(root, _said("gcc", "-print-file-name=include"))
    for found in (helpers[1], _said("gcc", "-print-libgcc-file-name")):
        for pattern in ("crt*.o", "libgcc*", "liblto*", "lto-wrapper"):
            for path in Path(found).parent.glob(pattern):
                copy_in(root, path)
    libraries = Path(_said("gcc", "-print-file-name=libc.a")).parent
    for pattern in ("*crt*.o", "libc[._]*", "libm[.-]*", "libmvec.*", "libpthread.*", "libgcc_s.*"):
        for path in libraries.glob(pattern):
            copy_in(root, path)
    for path in Path("/usr/include").iterdir():
        if path.is_file():
            copy_in(root, path)
        elif re.fullmatch(r"linux|asm.*|net.*|arpa|sys|bits|gnu|rpc|\w+-linux-gnu", path.name):
            copy_tree(root, path, ["c++", "python*", "qt*"])


def _fill_with_git(root):
    copy_programs(root, ["git", "patch"])


_LAYERS = {
    "shell": (fill_with_shell, None),
    "python": (_fill_with_python, "shell"),
    "gcc": (_fill_with_gcc, "python"),
    "git": (_fill_with_git, "python"),
}


@functools.cache
def image(kind):
    """Adds `test/shell`, `test/python`, or on top of that `test/gcc` or `test/git`. Returns its name."""
    fill, base = _LAYERS[kind]
    with tempfile.TemporaryDirectory() as root:
        fill(Path(root))
        changes = Changes(base=base and image(base), variables={"FROM_IMAGE": kind})
        return Librarian(load_settings()).add(Path(root), f"test/{kind}", changes)[0].name
