"""The system call policy, by name: jails/seccomp.yaml, with a language's changes."""

import errno
import functools
import os
from collections.abc import Mapping, Sequence
from typing import Any

from nsjudge import jails
from nsjudge.errors import InvalidInput

POLICY_FILE = jails.FOLDER / "seccomp.yaml"
# No kernel has this one: Julia makes it to ask whether the debugger rr is watching.
_UNOFFICIAL = {"rrcall_check_presence": 1008}
# What the actions that the runner decides become where a language takes away a call that it needs.
_WITHOUT_SUPERVISION = {
    "own_files": "ENOLCK",
    "no_effect": "pretend",
    "own_sockets": "EACCES",
    "unplugged": "EACCES",
    "own_watches": "EACCES",
}

# The name of an action, or a mapping as under `rules` in the policy file.
Action = str | Mapping[str, Any]


@functools.cache
def call_numbers() -> dict[str, int]:
    """Returns the number of each system call on this processor."""
    import system_calls

    machine = os.uname().machine.replace("aarch64", "arm64")
    return dict(system_calls.syscalls().load_arch_table(machine)) | _UNOFFICIAL


@functools.cache
def policy_file() -> dict[str, Any]:
    """Returns the policy file as it is written."""
    from nsjudge.yamlfile import read_mapping

    return read_mapping(POLICY_FILE)


def call_name(number: int) -> str:
    """Returns the name of a system call on this processor."""
    return next((name for name, n in call_numbers().items() if n == number), f"number {number}")


def policy(additions: Mapping[str, str], profiles: Sequence[str] = ()) -> dict[str, Action]:
    """Returns the action for each call that the policy, its `profiles` or the language names."""
    from system_calls.tables.names import syscalls_names

    base = policy_file()
    for name, action in additions.items():
        if name not in syscalls_names and name not in _UNOFFICIAL:
            raise InvalidInput(f"syscalls: Linux has no system call {name!r}")
        if action not in ("allow", "refuse", "pretend") and not (
            action[:1] == "E" and hasattr(errno, action)
        ):
            raise InvalidInput(
                f"syscalls.{name}: {action!r} is not allow, refuse, pretend or an errno"
            )
        if action != "allow" and name in base["runner"]:
            raise InvalidInput(f"syscalls.{name}: the jail's runner needs this call")
    plain = {name: action for action, names in base["actions"].items() for name in names}
    merged = {**plain, **base["rules"], **additions}
    # A language that answers probes of the network with an error keeps its Unix sockets.
    if (error := additions.get("socket", "")).startswith("E"):
        merged["socket"] = with_actions_changed(
            base["rules"]["socket"], {"refuse": error, "unplugged": error}
        )
    for profile in profiles:
        merged = _merged(merged, base["profiles"][profile])
    if any(additions.get(name, "allow") != "allow" for name in base["supervising"]):
        merged = {
            name: with_actions_changed(action, _WITHOUT_SUPERVISION)
            for name, action in merged.items()
        }
    return merged


def _merged(old: Any, new: Any) -> Any:
    """A rule that names its argument stands alone. Any other mapping adds to the one that is there."""
    if not isinstance(new, Mapping) or "argument" in new:
        return new
    if not isinstance(old, Mapping):  # A language has settled the whole call.
        return old
    return {**old, **{key: _merged(old.get(key), value) for key, value in new.items()}}


def with_actions_changed(action: Action, changes: Mapping[str, str]) -> Action:
    """Returns the action, or the rule, with each of its outcomes replaced as `changes` says."""
    if isinstance(action, str):
        return changes.get(action, action)
    cases = {
        value: with_actions_changed(inner, changes) for value, inner in action["cases"].items()
    }
    return {
        **action,
        "cases": cases,
        "otherwise": with_actions_changed(action["otherwise"], changes),
    }


def by_action(additions: Mapping[str, str]) -> dict[str, list[str]]:
    """Returns the names of the calls that get each action, for a person to read."""
    names: dict[str, list[str]] = {}
    for name, action in sorted(policy(additions).items()):
        label = action if isinstance(action, str) else f"by their arguments (see {POLICY_FILE})"
        names.setdefault(label, []).append(name)
    return names
