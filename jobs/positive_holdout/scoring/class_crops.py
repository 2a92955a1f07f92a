"""Each eligible crop with every model's confusion matrix, and the order in which the page shows them."""

from collections.abc import Sequence
from dataclasses import dataclass

from jobs.formats.snapshot import Record
from jobs.positive_holdout.freeze.cohort import Cohort
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.positive_holdout.scoring.class_figures import ConfusionMatrix
from jobs.positive_holdout.scoring.class_stage import ScoredClasses
from jobs.positive_holdout.scoring.stage import PredictedCrop
from services.errors import MismatchError, Problems


@dataclass(frozen=True)
class ClassCrop:
    record: Record
    shard: PredictedCrop
    # Each of these is by role. A prediction and a GeoTIFF are the digests of their blobs.
    matrices: dict[str, ConfusionMatrix]
    predictions: dict[str, str]
    geotiffs: dict[str, str]
    unpredicted: dict[str, int]


def class_crops(
    cohort: Cohort, shards: Sequence[PredictedCrop], results: Sequence[ScoredClasses]
) -> list[ClassCrop]:
    """Pair the counts with their crops, and check that each mask has the pixels that its freeze counted."""
    classes = cohort.protocol.classes or {}
    roles = cohort.protocol.roles
    frozen_pixels = {decision.id: decision.class_pixels for decision in cohort.report.decisions}
    problems = Problems()
    crops = []
    for shard, result in zip(shards, results, strict=True):
        labelled = dict(zip(classes, result.labelled, strict=True))
        if labelled != frozen_pixels[shard.id]:
            problems.add(MismatchError(f"{shard.mask_name}: has other class_pixels than its freeze had."))
        matrices = [ConfusionMatrix(classes, cells) for cells in result.cells]
        crop = ClassCrop(
            record=cohort.records[shard.id],
            shard=shard,
            matrices=dict(zip(roles, matrices, strict=True)),
            predictions=dict(zip(roles, shard.predictions, strict=True)),
            geotiffs=dict(zip(roles, result.geotiffs, strict=False)),
            unpredicted=dict(zip(roles, result.unpredicted, strict=True)),
        )
        crops.append(crop)
    problems.raise_any()
    return crops


def most_wrong_first(crops: Sequence[ClassCrop], protocol: Protocol) -> list[ClassCrop]:
    """By the headline model's wrong pixels. One stray pixel would halve a crop's own mean IoU."""

    def rank(crop: ClassCrop) -> tuple[int, str]:
        matrix = crop.matrices[protocol.headline_role]
        return matrix.correct_pixels - matrix.scored_pixels, crop.record.id

    return sorted(crops, key=rank)
