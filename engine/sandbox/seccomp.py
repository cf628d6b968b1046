"""Turns the seccomp policy into two filters.

nsjail loads the outer one, written in Kafel, before the runner starts. The runner then loads the
inner one, which is stricter and hands refused calls to the runner so that they can be named.
"""

import errno
import functools
import os
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from nsjudge import jails
from nsjudge.errors import InvalidInput, SandboxError

POLICY_FILE = Path(jails.__file__).with_name("seccomp.yaml")
# No kernel has this one: Julia makes it to ask whether the debugger rr is watching.
_UNOFFICIAL = {"rrcall_check_presence": 1008}
_AUDIT_ARCH = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7, "riscv64": 0xC00000F3}
_RETURN_VALUE = {"allow": 0x7FFF0000, "refuse": 0x7FC00000, "pretend": 0x00050000}
_KILL_PROCESS = 0x80000000
_LOAD, _AND, _JUMP, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x05, 0x15, 0x35, 0x06
_NUMBER_OFFSET, _ARCH_OFFSET, _ARGUMENTS_OFFSET = 0, 4, 16

# The name of an action, or a mapping as under `rules` in the policy file.
Action = str | Mapping[str, Any]
_Instruction = tuple[int, int, int, int]


class Filters(Struct, frozen=True):
    additions: tuple[tuple[str, str], ...]
    kafel: str
    bpf: bytes
    leaves_no_trace: bool


@functools.cache
def call_numbers() -> dict[str, int]:
    import system_calls

    machine = os.uname().machine.replace("aarch64", "arm64")
    return dict(system_calls.syscalls().load_arch_table(machine)) | _UNOFFICIAL


@functools.cache
def _policy_file() -> dict[str, Any]:
    from nsjudge.yamlfile import read_mapping

    return read_mapping(POLICY_FILE)


def call_name(number: int) -> str:
    return next((name for name, n in call_numbers().items() if n == number), f"number {number}")


def policy(additions: Mapping[str, str]) -> dict[str, Action]:
    """The action for each call that is not simply refused."""
    from system_calls.tables.names import syscalls_names

    base = _policy_file()
    for name, action in additions.items():
        if name not in syscalls_names and name not in _UNOFFICIAL:
            raise InvalidInput(f"syscalls: Linux has no system call {name!r}")
        if action not in _RETURN_VALUE and not (action[:1] == "E" and hasattr(errno, action)):
            raise InvalidInput(
                f"syscalls.{name}: {action!r} is not allow, refuse, pretend or an errno"
            )
        if action != "allow" and name in base["runner"]:
            raise InvalidInput(f"syscalls.{name}: the jail's runner needs this call")
    plain = {name: action for action, names in base["actions"].items() for name in names}
    merged = {**plain, **base["rules"], **additions}
    return {name: action for name, action in merged.items() if action != "refuse"}


def build(additions: Mapping[str, str]) -> Filters:
    machine = os.uname().machine
    if machine not in _AUDIT_ARCH:
        raise SandboxError(f"{machine} is not supported; nsjudge runs on {', '.join(_AUDIT_ARCH)}")
    numbers = call_numbers()
    actions = {name: action for name, action in policy(additions).items() if name in numbers}
    program = [
        (_LOAD, 0, 0, _ARCH_OFFSET),
        (_IF_EQUAL, 1, 0, _AUDIT_ARCH[machine]),
        (_RETURN, 0, 0, _KILL_PROCESS),
        (_LOAD, 0, 0, _NUMBER_OFFSET),
        *_search(_ranges({numbers[name]: action for name, action in actions.items()})),
    ]
    # Calls that the inner filter answers by itself need no place in the outer one.
    reachable = [
        n for n, action in actions.items() if action == "allow" or not isinstance(action, str)
    ]
    allowed = [*reachable, *_policy_file()["startup"]]
    rules = ",\n".join(
        f"  SYSCALL[{numbers[name]}] /* {name} */" for name in dict.fromkeys(allowed)
    )
    return Filters(
        additions=tuple(additions.items()),
        # With no tracer TRACE fails the call, yet unlike KILL or ERRNO it yields to the inner filter.
        kafel=f"ALLOW {{\n{rules}\n}}\nDEFAULT TRACE(0)",
        bpf=b"".join(struct.pack("=HBBI", *instruction) for instruction in program),
        leaves_no_trace=all(actions.get(n) != "allow" for n in _policy_file()["lasting"]),
    )


def _ranges(actions: Mapping[int, Action]) -> list[tuple[int, Action]]:
    """(first number, action) for each stretch of calls that share an action."""
    ranges: list[tuple[int, Action]] = []
    for number in range(max(actions) + 2):
        action = actions.get(number, "refuse")
        if not ranges or ranges[-1][1] != action:
            ranges.append((number, action))
    return ranges


def _search(ranges: list[tuple[int, Action]]) -> list[_Instruction]:
    if len(ranges) == 1:
        return _decide(ranges[0][1])
    middle = len(ranges) // 2
    below, above = _search(ranges[:middle]), _search(ranges[middle:])
    if len(below) <= 255:  # the reach of a conditional jump
        return [(_IF_AT_LEAST, len(below), 0, ranges[middle][0]), *below, *above]
    return [(_IF_AT_LEAST, 0, 1, ranges[middle][0]), (_JUMP, 0, 0, len(below)), *below, *above]


def _decide(action: Action) -> list[_Instruction]:
    if isinstance(action, str):
        value = _RETURN_VALUE.get(action) or _RETURN_VALUE["pretend"] | getattr(errno, action)
        return [(_RETURN, 0, 0, value)]
    program = [(_LOAD, 0, 0, _ARGUMENTS_OFFSET + 8 * action["argument"] + 4 * ("high" in action))]
    if "mask" in action:
        program.append((_AND, 0, 0, action["mask"]))
    for value, inner in action["cases"].items():
        branch = _decide(inner)
        program += [(_IF_EQUAL, 0, len(branch), value), *branch]
    return program + _decide(action["otherwise"])
