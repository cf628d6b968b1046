"""Runs commands in isolation and reports facts about them. It knows no languages and no verdicts.

A `Backend` opens a `Box` from a `BoxSpec`, and a box starts a `Process`. Code outside this package
uses only these names, and gets its back end from `sandbox.backends`.
"""

from nsjudge.sandbox.files import BoxFiles, FileEvent, FileStatus, Space
from nsjudge.sandbox.interface import Backend, Box, Enforcement, Note
from nsjudge.sandbox.pool import BoxPool
from nsjudge.sandbox.process import Exit, Limit, Outcome, Process, Usage, Watcher
from nsjudge.sandbox.spec import (
    HOME,
    MOST_LAYERS,
    PROGRAM,
    WORK,
    BoxSpec,
    Command,
    Mount,
    Root,
    RunLimits,
    show,
)
from nsjudge.sandbox.streams import Capture, Chunks, Pipe, ReadOnce, Stream, UnopenedInput

__all__ = [
    "HOME",
    "MOST_LAYERS",
    "PROGRAM",
    "WORK",
    "Backend",
    "Box",
    "BoxFiles",
    "BoxPool",
    "BoxSpec",
    "Capture",
    "Chunks",
    "Command",
    "Enforcement",
    "Exit",
    "FileEvent",
    "FileStatus",
    "Limit",
    "Mount",
    "Note",
    "Outcome",
    "Pipe",
    "Process",
    "ReadOnce",
    "Root",
    "RunLimits",
    "Space",
    "Stream",
    "UnopenedInput",
    "Usage",
    "Watcher",
    "show",
]
