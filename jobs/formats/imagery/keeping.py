"""Reads some of a raster's bands as they are stored, for a model that takes other input than 8-bit RGB."""

from collections.abc import Sequence
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray
from rasterio.enums import MaskFlags
from rasterio.windows import Window

from jobs.formats.bands import MAX_BANDS, BandType, KeptBands
from jobs.formats.imagery import gaps
from jobs.formats.imagery.rasters import Dataset
from jobs.formats.regions import Flags
from jobs.notes.numbers import counted
from services.errors import InputError

Keep = Literal["all"] | tuple[int, ...]

# What the bands for red, green and blue are called: by GDAL, and in Sentinel-2's and Landsat 8's products.
_TRUE_COLOUR_NAMES = (("red", "green", "blue"), ("b4", "b3", "b2"), ("b04", "b03", "b02"))
_SENTINEL_2_COUNTS = (12, 13)
_SENTINEL_2_TRUE_COLOUR = (4, 3, 2)


class Keeping:
    """How one raster is read. `rules` has a sentence for each thing that a user should know of that."""

    def __init__(self, dataset: Dataset, keep: Keep, *, obey_nodata: bool) -> None:
        self._dataset = dataset
        self._obey_nodata = obey_nodata
        self._numbers = list(dataset.indexes if keep == "all" else keep)
        self._check()
        self.bands = KeptBands(
            kept=tuple(self._numbers),
            of=dataset.count,
            type=dataset.dtypes[0],
            shown=_bands_to_show(dataset, self._numbers),
        )
        self.names = [dataset.descriptions[number - 1] for number in self._numbers]
        self.rules = [f"Kept {self.bands.summary}."]
        if set(dataset.scales) != {1} or set(dataset.offsets) != {0}:
            self.rules.append("The file's scale and offset were not applied: values are as they are stored.")

    def _check(self) -> None:
        dataset = self._dataset
        highest = max(self._numbers)
        if highest > dataset.count:
            raise InputError(
                f"has {counted(dataset.count, 'band')}, and --keep-bands asks for band {highest}."
            )
        if len(self._numbers) > MAX_BANDS:
            raise InputError(f"a crop holds at most {MAX_BANDS:,} bands. Choose some with --keep-bands.")
        if dataset.dtypes[0] not in get_args(BandType):
            raise InputError(f"holds {dataset.dtypes[0]}, which no model takes. Save it as float32.")
        if dataset.colorinterp[0].name == "palette":
            raise InputError("holds the indices of a palette. Leave out --bands and --keep-bands, for RGB.")

    def read(self, window: Window) -> tuple[NDArray[Any], Flags]:
        """The values, with the bands on the last axis, and which pixels hold no data."""
        bands = self._dataset.read(self._numbers, window=window)
        no_data = ~np.isfinite(bands).all(axis=0)
        if self._obey_nodata:
            dataset = self._dataset
            is_measurable = dataset.nodata == 0 or self.bands.type == "uint8"
            no_data |= gaps.masked(dataset, self._numbers, bands, window, tag_is_measurable=is_measurable)
            no_data |= self._clear(bands, window)
        return np.moveaxis(bands, 0, -1), no_data

    def _clear(self, bands: NDArray[Any], window: Window) -> Flags | bool:
        dataset = self._dataset
        # GDAL calls any fourth band of bytes alpha. One that is kept is data, such as near infrared.
        is_data = dataset.count <= 4 and dataset.count in self._numbers
        if is_data or not gaps.ends_in_alpha(dataset):
            return False
        if MaskFlags.alpha in dataset.mask_flag_enums[0]:
            return gaps.clear(dataset, window)
        return gaps.clear_beside(dataset, bands, window)


def _bands_to_show(dataset: Dataset, kept: Sequence[int]) -> tuple[int, int, int]:
    """True colour where the file tells which bands that is and they are kept, and else the first three."""
    by_name = {}
    for number in kept:
        by_name[dataset.colorinterp[number - 1].name] = number
        description = dataset.descriptions[number - 1] or ""
        by_name[description.strip().lower()] = number
    for red, green, blue in _TRUE_COLOUR_NAMES:
        if {red, green, blue} <= by_name.keys():
            return by_name[red], by_name[green], by_name[blue]

    if dataset.count in _SENTINEL_2_COUNTS and set(_SENTINEL_2_TRUE_COLOUR) <= set(kept):
        return _SENTINEL_2_TRUE_COLOUR
    first, second, third, *_ = [*kept, *kept, *kept]  # one band is shown in grey
    return first, second, third


class SameBands:
    """Holds all the images of one import to the bands of the first, since one model must take them all."""

    def __init__(self) -> None:
        self.bands: KeptBands | None = None
        self._names: list[str | None] = []
        self._first = ""

    def add(self, keeping: Keeping, file: str) -> None:
        if self.bands is None:
            self.bands = keeping.bands
            self._names = keeping.names
            self._first = file
        if keeping.bands.summary != self.bands.summary:
            raise InputError(
                f"gives {keeping.bands.summary}, and {self._first} gives {self.bands.summary}. "
                "Save them alike, or import them apart."
            )
        # Names that merely differ may hold dates. One name in two places is a band that has moved.
        for number, name, first_name in zip(self.bands.kept, keeping.names, self._names, strict=True):
            if name and name != first_name and name in self._names:
                raise InputError(
                    f"its band {number} is {name!r}, and that of {self._first} is {first_name!r}. "
                    "Save them with their bands in one order."
                )
