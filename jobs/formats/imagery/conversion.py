"""Converts a raster's bands to 8-bit RGB, by rules that are recorded. What has no rule is refused."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from rasterio.windows import Window

from jobs.formats.crops import Pixels
from jobs.formats.imagery import gaps
from jobs.formats.imagery.keeping import Keep, Keeping
from jobs.formats.imagery.rasters import Dataset, is_luma_and_chroma, palette_of
from jobs.formats.regions import Flags
from jobs.notes.numbers import counted
from services.errors import InputError

NoData = Literal["ignore", "keep"]

_COLOURS = ["red", "green", "blue"]
_FIRST_THREE = [1, 2, 3]
_NAME_THE_BANDS = "Name the red, green and blue bands, as in --bands 1,2,3, or keep them with --bands all."


@dataclass(frozen=True)
class PixelRules:
    bands: tuple[int, ...] | None = None
    value_range: tuple[float, ...] | None = None  # the values that become 0 and 255
    nodata: NoData = "ignore"
    keep: Keep | None = None  # these bands are not converted at all


def _scaled(values: NDArray[Any], low: float, high: float) -> NDArray[np.float64]:
    numbers = np.nan_to_num(values.astype(float))
    shares = (numbers.clip(low, high) - low) / (high - low)
    return np.asarray(np.rint(shares * 255))


class Conversion:
    """How one raster is read. `rules` has a sentence for each thing that is done to its pixels."""

    def __init__(self, dataset: Dataset, asked: PixelRules) -> None:
        self._dataset = dataset
        self._asked = asked
        self._alpha: int | None = None
        self._has_spare_alpha = False  # a band that is marked as alpha, and that --bands left out
        self._palette: Pixels | None = None
        self.rules: list[str] = []

        kinds = [each.name for each in dataset.colorinterp]
        if is_luma_and_chroma(dataset):
            raise InputError("is JPEG 2000 in YCC, which cannot be read as colours. Save it as RGB.")
        if kinds == ["palette"]:
            self._palette = palette_of(dataset)
            self._bands = [1]
            self.rules.append("The palette was expanded to RGB.")
        elif asked.bands:
            self._bands = self._named_bands(list(asked.bands), kinds)
        else:
            self._bands = self._evident_bands(kinds)
        self._check_depth()

    def _named_bands(self, bands: list[int], kinds: list[str]) -> list[int]:
        count = len(kinds)
        if max(bands) > count:
            raise InputError(f"has {counted(count, 'band')}, and --bands asks for band {max(bands)}.")
        self._has_spare_alpha = gaps.ends_in_alpha(self._dataset) and count not in bands
        if bands != _FIRST_THREE or count != 3:
            self.rules.append(f"Bands {', '.join(map(str, bands))} of {count} were read as RGB.")
        return bands

    def _evident_bands(self, kinds: list[str]) -> list[int]:
        if len(kinds) < 3:
            raise InputError(
                "is grey. To use its one band as red, green and blue, give --bands 1,1,1. "
                "To keep its bands as they are, give --bands all."
            )
        colours = kinds[:3]
        others = kinds[3:]
        if others == ["alpha"]:
            self._alpha = 4
            self.rules.append("The alpha band was dropped.")
        elif others:
            raise InputError(f"has {len(kinds)} bands, and the fourth is no alpha band. {_NAME_THE_BANDS}")
        if set(colours) == set(_COLOURS) and colours != _COLOURS:
            self.rules.append("The bands were put in the order red, green, blue.")
            return [colours.index(colour) + 1 for colour in _COLOURS]
        return _FIRST_THREE

    def _check_depth(self) -> None:
        stored = self._dataset.dtypes[0]
        if "complex" in stored:
            raise InputError("holds complex numbers, not colours.")
        if self._palette is not None:
            return
        if self._asked.value_range:
            low, high = self._asked.value_range
            self.rules.append(f"Values from {low:g} to {high:g} were scaled to 0..255, and others clipped.")
            return
        structure = self._dataset.tags(1, "IMAGE_STRUCTURE")
        bits = int(structure.get("NBITS", 8 * np.dtype(stored).itemsize))
        if stored != "uint8" or bits != 8:
            raise InputError(
                f"is {bits}-bit ({stored}), not 8-bit. Give the values that become 0 and 255, "
                "as in the model's training: for example, --range 0,4095. "
                "To keep the values as they are, give --bands all."
            )

    def read(self, window: Window) -> tuple[Pixels, Flags]:
        """The pixels, and which of them hold no data."""
        bands = self._dataset.read(self._bands, window=window)
        if self._palette is not None:
            return self._expand(bands[0], self._palette, window)
        values = np.moveaxis(bands, 0, -1)
        no_data = ~np.isfinite(values).all(axis=-1)
        if self._asked.nodata == "ignore":
            no_data |= self._clear(window)
            no_data |= self._masked(bands, window)
            if self._has_spare_alpha:
                no_data |= gaps.clear_beside(self._dataset, bands, window)
        if self._asked.value_range:
            values = _scaled(values, *self._asked.value_range)
        return values.astype(np.uint8), no_data

    def _expand(self, indices: NDArray[Any], palette: Pixels, window: Window) -> tuple[Pixels, Flags]:
        entries = palette.take(indices, axis=0, mode="clip")
        is_clear = (entries[..., 3] == 0) | self._masked(indices[np.newaxis], window)
        return entries[..., :3], is_clear & (self._asked.nodata == "ignore")

    def _clear(self, window: Window) -> Flags | bool:
        if not self._alpha:
            return False
        alpha = self._dataset.read(self._alpha, window=window)
        opaque = 1
        if alpha.dtype.kind in "ui":
            opaque = np.iinfo(alpha.dtype).max
        is_clear: Flags = alpha == 0
        if (alpha[~is_clear] != opaque).any():  # GDAL calls any fourth band of bytes alpha
            raise InputError(
                "its fourth band is marked as alpha but has values between clear and opaque, "
                f"as near infrared has. {_NAME_THE_BANDS}"
            )
        return is_clear

    def _masked(self, bands: NDArray[Any], window: Window) -> Flags:
        # One band at 0, or at its type's top, is only a deep shadow or a pure colour.
        is_negative = (self._dataset.nodata or 0) < 0
        return gaps.masked(self._dataset, self._bands, bands, window, tag_is_measurable=not is_negative)


Reader = Conversion | Keeping


def reader_of(dataset: Dataset, asked: PixelRules) -> Reader:
    if asked.keep:
        return Keeping(dataset, asked.keep, obey_nodata=asked.nodata == "ignore")
    return Conversion(dataset, asked)
