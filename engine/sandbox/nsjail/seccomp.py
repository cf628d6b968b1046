"""Turns the seccomp policy into two filters.

nsjail loads the outer one, written in Kafel, before the runner starts. The runner then loads the
inner one, which is stricter and hands refused calls to the runner so that they can be named.
"""

import contextlib
import errno
import functools
import os
import struct
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from nsjudge import diskcache
from nsjudge.errors import SandboxError
from nsjudge.sandbox.nsjail.host import Features
from nsjudge.sandbox.spec import BoxSpec
from nsjudge.sandbox.syscalls import (
    POLICY_FILE,
    Action,
    call_numbers,
    policy,
    policy_file,
    with_actions_changed,
)

_AUDIT_ARCH = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7, "riscv64": 0xC00000F3}
_RETURN_VALUE = {"allow": 0x7FFF0000, "refuse": 0x7FC00000, "pretend": 0x00050000}
_KILL_PROCESS = 0x80000000
_TO_TRACER = 0x7FF00000
# Calls from this number on belong to x86-64's other table, x32.
_FIRST_X32_CALL = 0x40000000
# The actions that the runner decides, in the order of `call_action` in runner.h.
_SUPERVISED = (
    "own_files",
    "no_effect",
    "own_sockets",
    "unplugged",
    "own_watches",
    "noted",
    "plain_stat",
    "whole_write",
)
_MAX_SUPERVISED = 16
_SOCKET_CALLS = ("socket", "socketpair", "bind", "connect")
# What those become where the runner cannot hear calls.
_WITHOUT_LISTENER = {
    "own_files": "allow",
    "no_effect": "pretend",
    "own_sockets": "allow",
    "unplugged": "EACCES",
    "own_watches": "EACCES",
    "refuse": "kill",
}
# On gVisor locks, watches and the page cache are the box's own.
_ON_GVISOR = {"own_files": "allow", "no_effect": "allow", "own_watches": "allow"}
_LOAD, _AND, _JUMP, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x05, 0x15, 0x35, 0x06
_NUMBER_OFFSET, _ARCH_OFFSET, _ARGUMENTS_OFFSET = 0, 4, 16

_Instruction = tuple[int, int, int, int]


class Filters(Struct, frozen=True):
    kafel: str
    bpf: bytes
    # The `call_policy` of runner.h.
    call_policy: bytes
    leaves_no_trace: bool


def _outcomes(action: Action) -> set[str]:
    if isinstance(action, str):
        return {action}
    return _outcomes(action["otherwise"]).union(*map(_outcomes, action["cases"].values()))


def _policy_for_host(
    additions: Mapping[str, str], profiles: Sequence[str], own_network: bool, listener: bool
) -> dict[str, Action]:
    if not own_network:
        # In the host's network namespace only seccomp closes the network, whatever a language adds.
        opened = [name for name in _SOCKET_CALLS if additions.get(name) == "allow"]
        additions = {name: action for name, action in additions.items() if name not in opened}
        additions |= {"socket": "EACCES"} if "socket" in opened else {}
    actions = policy(additions, profiles)
    if "gvisor" in profiles:
        changes = _ON_GVISOR | ({"noted": "allow"} if "machine" in profiles else {})
        changes |= {"own_sockets": "allow"} if "loopback" in profiles else {}
        return {name: with_actions_changed(action, changes) for name, action in actions.items()}
    if listener:
        return actions
    changes = _WITHOUT_LISTENER | ({} if own_network else {"own_sockets": "EACCES"})
    return {name: with_actions_changed(action, changes) for name, action in actions.items()}


def _call_policy(
    actions: Mapping[int, Action], own_network: bool, listener: bool, loopback: bool
) -> bytes:
    entries = [
        struct.pack("=iI", number, code)
        for number, action in actions.items()
        for code, name in enumerate(_SUPERVISED, start=1)
        if name in _outcomes(action)
    ]
    assert len(entries) <= _MAX_SUPERVISED
    table = b"".join(entries).ljust(8 * _MAX_SUPERVISED, b"\0")
    return struct.pack("=3I", listener, own_network, loopback) + table


def build(
    additions: Mapping[str, str],
    profiles: Sequence[str] = (),
    *,
    own_network: bool = True,
    listener: bool = True,
    template: bool = False,
) -> Filters:
    """Compiles the policy, for a host that has network namespaces and a listener or lacks them."""
    machine = os.uname().machine
    if machine not in _AUDIT_ARCH:
        raise SandboxError(f"{machine} is not supported; nsjudge runs on {', '.join(_AUDIT_ARCH)}")
    numbers = call_numbers()
    profiles = [name for name in profiles if own_network or name != "loopback"]
    named = _policy_for_host(additions, profiles, own_network, listener)
    actions = {name: action for name, action in named.items() if name in numbers}
    by_number = {numbers[name]: action for name, action in actions.items()}
    program = [
        (_LOAD, 0, 0, _ARCH_OFFSET),
        (_IF_EQUAL, 1, 0, _AUDIT_ARCH[machine]),
        (_RETURN, 0, 0, _KILL_PROCESS),
        (_LOAD, 0, 0, _NUMBER_OFFSET),
        *_search(_ranges(by_number, "refuse" if listener else "kill")),
    ]
    if "gvisor" in profiles:
        to_listener = (_RETURN, 0, 0, _RETURN_VALUE["refuse"])
        program = [(_RETURN, 0, 0, _TO_TRACER) if each == to_listener else each for each in program]
    # Calls that the inner filter answers by itself need no place in the outer one.
    reachable = [
        n for n, action in actions.items() if action == "allow" or not isinstance(action, str)
    ]
    allowed = [*reachable, *policy_file()["startup"]]
    if template:
        allowed += policy_file()["template"]
    rules = ",\n".join(
        f"  SYSCALL[{numbers[name]}] /* {name} */" for name in dict.fromkeys(allowed)
    )
    return Filters(
        # With no tracer TRACE fails the call, yet unlike KILL or ERRNO it yields to the inner filter.
        kafel=f"ALLOW {{\n{rules}\n}}\nDEFAULT TRACE(0)",
        bpf=b"".join(struct.pack("=HBBI", *instruction) for instruction in program),
        call_policy=_call_policy(by_number, own_network, listener, "loopback" in profiles),
        leaves_no_trace=all(actions.get(n) != "allow" for n in policy_file()["lasting"]),
    )


def profiles_of(spec: BoxSpec) -> list[str]:
    """Returns the names of the policy's profiles that a box gets."""
    has = {
        "loopback": spec.is_machine,
        "machine": spec.is_machine,
        "image": spec.root,
        "disk": spec.uses_disk,
    }
    return [name for name, applies in has.items() if applies]


def cached(
    spec: BoxSpec, features: Features, cache_path: Path, more_profiles: Sequence[str] = ()
) -> Filters:
    """Like `build`, but kept on disk, since reading the policy would slow every command's start."""
    additions, profiles = spec.syscalls, [*profiles_of(spec), *more_profiles]
    sources = [POLICY_FILE, Path(__file__), Path(policy.__code__.co_filename)]
    made_from = [
        additions,
        profiles,
        features,
        os.uname().machine,
        [p.read_bytes() for p in sources],
    ]
    path = cache_path / "languages" / f"seccomp-{diskcache.key_of(made_from)[:24]}"
    with contextlib.suppress(OSError, msgspec.DecodeError):
        return msgspec.msgpack.decode(path.read_bytes(), type=Filters)
    filters = build(
        dict(additions),
        profiles,
        own_network=features.network_namespace,
        listener=features.seccomp_listener,
        template=features.nested_namespaces,
    )
    with contextlib.suppress(OSError):  # On a full disk it is just not cached.
        diskcache.write_atomically(path, msgspec.msgpack.encode(filters))
    return filters


@functools.cache
def for_monitor(name: str) -> str:
    """Returns the Kafel policy of the jail that gVisor or QEMU itself runs in."""
    numbers, listed = call_numbers(), policy_file()["monitors"]
    allowed = dict.fromkeys(each for each in (*listed["all"], *listed[name]) if each in numbers)

    def rules(names: Iterable[str]) -> str:
        return ",\n".join(f"  SYSCALL[{numbers[each]}] /* {each} */" for each in names)

    return (
        f"ALLOW {{\n{rules(allowed)}\n}}\nERRNO(0) {{\n{rules(listed['pretend'])}\n}}\n"
        f"DEFAULT ERRNO({errno.ENOSYS})"
    )


def _ranges(actions: Mapping[int, Action], unlisted: str) -> list[tuple[int, Action]]:
    """(first number, action) for each stretch of calls that share an action."""
    ranges: list[tuple[int, Action]] = []
    newest = call_numbers()[policy_file()["newest"]]
    known = set(call_numbers().values())
    for number in range(max(*actions, newest) + 2):
        is_new = number > newest or number not in known
        action = actions.get(number, "ENOSYS" if is_new else unlisted)
        if not ranges or ranges[-1][1] != action:
            ranges.append((number, action))
    return [*ranges, (_FIRST_X32_CALL, unlisted)]


def _search(ranges: list[tuple[int, Action]]) -> list[_Instruction]:
    if len(ranges) == 1:
        return _decide(ranges[0][1])
    middle = len(ranges) // 2
    below, above = _search(ranges[:middle]), _search(ranges[middle:])
    if len(below) <= 255:  # the reach of a conditional jump
        return [(_IF_AT_LEAST, len(below), 0, ranges[middle][0]), *below, *above]
    return [(_IF_AT_LEAST, 0, 1, ranges[middle][0]), (_JUMP, 0, 0, len(below)), *below, *above]


def _decide(action: Action) -> list[_Instruction]:
    if action == "kill":
        return [(_RETURN, 0, 0, _KILL_PROCESS)]
    if isinstance(action, str):
        action = "refuse" if action in _SUPERVISED else action  # Both go to the runner.
        value = _RETURN_VALUE.get(action) or _RETURN_VALUE["pretend"] | getattr(errno, action)
        return [(_RETURN, 0, 0, value)]
    offset = _ARGUMENTS_OFFSET + 8 * action["argument"]
    if "high" in action:  # the upper half of the 64-bit argument
        offset += 4
    program = [(_LOAD, 0, 0, offset)]
    if "mask" in action:
        program.append((_AND, 0, 0, action["mask"]))
    for value, inner in action["cases"].items():
        branch = _decide(inner)
        program += [(_IF_EQUAL, 0, len(branch), value), *branch]
    return program + _decide(action["otherwise"])
