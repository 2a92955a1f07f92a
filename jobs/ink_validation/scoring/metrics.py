"""The point metrics of one map. None is binned, and a zero denominator gives None."""

import math

import numpy as np
from pydantic import BaseModel

from jobs.ink_validation.scoring.tally import BACKGROUND, INK, Tally


class Confusion(BaseModel, frozen=True):
    tp: int
    tn: int
    fp: int
    fn: int


class Metrics(BaseModel, frozen=True):
    threshold: float
    pixels: int
    ground_truth_ink_pixels: int
    ground_truth_background_pixels: int
    both_classes_present: bool
    confusion: Confusion
    precision: float | None
    recall: float | None
    specificity: float | None
    false_positive_rate: float | None
    f1: float | None
    iou: float | None
    balanced_accuracy: float | None
    roc_auc: float | None
    brier: float
    ink_probability_mean: float | None
    background_probability_mean: float | None
    ink_background_margin: float | None

    @property
    def missing_class(self) -> str:
        """The class that the mask lacks, where it lacks one."""
        return "background" if self.ground_truth_ink_pixels else "ink"


def ratio(numerator: float, denominator: int) -> float | None:
    if denominator == 0:
        return None
    return numerator / denominator


def minus(first: float | None, second: float | None) -> float | None:
    if first is None or second is None:
        return None
    return first - second


def first_ink_bin(tally: Tally, threshold: float) -> int:
    return int(np.searchsorted(tally.bin_starts, np.float32(threshold)))


def metrics_of(tally: Tally, threshold: float) -> Metrics:
    counts = tally.tile_counts.sum(axis=1)  # by class and bin
    cut = first_ink_bin(tally, threshold)
    tn, fn = counts[:, :cut].sum(axis=1).tolist()
    fp, tp = counts[:, cut:].sum(axis=1).tolist()
    ink = tp + fn
    background = tn + fp
    pixels = ink + background

    recall = ratio(tp, ink)
    specificity = ratio(tn, background)
    balanced_accuracy = None
    if recall is not None and specificity is not None:
        balanced_accuracy = (recall + specificity) / 2

    ink_mean = ratio(math.fsum(tally.tile_sums[INK]), ink)
    background_mean = ratio(math.fsum(tally.tile_sums[BACKGROUND]), background)
    return Metrics(
        threshold=threshold,
        pixels=pixels,
        ground_truth_ink_pixels=ink,
        ground_truth_background_pixels=background,
        both_classes_present=bool(ink and background),
        confusion=Confusion(tp=tp, tn=tn, fp=fp, fn=fn),
        precision=ratio(tp, tp + fp),
        recall=recall,
        specificity=specificity,
        false_positive_rate=ratio(fp, background),
        f1=ratio(2 * tp, 2 * tp + fp + fn),
        iou=ratio(tp, tp + fp + fn),
        balanced_accuracy=balanced_accuracy,
        roc_auc=ratio(tally.twice_wins, 2 * ink * background),
        brier=tally.moments.squared_error / pixels,
        ink_probability_mean=ink_mean,
        background_probability_mean=background_mean,
        ink_background_margin=minus(ink_mean, background_mean),
    )
