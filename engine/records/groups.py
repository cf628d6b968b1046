"""The order that a problem's groups impose on each other."""

import graphlib

from nsjudge.errors import InvalidInput
from nsjudge.records.requests import Group


def grading_order(groups: list[Group]) -> list[str]:
    """Each group comes after its parts and after the groups that it depends on."""
    if not groups:
        return []
    sorter = graphlib.TopologicalSorter({group.name: group.depends_on for group in groups})
    for group in groups:
        if group.parent:
            sorter.add(group.parent, group.name)
    try:
        return list(sorter.static_order())
    except graphlib.CycleError as error:
        circle = ", ".join(map(repr, error.args[1][:-1]))
        raise InvalidInput.at("groups", f"{circle} depend on each other") from None
