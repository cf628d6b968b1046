"""Who may do what: keys, the guard on a server without them, and CORS."""

import functools
import ipaddress
import re
from urllib.parse import urlsplit

from flask import Response, g, request
from msgspec.structs import replace

from nsjudge.api import unused
from nsjudge.api.protocol import Bearer, protocol_context
from nsjudge.api.routing import no_content, operation_of, service
from nsjudge.errors import Forbidden, InvalidInput, NsjudgeError, Unauthorized
from nsjudge.listening import is_loopback
from nsjudge.service import OUTAGE
from nsjudge.service.caller import KEYLESS_OWNER, Caller

KEY_START = "nsj_"
Network = ipaddress.IPv4Network | ipaddress.IPv6Network
_FORWARDING = ("X-Forwarded-For", "Forwarded", "X-Real-IP")
_PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET, HEAD, POST, PUT, PATCH, DELETE",
    "Access-Control-Max-Age": "600",
}
_EVERY_REPLY = {
    "X-Content-Type-Options": "nosniff",
    "Content-Security-Policy": "default-src 'none'; frame-ancestors 'none'; sandbox",
    "Cache-Control": "no-store",
}


def is_public() -> bool:
    """Returns True if the request needs no key. A route needs one unless it says otherwise.

    An unknown path needs none, so that it gets a plain 404.
    """
    if request.endpoint is None or request.method == "OPTIONS":
        return True
    operation = operation_of(request.endpoint)
    return operation is not None and operation.access == "public"


def identify() -> None:
    """Works out who is calling. A refusal is kept for `admit`, so that it counts towards the rate."""
    g.caller = g.refusal = None
    if is_public():
        return
    try:
        g.caller = _caller()
    except (Unauthorized, Forbidden) as refusal:
        g.refusal = refusal


def is_admin() -> bool:
    """Returns True if the caller is an admin, for public routes that show an admin more."""
    try:
        return _caller().is_admin
    except (NsjudgeError, *OUTAGE):
        return False


def admit() -> Response | None:
    """Refuses a caller who may not use the route, and answers a browser's preflight request."""
    if g.refusal is not None:
        raise g.refusal
    if request.method == "OPTIONS" and request.endpoint and "Origin" in request.headers:
        return no_content()
    operation = operation_of(request.endpoint)
    if not is_public() and operation and operation.access == "admin":
        g.caller.require_admin("this route")
    return None


def _given_key() -> str | None:
    scheme, _, key = request.headers.get("Authorization", "").partition(" ")
    given = [key.strip() if scheme.lower() == "bearer" else None]
    if context := protocol_context():
        # A client that has just moved here may still send its token for the old server.
        given = [context.path_key, context.protocol.own_key(), *given]
        given = [each for each in given if each and each.startswith(KEY_START)]
    return next(iter(given), None)


@functools.cache
def networks(entries: tuple[str, ...]) -> list[tuple[Network, str]]:
    """Parses the setting network_keys into networks and their keys' ids, the narrowest first."""
    found = []
    for number, entry in enumerate(entries, start=1):
        network, _, key_id = (part.strip() for part in entry.partition("="))
        try:
            if not re.fullmatch("[0-9a-f]{12}", key_id):
                raise ValueError("`nsjudge keys list` shows the ids; the key itself stays secret")
            found.append((ipaddress.ip_network(network), key_id))
        except ValueError as error:
            problem = f"network_keys: entry {number} is not NETWORK=KEY_ID: {error}"
            raise InvalidInput(problem, "invalid_settings") from None
    return sorted(found, key=lambda each: -each[0].prefixlen)


def _caller_by_network(address: str) -> Caller | None:
    settings = service().settings
    # Through a proxy that we have not been told of, everyone would seem to be on its network.
    if not settings.trusted_proxies and any(name in request.headers for name in _FORWARDING):
        return None
    try:
        source = ipaddress.ip_address(address)
    except ValueError:
        return None
    source = getattr(source, "ipv4_mapped", None) or source
    ids = (key_id for net, key_id in networks(tuple(settings.network_keys)) if source in net)
    key_id = next(ids, None)
    caller = service().keys.caller_for_id(key_id, address) if key_id else None
    if caller is None:
        return None
    _refuse_web_pages()
    return replace(caller, is_admin=False)


def _caller() -> Caller:
    keys = service().keys
    address, given, context = request.remote_addr or "", _given_key(), protocol_context()
    if context and (bearer := context.protocol.bearer()):
        return _caller_by_token(bearer, address)
    if given and (caller := keys.authenticate(given, address)):
        return caller
    if not given and context and (caller := _caller_by_network(address)):
        return caller
    if _needs_keys():
        how = "Authorization: Bearer KEY"
        if context:
            how += f", or the base URL /{context.protocol.routes.name}/KEY"
        raise Unauthorized("this key is not valid" if given else f"send a key: {how}")
    return _keyless_caller(address)


def _caller_by_token(bearer: Bearer, address: str) -> Caller:
    if bearer.key_id is None and not _needs_keys():
        return _keyless_caller(address)
    if bearer.key_id and (caller := service().keys.caller_for_id(bearer.key_id, address)):
        return caller
    raise Unauthorized("this token was not given to a key that is still valid")


def _needs_keys() -> bool:
    settings = service().settings
    # Should Redis ever lose the keys, a server that faces the network stays shut.
    return service().keys.exist() or not (settings.allow_keyless or is_loopback(settings.host))


def _keyless_caller(address: str) -> Caller:
    _refuse_web_pages()
    return Caller(
        owner=KEYLESS_OWNER, address=address, is_admin=True, is_local=is_loopback(address)
    )


def _refuse_web_pages() -> None:
    """Without keys, any page in the user's browser could otherwise run code here."""
    settings = service().settings
    authority = request.headers.get("Host", "").lower()
    # A page whose own name has been pointed at us sends that name; an address cannot be repointed.
    if not _is_known_host(authority, settings.allowed_hosts):
        raise Forbidden(f"the Host {authority[:100]!r} is not in allowed_hosts", "host_not_allowed")
    origin = request.headers.get("Origin")
    if (
        origin is not None
        and origin.lower().partition("://")[2] != authority
        and not _is_listed(origin)
    ):
        raise Forbidden(f"the Origin {origin[:100]!r} is not in cors_origins", "origin_not_allowed")


def _is_known_host(authority: str, allowed: list[str]) -> bool:
    try:
        host = urlsplit(f"//{authority}").hostname or "localhost"
        return (
            host == "localhost"
            or host in map(str.lower, allowed)
            or bool(ipaddress.ip_address(host))
        )
    except ValueError:
        return False


def _is_listed(origin: str) -> bool:
    listed = [each.lower().rstrip("/") for each in service().settings.cors_origins]
    return origin.lower() in listed or "*" in listed


def add_headers(response: Response) -> Response:
    """Adds the headers of every reply, and the CORS headers for a listed origin."""
    for name, value in _EVERY_REPLY.items():
        response.headers.setdefault(name, value)
    origin = request.headers.get("Origin")
    if origin and _is_listed(origin):
        response.headers["Access-Control-Allow-Origin"] = origin
        response.headers["Access-Control-Expose-Headers"] = (
            f"Location, Retry-After, {unused.HEADER}"
        )
        response.vary.add("Origin")
        if request.method == "OPTIONS":
            response.headers.update(_PREFLIGHT)
            asked = request.headers.get("Access-Control-Request-Headers", "")
            response.headers["Access-Control-Allow-Headers"] = asked
    return response
