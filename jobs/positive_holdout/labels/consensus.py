"""From the reviewers' polygons to one mask, and the gate that a crop must pass."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import PIL
from PIL import Image, ImageDraw

from jobs.formats.crops import BACKGROUND, IGNORED, TARGET, Pixels, Size
from jobs.formats.regions import Flags, fill
from jobs.positive_holdout.labels.schemas import ExactSample, Polygon, ReviewedSample, Sample
from services.errors import InputError

RULES = {  # by review schema
    "1.0": "A vertex is a pixel's index, and the outline belongs to the polygon (ImageDraw.polygon).",
    "2.0": "Whole numbers are pixel corners, and a polygon has the pixels whose centres it holds (rasterio).",
}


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


def _pixel_marks(sample: ReviewedSample, size: Size, where: str) -> Marks:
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


def marks_of(sample: Sample, size: Size, where: str, *, complete: bool) -> Marks:
    """With complete labels, what a reviewer left unmarked is that reviewer's background."""
    if isinstance(sample, ReviewedSample):
        marks = _pixel_marks(sample, size, where)
        return Marks(marks.positive, ~marks.positive) if complete else marks
    positive, background, ignored = (
        fill(each.polygons, each.mask, size) for each in sample.regions().values()
    )
    if (both := positive & background & ~ignored).any():
        y, x = np.argwhere(both)[0]
        raise InputError(
            f"{where}, sample {sample.id}: positive overlaps background at [{x}, {y}]. "
            f"{np.count_nonzero(both):,} pixels are marked as both."
        )
    return Marks(positive & ~ignored, (~positive if complete else background) & ~ignored)


def rasteriser_of(sample: Sample) -> str:
    if isinstance(sample, ExactSample):
        import rasterio

        return f"rasterio {rasterio.__version__} with GDAL {rasterio.__gdal_version__}"
    return f"Pillow {PIL.__version__}"


def consensus_mask(reviewers: Sequence[Marks]) -> Pixels:
    """A pixel has a label only where every reviewer gave it that label."""
    mask = np.full(reviewers[0].positive.shape, IGNORED, dtype=np.uint8)
    mask[np.logical_and.reduce([marks.positive for marks in reviewers])] = TARGET
    mask[np.logical_and.reduce([marks.background for marks in reviewers])] = BACKGROUND
    return mask


def agreement(marked: Sequence[Flags]) -> float | None:
    """Of the pixels that any reviewer marked, the share that all did. None if nobody did, or one reviewed."""
    by_any = np.count_nonzero(np.logical_or.reduce(marked))
    return (
        float(np.count_nonzero(np.logical_and.reduce(marked)) / by_any)
        if by_any and len(marked) > 1
        else None
    )
