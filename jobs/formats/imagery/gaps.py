"""Finds the pixels of imagery that hold no data.

GDAL's own mask heeds only one of a file's marks: its mask band, or else its nodata value, or else its alpha
band, and that only for some types and numbers of bands. A file may well have several.
"""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rasterio.enums import MaskFlags
from rasterio.errors import NodataShadowWarning
from rasterio.windows import Window

from jobs.formats.imagery.rasters import Dataset
from jobs.formats.maps import equal_to
from jobs.formats.regions import Flags


def ends_in_alpha(dataset: Dataset) -> bool:
    return bool(dataset.count > 1 and dataset.colorinterp[-1].name == "alpha")


def masked(
    dataset: Dataset, numbers: list[int], bands: NDArray[Any], window: Window, *, tag_is_measurable: bool
) -> Flags:
    """By the file's mask band or its nodata value. `bands` are the values of the bands with these `numbers`.

    A dark band can measure 0, so such a tag counts only where every band has it. None measures -9999, so one
    band of that is a gap.
    """
    flags = dataset.mask_flag_enums[numbers[0] - 1]
    if MaskFlags.all_valid in flags or MaskFlags.alpha in flags:
        return np.zeros(bands.shape[1:], bool)
    with warnings.catch_warnings(action="ignore", category=NodataShadowWarning):  # alpha is read apart
        is_missing = dataset.read_masks(numbers, window=window) == 0
    if tag_is_measurable:
        return np.asarray(is_missing.all(axis=0))
    if dataset.nodata is not None:
        is_missing |= equal_to(bands, dataset.nodata)
    return np.asarray(is_missing.any(axis=0))


def clear(dataset: Dataset, window: Window) -> Flags:
    """For a raster that ends in alpha."""
    return np.asarray(dataset.read(dataset.count, window=window) == 0)


def clear_beside(dataset: Dataset, bands: NDArray[Any], window: Window) -> Flags:
    """For a raster that ends in alpha, of which the user named other `bands`."""
    is_clear = clear(dataset, window)
    if dataset.count != 4:
        return is_clear
    # A fourth band may be near infrared, which is 0 on dark water. That is not pure black or white.
    is_blank: Flags = (bands == 0).all(axis=0) | (bands == 255).all(axis=0)
    return is_clear & is_blank
