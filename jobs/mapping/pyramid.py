"""Writes a Cloud Optimized GeoTIFF of classes, a part at a time and in little memory.

An overview keeps every 2nd, 4th or 8th pixel of every 2nd, 4th or 8th row, starting with the first. So it
holds only real classes. They are made here, since GDAL's resampling has changed between its versions.
"""

import math
import warnings
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, tostring

import rasterio
import rasterio.shutil
from rasterio.windows import Window

from jobs.formats.crops import IGNORED, Pixels, Size
from jobs.formats.geotiff import gdal_crs
from jobs.formats.imagery.alone import GDAL_CACHE_BYTES
from jobs.formats.imagery.rasters import Dataset
from jobs.formats.snapshot import Georeference
from jobs.inference.windows import Box
from jobs.reports.colours import Colour

BLOCK = 512  # a tile's side


def thinned(box: Box, classes: Pixels, step: int) -> tuple[Box, Pixels]:
    """Those of a part's pixels whose column and row in the whole map are multiples of `step`."""
    kept = classes[-box.top % step :: step, -box.left % step :: step]
    height, width = kept.shape
    return Box(math.ceil(box.left / step), math.ceil(box.top / step), width, height), kept


class Pyramid:
    """The map and each of its overviews, as a file in `folder`. What is never written is no data."""

    SMALLEST_SIDE = BLOCK  # overviews end with one that fits in a tile

    def __init__(self, size: Size, folder: Path) -> None:
        self._size = size
        self._folder = folder
        self._steps = [1]
        while math.ceil(max(size) / self._steps[-1]) > self.SMALLEST_SIDE:
            self._steps.append(2 * self._steps[-1])
        self._levels: dict[int, Dataset] = {}

    @contextmanager
    def writing(self) -> Iterator[None]:
        with _gdal(), ExitStack() as files:
            for step in self._steps:
                self._levels[step] = files.enter_context(self._create_level(step))
            yield

    def _create_level(self, step: int) -> Dataset:
        width, height = self._size
        return rasterio.open(
            self._folder / _level_name(step),
            "w",
            driver="GTiff",
            width=math.ceil(width / step),
            height=math.ceil(height / step),
            count=1,
            dtype="uint8",
            nodata=IGNORED,
            tiled=True,
            sparse_ok=True,
            compress="deflate",
            zlevel=1,
            bigtiff="yes",
        )

    def add(self, box: Box, classes: Pixels) -> None:
        for step, level in self._levels.items():
            place, kept = thinned(box, classes, step)
            if kept.size:
                level.write(kept, 1, window=Window(*place))

    def save(self, target: Path, georeference: Georeference | None, colours: Mapping[int, Colour]) -> None:
        """Call it after `writing` has ended."""
        source = self._folder / "pyramid.vrt"
        source.write_bytes(self._virtual_raster(georeference, colours))
        with _gdal():
            rasterio.shutil.copy(
                source,
                target,
                driver="COG",
                blocksize=BLOCK,
                compress="deflate",
                overviews="force_use_existing",
                bigtiff="if_safer",
            )

    def _virtual_raster(self, georeference: Georeference | None, colours: Mapping[int, Colour]) -> bytes:
        """GDAL's description of one raster whose pixels and overviews lie in several files."""
        width, height = self._size
        root = Element("VRTDataset", rasterXSize=str(width), rasterYSize=str(height))
        if georeference:
            transform = rasterio.Affine(*georeference.transform).to_gdal()
            SubElement(root, "SRS").text = gdal_crs(georeference.crs).to_wkt()
            SubElement(root, "GeoTransform").text = ",".join(map(repr, transform))

        band = SubElement(root, "VRTRasterBand", dataType="Byte", band="1")
        SubElement(band, "NoDataValue").text = str(IGNORED)
        SubElement(band, "ColorInterp").text = "Palette"
        table = SubElement(band, "ColorTable")
        for value in range(IGNORED + 1):
            red, green, blue = colours.get(value, (0, 0, 0))
            SubElement(table, "Entry", c1=str(red), c2=str(green), c3=str(blue), c4="255")

        for step in self._steps:
            level = SubElement(band, "SimpleSource" if step == 1 else "Overview")
            SubElement(level, "SourceFilename", relativeToVRT="1").text = _level_name(step)
            SubElement(level, "SourceBand").text = "1"
        return bytes(tostring(root))


def _level_name(step: int) -> str:
    return f"level-{step}.tif"


@contextmanager
def _gdal() -> Iterator[None]:
    with (
        rasterio.Env(GDAL_CACHEMAX=GDAL_CACHE_BYTES, GDAL_NUM_THREADS="1"),
        warnings.catch_warnings(action="ignore", category=rasterio.errors.NotGeoreferencedWarning),
    ):
        yield
