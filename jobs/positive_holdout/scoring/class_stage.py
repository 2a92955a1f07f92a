"""The stage `score-classes`: counts each model's confusion matrix on one crop."""

from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from jobs.formats.crops import IGNORED, Pixels
from jobs.positive_holdout.scoring.stage import PredictedCrop, scored_mask
from jobs.runtime import Stage
from services.blobs import Blobs
from services.digests import Digest

_VALUES = IGNORED + 1  # that a mask can hold


class Cell(NamedTuple):
    """The pixels with this value in the labels, and this one in the prediction. Either may be IGNORED."""

    label: int
    predicted: int
    pixels: int


class ScoredClasses(BaseModel, frozen=True):
    labelled: list[int]  # each class's pixels in the frozen mask
    # These have an item for each model.
    cells: list[list[Cell]]  # only those that have a pixel, since a crop has few of the classes
    unpredicted: list[int]  # labelled pixels on which the prediction has no data
    geotiffs: list[Digest]  # none for a crop with no georeference


def cells_of(mask: Pixels, prediction: Pixels) -> list[Cell]:
    pairs = mask.astype(np.uint16) * _VALUES + prediction
    counts = np.bincount(pairs.ravel())
    cells = []
    for pair in np.flatnonzero(counts).tolist():
        label, predicted = divmod(pair, _VALUES)
        cells.append(Cell(label, predicted, int(counts[pair])))
    return cells


def score_classes(shard: PredictedCrop, blobs: Blobs) -> ScoredClasses:
    labels = shard.read_mask(blobs)
    predictions = shard.read_predictions(blobs)
    mask = scored_mask(labels, predictions)
    is_labelled = labels != IGNORED
    unpredicted = []
    for prediction in predictions:
        has_no_data = prediction == IGNORED
        unpredicted.append(int(np.count_nonzero(is_labelled & has_no_data)))

    by_value = np.bincount(labels.ravel(), minlength=_VALUES)
    return ScoredClasses(
        labelled=[int(by_value[value]) for value in shard.class_values or ()],
        cells=[cells_of(mask, prediction) for prediction in predictions],
        unpredicted=unpredicted,
        geotiffs=shard.put_geotiffs(predictions, blobs),
    )


SCORE_CLASSES = Stage(
    name="score-classes",
    version=1,
    arguments=PredictedCrop,
    result=ScoredClasses,
    compute=score_classes,
    label=lambda shard: shard.id,
)
