"""What a GeoTIFF shows.

A GIS draws an overview in place of the pixels when zoomed out, hides what a mask band covers, and stretches
values by the statistics that it finds in the file. So all of these count as content. Only a
map has overviews, and pyramids.py compares those.
"""

import io
import re
from typing import Any, BinaryIO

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
_RESOLUTION = {_X_RESOLUTION, _Y_RESOLUTION, _RESOLUTION_UNIT}
_ENCODERS_OWN = {*_SIZE_AND_TYPE, *_COMPRESSION_AND_BLOCKS, *_PLACE, *_SOFTWARE_AND_DATE, *_RESOLUTION}
_DEFAULTS = {254: 0, 266: 1, 274: 1}  # the kind of subfile, the order of bits, and the orientation

# Some versions of GDAL note how they laid a file out. That changes nothing that is shown.
_GDAL_METADATA = 42112
_REMARKS_ON_LAYOUT = re.compile(
    r"<GDALMetadata>\s*"
    r'(<Item name="(OVERVIEW_RESAMPLING|INTERLEAVE|LAYOUT)" domain="IMAGE_STRUCTURE">\w{1,16}</Item>\s*)*'
    r"</GDALMetadata>\s*"
)

_DATUM_SHIFT = re.compile(r"TOWGS84\[[^]]*[1-9][^]]*]")

MAX_IMAGES = 32  # in one file, whose list of them could be a loop

Tags = list[tuple[int, Any]]


def content(data: bytes) -> tuple[object, bytes]:
    """A description of the raster and its place, and its pixels."""
    import rasterio  # GDAL takes a third of a second to load

    tags, *other_images = tags_of_each_image(io.BytesIO(data))
    if other_images:
        raise OddPictureError("a second image: an overview, a mask band or another page")
    with rasterio.MemoryFile(data) as file, file.open(driver="GTiff") as raster:
        if raster.width * raster.height * raster.count > 4 * MAX_PIXELS:
            raise OddPictureError("too large")
        return describe(raster, tags), raster.read().tobytes()


def describe(raster: Any, tags: Tags) -> dict[str, object]:
    # A CRS keeps its code when a shift of its datum is added to it.
    shift = raster.crs and _DATUM_SHIFT.findall(raster.crs.to_wkt())
    crs = raster.crs and (raster.crs.to_authority() or raster.crs.to_proj4())
    control_points, _ = raster.gcps
    return {
        "size": raster.shape,
        "types": raster.dtypes,
        "bits": raster.tags(1, "IMAGE_STRUCTURE").get("NBITS"),
        "nodata": raster.nodatavals,
        "masks": raster.mask_flag_enums,
        "colours": raster.colorinterp,
        "scaling": (raster.scales, raster.offsets),
        "place": (crs, shift, tuple(raster.transform), len(control_points)),
        "tags": tags,
    }


def tags_of_each_image(stream: BinaryIO) -> list[Tags]:
    header = stream.read(16)
    is_big = header.startswith(_BIG_MAGICS)
    byte_order = header[:2]
    # Pillow knows a BigTIFF only by its little-endian magic.
    known_header = _BIG_MAGICS[0] + header[4:] if is_big else header[:8]
    directory = ImageFileDirectory_v2(known_header, prefix=byte_order)
    images: list[Tags] = []
    while directory.next:
        if len(images) == MAX_IMAGES:
            raise OddPictureError("too many images")
        stream.seek(directory.next)
        entries = int.from_bytes(stream.read(8 if is_big else 2), "little" if byte_order == b"II" else "big")
        stream.seek(directory.next)
        directory.load(stream)
        # Of a repeated tag, Pillow keeps the last and libtiff the first. And each skips other types.
        if len(directory) != entries:
            raise OddPictureError("a tag is repeated or unreadable")
        images.append(_other_tags(directory))
    return images


def _other_tags(directory: ImageFileDirectory_v2) -> Tags:
    """Every tag that is not an encoder's own choice, such as a colour table or GDAL's metadata."""
    if directory.get(_X_RESOLUTION) != directory.get(_Y_RESOLUTION):
        raise OddPictureError("a viewer would stretch it")
    others = []
    for tag in sorted(set(directory) - _ENCODERS_OWN):
        value = directory[tag]
        is_remark = tag == _GDAL_METADATA and _REMARKS_ON_LAYOUT.fullmatch(str(value))
        if not is_remark and _DEFAULTS.get(tag) != value:
            others.append((tag, value))
    return others
