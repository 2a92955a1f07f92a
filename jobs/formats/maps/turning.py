"""A map as a viewer shows it, where an Exif or TIFF orientation tag turns or mirrors it."""

import numpy as np

from jobs.formats.maps.base import MAX_DECODED_BYTES, Map, Rows, Values
from jobs.formats.maps.wordings import TURNED
from services.errors import InputError

# The tags that call for each step from stored to shown. The steps come in this order.
SWAPS_AXES = (5, 6, 7, 8)
REVERSES_ROWS = (3, 4, 7, 8)
REVERSES_COLUMNS = (2, 3, 6, 7)


def shown_shape(stored: tuple[int, int], orientation: int) -> tuple[int, int]:
    height, width = stored
    if orientation in SWAPS_AXES:
        return width, height
    return height, width


def as_shown(stored: Values, orientation: int) -> Values:
    shown = stored
    if orientation in SWAPS_AXES:
        shown = shown.T
    if orientation in REVERSES_ROWS:
        shown = shown[::-1]
    if orientation in REVERSES_COLUMNS:
        shown = shown[:, ::-1]
    return np.ascontiguousarray(shown)


class TurnedMap(Map):
    """Its first row may be the file's last, or a column. So it is decoded whole, and kept in memory."""

    def __init__(self, stored: Map) -> None:
        height, width = shown_shape(stored.shape, stored.orientation)
        if height * width * stored.dtype.itemsize > MAX_DECODED_BYTES:
            raise InputError(
                f"{stored.where}: has the orientation tag {stored.orientation}, and is over the limit of "
                f"{MAX_DECODED_BYTES >> 30} GiB for turning a map. Save it upright, without the tag."
            )
        super().__init__(stored.where, height, width, stored.dtype, block_rows=height)
        self._stored = stored
        self.nodata = stored.nodata
        self.has_nodata = stored.has_nodata
        self.has_colour_key = stored.has_colour_key
        self.marks_either = stored.marks_either
        self.lossy = stored.lossy
        self.scaling = stored.scaling
        self.orientation = stored.orientation
        self.conversions = stored.conversions  # the same list, since decoding adds to it
        self.conversions.append(TURNED(orientation=self.orientation))

    def _decode(self, top: int, bottom: int) -> Rows:
        whole = self._stored.rows(0, self._stored.height)
        self.dtype = self._stored.dtype
        values = as_shown(whole.values, self.orientation)
        if whole.missing is None:
            return Rows(values)
        return Rows(values, as_shown(whole.missing, self.orientation))
