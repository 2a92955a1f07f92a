"""Counts the disputed regions and their rulings, on one crop and in a whole study."""

from collections.abc import Iterable

import numpy as np
from pydantic import BaseModel

from jobs.formats.crops import IGNORED
from jobs.formats.snapshot import Sha256
from jobs.positive_holdout.labels.consensus import Marks
from jobs.positive_holdout.labels.crop_labels import Labels


class RulingCounts(BaseModel, frozen=True):
    """A region is settled, or the adjudicator was unsure of it, or it has no ruling."""

    regions: int = 0
    settled_regions: int = 0
    unsure_regions: int = 0
    unruled_regions: int = 0
    disputed_pixels: int = 0  # before any ruling, and with those that lie in no region
    settled_pixels: int = 0
    settled_as: dict[str, int] = {}  # regions, by the label that they got


class RulingsReport(RulingCounts, frozen=True):
    """The counts of all the selected crops, and where the rulings came from."""

    minimum_width: int
    adjudicator: str | None = None
    sha256: Sha256 | None = None  # of the log
    log_head: Sha256 | None = None  # the hash in its last line


def count_rulings(labels: Labels, marks: list[Marks]) -> RulingCounts | None:
    """None, unless the protocol allows rulings."""
    if labels.adjudication is None:
        return None
    names = {value: name for name, value in labels.values.items()}
    regions = labels.disputed_regions(marks)
    settled_as = dict.fromkeys(labels.values, 0)
    settled_pixels = 0
    unsure = 0
    for region in regions:
        value = labels.rulings.get(region.name)
        if value == IGNORED:
            unsure += 1
        elif value is not None:
            settled_as[names[value]] += 1
            settled_pixels += len(region.pixels)

    settled = sum(settled_as.values())
    return RulingCounts(
        regions=len(regions),
        settled_regions=settled,
        unsure_regions=unsure,
        unruled_regions=len(regions) - settled - unsure,
        disputed_pixels=int(np.count_nonzero(labels.is_disputed(marks))),
        settled_pixels=settled_pixels,
        settled_as={name: count for name, count in settled_as.items() if count},
    )


def add_up(crops: Iterable[RulingCounts]) -> RulingCounts:
    totals = RulingCounts().model_dump()
    settled_as = totals.pop("settled_as")
    for crop in crops:
        for field in totals:
            totals[field] += getattr(crop, field)
        for name, count in crop.settled_as.items():
            settled_as[name] = settled_as.get(name, 0) + count
    return RulingCounts(**totals, settled_as=dict(sorted(settled_as.items())))
