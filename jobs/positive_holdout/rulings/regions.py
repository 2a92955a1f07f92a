"""Finds the disputed regions of one crop, from its reviewers' votes.

A region is a connected set of disputed pixels that each reviewer labelled in one way. So where one reviewer
saw a roof and, next to it, the other saw one, there are two regions, and each gets its own ruling.
"""

from dataclasses import dataclass

import numpy as np

from jobs.formats.crops import IGNORED, TARGET, Pixels
from jobs.formats.objects import Object, connected_parts, runs_of_object, within
from jobs.formats.regions import Flags
from services.digests import digest_json


@dataclass(frozen=True)
class Region:
    name: str  # a hash of its pixels, so that a ruling fits no other region
    pixels: Object


def is_contested(votes: Pixels, *, has_classes: bool) -> Flags:
    """Where the votes would make a pixel disputed, if it is unscored. The reviewers are the first axis."""
    if not has_classes:
        return np.asarray((votes == TARGET).any(axis=0))
    lowest = votes.min(axis=0)  # a class, since IGNORED is above them all
    is_another = (votes != lowest) & (votes != IGNORED)
    return np.asarray(is_another.any(axis=0))


def find_regions(votes: Pixels, is_disputed: Flags, minimum_width: int) -> list[Region]:
    """Those into which a square of that width fits, in the order of their first pixels."""
    from scipy import ndimage  # it is slow to load, and few commands need it

    height, width = is_disputed.shape
    places = np.flatnonzero(is_disputed)
    patterns = _number_patterns(votes[:, is_disputed])
    could_hold_a_square = np.bincount(patterns) >= minimum_width**2

    regions = []
    for pattern in np.flatnonzero(could_hold_a_square):
        has_pattern = np.zeros_like(is_disputed)
        np.put(has_pattern, places[patterns == pattern], True)
        centres_a_square = ndimage.minimum_filter(has_pattern, minimum_width, mode="constant")
        if not centres_a_square.any():
            continue
        for pixels in connected_parts(has_pattern):
            if len(within(pixels, centres_a_square)):
                digest = digest_json(runs_of_object(pixels, (width, height)))
                regions.append(Region(digest[:16], pixels))
    return sorted(regions, key=lambda region: region.pixels[0])


def _number_patterns(votes: Pixels) -> Object:
    """A number for each pixel, which is the same where every reviewer's vote is."""
    patterns = np.zeros(votes.shape[1], dtype=np.intp)
    for of_reviewer in votes:
        _, patterns = np.unique(patterns * 256 + of_reviewer, return_inverse=True)
    return patterns
