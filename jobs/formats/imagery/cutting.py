"""Turns one source image into crops: the whole of it, or tiles."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from rasterio.windows import Window

from jobs.formats import ground
from jobs.formats.crops import MAX_CROP_BYTES, MAX_CROP_SIDE, Pixels, Size, decode_image, encode_png
from jobs.formats.geotiff import encode_bands, encode_geotiff
from jobs.formats.imagery.conversion import PixelRules, reader_of
from jobs.formats.imagery.keeping import Keeping, SameBands
from jobs.formats.imagery.rasters import Dataset, georeference_of, open_raster, orientation_of
from jobs.formats.imagery.sources import SourceImage
from jobs.formats.imagery.views import View
from jobs.formats.imagery.web_tiles import numbers_in
from jobs.formats.maps.meanings import Orientation
from jobs.formats.maps.tags import UPRIGHT
from jobs.formats.regions import Flags, runs_of
from jobs.formats.snapshot import Georeference, Origin
from services.digests import digest_file
from services.errors import InputError

Edge = Literal["pad", "skip"]

MAX_TILES = 1_000_000
MAX_KEPT_BYTES = MAX_CROP_BYTES - (16 << 20)  # which leaves room for the mask, and for noise that grows
PADDED = "Tiles that pass an image's edge were padded with black, which is never scored."
NO_DATA = "Pixels that hold no data are never scored."
TURNED = "Photographs were turned as their orientation tags say. Labels and predictions must be upright too."
NOT_TURNED = "Orientation tags were dropped, and the pixels kept as they are stored."


@dataclass(frozen=True)
class Cutting:
    pixels: PixelRules = field(default_factory=PixelRules)
    tile: int | None = None
    edge: Edge = "pad"
    group_tiles: int | None = None  # the side of a spatial group, in tiles
    crs: str | None = None
    gsd_m: float | None = None
    orientation: Orientation = "shown"


@dataclass(frozen=True)
class Crop:
    id: str
    group: str
    size: Size
    data: bytes
    suffix: str
    gsd_m: float
    georeference: Georeference | None
    origin: Origin
    no_data: list[int] | None
    rules: list[str]


def _windows(size: Size, tile: int | None) -> Iterator[Window]:
    width, height = size
    if tile is None:
        if max(size) > MAX_CROP_SIDE:
            raise InputError(
                f"is {width:,}×{height:,} pixels, over a crop's limit of {MAX_CROP_SIDE:,} a side. "
                "Cut it with --tile, as in --tile 512."
            )
        yield Window(0, 0, width, height)
        return
    tops = range(0, height, tile)
    lefts = range(0, width, tile)
    if len(tops) * len(lefts) > MAX_TILES:
        raise InputError(f"would give more than {MAX_TILES:,} tiles. Choose a larger --tile.")
    for top in tops:
        for left in lefts:
            yield Window(left, top, min(tile, width - left), min(tile, height - top))


def _whole_georeference(image: SourceImage, dataset: Dataset, crs: str | None) -> Georeference | None:
    own = georeference_of(dataset, crs)
    if own is None and image.web_tile:
        return image.web_tile.georeference((dataset.width, dataset.height))
    return own


class _Cutter:
    """Cuts one open image."""

    def __init__(self, image: SourceImage, dataset: Dataset, how: Cutting) -> None:
        self._image = image
        self._dataset = dataset
        self._how = how
        self.reader = reader_of(dataset, how.pixels)
        self._rules = list(self.reader.rules)
        self._georeference = _whole_georeference(image, dataset, how.crs)
        self._view = View(dataset, self.reader, self._orientation())
        self._size = (how.tile, how.tile) if how.tile else self._view.size
        self._sha256 = digest_file(image.path)

    def _orientation(self) -> int:
        tag = orientation_of(self._image.path, self._dataset)
        if tag == UPRIGHT:
            return UPRIGHT
        if self._how.orientation == "stored":
            self._rules.append(NOT_TURNED)
            return UPRIGHT
        if self._georeference:
            raise InputError(
                "has both georeferencing and an orientation tag that turns it. A GIS shows the pixels as "
                "they are stored, and so does --orientation stored."
            )
        self._rules.append(TURNED)
        return tag

    def crops(self, skipped: Counter[str]) -> Iterator[Crop]:
        for window in _windows(self._view.size, self._how.tile):
            is_whole = (window.width, window.height) == self._size
            if not is_whole and self._how.edge == "skip":
                skipped["tiles that pass an image's edge"] += 1
            elif crop := self._crop(window):
                yield crop
            else:
                skipped["crops that hold no data"] += 1

    def _crop(self, window: Window) -> Crop | None:
        """None, if the window holds no data."""
        corner = window.col_off, window.row_off
        georeference = self._georeference and self._georeference.moved(*corner)
        gsd_m = self._resolution(georeference)
        self._check_bytes()
        pixels, no_data = self._view.read(window)
        if no_data.all():
            return None

        rules = list(self._rules)
        width, height = self._size
        rows_added = height - window.height
        columns_added = width - window.width
        if rows_added or columns_added:
            rules.append(PADDED)
        if no_data.any():
            rules.append(NO_DATA)
        padding = (0, rows_added), (0, columns_added)
        pixels = np.pad(pixels, (*padding, (0, 0)))
        no_data = np.pad(no_data, padding, constant_values=True)

        crop_id, group = self._names(window)
        data, suffix = self._file(pixels, no_data, georeference)
        return Crop(
            id=crop_id,
            group=group,
            size=self._size,
            data=data,
            suffix=suffix,
            gsd_m=gsd_m,
            georeference=georeference,
            origin=Origin(file=self._image.name, sha256=self._sha256, size=self._view.size, at=corner),
            no_data=runs_of(no_data),
            rules=rules,
        )

    def _check_bytes(self) -> None:
        if not isinstance(self.reader, Keeping):
            return
        bands = self.reader.bands
        size = math.prod(self._size) * bands.count * np.dtype(bands.type).itemsize
        if size > MAX_KEPT_BYTES:
            raise InputError(
                f"a crop of {bands.summary}, would hold {size >> 20:,} MiB, over the limit of "
                f"{MAX_KEPT_BYTES >> 20} MiB. Cut smaller ones with --tile, as in --tile 256."
            )

    def _resolution(self, georeference: Georeference | None) -> float:
        if georeference:
            across, down = ground.pixel_metres(georeference, *self._size)
            return float(f"{math.sqrt(across * down):.6g}")
        if self._how.gsd_m is not None:
            return self._how.gsd_m
        advice = "Give the metres on the ground of one pixel with --gsd."
        if numbers_in(self._image.path.absolute()):
            advice += " If it is a web map's tile, give the order of its numbers instead, as in --xyz z/x/y."
        raise InputError(f"has no georeferencing. {advice}")

    def _names(self, window: Window) -> tuple[str, str]:
        """The crop's id and spatial group."""
        image = self._image
        tile = self._how.tile
        if tile is None:
            return image.id, image.group
        row = window.row_off // tile
        column = window.col_off // tile
        group = image.group
        if block := self._how.group_tiles:
            group = f"{image.id}-block-{row // block}-{column // block}"
        return f"{image.id}-r{row:03}-c{column:03}", group

    def _file(
        self, pixels: NDArray[Any], no_data: Flags, georeference: Georeference | None
    ) -> tuple[bytes, str]:
        """The crop's bytes, and their suffix."""
        if isinstance(self.reader, Keeping):
            return encode_bands(pixels, no_data, georeference), ".tif"
        is_unchanged = self._size == self._view.size and not self._rules
        if is_unchanged and (data := self._untouched(pixels)):
            return data, self._image.path.suffix.lower()
        if georeference:
            return encode_geotiff(pixels, georeference), ".tif"
        return encode_png(pixels), ".png"

    def _untouched(self, pixels: Pixels) -> bytes | None:
        """The file itself if an evaluation reads it rightly, so that its hash is found in other snapshots.

        That is not a given: Pillow fills the empty blocks of a sparse TIFF with other bytes of the file.
        """
        path = self._image.path
        if path.stat().st_size > MAX_CROP_BYTES:
            return None
        data = path.read_bytes()
        try:
            decoded = decode_image(data, self._image.name, self._size)
        except InputError:
            return None
        # No two JPEG decoders agree to the last bit.
        compression = self._dataset.profile.get("compress")
        is_jpeg = self._dataset.driver == "JPEG" or compression == "jpeg"
        if is_jpeg or np.array_equal(decoded, pixels):
            return data
        return None


def crops_of(image: SourceImage, how: Cutting, skipped: Counter[str], same: SameBands) -> Iterator[Crop]:
    """What is left out is counted in `skipped`, by its reason."""
    with open_raster(image.path) as dataset:
        try:
            cutter = _Cutter(image, dataset, how)
            if isinstance(cutter.reader, Keeping):
                same.add(cutter.reader, str(image.path))
            yield from cutter.crops(skipped)
        except InputError as error:
            raise InputError(f"{image.path}: {error}") from None
