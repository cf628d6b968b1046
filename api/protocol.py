"""What the rest of the API needs to know of another system's protocol."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from flask import Blueprint, Response, request

from nsjudge.errors import NsjudgeError

PROTOCOL_CONTEXT = "nsjudge.protocol_context"


class Bearer(NamedTuple):
    """The holder of a valid token, who counts as the key that it was given to, if there was one."""

    key_id: str | None


class Protocol(NamedTuple):
    # Named after the protocol, which is also its prefix.
    routes: Blueprint
    # An error, given with the status that /v1 would use, in the protocol's own form.
    refuse: Callable[[NsjudgeError, int], Response]
    # The key in the protocol's own place for one.
    own_key: Callable[[], str | None] = lambda: None
    # The query parameters that the route of this request reads.
    parameters: Callable[[], Collection[str]] = tuple
    # For a route that takes a token in place of a key: checks the token, and says whose it is.
    bearer: Callable[[], Bearer | None] = lambda: None


class ProtocolContext(NamedTuple):
    protocol: Protocol
    path_key: str | None


def protocol_context() -> ProtocolContext | None:
    """Returns the protocol by which this request came in, or None for our own API."""
    found: ProtocolContext | None = request.environ.get(PROTOCOL_CONTEXT)
    return found
