"""Populations of a map's pixels or tiles, whose studies get the intervals of `map-accuracy`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import cast

import numpy as np

from jobs.map_accuracy.estimating.figures import Estimator
from jobs.map_accuracy.labels.labelled import LabelledSample, Part, Population
from jobs.planning.strata import PilotStrata, in_proportion
from jobs.planning.studies import NO_INTERVAL, Outcome
from jobs.stats.arrays import Flags, Floats, Integers

OVERALL_ACCURACY = "overall_accuracy"
UNSEEN_ERRORS = 0.5  # pixels imagined in each of a pilot's strata, as in Jeffreys' prior
LARGE_PILOT = 3_000  # tiles. One so large has seen the bad ones, and is slow to leave out one by one


@dataclass(frozen=True)
class MapFigure:
    kind: str  # as results.json calls it
    place: int = 0  # of its class
    level: float = 0.95

    def of(self, sample: LabelledSample) -> Outcome:
        """Only margins are planned for a map, so the estimate stands in for the truth."""
        if not all(sample.in_each_stratum(sample.labelled_areas > 0)):
            return NO_INTERVAL
        estimator = Estimator(sample, self.level)
        scale = 1.0
        if self.kind == OVERALL_ACCURACY:
            figure = estimator.overall_accuracy()
        elif self.kind == "hectares":
            figure = estimator.area_share(self.place)
            scale = sample.population.areas.sum() * (sample.population.hectares_an_area or 0)
        else:
            figure = getattr(estimator, self.kind)(self.place)
        if figure is None:
            return NO_INTERVAL
        low, high = figure.ci
        return Outcome(*(float(scale * value) for value in (figure.estimate, figure.estimate, low, high)))


def map_figures(
    classes: Sequence[str], population: Population, is_paired: bool, level: float
) -> dict[str, MapFigure]:
    """By name, such as `users_accuracy forest`."""
    kinds = ["area_share"]
    if population.hectares_an_area:
        kinds.append("hectares")
    figures = {}
    if is_paired:
        kinds += ["users_accuracy", "producers_accuracy"]
        figures[OVERALL_ACCURACY] = MapFigure(OVERALL_ACCURACY, level=level)
    for place, name in enumerate(classes):
        for kind in kinds:
            figures[f"{kind} {name}"] = MapFigure(kind, place, level)
    return figures


def _as_parts(columns: Sequence[Floats | Integers]) -> Sequence[Part]:
    """A sample turns its parts into this very array, so a thousand studies are spared making tuples."""
    return cast(Sequence[Part], np.column_stack(columns))


class PilotMap:
    """A larger sample in the pilot's strata, in the pilot's proportions."""

    def __init__(self, pilot: LabelledSample, figure: MapFigure) -> None:
        self._pilot = pilot
        self._figure = figure
        sizes = np.bincount(pilot.strata, minlength=len(pilot.population.strata))
        self._strata = PilotStrata(tuple(sizes.tolist()), tuple(pilot.population.units.tolist()))
        self.smallest = self._strata.smallest
        self.units = self._strata.units
        self.allocate = cache(self._strata.allocate)

        self._by_stratum = np.argsort(pilot.strata, kind="stable")
        parts = np.array(pilot.parts, dtype=float)
        self._parts = parts[np.argsort(parts[:, 0], kind="stable")]
        self._parts_of_each = np.bincount(parts[:, 0].astype(np.intp), minlength=len(pilot.strata))
        self._first_parts = self._parts_of_each.cumsum() - self._parts_of_each

    def study(self, size: int, random: np.random.Generator) -> Outcome:
        sizes = self.allocate(size)
        _, drawn = self._strata.draw(sizes, random)
        units = self._by_stratum[drawn]
        if self._pilot.population.has_tiles:
            return self._of_units(units)
        # A pilot that shows no omission in a large stratum does not show that there is none.
        chances = random.beta(UNSEEN_ERRORS, self._strata.sizes)
        return self._of_units(units, is_wrong=random.random(len(units)) < np.repeat(chances, sizes))

    @cached_property
    def allowance(self) -> float:
        units = self._by_stratum
        if not self._pilot.population.has_tiles or len(units) > LARGE_PILOT:
            return self._strata.allowance(None)  # no wrong pixel is worse than another
        estimate = self._of_units(units).estimate
        without_each = [self._of_units(np.delete(units, place)).estimate for place in range(len(units))]
        return self._strata.allowance(np.nan_to_num(estimate - np.array(without_each)))

    def _of_units(self, units: Integers, is_wrong: Flags | None = None) -> Outcome:
        """Each of the pilot's units brings all its parts, under its new number. `is_wrong` spoils pixels."""
        counts = self._parts_of_each[units]
        new_units = np.repeat(np.arange(len(units)), counts)
        within_unit = np.arange(counts.sum()) - (counts.cumsum() - counts)[new_units]
        _, mapped, found, areas = self._parts[self._first_parts[units][new_units] + within_unit].T

        if is_wrong is not None:
            place = self._figure.place
            another_class = (place + 1) % len(self._pilot.classes)
            wrong_class = np.where(mapped == place, another_class, place)
            found = np.where(is_wrong[new_units], wrong_class, found)

        parts = _as_parts([new_units, mapped, found, areas])
        sample = replace(self._pilot, strata=self._pilot.strata[units], parts=parts)
        return self._figure.of(sample)


class GuessedMap:
    """The strata are the map's classes. A class's errors fall on the others in proportion to their areas."""

    def __init__(self, population: Population, accuracies: Floats, least: int, figure: MapFigure) -> None:
        self._population = population
        self._figure = figure
        self._fewest = np.minimum(least, population.units)
        self.smallest = int(self._fewest.sum())
        self.units = float(population.units.sum())
        self.allowance = 1.0
        self.allocate = cache(self._allocate)

        others = population.areas * (1 - np.eye(len(accuracies)))
        errors = others / others.sum(axis=1, keepdims=True) * (1 - accuracies[:, None])
        self._chances = errors + np.diag(accuracies)  # a row for each class on the map

    def _allocate(self, size: int) -> Integers:
        return in_proportion(size, self._population.units, self._fewest, self._population.units)

    def study(self, size: int, random: np.random.Generator) -> Outcome:
        counts = random.multinomial(self.allocate(size), self._chances)
        cells = np.repeat(np.arange(counts.size), counts.ravel())
        mapped, found = np.divmod(cells, len(counts))
        parts = _as_parts([np.arange(len(cells)), mapped, found, np.ones(len(cells))])
        sample = LabelledSample(self._population.strata, self._population, mapped, parts)
        return self._figure.of(sample)
