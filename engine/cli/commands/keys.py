"""nsjudge keys"""

import contextlib
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click
import msgspec

from nsjudge.cli import options
from nsjudge.cli.output import note, print_json, print_table
from nsjudge.errors import InvalidInput
from nsjudge.records import PRIORITIES
from nsjudge.settings import ISOLATIONS, load_settings

if TYPE_CHECKING:
    from nsjudge.store.api_keys import ApiKeys, Key

F = TypeVar("F", bound=Callable[..., Any])
_OWNER = r"[A-Za-z0-9][A-Za-z0-9_.@-]{0,63}"


def _where(command: F) -> F:
    return options.data_dir(options.redis_url(options.config(options.as_json(command))))


@contextlib.contextmanager
def _keys(config: Path | None, **flags: Any) -> Iterator["ApiKeys"]:
    from nsjudge.store.api_keys import ApiKeys
    from nsjudge.store.database import Database
    from nsjudge.store.diagnosis import quoting_redis_errors
    from nsjudge.supervisor.private_redis import reachable

    with quoting_redis_errors(), reachable(load_settings(config, **flags)) as url:
        yield ApiKeys(Database(url))


def _shown(key: "Key") -> dict[str, Any]:
    return {
        n: value
        for n, value in msgspec.structs.asdict(key).items()
        if n not in ("format", "sha256")
    }


@click.group()
def keys() -> None:
    """Creates, lists and revokes API keys. Changes hold at once, also on a running server."""


@keys.command()
@click.argument("name", required=False)
@click.option("--owner", help="Whose work it sees; the same as NAME.  [default: default]")
@click.option("--role", type=click.Choice(["submit", "admin"]), default="submit", show_default=True)
@click.option("--rate", help="Such as 100/minute.  [default: the setting key_rate]")
@click.option("--max-unfinished", type=click.IntRange(1), help="[default: max_unfinished_per_key]")
@click.option("--max-priority", type=click.Choice(PRIORITIES), default="high", show_default=True)
@click.option(
    "--min-isolation",
    type=click.Choice(ISOLATIONS),
    default="nsjail",
    show_default=True,
    help="The weakest rung that may run its work.",
)
@_where
def create(
    name: str | None,
    owner: str | None,
    role: Any,
    rate: str | None,
    max_unfinished: int | None,
    max_priority: Any,
    min_isolation: Any,
    as_json: bool,
    **where: Any,
) -> None:
    """Makes a key for the owner NAME, and prints it this once. From then on the server needs keys."""
    from nsjudge.service.rates import check_rate
    from nsjudge.store.api_keys import Key

    owner = owner or name or "default"
    if not re.fullmatch(_OWNER, owner):
        raise InvalidInput(f"the owner {owner!r} must match {_OWNER}")
    if rate is not None:
        check_rate(rate, "--rate")
    key = Key(
        owner=owner,
        role=role,
        rate=rate,
        max_unfinished=max_unfinished,
        max_priority=max_priority,
        min_isolation=min_isolation,
    )
    with _keys(**where) as store:
        text = store.create(key)
    if as_json:
        print_json({"key": text, **_shown(key)})
    else:
        note(f"The key {key.id}, for {owner}, with the role {role}. It cannot be shown again:")
        click.echo(text)


@keys.command("list")
@_where
def list_keys(as_json: bool, **where: Any) -> None:
    """Lists the keys, without their secrets."""
    with _keys(**where) as store:
        found = list(map(_shown, store.all()))
    if as_json:
        print_json({"keys": found})
    elif found:
        print_table(list(found[0]), [[str(value or "") for value in key.values()] for key in found])
    else:
        note("There are no keys, so the server asks for none.")


@keys.command()
@click.argument("key")
@_where
def revoke(key: str, as_json: bool, **where: Any) -> None:
    """Revokes a KEY, given by its id or in full. Its owner's work stays."""
    with _keys(**where) as store:
        revoked = store.revoke(key)
    if as_json:
        print_json(_shown(revoked))
    else:
        click.echo(f"Revoked {revoked.id}, a key of {revoked.owner}")
