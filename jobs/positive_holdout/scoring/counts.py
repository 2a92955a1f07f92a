"""Counts one model's pixels against a consensus mask, and adds such counts up over crops."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
from pydantic import BaseModel

from jobs.formats.crops import BACKGROUND, IGNORED, TARGET, Pixels
from jobs.notes import Note
from jobs.positive_holdout.scoring.rates import Confusion, rates_for

Figures = dict[str, int | float | None]  # counts and rates, by their names in the result files


class Counts(BaseModel, frozen=True):
    """The fields have the names and the order that they have in the result files."""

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
        is_predicted = prediction == TARGET

        def labelled_and_predicted(label: int) -> tuple[int, int]:
            has_label = mask == label
            labelled = np.count_nonzero(has_label)
            predicted = np.count_nonzero(has_label & is_predicted)
            return int(labelled), int(predicted)

        positive, hits = labelled_and_predicted(TARGET)
        background, false_alarms = labelled_and_predicted(BACKGROUND)
        ignored, unscored = labelled_and_predicted(IGNORED)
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

    @property
    def confusion(self) -> Confusion:
        return Confusion(
            tp=self.true_positive_pixels,
            fn=self.false_negative_pixels,
            fp=self.false_positive_pixels,
            tn=self.true_negative_pixels,
        )

    def figures(self, complete_labels: bool = False) -> Figures:
        """The counts, and then the rates."""
        figures: Figures = self.model_dump()
        pixels = self.confusion
        for rate in rates_for(complete_labels):
            figures[rate.name] = rate.of(pixels)
        return figures

    def undefined(self, complete_labels: bool = False) -> dict[str, Note]:
        """The reason for each rate that is null."""
        reasons = {}
        pixels = self.confusion
        for rate in rates_for(complete_labels):
            if rate.of(pixels) is None:
                reasons[rate.name] = rate.undefined_because()
        return reasons


def add_up(crops: Sequence[Counts]) -> Counts:
    sums = {}
    for name in Counts.model_fields:
        sums[name] = sum(getattr(crop, name) for crop in crops)
    return Counts(**sums)


def totals(crops: Sequence[Counts], complete_labels: bool = False) -> Figures:
    """The summed counts, the rates of those sums, and the number of crops whose target was wholly missed."""
    wholly_missed = 0
    for crop in crops:
        if crop.supervised_positive_pixels and not crop.true_positive_pixels:
            wholly_missed += 1
    figures = add_up(crops).figures(complete_labels)
    figures["crops_with_zero_true_positive_pixels"] = wholly_missed
    return figures


def delta(model: Mapping[str, float | None], baseline: Mapping[str, float | None]) -> Figures:
    """The model's totals minus the baseline's. A rate is also given in percentage points."""
    changes: Figures = {}
    for name, value in model.items():
        baseline_value = baseline[name]
        change = None
        if value is not None and baseline_value is not None:
            change = value - baseline_value
        changes[name] = change

        is_rate = not isinstance(value, int)
        if is_rate:
            changes[f"{name}_percentage_points"] = None if change is None else 100 * change
    return changes
