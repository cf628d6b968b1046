"""The errors that nsjudge raises on purpose."""

from collections.abc import Mapping
from typing import Any


class NsjudgeError(Exception):
    """An error with the `code`, `message` and `fields` of the HTTP API's error object."""

    default_code = "internal_error"

    def __init__(
        self, message: str, code: str | None = None, fields: Mapping[str, list[str]] | None = None
    ) -> None:
        super().__init__(message)
        self.message = message
        self.code = code or self.default_code
        self.fields = dict(fields or {})


class InvalidInput(NsjudgeError):
    """The caller's request, file or setting is at fault. Trying again will not help."""

    default_code = "invalid_request"

    @classmethod
    def at(cls, field: str, problem: str, code: str | None = None) -> "InvalidInput":
        return cls(f"{field}: {problem}", code, {field: [problem]})


class TooLarge(InvalidInput):
    default_code = "too_large"


class NotFound(InvalidInput):
    default_code = "not_found"


class Gone(InvalidInput):
    """It was there, and is lost for good."""

    default_code = "gone"


class Conflict(InvalidInput):
    default_code = "conflict"


class Forbidden(InvalidInput):
    default_code = "forbidden"


class Unauthorized(InvalidInput):
    default_code = "unauthorized"


class Unavailable(NsjudgeError):
    """A part of the service is down. The same request may succeed later."""

    default_code = "unavailable"


class Overloaded(Unavailable):
    """A rate, a cap or a queue is full."""

    default_code = "overloaded"
    retry_after_seconds = 1


class SandboxError(NsjudgeError):
    """The sandbox failed. This is never the submitter's verdict."""

    default_code = "sandbox_error"


class Cancelled(NsjudgeError):
    default_code = "cancelled"


def error_object(error: NsjudgeError) -> dict[str, Any]:
    return {"code": error.code, "message": error.message, "fields": error.fields}
