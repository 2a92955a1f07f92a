"""Finds the shapes that a labeller marked as not judged, with a ticked box or a field."""

import re
from collections.abc import Mapping

from pydantic import JsonValue

from jobs.formats.snapshot import name_key

IGNORE_LABEL = "__ignore__"  # LabelMe's own, which the kits use for every tool
DOUBT = r"_*(is.?)?(ignored?|unsure|not.?sure|uncertain|ambiguous|don.?t.?care|no.?data)_*"

_NOT_TICKED = ("false", "no", "0", "__undefined__")  # as CVAT writes a choice among texts
_YES = ("true", "t", "yes", "y", "1", "x")


def with_doubt(label: str, flags: JsonValue) -> str:
    """A shape that is ticked as doubtful gets a label of its own, so that the user says what it means."""
    if label == IGNORE_LABEL or not isinstance(flags, dict):
        return label
    for flag, value in flags.items():
        is_ticked = value and str(value).lower() not in _NOT_TICKED
        if is_ticked and re.fullmatch(DOUBT, name_key(flag)):
            return f"{label} ({flag})"
    return label


def ticked(properties: Mapping[str, str]) -> JsonValue:
    """A map's fields as flags. Only a yes is a tick, since a field such as `nodata` may hold -9999."""
    return {name: value.casefold() in _YES for name, value in properties.items()}
