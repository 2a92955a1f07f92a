"""Measures the area of some of a cell's pixels, no more slowly than the map's projection calls for."""

from collections.abc import Sequence

import numpy as np

from jobs.inference.windows import Box
from jobs.map_accuracy.ground_areas import PixelAreas
from jobs.stats.arrays import Flags, Floats

# Pixels whose areas differ by less than this all get that of the middle one, which is off by half as much.
EVEN = 2e-4


class Ruler:
    """For one row of cells."""

    def __init__(self, areas: PixelAreas, cells: Sequence[Box]) -> None:
        self._areas = areas
        self._cells = cells
        lefts = np.array([cell.left for cell in cells], float)
        rights = np.array([cell.right - 1 for cell in cells], float)
        rows = np.arange(cells[0].top, cells[0].bottom, dtype=float)
        self._of_rows = areas.at((lefts + rights) / 2, rows).T  # a row for each cell

        some_rows = rows[[0, len(rows) // 2, -1]]
        left, middle, right = (areas.at(each, some_rows) for each in (lefts, (lefts + rights) / 2, rights))
        across = ((np.abs(left - middle) + np.abs(right - middle)) / middle).max(axis=0)
        down = np.ptp(middle, axis=0) / middle[1]
        self._has_even_rows = (across < EVEN).tolist()  # as in degrees
        self._is_even = (across + down < EVEN).tolist()  # as in UTM
        self._means = self._of_rows.mean(axis=1).tolist()
        self._latest: tuple[int, Floats] | None = None

    def area(self, column: int, pixels: Flags, count: int) -> float:
        """`count` is the number of `pixels`."""
        if self._is_even[column]:
            return float(count * self._means[column])
        if self._has_even_rows[column]:
            in_rows = np.bitwise_count(np.packbits(pixels, axis=1)).sum(axis=1, dtype=np.uint16)
            return float((in_rows * self._of_rows[column]).sum())
        if self._latest is None or self._latest[0] != column:
            self._latest = column, self._areas.of(self._cells[column])
        return float(self._latest[1][pixels].sum())
