"""Tells the rating server's log from a ratings file that another tool wrote."""

from jobs.rating.log.history import Log
from jobs.rating.log.reading import MAX_LOG_BYTES, is_log, read_log
from jobs.runtime import Inputs
from jobs.warning_study.protocol.clip import Clip

WARNING_FAMILY = "warning-study"
STATE_FAMILY = "state-validation"


def read_served(inputs: Inputs, family: str) -> Log | None:
    """The log, with its chain and its order checked. None for any other ratings file."""
    content = inputs.read("ratings", MAX_LOG_BYTES)
    if not is_log(content):
        return None
    return read_log(content, inputs.where("ratings"), family=family)


def subject_of(clip: Clip) -> str:
    """What ties a log to its manifest, whatever else a spreadsheet does to that."""
    return f"{clip.route} {clip.t:.3f}"
