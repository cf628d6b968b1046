"""Reads the SDKs' JSON. A field that asks for something we lack is refused by name."""

from typing import Any, TypeVar

import msgspec

from nsjudge.api import bodies
from nsjudge.errors import InvalidInput

UNSUPPORTED = "unsupported"


class Fields(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    pass


F = TypeVar("F", bound=Fields)


def unsupported(what: str, advice: str = "") -> InvalidInput:
    return InvalidInput(
        f"nsjudge does not support {what}" + (advice and f"; {advice}"), UNSUPPORTED
    )


def _asks_for_something(value: Any) -> bool:
    """The SDKs send some features as switched off, and new releases add more."""
    if isinstance(value, dict):
        return any(each not in (None, False) for each in value.values())
    return bool(value)


def read(kind: type[F], value: Any, prefix: str = "") -> F:
    """Makes a record of a JSON object. A null counts as left out."""
    if not isinstance(value, dict):
        raise InvalidInput("the request must be a JSON object")
    known = kind.__struct_encode_fields__
    for name, given in value.items():
        if name not in known and _asks_for_something(given):
            raise unsupported(f"the option {prefix}{name[:100]}")
    try:
        return msgspec.convert({k: value[k] for k in known if value.get(k) is not None}, kind)
    except msgspec.ValidationError as error:
        raise InvalidInput(str(error)[:500]) from None


def body(kind: type[F]) -> F:
    """Reads the request's body, which may be left out."""
    if not bodies.has_body():
        return read(kind, {})
    with bodies.json_body() as given:
        return read(kind, given.value)
