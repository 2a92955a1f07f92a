"""Estimates each class's area and accuracy, the error matrix, and what unlabelled units could change."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from jobs.map_accuracy.labels.labelled import UNLABELLED, LabelledSample
from jobs.stats.arrays import Flags, Floats
from jobs.stats.stratified import Figure, StratifiedSample, ratio, total
from services.errors import InputError, Problems


@dataclass(frozen=True)
class Bounded:
    """A figure from the labelled units, and the same with all others counted against it, and for it."""

    figure: Figure | None  # None if the sample has nothing to say
    lowest: Figure | None = None
    highest: Figure | None = None


@dataclass(frozen=True)
class OfClass:
    area_share: Bounded
    users_accuracy: Bounded
    producers_accuracy: Bounded


@dataclass(frozen=True)
class Figures:
    overall_accuracy: Bounded
    classes: dict[str, OfClass]
    matrix: Floats | None  # shares of the area: a row for each class on the map, and a column on the ground


def check_every_stratum_has_a_label(sample: LabelledSample) -> None:
    problems = Problems()
    counts = sample.in_each_stratum(sample.labelled_areas > 0)
    for name, count in zip(sample.population.strata, counts, strict=True):
        if not count:
            message = f"No unit of the stratum {name!r} has a label, so nothing speaks for it."
            problems.add(InputError(f"{message} Label two or more of its units."))
    problems.raise_any()


class Estimator:
    """`lean` is 0 to leave out what has no label, −1 to count it against each figure, and +1 for it."""

    def __init__(self, sample: LabelledSample, level: float, lean: int = 0) -> None:
        self._sample = sample
        self._lean = lean
        self._level = level
        self._population = population = sample.population
        self._map, self._reference = sample.map, sample.reference
        self._is_open = self._reference == UNLABELLED
        sizes = sample.labelled_areas + (sample.unlabelled_areas if lean else 0)
        self._kept = sizes > 0
        self._units = StratifiedSample.of(
            sample.strata[self._kept],
            population.units,
            sizes=sizes[self._kept],
            extents=population.areas,
            clustered=population.has_tiles,
        )

    def _area(self, chosen: Flags, *, open_if: int | None) -> Floats:
        """Of each unit's chosen parts. An unlabelled one counts at lean `open_if`, or for None at both."""
        counts_open = self._lean != 0 if open_if is None else self._lean == open_if
        counted = chosen if counts_open else chosen & ~self._is_open
        return self._sample.area_where(counted)[self._kept]

    def _share(self, areas: Floats, auxiliary: tuple[Floats, Floats] | None = None) -> Figure:
        figure = total(self._units, areas, most=1, auxiliary=auxiliary, level=self._level)
        share = figure.times(1 / float(self._population.areas.sum()))
        low, high = share.ci
        return Figure(min(share.estimate, 1.0), share.se, (min(low, 1.0), min(high, 1.0)))  # but for rounding

    def overall_accuracy(self) -> Figure:
        return self._share(self._area((self._map == self._reference) | self._is_open, open_if=+1))

    def area_share(self, place: int) -> Figure:
        found = self._area((self._reference == place) | self._is_open, open_if=+1)
        mapped = self._population.mapped
        if not self._population.has_tiles or mapped is None:
            return self._share(found)
        # Tiles differ far more in how much of a class they hold than in how much the map is wrong.
        shown = self._area(self._map == place, open_if=None)
        return self._share(found, auxiliary=(shown, mapped[:, place]))

    def _accuracy(self, place: int, wrong: Flags, may_be_wrong: Flags) -> Figure | None:
        could_be_right = (self._map == place) & ((self._reference == place) | self._is_open)
        return ratio(
            self._units,
            self._area(could_be_right, open_if=+1),
            self._area(wrong, open_if=-1),
            most_hits=self._population.may_show[:, place],
            most_misses=may_be_wrong,
            level=self._level,
        )

    def users_accuracy(self, place: int) -> Figure | None:
        false_alarms = (self._map == place) & (self._reference != place)
        return self._accuracy(place, false_alarms, self._population.may_show[:, place])

    def producers_accuracy(self, place: int) -> Figure | None:
        omissions = (self._map != place) & ((self._reference == place) | self._is_open)
        shows_others = np.delete(self._population.may_show, place, axis=1).any(axis=1)
        return self._accuracy(place, omissions, np.asarray(shows_others))

    def matrix(self) -> Floats:
        weights = np.zeros(len(self._kept))
        weights[self._kept] = self._units.weights / self._population.areas.sum()
        matrix = np.zeros((len(self._sample.classes),) * 2)
        for part in self._sample.parts:
            if part.reference != UNLABELLED:
                matrix[part.map, part.reference] += weights[part.unit] * part.area
        return matrix


def estimate(sample: LabelledSample, level: float) -> Figures:
    check_every_stratum_has_a_label(sample)
    leans = (0, -1, +1) if sample.unlabelled_areas.any() else (0,)
    estimators = [Estimator(sample, level, lean) for lean in leans]

    def bounded(figure_of: Callable[[Estimator], Figure | None]) -> Bounded:
        return Bounded(*map(figure_of, estimators))

    def accuracy(figure_of: Callable[[Estimator], Figure | None]) -> Bounded:
        return bounded(figure_of) if sample.is_paired else Bounded(None)

    classes = {}
    for place, name in enumerate(sample.classes):
        classes[name] = OfClass(
            area_share=bounded(partial(Estimator.area_share, place=place)),
            users_accuracy=accuracy(partial(Estimator.users_accuracy, place=place)),
            producers_accuracy=accuracy(partial(Estimator.producers_accuracy, place=place)),
        )
    matrix = estimators[0].matrix() if sample.is_paired else None
    return Figures(accuracy(Estimator.overall_accuracy), classes, matrix)
