"""Turns an event of the log into a line. structlog is slow to import, so this waits for the first line."""

import logging

import structlog
from structlog.typing import EventDict, Processor

from services.log_context import current_context


def _add_context(_logger: object, _method: str, event: EventDict) -> EventDict:
    return {**current_context(), **event}


_SHARED: list[Processor] = [
    _add_context,
    structlog.stdlib.add_log_level,
    structlog.stdlib.add_logger_name,
    structlog.processors.TimeStamper(fmt="iso", utc=True),
    structlog.processors.format_exc_info,
]

# The log goes through the standard logger `jobs`, and not through structlog's global set-up, which belongs
# to the program that imports us.
logger: structlog.stdlib.BoundLogger = structlog.wrap_logger(
    logging.getLogger("jobs"),
    processors=[*_SHARED, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
    wrapper_class=structlog.stdlib.BoundLogger,
)


def _plain(_logger: object, _method: str, event: EventDict) -> str:
    """One line for a terminal: the level, what happened, and its details as key=value."""
    hidden = ("event", "level", "logger", "timestamp", "run", "shard")
    line = f"{event['level']}: {event['event']}"
    for key, value in event.items():
        if key not in hidden:
            line += f" {key}={value}"
    return line


PLAIN = structlog.stdlib.ProcessorFormatter(processor=_plain, foreign_pre_chain=_SHARED)
JSON = structlog.stdlib.ProcessorFormatter(
    processor=structlog.processors.JSONRenderer(), foreign_pre_chain=_SHARED
)
