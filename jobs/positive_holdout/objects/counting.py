"""Counts one model's found, false and missed objects on one crop, for the target or for one class."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jobs.formats.crops import IGNORED, Pixels
from jobs.formats.objects import Object, covered_by, within
from jobs.formats.regions import Flags
from jobs.positive_holdout.objects.labelled import Agreement
from jobs.positive_holdout.objects.matching import match
from jobs.positive_holdout.protocol.objects import ObjectRules

# The fewest pixels of each size. These are COCO's limits.
SIZES = {"small": 0, "medium": 32**2, "large": 96**2}


class Tally(NamedTuple):
    tp: int = 0
    fp: int = 0
    fn: int = 0


class LabelCounts(NamedTuple):
    """The labelled objects that are scored, and those that are left out."""

    scored: int = 0
    at_crop_edge: int = 0  # of the scored ones
    too_small: int = 0
    unscored: int = 0  # most of their pixels are
    disputed: int = 0


class ModelCounts(NamedTuple):
    by_size: list[Tally]  # in the order of SIZES
    too_small: int
    unscored: int  # they match nothing, and most of their pixels are unscored


@dataclass(frozen=True)
class Truth:
    objects: list[Object]  # whole, with any unscored pixels
    is_scored: Flags
    counts: LabelCounts


def truth_of(agreement: Agreement, mask: Pixels, value: int, rules: ObjectRules) -> Truth:
    """`mask` is the consensus, in which the objects' pixels have this `value`."""
    is_scored = mask != IGNORED
    kept = []
    too_small = []
    unscored = 0
    for pixels in agreement.agreed:
        if len(pixels) < rules.minimum_pixels:
            too_small.append(pixels)
        elif _is_mostly_unscored(pixels, is_scored):
            unscored += 1
        else:
            kept.append(pixels)

    # The pixels of a disputed or mostly ignored object must not make a false object of its prediction.
    height, width = mask.shape
    is_in_an_object = covered_by([*kept, *too_small], (width, height))
    is_scored &= is_in_an_object | (mask != value)

    is_edge = np.ones(mask.shape, dtype=bool)
    is_edge[1:-1, 1:-1] = False
    counts = LabelCounts(
        scored=len(kept),
        at_crop_edge=sum(len(within(pixels, is_edge)) > 0 for pixels in kept),
        too_small=len(too_small),
        unscored=unscored,
        disputed=len(_large_enough(agreement.disputed, rules)),
    )
    return Truth(kept, is_scored, counts)


def count_objects(truth: Truth, predicted: Sequence[Object], rules: ObjectRules) -> ModelCounts:
    """A match has the size of its labelled object, and a false object has its own."""
    candidates = _large_enough(predicted, rules)
    pairs = match(
        [within(pixels, truth.is_scored) for pixels in truth.objects],
        [within(pixels, truth.is_scored) for pixels in candidates],
        rules.match_iou,
    )
    found_labels = {pair.first for pair in pairs}
    used_predictions = {pair.second for pair in pairs}

    found = []
    missed = []
    for index, pixels in enumerate(truth.objects):
        if index in found_labels:
            found.append(pixels)
        else:
            missed.append(pixels)

    unmatched = [pixels for index, pixels in enumerate(candidates) if index not in used_predictions]
    false = [pixels for pixels in unmatched if not _is_mostly_unscored(pixels, truth.is_scored)]
    by_size = zip(_count_by_size(found), _count_by_size(false), _count_by_size(missed), strict=True)
    return ModelCounts(
        by_size=[Tally(*counts) for counts in by_size],
        too_small=len(predicted) - len(candidates),
        unscored=len(unmatched) - len(false),
    )


def _large_enough(objects: Sequence[Object], rules: ObjectRules) -> list[Object]:
    return [pixels for pixels in objects if len(pixels) >= rules.minimum_pixels]


def _is_mostly_unscored(pixels: Object, is_scored: Flags) -> bool:
    return 2 * len(within(pixels, is_scored)) < len(pixels)


def _count_by_size(objects: Sequence[Object]) -> list[int]:
    pixels = [len(each) for each in objects]
    counts, _ = np.histogram(pixels, bins=[*SIZES.values(), np.inf])
    return [int(count) for count in counts]
