"""Reads rasters of classes that lie on one grid, such as the files of a mosaic, as if they were one."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
from affine import Affine
from rasterio.enums import MaskFlags
from rasterio.errors import RasterioError
from rasterio.windows import Window

from jobs.formats import ground
from jobs.formats.imagery.alone import check_block_size, open_alone
from jobs.formats.imagery.gaps import clear, ends_in_alpha
from jobs.formats.imagery.rasters import Dataset, georeference_of, hidden_pages
from jobs.formats.maps.base import equal_to
from jobs.formats.maps.storage import (
    lossy_compression,
    lost_classes,
    may_store_the_opposite,
    numbers_in_palette,
)
from jobs.formats.snapshot import Georeference
from jobs.inference.windows import Box
from jobs.stats.arrays import Flags, Integers
from services.errors import InputError

OFF_GRID = 0.02  # of a pixel: how far a file's corner may lie from a corner of the grid
LARGEST_VALUE = 2**31 - 1


def check_holds_classes(dataset: Dataset) -> None:
    has_alpha = dataset.count == 2 and ends_in_alpha(dataset)
    if dataset.count > 1 and not has_alpha:
        raise InputError(f"has {dataset.count} bands. Save one band, in which a pixel's value is its class.")
    if "complex" in dataset.dtypes[0]:
        raise InputError("holds complex numbers. Save one band, in which a pixel's value is its class.")
    check_block_size(dataset)


def check_kept_its_classes(path: Path, dataset: Dataset) -> None:
    """Refuses a file whose stored numbers may not be the classes that its maker saw."""
    if compression := lossy_compression(dataset):
        raise InputError(lost_classes(compression))
    if others := hidden_pages(path, dataset):
        raise InputError(f"is a stack of {others + 1:,} pages. Save the one that is meant.")
    # A GIS shows the stored numbers. A picture editor does not, and drops the georeferencing.
    if dataset.transform.is_identity and may_store_the_opposite(dataset):
        raise InputError(
            "is min-is-white, so a stored 0 shows as white. Save it as PNG or as a min-is-black TIFF, with "
            "each pixel's class as its value."
        )


def box_on_grid(dataset: Dataset, grid: Georeference | None) -> Box:
    """Where the raster lies, in the pixels of the grid. Nothing is resampled, since that moves classes."""
    own = georeference_of(dataset, None)
    width, height = dataset.width, dataset.height
    if own is None and grid is None:
        return Box(0, 0, width, height)
    if own is None or grid is None:
        raise InputError("either it or the map has no georeferencing, so they cannot be laid together.")

    fix = "Warp it onto the map's grid, as `gdalwarp -r near -t_srs CRS -te … -tr …` does."
    if own.crs != grid.crs and not ground.parse_crs(own.crs).equals(ground.parse_crs(grid.crs)):
        raise InputError(f"is in the CRS {own.crs[:60]}, and the map in {grid.crs[:60]}. {fix}")
    to_pixels = ~Affine(*grid.transform)
    xs, ys = np.transpose(own.corners((width, height)))
    corners = np.transpose([to_pixels.a * xs + to_pixels.b * ys, to_pixels.d * xs + to_pixels.e * ys])
    corners += to_pixels.c, to_pixels.f
    left, top = np.round(corners[0])
    expected = np.array([(0, 0), (width, 0), (width, height), (0, height)]) + np.array([left, top])
    if np.abs(corners - expected).max() > OFF_GRID:
        raise InputError(f"has pixels of another size than the map's, or that lie between the map's. {fix}")
    return Box(int(left), int(top), width, height)


def overlap(first: Box, second: Box) -> Box | None:
    shared = first.shared_with(second)
    return shared if shared.width > 0 and shared.height > 0 else None


@lru_cache(maxsize=4)
def _everywhere(shape: tuple[int, int]) -> Flags:
    """Most reads share this one, since fresh memory costs more than counting what is in it."""
    flags = np.ones(shape, bool)
    flags.flags.writeable = False
    return flags


@dataclass(frozen=True)
class Sheet:
    """One open file of a mosaic."""

    dataset: Dataset
    box: Box
    where: str
    nodata: Sequence[int]  # besides what the file declares

    @cached_property
    def _has_mask(self) -> bool:
        flags = self.dataset.mask_flag_enums[0]
        return MaskFlags.per_dataset in flags and MaskFlags.alpha not in flags

    @cached_property
    def _has_alpha(self) -> bool:
        return ends_in_alpha(self.dataset)

    @cached_property
    def _numbers(self) -> Integers | None:
        return numbers_in_palette(self.dataset)

    def read(self, box: Box) -> tuple[Integers, Flags | None]:
        """The values, and which pixels have no data. None says that all have data."""
        dataset = self.dataset
        window = Window(*box.seen_from(self.box))
        try:
            values = dataset.read(1, window=window)
            gaps = dataset.read_masks(1, window=window) == 0 if self._has_mask else None
            if self._has_alpha:
                gaps = clear(dataset, window) if gaps is None else gaps | clear(dataset, window)
        except RasterioError:
            raise InputError(f"{self.where}: the image is truncated or damaged. Restore the file.") from None

        if self._numbers is not None:
            values = self._numbers.take(values, mode="clip")
        codes = list(self.nodata) if dataset.nodata is None else [*self.nodata, dataset.nodata]
        for code in codes:
            # Comparing whole numbers with a float would first turn every pixel into one.
            is_whole = values.dtype.kind != "f" and float(code).is_integer()
            if is_whole and code > 0 and int(values.max()) < code:  # as with 255, in most of a map
                continue
            is_code = values == int(code) if is_whole else equal_to(values, code)
            gaps = is_code if gaps is None else gaps | is_code
        if values.dtype.kind == "f":
            gaps = np.isnan(values) if gaps is None else gaps | np.isnan(values)
            values = self._whole_numbers(np.where(gaps, 0, values))
        return values, gaps

    def _whole_numbers(self, values: np.ndarray) -> Integers:
        is_class = (values == np.round(values)) & (np.abs(values) < LARGEST_VALUE)
        if not is_class.all():
            raise InputError(
                f"{self.where}: holds the value {values[~is_class][0]:g}, which is no class. If it holds "
                "scores, apply a threshold first. If that value means no data, declare it in the file."
            )
        return values.astype(np.int32)


class Mosaic:
    """Where files overlap, the first one that has data counts."""

    def __init__(self, sheets: Sequence[Sheet]) -> None:
        self._sheets = sheets
        self.has_strips = any(sheet.dataset.block_shapes[0][1] >= sheet.box.width for sheet in sheets)

    def read(self, box: Box) -> tuple[Integers, Flags, Flags | None]:
        """The values, which pixels hold data, and where a later file has another class than the first."""
        touching = []
        for sheet in self._sheets:
            if shared := overlap(sheet.box, box):
                touching.append((sheet, shared))
        shape = box.height, box.width
        if len(touching) == 1 and touching[0][1] == box:
            values, gaps = touching[0][0].read(box)
            has_data = _everywhere(shape) if gaps is None else np.logical_not(gaps, out=gaps)
            return values, has_data, None

        values = np.zeros(shape, np.uint8)
        has_data = np.zeros(shape, bool)
        disagrees = np.zeros(shape, bool)
        for sheet, shared in touching:
            place = shared.seen_from(box).slices
            own_values, gaps = sheet.read(shared)
            own_data = np.ones(own_values.shape, bool) if gaps is None else ~gaps
            values = values.astype(np.result_type(values, own_values), copy=False)
            disagrees[place] |= own_data & has_data[place] & (own_values != values[place])
            np.copyto(values[place], own_values, where=own_data & ~has_data[place])
            has_data[place] |= own_data
        return values, has_data, disagrees


@contextmanager
def open_mosaic(
    files: Sequence[tuple[str, Path]], grid: Georeference | None, nodata: Sequence[int] = ()
) -> Iterator[Mosaic]:
    """`files` has what messages call each one, and its path."""
    sheets = []
    fault = None
    with ExitStack() as stack:
        try:
            for where, path in files:
                with open_alone(path, where) as dataset:
                    check_holds_classes(dataset)
                    box = box_on_grid(dataset, grid)
                sheets.append(Sheet(stack.enter_context(open_alone(path, where)), box, where, nodata))
            yield Mosaic(sheets)
        except InputError as error:  # each open file would put its own name before the message
            fault = error
    if fault:
        raise fault
