"""Cuts the tiles of a map's sample from the imagery, as crops. A tile may span several files.

A crop says nothing of its stratum or of the map's classes, so the snapshot can go to those who label.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rasterio.windows import Window

from jobs.formats import ground
from jobs.formats.crops import MAX_CROP_SIDE, Size, encode_png
from jobs.formats.geotiff import encode_bands, encode_geotiff
from jobs.formats.imagery.conversion import Reader, reader_of
from jobs.formats.imagery.cutting import MAX_KEPT_BYTES, NO_DATA, Crop, Cutting
from jobs.formats.imagery.keeping import Keeping
from jobs.formats.imagery.rasters import georeference_of, open_raster, orientation_of
from jobs.formats.imagery.sources import SourceImage
from jobs.formats.imagery.writing import Tally
from jobs.formats.map_grid import Place, outside_pixels, place_on, read_tile_design
from jobs.formats.maps.tags import UPRIGHT
from jobs.formats.regions import Flags, runs_of
from jobs.formats.sample_design import SampleDesign, Unit
from jobs.formats.snapshot import Georeference, Origin
from services.digests import digest_file
from services.errors import InputError

OUTSIDE_RULE = "Pixels beyond the map's edge, its region or its data are never scored."
NO_IMAGERY = "sampled tiles that no image shows"


@dataclass(frozen=True)
class _Sheet:
    """One file of the imagery."""

    image: SourceImage
    size: Size
    georeference: Georeference | None
    place: Place

    @cached_property
    def sha256(self) -> str:
        return digest_file(self.image.path)

    def corner_of(self, unit: Unit) -> tuple[int, int]:
        """The column and the row of the tile's first pixel, which may lie outside this file."""
        place = self.place
        return place.scale * unit.column - place.left, place.scale * unit.row - place.top

    def window_of(self, unit: Unit) -> Window | None:
        column, row = self.corner_of(unit)
        left = max(column, 0)
        top = max(row, 0)
        right = min(column + self.place.scale * unit.width, self.size[0])
        bottom = min(row + self.place.scale * unit.height, self.size[1])
        if right <= left or bottom <= top:
            return None
        return Window(left, top, right - left, bottom - top)


def sampled_crops(
    images: Sequence[SourceImage], bundle: Path, how: Cutting, tally: Tally
) -> Iterator[tuple[SourceImage, Crop]]:
    """Each with the first image that shows it. Where images overlap, the first that has data counts."""
    design, _ = read_tile_design(bundle)
    sheets = [_sheet(image, design, how, tally) for image in images]
    for sheet in sheets:
        if sheet.place.scale != sheets[0].place.scale:
            raise InputError(f"{sheet.image.path}: its pixels differ in size from {images[0].path}'s.")
    side = sheets[0].place.scale * design.unit_side
    if side > MAX_CROP_SIDE:
        raise InputError(f"{bundle}: a crop would have {side:,} pixels a side, over {MAX_CROP_SIDE:,}.")
    bands = tally.kept.bands
    if bands and side**2 * bands.count * np.dtype(bands.type).itemsize > MAX_KEPT_BYTES:
        raise InputError(f"{bundle}: a crop would hold over {MAX_KEPT_BYTES >> 20} MiB. Keep fewer bands.")

    units_by_sheets = defaultdict(list)
    for unit in design.units:
        showing = [index for index, sheet in enumerate(sheets) if sheet.window_of(unit)]
        units_by_sheets[tuple(showing)].append(unit)
    for indices, units in units_by_sheets.items():
        with ExitStack() as files:
            readers = []
            for index in indices:
                dataset = files.enter_context(open_raster(sheets[index].image.path))
                readers.append((sheets[index], reader_of(dataset, how.pixels)))
            for unit in units:
                crop = _crop(unit, readers, bundle, side, how) if readers else None
                if crop:
                    yield readers[0][0].image, crop
                else:
                    tally.skipped[NO_IMAGERY] += 1


def _sheet(image: SourceImage, design: SampleDesign, how: Cutting, tally: Tally) -> _Sheet:
    with open_raster(image.path) as dataset:
        try:
            reader = reader_of(dataset, how.pixels)
            if isinstance(reader, Keeping):
                tally.kept.add(reader, str(image.path))
            if how.orientation == "shown" and orientation_of(image.path, dataset) != UPRIGHT:
                raise InputError("has a tag that turns it. For its stored pixels, give --orientation stored.")
            georeference = georeference_of(dataset, how.crs)
            if georeference is None and how.gsd_m is None:
                raise InputError("has no georeferencing. Give the metres of one pixel with --gsd.")
        except InputError as error:
            raise InputError(f"{image.path}: {error}") from None
        size = dataset.width, dataset.height

    place = place_on(design.map, georeference, size)
    if place:
        return _Sheet(image, size, georeference, place)
    of_map = design.map.georeference
    if georeference is None or of_map is None:
        width, height = design.map.size
        raise InputError(
            f"{image.path}: is {size[0]:,}×{size[1]:,} pixels, and the sampled map {width:,}×{height:,}. "
            "Unless both have coordinates, one image must show the whole map."
        )
    raise InputError(
        f"{image.path}: is not on the sampled map's grid, which has the transform {of_map.transform} in "
        f"{of_map.crs[:80]}. Warp it onto that grid, or one that splits its pixels evenly, with gdalwarp."
    )


def _pasted(unit: Unit, readers: Sequence[tuple[_Sheet, Reader]], side: int) -> tuple[NDArray[Any], Flags]:
    """The tile's pixels, and those of which no file has data."""
    pixels = None
    is_empty = np.ones((side, side), bool)
    for sheet, reader in readers:
        window = sheet.window_of(unit)
        assert window
        try:
            part, no_data = reader.read(window)
        except InputError as error:
            raise InputError(f"{sheet.image.path}: {error}") from None
        if pixels is None:
            pixels = np.zeros((side, side, part.shape[-1]), part.dtype)
        column, row = sheet.corner_of(unit)
        within = Window(window.col_off - column, window.row_off - row, window.width, window.height).toslices()
        np.copyto(pixels[within], part, where=is_empty[within][..., np.newaxis])
        is_empty[within] &= no_data
    assert pixels is not None
    return pixels, is_empty


def _crop(
    unit: Unit, readers: Sequence[tuple[_Sheet, Reader]], bundle: Path, side: int, how: Cutting
) -> Crop | None:
    """None if nothing of the tile can be scored."""
    sheet, reader = readers[0]
    pixels, is_empty = _pasted(unit, readers, side)
    outside = outside_pixels(bundle, unit, sheet.place.scale, (side, side))
    unscored = is_empty | outside
    if unscored.all():
        return None
    rules = list(reader.rules)
    if outside.any():
        rules.append(OUTSIDE_RULE)
    if (is_empty & ~outside).any():
        rules.append(NO_DATA)

    column, row = sheet.corner_of(unit)
    georeference = sheet.georeference.moved(column, row) if sheet.georeference else None
    gsd_m = how.gsd_m
    if georeference:
        across, down = ground.pixel_metres(georeference, side, side)
        gsd_m = float(f"{math.sqrt(across * down):.6g}")
    assert gsd_m

    if isinstance(reader, Keeping):
        data, suffix = encode_bands(pixels, is_empty, georeference), ".tif"
    elif georeference:
        data, suffix = encode_geotiff(pixels, georeference), ".tif"
    else:
        data, suffix = encode_png(pixels), ".png"
    group = sheet.image.group
    if block := how.group_tiles:
        group = f"{sheet.image.id}-block-{row // side // block}-{column // side // block}"
    return Crop(
        id=unit.id,
        group=group,
        size=(side, side),
        data=data,
        suffix=suffix,
        gsd_m=gsd_m,
        georeference=georeference,
        origin=Origin(file=sheet.image.name, sha256=sheet.sha256, size=sheet.size, at=(column, row)),
        no_data=runs_of(unscored),
        rules=rules,
    )
