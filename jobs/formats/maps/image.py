"""A PNG, TIFF or JPEG 2000 image as a map: one value a pixel, whatever channels or palette it has."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path

import numpy as np
from rasterio.enums import MaskFlags

from jobs.formats.maps.base import Flags, Map, Rows, Values, equal_to, strips
from jobs.formats.maps.gdal import Dataset, open_page, using_gdal
from jobs.formats.maps.layout import Layout
from jobs.formats.maps.meanings import Meanings
from jobs.formats.maps.palettes import used_colours
from jobs.formats.maps.shades import grey_shades, marks_either, palette_shades
from jobs.formats.maps.storage import lossy_compression
from jobs.formats.maps.wordings import ALPHA_AS_NODATA, ALPHA_AS_PAINT, EQUAL_CHANNELS, OPAQUE_ALPHA
from services.errors import InputError

TRUE_COLOUR = "is true colour, and is never turned into grey. Save the map's one channel as a grey image."


@contextmanager
def open_image(
    path: Path, stream: io.BufferedReader, where: str, driver: str, meanings: Meanings
) -> Iterator[Map]:
    with open_page(path, stream, where, driver) as (dataset, tags):
        with using_gdal(where):
            layout = Layout(dataset, where)
            if meanings.transparency == "paint":
                image: Map = OpacityMap(layout)
            else:
                image = ImageMap(layout, meanings)
        image.orientation = tags.orientation
        yield image


def _has_mask(dataset: Dataset, meanings: Meanings) -> bool:
    """A mask band, or a colour that is tagged as nodata, for which GDAL gives one. Black stays background."""
    flags = set(dataset.mask_flag_enums[0])
    if flags == {MaskFlags.per_dataset, MaskFlags.nodata}:
        is_black = not dataset.tags().get("NODATA_VALUES", "").strip("0. ")
        return not is_black and not meanings.ignore_nodata_tag
    return flags == {MaskFlags.per_dataset}


class ImageMap(Map):
    """The shade of each pixel."""

    def __init__(self, layout: Layout, meanings: Meanings) -> None:
        self._layout = layout
        self._meanings = meanings
        dataset = layout.dataset
        shown = layout.dtype if layout.palette is None else np.dtype(np.uint8)
        super().__init__(layout.where, dataset.height, dataset.width, shown, layout.block_rows)
        layout.check_blocks()
        if layout.is_inverted and shown.name not in ("uint8", "uint16"):
            raise InputError(
                f"{self.where}: is min-is-white {shown}, which has no white. Save it as min-is-black."
            )

        is_png = dataset.driver == "PNG"
        self._alpha_is_nodata = layout.has_alpha and meanings.transparency == "nodata"
        self._has_mask_band = not is_png and _has_mask(dataset, meanings)
        has_clear_entry = layout.palette is not None and not layout.palette[:, 3].all()
        self.has_colour_key = is_png and (layout.colour_key is not None or has_clear_entry)
        self.marks_either = layout.palette is not None and marks_either(layout.palette)
        self.lossy = lossy_compression(dataset)
        self.scaling = (dataset.scales[0], dataset.offsets[0])
        if not meanings.ignore_nodata_tag:
            self.nodata = dataset.nodata or None
        self.has_nodata = any([self.nodata, self.has_colour_key, self._has_mask_band, self._alpha_is_nodata])

        if layout.is_rgb:
            self.conversions.append(EQUAL_CHANNELS())
        if layout.has_alpha:
            self.conversions.append(ALPHA_AS_NODATA() if self._alpha_is_nodata else OPAQUE_ALPHA())

    def _decode(self, top: int, bottom: int) -> Rows:
        shades = self._shades
        bands = self._layout.bands(top, bottom)
        values = bands[0] if shades is None else shades[bands[0]]
        if self._layout.has_alpha:
            self._check_alpha(bands, top)
        missing = self._missing(bands, values, top) if self.has_nodata else None
        if self._layout.is_rgb:
            is_coloured = (bands[0] != bands[1]) | (bands[0] != bands[2])
            if missing is not None:
                is_coloured &= ~missing
            self._refuse_pixels(is_coloured, bands, top, TRUE_COLOUR)
        return Rows(values, missing)

    def _check_alpha(self, bands: Values, top: int) -> None:
        alpha = bands[-1]
        is_wrong = alpha != self._layout.opaque
        if self._alpha_is_nodata:
            is_wrong &= alpha != 0
        problem = f"is transparent, or partly so. {self._meanings.transparency_advice}"
        self._refuse_pixels(is_wrong, bands, top, problem)

    def _missing(self, bands: Values, values: Values, top: int) -> Flags:
        missing = np.zeros(values.shape, bool)
        if self.has_colour_key:
            missing |= self._keyed_out(bands, values, top)
        elif self.nodata is not None:
            missing |= equal_to(bands[:3] if self._layout.is_rgb else bands[:1], self.nodata).all(axis=0)
        if self._has_mask_band:
            missing |= self._layout.masked_out(top, top + len(values))
        if self._alpha_is_nodata:
            missing |= bands[-1] == 0
        return missing

    def _keyed_out(self, bands: Values, values: Values, top: int) -> Flags:
        """The nodata among the pixels that have a PNG's transparent colour."""
        if self._layout.palette is None:
            is_keyed: Flags = (bands == self._layout.colour_key).all(axis=0)
            is_black = ~bands.any(axis=0)
        else:
            is_keyed = self._layout.palette[:, 3].take(bands[0]) == 0
            is_black = values == 0

        if self._meanings.transparency == "refuse":
            problem = (
                f"is the colour that the file marks as transparent. {self._meanings.transparency_advice}"
            )
            self._refuse_pixels(is_keyed, bands, top, problem)
        if self._meanings.transparency == "key-is-nodata":
            is_keyed &= ~is_black
        return is_keyed

    def _refuse_pixels(self, is_wrong: Flags, bands: Values, top: int, problem: str) -> None:
        self.refuse_any(is_wrong, np.moveaxis(bands, 0, -1), top, problem)

    @cached_property
    def _shades(self) -> Values | None:
        """What a viewer shows for each stored value, unless that is the value itself."""
        layout = self._layout
        if layout.palette is None:
            return grey_shades(self, layout.bits, layout.is_inverted)

        used = self._used_entries(len(layout.palette))
        opacity = layout.palette[:, 3]
        is_wrong = used & (opacity != 255)
        if self._meanings.transparency != "refuse":
            is_wrong &= opacity != 0
        if is_wrong.any():
            raise InputError(
                f"{self.where}: palette entry {is_wrong.argmax()} is transparent. "
                f"{self._meanings.transparency_advice}"
            )

        shades = palette_shades(self, layout.palette, used, layout.bits, self._meanings)
        if shades is None:
            self.dtype = layout.dtype
            if layout.dataset.driver == "PNG":
                self.colours = used_colours(np.arange(len(layout.palette)), layout.palette)
        return shades

    def _used_entries(self, entries: int) -> Flags:
        used = np.zeros(entries, bool)
        for top, bottom in strips(0, self.height, self.width):
            indices = self._layout.bands(top, bottom)[0]
            self.refuse_any(indices >= entries, indices, top, "is not in the palette. Save it again.")
            used[indices] = True
        return used


class OpacityMap(Map):
    """The opacity of each pixel, as of strokes of any colour that were painted on a transparent layer."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        if not layout.has_alpha and layout.palette is None and layout.colour_key is None:
            raise InputError(f"{layout.where}: has no transparency, so no paint can lie in it.")
        dtype = layout.dtype if layout.has_alpha else np.dtype(np.uint8)
        super().__init__(layout.where, layout.dataset.height, layout.dataset.width, dtype, layout.block_rows)
        layout.check_blocks()
        self.conversions.append(ALPHA_AS_PAINT())

    def _decode(self, top: int, bottom: int) -> Rows:
        layout = self._layout
        bands = layout.bands(top, bottom)
        if layout.has_alpha:
            return Rows(bands[-1])
        if layout.palette is not None:
            return Rows(layout.palette[:, 3].take(bands[0], mode="clip"))
        is_opaque = (bands != layout.colour_key).any(axis=0)
        return Rows(is_opaque * np.uint8(255))
