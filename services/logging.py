"""The log, on standard error: one JSON object a line on workers, and plain warnings at a terminal."""

import logging
import os
import re
import sys

# The log is silent until the program that imports us, or `configure_logging`, adds a handler.
_STANDARD = logging.getLogger("jobs")
_STANDARD.addHandler(logging.NullHandler())


class _Log:
    """Each line is a fixed event key, with its details by name."""

    def info(self, event: str, **details: object) -> None:
        self._write(logging.INFO, event, details)

    def warning(self, event: str, **details: object) -> None:
        self._write(logging.WARNING, event, details)

    def error(self, event: str, **details: object) -> None:
        self._write(logging.ERROR, event, details)

    def exception(self, event: str, **details: object) -> None:
        """An error, with the traceback of the exception that is being handled."""
        self._write(logging.ERROR, event, {"exc_info": True, **details})

    def _write(self, level: int, event: str, details: dict[str, object]) -> None:
        if _STANDARD.isEnabledFor(level):
            from services.log_lines import logger

            logger.log(level, event, **details)


log = _Log()

_URL_CREDENTIALS = re.compile(r"(?<=://)[^/\s@\"]*:[^/\s\"]*@")
_SECRET_VARIABLES = ("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "JOBS_FLOWER_AUTH")


def redact(text: str) -> str:
    """Remove passwords from text that will be logged, stored or shown."""
    for variable in _SECRET_VARIABLES:
        if secret := os.environ.get(variable):
            text = text.replace(secret, "***")
    return _URL_CREDENTIALS.sub("***@", text)


class _RedactingFormatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        from services.log_lines import JSON, PLAIN

        formatter = JSON if self._as_json else PLAIN
        return redact(formatter.format(record))


def configure_logging(level: int, *, as_json: bool) -> None:
    handler = logging.StreamHandler(sys.__stderr__)
    handler.setFormatter(_RedactingFormatter(as_json))
    logging.basicConfig(handlers=[handler], level=level, force=True)
    logging.captureWarnings(True)
    for chatty in ("botocore", "urllib3"):  # at DEBUG they print signed headers
        logging.getLogger(chatty).setLevel(max(level, logging.WARNING))
