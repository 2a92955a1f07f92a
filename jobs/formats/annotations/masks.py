"""A folder of masks, one an image. A label is a stored value, a palette's index, or a colour as `#rrggbb`."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jobs.formats.annotations.shapes import Export, Patch, Sheet, check_mask_size
from jobs.formats.imagery.grids import grid_of_file
from jobs.formats.imagery.rasters import open_raster
from jobs.formats.regions import Flags
from services.errors import InputError, Problems

MASK_SUFFIXES = (".png", ".tif", ".tiff")
MAX_VALUES = 4096

_COLOUR = 1 << 24  # added to a packed colour, to tell it from a grey value


def _read(path: Path) -> NDArray[Any]:
    with open_raster(path) as dataset:
        check_mask_size((dataset.width, dataset.height), str(path))
        if dataset.count > 4 or (dataset.count > 2 and dataset.dtypes[0] != "uint8"):
            raise InputError(f"{path}: is no mask, which has one band or is 8-bit RGB.")
        bands: NDArray[Any] = dataset.read()
    if len(bands) in (2, 4):  # what is painted on a clear layer counts, and what is clear is 0
        bands = bands[:-1] * (bands[-1] > 0)
    if len(bands) == 1:
        return np.asarray(bands[0])
    red, green, blue = bands.astype(np.int32)
    return np.asarray(np.where((red == green) & (red == blue), red, _COLOUR | red << 16 | green << 8 | blue))


def _label(value: float) -> str:
    return f"#{int(value) - _COLOUR:06x}" if _COLOUR <= value < 2 * _COLOUR else str(int(value))


def _equal(read: Callable[[Path], NDArray[Any]], path: Path, value: float) -> Flags:
    return np.asarray(read(path) == value)


def read_masks(paths: Sequence[Path], root: Path) -> Export:
    export, problems, read = Export("masks"), Problems(), lru_cache(maxsize=1)(_read)
    for path in paths:
        with problems.collect():
            pixels = read(path)
            values = np.unique(pixels).tolist()
            if len(values) > MAX_VALUES or not all(np.isreal(v) and float(v).is_integer() for v in values):
                raise InputError(f"{path}: holds fractions or over {MAX_VALUES:,} values, so it is no mask.")
            size = pixels.shape[1], pixels.shape[0]
            sheet = Sheet([(root.absolute().name / path.relative_to(root)).as_posix()], str(path), size)
            sheet.grid = grid_of_file(path)
            sheet.shapes += (Patch(_label(value), partial(_equal, read, path, value)) for value in values)
            export.sheets.append(sheet)
    problems.raise_any()
    return export
