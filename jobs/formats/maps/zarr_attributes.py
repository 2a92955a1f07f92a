"""What xarray and GDAL say of a Zarr array's values: their scale and offset, and which of them is nodata."""

import base64
import struct

from pydantic import BaseModel, Field

from jobs.formats.documents import validate
from jobs.formats.maps.zarr_files import ATTRIBUTES_FILE, ZarrArray, ZarrFiles
from services.errors import InputError


class Attributes(BaseModel, frozen=True):
    scale_factor: float = 1
    add_offset: float = 0
    fill: float | str | None = Field(None, alias="_FillValue")
    missing_value: float | str | list[float] | None = None
    nodata: float | str | None = None
    dimensions: list[str] | None = Field(None, alias="_ARRAY_DIMENSIONS")


def read_attributes(files: ZarrFiles, array: ZarrArray, where: str) -> Attributes:
    found = array.metadata.get("attributes") or files.document(array.prefix + ATTRIBUTES_FILE, where)
    return validate(found, Attributes, f"{where}, attributes")


def nodata_of(attributes: Attributes, array: ZarrArray, where: str) -> float | None:
    """In format 2, both keep it as the array's fill value. For other writers that is only a blank chunk's."""
    stated = [attributes.fill, attributes.missing_value, attributes.nodata]
    fill = next((value for value in stated if value is not None), None)
    if isinstance(fill, list):
        if len(fill) != 1:
            raise InputError(f"{where}: its missing_value lists {len(fill)} values. Save it with one.")
        (fill,) = fill
    if fill is None and array.zarr_format == 2 and attributes.dimensions is not None:
        fill = array.metadata.get("fill_value")
    if fill is None:
        return None
    try:
        if isinstance(fill, str) and fill.endswith(
            "="
        ):  # xarray writes a float's bytes, since JSON lacks NaN
            (fill,) = struct.unpack("<d", base64.b64decode(fill))
        return float(fill)
    except (ValueError, TypeError, struct.error):
        raise InputError(
            f"{where}: its nodata value, {fill!r:.40}, is not a number. Save it again."
        ) from None
