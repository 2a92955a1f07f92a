"""The metrics that get intervals, as estimands of one map's tiles."""

from dataclasses import replace

import numpy as np

from jobs.ink_validation.scoring.failures import may_fail, may_find_false_ink
from jobs.ink_validation.scoring.metrics import minus, ratio
from jobs.ink_validation.scoring.stage import Tallied
from jobs.ink_validation.scoring.tally import BACKGROUND, INK, Counts, twice_wins
from jobs.stats import Estimand, Sample, formula, mixture
from jobs.stats.arrays import Floats
from jobs.stats.shares import Share
from jobs.stats.support import Support

# By their field in `Metrics`.
TITLES = {
    "roc_auc": "ROC AUC",
    "balanced_accuracy": "Balanced accuracy",
    "false_positive_rate": "False-positive rate",
    "f1": "F1",
    "ink_background_margin": "Ink–background margin",
    "recall": "Recall",
    "precision": "Precision",
    "iou": "IoU",
}


def binning_error(scored: Tallied) -> float | None:
    """The exact AUC, less that of the binned scores."""
    metrics = scored.metrics
    pairs = metrics.ground_truth_ink_pixels * metrics.ground_truth_background_pixels
    binned_auc = ratio(twice_wins(*scored.bin_counts), 2 * pairs)
    return minus(metrics.roc_auc, binned_auc)


def estimands_of(
    tiles: Sample, counts: Counts, sums: Floats, first_ink_bin: int, auc_shift: float | None
) -> dict[str, Estimand]:
    """`counts` is by class, tile and bin, and `sums` holds the sums of the scores by class and tile."""
    background, ink = counts.sum(axis=2, dtype=float)
    fp, tp = counts[:, :, first_ink_bin:].sum(axis=2, dtype=float)
    tn = background - fp

    recall = tiles.ratio(tp, ink, unit=1)
    specificity = tiles.ratio(tn, background, unit=1)
    false_positive_rate = tiles.ratio(fp, background, unit=1)
    ink_mean = tiles.ratio(sums[INK], ink, unit=1)
    background_mean = tiles.ratio(sums[BACKGROUND], background, unit=1)

    balanced_accuracy = mixture([recall, specificity], [0.5, 0.5])
    margin = mixture([ink_mean, background_mean], [1, -1])
    f1 = tiles.ratio(2 * tp, tp + fp + ink, unit=2)  # a pixel of found ink counts twice
    precision = tiles.ratio(tp, tp + fp, unit=1)
    iou = tiles.ratio(tp, fp + ink, unit=1)

    of_both_classes = {
        "roc_auc": auc_estimand(tiles, counts, auc_shift or 0.0),
        "balanced_accuracy": may_fail(_sized_by_scarcer_class(balanced_accuracy)),
        "f1": may_find_false_ink(_sized_for_false_ink(f1), background),
        "ink_background_margin": may_fail(_sized_by_scarcer_class(margin)),
        "precision": may_find_false_ink(_sized_for_false_ink(precision), background),
        "iou": may_find_false_ink(_sized_for_false_ink(iou), background),
    }
    estimands = {
        "recall": _resting_on(tiles, may_fail(recall), [ink]),
        "false_positive_rate": _resting_on(tiles, may_fail(false_positive_rate, better=-1), [background]),
    }
    for metric, estimand in of_both_classes.items():
        estimands[metric] = _resting_on(tiles, estimand, [ink, background])
    return estimands


def auc_estimand(tiles: Sample, counts: Counts, shift: float) -> Estimand:
    """The AUC of the binned scores, plus `shift`."""
    return may_fail(_sized_by_scarcer_class(_roc_auc(tiles, counts, shift)))


def _sized_by_scarcer_class(estimand: Estimand) -> Estimand:
    """In a difference, give the imagined tile the same weight in both classes: the larger of the two.

    Blank tiles make one tile a tiny part of the background, and the imagined tile would lose half its pull.
    """
    if not all(share.wholes.any() for share in estimand.shares):
        return estimand
    size = max((share.typical_size for share in estimand.shares), default=0.0)
    shares = [replace(share, paired_size=size) for share in estimand.shares]
    return replace(estimand, shares=tuple(shares))


def _sized_for_false_ink(estimand: Estimand) -> Estimand:
    """In a difference, enlarge the imagined tile of a figure whose whole holds the false ink.

    A tile of false ink brings its own whole with it, so a good map's sound tiles understate its size.
    The factor rises from 1 at a figure of one half, to 2 at a perfect one.
    """
    if not estimand.shares or not estimand.shares[0].wholes.any():
        return estimand
    (share,) = estimand.shares
    figure = float(share.parts.sum() / share.wholes.sum())
    enlarged = replace(share, paired_size=2 * figure * share.typical_size)
    return replace(estimand, shares=(enlarged,))


def _roc_auc(tiles: Sample, counts: Counts, shift: float) -> Estimand:
    auc = tiles.binned_auroc(counts[INK], counts[BACKGROUND])
    if shift:  # centre the interval on the exact figure
        auc = formula(lambda binned: binned + shift, auc, bounds=auc.bounds)
    if not counts[INK].any() or not counts[BACKGROUND].any():
        return auc

    # Ink wins against the background in lower bins, and background against the ink in higher ones.
    of_ink = _placements(counts[INK], counts[BACKGROUND], shift)
    of_background = _placements(counts[BACKGROUND, :, ::-1], counts[INK, :, ::-1], shift)
    return replace(auc, shares=(of_ink, of_background))


def _placements(own: Counts, others: Counts, shift: float) -> Share:
    """One class's half of the AUC as a share, so that an AUC near 1 gets the interval that shares do.

    A pixel's placement is the share of the other class that it beats, and the AUC is either class's mean
    placement. A tile moves the AUC by the sum of its two classes' deviations from that mean (DeLong).
    So the AUC is the mean of two shares, each with twice its deviations. For scores of only 0 and 1, those
    two vary as the recall and the specificity do.
    """
    other_totals = others.sum(axis=0, dtype=float)
    beaten = np.cumsum(other_totals) - other_totals / 2  # a tie counts one half
    placement_of_bin = beaten / other_totals.sum()

    pixels = own.sum(axis=1, dtype=float)
    placements = (own * placement_of_bin).sum(axis=1)
    binned_auc = placements.sum() / pixels.sum()
    deviations = placements - binned_auc * pixels
    return Share(
        parts=(binned_auc + shift) * pixels + 2 * deviations,
        wholes=pixels,
        trials=float(pixels.sum()),
        coefficient=0.5,
    )


def _resting_on(tiles: Sample, estimand: Estimand, classes: list[Floats]) -> Estimand:
    """Count only the tiles of the scarcer class, given each class's pixels by tile.

    A hundred blank tiles say nothing about how ink varies, and must not lend three letters their precision.
    """
    present = [pixels for pixels in classes if pixels.any()]
    if not present:
        return estimand

    # A few tiles may outweigh the rest in either class, and not only in the scarcer.
    supports = [estimand.support]
    for pixels in present:
        supports.append(tiles.ratio(pixels, pixels, unit=1).support)
    dominated_by = Support.joint(supports).dominated_by

    scarcer = min(present, key=np.count_nonzero)
    support = tiles.where(scarcer > 0).total(scarcer).support
    return replace(estimand, support=replace(support, dominated_by=dominated_by))
