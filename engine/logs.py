"""The service's log: lines for a person on a terminal, JSON anywhere else."""

import logging
import sys
from typing import Any

import structlog

log: Any = structlog.get_logger()


def configure(level: str, part: str) -> None:
    """`part` names the process: serve, api, worker or workspaces."""
    stamps: list[Any] = [
        structlog.contextvars.merge_contextvars,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        lambda logger, name, event: {**event, "part": part},
        structlog.processors.format_exc_info,
    ]
    # Both forms escape the values, which may be users' text.
    renderer: Any = structlog.processors.JSONRenderer()
    if sys.stderr.isatty():
        renderer = structlog.dev.ConsoleRenderer(
            repr_native_str=True, exception_formatter=structlog.dev.plain_traceback
        )
    number = getattr(logging, level.upper())
    structlog.configure(
        processors=[*stamps, renderer],
        wrapper_class=structlog.make_filtering_bound_logger(number),
        logger_factory=structlog.WriteLoggerFactory(sys.stderr),
    )
    # Libraries speak only when something is wrong, and in the same form.
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(processor=renderer, foreign_pre_chain=stamps)
    )
    logging.basicConfig(handlers=[handler], level=max(number, logging.WARNING), force=True)
