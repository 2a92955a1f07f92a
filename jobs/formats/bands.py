"""Crops that keep a raster's own bands, in its own type and units, such as Sentinel-2's thirteen.

Such a crop is a lossless TIFF whose mask band marks the pixels that hold no data. Once it is decoded, an
array's type tells the two kinds of crop apart:

| Type    | Holds                                                                 |
|---------|-----------------------------------------------------------------------|
| uint8   | red, green and blue, which a model takes divided by 255               |
| float32 | kept bands in the raster's units, and NaN wherever there is no data   |
"""

import warnings
from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from jobs.formats.crops import Size, decode_image
from jobs.formats.documents import Document
from jobs.formats.regions import Flags
from jobs.notes.numbers import counted
from services.errors import InputError

MAX_BANDS = 1024  # a hyperspectral sensor has a few hundred

Imagery = NDArray[np.uint8] | NDArray[np.float32]  # rows, columns and bands
BandNumber = Annotated[int, Field(ge=1, le=65_535)]
BandType = Literal["uint8", "int8", "uint16", "int16", "uint32", "int32", "float32", "float64"]


class KeptBands(Document, frozen=True):
    """Which of the source rasters' bands a snapshot holds. Bands are numbered from 1, as in the sources."""

    kept: tuple[BandNumber, ...] = Field(min_length=1, max_length=MAX_BANDS)  # in the crops' order
    of: BandNumber  # how many a source has
    type: BandType
    shown: tuple[BandNumber, BandNumber, BandNumber]  # as red, green and blue

    @model_validator(mode="after")
    def _check_numbers(self) -> Self:
        if max(self.kept) > self.of:
            raise ValueError(f"kept has band {max(self.kept)}, of only {self.of}")
        for band in self.shown:
            if band not in self.kept:
                raise ValueError(f"shown has band {band}, which kept lacks")
        return self

    @property
    def count(self) -> int:
        return len(self.kept)

    @property
    def summary(self) -> str:
        """Such as `bands 2, 3, 4, 8 of 13, as int16`."""
        if self.kept == tuple(range(1, self.of + 1)):
            return f"all {self.of} band(s), as {self.type}"
        numbers = ", ".join(map(str, self.kept))
        return f"band(s) {numbers} of {self.of}, as {self.type}"


def band_count(bands: KeptBands | None) -> int | None:
    return bands.count if bands else None


def decode_crop(data: bytes, where: str, size: Size, kept_bands: int | None) -> Imagery:
    """`kept_bands` is how many it must have, or None for 8-bit RGB."""
    if kept_bands is None:
        return decode_image(data, where, size)

    import rasterio  # GDAL takes a third of a second to load

    try:
        with (
            warnings.catch_warnings(action="ignore", category=rasterio.errors.NotGeoreferencedWarning),
            rasterio.MemoryFile(data) as file,
            file.open(driver="GTiff") as raster,
        ):
            _check_header(raster, where, size, kept_bands)
            values = np.moveaxis(raster.read(), 0, -1)
            no_data = raster.read_masks(1) == 0
    except (rasterio.errors.RasterioError, ValueError, TypeError):  # the last is for an empty file
        raise InputError(f"{where}: is not a TIFF, or is truncated or damaged. Restore the file.") from None
    return with_gaps(values, no_data)


def _check_header(raster: Any, where: str, size: Size, kept_bands: int) -> None:
    width, height = size
    if (raster.width, raster.height) != size:
        raise InputError(f"{where}: is {raster.width}×{raster.height} pixels, not {width}×{height}.")
    if raster.count != kept_bands:
        raise InputError(f"{where}: has {counted(raster.count, 'band')}, not {kept_bands}.")
    if "complex" in raster.dtypes[0]:
        raise InputError(f"{where}: holds complex numbers.")


def with_gaps(values: NDArray[Any], no_data: Flags) -> NDArray[np.float32]:
    """Kept bands as a model's input begins: float32, with NaN in every band of a pixel without data."""
    with np.errstate(over="ignore"):  # the lowest float64 is a common mark for no data
        floats = values.astype(np.float32, order="C")
    floats[no_data] = np.nan
    return floats
