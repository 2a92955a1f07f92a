"""The stage `count-map`: counts each stratum's units cell by cell, and measures each class's area."""

import math
from collections import Counter, defaultdict

import numpy as np
from pydantic import BaseModel

from jobs.inference.windows import Box
from jobs.map_accuracy.ground_areas import PixelAreas
from jobs.map_accuracy.sampling.cells import CellReader, open_cells
from jobs.map_accuracy.sampling.spec import MAX_CLASSES, Frame
from jobs.map_accuracy.sampling.strata import classes_in, strata_of, too_many_values
from jobs.runtime import Stage
from jobs.stats.arrays import Flags
from services.blobs import Blobs

PIXELS_A_SHARD = 400_000_000
MAX_SHARDS = 32  # each one fetches and hashes the files that it reads
# Where areas differ by less along a cell's rows, each row's pixels get the area of its middle one.
EVEN_ALONG_A_ROW = 3e-4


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


class _Ruler:
    """Measures sets of one cell's pixels."""

    def __init__(self, areas: PixelAreas, box: Box) -> None:
        columns = np.array([box.left, (box.left + box.right - 1) / 2, box.right - 1])
        left, middle, right = areas.at(columns, np.arange(box.top, box.bottom, dtype=float)).T
        unevenness = (np.abs(left - middle) + np.abs(right - middle)) / middle
        self._of_rows = middle
        self._of_pixels = areas.of(box) if unevenness.max() > EVEN_ALONG_A_ROW else None

    def measure(self, pixels: Flags) -> tuple[int, float]:
        """How many they are, and their area."""
        if self._of_pixels is not None:
            return int(np.count_nonzero(pixels)), float(self._of_pixels[pixels].sum())
        in_rows = np.bitwise_count(np.packbits(pixels, axis=1)).sum(axis=1, dtype=np.uint16)
        return int(in_rows.sum()), float((in_rows * self._of_rows).sum())


def _count_row(reader: CellReader, frame: Frame, areas: PixelAreas, row: int) -> CountedRow:
    across, _ = frame.cells
    units: dict[str, list[int]] = defaultdict(lambda: [0] * across)
    pixels_of: Counter[tuple[str, int]] = Counter()
    area_of: dict[tuple[str, int], float] = defaultdict(float)
    no_data_pixels, no_data_area, disagreeing = 0, 0.0, 0

    for column, cell in reader.read(range(across), row):
        ruler = _Ruler(areas, cell.box)
        in_cell = 0
        for key, members in strata_of(cell, frame):
            units[key][column] = int(np.count_nonzero(members))
            for value, of_class in classes_in(key, members, cell, frame):
                pixels, area = ruler.measure(of_class)
                pixels_of[key, value] += pixels
                area_of[key, value] += area
                in_cell += pixels
        if in_cell < cell.counted.size:
            pixels, area = ruler.measure(
                ~cell.counted if cell.inside is None else cell.inside & ~cell.counted
            )
            no_data_pixels += pixels
            no_data_area += area
        disagreeing += cell.disagreeing
        if len(units) > MAX_CLASSES:
            raise too_many_values()

    tallies = []
    for (key, value), pixels in pixels_of.items():
        tallies.append(Tally(stratum=key, value=value, pixels=pixels, area=area_of[key, value]))
    return CountedRow(
        units=units,
        tallies=tallies,
        no_data_pixels=no_data_pixels,
        no_data_area=no_data_area,
        disagreeing=disagreeing,
    )


def count(shard: Rows, blobs: Blobs) -> Counted:
    frame = shard.frame
    areas = PixelAreas(frame.georeference, frame.size)
    with open_cells(frame, shard.rows, blobs) as reader:
        return Counted(rows=[_count_row(reader, frame, areas, row) for row in shard.rows])


COUNT = Stage(name="count-map", version=1, arguments=Rows, result=Counted, compute=count, checks_input=True)
