"""Each eligible crop with its counts under every model, and the order in which the page shows them."""

from collections.abc import Sequence
from dataclasses import dataclass

from jobs.formats.snapshot import Record
from jobs.positive_holdout.freeze.cohort import Cohort
from jobs.positive_holdout.freeze.freeze_report import CropDecision
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.positive_holdout.scoring.counts import Counts, add_up
from jobs.positive_holdout.scoring.rates import Confusion, main_rate
from jobs.positive_holdout.scoring.stage import PredictedCrop, Scored
from jobs.positive_holdout.scoring.unpredicted import Unpredicted
from services.errors import MismatchError, Problems


@dataclass(frozen=True)
class ScoredCrop:
    record: Record
    shard: PredictedCrop
    # Each of these is by role. A prediction and a GeoTIFF are the digests of their blobs.
    counts: dict[str, Counts]
    predictions: dict[str, str]
    geotiffs: dict[str, str]
    unpredicted_by_role: dict[str, Unpredicted]  # a role may be absent if it has no such pixel
    unpredicted: Unpredicted  # by any model


def scored_crops(
    cohort: Cohort, shards: Sequence[PredictedCrop], results: Sequence[Scored]
) -> list[ScoredCrop]:
    """Pair the counts with their crops, and check that each mask has the pixels that its freeze counted."""
    decisions = {decision.id: decision for decision in cohort.report.decisions}
    roles = cohort.protocol.roles
    problems = Problems()
    crops = []
    for shard, result in zip(shards, results, strict=True):
        with problems.collect():
            _check_labelled_pixels(result, decisions[shard.id], shard.mask_name)
        crop = ScoredCrop(
            record=cohort.records[shard.id],
            shard=shard,
            counts=dict(zip(roles, result.counts, strict=True)),
            predictions=dict(zip(roles, shard.predictions, strict=True)),
            geotiffs=dict(zip(roles, result.geotiffs, strict=False)),
            unpredicted_by_role=dict(zip(roles, result.unpredicted_by_model, strict=False)),
            unpredicted=result.unpredicted,
        )
        crops.append(crop)
    problems.raise_any()
    return crops


def _check_labelled_pixels(result: Scored, frozen: CropDecision, mask_name: str) -> None:
    counts = result.counts[0]
    positive = counts.supervised_positive_pixels + result.unpredicted.positive_pixels
    background = counts.supervised_background_pixels + result.unpredicted.background_pixels
    if positive != frozen.positive_pixels or background != frozen.background_pixels:
        raise MismatchError(
            f"{mask_name}: has {positive:,} positive and {background:,} background pixels; "
            f"its freeze had {frozen.positive_pixels:,} and {frozen.background_pixels:,}."
        )


def summed_pixels(crops: Sequence[ScoredCrop], role: str) -> Confusion:
    return add_up([crop.counts[role] for crop in crops]).confusion


def worst_first(crops: Sequence[ScoredCrop], protocol: Protocol) -> list[ScoredCrop]:
    """By the headline model's main rate, then by the most misses and false alarms."""
    rate = main_rate(protocol.complete_labels)
    role = protocol.headline_role

    def rank(crop: ScoredCrop) -> tuple[float, int, int, str]:
        pixels = crop.counts[role].confusion
        score = rate.of(pixels)
        if score is None:  # the crop is empty, and the model rightly found nothing
            score = 1.0
        return score, -pixels.fn, -pixels.fp, crop.record.id

    return sorted(crops, key=rank)
