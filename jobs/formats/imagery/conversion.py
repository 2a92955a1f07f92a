"""From a raster's bands to 8-bit RGB, by rules that are recorded. What has no rule is refused by name."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from rasterio.enums import MaskFlags
from rasterio.windows import Window

from jobs.formats.crops import Pixels
from jobs.formats.imagery.rasters import Dataset
from jobs.formats.regions import Flags
from services.errors import InputError

NoData = Literal["ignore", "keep"]

_COLOURS = ("red", "green", "blue")
_NAME_THE_BANDS = "Name the red, green and blue bands, as in --bands 1,2,3."


@dataclass(frozen=True)
class PixelRules:
    bands: tuple[int, ...] | None = None
    value_range: tuple[float, ...] | None = None  # the values that become 0 and 255
    nodata: NoData = "ignore"


class Conversion:
    """How one raster is read. `rules` has a sentence for each thing that is done to its pixels."""

    def __init__(self, dataset: Dataset, asked: PixelRules) -> None:
        self._dataset, self._asked = dataset, asked
        self.rules: list[str] = []
        self._alpha: int | None = None
        self._palette: Pixels | None = None
        self._bands = self._choose_bands([each.name for each in dataset.colorinterp])
        self._check_depth()

    def _choose_bands(self, kinds: list[str]) -> list[int]:
        if kinds == ["palette"]:
            self._palette = np.array(list(self._dataset.colormap(1).values()), np.uint8)
            self.rules.append("The palette was expanded to RGB.")
            return [1]
        if bands := self._asked.bands:
            if max(bands) > len(kinds):
                raise InputError(f"has {len(kinds)} band(s), and --bands asks for band {max(bands)}.")
            if (bands, len(kinds)) != ((1, 2, 3), 3):
                self.rules.append(f"Bands {', '.join(map(str, bands))} of {len(kinds)} were read as RGB.")
            return list(bands)
        if len(kinds) < 3:
            raise InputError("is grey. To use its one band as red, green and blue, give --bands 1,1,1.")
        if kinds[3:] == ["alpha"]:
            self._alpha = 4
            self.rules.append("The alpha band was dropped.")
        elif len(kinds) > 3:
            raise InputError(f"has {len(kinds)} bands, and the fourth is no alpha band. {_NAME_THE_BANDS}")
        if set(kinds[:3]) == set(_COLOURS) and tuple(kinds[:3]) != _COLOURS:
            self.rules.append("The bands were put in the order red, green, blue.")
            return [kinds.index(colour) + 1 for colour in _COLOURS]
        return [1, 2, 3]

    def _check_depth(self) -> None:
        stored = self._dataset.dtypes[0]
        bits = self._dataset.tags(1, "IMAGE_STRUCTURE").get("NBITS")
        if "complex" in stored:
            raise InputError("holds complex numbers, not colours.")
        if self._palette is not None:
            return
        if self._asked.value_range:
            low, high = self._asked.value_range
            self.rules.append(f"Values from {low:g} to {high:g} were scaled to 0..255, and others clipped.")
        elif stored != "uint8" or bits not in (None, "8"):
            raise InputError(
                f"is {bits or 8 * np.dtype(stored).itemsize}-bit ({stored}), not 8-bit. Give the values that "
                "become 0 and 255, as in the model's training: for example, --range 0,4095."
            )

    def read(self, window: Window) -> tuple[Pixels, Flags]:
        """The pixels, and which of them hold no data."""
        values = np.moveaxis(self._dataset.read(self._bands, window=window), 0, -1)
        if self._palette is not None:
            values = self._palette.take(values[..., 0], axis=0, mode="clip")
            return values[..., :3], (values[..., 3] == 0) & (self._asked.nodata == "ignore")
        empty = self._empty(window) | ~np.isfinite(values).all(axis=-1)
        if self._asked.value_range:
            low, high = self._asked.value_range
            values = np.rint((np.nan_to_num(values.astype(float)).clip(low, high) - low) / (high - low) * 255)
        return values.astype(np.uint8), empty

    def _empty(self, window: Window) -> Flags:
        empty = np.zeros((window.height, window.width), dtype=bool)
        if self._asked.nodata == "keep":
            return empty
        if self._alpha:
            alpha = self._dataset.read(self._alpha, window=window)
            opaque = np.iinfo(alpha.dtype).max if alpha.dtype.kind in "ui" else 1
            if ((alpha != 0) & (alpha != opaque)).any():  # GDAL calls any fourth band of bytes alpha
                raise InputError(
                    "its fourth band is marked as alpha but has values between clear and opaque, "
                    f"as near infrared has. {_NAME_THE_BANDS}"
                )
            empty |= alpha == 0
        if not {MaskFlags.all_valid, MaskFlags.alpha} & set(
            self._dataset.mask_flag_enums[self._bands[0] - 1]
        ):
            # One band at the nodata value is only a deep shadow or a pure colour.
            empty |= ~self._dataset.read_masks(self._bands, window=window).any(axis=0)
        return empty
