"""Reads one mask file as one value a pixel, and finds the pixels that hold no data."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from rasterio.enums import MaskFlags

from jobs.formats.annotations.mask_alpha import without_alpha
from jobs.formats.annotations.mask_palettes import check_void_is_named
from jobs.formats.annotations.mask_storage import (
    check_clear_colour,
    check_kept_its_numbers,
    check_not_inverted,
    clear_colour,
    in_eight_bits,
    names_a_colour,
)
from jobs.formats.annotations.mask_threshold import thresholded
from jobs.formats.annotations.mask_values import (
    WHITE,
    Values,
    is_colour,
    kind_of,
    packed,
    pixels_with,
    value_of,
)
from jobs.formats.annotations.options import Reading
from jobs.formats.annotations.shapes import check_mask_size
from jobs.formats.imagery.rasters import Dataset, hidden_pages, open_raster, orientation_of, palette_of
from jobs.formats.maps.base import equal_to
from jobs.formats.maps.palettes import Colours, used_colours
from jobs.formats.maps.storage import is_min_is_white, numbers_in_palette
from jobs.formats.maps.tags import UPRIGHT
from jobs.formats.regions import Flags
from services.errors import InputError

_BANDS_WITH_ALPHA = (2, 4)


@dataclass(frozen=True)
class Mask:
    values: Values  # 0 wherever there is no data
    no_data: Flags
    nodata_tag: float | None  # the value that the file's tag turned into `no_data`
    colours: Colours  # for each index of a PNG's palette that is used


def _check_one_frame(path: Path, dataset: Dataset) -> None:
    if others := hidden_pages(path, dataset):
        kind = "an animation" if dataset.driver == "PNG" else "a stack"
        raise InputError(
            f"{path}: is {kind} of {others + 1:,} frames. Save one. If each frame marks other objects, "
            "save each as its own mask, named like roof_mask_1.png."
        )


def _check_header(path: Path, dataset: Dataset, how: Reading) -> None:
    check_mask_size((dataset.width, dataset.height), str(path))
    stored = dataset.dtypes[0]
    is_grey = dataset.count <= 2 and "complex" not in stored
    is_rgb = dataset.count <= 4 and stored == "uint8"
    if not (is_grey or is_rgb):
        raise InputError(f"{path}: is no mask, which has one band or is 8-bit RGB.")
    if dataset.count == 2 and dataset.colorinterp[1].name != "alpha":
        raise InputError(f"{path}: has two bands, and the second is no alpha band. Save one as the mask.")
    if dataset.count == 4 and dataset.colorinterp[3].name != "alpha" and how.alpha is None:
        raise InputError(f"{path}: has four bands, and the fourth is no alpha band. Save one as the mask.")
    _check_one_frame(path, dataset)
    check_not_inverted(dataset, how, str(path))
    if orientation_of(path, dataset) != UPRIGHT:
        raise InputError(
            f"{path}: its orientation tag turns it, so tools disagree on where a pixel is. Save it upright."
        )


def _nodata_tag(dataset: Dataset, is_png_palette: bool, how: Reading) -> float | None:
    tag = clear_colour(dataset)
    if tag is None:
        tag = dataset.nodata
    if not tag:
        return None  # rasterising tools tag the 0 that they fill the background with
    if is_png_palette and tag != WHITE:
        return None  # GDAL reports a palette's one clear entry as nodata
    if kind_of(tag, how) in ("positive", "background"):
        return None
    return tag


def _no_data(dataset: Dataset, bands: Values, tag: float | None, how: Reading) -> Flags:
    if len(bands) in _BANDS_WITH_ALPHA:
        bands = bands[:-1]
    no_data = np.zeros(dataset.shape, dtype=bool)
    if tag is not None and len(bands) == 3 and is_colour(tag):
        no_data |= packed(bands) == tag
    elif tag is not None:
        no_data |= equal_to(bands, tag).all(axis=0)
    if bands.dtype.kind == "f" and not kind_of(math.nan, how):
        no_data |= np.isnan(bands[0])
    has_mask_band = dataset.mask_flag_enums[0] == [MaskFlags.per_dataset]
    if has_mask_band:
        no_data |= dataset.read_masks(1) == 0

    # A threshold must not swallow the values that are to be ignored.
    if how.mask_threshold is not None:
        for label in how.ignore:
            value = value_of(label)
            if value is not None:
                no_data |= pixels_with(packed(bands), value)
    return no_data


def _wants_colours(dataset: Dataset, how: Reading) -> bool:
    """Whether a palette is to be read by its colours, and not by its indices."""
    if names_a_colour(how):
        return True
    if is_min_is_white(dataset):
        return False
    return how.mask_threshold is not None or how.alpha == "paint"


def read_mask(path: Path, how: Reading) -> Mask:
    where = str(path)
    with open_raster(path) as dataset:
        _check_header(path, dataset, how)
        bands: Values = dataset.read()
        palette = palette_of(dataset)
        numbers = numbers_in_palette(dataset)
        if numbers is not None:
            bands = numbers.take(bands, mode="clip")
            palette = None
        is_png_palette = palette is not None and dataset.driver == "PNG"
        tag = _nodata_tag(dataset, is_png_palette, how)
        no_data = _no_data(dataset, bands, tag, how)
        check_kept_its_numbers(dataset, bands, how, where)
        check_clear_colour(dataset, bands, tag, how, where)
        wants_colours = _wants_colours(dataset, how)
        if palette is None and numbers is None:
            bands = in_eight_bits(dataset, bands, how)

    colours = {}
    if palette is not None and names_a_colour(how):
        check_void_is_named(bands[0][~no_data], palette, how, where)
    if palette is not None and wants_colours:
        pixels = palette.take(bands[0], axis=0, mode="clip")
        bands = np.moveaxis(pixels, -1, 0)
    elif palette is not None and is_png_palette:
        colours = used_colours(bands, palette)

    if len(bands) in _BANDS_WITH_ALPHA:
        bands, is_clear = without_alpha(bands, how, where)
        if is_clear is not None:
            no_data |= is_clear
    if how.mask_threshold is None:
        values = packed(bands)
    else:
        values = thresholded(bands, no_data, how.mask_threshold, how, where)
    values[no_data] = 0
    return Mask(values, no_data, tag, colours)
