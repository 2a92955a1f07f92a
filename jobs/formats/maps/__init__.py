"""Single-channel maps in PNG, TIFF and NPY, read a strip at a time as a viewer would show them."""

from jobs.formats.maps.base import INVERTED, Map, Values, strips
from jobs.formats.maps.reading import open_map

__all__ = ["INVERTED", "Map", "Values", "open_map", "strips"]
