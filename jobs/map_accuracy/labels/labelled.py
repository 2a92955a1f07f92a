"""A labelled sample, in the one form from which every figure is estimated, wherever its labels came from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from jobs.notes import Note
from jobs.stats.arrays import Flags, Floats, Integers

UNLABELLED = -1  # in place of a class


class Part(NamedTuple):
    """What has one class on the map and one on the ground: a whole pixel, or some of a tile."""

    unit: int
    map: int
    reference: int
    area: float


@dataclass(frozen=True)
class Population:
    """Each array has a row for each stratum, and a table has a column for each class."""

    strata: list[str]
    units: Floats
    areas: Floats
    may_show: Flags  # whether the map may have the class in the stratum
    mapped: Floats | None  # the map's own count, if it is known
    hectares_an_area: float | None  # None if areas are in pixels of unknown size
    has_tiles: bool


@dataclass(frozen=True)
class LabelledSample:
    classes: list[str]
    population: Population
    strata: Integers  # of each unit
    parts: Sequence[Part]
    is_paired: bool = True  # False if tiles' labels say how much of each class there is, and not where
    notes: Sequence[Note] = ()  # cautions
    provenance: Sequence[Note] = ()  # how the labels were made, where that is known

    @cached_property
    def _columns(self) -> Floats:
        return np.array(self.parts, dtype=float).T

    @property
    def map(self) -> Integers:
        """Of each part."""
        return np.asarray(self._columns[1], np.intp)

    @property
    def reference(self) -> Integers:
        return np.asarray(self._columns[2], np.intp)

    def area_where(self, chosen: Flags) -> Floats:
        """For each unit, the area of its chosen parts."""
        units, _, _, areas = self._columns
        return np.asarray(np.bincount(units.astype(np.intp), areas * chosen, len(self.strata)), dtype=float)

    @cached_property
    def labelled_areas(self) -> Floats:
        return self.area_where(self.reference != UNLABELLED)

    @cached_property
    def unlabelled_areas(self) -> Floats:
        return self.area_where(self.reference == UNLABELLED)

    def in_each_stratum(self, chosen: Flags) -> list[int]:
        """How many of the chosen units it has."""
        counts: list[int] = np.bincount(self.strata[chosen], minlength=len(self.population.strata)).tolist()
        return counts
