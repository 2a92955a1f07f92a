"""The cautions of a drawn sample of clips."""

from jobs.notes import Wording

CELLS_SHORT = Wording(
    "study-cells-short", "Too few units or the device cap leave cells short of their quota: {cells:join, }."
)
SHORT_CELL = Wording("study-short-cell", "{set} {regime} {cell} ({clips} of {quota})")
ANCHORS_OFF_ROUTE = Wording(
    "study-anchors-off-route", "{anchors:,} anchors exclude nothing: their routes are not in test."
)
ANCHORS_OFF_TIME = Wording(
    "study-anchors-off-time",
    "{anchors:,} anchors exclude nothing: no test row of their route is near their t. Check that it is in "
    "seconds, as in the scores.",
)
CANDIDATES_OVERLAP = Wording(
    "study-candidates-overlap",
    "{candidates:,} candidates overlap a clip of S1 or S2, so unweighted rows may count an event twice. "
    "List the candidates in --exclude to prevent it.",
)
