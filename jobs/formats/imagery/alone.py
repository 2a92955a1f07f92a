"""Opens a raster without the files beside it, as a worker has it, and checks that nothing is lost so."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import rasterio

from jobs.formats.imagery.rasters import Dataset, georeference_of, open_raster, orientation_of
from jobs.formats.maps.tags import UPRIGHT
from services.errors import InputError

GDAL_CACHE_BYTES = 32 << 20  # a larger one would only fill up with what is never read again
MAX_BLOCK_BYTES = 256 << 20

_SAVE_AGAIN = "Save it as one tiled GeoTIFF, as `gdal_translate -of COG OLD NEW` does."


@contextmanager
def open_alone(path: Path, where: str) -> Iterator[Dataset]:
    """Without the files beside it, as a worker has it. Messages call it `where`."""
    try:
        with open_raster(path, alone=True) as dataset, rasterio.Env(GDAL_CACHEMAX=GDAL_CACHE_BYTES):
            yield dataset
    except InputError as error:
        fault = str(error).removeprefix(f"{path}: ")
        raise InputError(f"{where}: {fault}") from None


def check_block_size(dataset: Dataset) -> None:
    rows, columns = dataset.block_shapes[0]
    block_bytes = rows * columns * dataset.count * np.dtype(dataset.dtypes[0]).itemsize
    if block_bytes > MAX_BLOCK_BYTES:
        raise InputError(f"can be read only in blocks of {block_bytes >> 20:,} MiB. {_SAVE_AGAIN}")


def check_stands_alone(path: Path, crs: str | None) -> None:
    """A run pins the one file, so a world file or a mask beside it would be lost in silence."""
    with open_raster(path) as dataset:
        with_others = _meaning(dataset)
        others = [Path(name).name for name in dataset.files[1:]]
    with open_alone(path, str(path)) as dataset:
        if _meaning(dataset) != with_others:
            raise InputError(f"takes its place or its nodata from {' and '.join(others)}. {_SAVE_AGAIN}")
        is_placed = georeference_of(dataset, crs) is not None
        if not is_placed and orientation_of(path, dataset) != UPRIGHT:
            raise InputError("has an orientation tag that turns it. Save it upright.")


def _meaning(dataset: Dataset) -> str:
    """As text, in which a nodata of NaN equals itself."""
    place = dataset.crs, tuple(dataset.transform)
    return repr((place, dataset.nodatavals, dataset.mask_flag_enums))
