"""The one path from a submission to its result. It knows neither Flask nor Redis."""

from nsjudge.judging.bench import Bench
from nsjudge.judging.judge import Event, Judge

__all__ = ["Bench", "Event", "Judge"]
