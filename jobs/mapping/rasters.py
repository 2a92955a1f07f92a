"""Reads from a raster's header what a run must know of it."""

from jobs.formats.imagery.alone import check_block_size
from jobs.formats.imagery.conversion import PixelRules, reader_of
from jobs.formats.imagery.keeping import Keeping
from jobs.formats.imagery.rasters import Dataset
from jobs.mapping.spec import MAX_SIDE, Raster
from services.errors import InputError


def describe(dataset: Dataset, rules: PixelRules, crs: str | None) -> Raster:
    if max(dataset.shape) > MAX_SIDE:
        raise InputError(f"has a side of over {MAX_SIDE:,} pixels. Map it in pieces.")
    reader = reader_of(dataset, rules)
    check_block_size(dataset)
    bands = reader.bands if isinstance(reader, Keeping) else None
    return Raster(rules=rules, crs=crs, size=(dataset.width, dataset.height), bands=bands)
