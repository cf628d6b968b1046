"""The JVM ties file names to class names, so both are worked out for the submitter."""

import re
import struct
from collections.abc import Mapping

_NOT_CODE = re.compile(
    r'//[^\n]*|/\*.*?(?:\*/|\Z)|""".*?(?:"""|\Z)|"(?:\\.|[^"\\\n])*"?|\'(?:\\.|[^\'\\\n])*\'?', re.S
)
_TYPE_OR_BRACE = re.compile(
    r"[{}]|\bpublic\s+(?:(?:final|abstract|strictfp|sealed)\s+){0,4}"
    r"(?:class|interface|enum|record)\s+([\w$]{1,200})"
)
_PUBLIC_STATIC = 0x0009
# The sizes of the constants in a class file, by tag; 1 is text, and 5 and 6 take two slots.
_CONSTANT_BYTES = {3: 4, 4: 4, 5: 8, 6: 8, 7: 2, 8: 2, 9: 4, 10: 4, 11: 4, 12: 4, 15: 3, 16: 2}
_CONSTANT_BYTES |= {17: 4, 18: 4, 19: 2, 20: 2}


def public_type(source: str) -> str | None:
    """The top-level public class, which the file must be named after."""
    depth = 0
    for match in _TYPE_OR_BRACE.finditer(_NOT_CODE.sub(" ", source)):
        if match[1] and depth == 0:
            return match[1]
        depth += {"{": 1, "}": -1}.get(match[0], 0)
    return None


def closes_a_block(code: str) -> bool:
    """Whether it ends a class or a function that the text before it left open."""
    bare = _NOT_CODE.sub(" ", code)
    return bare.count("}") > bare.count("{")


def main_class(
    files: Mapping[str, bytes], entry_stem: str, source: str, *, last: bool
) -> str | None:
    """The class named after the entry file, else Main, else the first in the source with a main.

    With `last` it is the last in the source, which is where a test's code is.
    """
    found = {
        name.removesuffix(".class").replace("/", "."): rank
        for name, content in files.items()
        if name.endswith(".class") and (rank := _main_rank(content))
    }
    candidates = [name for name, rank in found.items() if rank == max(found.values())]

    def position(name: str) -> int:
        simple = re.escape(re.split(r"[.$]", name.rstrip("$"))[-1])
        match = re.search(rf"\b(?:class|enum|interface|record|object)\s+{simple}\b", source)
        return match.start() if match else -1 if last else len(source)

    def preference(name: str) -> tuple[bool, bool, int]:
        simple = name.rpartition(".")[2]
        return simple != entry_stem, simple != "Main", position(name)

    return (
        max(candidates, key=position, default=None)
        if last
        else min(candidates, key=preference, default=None)
    )


def _main_rank(content: bytes) -> int:
    """2 for the classic main method, 1 for the simpler ones of Java 25, 0 for none."""
    try:
        methods = [(flags, kind) for flags, name, kind in _methods(content) if name == b"main"]
    except (struct.error, KeyError, IndexError):
        return 0
    classic = b"([Ljava/lang/String;)V"
    if any(kind == classic and flags & _PUBLIC_STATIC == _PUBLIC_STATIC for flags, kind in methods):
        return 2
    return int(any(kind in (classic, b"()V") for _, kind in methods))


def _methods(content: bytes) -> list[tuple[int, bytes, bytes]]:
    def numbers(at: int, count: int = 1) -> tuple[int, ...]:
        return struct.unpack_from(f">{count}H", content, at)

    texts, index, at = {}, 1, 10
    while index < numbers(8)[0]:
        tag = content[at]
        size = 2 + numbers(at + 1)[0] if tag == 1 else _CONSTANT_BYTES[tag]
        if tag == 1:
            texts[index] = content[at + 3 : at + 1 + size]
        index, at = index + 1 + (tag in (5, 6)), at + 1 + size
    at += 8 + 2 * numbers(at + 6)[0]  # past the flags, the two class names and the interfaces
    members: list[tuple[int, bytes, bytes]] = []
    for _ in ("fields", "methods"):
        members, count, at = [], numbers(at)[0], at + 2
        for _ in range(count):
            flags, name, kind, attributes = numbers(at, 4)
            members.append((flags, texts[name], texts[kind]))
            at += 8
            for _ in range(attributes):
                at += 6 + struct.unpack_from(">I", content, at + 2)[0]
    return members
