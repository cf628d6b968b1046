"""A language as it was found on this host."""

from msgspec import Struct

from nsjudge.errors import InvalidInput
from nsjudge.images import Image
from nsjudge.sandbox import BoxSpec
from nsjudge.toolchains.definition import Definition

NOT_INSTALLED = "language_not_installed"


class Unusable(InvalidInput):
    """The language is not installed here, or fails its self-test."""

    default_code = "language_unavailable"


class Toolchain(Struct, kw_only=True):
    version: str
    tools: dict[str, str]
    # With all placeholders filled in, but for those that depend on the submission.
    definition: Definition
    compile_spec: BoxSpec
    run_spec: BoxSpec
    # The host folder of what `prepare` made, shared by all toolchains that would make the same.
    support_folder: str
    # Changes with anything that could change a build.
    fingerprint: str
    # The files that it was found in, each with its stamp.
    stamps: dict[str, str]
    # The paths that its jails show or hide, each with what it matched on the host.
    wanted: dict[str, list[str]] = {}
    # The root of its jails, if it is not from the host.
    image: Image | None = None
