"""Turns each reviewer's polygons into pixels, and all the reviewers' pixels into one consensus mask."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import PIL
from PIL import Image, ImageDraw

from jobs.formats.crops import BACKGROUND, IGNORED, TARGET, Pixels, Size
from jobs.formats.regions import Flags, fill
from jobs.positive_holdout import wordings
from jobs.positive_holdout.labels.schemas import ExactSample, Polygon, ReviewedSample, Sample
from jobs.positive_holdout.protocol.schema import Consensus
from services.errors import InputError

RULES = {"1.0": wordings.OUTLINE_RULE, "2.0": wordings.CENTRE_RULE}  # by review schema


@dataclass(frozen=True)
class Marks:
    """What one reviewer marked on one crop. A pixel that is neither is ignored."""

    positive: Flags
    background: Flags
    # With classes, `positive` is every pixel that has one, and this holds its value, or IGNORED.
    class_values: Pixels | None = None

    @property
    def votes(self) -> Pixels:
        """The mask that this reviewer alone would give."""
        if self.class_values is not None:
            return self.class_values
        # No pixel is both, and subtracting is much quicker than indexing.
        mask = np.full(self.positive.shape, IGNORED, dtype=np.uint8)
        mask -= self.positive * np.uint8(IGNORED - TARGET)
        mask -= self.background * np.uint8(IGNORED - BACKGROUND)
        return mask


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


def class_marks_of(sample: Sample, size: Size, where: str, classes: Mapping[str, int]) -> Marks:
    """A pixel to which the reviewer gave no class is ignored."""
    assert isinstance(sample, ExactSample), "a protocol with classes takes no review of schema 1.0"
    is_scored = ~fill(sample.ignore.polygons, sample.ignore.mask, size)
    values = np.full(is_scored.shape, IGNORED, dtype=np.uint8)
    names = {value: name for name, value in classes.items()}
    for name, region in sample.classes.items():
        pixels = fill(region.polygons, region.mask, size) & is_scored
        both = pixels & (values != IGNORED)
        if both.any():
            y, x = np.argwhere(both)[0]
            other = names[int(values[y, x])]
            raise InputError(
                f"{where}, sample {sample.id}: the class {name!r} overlaps {other!r} at [{x}, {y}]. "
                "Give each pixel one class."
            )
        values[pixels] = classes[name]
    return Marks(values != IGNORED, np.zeros_like(is_scored), values)


def rasteriser_of(sample: Sample) -> str:
    """The library that draws this sample's polygons, with its version."""
    if isinstance(sample, ReviewedSample):
        return f"Pillow {PIL.__version__}"
    import rasterio  # GDAL takes a third of a second to load

    return f"rasterio {rasterio.__version__} with GDAL {rasterio.__gdal_version__}"


def reviewers_needed(reviewers: int, rule: Consensus) -> int:
    return reviewers if rule == "unanimous" else reviewers // 2 + 1


def consensus_mask(reviewers: Sequence[Marks], rule: Consensus = "unanimous") -> Pixels:
    """A pixel has a label where every reviewer gave it that label, or more than half of them.

    A reviewer who left the pixel ignored counts among the reviewers, and for no label.
    """
    votes = np.stack([marks.votes for marks in reviewers])
    needed = reviewers_needed(len(votes), rule)
    dissenters = len(votes) - needed
    mask = np.full(votes[0].shape, IGNORED, dtype=np.uint8)
    for proposal in votes[: dissenters + 1]:  # one of these reviewers gave the label that wins
        support = np.sum(votes == proposal, axis=0, dtype=np.uint8)
        np.copyto(mask, proposal, where=support >= needed)
    return mask


def class_agreement(reviewers: Sequence[Marks]) -> float | None:
    """Of the pixels to which any reviewer gave a class, the share to which all gave the same."""
    by_any = np.count_nonzero(np.logical_or.reduce([marks.positive for marks in reviewers]))
    if by_any == 0 or len(reviewers) == 1:
        return None
    by_all = np.count_nonzero(consensus_mask(reviewers) != IGNORED)
    return float(by_all / by_any)


def agreement(marked: Sequence[Flags]) -> float | None:
    """Of the pixels that any reviewer marked, the share that all did. None if nobody did, or one reviewed."""
    by_any = np.count_nonzero(np.logical_or.reduce(marked))
    if by_any == 0 or len(marked) == 1:
        return None
    by_all = np.count_nonzero(np.logical_and.reduce(marked))
    return float(by_all / by_any)
