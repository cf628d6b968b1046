"""The sandbox that a request is for: its token, its user and its paths."""

import hmac
import posixpath

from flask import request

from nsjudge.api.adapters.e2b.reading import unsupported
from nsjudge.api.protocol import Bearer
from nsjudge.api.routing import caller, service
from nsjudge.errors import Forbidden, NotFound, NsjudgeError, Unauthorized
from nsjudge.records.workspaces import WorkspaceInfo
from nsjudge.service import WorkspaceRecord

HOME = "/home/user"
_ID_HEADER = "E2b-Sandbox-Id"
# Those of E2B's own two servers.
_PORTS = (None, "49983", "49999")


class _NoSandbox(Unauthorized):
    """A token cannot be checked once its sandbox has gone, so this counts as a failed login."""


def has_gone(error: NsjudgeError) -> bool:
    """True if the error is about the sandbox itself, and not about something in it."""
    is_missing = isinstance(error, NotFound) and error.code == NotFound.default_code
    return is_missing or isinstance(error, _NoSandbox) or error.code == "workspace_lost"


def token(secret: str, key_id: str | None) -> str:
    """Each key gets a token of its own for a sandbox, so revoking the key ends its access."""
    holder = key_id or ""
    return f"{holder}_{hmac.digest(secret.encode(), holder.encode(), 'sha256').hex()}"


def bearer() -> Bearer:
    """Checks the request's token against the sandbox that it names."""
    if "signature" in request.args:
        raise Forbidden(unsupported("signed URLs", "use files.read and files.write").message)
    headers = request.headers
    given = headers.get("X-Access-Token") or headers.get("E2B-Traffic-Access-Token")
    if not (given and _ID_HEADER in headers):
        raise Unauthorized(f"send {_ID_HEADER}, and the sandbox's token as X-Access-Token")
    if (secret := service().workspaces.token_of(headers[_ID_HEADER])) is None:
        raise _NoSandbox("it was killed, or its time has run out")
    key_id = given.partition("_")[0] or None
    if not (secret and hmac.compare_digest(given.encode(), token(secret, key_id).encode())):
        raise Unauthorized("this token is not valid for the sandbox")
    return Bearer(key_id)


def current() -> WorkspaceRecord:
    """Returns the workspace that the request's token opens."""
    record = service().workspaces.find_alive(caller(), request.headers[_ID_HEADER])
    if request.headers.get("E2b-Sandbox-Port") not in _PORTS:
        raise unsupported("reaching a sandbox's ports from outside", "run curl in the sandbox")
    login, own = request.authorization, user(record.info)
    for name in (request.args.get("username"), login and login.username):
        if name and name != own:
            raise unsupported(f"the user {name[:100]!r}", f"everything runs as {own!r}")
    return record


def user(info: WorkspaceInfo) -> str:
    return "root" if info.image else "user"


def home(info: WorkspaceInfo) -> str:
    """Where commands start. Outside an image it is the working folder under E2B's name for it."""
    return info.folder if info.image else HOME


def absolute(info: WorkspaceInfo, path: str) -> str:
    """Reads a path as E2B does."""
    if path == "~" or path.startswith("~/"):
        path = ("/root" if info.image else HOME) + path[1:]
    return "/" + posixpath.normpath(posixpath.join(home(info), path)).lstrip("/")
