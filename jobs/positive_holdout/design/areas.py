"""A class's true area: the map's own count, corrected by the errors that the sampled tiles show."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from jobs.formats.sample_design import SQUARE_METRES_A_HECTARE, Stratum, Unit
from jobs.positive_holdout.design.tiles import TileCounts, Tiles
from jobs.stats.arrays import Floats
from jobs.stats.stratified import Figure, StratifiedSample, total


@dataclass(frozen=True)
class Area:
    """In hectares, or in the pixels of a map that has no georeferencing."""

    figure: Figure | None  # None if a stratum has no scored tile
    bounds: tuple[float, float]  # the interval that holds whatever the pixels without a label are
    map_class: str | None
    map_count: float | None


def reported_unit(tiles: Tiles) -> tuple[str, int]:
    """Its name, and its size in the design's own unit."""
    if tiles.design.sample.area_unit == "m2":
        return "ha", SQUARE_METRES_A_HECTARE
    return "pixels", 1


def area_of(tiles: Tiles, counts: TileCounts, map_class: str | None) -> Area:
    """`counts` may be any model's, since only the labels are used."""
    labelled = counts.scored[:2].sum(axis=0)
    figure = None
    if not tiles.empty_strata:
        # A tile's pixels that have no label are taken to be like its others.
        shares = labelled / np.maximum(tiles.scored_pixels, 1)
        figure = _total(tiles, shares, tiles.is_scored, map_class)

    everyone = np.ones(len(tiles.units), bool)
    unscored = tiles.pixels - tiles.scored_pixels
    low, _ = _total(tiles, labelled / tiles.pixels, everyone, map_class).ci
    _, high = _total(tiles, (labelled + unscored) / tiles.pixels, everyone, map_class).ci
    bounds = (min(low, figure.ci[0]), max(high, figure.ci[1])) if figure else (low, high)

    _, unit_size = reported_unit(tiles)
    map_count = tiles.design.sample.classes[map_class].area / unit_size if map_class else None
    return Area(figure, bounds, map_class, map_count)


def _total(tiles: Tiles, shares: Floats, kept: NDArray[np.bool_], map_class: str | None) -> Figure:
    """The area, from the share of each kept tile that the class covers."""
    _, unit_size = reported_unit(tiles)
    strata = list(tiles.design.sample.strata.values())
    sizes = _areas(tiles.units)[kept] / unit_size
    extents = _areas(strata) / unit_size
    population = tiles.drawn.population
    sample = StratifiedSample.of(tiles.strata[kept], population, sizes=sizes, extents=extents, clustered=True)
    auxiliary = None
    if map_class:
        auxiliary = _mapped(tiles.units, map_class)[kept] / unit_size, _mapped(strata, map_class) / unit_size
    return total(sample, shares[kept] * sizes, most=1, auxiliary=auxiliary)


def _areas(parts: Sequence[Unit | Stratum]) -> Floats:
    return np.array([part.area for part in parts])


def _mapped(parts: Sequence[Unit | Stratum], map_class: str) -> Floats:
    return np.array([part.map[map_class].area if map_class in part.map else 0.0 for part in parts])
