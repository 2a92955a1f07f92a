"""The point metrics of one map. None is binned, and a zero denominator gives None."""

import math

import numpy as np
from pydantic import BaseModel

from jobs.ink_validation.tally import Tally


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


def ratio(numerator: float, denominator: int) -> float | None:
    return numerator / denominator if denominator else None


def minus(first: float | None, second: float | None) -> float | None:
    return None if first is None or second is None else first - second


def first_ink_bin(tally: Tally, threshold: float) -> int:
    return int(np.searchsorted(tally.bin_starts, np.float32(threshold)))


def metrics_of(tally: Tally, threshold: float) -> Metrics:
    counts, cut = tally.tile_counts.sum(axis=1), first_ink_bin(tally, threshold)
    tn, fn = counts[:, :cut].sum(axis=1).tolist()
    fp, tp = counts[:, cut:].sum(axis=1).tolist()
    ink, background = tp + fn, tn + fp
    background_sum, ink_sum = map(math.fsum, tally.tile_sums)
    ink_mean, background_mean = ratio(ink_sum, ink), ratio(background_sum, background)
    return Metrics(
        threshold=threshold,
        pixels=ink + background,
        ground_truth_ink_pixels=ink,
        ground_truth_background_pixels=background,
        both_classes_present=bool(ink and background),
        confusion=Confusion(tp=tp, tn=tn, fp=fp, fn=fn),
        precision=ratio(tp, tp + fp),
        recall=ratio(tp, ink),
        specificity=ratio(tn, background),
        false_positive_rate=ratio(fp, background),
        f1=ratio(2 * tp, 2 * tp + fp + fn),
        iou=ratio(tp, tp + fp + fn),
        balanced_accuracy=(tp / ink + tn / background) / 2 if ink and background else None,
        roc_auc=ratio(tally.twice_wins, 2 * ink * background),
        brier=tally.moments.squared_error / (ink + background),
        ink_probability_mean=ink_mean,
        background_probability_mean=background_mean,
        ink_background_margin=minus(ink_mean, background_mean),
    )
