"""Pixel counts of one model on partial labels, and the rates that they allow."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
from pydantic import BaseModel

from jobs.formats.crops import BACKGROUND, IGNORED, TARGET, Pixels

RECALL = "pixel_recall_on_consensus_pv"
MISSED = "missed_consensus_pv_pixel_fraction"
BACKGROUND_RATE = "background_pixel_false_positive_rate"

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

    def fractions(self) -> dict[str, tuple[int, int]]:
        """Each rate's numerator and denominator."""
        return {
            RECALL: (self.true_positive_pixels, self.supervised_positive_pixels),
            MISSED: (self.false_negative_pixels, self.supervised_positive_pixels),
            BACKGROUND_RATE: (self.false_positive_pixels, self.supervised_background_pixels),
        }

    def figures(self) -> Figures:
        return {**self.model_dump(), **{name: share(*parts) for name, parts in self.fractions().items()}}

    def undefined(self) -> dict[str, str]:
        """The reason for each rate that is null."""
        reasons = {
            RECALL: "There is no consensus target pixel.",
            MISSED: "There is no consensus target pixel.",
            BACKGROUND_RATE: "There is no confirmed background pixel.",
        }
        return {name: reasons[name] for name, (_, whole) in self.fractions().items() if not whole}


def add_up(crops: Sequence[Counts]) -> Counts:
    return Counts(**{name: sum(getattr(crop, name) for crop in crops) for name in Counts.model_fields})


def totals(crops: Sequence[Counts]) -> Figures:
    found_nothing = sum(crop.true_positive_pixels == 0 < crop.supervised_positive_pixels for crop in crops)
    return {**add_up(crops).figures(), "crops_with_zero_true_positive_pixels": found_nothing}


def delta(model: Mapping[str, float | None], baseline: Mapping[str, float | None]) -> Figures:
    """The model's totals minus the baseline's. A rate is also given in percentage points."""
    found: Figures = {}
    for name, value in model.items():
        other = baseline[name]
        found[name] = change = None if value is None or other is None else value - other
        if not isinstance(value, int):
            found[f"{name}_percentage_points"] = None if change is None else 100 * change
    return found
