"""Draws a simple random sample from each stratum, by number, and shuffles the whole sample.

A stratum's units are numbered cell by cell, and row by row within a cell. So the draw depends on the seed and
on the map's pixels, and not on shards, or on how the map is cut into files. The random numbers are hashes,
which no library's version can change. `docs/area.md` gives the recipe.
"""

import hashlib
from collections.abc import Mapping

import numpy as np
from pydantic import BaseModel

from jobs.map_accuracy.sampling.census import Census


class Pick(BaseModel, frozen=True):
    stratum: str  # its key
    cell: tuple[int, int]  # column and row
    number: int  # among the stratum's units in that cell


def _random_number(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode()).digest())


def draw_numbers(seed: int, key: str, units: int, drawn: int) -> list[int]:
    """The first steps of a Fisher–Yates shuffle of 0 to `units` − 1, with only the moved numbers stored."""
    moved: dict[int, int] = {}
    numbers = []
    for step in range(drawn):
        place = step + _random_number(f"{seed}/{key}/{step}") % (units - step)
        numbers.append(moved.get(place, place))
        moved[place] = moved.get(step, step)
    return numbers


def draw(census: Census, drawn: Mapping[str, int], seed: int, cells_across: int) -> list[Pick]:
    picks = []
    for name, stratum in census.strata.items():
        numbers = draw_numbers(seed, stratum.key, stratum.units, drawn[name])
        ends = np.cumsum(stratum.in_cells)
        starts = ends - stratum.in_cells
        cells = np.searchsorted(ends, numbers, side="right")
        for number, cell in zip(numbers, cells.tolist(), strict=True):
            row, column = divmod(cell, cells_across)
            picks.append(Pick(stratum=stratum.key, cell=(column, row), number=number - int(starts[cell])))
    return picks


def shuffled_place(seed: int, column: int, row: int) -> int:
    """Sorting units by this tells a labeller nothing of their strata."""
    return _random_number(f"{seed}/order/{column}/{row}")
