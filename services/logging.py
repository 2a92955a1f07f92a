"""The log, on standard error: one JSON object a line on workers, and plain warnings at a terminal."""

import logging
import os
import re
import sys

import structlog
from structlog.typing import EventDict, Processor

_SHARED: list[Processor] = [
    structlog.contextvars.merge_contextvars,
    structlog.stdlib.add_log_level,
    structlog.stdlib.add_logger_name,
    structlog.processors.TimeStamper(fmt="iso", utc=True),
    structlog.processors.format_exc_info,
]

# The log goes through the standard logger `jobs`, and not through structlog's global set-up, which belongs
# to the program that imports us. It is silent until that program, or `configure_logging`, adds a handler.
logging.getLogger("jobs").addHandler(logging.NullHandler())
log: structlog.stdlib.BoundLogger = structlog.wrap_logger(
    logging.getLogger("jobs"),
    processors=[*_SHARED, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
    wrapper_class=structlog.stdlib.BoundLogger,
)

_URL_CREDENTIALS = re.compile(r"(?<=://)[^/\s@\"]*:[^/\s\"]*@")
_SECRET_VARIABLES = ("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "JOBS_FLOWER_AUTH")


def redact(text: str) -> str:
    """Remove passwords from text that will be logged, stored or shown."""
    for variable in _SECRET_VARIABLES:
        if secret := os.environ.get(variable):
            text = text.replace(secret, "***")
    return _URL_CREDENTIALS.sub("***@", text)


class _RedactingFormatter(structlog.stdlib.ProcessorFormatter):
    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))


def _plain(_logger: object, _method: str, event: EventDict) -> str:
    """One line for a terminal: the level, what happened, and its details as key=value."""
    hidden = ("event", "level", "logger", "timestamp", "run", "shard")
    line = f"{event['level']}: {event['event']}"
    for key, value in event.items():
        if key not in hidden:
            line += f" {key}={value}"
    return line


def configure_logging(level: int, *, as_json: bool) -> None:
    handler = logging.StreamHandler(sys.__stderr__)
    renderer: Processor = structlog.processors.JSONRenderer() if as_json else _plain
    handler.setFormatter(_RedactingFormatter(processor=renderer, foreign_pre_chain=_SHARED))
    logging.basicConfig(handlers=[handler], level=level, force=True)
    logging.captureWarnings(True)
    for chatty in ("botocore", "urllib3"):  # at DEBUG they print signed headers
        logging.getLogger(chatty).setLevel(max(level, logging.WARNING))
