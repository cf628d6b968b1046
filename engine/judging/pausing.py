"""Lets a submission stop between two tests, and go on later, perhaps on another host."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec import Struct

from nsjudge.errors import Cancelled
from nsjudge.records import CompileResult, TestResult
from nsjudge.settings import Isolation


class Pause(Struct):
    """What a paused submission needs, beside the results that it has announced."""

    # How many results each finished test gave: one, or for a suite one for each case.
    counts: list[int]
    room_bytes: int
    seconds: float
    # The weakest rung that it has run on so far.
    isolation: Isolation = "nsjail"


class Paused(Cancelled):
    """Judging stopped because `Pausing.is_wanted` said so."""

    def __init__(self, pause: Pause) -> None:
        super().__init__("paused")
        self.pause = pause


class Pausing(NamedTuple):
    """Says when to pause, and where the last pause left off."""

    is_wanted: Callable[[], bool] = lambda: False
    last: Pause | None = None
    report: CompileResult | None = None
    results: Sequence[TestResult] = ()
