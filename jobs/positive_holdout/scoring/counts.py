"""Pixel counts of one model, and the rates that they allow."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
from pydantic import BaseModel

from jobs.formats.crops import BACKGROUND, IGNORED, TARGET, Pixels

RECALL = "pixel_recall_on_consensus_pv"
MISSED = "missed_consensus_pv_pixel_fraction"
BACKGROUND_RATE = "background_pixel_false_positive_rate"
PRECISION, IOU, DICE = "pixel_precision", "pixel_iou", "pixel_dice"  # of complete labels only

_NO_TARGET = "There is no consensus target pixel."
_NOTHING = "No scored pixel is the target, or is predicted to be."
_UNDEFINED_BECAUSE = {
    RECALL: _NO_TARGET,
    MISSED: _NO_TARGET,
    BACKGROUND_RATE: "There is no confirmed background pixel.",
    PRECISION: "No scored pixel is predicted to be the target.",
    IOU: _NOTHING,
    DICE: _NOTHING,
}

Figures = dict[str, int | float | None]


def share(part: int, whole: int) -> float | None:
    return part / whole if whole else None


class Counts(BaseModel, frozen=True):
    true_positive_pixels: int
    false_negative_pixels: int
    false_positive_pixels: int
    true_negative_pixels: int
    supervised_positive_pixels: int
    supervised_background_pixels: int
    ignored_pixels: int
    predicted_pv_pixels_in_ignored_region_unscored: int

    @classmethod
    def of(cls, mask: Pixels, prediction: Pixels) -> Self:
        def marked_and_predicted(label: int) -> tuple[int, int]:
            marked = mask == label
            return int(np.count_nonzero(marked)), int(np.count_nonzero(marked & (prediction == 1)))

        positive, hits = marked_and_predicted(TARGET)
        background, false_alarms = marked_and_predicted(BACKGROUND)
        ignored, unscored = marked_and_predicted(IGNORED)
        return cls(
            true_positive_pixels=hits,
            false_negative_pixels=positive - hits,
            false_positive_pixels=false_alarms,
            true_negative_pixels=background - false_alarms,
            supervised_positive_pixels=positive,
            supervised_background_pixels=background,
            ignored_pixels=ignored,
            predicted_pv_pixels_in_ignored_region_unscored=unscored,
        )

    def fractions(self, complete: bool = False) -> dict[str, tuple[int, int]]:
        """Each rate's numerator and denominator."""
        hits, misses, false = (
            self.true_positive_pixels,
            self.false_negative_pixels,
            self.false_positive_pixels,
        )
        found = {
            RECALL: (hits, self.supervised_positive_pixels),
            MISSED: (misses, self.supervised_positive_pixels),
            BACKGROUND_RATE: (false, self.supervised_background_pixels),
        }
        if complete:
            found[PRECISION] = hits, hits + false
            found[IOU] = hits, hits + false + misses
            found[DICE] = 2 * hits, 2 * hits + false + misses
        return found

    def figures(self, complete: bool = False) -> Figures:
        return self.model_dump() | {name: share(*parts) for name, parts in self.fractions(complete).items()}

    def undefined(self, complete: bool = False) -> dict[str, str]:
        """The reason for each rate that is null."""
        return {
            name: _UNDEFINED_BECAUSE[name]
            for name, (_, whole) in self.fractions(complete).items()
            if not whole
        }


def add_up(crops: Sequence[Counts]) -> Counts:
    return Counts(**{name: sum(getattr(crop, name) for crop in crops) for name in Counts.model_fields})


def totals(crops: Sequence[Counts], complete: bool = False) -> Figures:
    found_nothing = sum(crop.true_positive_pixels == 0 < crop.supervised_positive_pixels for crop in crops)
    return {**add_up(crops).figures(complete), "crops_with_zero_true_positive_pixels": found_nothing}


def delta(model: Mapping[str, float | None], baseline: Mapping[str, float | None]) -> Figures:
    """The model's totals minus the baseline's. A rate is also given in percentage points."""
    found: Figures = {}
    for name, value in model.items():
        other = baseline[name]
        found[name] = change = None if value is None or other is None else value - other
        if not isinstance(value, int):
            found[f"{name}_percentage_points"] = None if change is None else 100 * change
    return found
