"""Carries a request to the host that has a workspace, and its answers back."""

import contextlib
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

from nsjudge.errors import Cancelled, InvalidInput
from nsjudge.records import Blob
from nsjudge.service.caller import Caller
from nsjudge.store import Store
from nsjudge.store.workspaces import WorkspaceRecord, lost_workspace, no_workspace
from nsjudge.workspaces import messages
from nsjudge.workspaces.channel import Channel, ChannelBroken, PeerNotListening
from nsjudge.workspaces.requests import FindBlob
from nsjudge.workspaces.rpc import RpcEndpoint

T = TypeVar("T")
# How long a request waits for a server that is starting, or reconnecting to Redis.
SERVER_WAIT_SECONDS = 5
PAUSE_SECONDS = 0.1
_CALLER_CHECK_SECONDS = 0.25


def unless_lost(record: WorkspaceRecord) -> WorkspaceRecord:
    if record.info.status == "lost":
        raise lost_workspace(record.info.message or "")
    return record


class WorkspaceLinks:
    """`has_left` says whether the caller whom this thread serves has gone."""

    def __init__(self, store: Store, endpoint: RpcEndpoint, has_left: Callable[[], bool]) -> None:
        self.endpoint = endpoint
        self._store, self._has_left = store, has_left

    def _raise_if_gone(self, workspace_id: str) -> None:
        """After trouble with its host, the record may tell the cause."""
        if (record := self._store.workspaces.get(workspace_id)) is None:
            raise no_workspace()
        unless_lost(record)

    @contextlib.contextmanager
    def channel(self, record: WorkspaceRecord, request: messages.Request) -> Iterator[Channel]:
        """Sends a request. Leaving the block by an exception hangs up, which interrupts a call."""
        deadline = time.monotonic() + SERVER_WAIT_SECONDS
        while True:
            try:
                channel = self.endpoint.open(record.server, request)
                break
            except PeerNotListening:
                self._raise_if_gone(request.id)
                if time.monotonic() > deadline:
                    raise
                time.sleep(PAUSE_SECONDS)
        try:
            with channel:
                yield channel
        except ChannelBroken:
            self._raise_if_gone(request.id)
            raise

    def pauses(self, channel: Channel) -> Iterator[None]:
        """Yields now and then until a message has come. Raises Cancelled if the caller goes first."""
        while not channel.wait(_CALLER_CHECK_SECONDS):
            if self._has_left():
                raise Cancelled("the caller has gone")
            yield None

    def expect(self, channel: Channel, kind: type[T]) -> T:
        """Waits for the next message, for as long as the caller does."""
        for _ in self.pauses(channel):
            pass
        return channel.expect(kind)

    def ask(self, record: WorkspaceRecord, request: messages.Request, kind: type[T]) -> T:
        """Sends a request that is answered by a record of this kind."""
        with self.channel(record, request) as channel:
            return self.expect(channel, messages.Described).read(kind)

    def tell(self, record: WorkspaceRecord, request: messages.Request) -> None:
        """Sends a request, and waits until it has been carried out."""
        with self.channel(record, request) as channel:
            channel.expect(messages.Described)

    def blobs_of(self, caller: Caller) -> FindBlob:
        return partial(self._find_blob, caller.owner)

    def _find_blob(self, owner: str, field: str, value: Blob) -> Path:
        if self._store.blobs.missing([value.blob], owner):
            raise InvalidInput.at(field, f"you have no blob {value.blob}", "unknown_blob")
        return self._store.blobs.path(value.blob)
