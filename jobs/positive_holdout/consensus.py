"""From the reviewers' polygons to one mask, and the gate that a crop must pass."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from jobs.formats.crops import BACKGROUND, IGNORED, TARGET, Pixels, Size
from jobs.positive_holdout.reviews import Polygon, ReviewedSample
from services.errors import InputError

Flags = NDArray[np.bool_]

RULE = "A vertex is a pixel's index, and the outline belongs to the polygon (Pillow's ImageDraw.polygon)."


@dataclass(frozen=True)
class Marks:
    """What one reviewer marked on one crop."""

    positive: Flags
    background: Flags


def rasterise(polygons: Sequence[Polygon], size: Size) -> Flags:
    """The union of the polygons. The pixel-centre rule would give a module about a tenth fewer pixels."""
    canvas = Image.new("L", size)
    pen = ImageDraw.Draw(canvas)
    for polygon in polygons:
        pen.polygon(polygon, fill=1)
    return np.asarray(canvas).astype(bool)


def marks_of(sample: ReviewedSample, size: Size, where: str) -> Marks:
    marks = Marks(rasterise(sample.positive_polygons, size), rasterise(sample.background_polygons, size))
    both = marks.positive & marks.background
    if both.any():
        y, x = np.argwhere(both)[0]
        positive, background = (
            next(f"{field}[{index}]" for index, each in enumerate(polygons) if rasterise([each], size)[y, x])
            for field, polygons in sample.classes().items()
        )
        raise InputError(
            f"{where}, sample {sample.id}: {positive} overlaps {background} at [{x}, {y}]. "
            f"{np.count_nonzero(both):,} pixels are marked as both; an outline belongs to its polygon."
        )
    return marks


def consensus_mask(reviewers: Sequence[Marks]) -> Pixels:
    """A pixel has a label only where every reviewer gave it that label."""
    mask = np.full(reviewers[0].positive.shape, IGNORED, dtype=np.uint8)
    mask[np.logical_and.reduce([marks.positive for marks in reviewers])] = TARGET
    mask[np.logical_and.reduce([marks.background for marks in reviewers])] = BACKGROUND
    return mask


def agreement(marked: Sequence[Flags]) -> float | None:
    """Of the pixels that any reviewer marked, the share that all did. None if nobody marked any."""
    by_any = np.count_nonzero(np.logical_or.reduce(marked))
    return float(np.count_nonzero(np.logical_and.reduce(marked)) / by_any) if by_any else None
