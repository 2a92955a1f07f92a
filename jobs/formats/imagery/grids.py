"""A mask or a prediction is matched by name. If it also says where it lies, that must be on its image."""

import math
from pathlib import Path

from jobs.formats import ground
from jobs.formats.crops import Size
from jobs.formats.imagery.rasters import georeference_of, open_raster
from jobs.formats.snapshot import Georeference
from services.errors import InputError

_TOLERANCE_PIXELS = 1  # tools disagree by half a pixel on whether a transform gives corners or centres
_FIX = "Warp it onto the image's grid, or save it without georeferencing."


def grid_of_file(path: Path) -> Georeference | None:
    with open_raster(path) as dataset:
        transform = dataset.transform
        if not dataset.crs or transform.is_identity or not transform.determinant:
            return None
        return georeference_of(dataset, None)


def check_same_grid(own: Georeference | None, image: Georeference | None, size: Size, where: str) -> None:
    if own is None or image is None or own == image:
        return
    try:
        transformer = ground.between(own.crs, image.crs)
    except InputError as error:
        raise InputError(f"{where}: {error} {_FIX}") from None
    pixel = math.dist(image.locate(0, 0), image.locate(1, 0))
    width, height = size
    distances = []
    for corner in ((0, 0), (width, 0), (0, height)):
        own_corner = transformer.transform(*own.locate(*corner))
        distances.append(math.dist(own_corner, image.locate(*corner)))
    apart = max(distances)
    if not apart <= _TOLERANCE_PIXELS * pixel:
        raise InputError(
            f"{where}: its georeferencing puts a corner {apart / pixel:,.0f} pixels from its image's, so it "
            f"is shifted or flipped. {_FIX}"
        )
