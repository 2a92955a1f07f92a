"""The labelled objects of one crop: those that each reviewer drew, and those on which the reviewers agree."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from jobs.formats.crops import Size
from jobs.formats.objects import (
    Object,
    check_object_pixels,
    connected_parts,
    object_of_runs,
    visible_pieces,
    within,
)
from jobs.formats.regions import Flags, fill
from jobs.positive_holdout.labels.consensus import rasterise
from jobs.positive_holdout.labels.crop_labels import Opinion
from jobs.positive_holdout.labels.schemas import Drawing, Region, ReviewedSample
from jobs.positive_holdout.objects.matching import linked_groups, match

# Two reviewers drew the same object above this IoU. It is fixed, so that --match-iou moves no label.
SAME_OBJECT_IOU = 0.5


def drawn_objects(opinion: Opinion, class_name: str | None, size: Size, has_data: Flags) -> list[Object]:
    """One reviewer's objects of the target, or of a class. They include any pixels that are ignored."""
    sample = opinion.sample
    if isinstance(sample, ReviewedSample):
        outlines = _objects_of_schema_1(sample, size)
    elif class_name is None:
        outlines = _objects_of_region(sample.positive, size, has_data)
    else:
        outlines = _objects_of_region(sample.classes.get(class_name, Region()), size, has_data)

    # An outline can come twice, as when the files of two neighbouring tiles both have it.
    distinct = {}
    total = 0
    for outline in outlines:
        for pixels in visible_pieces(outline, has_data):
            total += len(pixels)
            check_object_pixels(total, f"{opinion.review}, sample {sample.id}")
            distinct[pixels.tobytes()] = pixels
    return list(distinct.values())


def _objects_of_schema_1(sample: ReviewedSample, size: Size) -> Iterator[Object]:
    for polygon in sample.positive_polygons:
        yield np.flatnonzero(rasterise([polygon], size))


def _objects_of_region(region: Region, size: Size, has_data: Flags) -> Iterator[Object]:
    """Its instances, or else its polygons. Then the connected parts of whatever those leave over."""
    marked = fill(region.polygons, region.mask, size)
    left_over = marked & has_data
    drawings = region.instances or [Drawing(polygons=[rings]) for rings in region.polygons]
    for drawing in drawings:
        pixels = within(_pixels_of(drawing, size), marked)
        np.put(left_over, pixels, False)
        yield pixels
    yield from connected_parts(left_over)


def _pixels_of(drawing: Drawing, size: Size) -> Object:
    if not drawing.polygons:
        return object_of_runs(drawing.mask or [])
    return np.flatnonzero(fill(drawing.polygons, drawing.mask, size))


class Agreement(NamedTuple):
    agreed: list[Object]
    disputed: list[Object]  # the largest outline of each object that too few reviewers drew alike


class _Outline(NamedTuple):
    reviewer: int
    pixels: Object


def agree_on_objects(by_reviewer: Sequence[list[Object]], needed: int) -> Agreement:
    """An object is agreed if `needed` reviewers drew it, each once. So many must give it each pixel."""
    if len(by_reviewer) == 1:
        return Agreement(by_reviewer[0], [])
    agreed = []
    disputed = []
    for outlines in _outlines_by_object(by_reviewer):
        drawn = [outline.pixels for outline in outlines]
        pixels, votes = np.unique(np.concatenate(drawn), return_counts=True)
        shared = pixels[votes >= needed]
        reviewers = {outline.reviewer for outline in outlines}
        if len(shared) and len(reviewers) == len(outlines):
            agreed.append(shared)
        else:
            disputed.append(max(drawn, key=len))
    return Agreement(agreed, disputed)


def _outlines_by_object(by_reviewer: Sequence[list[Object]]) -> list[list[_Outline]]:
    """Each two reviewers' outlines are matched, and those that matches link are of one object."""
    outlines: list[_Outline] = []
    starts = []  # of each reviewer's outlines, among them all
    for reviewer, objects in enumerate(by_reviewer):
        starts.append(len(outlines))
        outlines += [_Outline(reviewer, pixels) for pixels in objects]

    links = []
    for one, other in combinations(range(len(by_reviewer)), 2):
        for pair in match(by_reviewer[one], by_reviewer[other], SAME_OBJECT_IOU):
            links.append((starts[one] + pair.first, starts[other] + pair.second))

    groups = defaultdict(list)
    for outline, group in zip(outlines, linked_groups(len(outlines), links), strict=True):
        groups[group].append(outline)
    return list(groups.values())
