"""Reads one saved prediction in which each pixel holds the value of its class."""

from collections.abc import Sequence

import numpy as np

from jobs.formats.crops import IGNORED, Pixels
from jobs.inference.saved.rasters import Raster
from services.errors import InputError


def to_class_mask(raster: Raster, class_values: Sequence[int], role: str) -> Pixels:
    """255 is no data. A class's value stays that class where the file tags it, as many tag their 0."""
    values = raster.values
    is_class = np.isin(values, class_values) & ~raster.masked
    is_missing = raster.tagged | raster.masked | (values == IGNORED)
    is_unknown = ~is_class & ~is_missing
    if is_unknown.any():
        row, column = np.argwhere(is_unknown)[0]
        fault = _unknown_value(values[row, column], role)
        raise InputError(f"{raster.where}: the pixel at [{column}, {row}] {fault}")
    return np.where(is_class, values, np.uint8(IGNORED)).astype(np.uint8)


def _unknown_value(value: np.number, role: str) -> str:
    shown = str(value)
    fault = f"is {shown}, which no class has."
    no_data = f"If it marks no data, register with --prediction-nodata {role}={shown}."
    if float(value).is_integer() and 0 <= value < IGNORED:
        return f"{fault} If it is a class, give --class NAME={int(value)}. {no_data}"
    return f"{fault} Save each pixel's class as its value, and not as a probability or a colour. {no_data}"
