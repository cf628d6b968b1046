"""Puts each protocol under its prefix, and one of them at the root if the settings say so."""

import logging
import re
from collections.abc import Iterable
from typing import Any

from flask import Flask

from nsjudge.api.access import KEY_START
from nsjudge.api.adapters import e2b, judge0, piston, sandboxfusion
from nsjudge.api.protocol import PROTOCOL_CONTEXT, ProtocolContext
from nsjudge.service.core import Service

_PROTOCOLS = {
    each.PROTOCOL.routes.name: each.PROTOCOL for each in (e2b, judge0, piston, sandboxfusion)
}
_SECRET = re.compile(rf"({KEY_START}[0-9a-f]{{12}}_)[0-9a-f]+")


class _Paths:
    """Gives each request of a protocol its plain path, before anything can log or echo a key."""

    def __init__(self, app: Flask, root: str | None) -> None:
        self._inner, self._root = app.wsgi_app, root
        self._known = {rule.rule for rule in app.url_map.iter_rules()}
        self._first_parts = {path.split("/")[1] for path in self._known}

    def __call__(self, environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        # Judge0's own manual ends paths with a slash, and base URLs often do.
        parts = [part for part in environ.get("PATH_INFO", "").split("/") if part]
        if e2b.is_signed_url(parts, environ.get("QUERY_STRING", "")):
            parts.insert(0, e2b.NAME)
        elif self._root and self._is_for_root(parts):
            parts.insert(0, self._root)
        if parts and parts[0] in _PROTOCOLS:
            has_key = len(parts) > 1 and parts[1].startswith(KEY_START)
            environ[PROTOCOL_CONTEXT] = ProtocolContext(
                _PROTOCOLS[parts[0]], parts.pop(1) if has_key else None
            )
            environ["PATH_INFO"] = "/" + "/".join(parts)
        return self._inner(environ, start_response)

    def _is_for_root(self, parts: list[str]) -> bool:
        is_its_route = "/".join([f"/{self._root}", *parts]) in self._known
        return is_its_route or (parts[0] if parts else "") not in self._first_parts


def _hide_keys(record: logging.LogRecord) -> bool:
    record.msg, record.args = _SECRET.sub(r"\1...", record.getMessage()), ()
    return True


def install(app: Flask, service: Service) -> None:
    """Mounts each protocol under its prefix. Call it once all other routes are there."""
    for name, protocol in _PROTOCOLS.items():
        app.register_blueprint(protocol.routes, url_prefix=f"/{name}")
    service.callbacks.renderers[judge0.NAME] = judge0.callback
    app.wsgi_app = _Paths(app, service.settings.root_protocol)  # type: ignore[method-assign]
    # gunicorn quotes the request line when it cannot serve one.
    logging.getLogger("gunicorn.error").addFilter(_hide_keys)
