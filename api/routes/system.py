"""Languages, health, metrics and the OpenAPI document."""

import functools
import time
from typing import Literal

from flask import Blueprint, Response, current_app
from msgspec import Struct

from nsjudge.api import access
from nsjudge.api.routing import JSON, caller, reply, route, service
from nsjudge.records import LanguageInfo
from nsjudge.records.results import ImageInfo
from nsjudge.service import health
from nsjudge.service.monitoring import Monitoring
from nsjudge.version import VERSION

routes = Blueprint("system", __name__)
_HEALTH_READINGS_PER_SECOND = 10


class LanguageList(Struct):
    languages: list[LanguageInfo]


class ImageList(Struct):
    images: list[ImageInfo]


class CallerInfo(Struct):
    owner: str
    role: Literal["submit", "admin"]


class Liveness(Struct):
    status: str = "ok"
    version: str = VERSION


@route(routes, "GET", "/v1/languages", replies={200: LanguageList})
def list_languages() -> Response:
    """Lists the languages. One is available when a live worker has proved it in its jail."""
    return reply(LanguageList(service().languages.languages()))


@route(routes, "GET", "/v1/images", replies={200: ImageList})
def list_images() -> Response:
    """Lists the container images that an operator has added."""
    return reply(ImageList([image.info() for image in service().images.catalog.images()]))


@route(routes, "GET", "/v1/caller", replies={200: CallerInfo})
def read_caller() -> Response:
    """Says whose key this is, and its role. Without keys, everyone is an admin."""
    return reply(CallerInfo(caller().owner, "admin" if caller().is_admin else "submit"))


@functools.lru_cache(2)
def _health_at(moment: int, monitoring: Monitoring, for_admin: bool) -> health.Health:
    """Anyone may ask, at any rate, so Redis is asked only so often."""
    return monitoring.health(for_admin=for_admin)


@route(
    routes, "GET", "/v1/health", access="public", replies={200: health.Health, 503: health.Health}
)
def read_health() -> Response:
    """200 when work can be taken and done, else 503; with the workers, the queue and what is enforced."""
    found = _health_at(
        int(time.monotonic() * _HEALTH_READINGS_PER_SECOND), service().monitoring, access.is_admin()
    )
    return reply(found, 503 if found.status == "unavailable" else 200)


@route(routes, "GET", "/v1/health/live", access="public", replies={200: Liveness})
def read_liveness() -> Response:
    """200 while the API itself is up."""
    return reply(Liveness())


@route(routes, "GET", "/v1/openapi.json", access="public", replies={200: JSON})
def read_specification() -> Response:
    """This document."""
    from nsjudge.api.openapi import specification

    if "nsjudge.openapi" not in current_app.extensions:
        current_app.extensions["nsjudge.openapi"] = specification(current_app)
    return reply(current_app.extensions["nsjudge.openapi"])


@route(routes, "GET", "/metrics", access="admin", replies={200: "text/plain"})
def read_metrics() -> Response:
    """Prometheus metrics for the whole service, whichever process answers."""
    return Response(
        service().monitoring.metrics(), content_type="text/plain; version=0.0.4; charset=utf-8"
    )
