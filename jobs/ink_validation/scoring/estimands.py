"""The metrics that get intervals, as estimands of one map's tiles."""

from dataclasses import replace

import numpy as np

from jobs.ink_validation.scoring.metrics import minus, ratio
from jobs.ink_validation.scoring.stage import Scored
from jobs.ink_validation.scoring.tally import BACKGROUND, INK, Counts, twice_wins
from jobs.stats import Estimand, Sample, formula, mixture
from jobs.stats.arrays import Floats
from jobs.stats.support import Support

# By their field in `Metrics`.
TITLES = {
    "roc_auc": "ROC AUC",
    "balanced_accuracy": "Balanced accuracy",
    "false_positive_rate": "False-positive rate",
    "f1": "F1",
    "ink_background_margin": "Ink–background margin",
}


def binning_error(scored: Scored) -> float | None:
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

    auc = tiles.binned_auroc(counts[INK], counts[BACKGROUND])
    if auc_shift:  # centre the interval on the exact figure
        auc = formula(lambda binned: binned + auc_shift, auc, bounds=auc.bounds)

    recall = tiles.ratio(tp, ink)
    specificity = tiles.ratio(tn, background)
    balanced_accuracy = mixture([recall, specificity], [0.5, 0.5])
    false_positive_rate = tiles.ratio(fp, background)
    f1 = tiles.ratio(2 * tp, tp + fp + ink)

    ink_mean = tiles.ratio(sums[INK], ink)
    background_mean = tiles.ratio(sums[BACKGROUND], background)
    margin = mixture([ink_mean, background_mean], [1, -1])

    both = [ink, background]
    return {
        "roc_auc": _resting_on(tiles, auc, both),
        "balanced_accuracy": _resting_on(tiles, balanced_accuracy, both),
        "false_positive_rate": _resting_on(tiles, false_positive_rate, [background]),
        "f1": _resting_on(tiles, f1, both),
        "ink_background_margin": _resting_on(tiles, margin, both),
    }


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
        supports.append(tiles.ratio(pixels, pixels).support)
    dominated_by = Support.joint(supports).dominated_by

    scarcer = min(present, key=np.count_nonzero)
    support = tiles.where(scarcer > 0).total(scarcer).support
    return replace(estimand, support=replace(support, dominated_by=dominated_by))
