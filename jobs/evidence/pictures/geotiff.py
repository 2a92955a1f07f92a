"""What a GeoTIFF shows.

A GIS draws an overview in place of the pixels when zoomed out, hides what a mask band covers, and stretches
values by the statistics that it finds in the file. No job writes any of these, so all count as content.
"""

import io
from typing import Any

from PIL.TiffImagePlugin import ImageFileDirectory_v2

from jobs.evidence.pictures.opening import MAX_PIXELS, OddPictureError

_BIG_MAGICS = (b"II+\0", b"MM\0+")
MAGICS = (b"II*\0", b"MM\0*", *_BIG_MAGICS)

# Tags that may differ between encoders. What they decide is compared as GDAL reads it.
_SIZE_AND_TYPE = {256, 257, 258, 277, 339}
_COMPRESSION_AND_BLOCKS = {259, 273, 278, 279, 284, 317, 322, 323, 324, 325}
_PLACE = {33550, 33922, 34264, 34735, 34736, 34737}
_SOFTWARE_AND_DATE = {305, 306}
_X_RESOLUTION, _Y_RESOLUTION, _RESOLUTION_UNIT = 282, 283, 296
_ENCODERS_OWN = {*_SIZE_AND_TYPE, *_COMPRESSION_AND_BLOCKS, *_PLACE, *_SOFTWARE_AND_DATE, _RESOLUTION_UNIT}
_DEFAULTS = {254: 0, 266: 1, 274: 1}  # the kind of subfile, the order of bits, and the orientation


def content(data: bytes) -> tuple[object, bytes]:
    """A description of the raster and its place, and its pixels."""
    import rasterio  # GDAL takes a third of a second to load

    tags = _other_tags(data)
    with rasterio.MemoryFile(data) as file, file.open(driver="GTiff") as raster:
        if raster.width * raster.height * raster.count > 4 * MAX_PIXELS:
            raise OddPictureError("too large")
        crs = raster.crs and (raster.crs.to_authority() or raster.crs.to_proj4())
        description = {
            "size": raster.shape,
            "types": raster.dtypes,
            "nodata": raster.nodatavals,
            "masks": raster.mask_flag_enums,
            "colours": raster.colorinterp,
            "scaling": (raster.scales, raster.offsets),
            "place": (crs, tuple(raster.transform)),
            "tags": tags,
        }
        return description, raster.read().tobytes()


def _other_tags(data: bytes) -> list[tuple[int, Any]]:
    """Every tag that is not an encoder's own choice, such as a colour table or GDAL's metadata."""
    header_bytes = 16 if data.startswith(_BIG_MAGICS) else 8
    directory = ImageFileDirectory_v2(data[:header_bytes])
    stream = io.BytesIO(data)
    stream.seek(directory.next)
    directory.load(stream)
    if directory.next:
        raise OddPictureError("a second image: an overview, a mask band or another page")

    tags = dict(directory)
    if tags.pop(_X_RESOLUTION, None) != tags.pop(_Y_RESOLUTION, None):
        raise OddPictureError("a viewer would stretch it")
    others = []
    for tag, value in sorted(tags.items()):
        if tag not in _ENCODERS_OWN and _DEFAULTS.get(tag) != value:
            others.append((tag, value))
    return others
