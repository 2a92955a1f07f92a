"""What names a row of the results: its estimand, system, regime, operating point and variant."""

from collections.abc import Sequence
from typing import NamedTuple

from jobs.notes import Wording
from jobs.warning_study.analysis import wordings
from jobs.warning_study.protocol.wordings import SHARE

# The registered analysis, and its sensitivities.
MAIN = "main"
NO_CALIBRATION = "without_calibration"
S2_MOMENTS = "s2_moments"  # S2's weights count moments, as those of S1 do, and not rows
THINNED = "thinned"  # a system at its floor has its alerts thinned at random to the target
EQUAL_WEIGHT = "equal_weight"  # the regimes are pooled with equal weights
VARIANTS = (MAIN, NO_CALIBRATION, S2_MOMENTS, THINNED, EQUAL_WEIGHT)

FLAGGED_RECALL = "event_recall_flagged"
FLAGGED_SHARE = "events_flagged"  # only the repaired design can estimate it


class Key(NamedTuple):
    estimand: str
    system: str  # or A-B for a difference; empty where no system is involved
    regime: str
    point: str = ""  # empty where no threshold is involved
    variant: str = MAIN


def name_of(systems: Sequence[str]) -> str:
    """What `Key.system` holds for one system, or for the difference of two."""
    return "-".join(systems)


class Unit(NamedTuple):
    """How a figure is written: for one system, as a difference of two, and as a detectable effect."""

    level: Wording
    gap: Wording
    effect: Wording


class Kind(NamedTuple):
    title: str
    unit: Unit
    is_primary: bool = False


_SHARE = Unit(SHARE, wordings.SHARE_GAP, wordings.SHARE_EFFECT)
_SECONDS = Unit(wordings.SECONDS, wordings.SECONDS_GAP, wordings.SECONDS)
_RATE = Unit(wordings.RATE, wordings.RATE_GAP, wordings.RATE)
_AREA = Unit(wordings.AREA, wordings.AREA_GAP, wordings.AREA)

# Every estimand, in the order of the results.
KINDS = {
    "event_recall": Kind("Event recall", _SHARE, is_primary=True),
    "lead_time_mean": Kind("Mean lead time", _SECONDS, is_primary=True),
    "false_alarms_per_hour": Kind("False alarms an hour", _RATE, is_primary=True),
    "precision": Kind("Precision", _SHARE, is_primary=True),
    "silent_warranted_per_hour": Kind("Silent warranted moments an hour", _RATE, is_primary=True),
    FLAGGED_RECALL: Kind("Recall among events that some system flagged", _SHARE),
    FLAGGED_SHARE: Kind("Share of events that some system flagged", _SHARE),
    "lead_time_median": Kind("Median lead time, of detected events", _SECONDS),
    "event_recall_unweighted": Kind("Event recall, all sets, unweighted", _SHARE),
    "lead_time_mean_unweighted": Kind("Mean lead time, all sets, unweighted", _SECONDS),
    "event_recall_s3": Kind("Event recall on S3", _SHARE),
    "lead_time_mean_s3": Kind("Mean lead time on S3", _SECONDS),
    "auroc": Kind("AUROC, all sets, unweighted", _AREA),
    "auroc_weighted": Kind("AUROC, weighted", _AREA),
    "auroc_s3": Kind("AUROC on S3", _AREA),
    "alerts_per_hour": Kind("Alerts an hour", _RATE),
    "floor_alerts_per_hour": Kind("Floor", _RATE),
    "cell_coverage": Kind("Coverage", _SHARE),
}
