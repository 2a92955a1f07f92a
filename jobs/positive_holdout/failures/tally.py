"""The stage `tally`: counts one crop's labelled pixels at each level of each model's scores."""

import base64
import zlib
from collections.abc import Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from jobs.formats.crops import IGNORED, TARGET, Pixels
from jobs.inference.pinning import checkpoint_name
from jobs.inference.predictions import Predictions
from jobs.inference.scores import decode_levels, level_edges, threshold_level
from jobs.positive_holdout.failures.crops import CountedCrop
from jobs.positive_holdout.protocol.schema import Protocol
from jobs.positive_holdout.scoring.stage import PredictedCrop, scored_mask
from jobs.runtime import Stage
from services.blobs import Blobs
from services.digests import Digest
from services.errors import MismatchError

_COUNT = "<u4"  # a crop has at most 8192² pixels


class CropWithScores(BaseModel, frozen=True):
    crop: PredictedCrop
    threshold: float
    scores: list[list[Digest]]  # for each model, one for each class, or none if it has no scores


class Tallied(BaseModel, frozen=True):
    """Compressed, since as lists of numbers thousands of crops would fill the reducer's memory."""

    compressed: str

    @classmethod
    def of(cls, counts: Sequence[NDArray[np.intp]]) -> Self:
        data = np.array(counts, _COUNT).tobytes()
        return cls(compressed=base64.b64encode(zlib.compress(data)).decode())

    def counts(self) -> NDArray[np.uint32]:
        """By model with scores, then by class, then the positives and the negatives, then by level."""
        data = zlib.decompress(base64.b64decode(self.compressed))
        return np.frombuffer(data, _COUNT)


def crops_to_tally(
    crops: Sequence[CountedCrop], predictions: Predictions, protocol: Protocol
) -> list[CropWithScores]:
    shards = []
    for index, crop in enumerate(crops):
        scores = []
        for role in protocol.roles:
            has_scores = role in protocol.roles_with_scores
            scores.append(predictions.scores[checkpoint_name(role)][index] if has_scores else [])
        shards.append(CropWithScores(crop=crop.shard, threshold=protocol.threshold, scores=scores))
    return shards


def tally_crop(shard: CropWithScores, blobs: Blobs) -> Tallied:
    crop = shard.crop
    where = f"The scores for {crop.id}"
    predictions = crop.read_predictions(blobs)
    mask = scored_mask(crop.read_mask(blobs), predictions)
    is_scored = mask != IGNORED
    labels = mask[is_scored]
    level_count = len(level_edges(shard.threshold))

    counts = []
    for prediction, digests in zip(predictions, shard.scores, strict=True):
        if not digests:
            continue
        by_class = []
        for digest in digests:
            levels = decode_levels(blobs.read(digest), where, crop.size, shard.threshold)
            by_class.append(levels[is_scored])
        if not _agree(shard, by_class, prediction[is_scored]):
            raise MismatchError(f"{where} do not give the prediction that was published with them.")

        for value, levels in zip(crop.class_values or (TARGET,), by_class, strict=True):
            is_positive = labels == value
            counts.append(np.bincount(levels[is_positive], minlength=level_count))
            counts.append(np.bincount(levels[~is_positive], minlength=level_count))
    return Tallied.of(counts)


def _agree(shard: CropWithScores, by_class: Sequence[Pixels], predicted: Pixels) -> bool:
    """This is what makes the registered point of a curve exactly the headline's."""
    class_values = shard.crop.class_values
    if class_values is None:
        reaches_threshold = by_class[0] >= threshold_level(shard.threshold)
        return np.array_equal(reaches_threshold, predicted == TARGET)

    highest = np.max(by_class, axis=0)
    for value, levels in zip(class_values, by_class, strict=True):
        shortfall = (highest - levels)[predicted == value]
        if shortfall.max(initial=0) > 1:  # rounding can put two all but equal classes either side of an edge
            return False
    return True


TALLY = Stage(
    name="tally",
    version=1,
    arguments=CropWithScores,
    result=Tallied,
    compute=tally_crop,
    label=lambda shard: shard.crop.id,
)
