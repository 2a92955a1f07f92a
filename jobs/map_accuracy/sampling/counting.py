"""The stage `count-map`: counts each stratum's units cell by cell, and measures each class's area."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from jobs.map_accuracy.ground_areas import PixelAreas
from jobs.map_accuracy.sampling.cells import Cell, open_cells
from jobs.map_accuracy.sampling.ruler import Ruler
from jobs.map_accuracy.sampling.spec import MAX_CLASSES, Frame
from jobs.map_accuracy.sampling.strata import classes_in, strata_of, too_many_values
from jobs.runtime import Stage
from services.blobs import Blobs

PIXELS_A_SHARD = 400_000_000
MAX_SHARDS = 32  # each one fetches and hashes the files that it reads


class Rows(BaseModel, frozen=True):
    frame: Frame
    rows: list[int]  # of cells


class Tally(BaseModel, frozen=True):
    stratum: str  # its key
    value: int  # of the map
    pixels: int
    area: float


class CountedRow(BaseModel, frozen=True):
    """Sums are kept for each row of cells, so that their last digits do not depend on the shards."""

    units: dict[str, list[int]]  # by stratum, in each cell
    tallies: list[Tally]
    no_data_pixels: int
    no_data_area: float
    disagreeing: int


class Counted(BaseModel, frozen=True):
    rows: list[CountedRow]


def rows_to_count(frame: Frame) -> list[Rows]:
    _, rows = frame.cells
    shards = min(math.ceil(math.prod(frame.size) / PIXELS_A_SHARD), MAX_SHARDS, rows)
    return [Rows(frame=frame, rows=part.tolist()) for part in np.array_split(np.arange(rows), shards)]


class _RowCounter:
    def __init__(self, frame: Frame, ruler: Ruler) -> None:
        across, _ = frame.cells
        self._frame = frame
        self._ruler = ruler
        self._strata_are_classes = not (frame.has_tiles or frame.buffer or frame.strata_pieces)
        self._units: dict[str, list[int]] = defaultdict(lambda: [0] * across)
        self._pixels: Counter[tuple[str, int]] = Counter()  # by stratum and value
        self._areas: dict[tuple[str, int], float] = defaultdict(float)
        self._no_data_pixels = 0
        self._no_data_area = 0.0
        self._disagreeing = 0

    def add(self, column: int, cell: Cell) -> None:
        self._disagreeing += cell.disagreeing
        # Most cells hold only values that were seen before, and then take a third of the time.
        likely = [value for (_, value), _ in self._pixels.most_common()] if self._strata_are_classes else []
        if likely and (found := self._counted_values(column, cell, likely)):
            for value, count, area in found:
                self._units[str(value)][column] = count
                self._tally(str(value), value, count, area)
            return

        for key, members in strata_of(cell, self._frame):
            self._units[key][column] = int(np.count_nonzero(members))
            for value, pixels in classes_in(key, members, cell, self._frame):
                count = int(np.count_nonzero(pixels))
                self._tally(key, value, count, self._ruler.area(column, pixels, count))
        if len(self._units) > MAX_CLASSES:
            raise too_many_values()

        no_data = ~cell.counted if cell.inside is None else cell.inside & ~cell.counted
        if count := int(np.count_nonzero(no_data)):
            self._no_data_pixels += count
            self._no_data_area += self._ruler.area(column, no_data, count)

    def _counted_values(
        self, column: int, cell: Cell, likely: Sequence[int]
    ) -> list[tuple[int, int, float]] | None:
        """Each value with its pixels and their area, if every pixel counts and holds a likely value."""
        if not cell.counted.all():
            return None
        found = []
        left = cell.values.size
        pixels = np.empty(cell.values.shape, bool)
        for value in likely:
            np.equal(cell.values, value, out=pixels)
            if count := int(np.count_nonzero(pixels)):
                found.append((value, count, self._ruler.area(column, pixels, count)))
                left -= count
            if not left:
                return found
        return None

    def _tally(self, key: str, value: int, count: int, area: float) -> None:
        self._pixels[key, value] += count
        self._areas[key, value] += area

    def result(self) -> CountedRow:
        tallies = []
        for (key, value), pixels in self._pixels.items():
            tallies.append(Tally(stratum=key, value=value, pixels=pixels, area=self._areas[key, value]))
        return CountedRow(
            units=self._units,
            tallies=tallies,
            no_data_pixels=self._no_data_pixels,
            no_data_area=self._no_data_area,
            disagreeing=self._disagreeing,
        )


def count(shard: Rows, blobs: Blobs) -> Counted:
    frame = shard.frame
    across, _ = frame.cells
    areas = PixelAreas(frame.georeference, frame.size)
    counted = []
    with open_cells(frame, shard.rows, blobs) as reader:
        for row in shard.rows:
            counter = _RowCounter(frame, Ruler(areas, [frame.cell(column, row) for column in range(across)]))
            for column, cell in reader.read(range(across), row):
                counter.add(column, cell)
            counted.append(counter.result())
    return Counted(rows=counted)


COUNT = Stage(
    name="count-map",
    version=1,
    arguments=Rows,
    result=Counted,
    compute=count,
    checks_input=True,
    has_long_shards=True,
)
