"""The OpenAPI document, from the routes' declarations and the records' schemas."""

import inspect
import re
from http import HTTPStatus
from typing import Any

from apispec import APISpec
from apispec.ext.marshmallow import MarshmallowPlugin
from flask import Flask
from marshmallow import Schema, fields

from nsjudge.api.errors import ErrorReply
from nsjudge.api.routing import JSON, Operation, Payload
from nsjudge.records import Limits, schemas
from nsjudge.records.workspaces import Terminal
from nsjudge.version import VERSION

_DESCRIPTION = (
    "Judges untrusted code. Ignore fields of replies that you do not know, and expect new verdicts "
    "and error codes."
)
_PATH_PART = re.compile(r"<(?:\w+:)?(\w+)>")


def _name(schema: type[Schema] | Schema) -> str:
    kind = schema if isinstance(schema, type) else type(schema)
    # These records are in requests too, where their fields are optional.
    applied = [schemas.schema_for(record, reply=True) for record in (Limits, Terminal)]
    return f"Applied{kind.__name__}" if kind in applied else kind.__name__


def _own_fields(converter: Any, field: fields.Field[Any], ret: dict[str, Any]) -> dict[str, Any]:
    """What apispec cannot know about the fields in records.schemas."""
    if isinstance(field, schemas.DataField):
        choices = list(schemas.DATA_SCHEMA)
    elif isinstance(field, schemas.Either):
        choices = [converter.field2property(choice) for choice in field.choices]
    else:
        if field.allow_none and "enum" in ret and None not in ret["enum"]:
            return {"enum": [*ret["enum"], None]}
        return {}
    ret.pop("type", None)
    return {"anyOf": [*choices, {"type": "null"}] if field.allow_none else choices}


def _content(payloads: tuple[Payload, ...], *, reply: bool) -> dict[str, Any]:
    content: dict[str, Any] = {}
    for payload in filter(None, payloads):
        if isinstance(payload, str):
            is_binary = payload.startswith(("application/zip", "application/octet-stream"))
            content[payload] = (
                {"schema": {"type": "string", "format": "binary"}} if is_binary else {}
            )
        else:
            content[JSON] = {"schema": schemas.schema_for(payload, reply=reply)}
    return {"content": content} if content else {}


def _describe(operation: Operation, view: Any, path: str, tag: str) -> dict[str, Any]:
    summary, _, description = (inspect.getdoc(view) or "").partition("\n\n")
    text = {"type": "string"}
    parameters: list[dict[str, Any]] = [
        *(
            {"name": name, "in": "path", "required": True, "schema": text}
            for name in _PATH_PART.findall(path)
        ),
        *(
            {"name": n, "in": "header", "description": d, "schema": text}
            for n, d in operation.headers.items()
        ),
        *(
            [{"in": "query", "schema": operation.query}]
            if operation.query and operation.query.fields
            else []
        ),
    ]
    replies = {
        str(status): {
            "description": HTTPStatus(status).phrase,
            **_content(p if isinstance(p, tuple) else (p,), reply=True),
        }
        for status, p in operation.replies.items()
    }
    body = _content(operation.bodies, reply=False)
    if operation.access == "admin":
        description += " Needs the admin role."
    return {
        "operationId": view.__name__,
        "tags": [tag],
        "summary": summary,
        "description": " ".join(description.split()),
        "parameters": parameters,
        "responses": replies
        | {"default": {"description": "An error", **_content((ErrorReply,), reply=True)}},
        **({"requestBody": {"required": True, **body}} if body else {}),
        **({"security": []} if operation.access == "public" else {}),
    }


def specification(app: Flask) -> dict[str, Any]:
    """Builds the OpenAPI document from the application's routes."""
    plugin = MarshmallowPlugin(schema_name_resolver=_name)
    spec = APISpec(
        "nsjudge",
        VERSION,
        "3.1.0",
        [plugin],
        info={"description": _DESCRIPTION},
        security=[{"key": []}, {}],
    )
    converter: Any = plugin.converter
    converter.add_attribute_function(_own_fields)
    spec.components.security_scheme("key", {"type": "http", "scheme": "bearer"})
    for rule in app.url_map.iter_rules():
        view = app.view_functions[rule.endpoint]
        operation: Operation | None = getattr(view, "operation", None)
        if operation and rule.rule.startswith(("/v1/", "/metrics")):
            (method,) = (rule.methods or set()) - {"HEAD", "OPTIONS"}
            described = _describe(operation, view, rule.rule, rule.endpoint.partition(".")[0])
            spec.path(_PATH_PART.sub(r"{\1}", rule.rule), operations={method.lower(): described})
    return spec.to_dict()
