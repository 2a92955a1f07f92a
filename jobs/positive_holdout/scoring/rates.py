"""The table of rates. Scoring, intervals, differences, CSV, the summary, the page and the verifier read it.

To add a rate, add one entry to `RATES`. docs/extending.md has an example.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from jobs.notes import Wording
from jobs.positive_holdout import wordings


class Confusion(NamedTuple):
    """The scored pixels of one model: true and false positives and negatives."""

    tp: int
    fn: int
    fp: int
    tn: int


@dataclass(frozen=True)
class Rate:
    """A share of pixels. Both of its parts must add up over crops, since intervals resample their sums."""

    name: str  # of its field in JSON, and its column in CSV
    label: str  # on the page and in the terminal
    numerator: Callable[[Confusion], int]
    denominator: Callable[[Confusion], int]
    added_in: int  # the first method version that has it. The verifier expects it in no earlier bundle
    undefined_because: Wording = wordings.EMPTY_DENOMINATOR
    needs_complete_labels: bool = False
    has_interval: bool = True  # without one it is in the files, and not on the page
    shown_last: bool = False  # among the intervals
    # The most that one pixel adds to the denominator. No interval is narrower than so many pixels allow.
    pixel_weight: int = 1

    def of(self, pixels: Confusion) -> float | None:
        """None if the denominator is zero."""
        whole = self.denominator(pixels)
        if whole == 0:
            return None
        return self.numerator(pixels) / whole


# In the order of the result files.
RATES = [
    Rate(
        name="pixel_recall_on_consensus_pv",
        label="Recall",
        numerator=lambda pixels: pixels.tp,
        denominator=lambda pixels: pixels.tp + pixels.fn,
        added_in=1,
        undefined_because=wordings.NO_TARGET,
    ),
    Rate(
        name="missed_consensus_pv_pixel_fraction",
        label="Misses",
        numerator=lambda pixels: pixels.fn,
        denominator=lambda pixels: pixels.tp + pixels.fn,
        added_in=1,
        undefined_because=wordings.NO_TARGET,
        has_interval=False,  # it would mirror the recall's
    ),
    Rate(
        name="background_pixel_false_positive_rate",
        label="False alarms",
        numerator=lambda pixels: pixels.fp,
        denominator=lambda pixels: pixels.fp + pixels.tn,
        added_in=1,
        undefined_because=wordings.NO_BACKGROUND,
        shown_last=True,
    ),
    Rate(
        name="pixel_precision",
        label="Precision",
        numerator=lambda pixels: pixels.tp,
        denominator=lambda pixels: pixels.tp + pixels.fp,
        added_in=1,
        undefined_because=wordings.NOTHING_PREDICTED,
        needs_complete_labels=True,
    ),
    Rate(
        name="pixel_iou",
        label="IoU",
        numerator=lambda pixels: pixels.tp,
        denominator=lambda pixels: pixels.tp + pixels.fp + pixels.fn,
        added_in=1,
        undefined_because=wordings.NO_TARGET_OR_PREDICTION,
        needs_complete_labels=True,
    ),
    Rate(
        name="pixel_dice",
        label="Dice",
        numerator=lambda pixels: 2 * pixels.tp,
        denominator=lambda pixels: 2 * pixels.tp + pixels.fp + pixels.fn,
        added_in=1,
        undefined_because=wordings.NO_TARGET_OR_PREDICTION,
        needs_complete_labels=True,
        pixel_weight=2,
    ),
]

# Those that the page gives a card or a phrase of their own.
_BY_NAME = {rate.name: rate for rate in RATES}
RECALL = _BY_NAME["pixel_recall_on_consensus_pv"]
BACKGROUND_RATE = _BY_NAME["background_pixel_false_positive_rate"]
PRECISION = _BY_NAME["pixel_precision"]
IOU = _BY_NAME["pixel_iou"]


def rates_for(complete_labels: bool) -> list[Rate]:
    """The rates that such labels allow."""
    return [rate for rate in RATES if complete_labels or not rate.needs_complete_labels]


def rates_with_intervals(complete_labels: bool) -> list[Rate]:
    rates = [rate for rate in rates_for(complete_labels) if rate.has_interval]
    return sorted(rates, key=lambda rate: rate.shown_last)


def main_rate(complete_labels: bool) -> Rate:
    """The rate that heads the page, and by which crops are ranked."""
    return IOU if complete_labels else RECALL
