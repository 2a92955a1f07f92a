"""The block bootstrap: tiles are the clusters, and every map is measured on the same draws of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from jobs.ink_validation.scoring.estimands import TITLES, binning_error, estimands_of
from jobs.ink_validation.scoring.metrics import Metrics, minus
from jobs.ink_validation.scoring.stage import Scored
from jobs.resampling import resample
from jobs.runtime import Run
from jobs.stats import BootstrapSettings, Estimate, Sample, difference
from jobs.stats.packing import unpack

Points = dict[str, float | None]  # by metric


@dataclass(frozen=True)
class MapIntervals:
    metrics: dict[str, Estimate]
    primary_minus_control: dict[str, Estimate]  # empty for the prediction
    roc_auc_binning_error: float | None


def block_bootstrap(
    run: Run, maps: Sequence[Scored], tile_count: int, settings: BootstrapSettings
) -> list[MapIntervals]:
    """The intervals of each map. The first is the prediction, and each of the others is paired with it."""
    tiles = Sample.of_clusters(tile_count)
    by_map = []
    for scored in maps:
        counts, sums = unpack(run.blobs.read(scored.tiles))
        by_map.append(estimands_of(tiles, counts, sums, scored.first_ink_bin, binning_error(scored)))

    estimands = {}
    for index, own in enumerate(by_map):
        for metric in TITLES:
            estimands[f"{index} {metric}"] = own[metric]
        if index > 0:
            for metric in TITLES:
                estimands[f"{index} less {metric}"] = difference(by_map[0][metric], own[metric])
    estimates = resample(run, tiles.design, estimands, settings)

    intervals = []
    for index, scored in enumerate(maps):
        points = {metric: getattr(scored.metrics, metric) for metric in TITLES}
        differences = deltas(maps[0].metrics, scored.metrics) if index > 0 else {}
        metrics = _with_exact_points(estimates, f"{index}", points)
        metrics["iou"] = with_limits_of_f1(metrics["iou"], metrics["f1"])
        intervals.append(
            MapIntervals(
                metrics=metrics,
                primary_minus_control=_with_exact_points(estimates, f"{index} less", differences),
                roc_auc_binning_error=binning_error(scored),
            )
        )
    return intervals


def _with_exact_points(estimates: dict[str, Estimate], prefix: str, points: Points) -> dict[str, Estimate]:
    """The bootstrap sums in another order, and the report must not give one figure two last digits."""
    found = {}
    for metric, point in points.items():
        estimate = estimates[f"{prefix} {metric}"]
        found[metric] = replace(estimate, estimate=point)
    return found


def with_limits_of_f1(iou: Estimate, f1: Estimate) -> Estimate:
    """IoU is F1 / (2 − F1), so their intervals should agree. In simulation F1's held the truth more often."""
    if iou.interval_method != "korn-graubard" or f1.ci is None:
        return iou
    low, high = f1.ci
    return replace(iou, ci=(low / (2 - low), high / (2 - high)))


def deltas(primary: Metrics, control: Metrics) -> Points:
    differences = {}
    for metric in TITLES:
        differences[metric] = minus(getattr(primary, metric), getattr(control, metric))
    return differences
