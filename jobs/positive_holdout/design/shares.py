"""One model's rates over the whole map: each a ratio of two Horvitz–Thompson totals, with its bounds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from jobs.positive_holdout.design.tiles import TileCounts, Tiles
from jobs.positive_holdout.scoring.rates import Confusion, Rate
from jobs.stats.arrays import Floats
from jobs.stats.stratified import Figure
from jobs.stats.stratified_sums import Ratio

# The cells of a confusion, by their place in it: those that a model marks, and those that it leaves clear.
MARKED = [0, 2]
CLEAR = [1, 3]
ANY = [0, 1, 2, 3]


@dataclass(frozen=True)
class Parts:
    """What each drawn tile adds to a share's numerator, and to the rest of its denominator."""

    hits: Floats
    misses: Floats


@dataclass(frozen=True)
class Share:
    tiles: Tiles
    scored: Parts
    lowest: Parts  # with each pixel that has no label at its worst
    highest: Parts
    most: Parts  # that one tile of each stratum could hold

    @cached_property
    def ratio(self) -> Ratio:
        kept = self.tiles.is_scored
        hits, misses = self.scored.hits[kept], self.scored.misses[kept]
        return Ratio(self.tiles.scored, hits, misses, self.most.hits, self.most.misses)

    @property
    def figure(self) -> Figure | None:
        return None if self.tiles.empty_strata else self.ratio.figure

    @property
    def holds_pixels(self) -> NDArray[np.bool_]:
        return self.scored.hits + self.scored.misses > 0

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """The interval that holds whatever the pixels without a label are."""
        figure = self.figure
        if figure and not self.tiles.unscored_share:
            return figure.ci
        most = self.most
        lowest = Ratio(self.tiles.drawn, self.lowest.hits, self.lowest.misses, most.hits, most.misses).figure
        highest = Ratio(
            self.tiles.drawn, self.highest.hits, self.highest.misses, most.hits, most.misses
        ).figure
        low = lowest.ci[0] if lowest else 0.0
        high = highest.ci[1] if highest else 1.0
        return (min(low, figure.ci[0]), max(high, figure.ci[1])) if figure else (low, high)


def share_of_rate(tiles: Tiles, counts: TileCounts, rate: Rate, may_mark: NDArray[np.bool_]) -> Share:
    """`may_mark` says in which strata the model can mark the class at all."""
    single_pixels = [Confusion(*cell) for cell in np.eye(4, dtype=int).tolist()]
    hit = np.array([rate.numerator(pixel) for pixel in single_pixels], float)
    miss = np.array([rate.denominator(pixel) for pixel in single_pixels], float) - hit

    def filled(direction: int) -> Parts:
        """Each pixel with no label goes to the cell that moves the rate furthest in this direction."""
        gains = direction * (hit - miss)
        cells = counts.scored.copy()
        for pixels, open_cells in ((counts.marked, MARKED), (counts.clear, CLEAR), (counts.unknown, ANY)):
            cells[max(open_cells, key=gains.item)] += pixels
        return Parts(hit @ cells, miss @ cells)

    def most(by_cell: Floats) -> Floats:
        in_a_tile = tiles.most_pixels * by_cell
        return np.where(may_mark, float(in_a_tile.max()), float(in_a_tile[CLEAR].max()))

    scored = Parts(hit @ counts.scored, miss @ counts.scored)
    return Share(tiles, scored, filled(-1), filled(1), Parts(most(hit), most(miss)))


def accuracy_of(tiles: Tiles, by_class: Sequence[TileCounts]) -> Share:
    right = np.sum([counts.scored[0] for counts in by_class], axis=0)
    wrong = tiles.scored_pixels - right
    most = np.full(len(tiles.drawn.population), float(tiles.most_pixels))
    lowest = Parts(right, tiles.pixels - right)
    highest = Parts(tiles.pixels - wrong, wrong)
    return Share(tiles, Parts(right, wrong), lowest, highest, Parts(most, most))


def where_it_may_mark(tiles: Tiles, counts: TileCounts, map_class: str | None) -> NDArray[np.bool_]:
    """By stratum. Give `map_class` only for the model that made the map.

    That model marks nothing in a stratum in which the map has none of the class, unless the sample shows it.
    """
    strata = tiles.design.sample.strata.values()
    if map_class is None:
        return np.ones(len(strata), bool)
    on_the_map = np.array([map_class in stratum.map for stratum in strata])
    marked = counts.scored[MARKED].sum(axis=0) + counts.marked
    may_mark: NDArray[np.bool_] = on_the_map | (tiles.drawn.sums(marked) > 0)
    return may_mark
