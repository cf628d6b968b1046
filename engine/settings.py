"""Settings. config/defaults.yaml explains each one, and a test keeps the two in step."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from nsjudge.errors import InvalidInput

Count = Annotated[int, Meta(ge=1)]
Seconds = Annotated[float, Meta(gt=0, le=1e9)]
Isolation = Literal["nsjail", "gvisor", "microvm"]
# The rungs, from the weakest to the strongest.
ISOLATIONS: tuple[Isolation, ...] = ("nsjail", "gvisor", "microvm")
# The client's own variables share the prefix.
_NOT_SETTINGS = {"NSJUDGE_API_KEY", "NSJUDGE_URL", "NSJUDGE_CONFIG"}
# Kubernetes describes each service, such as nsjudge or nsjudge-redis, in variables of these forms.
_OF_A_SERVICE = re.compile(
    r"\w+_(SERVICE_(HOST|PORT(_\w+)?)|PORT_\d+_(TCP|UDP|SCTP)(_(PROTO|PORT|ADDR))?)"
)
_SERVICE_ADDRESS = re.compile(r"(tcp|udp|sctp)://\S+:\d+")


class Settings(Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    # Server
    host: str = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 8080
    workers: Annotated[int, Meta(ge=0, le=1024)] | None = None
    api_processes: Count | None = None
    pin_workers: bool = False
    share_tests: bool = True
    near_limit_percent: Annotated[float, Meta(ge=0, le=100)] = 0
    near_limit_reruns: Annotated[int, Meta(ge=0, le=10)] = 2
    redis_url: str | None = None
    redis_replicas: Annotated[int, Meta(ge=0)] = 0
    blob_url: str | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    drain_seconds: Seconds = 60
    reserved_workers: Annotated[int, Meta(ge=0)] = 0

    # Folders
    data_dir: str | None = None
    cache_dir: str | None = None
    work_dir: str | None = None
    toolchains_dir: str | None = None
    languages_dir: str | None = None

    # Sandbox
    isolation: Isolation = "nsjail"
    languages: list[str] | None = None
    nsjail: str | None = None
    runsc: str | None = None
    qemu: str | None = None
    microvm_kernel: str | None = None
    microvm_memory_mb: Annotated[int, Meta(ge=256)] = 2048
    microvm_emulation: bool = False
    first_jail_uid: Count = 70_000
    jail_uid_count: Count = 10_000
    scratch_mb: Count = 256
    build_cache_mb: Count = 1024
    blob_cache_mb: Count = 4096

    # Images
    image_url: str | None = None
    image_store_mb: Count = 512_000
    image_cache_mb: Count = 51_200
    max_image_mb: Count = 20_480

    # Access
    allow_keyless: bool = False
    allowed_hosts: list[str] = []
    cors_origins: list[str] = []
    trusted_proxies: Annotated[int, Meta(ge=0)] = 0
    key_rate: str = "12000/minute"
    address_rate: str = "24000/minute"
    max_unfinished_per_key: Count = 10_000
    max_running_per_key: Count | None = None
    max_stored_mb_per_key: Count = 102_400
    max_queue_depth: Count = 100_000
    max_waiters: Count = 1000
    callback_hosts: list[str] = []
    callback_secret: str | None = None
    audit_log: str | None = None
    audit_source: bool = False

    # Other judges' protocols
    root_protocol: Literal["judge0", "piston", "sandboxfusion"] | None = None
    network_keys: list[str] = []
    max_hold_seconds: Seconds = 600

    # Workspaces
    max_workspaces: Annotated[int, Meta(ge=0)] = 200
    max_workspaces_per_key: Count = 20
    max_workspace_seconds: Seconds = 86_400
    warm_workspaces: Annotated[int, Meta(ge=0)] = 4
    workspace_memory_mb: Count = 1024
    workspace_disk_mb: Count = 256
    workspace_processes: Count = 64
    workspace_cores: Annotated[float, Meta(ge=0.1, le=1024)] = 1
    max_workspace_memory_mb: Count = 4096
    max_workspace_disk_mb: Count = 10_240
    workspace_loopback: bool = True
    workspace_egress: list[str] = []
    workspace_env: list[str] = []
    workspace_languages: list[str] = msgspec.field(
        default_factory=lambda: ["c", "cpp", "go", "java", "javascript", "rust"]
    )
    max_snapshots_per_key: Count = 100
    snapshot_ttl_seconds: Seconds = 604_800

    # Largest requests
    max_body_mb: Count = 64
    max_blob_mb: Count = 1024
    max_package_mb: Count = 4096
    max_source_kb: Count = 1024
    max_files: Count = 256
    max_tests: Count = 5000
    max_cpu_seconds: Seconds = 60
    max_wall_seconds: Seconds = 300
    max_submission_seconds: Seconds = 3600
    max_fuel: Annotated[int, Meta(ge=1, le=10**18)] = 50_000_000_000
    max_memory_mb: Count = 4096
    max_output_mb: Count = 1024
    max_processes: Count = 1024
    max_result_mb: Count = 16
    max_batch_size: Count = 100_000
    max_batched_per_key: Count = 200_000

    # Retention
    result_ttl_seconds: Seconds = 604_800
    blob_grace_seconds: Seconds = 86_400
    unserved_seconds: Seconds = 3600

    @property
    def data_path(self) -> Path:
        return _folder(self.data_dir, "XDG_DATA_HOME", ".local/share", "server")

    @property
    def toolchains_path(self) -> Path:
        return _folder(self.toolchains_dir, "XDG_DATA_HOME", ".local/share", "toolchains")

    @property
    def cache_path(self) -> Path:
        return _folder(self.cache_dir, "XDG_CACHE_HOME", ".cache", "")

    @property
    def languages_path(self) -> Path:
        return _folder(self.languages_dir, "XDG_CONFIG_HOME", ".config", "languages")

    @property
    def image_location(self) -> str:
        if self.image_url:
            return self.image_url
        if self.blob_url:
            return f"{self.blob_url.rstrip('/')}/images"
        if self.data_dir:
            return str(self.data_path / "images")
        return str(_folder(None, "XDG_DATA_HOME", ".local/share", "images"))

    @property
    def work_path(self) -> Path:
        temporary = os.environ.get("TMPDIR") or "/tmp"
        return _absolute(self.work_dir or f"{temporary}/nsjudge-{os.geteuid()}")


def strongest(*rungs: Isolation) -> Isolation:
    """Returns the rung that isolates best."""
    return max(rungs, key=ISOLATIONS.index)


def reaches(rung: Isolation, least: Isolation) -> bool:
    """True if `rung` isolates at least as well as `least`."""
    return ISOLATIONS.index(rung) >= ISOLATIONS.index(least)


def _absolute(path: str) -> Path:
    return Path(os.path.abspath(os.path.expanduser(path)))


def _folder(chosen: str | None, variable: str, usual: str, name: str) -> Path:
    return _absolute(chosen or f"{os.environ.get(variable) or '~/' + usual}/nsjudge/{name}")


def settings_file(config_file: str | Path | None = None) -> Path | None:
    """The one that is given, else NSJUDGE_CONFIG, else the usual one if it exists."""
    usual = _folder(None, "XDG_CONFIG_HOME", ".config", "config.yaml")
    chosen = config_file or os.environ.get("NSJUDGE_CONFIG")
    return Path(chosen) if chosen else usual if usual.is_file() else None


def as_variables(settings: Settings) -> dict[str, str]:
    """For a child process, which then needs no flags and shows no password in its command line."""
    return {
        f"NSJUDGE_{name.upper()}": ",".join(value) if isinstance(value, list) else str(value)
        for name, value in msgspec.structs.asdict(settings).items()
        if value is not None
    }


def load_settings(config_file: str | Path | None = None, **flags: Any) -> Settings:
    """Reads flags, then NSJUDGE_* variables, then the YAML file. A flag of None is not given."""
    values: dict[str, Any] = {}
    if path := settings_file(config_file):
        from nsjudge.yamlfile import read_mapping

        values |= _checked(read_mapping(path), str(path))
    for variable, text in os.environ.items():
        if variable.startswith("NSJUDGE_") and not _is_foreign(variable, text):
            name = variable.removeprefix("NSJUDGE_").lower()
            values |= _checked({name: _from_text(name, text)}, variable)
    given = {name: value for name, value in flags.items() if value is not None}
    return Settings(**(values | _checked(given, "options")))


def _is_foreign(variable: str, text: str) -> bool:
    is_address = variable.endswith("_PORT") and _SERVICE_ADDRESS.fullmatch(text)
    return variable in _NOT_SETTINGS or bool(is_address or _OF_A_SERVICE.fullmatch(variable))


def _from_text(name: str, text: str) -> object:
    if "list[" in str(Settings.__annotations__.get(name)):
        return [item.strip() for item in text.split(",") if item.strip()]
    return text or None


def _checked(values: Mapping[str, Any], origin: str) -> dict[str, Any]:
    for name in values:
        if name not in Settings.__struct_fields__:
            from difflib import get_close_matches

            near = get_close_matches(str(name), Settings.__struct_fields__, 1)
            hint = f"; did you mean {near[0]}?" if near else ""
            raise InvalidInput(f"{origin}: there is no setting {name!r}{hint}", "invalid_settings")
    try:
        parsed = msgspec.convert(values, Settings, strict=False)
    except msgspec.ValidationError as error:
        raise InvalidInput(f"{origin}: {error}".replace("`$.", "`"), "invalid_settings") from None
    return {name: getattr(parsed, name) for name in values}
