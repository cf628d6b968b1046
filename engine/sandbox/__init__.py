"""Runs commands in nsjail and reports facts about them. It knows no languages and no verdicts."""

from nsjudge.sandbox.config import PROGRAM, WORK, Mount, Profile
from nsjudge.sandbox.host import Enforcement
from nsjudge.sandbox.jail import Jail
from nsjudge.sandbox.pool import Sandbox
from nsjudge.sandbox.run import Command, Outcome, Run, RunLimits, Watcher, run
from nsjudge.sandbox.streams import Capture, input_fd, open_pipe

__all__ = [
    "PROGRAM",
    "WORK",
    "Capture",
    "Command",
    "Enforcement",
    "Jail",
    "Mount",
    "Outcome",
    "Profile",
    "Run",
    "RunLimits",
    "Sandbox",
    "Watcher",
    "input_fd",
    "open_pipe",
    "run",
]
