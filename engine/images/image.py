"""What is known of an image, and how it is named."""

import re
from collections.abc import Callable
from typing import TypeVar

from msgspec import Struct

from nsjudge.errors import InvalidInput
from nsjudge.records.results import ImageInfo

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
    # What it asks for that a jail does not do, as a Dockerfile would say it.
    ignored: tuple[str, ...] = ()

    def info(self) -> ImageInfo:
        return ImageInfo(
            name=self.name,
            digest=self.digest,
            size_mb=self.unpacked_bytes >> 20,
            folder=self.folder,
            ignored=list(self.ignored),
        )


_Known = TypeVar("_Known", Image, ImageInfo)


def refusal(problem: str) -> InvalidInput:
    return InvalidInput(problem, "invalid_image")


def is_name(name: str) -> bool:
    return _NAME.fullmatch(name) is not None


def short_name(name: str) -> str:
    """Leaves out what Docker assumes, so that `docker.io/library/gcc:latest` is `gcc`."""
    name, at, digest = name.partition("@")
    name = name.removeprefix("docker.io/").removeprefix("library/").removesuffix(":latest")
    return name + at + digest


def look_up(name: str, read: Callable[[str], _Known | None]) -> _Known:
    """`NAME@DIGEST` finds the image only while the name stands for that digest."""
    if not is_name(name):
        raise InvalidInput.at("image", f"{name[:200]!r} is no image's name", "unknown_image")
    short = short_name(name)
    if image := read(short):
        return image
    plain, _, digest = short.partition("@")
    if digest and (image := read(plain)):
        if image.digest == digest:
            return image
        problem = f"{plain!r} is now {image.digest}, not {digest}"
    else:
        problem = f"there is no image {name!r}; an operator adds one with `nsjudge images add`"
    raise InvalidInput.at("image", problem, "unknown_image")
