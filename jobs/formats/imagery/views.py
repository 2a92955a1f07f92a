"""Reads an image as a viewer shows it, where its orientation tag turns or mirrors the stored pixels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from rasterio.windows import Window

from jobs.formats.imagery.conversion import Reader
from jobs.formats.imagery.rasters import Dataset
from jobs.formats.maps.tags import UPRIGHT
from jobs.formats.maps.turning import REVERSES_COLUMNS, REVERSES_ROWS, SWAPS_AXES, as_shown, shown_shape
from jobs.formats.regions import Flags


class View:
    def __init__(self, dataset: Dataset, reader: Reader, orientation: int) -> None:
        self._reader = reader
        self._orientation = orientation
        height, width = shown_shape(dataset.shape, orientation)
        self.size = width, height

    def read(self, window: Window) -> tuple[NDArray[Any], Flags]:
        """The pixels of a window of the image as shown, and which of them hold no data."""
        if self._orientation == UPRIGHT:
            return self._reader.read(window)
        pixels, no_data = self._reader.read(self._stored(window))
        channels = []
        for channel in np.moveaxis(pixels, -1, 0):
            channels.append(as_shown(channel, self._orientation))
        return np.dstack(channels), as_shown(no_data, self._orientation)

    def _stored(self, shown: Window) -> Window:
        full_width, full_height = self.size
        left, top, width, height = shown.flatten()
        if self._orientation in REVERSES_COLUMNS:
            left = full_width - left - width
        if self._orientation in REVERSES_ROWS:
            top = full_height - top - height
        if self._orientation in SWAPS_AXES:
            return Window(top, left, height, width)
        return Window(left, top, width, height)
