"""A local folder as an archive, to be unpacked in a workspace."""

import contextlib
import os
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def packed_folder(folder: Path) -> Iterator[Path]:
    """Gives a temporary tar of what the folder holds, with its modes and links."""
    names = sorted(os.listdir(folder))
    with tempfile.NamedTemporaryFile(suffix=".tar") as file:
        with tarfile.open(fileobj=file, mode="w") as archive:
            for name in names:
                archive.add(folder / name, name)
        file.flush()
        yield Path(file.name)
