"""The square tiles that are resampled. They start at the top-left corner, and only masked ones count."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from jobs.formats.maps import Values, strips
from jobs.ink_validation.inputs.truth import TruthReader
from jobs.stats.arrays import Flags

# More would sharpen no interval, and each costs two histograms a map. Larger tiles keep more dependence.
MAX_TILES = 4096

Columns = dict[int, slice]  # by tile


@dataclass(frozen=True)
class Piece:
    """The masked values of one tile, as far as one strip holds them."""

    tile: int
    by_class: tuple[Values, Values]  # background, then ink


class Tiling(BaseModel, frozen=True):
    size: int
    cells: list[tuple[int, int]]  # each tile's row and column in the grid

    def strips(self, height: int, width: int) -> Iterator[tuple[int, int, Columns]]:
        """Strips down the whole map that cross no tile's edge, each with the columns of its tiles."""
        by_row: dict[int, Columns] = defaultdict(dict)
        for tile, (row, column) in enumerate(self.cells):
            left = column * self.size
            by_row[row][tile] = slice(left, left + self.size)

        for row, start in enumerate(range(0, height, self.size)):
            stop = min(start + self.size, height)
            for top, bottom in strips(start, stop, width):
                yield top, bottom, by_row[row]


def pieces(values: Values, labels: Flags, mask: Flags, tiles: Columns) -> Iterator[Piece]:
    is_ink = labels & mask
    is_background = is_ink ^ mask
    for tile, columns in tiles.items():
        part = values[:, columns]
        background = part[is_background[:, columns]]
        ink = part[is_ink[:, columns]]
        yield Piece(tile, (background, ink))


def lay_tiles(truth: TruthReader, size: int) -> Tiling:
    """Double the size until the mask lies in no more than `MAX_TILES`."""
    cells = []
    for row, top in enumerate(range(0, truth.height, size)):
        bottom = min(top + size, truth.height)
        masked = truth.masked_columns(top, bottom)
        for column in np.unique(masked // size).tolist():
            cells.append((row, column))
        if len(cells) > MAX_TILES:
            return lay_tiles(truth, 2 * size)
    return Tiling(size=size, cells=cells)
