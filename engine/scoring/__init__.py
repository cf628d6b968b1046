"""Turns the marks of tests into scores and one verdict. It sees only verdicts and numbers."""

from nsjudge.scoring.marks import Grader, Mark
from nsjudge.scoring.scoreboard import Scoreboard, Summary, summarise

__all__ = ["Grader", "Mark", "Scoreboard", "Summary", "summarise"]
