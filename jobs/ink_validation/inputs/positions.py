"""Lays a map on the labels by a declared scale and offset.

Each pixel of the labels takes the score under its centre. Nothing is interpolated, so every score is one that
the model gave. With a scale of 2 and an offset of 10, the map's row 0 scores the labels' rows 10 and 11.
"""

from collections.abc import Iterable

import numpy as np

from jobs.formats.maps import Map, Rows, strips
from jobs.ink_validation import wordings
from jobs.ink_validation.spec import Position, describe_shape
from jobs.stats.arrays import Integers
from services.errors import InputError, MismatchError, Problems

DOWN = 0
ACROSS = 1


def covered(position: Position, axis: int) -> tuple[range, Integers]:
    """The labels' rows or columns that the map covers, and the map's own row or column for each."""
    side = position.stored[axis]
    centres = np.arange(position.onto[axis]) + 0.5
    places = np.floor((centres - position.offset[axis]) / position.scale).astype(np.intp)

    # A map that was shrunk and rounded down falls short by less than one of its pixels. Its last serves.
    shortfall = position.onto[axis] - (position.offset[axis] + side * position.scale)
    if shortfall < position.scale:
        places = np.minimum(places, side - 1)
    start, stop = np.searchsorted(places, [0, side]).tolist()
    return range(start, stop), places[start:stop]


class PositionedMap(Map):
    """It has the labels' size, and is 0 where the stored map does not reach."""

    def __init__(self, stored: Map, position: Position) -> None:
        if stored.shape != position.stored:
            raise MismatchError(
                f"{stored.where}: has {describe_shape(stored.shape)}, and the run records "
                f"{describe_shape(position.stored)}. Submit again."
            )
        super().__init__(stored.where, *position.onto, stored.dtype)
        self._stored = stored
        self._rows, self._stored_rows = covered(position, DOWN)
        self._columns, self._stored_columns = covered(position, ACROSS)
        self.nodata = stored.nodata
        self.has_nodata = stored.has_nodata
        self.has_colour_key = stored.has_colour_key
        self.orientation = stored.orientation
        self.scaling = stored.scaling
        self.conversions = stored.conversions  # the same list, since decoding adds to it
        row, column = position.offset
        self.conversions.append(wordings.POSITIONED(scale=position.scale, row=row, column=column))

    def _decode(self, top: int, bottom: int) -> Rows:
        values = np.zeros((bottom - top, self.width), self.dtype)
        missing = np.zeros(values.shape, bool) if self.has_nodata else None
        first = max(top, self._rows.start)
        last = min(bottom, self._rows.stop)
        if first >= last:
            return Rows(values, missing)

        wanted = self._stored_rows[first - self._rows.start : last - self._rows.start]
        columns = slice(self._columns.start, self._columns.stop)
        for start, stop in strips(int(wanted[0]), int(wanted[-1]) + 1, self._stored.width):
            strip = self._stored.rows(start, stop)
            found = np.flatnonzero((start <= wanted) & (wanted < stop))
            points = np.ix_(wanted[found] - start, self._stored_columns)
            rows = found + first - top
            values[rows, columns] = strip.values[points]
            if missing is not None and strip.missing is not None:
                missing[rows, columns] = strip.missing[points]
        return Rows(values, missing)


def check_cover(positions: Iterable[tuple[str, Position | None]], rows: range, columns: range) -> None:
    """Refuse each named map that does not reach over these rows and columns, which the mask spans."""
    problems = Problems()
    for name, position in positions:
        if position is None:
            continue
        own_rows, _ = covered(position, DOWN)
        own_columns, _ = covered(position, ACROSS)
        if _holds(own_rows, rows) and _holds(own_columns, columns):
            continue
        message = (
            f"{name}: with its declared scale and offset it covers {_area(own_rows, own_columns)} of the "
            f"labels, and the pixels to score span {_area(rows, columns)}. The scale is the labels' pixels "
            "along one of the map's, and the offset is the labels' row and column at the map's top-left "
            "corner. If both are right, give a validation mask that lies within the map."
        )
        problems.add(InputError(message))
    problems.raise_any()


def _holds(outer: range, inner: range) -> bool:
    return outer.start <= inner.start and inner.stop <= outer.stop


def _area(rows: range, columns: range) -> str:
    if not rows or not columns:
        return "none"
    return f"rows {rows[0]:,} to {rows[-1]:,} and columns {columns[0]:,} to {columns[-1]:,}"
