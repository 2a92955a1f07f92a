"""The ways in which a map of scores could lie on the labels, and how well each fits them.

The job lays every map on the labels pixel for pixel, from the top-left corner. A map at another scale, or one
that was transposed or cropped on all sides, then gives figures that look like a poor model's. Such a map
follows the labels far better when it is laid on them its own way.
"""

import math
from dataclasses import dataclass

import numpy as np

from jobs.formats.maps import Map, Values, strips
from jobs.ink_validation import wordings
from jobs.ink_validation.spec import FULL_SCALE, Shape
from jobs.notes import Note
from jobs.stats.arrays import Flags, Floats, Integers

FEWEST_POINTS = 100
BLOCKS_A_SIDE = 8
FEWEST_BLOCKS = 8


@dataclass(frozen=True)
class Axis:
    """A pixel's centre at x along one of the labels' axes lies at `scale` · x + `offset` in the map."""

    scale: float = 1.0
    offset: float = 0.0

    def pixels(self, of_labels: range) -> Integers:
        centres = np.array(of_labels) + 0.5
        return np.floor(self.scale * centres + self.offset).astype(np.intp)


@dataclass(frozen=True)
class Placement:
    description: Note  # what must be done to the map
    down: Axis
    across: Axis
    swaps_axes: bool = False  # down the labels is across the map


AS_GIVEN = Placement(wordings.AS_GIVEN(), Axis(), Axis())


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
            in_strip = np.ix_(map_rows[has_row] - top, map_columns[has_column])
            values = strip.values[in_strip].astype(np.float64)
            # Beyond the evaluated area no value has been checked.
            values[(values < 0) | (values > FULL_SCALE["uint16"])] = np.nan
            if strip.missing is not None:
                values[strip.missing[in_strip]] = np.nan
            grid[np.ix_(has_row, has_column)] = values

    return [grid.T if each.swaps_axes else grid for grid, each in zip(grids, placements, strict=True)]


@dataclass(frozen=True)
class Contest:
    """Two placements' correlations with the labels, at the masked points where both have a score."""

    given: float
    other: float
    error: float  # the standard error of their difference

    @property
    def favours_other(self) -> bool:
        return _is_clearly_better(self.other, self.given, self.error)

    @property
    def favours_given(self) -> bool:
        return _is_clearly_better(self.given, self.other, self.error)


def _is_clearly_better(better: float, worse: float, error: float) -> bool:
    """The gain must be large as well as sure: labels that were drawn a pixel to one side are no mistake."""
    gain = better - worse
    halves_the_misfit = better >= 0.8 and gain >= max(0.02, 1 - better)
    is_beyond_chance = better >= 0.15 and gain >= max(0.2 * better, 3 * error)
    return halves_the_misfit or is_beyond_chance


def compare(labels: Flags, mask: Flags, given: Values, other: Values) -> Contest | None:
    """None if too little of the mask has both scores, or only one class does."""
    is_used = mask & ~np.isnan(given) & ~np.isnan(other)
    points = np.count_nonzero(is_used)
    if points < max(FEWEST_POINTS, np.count_nonzero(mask) / 2):
        return None

    ink = _standardised(labels[is_used])
    if not ink.any():
        return None
    given_products = ink * _standardised(given[is_used])
    other_products = ink * _standardised(other[is_used])
    return Contest(
        given=float(given_products.mean()),
        other=float(other_products.mean()),
        error=_error_of_mean(other_products - given_products, is_used),
    )


def _standardised(values: Values) -> Floats:
    deviations: Floats = values - values.mean(dtype=np.float64)
    spread = float(deviations.std())
    if spread == 0:
        return np.zeros(len(values))
    return deviations / spread


def _error_of_mean(values: Floats, is_used: Flags) -> float:
    """From blocks of the grid, since neighbouring points are not independent."""
    height, width = is_used.shape
    rows, columns = np.nonzero(is_used)
    block_rows = rows * BLOCKS_A_SIDE // height
    block_columns = columns * BLOCKS_A_SIDE // width
    blocks = block_rows * BLOCKS_A_SIDE + block_columns
    if np.count_nonzero(np.bincount(blocks)) < FEWEST_BLOCKS:
        return math.inf
    deviations = np.bincount(blocks, values - values.mean())
    return math.sqrt(np.square(deviations).sum()) / len(values)
