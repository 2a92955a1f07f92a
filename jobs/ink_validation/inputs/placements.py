"""The ways in which a map of scores could lie on the labels.

The job lays every map on the labels pixel for pixel, from the top-left corner. A map at another scale, or one
that was transposed or cropped on all sides, then gives figures that look like a poor model's. Such a map
follows the labels far better when it is laid on them its own way.
"""

from dataclasses import dataclass

import numpy as np

from jobs.formats.maps import Map, Rows, Values, strips
from jobs.ink_validation import wordings
from jobs.ink_validation.spec import FULL_SCALE, Position, Shape
from jobs.notes import Note
from jobs.stats.arrays import Floats, Integers


@dataclass(frozen=True)
class Axis:
    """A pixel's centre at x along one of the labels' axes lies at `scale` · x + `offset` in the map."""

    scale: float = 1.0
    offset: float = 0.0

    def pixels(self, of_labels: range) -> Integers:
        centres = np.array(of_labels) + 0.5
        places: Floats = self.scale * centres + self.offset
        return np.floor(places).astype(np.intp)


@dataclass(frozen=True)
class Placement:
    description: Note  # what must be done to the map
    down: Axis
    across: Axis
    swaps_axes: bool = False  # down the labels is across the map


AS_GIVEN = Placement(wordings.AS_GIVEN(), Axis(), Axis())


def declared(scale: float, row: float, column: float) -> Placement:
    description = wordings.AT_OTHER_OFFSET(row=row, column=column)
    return Placement(description, Axis(1 / scale, -row / scale), Axis(1 / scale, -column / scale))


def misdeclared(position: Position) -> list[Placement]:
    """What may have been meant: no declaration, or an offset with the other sign, order or unit."""
    scale = position.scale
    row, column = position.offset
    offsets = {(-row, -column), (column, row), (row * scale, column * scale)} - {position.offset}
    others = [declared(scale, *offset) for offset in sorted(offsets)]
    return [AS_GIVEN, *resized_or_moved(position.onto, position.stored), *others]


def resized_or_moved(labels: Shape, scores: Shape) -> list[Placement]:
    """What could explain a difference in size."""
    row_ratio = scores[0] / labels[0]
    column_ratio = scores[1] / labels[1]
    extra_rows = scores[0] - labels[0]
    extra_columns = scores[1] - labels[1]
    placements = [
        Placement(wordings.RESIZED(), Axis(row_ratio), Axis(column_ratio)),
        Placement(wordings.CENTRED(), Axis(1, extra_rows // 2), Axis(1, extra_columns // 2)),
        Placement(wordings.AT_FAR_CORNER(), Axis(1, extra_rows), Axis(1, extra_columns)),
    ]
    # Either may have been padded as well, so that the ratio of the sizes is not the scale.
    scales = {row_ratio, column_ratio, _nearest_whole_scale(row_ratio), _nearest_whole_scale(column_ratio)}
    for scale in sorted(scales - {1}):
        placements.append(Placement(wordings.SCALED(factor=1 / scale), Axis(scale), Axis(scale)))
    return placements


def _nearest_whole_scale(ratio: float) -> float:
    if ratio >= 1:
        return round(ratio)
    return 1 / round(1 / ratio)


def turned_or_mirrored(labels: Shape, scores: Shape) -> list[Placement]:
    """The seven other ways round, each with the whole map on the whole of the labels."""
    down, up = _both_ways(labels[0], scores[0])
    right, left = _both_ways(labels[1], scores[1])
    down_swapped, up_swapped = _both_ways(labels[0], scores[1])
    right_swapped, left_swapped = _both_ways(labels[1], scores[0])
    return [
        Placement(wordings.UPSIDE_DOWN(), up, right),
        Placement(wordings.MIRRORED(), down, left),
        Placement(wordings.TURNED(degrees=180), up, left),
        Placement(wordings.TRANSPOSED(), Axis(), Axis(), swaps_axes=True),  # and perhaps padded
        Placement(wordings.TRANSPOSED(), down_swapped, right_swapped, swaps_axes=True),
        Placement(wordings.TURNED(degrees=90), down_swapped, left_swapped, swaps_axes=True),
        Placement(wordings.TURNED(degrees=270), up_swapped, right_swapped, swaps_axes=True),
        Placement(wordings.TRANSVERSE(), up_swapped, left_swapped, swaps_axes=True),
    ]


def _both_ways(label_side: int, score_side: int) -> tuple[Axis, Axis]:
    ratio = score_side / label_side
    return Axis(ratio), Axis(-ratio, score_side)


def sample_scores(scores: Map, placements: list[Placement], rows: range, columns: range) -> list[Values]:
    """For each placement, the scores at these rows and columns of the labels. NaN where it has none."""
    wanted = []
    grids = []
    for placement in placements:
        map_rows = placement.down.pixels(rows)
        map_columns = placement.across.pixels(columns)
        if placement.swaps_axes:
            map_rows, map_columns = map_columns, map_rows
        wanted.append((map_rows, map_columns))
        grids.append(np.full((len(map_rows), len(map_columns)), np.nan, np.float32))

    for top, bottom in strips(0, scores.height, scores.width):
        strip = scores.rows(top, bottom)
        for grid, (map_rows, map_columns) in zip(grids, wanted, strict=True):
            has_row = (top <= map_rows) & (map_rows < bottom)
            has_column = (map_columns >= 0) & (map_columns < scores.width)
            found = _scores_at(strip, map_rows[has_row] - top, map_columns[has_column])
            grid[np.ix_(has_row, has_column)] = found

    for index, placement in enumerate(placements):
        if placement.swaps_axes:
            grids[index] = grids[index].T
    return grids


def _scores_at(strip: Rows, rows: Integers, columns: Integers) -> Floats:
    points = np.ix_(rows, columns)
    scores: Floats = strip.values[points].astype(np.float64)
    # Beyond the evaluated area no value has been checked.
    is_no_score = (scores < 0) | (scores > FULL_SCALE["uint16"])
    if strip.missing is not None:
        is_no_score |= strip.missing[points]
    scores[is_no_score] = np.nan
    return scores
