"""Keeps a workspace for as long as its user lives, and no longer."""

import contextlib
import threading

from nsjudge.client import Client
from nsjudge.errors import Gone, NotFound, NsjudgeError

LIFE_SECONDS = 300


class Lease:
    """Renews a workspace's time in the background. After a crash, the workspace ends by itself."""

    def __init__(self, url: str | None, workspace_id: str) -> None:
        self._ended = threading.Event()
        threading.Thread(target=self._renew, args=[url, workspace_id], daemon=True).start()

    def _renew(self, url: str | None, workspace_id: str) -> None:
        while not self._ended.wait(LIFE_SECONDS / 5):
            with contextlib.suppress(NsjudgeError), Client(url) as client:
                try:
                    client.workspace(workspace_id).set_timeout(LIFE_SECONDS)
                except (NotFound, Gone):
                    return

    def end(self) -> None:
        self._ended.set()
