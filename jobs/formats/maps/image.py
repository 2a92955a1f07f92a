"""PNG and TIFF, through those two GDAL drivers and no other."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import rasterio
from rasterio._err import CPLE_BaseError  # some of GDAL's errors reach us unwrapped
from rasterio.env import get_gdal_config, set_gdal_config
from rasterio.errors import NotGeoreferencedWarning, RasterioError
from rasterio.windows import Window

from jobs.formats.maps.base import INVERTED, Map, Values, strips
from jobs.formats.maps.tags import UPRIGHT, png_tags, tiff_tags
from services.errors import InputError

MAX_BLOCK_ROW_BYTES = 2**31
CHANNELS = {"gray", "undefined", "palette", "red", "green", "blue", "alpha"}
BLACK_AND_WHITE = {0: (0, 0, 0, 255), 1: (255, 255, 255, 255)}
FLATTEN = "Flatten the image onto its background, and save it without transparency."
GDAL_SETTINGS = {
    "GDAL_DISABLE_READDIR_ON_OPEN": "EMPTY_DIR",  # with the next two: no sidecar is ever opened
    "GDAL_PAM_ENABLED": "NO",
    "GDAL_GEOREF_SOURCES": "NONE",
    "GDAL_PNG_WHOLE_IMAGE_OPTIM": "NO",  # that path does not notice a file that was cut short
    "GDAL_ERROR_ON_LIBJPEG_WARNING": "YES",
    "GDAL_CACHEMAX": 16 << 20,  # each block is read once, and the default is a twentieth of the memory
}


@contextmanager
def _gdal(where: str) -> Iterator[None]:
    cache_bytes = get_gdal_config("GDAL_CACHEMAX")
    try:
        with (
            rasterio.Env(**GDAL_SETTINGS),
            warnings.catch_warnings(action="ignore", category=NotGeoreferencedWarning),
        ):
            yield
    except (RasterioError, CPLE_BaseError, UnicodeError) as error:
        raise InputError(
            f"{where}: cannot be decoded. It is damaged, cut short, or compressed in an unknown way. "
            "Copy or save it again."
        ) from error
    finally:
        # The cache is the whole process's, and rasterio does not put its size back once a file was opened.
        set_gdal_config("GDAL_CACHEMAX", cache_bytes)


@contextmanager
def open_image(
    path: Path, stream: io.BufferedReader, where: str, *, is_png: bool, categorical: bool
) -> Iterator[Map]:
    with _gdal(where):
        dataset = rasterio.open(path.resolve(), driver="PNG" if is_png else "GTiff")
    with dataset:
        with _gdal(where):
            if is_png:
                tags = png_tags(stream)
            else:
                description = dataset.tags().get("TIFFTAG_IMAGEDESCRIPTION", "")
                tags = tiff_tags(stream, description, dataset.height * dataset.width * dataset.count)
            if (pages := max(len(dataset.subdatasets), tags.pages)) > 1:
                raise InputError(f"{where}: is a stack of {pages:,} pages. Save the one page to be scored.")
            if tags.orientation > UPRIGHT:
                raise InputError(
                    f"{where}: has the orientation tag {tags.orientation}, so that some viewers turn or "
                    "mirror it and others do not. Save it upright, without the tag."
                )
            image = ImageMap(dataset, where, categorical)
        yield image


class ImageMap(Map):
    def __init__(self, dataset: Any, where: str, categorical: bool) -> None:
        self._dataset, self._categorical = dataset, categorical
        channels = [each.name for each in dataset.colorinterp]
        if len(channels) > 4 or channels[1:] == ["undefined"] or not CHANNELS.issuperset(channels):
            raise InputError(f"{where}: has {len(channels)} channels, not grey or RGB. Save one as grey.")
        # GDAL's complex integers have no NumPy type. Any complex type is refused alike.
        stored = np.dtype("complex64" if "complex" in dataset.dtypes[0] else dataset.dtypes[0])
        self._bits = int(dataset.tags(1, "IMAGE_STRUCTURE").get("NBITS", 8 * stored.itemsize))
        self._white = 1 if stored.kind == "f" else 2 ** (self._bits - (stored.kind == "i")) - 1
        self._is_inverted = dataset.tags(ns="IMAGE_STRUCTURE").get("MINISWHITE") == "YES"
        # GDAL makes up a palette for min-is-white and for 1-bit TIFFs.
        self._has_palette = channels[0] == "palette" and not (
            self._is_inverted or (self._bits == 1 and dataset.colormap(1) == BLACK_AND_WHITE)
        )
        self._has_alpha = len(channels) in (2, 4)
        # In a PNG this is a colour that viewers leave transparent. A TIFF's is for GIS tools alone.
        is_keyed = dataset.driver == "PNG" and not self._has_palette and dataset.nodata is not None
        self._transparent = np.array(dataset.nodatavals, stored) if is_keyed else None

        block_rows, block_columns = dataset.block_shapes[0]
        shown = np.dtype(np.uint8) if self._has_palette else stored
        super().__init__(where, dataset.height, dataset.width, shown, block_rows)
        if (
            block_rows * max(block_columns, self.width) * len(channels) * stored.itemsize
            > MAX_BLOCK_ROW_BYTES
        ):
            raise InputError(
                f"{where}: one row of its strips or tiles is over the limit of "
                f"{MAX_BLOCK_ROW_BYTES >> 30} GiB. Save it with smaller ones."
            )
        if self._is_inverted and shown.name not in ("uint8", "uint16"):
            raise InputError(
                f"{where}: is min-is-white {shown}, which has no white. Save it as min-is-black."
            )
        if len(channels) > 2:
            self.conversions.append("three equal channels read as one")
        if self._has_alpha:
            self.conversions.append("opaque alpha dropped")

    def _decode(self, top: int, bottom: int) -> Values:
        values = self._one_channel(top, bottom)
        return values if self._shades is None else self._shades[values]

    def _one_channel(self, top: int, bottom: int) -> Values:
        with _gdal(self.where):
            bands: Values = self._dataset.read(window=Window(0, top, self.width, bottom - top))
        pixels = np.moveaxis(bands, 0, -1)
        if self._has_alpha:
            self.refuse_any(bands[-1] != self._white, pixels, top, f"is transparent, or partly so. {FLATTEN}")
        if self._transparent is not None:
            is_keyed = (bands == self._transparent[:, None, None]).all(axis=0)
            self.refuse_any(
                is_keyed,
                pixels.squeeze(-1) if len(bands) == 1 else pixels,
                top,
                f"is the colour that the file marks as transparent. {FLATTEN}",
            )
        if len(bands) > 2:
            self.refuse_any(
                (bands[0] != bands[1]) | (bands[0] != bands[2]),
                pixels,
                top,
                "is true colour, and is never turned into grey. Save the map's one channel as a grey image.",
            )
        first: Values = bands[0]
        return first

    @cached_property
    def _shades(self) -> Values | None:
        """What a viewer shows for each stored value, unless that is the value itself."""
        if self._has_palette:
            return self._palette_shades()
        is_packed = self._bits < 8 * self.dtype.itemsize
        if self.dtype.name not in ("uint8", "uint16") or not (is_packed or self._is_inverted):
            return None
        full = np.iinfo(self.dtype).max
        shades: Values = np.rint(np.arange(self._white + 1) * full / self._white).astype(self.dtype)
        if is_packed:
            self.conversions.append(f"{self._bits}-bit grey stretched to 0..{full}")
        if self._is_inverted:
            self.conversions.append(INVERTED)
        return shades[::-1] if self._is_inverted else shades

    def _palette_shades(self) -> Values | None:
        with _gdal(self.where):
            palette = np.array(list(self._dataset.colormap(1).values()), np.uint8)
        used = np.zeros(len(palette), dtype=bool)
        for top, bottom in strips(0, self.height, self.width):
            indices = self._one_channel(top, bottom)
            self.refuse_any(indices >= len(palette), indices, top, "is not in the palette. Save it again.")
            used[indices] = True
        red, green, blue, alpha = palette.T
        if len(transparent := np.flatnonzero(used & (alpha != 255))):
            raise InputError(f"{self.where}: palette entry {transparent[0]} is transparent. {FLATTEN}")
        coloured = np.flatnonzero(used & ((red != green) | (red != blue)))
        if not len(coloured):
            if self._bits > 8 and not self._categorical:  # GDAL gives a palette's shades in 8 bits
                raise InputError(
                    f"{self.where}: its palette would cut {self._bits}-bit scores to 8 bits. "
                    "Save it with no palette."
                )
            self.conversions.append("grey palette read as its shades")
            shades: Values = red
            return shades
        if not self._categorical:
            raise InputError(
                f"{self.where}: palette entry {coloured[0]} is the colour "
                f"{tuple(palette[coloured[0], :3].tolist())}, and a colour palette holds no scores. "
                "Save the scores as a grey image."
            )
        self.dtype = np.dtype(self._dataset.dtypes[0])
        self.conversions.append("colour palette read as its indices")
        return None
