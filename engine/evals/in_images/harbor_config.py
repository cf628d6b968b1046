"""The keys of a Harbor task's task.toml that bear on a verdict."""

import re
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct, field

from nsjudge.evals.files import invalid_record

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

Seconds = Annotated[float, Meta(gt=0, le=86_400)]
Pause = Annotated[float, Meta(ge=0, le=3600)]
Size = Annotated[int, Meta(ge=1, le=1 << 24)]
Network = Literal["public", "allowlist", "no-network"]
_MOST_BYTES = 1 << 20
_UNITS_MB = {"G": 1024, "M": 1, "K": 1 / 1024}
_TEMPLATE = re.compile(r"\$\{([^}:]+)(?::-(.*))?\}")


class Phase(Struct, kw_only=True):
    timeout_sec: Seconds | None = None
    env: dict[str, str] = {}
    user: str | int | None = None
    network_mode: Network | None = None


class Verifier(Phase, kw_only=True):
    environment_mode: str | None = None
    environment: dict[str, Any] | None = None
    collect: list[Any] = []


class Healthcheck(Struct, kw_only=True):
    command: str
    interval_sec: Pause = 5
    timeout_sec: Seconds = 30
    start_period_sec: Pause = 0
    retries: Annotated[int, Meta(ge=0, le=1000)] = 3


class Environment(Struct, kw_only=True):
    docker_image: str | None = None
    os: str = "linux"
    workdir: str | None = None
    env: dict[str, str] = {}
    memory_mb: Size | None = None
    storage_mb: Size | None = None
    # The older form of those two, such as "2G".
    memory: str | None = None
    storage: str | None = None
    gpus: int | None = None
    tpu: dict[str, Any] | None = None
    network_mode: Network | None = None
    allow_internet: bool | None = None
    healthcheck: Healthcheck | None = None

    def __post_init__(self) -> None:
        self.memory_mb = self.memory_mb or _size_mb(self.memory)
        self.storage_mb = self.storage_mb or _size_mb(self.storage)


class Config(Struct, kw_only=True):
    environment: Environment = field(default_factory=Environment)
    agent: Phase = field(default_factory=Phase)
    solution: Phase = field(default_factory=Phase)
    verifier: Verifier = field(default_factory=Verifier)
    steps: list[Any] | None = None

    def obstacle(self) -> str | None:
        """What the task asks for that cannot be given, if anything."""
        environment, verifier = self.environment, self.verifier
        users = {str(phase.user) for phase in (self.agent, verifier)} - {"None", "root", "0"}
        values = [*environment.env.values(), *self.solution.env.values(), *verifier.env.values()]
        unset = [found[1] for v in values if (found := _TEMPLATE.fullmatch(v)) and found[2] is None]
        asked = {
            "has several `steps`": self.steps,
            f"is for {environment.os}": environment.os.lower() != "linux",
            "needs a GPU or a TPU": environment.gpus or environment.tpu,
            "runs its verifier in a separate environment": verifier.environment is not None
            or verifier.environment_mode == "separate",
            "has `verifier.collect`": verifier.collect,
            f"runs as the user {min(users, default='')}, and a jail has only root": users,
            f"takes {min(unset, default='')} from the host's variables": unset,
        }
        return next((what for what, is_asked in asked.items() if is_asked), None)

    def networks(self) -> set[str]:
        """The modes of the solution and of the verifier."""
        environment = self.environment
        usual = "no-network" if environment.allow_internet is False else "public"
        modes = (phase.network_mode for phase in (self.agent, self.verifier))
        return {mode or environment.network_mode or usual for mode in modes}


def with_defaults(variables: dict[str, str]) -> dict[str, str]:
    """`${NAME:-default}` gets its default. A task is never shown this host's variables."""
    return {
        name: found[2] if (found := _TEMPLATE.fullmatch(value)) else value
        for name, value in variables.items()
    }


def _size_mb(text: str | None) -> int | None:
    if text is None:
        return None
    if not (found := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) *([GMK])", text.strip().upper())):
        raise ValueError(f"{text!r} is not a size such as 2G or 512M")
    return int(float(found[1]) * _UNITS_MB[found[2]])


def read_config(path: Path) -> Config:
    if path.stat().st_size > _MOST_BYTES:
        raise invalid_record(str(path), "is larger than 1 MB")
    try:
        return msgspec.convert(tomllib.loads(path.read_text("utf-8-sig")), Config, strict=False)
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise invalid_record(str(path), str(error).replace("`$.", "`")) from None
