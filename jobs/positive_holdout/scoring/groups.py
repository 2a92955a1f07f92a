"""Sorts scored crops into their spatial groups."""

from collections.abc import Sequence
from typing import TypeVar

from jobs.formats.snapshot import name_key
from jobs.positive_holdout.scoring.class_crops import ClassCrop
from jobs.positive_holdout.scoring.crops import ScoredCrop

Crop = TypeVar("Crop", ScoredCrop, ClassCrop)


def by_spatial_group(crops: Sequence[Crop]) -> dict[str, list[Crop]]:
    """In the order of the names. A group that is spelt in several ways has its first crop's spelling."""
    members: dict[str, list[Crop]] = {}
    for crop in crops:
        key = name_key(crop.record.spatial_group)
        members.setdefault(key, []).append(crop)

    groups = {}
    for key in sorted(members):
        first_spelling = members[key][0].record.spatial_group
        groups[first_spelling] = members[key]
    return groups
