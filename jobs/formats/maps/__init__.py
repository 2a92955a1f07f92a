"""Single-channel maps in PNG, TIFF, JPEG 2000, NPY and Zarr, read a strip at a time as a viewer shows them.

    with open_map(path, "labels", transparency="key-is-nodata") as labels:
        for top, bottom in strips(0, labels.height, labels.width):
            values = labels.read(top, bottom)
            has_no_data = labels.missing(top, bottom)

`read` gives a value for every pixel. `missing` says which of them the file itself marks as holding no data.
"""

from jobs.formats.maps.base import Map, Rows, Values, equal_to, strips
from jobs.formats.maps.meanings import Orientation, Transparency
from jobs.formats.maps.reading import is_zarr, open_map
from jobs.formats.maps.tags import UPRIGHT
from jobs.formats.maps.wordings import INVERTED

__all__ = [
    "INVERTED",
    "UPRIGHT",
    "Map",
    "Orientation",
    "Rows",
    "Transparency",
    "Values",
    "equal_to",
    "is_zarr",
    "open_map",
    "strips",
]
