"""What is known of an image, and how it is named."""

import re

from msgspec import Struct

from nsjudge.errors import InvalidInput

DIGEST = re.compile(r"sha256:[0-9a-f]{64}")
USUAL_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._:/+-]{0,159}(@sha256:[0-9a-f]{64})?")


class Image(Struct, frozen=True, kw_only=True):
    name: str
    digest: str
    # The digest of each layer's uncompressed tar, lowest first.
    layers: tuple[str, ...]
    # They always include PATH.
    variables: dict[str, str]
    folder: str = "/"
    unpacked_bytes: int = 0


def refusal(problem: str) -> InvalidInput:
    return InvalidInput(problem, "invalid_image")


def is_name(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def short_name(name: str) -> str:
    """Leaves out what Docker assumes, so that `docker.io/library/gcc:latest` is `gcc`."""
    name, at, digest = name.partition("@")
    name = name.removeprefix("docker.io/").removeprefix("library/").removesuffix(":latest")
    return name + at + digest
