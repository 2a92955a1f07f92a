"""How much of the validation mask overlaps the training mask, and how much lies within a window of it."""

from collections.abc import Iterator

import numpy as np
from pydantic import BaseModel

from jobs.formats.maps import Map, strips
from jobs.ink_validation.rules import Mask, open_source
from jobs.ink_validation.spec import MaskRule, Source
from jobs.ink_validation.truth import Truth, TruthReader, open_truth
from jobs.stats.arrays import Flags
from services.blobs import Blobs


class TrainingShard(BaseModel, frozen=True):
    source: Source
    mask_rule: MaskRule
    truth: Truth
    reach: tuple[int, int] | None  # the model's window, in rows and columns


class TrainingOverlap(BaseModel, frozen=True):
    training_pixels: int
    overlap_pixels: int
    near_pixels: int | None  # those that overlap are among them
    conversions: list[str]


def measure_overlap(shard: TrainingShard, blobs: Blobs) -> TrainingOverlap:
    with (
        open_source(shard.source, blobs, categorical=True) as source,
        open_truth(shard.truth, blobs) as truth,
    ):
        training, training_pixels, overlap = Mask(source, shard.mask_rule), 0, 0
        for top, bottom in strips(0, *source.shape):
            strip = training.read(top, bottom)
            training_pixels += int(np.count_nonzero(strip))
            if top < truth.height:
                mask = truth.mask(top, min(bottom, truth.height))
                overlap += int(np.count_nonzero(mask & strip[: len(mask), : truth.width]))
        return TrainingOverlap(
            training_pixels=training_pixels,
            overlap_pixels=overlap,
            near_pixels=_count_near(source, training, truth, *shard.reach) if shard.reach else None,
            conversions=source.conversions,
        )


def _count_near(source: Map, training: Mask, truth: TruthReader, rows: int, columns: int) -> int:
    """The masked pixels with a training pixel no more than `rows` and `columns` away."""
    from scipy.ndimage import maximum_filter1d  # slow to load, and only this option needs it

    reached = _reached_vertically(source, training, min(rows, source.height))
    span, near = 2 * min(columns, source.width) + 1, 0
    for top, bottom in strips(0, truth.height, source.width):
        strip, mask = np.array([next(reached) for _ in range(top, bottom)]), truth.mask(top, bottom)
        if strip.any() and mask.any():
            widened = maximum_filter1d(strip, span, axis=1, mode="constant")
            near += int(np.count_nonzero(mask & widened[:, : truth.width]))
    return near


def _reached_vertically(source: Map, training: Mask, reach: int) -> Iterator[Flags]:
    """For each row, the columns with a training pixel within `reach` rows. It reads that far ahead."""
    lines = (line for rows in strips(0, *source.shape) for line in training.read(*rows))
    last_seen = np.full(source.width, -reach - 1, np.int32)
    for ahead in range(source.height + reach):
        if ahead < source.height:
            last_seen[next(lines)] = ahead
        if ahead >= reach:
            yield last_seen >= ahead - 2 * reach
