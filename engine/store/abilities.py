"""What a worker offers beside toolchains, and what work can need of it in the same way.

An ability is written KIND:VALUE, which no toolchain's name can be. A worker of an earlier release
offers none, so it never listens to a queue that needs one.
"""

from collections.abc import Iterable

from nsjudge.settings import ISOLATIONS, Isolation

# A worker fetches any image that it lacks, so all images share one need.
IMAGES = "root:image"


def is_ability(offer: str) -> bool:
    """True unless the offer is a toolchain."""
    return ":" in offer


def needed_for(least: Isolation) -> list[str]:
    """Returns what work needs that is held to this rung. Every worker gives the lowest."""
    return [] if least == ISOLATIONS[0] else [f"isolation:{least}"]


def offered_on(rung: Isolation) -> list[str]:
    """Returns what a worker on this rung offers: it and those below it."""
    rungs = ISOLATIONS[: ISOLATIONS.index(rung) + 1]
    return [ability for each in rungs for ability in needed_for(each)]


def together(offer: str, ability: str) -> str:
    """Returns the name under which it is noted that one worker has both."""
    return f"{offer} with {ability}"


def with_pairs(offers: Iterable[str]) -> list[str]:
    """Returns one worker's offers, and each of them together with each of its abilities."""
    offers = list(offers)
    abilities = filter(is_ability, offers)
    return offers + [together(o, a) for a in abilities for o in offers if o != a]
