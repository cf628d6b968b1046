"""Reads the YAML that people write, with errors that name the file and the line."""

from pathlib import Path
from typing import Any

import yaml

from nsjudge.errors import InvalidInput

MAX_BYTES = 1 << 20
MAX_VALUES = 200_000


class _OnceLoader(yaml.SafeLoader):
    """PyYAML would keep the last of two equal keys, and say nothing."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        mapping, seen = super().compose_mapping_node(anchor), set()
        for key in (key for key, _ in mapping.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                raise yaml.MarkedYAMLError(
                    None, None, f"{key.value} is there twice", key.start_mark
                )
            seen.add(key.value)
        return mapping


def read_mapping(path: Path) -> dict[str, Any]:
    """For our own kinds of file. A package is read as leniently as the jury's tools read it."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InvalidInput(f"{path}: {error.strerror}", "invalid_file") from None
    return parse_mapping(content, str(path), _OnceLoader)


def parse_mapping(
    content: bytes, origin: str, loader: type[yaml.SafeLoader] = yaml.SafeLoader
) -> dict[str, Any]:
    """An empty file is an empty mapping. UTF-8 and UTF-16 are told apart by the byte-order mark."""
    if len(content) > MAX_BYTES:
        raise InvalidInput(f"{origin}: larger than {MAX_BYTES >> 20} MB", "invalid_file")
    try:
        document = yaml.load(content, loader)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        mark = getattr(error, "problem_mark", None)
        place = f"{origin}, line {mark.line + 1}" if mark else origin
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        raise InvalidInput(f"{place}: not valid YAML: {problem}", "invalid_file") from None
    if not isinstance(document, dict | None):
        raise InvalidInput(f"{origin}: expected lines of the form `key: value`", "invalid_file")
    _refuse_blow_up(document, origin)
    return document or {}


def _refuse_blow_up(document: object, origin: str) -> None:
    """Aliases can make a small file stand for a huge or endless document."""
    pending = [document]
    for _ in range(MAX_VALUES):
        if not pending:
            return
        value = pending.pop()
        if isinstance(value, dict | list):
            pending.extend(value.values() if isinstance(value, dict) else value)
            if len(pending) > MAX_VALUES:
                break
    raise InvalidInput(f"{origin}: holds more than {MAX_VALUES} values", "invalid_file")
