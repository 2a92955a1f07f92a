"""One source image as crops: whole, or in tiles."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from rasterio.windows import Window

from jobs.formats import ground
from jobs.formats.crops import MAX_CROP_BYTES, MAX_CROP_SIDE, Pixels, Size, decode_image, encode_png
from jobs.formats.geotiff import encode_geotiff
from jobs.formats.imagery.conversion import Conversion, PixelRules
from jobs.formats.imagery.rasters import Dataset, georeference_of, open_raster
from jobs.formats.imagery.sources import SourceImage
from jobs.formats.regions import runs_of
from jobs.formats.snapshot import Georeference, Origin
from services.digests import digest_file
from services.errors import InputError

Edge = Literal["pad", "skip"]

MAX_TILES = 1_000_000
PADDED = "Tiles that pass an image's edge were padded with black, which is never scored."
NO_DATA = "Pixels that hold no data are never scored."


@dataclass(frozen=True)
class Cutting:
    pixels: PixelRules = field(default_factory=PixelRules)
    tile: int | None = None
    edge: Edge = "pad"
    group_tiles: int | None = None  # the side of a spatial group, in tiles
    crs: str | None = None
    gsd_m: float | None = None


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


def _windows(width: int, height: int, tile: int | None) -> Iterator[Window]:
    if tile is None:
        if max(width, height) > MAX_CROP_SIDE:
            raise InputError(
                f"is {width:,}×{height:,} pixels, over a crop's limit of {MAX_CROP_SIDE:,} a side. "
                "Cut it with --tile, as in --tile 512."
            )
        yield Window(0, 0, width, height)
        return
    if math.ceil(width / tile) * math.ceil(height / tile) > MAX_TILES:
        raise InputError(f"would give more than {MAX_TILES:,} tiles. Choose a larger --tile.")
    for top in range(0, height, tile):
        for left in range(0, width, tile):
            yield Window(left, top, min(tile, width - left), min(tile, height - top))


def _resolution(georeference: Georeference | None, size: Size, given: float | None) -> float:
    if georeference:
        return float(f"{math.sqrt(math.prod(ground.pixel_metres(georeference, *size))):.6g}")
    if given is None:
        raise InputError("has no georeferencing. Give the metres on the ground of one pixel with --gsd.")
    return given


def _untouched(image: SourceImage, dataset: Dataset, pixels: Pixels) -> bytes | None:
    """The file itself if an evaluation reads it rightly, so that its hash is found in other snapshots.

    Pillow fills the empty blocks of a sparse TIFF with other bytes of the file. No two JPEG decoders agree.
    """
    is_jpeg = dataset.driver == "JPEG" or dataset.profile.get("compress") == "jpeg"
    if image.path.stat().st_size <= MAX_CROP_BYTES:
        with suppress(InputError):
            data = image.path.read_bytes()
            decoded = decode_image(data, image.name, (dataset.width, dataset.height))
            return data if is_jpeg or np.array_equal(decoded, pixels) else None
    return None


def _encoded(pixels: Pixels, georeference: Georeference | None) -> tuple[bytes, str]:
    return (encode_geotiff(pixels, georeference), ".tif") if georeference else (encode_png(pixels), ".png")


def _names(image: SourceImage, window: Window, how: Cutting) -> tuple[str, str]:
    """The crop's id and spatial group."""
    if how.tile is None:
        return image.id, image.group
    row, column = window.row_off // how.tile, window.col_off // how.tile
    block = how.group_tiles and f"{image.id}-block-{row // how.group_tiles}-{column // how.group_tiles}"
    return f"{image.id}-r{row:03}-c{column:03}", block or image.group


def _crops(image: SourceImage, dataset: Dataset, how: Cutting, skipped: Counter[str]) -> Iterator[Crop]:
    conversion, whole = Conversion(dataset, how.pixels), georeference_of(dataset, how.crs)
    sha256, full_size = digest_file(image.path), (dataset.width, dataset.height)
    size = (how.tile, how.tile) if how.tile else full_size
    for window in _windows(*full_size, how.tile):
        below, right = size[1] - window.height, size[0] - window.width
        if (below or right) and how.edge == "skip":
            skipped["tiles that pass an image's edge"] += 1
            continue
        georeference = whole and whole.moved(window.col_off, window.row_off)
        gsd_m = _resolution(georeference, size, how.gsd_m)
        pixels, empty = conversion.read(window)
        if empty.all():
            skipped["crops that hold no data"] += 1
            continue
        rules = conversion.rules + [PADDED] * bool(below or right) + [NO_DATA] * bool(empty.any())
        data = _untouched(image, dataset, pixels) if size == full_size and not conversion.rules else None
        suffix = image.path.suffix.lower()
        if data is None:
            data, suffix = _encoded(np.pad(pixels, ((0, below), (0, right), (0, 0))), georeference)
        origin = Origin(file=image.name, sha256=sha256, size=full_size, at=(window.col_off, window.row_off))
        no_data = runs_of(np.pad(empty, ((0, below), (0, right)), constant_values=True))
        yield Crop(
            *_names(image, window, how), size, data, suffix, gsd_m, georeference, origin, no_data, rules
        )


def crops_of(image: SourceImage, how: Cutting, skipped: Counter[str]) -> Iterator[Crop]:
    """What is left out is counted in `skipped`, by its reason."""
    with open_raster(image.path) as dataset:
        try:
            yield from _crops(image, dataset, how, skipped)
        except InputError as error:
            raise InputError(f"{image.path}: {error}") from None
