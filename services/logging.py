"""One JSON object a line on standard error, for our records and for those of libraries."""

import logging
import os
import re
import sys

import structlog
from structlog.typing import Processor

log = structlog.stdlib.get_logger("jobs")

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


def configure_logging(level: int) -> None:
    shared: list[Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.stdlib.add_logger_name,
        structlog.processors.TimeStamper(fmt="iso", utc=True),
        structlog.processors.format_exc_info,
    ]
    structlog.configure(
        processors=[*shared, structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.stdlib.BoundLogger,
    )
    handler = logging.StreamHandler(sys.__stderr__)
    handler.setFormatter(
        _RedactingFormatter(processor=structlog.processors.JSONRenderer(), foreign_pre_chain=shared)
    )
    logging.basicConfig(handlers=[handler], level=level, force=True)
    logging.captureWarnings(True)
    for chatty in ("botocore", "urllib3"):  # at DEBUG they print signed headers
        logging.getLogger(chatty).setLevel(max(level, logging.WARNING))
