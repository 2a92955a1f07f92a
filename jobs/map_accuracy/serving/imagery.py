"""Draws a sampled pixel's outline on imagery, which may have any CRS and any resolution."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from affine import Affine
from PIL import Image, ImageDraw
from rasterio.windows import Window

from jobs.formats import ground
from jobs.formats.crops import encode_png
from jobs.formats.imagery.keeping import Keeping
from jobs.formats.imagery.rasters import Dataset, georeference_of, open_raster
from jobs.formats.sample_design import SampleDesign
from jobs.inference.windows import Box
from jobs.map_accuracy.mosaics import overlap
from jobs.notes.numbers import counted
from jobs.stats.arrays import Floats
from services.errors import InputError

SIDE = 600  # of a picture
LEAST_PIXELS = 15  # of the imagery, across a picture
MOST_PIXELS = 2400
PATCHES = 8  # across and down, from which the contrast is set
PATCH_SIDE = 64
CLIPPED = 0.01  # of a band's values become black, and as many become full colour
RING_RADIUS = 14  # around a pixel that is too small to see
YELLOW = (255, 230, 0)
BLACK = (0, 0, 0)


def _outlines(design: SampleDesign, dataset: Dataset) -> Floats:
    """The four corners of each unit, in the imagery's pixels."""
    places = np.array([(unit.column, unit.row) for unit in design.units], float)
    corners = places[:, np.newaxis] + np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    grid, own = design.map.georeference, georeference_of(dataset, None)
    if grid is None or own is None:
        if (dataset.width, dataset.height) != design.map.size:
            raise InputError("either it or the map has no georeferencing, so it must have the map's size.")
        return np.asarray(corners)
    xs, ys = _applied(Affine(*grid.transform), *corners.reshape(-1, 2).T)
    if own.crs != grid.crs:
        xs, ys = ground.between(grid.crs, own.crs).transform(xs, ys)
    with np.errstate(invalid="ignore"):  # a place that the imagery's CRS lacks is infinite
        return np.transpose(_applied(~Affine(*own.transform), xs, ys)).reshape(corners.shape)


def _applied(transform: Affine, xs: Floats, ys: Floats) -> tuple[Floats, Floats]:
    a, b, c, d, e, f = transform[:6]
    return a * xs + b * ys + c, d * xs + e * ys + f


def _contrast(dataset: Dataset, reader: Keeping) -> Floats:
    """The values that become black and full colour. They hold for every picture, so colours compare."""
    if dataset.dtypes[0] == "uint8":
        return np.array([[0.0] * 3, [255.0] * 3])
    samples = []
    for top in np.linspace(0, max(dataset.height - PATCH_SIDE, 0), PATCHES).astype(int):
        for left in np.linspace(0, max(dataset.width - PATCH_SIDE, 0), PATCHES).astype(int):
            size = min(PATCH_SIDE, dataset.width), min(PATCH_SIDE, dataset.height)
            values, no_data = reader.read(Window(left, top, *size))
            samples.append(values[~no_data])
    known = np.concatenate(samples)
    if not len(known):
        raise InputError("has too little data to set its contrast by. Save it as 8-bit RGB.")
    low, high = np.quantile(known, [CLIPPED, 1 - CLIPPED], axis=0)
    return np.array([low, np.where(high > low, high, low + 1)])


class Imagery:
    """One file. It is opened anew for each picture, since pictures are drawn in several threads."""

    def __init__(self, path: Path, design: SampleDesign, bands: Sequence[int] | None) -> None:
        self.path = path
        with open_raster(path) as dataset:
            try:
                if dataset.colorinterp[0].name == "palette":
                    raise InputError("has a colour table, as a map has. Raters must see the ground itself.")
                if bands and max(bands) > dataset.count:
                    raise InputError(
                        f"has {counted(dataset.count, 'band')}, and --bands asks for band {max(bands)}."
                    )
                self._bands = tuple(bands or Keeping(dataset, "all", obey_nodata=True).bands.shown)
                self._contrast = _contrast(dataset, Keeping(dataset, self._bands, obey_nodata=True))
                self._outlines = _outlines(design, dataset)
            except InputError as error:
                raise InputError(f"{path}: {error}") from None
            self._whole = Box(0, 0, dataset.width, dataset.height)

    def covers(self, unit: int) -> bool:
        x, y = self._outlines[unit].mean(axis=0)
        return bool(0 <= x < self._whole.width and 0 <= y < self._whole.height)

    def picture(self, unit: int, across: int) -> bytes:
        """About `across` of the map's pixels wide, with the unit in the middle."""
        outline = self._outlines[unit]
        extent = float(np.ptp(outline, axis=0).max())
        side = min(max(math.ceil(across * extent), LEAST_PIXELS), MOST_PIXELS)
        left, top = np.round(outline.mean(axis=0) - side / 2).astype(int).tolist()
        colours = self._colours(Box(left, top, side, side))
        resampling = Image.Resampling.NEAREST if side < SIDE else Image.Resampling.BOX
        picture = Image.fromarray(colours).resize((SIDE, SIDE), resampling)
        _mark(picture, (outline - np.array([left, top])) * SIDE / side)
        return encode_png(np.asarray(picture))

    def _colours(self, box: Box) -> np.ndarray:
        """Black where there is no data."""
        colours = np.zeros((box.height, box.width, 3), np.uint8)
        if shared := overlap(box, self._whole):
            with open_raster(self.path) as dataset:
                values, no_data = Keeping(dataset, self._bands, obey_nodata=True).read(Window(*shared))
            low, high = self._contrast
            shares = np.where(no_data[..., np.newaxis], 0, (values - low) / (high - low))
            colours[shared.seen_from(box).slices] = np.rint(255 * shares.clip(0, 1))
        return colours


def _mark(picture: Image.Image, outline: Floats) -> None:
    """The line lies just outside the pixel, so that it hides none of it."""
    pen = ImageDraw.Draw(picture)
    centre = outline.mean(axis=0)
    radius = float(np.linalg.norm(outline - centre, axis=1).max())
    for colour, width in (BLACK, 4), (YELLOW, 2):
        if radius < RING_RADIUS / 2:
            pen.circle(tuple(centre), RING_RADIUS + width / 2, outline=colour, width=width)
        else:
            corners = [tuple(corner) for corner in centre + (outline - centre) * (1 + 3 / radius)]
            pen.line([*corners, *corners[:2]], fill=colour, width=width, joint="curve")
