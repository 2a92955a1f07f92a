"""The stage that counts the validation pixels inside the training mask, and within a window of it."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from pydantic import BaseModel

from jobs.formats.maps import Map, strips
from jobs.ink_validation.inputs.drawn import Mask
from jobs.ink_validation.inputs.sources import Source, open_source
from jobs.ink_validation.inputs.truth import Truth, TruthReader, open_truth
from jobs.ink_validation.spec import MaskRule
from jobs.notes import Note
from jobs.runtime import Stage
from jobs.stats.arrays import Flags
from services.blobs import Blobs


class TrainingShard(BaseModel, frozen=True):
    source: Source
    mask_rule: MaskRule
    mask_threshold: float | None
    truth: Truth
    reach: tuple[int, int] | None  # the model's window, in rows and columns


class TrainingOverlap(BaseModel, frozen=True):
    training_pixels: int
    overlap_pixels: int
    near_pixels: int | None  # those that overlap are among them
    conversions: list[Note]


def measure_overlap(shard: TrainingShard, blobs: Blobs) -> TrainingOverlap:
    with (
        open_source(shard.source, blobs) as source,
        open_truth(shard.truth, blobs) as truth,
    ):
        training = Mask(source, shard.mask_rule, shard.mask_threshold)
        training_pixels = 0
        overlap_pixels = 0
        for top, bottom in strips(0, source.height, source.width):
            trained = training.read(top, bottom)
            training_pixels += int(np.count_nonzero(trained))
            if top < truth.height:
                mask = truth.mask(top, min(bottom, truth.height))
                shared = trained[: len(mask), : truth.width]
                overlap_pixels += int(np.count_nonzero(mask & shared))

        near_pixels = None
        if shard.reach:
            near_pixels = _count_near(source, training, truth, shard.reach)

    return TrainingOverlap(
        training_pixels=training_pixels,
        overlap_pixels=overlap_pixels,
        near_pixels=near_pixels,
        conversions=source.conversions,
    )


OVERLAP = Stage(
    name="ink-overlap",
    version=2,
    arguments=TrainingShard,
    result=TrainingOverlap,
    compute=measure_overlap,
    checks_input=True,
)


def _count_near(source: Map, training: Mask, truth: TruthReader, reach: tuple[int, int]) -> int:
    """The masked pixels that have a training pixel within `reach` rows and columns."""
    from scipy.ndimage import maximum_filter1d  # slow to load, and only this option needs it

    rows = min(reach[0], source.height)
    columns = min(reach[1], source.width)
    reached_rows = _reached_vertically(source, training, rows)
    near = 0
    for top, bottom in strips(0, truth.height, source.width):
        reached = np.array(list(islice(reached_rows, bottom - top)))
        mask = truth.mask(top, bottom)
        if reached.any() and mask.any():
            widened = maximum_filter1d(reached, 2 * columns + 1, axis=1, mode="constant")
            near += int(np.count_nonzero(mask & widened[:, : truth.width]))
    return near


def _reached_vertically(source: Map, training: Mask, reach: int) -> Iterator[Flags]:
    """For each row, the columns with a training pixel within `reach` rows. It reads that far ahead."""
    training_rows = _rows_of(source, training)
    last_trained = np.full(source.width, -reach - 1, np.int32)  # in each column, the latest such row
    for ahead in range(source.height + reach):
        if ahead < source.height:
            last_trained[next(training_rows)] = ahead
        row = ahead - reach
        if row >= 0:
            yield last_trained >= row - reach


def _rows_of(source: Map, training: Mask) -> Iterator[Flags]:
    for top, bottom in strips(0, source.height, source.width):
        yield from training.read(top, bottom)
