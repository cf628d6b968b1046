"""E2B's API, and the two servers that run in each of its sandboxes. A sandbox is a workspace."""

import re

from flask import Blueprint, Response, request

from nsjudge.api.adapters.e2b import (
    connect,
    control,
    files,
    filesystem,
    interpreter,
    processes,
    sandboxes,
)
from nsjudge.api.adapters.e2b.reading import UNSUPPORTED, unsupported
from nsjudge.api.protocol import Bearer, Protocol
from nsjudge.api.routing import reply
from nsjudge.errors import NsjudgeError

NAME = "e2b"
routes = Blueprint(NAME, __name__)
for _part in (control, files, filesystem, interpreter, processes):
    routes.register_blueprint(_part.routes)


def is_signed_url(parts: list[str], query: str) -> bool:
    """The SDKs leave the base URL's prefix out of these."""
    return parts == ["files"] and "signature=v1_" in query


def _is_for_control() -> bool:
    return request.blueprint == f"{NAME}.{control.routes.name}"


def _bearer() -> Bearer | None:
    return None if _is_for_control() else sandboxes.bearer()


def _refuse(error: NsjudgeError, status: int) -> Response:
    if request.endpoint is None:
        error = unsupported(f"{request.method} {request.path.removeprefix(f'/{NAME}')[:200]}")
    message = error.message
    if sandboxes.has_gone(error):
        # The SDKs look for these words.
        status, message = 404 if _is_for_control() else 502, f"The sandbox was not found: {message}"
    elif connect.is_rpc():
        return connect.refusal(error)
    status = {UNSUPPORTED: 501, "quota_exceeded": 507}.get(error.code, status)
    if status == 409:  # To the SDKs it would mean that the sandbox is paused.
        status = 400
    response = reply({"code": status, "message": message}, status)
    if request.blueprint == f"{NAME}.{interpreter.routes.name}":
        # JavaScript's SDK shows only the status line of these.
        response.status = f"{status} {re.sub('[^ -~]', '?', message[:200])}"
    return response


PROTOCOL = Protocol(
    routes,
    _refuse,
    own_key=lambda: request.headers.get("X-API-Key"),
    parameters=lambda: control.PARAMETERS if _is_for_control() else files.PARAMETERS,
    bearer=_bearer,
)
