"""The sampled tiles with their counts, as the estimators take them.

The estimates rest on the tiles that were scored. The bounds rest on all that were drawn, with each pixel
that has no label taken at its worst.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from jobs.formats.sample_design import Unit
from jobs.positive_holdout.protocol.design import RegisteredDesign
from jobs.positive_holdout.scoring.counts import Counts
from jobs.stats.arrays import Floats, Integers
from jobs.stats.stratified import StratifiedSample
from services.errors import MismatchError


@dataclass(frozen=True)
class TileCounts:
    """One model's pixels of one class. Each array has a value for each drawn tile."""

    scored: Floats  # a row each for tp, fn, fp and tn
    # The tile's other pixels have no label. Of some, not even the prediction is known.
    marked: Floats
    clear: Floats
    unknown: Floats


class Tiles:
    def __init__(self, design: RegisteredDesign, counts: Mapping[str, Counts]) -> None:
        """`counts` are by crop, of any one model and class. A deferred crop has none."""
        self.design = design
        self.units: Sequence[Unit] = design.sample.units
        self.pixels = np.array([unit.pixels * design.scale**2 for unit in self.units], float)
        self.most_pixels = (design.sample.unit_side * design.scale) ** 2
        self.scored_pixels = self.counts(counts).scored.sum(axis=0)
        self.is_scored: NDArray[np.bool_] = self.scored_pixels > 0

    def counts(self, by_crop: Mapping[str, Counts]) -> TileCounts:
        scored = np.zeros((4, len(self.units)))
        marked = np.zeros(len(self.units))
        clear = np.zeros(len(self.units))
        for index, unit in enumerate(self.units):
            crop = self.design.crops.get(unit.id, "")
            if crop not in by_crop:
                continue
            counts = by_crop[crop]
            scored[:, index] = counts.confusion
            unscored = self.pixels[index] - sum(counts.confusion)
            if unscored < 0:
                raise MismatchError(f"The crop {crop} has more scored pixels than its tile {unit.id} has.")
            # A crop's ignored pixels include those beyond its tile, on which a model predicts too.
            predicted = counts.predicted_pv_pixels_in_ignored_region_unscored
            beyond = counts.ignored_pixels - unscored
            marked[index] = max(0, predicted - beyond)
            clear[index] = max(0, unscored - predicted)
        return TileCounts(scored, marked, clear, self.pixels - scored.sum(axis=0) - marked - clear)

    @cached_property
    def strata(self) -> Integers:
        places = {name: place for place, name in enumerate(self.design.sample.strata)}
        return np.array([places[unit.stratum] for unit in self.units])

    @cached_property
    def drawn(self) -> StratifiedSample:
        population = [stratum.units for stratum in self.design.sample.strata.values()]
        return StratifiedSample.of(self.strata, population, clustered=True)

    @cached_property
    def scored(self) -> StratifiedSample:
        """The scored tiles stand in for the others of their stratum. So there must be no `empty_strata`."""
        return StratifiedSample.of(self.strata[self.is_scored], self.drawn.population, clustered=True)

    @cached_property
    def empty_strata(self) -> list[str]:
        names = self.design.sample.strata
        return [name for name, tiles in zip(names, self.scored.drawn, strict=True) if not tiles]

    @property
    def lone_strata(self) -> list[str]:
        """Those with one scored tile of several."""
        is_lone = (self.scored.drawn == 1) & (self.scored.population > 1)
        return [name for name, lone in zip(self.design.sample.strata, is_lone, strict=True) if lone]

    @property
    def unscored_tiles(self) -> int:
        return int(np.count_nonzero(~self.is_scored))

    @property
    def unscored_share(self) -> float:
        """The share of the map for which the sample's pixels without a label stand."""
        weights = self.drawn.weights
        return float(np.sum(weights * (self.pixels - self.scored_pixels)) / np.sum(weights * self.pixels))

    @cached_property
    def weights(self) -> Floats:
        """The map's tiles for which each drawn tile stands. Zero if it was not scored."""
        weights = np.zeros(len(self.units))
        strata = self.scored.strata
        weights[self.is_scored] = self.scored.population[strata] / self.scored.drawn[strata]
        return weights
