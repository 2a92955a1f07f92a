"""Finds the ways of storing a raster after which its stored numbers are not the classes that were saved.

Every reader of masks, labels and maps of classes asks these same questions.
"""

from typing import Any

import numpy as np

from jobs.formats.maps.base import Values
from services.errors import InputError

Dataset = Any  # rasterio ships no types

HIGHEST_CLASS_NUMBER = 16  # JPEG's own error is about as large
_WHITE = 255


def lossy_compression(dataset: Dataset) -> str | None:
    """Its name, if it can turn one whole number into another."""
    structure = dataset.tags(ns="IMAGE_STRUCTURE")
    if dataset.driver == "JPEG" or "JPEG" in structure.get("COMPRESSION", ""):
        return "JPEG"
    if structure.get("COMPRESSION_REVERSIBILITY") == "LOSSY":
        return str(structure.get("COMPRESSION", "JPEG 2000"))
    if float(structure.get("MAX_Z_ERROR", 0)) >= 1:
        return "LERC"
    return None


def lost_classes(compression: str) -> str:
    """What a refusal says after the file's name."""
    return (
        f"was saved as lossy {compression}, which does not keep class numbers apart. "
        "Export the original again as PNG, or as a TIFF with DEFLATE or LZW."
    )


def check_kept_class_numbers(compression: str | None, highest: float, where: str) -> None:
    """For a raster that may also be black and white, which a threshold can restore."""
    if compression and 0 < highest <= HIGHEST_CLASS_NUMBER:
        raise InputError(f"{where}: its values reach only {highest:g}, and it {lost_classes(compression)}")


def is_min_is_white(dataset: Dataset) -> bool:
    return bool(dataset.tags(ns="IMAGE_STRUCTURE").get("MINISWHITE") == "YES")


def may_store_the_opposite(dataset: Dataset) -> bool:
    """tifffile and ImageJ store an array as it is. Picture editors store the opposite of what they show."""
    if not is_min_is_white(dataset):
        return False
    tags = dataset.tags()
    is_from_tifffile = tags.get("TIFFTAG_SOFTWARE", "").startswith("tifffile")
    is_from_imagej = tags.get("TIFFTAG_IMAGEDESCRIPTION", "").startswith("ImageJ")
    return not is_from_tifffile and not is_from_imagej


def numbers_in_palette(dataset: Dataset) -> Values | None:
    """The class number of each index, for a grey PNG of classes that a program has shrunk to a palette.

    Such a palette has greys too dark to tell apart, and perhaps white, in any order. None for any other.
    """
    if dataset.driver != "PNG" or dataset.colorinterp[0].name != "palette":
        return None
    shades = []
    for red, green, blue, alpha in dataset.colormap(1).values():
        if not red == green == blue or alpha != _WHITE:
            return None
        shades.append(red)
    dark = set(shades) - {_WHITE}
    is_white_on_dark = _WHITE in shades and len(dark) == 1
    if is_white_on_dark or not 0 < max(dark, default=0) <= HIGHEST_CLASS_NUMBER:
        return None
    return np.array(shades, np.uint8)
