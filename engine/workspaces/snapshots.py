"""A workspace's files as one tar archive: its scratch folders, or what has changed in its image."""

from pathlib import Path
from typing import BinaryIO

from nsjudge.sandbox import WORK
from nsjudge.workspaces import archives
from nsjudge.workspaces.files import HostDiskFull, is_out_of_room
from nsjudge.workspaces.workspace import Workspace

_FOLDERS = (WORK, "/tmp")


def pack(workspace: Workspace, target: BinaryIO) -> None:
    """Writes the archive. The processes are paused meanwhile, so that the files are of one moment."""
    files, session = workspace.files, workspace.session
    with workspace.between_calls():
        session.pause()
        if workspace.template.image:
            with files.explained("the workspace's changes"), session.held() as box:
                try:
                    box.pack_changes(target)
                except OSError as error:
                    if is_out_of_room(error):  # The target is a file of the host's.
                        raise HostDiskFull("the snapshot") from None
                    raise
        else:
            # The limits are those of the workspace that will unpack it.
            shares = [_FOLDERS] if workspace.template.spec.uses_disk else [[f] for f in _FOLDERS]
            entries = [
                e for each in shares for e in archives.listed(files, each, files.quota_bytes)
            ]
            archives.pack(files, entries, "/", target, "tar")


def restore(workspace: Workspace, archive: Path) -> None:
    """Fills a new workspace that has no image. An image's snapshot is mounted as a layer instead."""
    shares = 1 if workspace.template.spec.uses_disk else len(_FOLDERS)
    with archive.open("rb") as source:
        archives.unpack(workspace.files, source, "/", shares * workspace.files.quota_bytes)
