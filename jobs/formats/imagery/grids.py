"""A mask or a prediction is matched by name. If it also says where it lies, that must be on its image."""

import math
from dataclasses import dataclass
from pathlib import Path

from affine import Affine

from jobs.formats import ground
from jobs.formats.crops import Size
from jobs.formats.imagery.rasters import open_raster
from jobs.formats.maps.reading import NPY_MAGIC, is_zarr
from jobs.formats.snapshot import Georeference
from services.errors import InputError

# Tools disagree on whether a transform gives corners or centres. That is 0.71 pixels, along the diagonal.
_TOLERANCE_PIXELS = 0.9
_FIX = (
    "Warp it onto the image's grid. Only if its pixels already match the image's one for one, and its "
    "georeferencing is wrong, save it without georeferencing."
)


@dataclass(frozen=True)
class StatedGrid:
    """Where a map says that it lies, in its own tags or in a file beside it."""

    crs: str | None  # a world file names none
    transform: Affine

    @property
    def counts_pixels(self) -> bool:
        """Some tools give a plain image pixels of size 1 that start at the origin. That is no place."""
        has_unit_pixels = self.transform.a == 1 and abs(self.transform.e) == 1
        return self.crs is None and has_unit_pixels and bool(abs(self.transform.c) <= 0.5)


def stated_grid(path: Path) -> StatedGrid | None:
    """For a file that is known to open, as a mask or a map."""
    if is_zarr(path):
        return None
    with path.open("rb") as stream:
        if stream.read(len(NPY_MAGIC)) == NPY_MAGIC:
            return None
    with open_raster(path) as dataset:
        transform = dataset.transform
        if transform.is_identity or not transform.determinant:
            return None
        return StatedGrid(dataset.crs.to_wkt() if dataset.crs else None, transform)


def check_on_grid(
    grid: StatedGrid | None,
    image: Georeference | None,
    size: Size,
    where: str,
    corner: tuple[int, int] = (0, 0),
) -> None:
    """`image` begins at `corner` of the file. A file that names no CRS is taken to be in its image's."""
    if image is None or grid is None or grid.counts_pixels:
        return
    own = Georeference(crs=grid.crs or image.crs, transform=tuple(grid.transform)[:6])
    try:
        _check_same_grid(own.moved(*corner), image, size, where)
    except InputError as error:
        if grid.crs:
            raise
        raise InputError(
            f"{error} It names no CRS, and was read in its image's. If it has a world file (.pgw, .tfw or "
            ".wld) and its pixels do correspond to the image's, remove that file."
        ) from None


def _check_same_grid(own: Georeference, image: Georeference, size: Size, where: str) -> None:
    if own == image:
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
        pixels = f"{apart / pixel:,.0f}"
        distance = "1 pixel" if pixels == "1" else f"{pixels} pixels"
        raise InputError(
            f"{where}: its georeferencing puts a corner {distance} from its image's, so it "
            f"is shifted or flipped. {_FIX}"
        )
