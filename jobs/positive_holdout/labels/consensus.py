"""Turns each reviewer's polygons into pixels, and all the reviewers' pixels into one consensus mask."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import PIL
from PIL import Image, ImageDraw

from jobs.formats.crops import BACKGROUND, IGNORED, TARGET, Pixels, Size
from jobs.formats.regions import Flags, fill
from jobs.positive_holdout import wordings
from jobs.positive_holdout.labels.schemas import ExactSample, Polygon, ReviewedSample, Sample
from services.errors import InputError

RULES = {"1.0": wordings.OUTLINE_RULE, "2.0": wordings.CENTRE_RULE}  # by review schema


@dataclass(frozen=True)
class Marks:
    """What one reviewer marked on one crop. A pixel that is neither is ignored."""

    positive: Flags
    background: Flags


def rasterise(polygons: Sequence[Polygon], size: Size) -> Flags:
    """The union of the polygons. The pixel-centre rule would give a module about a tenth fewer pixels."""
    canvas = Image.new("L", size)
    pen = ImageDraw.Draw(canvas)
    for polygon in polygons:
        pen.polygon(polygon, fill=1)
    return np.asarray(canvas).astype(bool)


def marks_of(sample: Sample, size: Size, where: str, *, complete: bool) -> Marks:
    """With complete labels, what a reviewer left unmarked is that reviewer's background."""
    place = f"{where}, sample {sample.id}"
    if isinstance(sample, ReviewedSample):
        return _marks_of_schema_1(sample, size, place, complete)
    return _marks_of_schema_2(sample, size, place, complete)


def _marks_of_schema_1(sample: ReviewedSample, size: Size, place: str, complete: bool) -> Marks:
    positive = rasterise(sample.positive_polygons, size)
    background = rasterise(sample.background_polygons, size)
    both = positive & background
    if both.any():
        y, x = np.argwhere(both)[0]
        one = _polygon_at(x, y, sample.positive_polygons, size)
        other = _polygon_at(x, y, sample.background_polygons, size)
        raise InputError(
            f"{place}: positive_polygons[{one}] overlaps background_polygons[{other}] at [{x}, {y}]. "
            f"{np.count_nonzero(both):,} pixels are marked as both; an outline belongs to its polygon."
        )
    if complete:
        background = ~positive
    return Marks(positive, background)


def _polygon_at(x: int, y: int, polygons: Sequence[Polygon], size: Size) -> int:
    """The index of the first polygon that holds the pixel."""
    holds_it = [rasterise([polygon], size)[y, x] for polygon in polygons]
    return holds_it.index(True)


def _marks_of_schema_2(sample: ExactSample, size: Size, place: str, complete: bool) -> Marks:
    positive = fill(sample.positive.polygons, sample.positive.mask, size)
    background = fill(sample.background.polygons, sample.background.mask, size)
    is_scored = ~fill(sample.ignore.polygons, sample.ignore.mask, size)
    both = positive & background & is_scored
    if both.any():
        y, x = np.argwhere(both)[0]
        raise InputError(
            f"{place}: positive overlaps background at [{x}, {y}]. "
            f"{np.count_nonzero(both):,} pixels are marked as both."
        )
    if complete:
        background = ~positive
    return Marks(positive & is_scored, background & is_scored)


def rasteriser_of(sample: Sample) -> str:
    """The library that draws this sample's polygons, with its version."""
    if isinstance(sample, ReviewedSample):
        return f"Pillow {PIL.__version__}"
    import rasterio  # GDAL takes a third of a second to load

    return f"rasterio {rasterio.__version__} with GDAL {rasterio.__gdal_version__}"


def consensus_mask(reviewers: Sequence[Marks]) -> Pixels:
    """A pixel has a label only where every reviewer gave it that label."""
    positive = np.logical_and.reduce([marks.positive for marks in reviewers])
    background = np.logical_and.reduce([marks.background for marks in reviewers])
    mask = np.full(positive.shape, IGNORED, dtype=np.uint8)
    mask[positive] = TARGET
    mask[background] = BACKGROUND
    return mask


def agreement(marked: Sequence[Flags]) -> float | None:
    """Of the pixels that any reviewer marked, the share that all did. None if nobody did, or one reviewed."""
    by_any = np.count_nonzero(np.logical_or.reduce(marked))
    if by_any == 0 or len(marked) == 1:
        return None
    by_all = np.count_nonzero(np.logical_and.reduce(marked))
    return float(by_all / by_any)
