"""The block bootstrap: tiles are the clusters, and every map is measured on the same draws of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from jobs.ink_validation.metrics import Metrics, minus, ratio
from jobs.ink_validation.scoring import Scored
from jobs.ink_validation.tally import twice_wins
from jobs.resampling import resample
from jobs.runtime import Run
from jobs.stats import BootstrapSettings, Estimand, Estimate, Sample, difference, formula, mixture
from jobs.stats.arrays import Floats
from jobs.stats.packing import unpack
from jobs.stats.support import Support

# The metrics that get intervals, by their field in `Metrics`.
TITLES = {
    "roc_auc": "ROC AUC",
    "balanced_accuracy": "Balanced accuracy",
    "false_positive_rate": "False-positive rate",
    "f1": "F1",
    "ink_background_margin": "Ink–background margin",
}


@dataclass(frozen=True)
class MapIntervals:
    metrics: dict[str, Estimate]
    primary_minus_control: dict[str, Estimate]  # empty for the prediction
    roc_auc_binning_error: float | None


def binning_error(scored: Scored) -> float | None:
    """The exact AUC, less that of the binned scores."""
    pairs = scored.metrics.ground_truth_ink_pixels * scored.metrics.ground_truth_background_pixels
    return minus(scored.metrics.roc_auc, ratio(twice_wins(*scored.bin_counts), 2 * pairs))


def _resting_on(tiles: Sample, estimand: Estimand, *classes: Floats) -> Estimand:
    """Count only the tiles of the scarcer class, given each class's pixels by tile.

    A hundred blank tiles say nothing about how ink varies, and must not lend three letters their precision.
    """
    present = [pixels for pixels in classes if pixels.any()]
    if not present:
        return estimand
    scarcer = min(present, key=np.count_nonzero)
    everywhere = Support.joint([estimand.support, *(tiles.ratio(each, each).support for each in present)])
    own = tiles.where(scarcer > 0).total(scarcer).support
    return replace(estimand, support=replace(own, dominated_by=everywhere.dominated_by))


def _estimands(run: Run, tiles: Sample, scored: Scored) -> dict[str, Estimand]:
    counts, (background_sum, ink_sum) = unpack(run.blobs.read(scored.tiles))
    background, ink = counts.sum(axis=2, dtype=float)
    fp, tp = counts[:, :, scored.first_ink_bin :].sum(axis=2, dtype=float)
    auc = tiles.binned_auroc(counts[1], counts[0])
    if shift := binning_error(scored):  # centre the interval on the exact figure
        auc = formula(lambda binned: binned + shift, auc, bounds=auc.bounds)
    of_both = {
        "roc_auc": auc,
        "balanced_accuracy": mixture(
            [tiles.ratio(tp, ink), tiles.ratio(background - fp, background)], [0.5, 0.5]
        ),
        "f1": tiles.ratio(2 * tp, tp + fp + ink),
        "ink_background_margin": mixture(
            [tiles.ratio(ink_sum, ink), tiles.ratio(background_sum, background)], [1, -1]
        ),
    }
    return {
        **{name: _resting_on(tiles, each, ink, background) for name, each in of_both.items()},
        "false_positive_rate": _resting_on(tiles, tiles.ratio(fp, background), background),
    }


def block_bootstrap(
    run: Run, maps: Sequence[Scored], tile_count: int, settings: BootstrapSettings
) -> list[MapIntervals]:
    """The intervals of each map. The first is the prediction, and each of the others is paired with it."""
    tiles = Sample.of_clusters(tile_count)
    by_map = [_estimands(run, tiles, each) for each in maps]
    estimands: dict[str, Estimand] = {}
    for index, own in enumerate(by_map):
        estimands |= {f"{index} {metric}": own[metric] for metric in TITLES}
        if index:
            estimands |= {f"{index} less {name}": difference(by_map[0][name], own[name]) for name in TITLES}
    estimates = resample(run, tiles.design, estimands, settings)

    def gather(prefix: str, points: dict[str, float | None]) -> dict[str, Estimate]:
        # The bootstrap sums in another order, and the report must not give one figure two last digits.
        return {name: replace(estimates[f"{prefix} {name}"], estimate=points[name]) for name in points}

    return [
        MapIntervals(
            metrics=gather(str(index), {name: getattr(each.metrics, name) for name in TITLES}),
            primary_minus_control=gather(
                f"{index} less", deltas(maps[0].metrics, each.metrics) if index else {}
            ),
            roc_auc_binning_error=binning_error(each),
        )
        for index, each in enumerate(maps)
    ]


def deltas(primary: Metrics, control: Metrics) -> dict[str, float | None]:
    return {name: minus(getattr(primary, name), getattr(control, name)) for name in TITLES}
