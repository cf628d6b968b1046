"""The files of a workspace on a server."""

import contextlib
import os
import posixpath
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx
import msgspec

from nsjudge import errors
from nsjudge.client.transport import Transport, decode
from nsjudge.folders import packed_folder
from nsjudge.records import data
from nsjudge.records.workspaces import FileInfo, FileList, check_path

_ARCHIVE_FORMATS = {".zip": "zip", ".tar": "tar", ".tar.gz": "tar.gz", ".tgz": "tar.gz"}


@contextlib.contextmanager
def local_files() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise errors.InvalidInput(f"{error.filename}: {error.strerror}") from None


class Files:
    """A workspace's files. A path is absolute, or else relative to its working folder."""

    def __init__(self, http: Transport, workspace_path: str) -> None:
        self._http, self._path = http, workspace_path

    def _place(self, path: str, *, may_be_top: bool = False, **query: Any) -> dict[str, Any]:
        # Checked here too: in a URL, ".." would name the workspace itself.
        plain = check_path(path, may_be_top=may_be_top)
        if plain.startswith("/"):
            return {"path": f"{self._path}/files", "query": {"path": plain, **query}}
        return {"path": f"{self._path}/files/{quote(plain)}".rstrip("/"), "query": query}

    def _archive(self, folder: str, **query: Any) -> dict[str, Any]:
        return {"path": f"{self._path}/archive", "query": {"path": folder, **query}}

    def _put(self, place: dict[str, Any], content: bytes | Path) -> FileInfo:
        with local_files():
            headers = {
                "Content-Type": "application/octet-stream",
                "Content-Length": str(data.size_bytes(content)),
            }
            response = self._http.request(
                "PUT", **place, body=lambda: data.chunks(content), headers=headers
            )
        return decode(response.content, FileInfo)

    def write(self, path: str, content: str | bytes | Path, *, mode: str | None = None) -> FileInfo:
        """Writes text, bytes, or the local file at a Path. A `mode` is such as "755"."""
        return self._put(
            self._place(path, mode=mode), content.encode() if isinstance(content, str) else content
        )

    def upload(self, local: str | os.PathLike[str], path: str | None = None) -> FileInfo:
        """Copies a local file into the workspace, by default under its own name."""
        return self.write(path or Path(local).name, Path(local))

    def unpack(self, archive: bytes | str | os.PathLike[str], path: str = "") -> FileInfo:
        """Unpacks a zip or a tar, given as bytes or as a local file, in a folder."""
        return self._put(
            self._archive(path), archive if isinstance(archive, bytes) else Path(archive)
        )

    def upload_folder(self, local: str | os.PathLike[str], path: str = "") -> FileInfo:
        """Copies what a local folder holds into a folder, with its modes and links."""
        with local_files(), packed_folder(Path(local)) as archive:
            return self.unpack(archive, path)

    @contextlib.contextmanager
    def _content(self, place: dict[str, Any], path: str) -> Iterator[Iterator[bytes]]:
        with self._http.stream("GET", **place) as response:
            if _is_listing(response):
                raise errors.Conflict(f"{path!r} is a folder")
            yield response.iter_bytes()

    def read(self, path: str, *, most_bytes: int | None = None) -> bytes:
        """Returns a file's bytes. Raises TooLarge if there are more than `most_bytes`."""
        with self._content(self._place(path), path) as chunks:
            parts, size_bytes = [], 0
            for chunk in chunks:
                if most_bytes is not None and (size_bytes := size_bytes + len(chunk)) > most_bytes:
                    raise errors.TooLarge(f"{path!r} has over {most_bytes} bytes")
                parts.append(chunk)
            return b"".join(parts)

    def read_text(self, path: str, encoding: str = "utf-8") -> str:
        """Returns a file's text."""
        return self.read(path).decode(encoding)

    def _save(self, place: dict[str, Any], path: str, target: Path) -> Path:
        partial = target.parent / f".{os.urandom(6).hex()}.partial"
        with self._content(place, path) as chunks, local_files():
            try:
                with partial.open("xb") as file:
                    file.writelines(chunks)
                return partial.replace(target)
            finally:
                partial.unlink(missing_ok=True)

    def download(self, path: str, local: str | os.PathLike[str] = ".") -> Path:
        """Streams it to a local file, or into a local folder. One that fails changes nothing."""
        target = Path(local)
        target = target / posixpath.basename(check_path(path)) if target.is_dir() else target
        return self._save(self._place(path), path, target)

    def pack(self, local: str | os.PathLike[str], path: str = "") -> Path:
        """Saves what a folder holds as a local archive, whose name ends in .zip, .tar or .tar.gz."""
        name = Path(local).name
        for ending, kind in _ARCHIVE_FORMATS.items():
            if name.lower().endswith(ending):
                return self._save(self._archive(path, format=kind), path, Path(local))
        raise errors.InvalidInput(f"{name!r} must end in .zip, .tar or .tar.gz")

    def list(self, path: str = "") -> list[FileInfo]:
        """Lists a folder, by default the working one."""
        with self._http.stream("GET", **self._place(path, may_be_top=True)) as response:
            if not _is_listing(response):
                raise errors.Conflict(f"{path!r} is not a folder")
            return decode(response.read(), FileList).files

    def delete(self, path: str) -> None:
        """Deletes a file, or a folder with all that it holds."""
        self._http.request("DELETE", **self._place(path))

    def _change(self, **fields: Any) -> FileInfo:
        body, is_move = msgspec.json.encode(fields), "move_to" in fields
        response = self._http.request(
            "POST", f"{self._path}/files", body=body, repeatable=not is_move
        )
        return decode(response.content, FileInfo)

    def describe(self, path: str) -> FileInfo:
        """Describes a file, a folder or a link."""
        return self._change(path=path)

    def make_folder(self, path: str) -> FileInfo:
        """Makes a folder and those above it."""
        return self._change(path=path, folder=True)

    def link(self, path: str, target: str) -> FileInfo:
        """Makes `path` a symbolic link to `target`."""
        return self._change(path=path, link_to=target)

    def move(self, path: str, target: str) -> FileInfo:
        """Moves a file or a folder, and makes the folders above its new place."""
        return self._change(path=path, move_to=target)

    def set_mode(self, path: str, mode: str) -> FileInfo:
        """Sets a file's permissions, such as "755"."""
        return self._change(path=path, mode=mode)


def _is_listing(response: httpx.Response) -> bool:
    return str(response.headers.get("Content-Type", "")).startswith("application/json")
